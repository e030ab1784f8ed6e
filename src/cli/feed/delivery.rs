//! Printing events at least once and in order: first the output, then the place.

use crate::daemon;
use crate::store::consumer::{Batch, Gap, Place};
use crate::store::{Endpoint, Store, Unavailable};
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
/// How long a stop waits for a batch that is half delivered.
const STOP_GRACE: Duration = Duration::from_secs(2);

pub struct Delivery {
    /// Without one, the place is in memory only.
    consumer: Option<String>,
    /// After the last event printed, once Redis has been reached.
    place: Option<Place>,
    out: Arc<File>,
    /// Held from printing a batch until its place is stored.
    delivering: Arc<Mutex<()>>,
    /// The fault of Redis that is being waited out.
    fault: Option<String>,
    pub met_gap: bool,
}

impl Delivery {
    pub fn new(consumer: Option<String>) -> Result<Self> {
        let out = Arc::new(File::from(io::stdout().as_fd().try_clone_to_owned()?));
        Ok(Delivery { consumer, place: None, out, delivering: Arc::default(), fault: None, met_gap: false })
    }

    /// Prints up to what is the newest event now, so that it ends however fast more come.
    pub async fn catch_up(&mut self, store: &Store) -> Result<()> {
        let mut place = self.resume(store).await?;
        let end = store.feed_end().await?;
        while let Some(next) = self.deliver(store, place).await?.filter(|&next| next < end) {
            place = next;
        }
        Ok(())
    }

    /// Prints events until SIGTERM or SIGINT.
    pub async fn follow(&mut self, endpoint: &Endpoint) -> Result<()> {
        let (mut stop, delivering) = (daemon::stop_signal()?, self.delivering.clone());
        let stopped = async {
            let _ = stop.changed().await;
            timeout(STOP_GRACE, delivering.lock()).await
        };
        tokio::select! {
            error = self.follow_through_faults(endpoint) => Err(error),
            _ = stopped => Ok(()),
        }
    }

    async fn follow_through_faults(&mut self, endpoint: &Endpoint) -> anyhow::Error {
        loop {
            let Err(error) = self.follow_until_fault(endpoint).await;
            // A consumer may start before Redis does. One who only watches has nothing to wait for.
            let may_pass = |fault: &&Unavailable| self.place.is_some() || (self.consumer.is_some() && !fault.is_login);
            let Some(fault) = error.downcast_ref().filter(may_pass).map(Unavailable::to_string) else { return error };
            if self.fault.replace(fault.clone()).as_ref() != Some(&fault) {
                tracing::warn!("{fault}. Waiting; the events stay in the feed");
            }
            sleep(RETRY).await;
        }
    }

    async fn follow_until_fault(&mut self, endpoint: &Endpoint) -> Result<std::convert::Infallible> {
        let store = Store::connect(endpoint).await?;
        let mut place = self.resume(&store).await?;
        if self.fault.take().is_some() {
            tracing::info!("Redis is back");
        }
        loop {
            match self.deliver(&store, place).await? {
                Some(next) => place = next,
                None => store.wait_for_event(place).await?,
            }
        }
    }

    /// Where to go on from on a new connection. If Redis came back with older data, the place in
    /// memory may lie past events that are yet to come, while the stored one is as old as the data.
    async fn resume(&mut self, store: &Store) -> Result<Place> {
        let place = match (&self.consumer, self.place) {
            (None, None) => store.feed_end().await?,
            (None, Some(printed)) => store.nearest_place(printed).await?,
            (Some(consumer), None) => store.join_feed(consumer).await?,
            (Some(consumer), Some(printed)) => {
                let stored = store.join_feed(consumer).await?;
                let place = if store.nearest_place(printed).await? == printed { printed } else { stored };
                store.move_consumer(consumer, place).await?;
                place
            }
        };
        if self.place.replace(place).is_some_and(|printed| printed > place) {
            tracing::warn!("Redis came back without the newest events. Some changes may be printed again");
        }
        Ok(place)
    }

    /// Prints the batch after `place`, and returns the new place unless there was nothing.
    async fn deliver(&mut self, store: &Store, place: Place) -> Result<Option<Place>> {
        let Batch { gap, events, end } = store.batch_after(place).await?;
        if end == place {
            return Ok(None);
        }
        let _delivering = self.delivering.clone().lock_owned().await;
        if let Some(gap) = gap {
            self.tell_of(gap);
        }
        // On a thread, so that a reader who has stalled does not keep signals from being heard.
        let out = self.out.clone();
        tokio::task::spawn_blocking(move || print(&out, events)).await?.context("cannot write the events")?;
        self.place = Some(end);
        if let Some(consumer) = &self.consumer {
            store.move_consumer(consumer, end).await?;
        }
        Ok(Some(end))
    }

    fn tell_of(&mut self, gap: Gap) {
        self.met_gap = true;
        let who = self.consumer.as_ref().map_or("this reader".into(), |name| format!("consumer {name:?}"));
        let what = match gap {
            Gap::Expired(last) => {
                format!("fell behind: it missed events up to {}, which were older than --feed-keep", time::utc(last))
            }
            Gap::Cut => "fell behind and may have missed events: something other than leasedex cut the feed".into(),
        };
        tracing::warn!("{who} {what}. Going on from the oldest kept event; `export` gives the leases as they are now");
    }
}

fn print(mut out: &File, events: Vec<(Place, Vec<u8>)>) -> io::Result<()> {
    // One write a line, so that a kill leaves no half of one in a pipe.
    for (_, mut json) in events.into_iter().filter(|(_, json)| !json.is_empty()) {
        json.push(b'\n');
        out.write_all(&json)?;
    }
    // The place would outlast a power cut, so the output must too.
    if out.metadata()?.is_file() { out.sync_data() } else { Ok(()) }
}
