//! The feed of lease changes: for addresses a stream and a pub/sub channel for each kind of event, and for prefixes and
//! blocks a stream of their own.

use super::keys::{self, Stream};
use super::turn::Turn;
use crate::database::{Read, Write};
use crate::time::Time;
use anyhow::Result;

impl Turn<'_> {
    pub fn publish(&mut self, kind: &str, json: String) {
        self.write(Write::StreamAdd(Stream::ADDRESSES.events.into(), json.clone()));
        self.write(Write::Publish(keys::of(keys::FEED_CHANNEL, kind), json));
    }

    pub fn publish_range(&mut self, json: String) {
        self.write(Write::StreamAdd(Stream::RANGES.events.into(), json));
    }

    /// Drops the events that were sent before `time`, and notes the last of them, so that a consumer
    /// can tell whether it missed any.
    pub async fn trim_feed(&mut self, time: Time) -> Result<()> {
        let from = time.max(1) * 1000;
        let streams = [Stream::ADDRESSES, Stream::RANGES];
        let lasts = self.fetch_array(streams.map(|stream| Read::LastEntry(stream.events.into(), from - 1))).await?;
        for (stream, last) in streams.into_iter().zip(lasts) {
            if let Some(id) = last.list().and_then(|mut ids| ids.pop()) {
                self.write(Write::Set(stream.trimmed.into(), id.into()));
                self.write(Write::StreamTrim(stream.events.into(), from));
            }
        }
        Ok(())
    }
}
