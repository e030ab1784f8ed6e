//! Committing a window, a group of addresses a turn.
//!
//! Each turn is whole in itself, and lines that are indexed twice change nothing. So after any
//! failure the window can simply be committed again, or read again.

use super::counting::Cells;
use super::explain;
use super::fold::Outcome;
use super::job::{Ahead, Job, Turned};
use super::window::Window;
use crate::store::{CounterSettings, PositionKey, Writer};
use anyhow::Result;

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
        let by_time = self.by_time && !window.is_in_time_order();
        let job = Job { window, groups: window.parts(), cells: Cells::new(window), by_time, checkpoint };
        let mut explanations = Vec::new();
        let (mut group, mut ahead) = (0, Ahead::default());
        while group < job.groups.len() {
            let next = ahead.loaded.take();
            let (turned, drafted) = tokio::join!(biased; job.take_turn(&mut self.writer, group, ahead), async {
                tokio::task::yield_now().await;
                Some(job.draft(group + 1, next?).await)
            });
            ahead = match turned? {
                Turned::Stopped(committed) => return Ok(committed),
                Turned::Overtaken => Ahead::default(),
                Turned::Made { totals, mut explained, was_undisturbed, ahead } => {
                    self.totals.add(totals);
                    explanations.append(&mut explained);
                    self.report_damage();
                    group += 1;
                    Ahead { drafted: drafted.filter(|_| was_undisturbed), ..*ahead }
                }
            };
        }
        explain::print(explanations, &window.labels);
        Ok(Committed::Yes)
    }

    /// Moves what has been counted into the counters, and queued MACs into their sets.
    pub async fn settle(&mut self, settings: &CounterSettings) -> Result<()> {
        self.writer.file_own_macs().await?;
        self.writer.take_turn(async |turn| turn.settle_tally(settings).await).await?;
        self.report_damage();
        Ok(())
    }

    fn report_damage(&mut self) {
        self.totals.damaged_keys += self.writer.report_damage();
    }
}

impl Totals {
    #[inline]
    pub(super) fn count(&mut self, outcome: Outcome) {
        self.indexed += u64::from(outcome.is_new);
        self.known += u64::from(!outcome.is_new);
        self.started += u64::from(outcome.started);
        self.ended += u64::from(outcome.ended);
        self.conflicts += u64::from(outcome.conflict);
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
