//! The feed of lease changes: a stream, and a pub/sub channel for each kind of event.

use super::keys;
use super::turn::Turn;
use crate::database::{Read, Write};
use crate::time::Time;
use anyhow::Result;

impl Turn<'_> {
    pub fn publish(&mut self, kind: &str, json: String) {
        self.write(Write::StreamAdd(keys::FEED.into(), json.clone()));
        self.write(Write::Publish(keys::of(keys::FEED_CHANNEL, kind), json));
    }

    /// Drops the events that were sent before `time`, and notes the last of them, so that a consumer
    /// can tell whether it missed any.
    pub async fn trim_feed(&mut self, time: Time) -> Result<()> {
        let from = time.max(1) * 1000;
        let [last] = self.fetch_array([Read::LastEntry(keys::FEED.into(), from - 1)]).await?;
        if let Some(id) = last.list().and_then(|mut ids| ids.pop()) {
            self.write(Write::Set(keys::FEED_TRIMMED.into(), id.into()));
            self.write(Write::StreamTrim(keys::FEED.into(), from));
        }
        Ok(())
    }
}
