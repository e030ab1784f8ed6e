//! Committing a window, a group of addresses a turn.
//!
//! Each turn is whole in itself, and lines that are indexed twice change nothing. So after any
//! failure the window can simply be committed again, or read again.

use super::explain;
use super::fold::Outcome;
use super::grants::Part;
use super::job::{Job, Turned};
use super::window::Window;
use crate::store::{CounterSettings, PositionKey, Queues, Turn, Writer};
use anyhow::Result;
use std::cell::Cell;

/// What has been committed.
#[derive(Clone, Copy, Debug, Default)]
pub struct Totals {
    pub indexed: u64,
    pub known: u64,
    /// Lines of an address with a damaged key.
    pub skipped: u64,
    pub started: u64,
    pub ended: u64,
    pub conflicts: u64,
    pub damaged_keys: u64,
}

/// A daemon's positions, to be stored with a window's last turn.
pub struct Checkpoint<'a> {
    pub key: &'a PositionKey,
    /// The field that names this daemon's last commit, what it must hold, and what it will.
    pub guard: &'a str,
    pub expected: &'a str,
    pub next: &'a str,
    /// Field and value.
    pub positions: &'a [(String, String)],
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Committed {
    Yes,
    /// Redis does not have the daemon's last commit, so nothing more was written.
    PositionMoved,
}

pub struct Indexer {
    pub writer: Writer,
    pub totals: Totals,
    /// Whether a window's lines are put in time order. A daemon takes them as they came, so that its
    /// result does not depend on where its windows happen to end.
    by_time: bool,
}

impl Indexer {
    pub fn new(writer: Writer, by_time: bool) -> Self {
        Indexer { writer, totals: Totals::default(), by_time }
    }

    pub async fn commit(&mut self, window: &Window, checkpoint: Option<&Checkpoint<'_>>) -> Result<Committed> {
        let (job, (parts, last)) = (Job::new(window, self.by_time, checkpoint), window.parts());
        let (mut explanations, stopped) = (Vec::new(), Cell::new(None));
        let mut done = |turned| match turned {
            Turned::Made(totals, mut explained) => {
                self.totals.add(totals);
                explanations.append(&mut explained);
            }
            Turned::Stopped(committed) => stopped.set(Some(committed)),
        };
        let work = async |part: &Part, loaded, turn: &mut Turn<'_>| job.work(part, loaded, false, turn).await;
        let parts = parts.into_iter().take_while(|_| stopped.get().is_none());
        self.writer.take_turns(parts, |part| job.addresses_of(part), work, &mut done).await?;
        if stopped.get().is_none() {
            done(self.writer.take_turn(async |turn| job.last_work(&last, turn).await).await?);
        }
        self.report_damage();
        explain::print(explanations, &window.labels);
        Ok(stopped.get().unwrap_or(Committed::Yes))
    }

    /// Moves what has been counted into the counters.
    pub async fn settle(&mut self, settings: &CounterSettings) -> Result<()> {
        self.writer.take_turn(async |turn| turn.settle_tally(settings).await).await?;
        self.report_damage();
        Ok(())
    }

    /// Files long queues of MACs, and drops old samples: each window leaves some that the next one makes old.
    pub async fn tidy(&mut self, settings: &CounterSettings) -> Result<()> {
        self.writer.file_macs(Queues::Long).await?;
        self.writer.take_turn(async |turn| turn.drop_old_samples(settings, |_| true).await).await?;
        self.report_damage();
        Ok(())
    }

    fn report_damage(&mut self) {
        self.totals.damaged_keys += self.writer.report_damage();
    }
}

impl Totals {
    #[inline]
    pub(super) fn count(&mut self, outcome: Outcome, lines: u64) {
        self.indexed += lines * u64::from(outcome.is_new);
        self.known += lines * u64::from(!outcome.is_new);
        self.started += lines * u64::from(outcome.started);
        self.ended += lines * u64::from(outcome.ended);
        self.conflicts += lines * u64::from(outcome.conflict);
    }

    fn add(&mut self, other: Totals) {
        self.indexed += other.indexed;
        self.known += other.known;
        self.skipped += other.skipped;
        self.started += other.started;
        self.ended += other.ended;
        self.conflicts += other.conflicts;
    }
}
