//! Committing a window, a group of addresses a turn.
//!
//! Each turn is whole in itself, and lines that are indexed twice change nothing. So after any
//! failure the window can simply be committed again, or read again.

use super::counting::Cells;
use super::draft::Draft;
use super::explain;
use super::fold::Outcome;
use super::window::Window;
use crate::store::{CounterSettings, Depth, PositionKey, Turn, Writer};
use anyhow::Result;
use std::net::IpAddr;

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
        let cells = Cells::new(window);
        let by_time = self.by_time && !window.is_in_time_order();
        let draft = async |group, loaded: Vec<_>| {
            let mut draft = Draft::new(window, window.group(group, &cells, by_time), &cells);
            draft.fold(loaded.into_iter().enumerate()).await;
            draft
        };
        let mut explanations = Vec::new();
        // The next group is fetched in this turn and folded while Redis commits. That draft holds
        // only if the commit counter then shows that no other writer came between.
        let mut ahead: Option<(Draft, Option<u64>)> = None;
        let (mut group, mut depth) = (0, Depth::Tip);
        while group < window.group_count() {
            let (addresses, is_last) = (window.grants.addresses(group), group + 1 == window.group_count());
            let mut turn = self.writer.turn();
            if let Some(checkpoint) = checkpoint {
                turn.prefetch_position(checkpoint.key, checkpoint.guard);
            }
            if is_last {
                turn.prefetch_covered();
            }
            let mut commits = None;
            let mut next = Vec::new();
            if window.group_count() > 1 {
                turn.prefetch_commits();
                next = turn.load(window.grants.addresses(group + 1), depth).await?;
                commits = turn.commits().await?;
            }
            let mut current = match ahead.take() {
                Some((draft, expected)) if commits.is_some() && expected == commits => draft,
                _ => draft(group, turn.load(addresses, depth).await?).await,
            };
            let lacking = std::mem::take(&mut current.lacking);
            let wanted: Vec<IpAddr> = lacking.iter().map(|&place| addresses[place]).collect();
            current.fold(lacking.into_iter().zip(turn.load(&wanted, Depth::Whole).await?)).await;
            depth = if current.deep * 2 > addresses.len() { Depth::Whole } else { Depth::Tip };

            if let Some(checkpoint) = checkpoint {
                let stored = turn.position(checkpoint.key, checkpoint.guard).await?;
                if stored != checkpoint.expected {
                    turn.commit().await?;
                    // The reply to the last turn can be lost after it was made.
                    return Ok(if stored == checkpoint.next { Committed::Yes } else { Committed::PositionMoved });
                }
            }
            // Without a write, the counter stays. It may then be raised all the same, which costs a draft.
            let expected = commits.map(|commits| commits + u64::from(current.changes.has_writes()));
            turn.apply(current.changes).await?;
            current.damage.into_iter().for_each(|damage| turn.report(damage));
            current.events.iter().try_for_each(|(address, event)| event.publish(*address, &mut turn))?;
            turn.tally(&cells.tally(&current.counts, window, is_last));
            let is_committed = if is_last {
                close(&mut turn, window, checkpoint).await?;
                turn.commit().await?
            } else {
                let (is_committed, next) = tokio::join!(biased; turn.commit(), async {
                    tokio::task::yield_now().await;
                    draft(group + 1, next).await
                });
                ahead = matches!(is_committed, Ok(true)).then_some((next, expected));
                is_committed?
            };
            if is_committed {
                self.totals.add(current.totals);
                explanations.append(&mut current.explanations);
                self.report_damage();
                group += 1;
            }
        }
        explain::print(explanations, &window.labels);
        Ok(Committed::Yes)
    }

    /// Moves what has been counted into the counters.
    pub async fn settle_counts(&mut self, settings: &CounterSettings) -> Result<()> {
        self.writer.take_turn(async |turn| turn.settle_tally(settings).await).await?;
        self.report_damage();
        Ok(())
    }

    fn report_damage(&mut self) {
        self.totals.damaged_keys += self.writer.report_damage();
    }
}

/// Coverage and positions go last, so that they are never ahead of the leases.
async fn close(turn: &mut Turn<'_>, window: &Window, checkpoint: Option<&Checkpoint<'_>>) -> Result<()> {
    let covered = turn.covered().await?;
    let heard = window.hosts.iter().filter(|host| host.covered.end().is_some());
    turn.cover(&covered, heard.map(|host| (&*host.name, &host.covered, host.tick.is_some())), window.options.silence);
    if let Some(checkpoint) = checkpoint {
        for (field, value) in checkpoint.positions {
            turn.set_position(checkpoint.key, field, value);
        }
        turn.set_position(checkpoint.key, checkpoint.guard, checkpoint.next);
    }
    Ok(())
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
