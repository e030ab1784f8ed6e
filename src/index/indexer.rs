//! Committing a window, a group of addresses a turn.
//!
//! Each turn is whole in itself, and lines that are indexed twice change nothing. So after any
//! failure the window can simply be committed again, or read again.

use super::counting::Cells;
use super::fold::{Folded, fold};
use super::window::{LineId, Window};
use crate::lease::NeedsHistory;
use crate::store::{CounterSettings, Depth, PositionKey, Stored, Turn, Writer};
use anyhow::Result;
use std::io::Write;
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
        let mut cells = Cells::new(window);
        let by_time = self.by_time && !window.is_in_time_order();
        let mut explanations = Vec::new();
        let groups = window.groups.len().max(1);
        for group in 0..groups {
            let (addresses, lines) = (window.addresses(group), window.lines_by_address(group, by_time));
            let is_last = group + 1 == groups;
            loop {
                let mut turn = self.writer.turn();
                if let Some(checkpoint) = checkpoint {
                    turn.prefetch_position(checkpoint.key, checkpoint.guard);
                }
                if is_last {
                    turn.prefetch_covered();
                }
                let folded = fetch_and_fold(&mut turn, window, addresses, &lines).await?;
                if let Some(checkpoint) = checkpoint {
                    let stored = turn.position(checkpoint.key, checkpoint.guard).await?;
                    if stored != checkpoint.expected {
                        turn.commit().await?;
                        // The reply to the last turn can be lost after it was made.
                        return Ok(if stored == checkpoint.next { Committed::Yes } else { Committed::PositionMoved });
                    }
                }
                let (mut totals, mut explained) = (self.totals, Vec::new());
                for (folded, lines) in folded.into_iter().zip(&lines) {
                    let Some((stored, mut folded)) = folded else {
                        totals.skipped += lines.len() as u64;
                        continue;
                    };
                    totals.add(&folded);
                    lines.iter().zip(&folded.outcomes).for_each(|(&line, &outcome)| cells.count(line, outcome));
                    explained.append(&mut folded.explanations);
                    let address = stored.address;
                    turn.save(stored);
                    folded.events.iter().try_for_each(|event| event.publish(address, &mut turn))?;
                }
                turn.tally(&cells.take(window, is_last));
                if is_last {
                    close(&mut turn, window, checkpoint).await?;
                }
                if turn.commit().await? {
                    self.totals = totals;
                    explanations.append(&mut explained);
                    break;
                }
            }
            self.report_damage();
        }
        explanations.sort_unstable();
        let mut stderr = std::io::BufWriter::new(std::io::stderr());
        // A reader who has seen enough does not stop the indexing.
        let _ = explanations
            .iter()
            .try_for_each(|(tick, text)| writeln!(stderr, "{}: {text}", window.labels[*tick as usize]));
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

/// Each address with its lines folded in, or `None` where one of its keys is damaged.
async fn fetch_and_fold(
    turn: &mut Turn<'_>,
    window: &Window,
    addresses: &[IpAddr],
    lines: &[Vec<LineId>],
) -> Result<Vec<Option<(Stored, Folded)>>> {
    let mut done: Vec<_> = addresses.iter().map(|_| None).collect();
    let mut places: Vec<usize> = (0..addresses.len()).collect();
    for depth in [Depth::Tip, Depth::Whole] {
        let wanted: Vec<IpAddr> = places.iter().map(|&place| addresses[place]).collect();
        for (place, loaded) in std::mem::take(&mut places).into_iter().zip(turn.load(&wanted, depth).await?) {
            match loaded {
                Ok(mut stored) => match fold(window, stored.address, &lines[place], &mut stored.ledger) {
                    Ok(folded) => done[place] = Some((stored, folded)),
                    Err(NeedsHistory) => places.push(place),
                },
                Err(damage) => turn.report(damage),
            }
        }
    }
    Ok(done)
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
    fn add(&mut self, folded: &Folded) {
        for outcome in &folded.outcomes {
            self.indexed += u64::from(outcome.is_new);
            self.known += u64::from(!outcome.is_new);
            self.started += u64::from(outcome.started);
            self.ended += u64::from(outcome.ended);
            self.conflicts += u64::from(outcome.conflict);
        }
    }
}
