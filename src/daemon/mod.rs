//! `run`: the loop that follows logs, indexes them and cleans up, through any fault of Redis.
//!
//! Each commit stores the positions and a fresh commit id. While Redis still has the last id, it has
//! all the lines before those positions. Where it does not, the daemon goes back to the positions
//! that Redis does have.

mod clocks;
mod every;
mod service;
mod signals;
mod status;

pub use signals::stop_signal;
pub use status::Status;

use crate::coverage::Clock;
use crate::follow::{Filled, Follower};
use crate::index::{self, Checkpoint, Committed, Indexer, Limits, Window};
use crate::store::{PositionKey, Positions, Store, Unavailable, Writer};
use crate::time;
use crate::upkeep::{ADDRESSES_PER_TURN, Cleaner, CleanupOptions};
use anyhow::{Result, ensure};
use clocks::Clocks;
use every::Every;
use service::Service;
use std::sync::Arc;
use std::time::{Duration, Instant};
use tokio::sync::watch;

/// Between looks at the logs. It sets how soon a line can be asked about, and the CPU when idle.
const POLL: Duration = Duration::from_millis(40);
/// Lines that come this soon after all were read have only just been written.
const FRESH: Duration = Duration::from_secs(1);
const SETTLE_COUNTS: Duration = Duration::from_millis(500);
/// How often an idle daemon checks that Redis still has its last commit.
const CHECK_POSITION: Duration = Duration::from_secs(1);
const CHECK_HEALTH: Duration = Duration::from_secs(60);
const CLEAN_COUNTERS: Duration = Duration::from_secs(60);
const CLEAN_LEASES: Duration = Duration::from_secs(3600);
const COMPLAIN: Duration = Duration::from_secs(3600);
const FIRST_RETRY: Duration = Duration::from_millis(50);
const SLOWEST_RETRY: Duration = Duration::from_secs(1);

/// A window that has been read, until it is known to be committed.
struct Pending {
    positions: Vec<(String, String)>,
    commit_id: String,
}

pub struct Daemon {
    follower: Follower,
    options: index::Options,
    window: Window,
    pending: Option<Pending>,
    key: PositionKey,
    /// The field for this daemon's commit id.
    guard: Option<String>,
    /// The id of the last commit, once the follower stands at the stored positions.
    commit_id: Option<String>,
    clocks: Option<Clocks>,
    /// When the logs were last read to their ends.
    caught_up: Option<Instant>,
    cleaner: Cleaner,
    clean_counters: Every,
    clean_leases: Every,
    check_health: Every,
    complain: Every,
    service: Service,
    stop: watch::Receiver<bool>,
}

impl Daemon {
    pub fn new(
        follower: Follower,
        options: index::Options,
        cleanup: CleanupOptions,
        checks_clocks: bool,
        status: Arc<Status>,
        stop: watch::Receiver<bool>,
    ) -> Self {
        Daemon {
            guard: follower.name().map(|name| format!("commit:{name}")),
            clocks: checks_clocks.then(Clocks::default),
            caught_up: None,
            follower,
            window: Window::new(options.clone(), Limits::DAEMON),
            options,
            pending: None,
            key: PositionKey::of_machine(&gethostname::gethostname().to_string_lossy()),
            commit_id: None,
            cleaner: Cleaner::new(cleanup),
            clean_counters: Every(CLEAN_COUNTERS, None),
            clean_leases: Every(CLEAN_LEASES, None),
            check_health: Every(CHECK_HEALTH, Some(Instant::now())),
            complain: Every(COMPLAIN, None),
            service: Service::new(status),
            stop,
        }
    }

    /// Runs until it is told to stop, or standard input ends. `connect` is called again after each fault.
    pub async fn run(mut self, connect: impl AsyncFn() -> Result<Writer>) -> Result<()> {
        let (mut retry, mut has_connected) = (FIRST_RETRY, false);
        let result = loop {
            let connected = tokio::select! {
                connected = connect() => connected,
                _ = self.stop.wait_for(|&stop| stop), if self.pending.is_none() => break Ok(()),
            };
            has_connected |= connected.is_ok();
            let error = match async { self.work(Indexer::new(connected?)).await }.await {
                Ok(()) => break Ok(()),
                Err(error) => error,
            };
            match error.downcast_ref::<Unavailable>() {
                // Lines from a pipe cannot be read again, so giving them up is a failure.
                Some(_) if self.is_stopping() && self.guard.is_none() && self.pending.is_some() => {
                    break Err(error.context("stopped with lines from standard input that are not indexed"));
                }
                Some(_) if self.is_stopping() => break Ok(()),
                Some(fault) if has_connected || !fault.is_login => {
                    let was_working = self.service.waiting(fault, &self.follower);
                    retry = if was_working { FIRST_RETRY } else { (retry * 2).min(SLOWEST_RETRY) };
                    self.sleep(retry).await;
                }
                _ => break Err(error),
            }
        };
        self.service.stopping();
        result
    }

    async fn work(&mut self, mut indexer: Indexer) -> Result<()> {
        let store = indexer.writer.store().cloned();
        let live_store = store.as_ref().filter(|_| !indexer.writer.is_dry_run());
        if let Some(store) = live_store {
            self.service.check_persistence(&store.health().await?);
            if store.warn_of_loss().await? && self.guard.is_some() {
                (self.commit_id, self.pending) = (None, None);
            }
        }
        let (mut settle, mut check) = (Every(SETTLE_COUNTS, None), Every(CHECK_POSITION, None));
        // A fault may have come between a commit and the settling of its counts.
        let mut has_counts = live_store.is_some();
        loop {
            if self.commit_id.is_none() {
                self.restore(&indexer.writer).await?;
            }
            let filled = if self.pending.is_some() { Filled::Full } else { self.read()? };
            if self.pending.is_some() {
                has_counts |= !self.window.is_empty();
                self.commit(&mut indexer).await?;
            } else if let (Some(store), Some(guard)) = (live_store, &self.guard)
                && check.is_due()
                && self.commit_id != Some(store.position(&self.key, guard).await?)
            {
                self.go_back();
            }
            let is_last = (filled == Filled::Ended || self.is_stopping()) && self.commit_id.is_some();
            if has_counts && (is_last || settle.is_due()) {
                indexer.settle(&self.options.counters).await?;
                has_counts = false;
            }
            self.service.working(&self.follower, std::mem::take(&mut indexer.totals), &self.window.totals);
            if is_last {
                return Ok(());
            } else if self.commit_id.is_none() && live_store.is_some() {
                // Another database may have taken its place, so all is checked afresh.
                indexer = indexer.reopen().await?;
            } else if filled == Filled::CaughtUp {
                if let Some(store) = live_store {
                    self.clean(&mut indexer.writer, store).await?;
                }
                self.sleep(POLL).await;
            } else {
                // So that a signal is seen.
                tokio::task::yield_now().await;
            }
        }
    }

    /// Puts the follower at the stored positions.
    async fn restore(&mut self, writer: &Writer) -> Result<()> {
        let mut positions = Positions::default();
        self.window = Window::new(self.options.clone(), Limits::DAEMON);
        if let Some(store) = writer.store() {
            positions = store.positions(&self.key).await?;
        }
        self.follower.restore(&positions);
        let commit_id = positions.own.into_iter().find(|(field, _)| Some(field) == self.guard.as_ref());
        self.commit_id = Some(commit_id.map(|(_, commit_id)| commit_id).unwrap_or_default());
        Ok(())
    }

    fn read(&mut self) -> Result<Filled> {
        let filled = self.follower.fill(&mut self.window)?;
        if let Some(complaint) = self.window.untimed.complaint() {
            // A shared syslog may have the lines of some small server that nobody meant to index.
            ensure!(
                !self.window.untimed.is_alone || self.window.has_events() || self.window.totals.span.is_some(),
                complaint
            );
            if self.complain.is_due() {
                tracing::warn!("{complaint}. Until then, its addresses are in doubt");
            }
        }
        let before = std::mem::replace(&mut self.caught_up, (filled == Filled::CaughtUp).then(Instant::now));
        let is_fresh = before.zip(self.caught_up).is_some_and(|(before, now)| now - before <= FRESH);
        if let Some(clocks) = &mut self.clocks {
            let now = time::now();
            let check =
                |source: &str, newest| if is_fresh { clocks.check(source, newest, now) } else { Clock::Unchecked };
            self.window.check_clocks(check);
        }
        let positions = self.follower.take_positions()?;
        if !self.window.is_empty() || !positions.is_empty() {
            self.pending = Some(Pending { positions, commit_id: format!("{:016x}", getrandom::u64()?) });
        }
        Ok(filled)
    }

    async fn commit(&mut self, indexer: &mut Indexer) -> Result<()> {
        let (Some(Pending { positions, commit_id: next }), Some(expected)) = (&self.pending, &self.commit_id) else {
            return Ok(());
        };
        let checkpoint =
            self.guard.as_ref().map(|guard| Checkpoint { key: &self.key, guard, expected, next, positions });
        match indexer.commit(&self.window, checkpoint.as_ref()).await? {
            Committed::Yes => {
                self.commit_id = self.pending.take().map(|pending| pending.commit_id);
                self.window.clear();
            }
            Committed::PositionMoved => self.go_back(),
        }
        Ok(())
    }

    fn go_back(&mut self) {
        tracing::warn!(
            "Redis does not have the last commit: it came back with older data, or a second daemon follows \
             the same logs. Reading on from the position that it has"
        );
        (self.commit_id, self.pending) = (None, None);
    }

    /// One small step of upkeep.
    async fn clean(&mut self, writer: &mut Writer, store: &Store) -> Result<()> {
        let step = async {
            if self.clean_counters.is_due() {
                self.cleaner.clean_counters_and_feed(writer).await
            } else if self.cleaner.has_steps() {
                self.cleaner.step(writer, ADDRESSES_PER_TURN).await
            } else if self.clean_leases.is_due() {
                self.cleaner.begin_pass(writer).await.map(drop)
            } else {
                Ok(())
            }
        };
        match step.await {
            Err(error) if !error.is::<Unavailable>() => tracing::warn!("cannot clean up: {error:#}"),
            result => result?,
        }
        writer.report_damage();
        if self.check_health.is_due() {
            store.health().await?.refuse_eviction()?;
        }
        Ok(())
    }

    fn is_stopping(&self) -> bool {
        *self.stop.borrow()
    }

    async fn sleep(&mut self, length: Duration) {
        let _ = tokio::time::timeout(length, self.stop.wait_for(|&stop| stop)).await;
    }
}
