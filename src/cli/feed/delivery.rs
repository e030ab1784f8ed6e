//! Printing events at least once and in order: first the output, then the cursor.

use crate::daemon;
use crate::store::consumer::{EventId, Feed, Missed, Unseen};
use crate::store::{Endpoint, Store, Stream, Unavailable};
use crate::time;
use anyhow::{Context, Result};
use std::fs::File;
use std::io::{self, Write};
use std::os::fd::AsFd;
use std::sync::Arc;
use std::time::Duration;
use tokio::sync::Mutex;
use tokio::time::{sleep, timeout};

const RETRY: Duration = Duration::from_millis(250);
/// How long a stop waits for events that are half delivered.
const STOP_GRACE: Duration = Duration::from_secs(2);

pub struct Delivery {
    /// Without one, the cursor is in memory only.
    consumer: Option<String>,
    /// After the last event printed, once Redis has been reached.
    cursor: Option<EventId>,
    out: Arc<File>,
    /// Held from printing events until their cursor is stored.
    delivering: Arc<Mutex<()>>,
    /// The fault of Redis that is being waited out.
    fault: Option<String>,
    pub has_missed: bool,
}

impl Delivery {
    pub fn new(consumer: Option<String>) -> Result<Self> {
        let out = Arc::new(File::from(io::stdout().as_fd().try_clone_to_owned()?));
        Ok(Delivery { consumer, cursor: None, out, delivering: Arc::default(), fault: None, has_missed: false })
    }

    /// Prints up to what is the newest event now, so that it ends however fast more come.
    pub async fn catch_up(&mut self, feed: &Feed) -> Result<()> {
        let mut cursor = self.resume(feed).await?;
        let end = feed.end().await?;
        while let Some(next) = self.deliver(feed, cursor).await?.filter(|&next| next < end) {
            cursor = next;
        }
        Ok(())
    }

    /// Prints events until SIGTERM or SIGINT.
    pub async fn follow(&mut self, endpoint: &Endpoint, stream: Stream) -> Result<()> {
        let (mut stop, delivering) = (daemon::stop_signal()?, self.delivering.clone());
        let stopped = async {
            let _ = stop.changed().await;
            timeout(STOP_GRACE, delivering.lock()).await
        };
        tokio::select! {
            error = self.follow_through_faults(endpoint, stream) => Err(error),
            _ = stopped => Ok(()),
        }
    }

    async fn follow_through_faults(&mut self, endpoint: &Endpoint, stream: Stream) -> anyhow::Error {
        loop {
            let Err(error) = self.follow_until_fault(endpoint, stream).await;
            // A consumer may start before Redis does. One who only watches has nothing to wait for.
            let may_pass = |fault: &&Unavailable| self.cursor.is_some() || (self.consumer.is_some() && !fault.is_login);
            let Some(fault) = error.downcast_ref().filter(may_pass).map(Unavailable::to_string) else { return error };
            if self.fault.replace(fault.clone()).as_ref() != Some(&fault) {
                tracing::warn!("{fault}. Waiting; the events stay in the feed");
            }
            sleep(RETRY).await;
        }
    }

    async fn follow_until_fault(&mut self, endpoint: &Endpoint, stream: Stream) -> Result<std::convert::Infallible> {
        let feed = Feed { store: Store::connect(endpoint).await?, stream };
        let mut cursor = self.resume(&feed).await?;
        if self.fault.take().is_some() {
            tracing::info!("Redis is back");
        }
        loop {
            match self.deliver(&feed, cursor).await? {
                Some(next) => cursor = next,
                None => feed.wait_for_event(cursor).await?,
            }
        }
    }

    /// Where to go on from on a new connection. If Redis came back with older data, the cursor in
    /// memory may lie past events that are yet to come, while the stored one is as old as the data.
    async fn resume(&mut self, feed: &Feed) -> Result<EventId> {
        let cursor = match (&self.consumer, self.cursor) {
            (None, None) => feed.end().await?,
            (None, Some(printed)) => feed.nearest_cursor(printed).await?,
            (Some(consumer), None) => feed.join(consumer).await?,
            (Some(consumer), Some(printed)) => {
                let stored = feed.join(consumer).await?;
                let cursor = if feed.nearest_cursor(printed).await? == printed { printed } else { stored };
                feed.move_consumer(consumer, cursor).await?;
                cursor
            }
        };
        if self.cursor.replace(cursor).is_some_and(|printed| printed > cursor) {
            tracing::warn!("Redis came back without the newest events. Some changes may be printed again");
        }
        Ok(cursor)
    }

    /// Prints the next events after `cursor`, and returns the new cursor unless there was nothing.
    async fn deliver(&mut self, feed: &Feed, cursor: EventId) -> Result<Option<EventId>> {
        let Unseen { missed, events, end } = feed.unseen_after(cursor).await?;
        if end == cursor {
            return Ok(None);
        }
        let _delivering = self.delivering.clone().lock_owned().await;
        if let Some(missed) = missed {
            self.tell_of(missed);
        }
        // On a thread, so that a reader who has stalled does not keep signals from being heard.
        let out = self.out.clone();
        tokio::task::spawn_blocking(move || print(&out, events)).await?.context("cannot write the events")?;
        self.cursor = Some(end);
        if let Some(consumer) = &self.consumer {
            feed.move_consumer(consumer, end).await?;
        }
        Ok(Some(end))
    }

    fn tell_of(&mut self, missed: Missed) {
        self.has_missed = true;
        let who = self.consumer.as_ref().map_or("this reader".into(), |name| format!("consumer {name:?}"));
        let what = match missed {
            Missed::Expired(last) => {
                format!("fell behind: it missed events up to {}, which were older than --feed-keep", time::utc(last))
            }
            Missed::Cut => "fell behind and may have missed events: something other than leasedex cut the feed".into(),
        };
        tracing::warn!("{who} {what}. Going on from the oldest kept event; `export` gives the leases as they are now");
    }
}

fn print(mut out: &File, events: Vec<(EventId, Vec<u8>)>) -> io::Result<()> {
    // One write a line, so that a kill leaves no half of one in a pipe.
    for (_, mut json) in events.into_iter().filter(|(_, json)| !json.is_empty()) {
        json.push(b'\n');
        out.write_all(&json)?;
    }
    // The cursor would outlast a power cut, so the output must too.
    if out.metadata()?.is_file() { out.sync_data() } else { Ok(()) }
}
