//! What the rows of some addresses come to, worked out from their keys and ready to be committed.

use super::NAMED;
use super::by_address::Batch;
use crate::index::{self, Event};
use crate::lease::{Lease, Ledger, Run, Source, text};
use crate::store::{Changes, Damage, Stored, Turn};
use crate::time::{self, Time};
use anyhow::Result;
use std::net::IpAddr;

#[derive(Default)]
pub(super) struct Adopted {
    pub imported: u64,
    pub known: u64,
    pub skipped: u64,
    pub conflicts: u64,
    pub named_conflicts: Vec<String>,
}

#[derive(Default)]
pub(super) struct Draft {
    adopted: Adopted,
    changes: Changes,
    events: Vec<(IpAddr, Event)>,
    damage: Vec<Damage>,
}

impl Draft {
    pub fn of(group: &Batch, loaded: impl IntoIterator<Item = Result<Stored, Damage>>, feed: bool) -> Draft {
        let mut draft = Draft::default();
        for ((_, rows), loaded) in group.iter().zip(loaded) {
            match loaded {
                Ok(stored) => draft.adopt(rows, stored, feed),
                Err(damage) => {
                    draft.damage.push(damage);
                    draft.adopted.skipped += rows.len() as u64;
                }
            }
        }
        draft
    }

    pub fn prefetch(&self, turn: &mut Turn<'_>) {
        turn.prefetch_for(&self.changes);
    }

    pub async fn apply(self, turn: &mut Turn<'_>) -> Result<Adopted> {
        turn.apply(self.changes).await?;
        self.damage.into_iter().for_each(|damage| turn.report(damage));
        self.events.iter().try_for_each(|(address, event)| event.publish(*address, turn))?;
        Ok(self.adopted)
    }

    fn adopt(&mut self, rows: &[Lease], mut stored: Stored, feed: bool) {
        let (address, (fresh, count)) = (stored.address, unknown(rows, &mut stored));
        self.adopted.imported += count as u64;
        self.adopted.known += (rows.len() - count) as u64;
        if count > 0 {
            stored.ledger.adopt(&fresh);
            stored.ledger.rederive();
        }
        for (earlier, later) in conflicts(&mut stored.ledger, rows) {
            self.adopted.conflicts += 1;
            if self.adopted.conflicts <= NAMED {
                let [earlier, later] = [earlier, later].map(described);
                self.adopted.named_conflicts.push(format!("conflict on {address}: {earlier} overlaps {later}"));
            }
        }
        if count > 0 {
            if feed {
                let events = index::changes(stored.stored_leases(), stored.ledger.leases(), time::now());
                self.events.extend(events.into_iter().map(|event| (address, event)));
            }
            self.changes.save(stored);
        }
    }
}

/// The rows to adopt, and how many of them are new. A row that is stored as a lease already stays
/// what it is, so a lease from the logs keeps its last line.
fn unknown(rows: &[Lease], stored: &mut Stored) -> (Vec<Lease>, usize) {
    let imported = stored.ledger.runs().iter().filter(|run| run.source == Source::Import);
    let row = |run: &Run| Lease { holder: run.holder.clone(), start: run.first, stop: run.due, last_seen: None };
    let imported: Vec<Lease> = imported.map(row).collect();
    let mut rows = rows.to_vec();
    rows.dedup();
    let unstored: Vec<Lease> = Lease::lacking(&rows, stored.stored_leases()).cloned().collect();
    let starts: Vec<Time> = Lease::lacking(&unstored, &imported).map(|row| row.start).collect();
    // A row replaces those imported with its circuit and start, so any twin has to come along.
    rows.retain(|row| starts.binary_search(&row.start).is_ok());
    (rows, starts.len())
}

/// The runs that begin inside another holder's, where one of the two is among `rows`.
fn conflicts<'a>(ledger: &'a mut Ledger, rows: &[Lease]) -> Vec<(&'a Run, &'a Run)> {
    let is_row =
        |run: &Run| run.source == Source::Import && rows.binary_search_by_key(&run.first, |row| row.start).is_ok();
    let (mut conflicts, mut furthest) = (Vec::new(), None::<&Run>);
    for run in ledger.runs() {
        if let Some(around) = furthest.filter(|around| run.first < around.last && (is_row(run) || is_row(around)))
            && !run.holder.matches(&around.holder)
            && !around.holder.matches(&run.holder)
        {
            conflicts.push((around, run));
        }
        furthest = furthest.filter(|around| around.last >= run.last).or(Some(run));
    }
    conflicts
}

fn described(run: &Run) -> String {
    let [circuit, _, _, mac] = run.holder.fields().map(text::shown);
    let source = if run.source == Source::Import { "row" } else { "logged lease" };
    format!("the {source} of {circuit} ({mac}) from {} to {}", time::utc(run.first), time::utc(run.due))
}
