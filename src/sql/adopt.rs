//! Taking the rows of some addresses into their keys.

use super::NAMED;
use super::by_address::AddressRows;
use crate::index;
use crate::lease::{Lease, Ledger, Run, Source, text};
use crate::store::{Loaded, Stored, Turn};
use crate::time::{self, Time};
use anyhow::Result;

#[derive(Default)]
pub(super) struct Adopted {
    pub imported: u64,
    pub known: u64,
    pub replaced: u64,
    pub skipped: u64,
    pub conflicts: u64,
    pub named_conflicts: Vec<String>,
}

pub(super) fn adopt(group: &AddressRows, loaded: Vec<Loaded>, turn: &mut Turn<'_>, feed: bool) -> Result<Adopted> {
    let mut adopted = Adopted::default();
    for ((_, rows), loaded) in group.iter().zip(loaded) {
        match loaded {
            Ok(stored) => adopted.take(rows, stored, turn, feed)?,
            Err(damage) => {
                turn.report(damage);
                adopted.skipped += rows.len() as u64;
            }
        }
    }
    Ok(adopted)
}

impl Adopted {
    fn take(&mut self, rows: &[Lease], mut stored: Stored, turn: &mut Turn<'_>, feed: bool) -> Result<()> {
        let (address, before) = (stored.address, imported_rows(&mut stored.ledger));
        let (fresh, count) = unknown(rows, stored.stored_leases(), &before);
        self.imported += count as u64;
        self.known += (rows.len() - count) as u64;
        if count > 0 {
            stored.ledger.adopt(&fresh);
            stored.ledger.rederive();
        }
        if count > 0 && !before.is_empty() {
            self.replaced += Lease::lacking(&before, &imported_rows(&mut stored.ledger)).count() as u64;
        }
        for (earlier, later) in conflicts(&mut stored.ledger, rows) {
            self.conflicts += 1;
            if self.conflicts <= NAMED {
                let [earlier, later] = [earlier, later].map(described);
                self.named_conflicts.push(format!("conflict on {address}: {earlier} overlaps {later}"));
            }
        }
        if count > 0 {
            if feed {
                let events = index::changes(stored.stored_leases(), stored.ledger.leases(), time::now());
                events.iter().try_for_each(|event| event.publish(address, turn))?;
            }
            turn.save(stored);
        }
        Ok(())
    }
}

/// The rows that were imported, as they were then.
fn imported_rows(ledger: &mut Ledger) -> Vec<Lease> {
    let row = |run: &Run| Lease { holder: run.holder.clone(), start: run.first, stop: run.due, last_seen: None };
    ledger.runs().iter().filter(|run| run.source == Source::Import).map(row).collect()
}

/// The rows to adopt, and how many of them are new. A row that is stored as a lease already stays
/// what it is, so a lease from the logs keeps its last line. But where that lease is what is left of
/// an `imported` row, the old row has to go, or it would go on claiming the rest.
fn unknown(rows: &[Lease], stored: &[Lease], imported: &[Lease]) -> (Vec<Lease>, usize) {
    let mut rows = rows.to_vec();
    rows.dedup();
    let from = |start: Time| &rows[rows.partition_point(|row| row.start < start)..];
    let unstored = Lease::lacking(&rows, stored).filter(|row| !is_stored_in_parts(row, stored));
    let mut wanted: Vec<Time> = unstored.map(|row| row.start).collect();
    for old in Lease::lacking(imported, &rows) {
        let inside = from(old.start).iter().take_while(|row| row.start <= old.stop);
        let mut parts = inside.filter(|row| row.holder.circuit() == old.holder.circuit()).peekable();
        if parts.peek().is_some_and(|row| row.start == old.start) {
            wanted.extend(parts.map(|row| row.start));
        }
    }
    wanted.sort_unstable();
    let starts = Lease::lacking(&rows, imported).map(|row| row.start);
    let starts: Vec<Time> = starts.filter(|start| wanted.binary_search(start).is_ok()).collect();
    // A row replaces those imported with its circuit and start, so any twin has to come along.
    rows.retain(|row| starts.binary_search(&row.start).is_ok());
    (rows, starts.len())
}

/// Whether `row` is several stored leases in one: an SQL indexer overwrites a row's MAC and types
/// where the lease rule starts a new lease.
fn is_stored_in_parts(row: &Lease, stored: &[Lease]) -> bool {
    let Some(circuit) = row.holder.circuit() else { return false };
    let later = &stored[stored.partition_point(|lease| lease.start < row.start)..];
    let inside = later.iter().take_while(|lease| lease.start <= row.stop);
    let parts: Vec<&Lease> = inside.filter(|lease| lease.holder.circuit() == Some(circuit)).collect();
    matches!(parts[..], [first, .., last] if first.start == row.start && last.stop >= row.stop)
        && parts.windows(2).all(|pair| pair[0].stop == pair[1].start)
        && parts.iter().any(|part| part.holder == row.holder)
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
            && !is_overwritten(around, run)
        {
            conflicts.push((around, run));
        }
        furthest = furthest.filter(|around| around.last >= run.last).or(Some(run));
    }
    conflicts
}

/// Whether one is a row, and the other its own circuit's lines from before the MAC or types changed.
fn is_overwritten(one: &Run, other: &Run) -> bool {
    one.source != other.source && one.holder.circuit().is_some() && one.holder.circuit() == other.holder.circuit()
}

fn described(run: &Run) -> String {
    let [circuit, _, _, mac] = run.holder.fields().map(text::shown);
    let source = if run.source == Source::Import { "row" } else { "logged lease" };
    format!("the {source} of {circuit} ({mac}) from {} to {}", time::utc(run.first), time::utc(run.due))
}
