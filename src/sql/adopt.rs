//! Taking the rows of some addresses into their keys.

use super::NAMED;
use super::by_address::AddressRows;
use crate::coverage::Coverage;
use crate::index::{self, Cells, Counter};
use crate::lease::{self, Action, Lease, Ledger, text};
use crate::store::{Loaded, Stored, Turn};
use crate::time::{self, Span, Time};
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

/// What all the turns of an import have in common.
pub(super) struct Adopting {
    pub cells: Cells,
    /// When the table was taken, and whether its user said so.
    pub as_of: (Time, bool),
    pub feed: bool,
}

pub(super) fn adopt(group: &AddressRows, loaded: Vec<Loaded>, turn: &mut Turn<'_>, how: &Adopting) -> Result<Adopted> {
    let (mut adopted, mut counter) = (Adopted::default(), Counter::new(&how.cells));
    for ((_, rows), loaded) in group.iter().zip(loaded) {
        match loaded {
            Ok(stored) => adopted.take(rows, stored, turn, &mut counter, how)?,
            Err(damage) => {
                turn.report(damage);
                adopted.skipped += rows.len() as u64;
            }
        }
    }
    // A line that started a lease may now only renew a row.
    turn.tally(&counter.tally(|_| None));
    Ok(adopted)
}

impl Adopted {
    fn take(
        &mut self,
        rows: &[Lease],
        mut stored: Stored,
        turn: &mut Turn<'_>,
        counter: &mut Counter,
        &Adopting { as_of: (as_of, is_stated), feed, .. }: &Adopting,
    ) -> Result<()> {
        let (address, before) = (stored.resource, stored.ledger.clone());
        let imported = Vec::from_iter(before.rows());
        let (fresh, count) = unknown(rows, stored.stored_leases(), &imported);
        self.imported += count as u64;
        self.known += (rows.len() - count) as u64;
        stored.ledger.adopt(&fresh, Some(as_of));
        stored.ledger.adopt(&logged(rows, &before), Some(as_of));
        if is_stated {
            stored.ledger.confirm(rows, as_of);
        }
        self.replaced += Lease::lacking(&imported, &Vec::from_iter(stored.ledger.rows())).count() as u64;
        for (earlier, later) in conflicts(&stored.ledger, rows) {
            self.conflicts += 1;
            if self.conflicts <= NAMED {
                let [earlier, later] = [earlier, later].map(described);
                self.named_conflicts.push(format!("conflict on {address}: {earlier} overlaps {later}"));
            }
        }
        if lease::first_difference(&before, &stored.ledger).is_some() {
            let leases = lease::compare(&before, &stored.ledger, counter).after;
            if feed {
                let changes = index::changes(stored.stored_leases(), &leases, time::now());
                changes.iter().try_for_each(|change| change.publish(address, turn))?;
            }
            turn.save(&stored, &leases);
        }
        Ok(())
    }
}

/// The rows that lines alone give already. They are no news, but must be there if those lines are forgotten.
fn logged(rows: &[Lease], ledger: &Ledger) -> Vec<Lease> {
    let claimed = Coverage::from_iter(ledger.rows().map(|row| Span { to: row.start.max(row.stop - 1), ..row.span() }));
    let mut leases = ledger.leases();
    leases.retain(|lease| lease.last_seen.is_some() && !claimed.covers(Span::at(lease.start)));
    let others = Vec::from_iter(Lease::lacking(rows, &leases).cloned());
    Lease::lacking(rows, &others).cloned().collect()
}

/// The rows to adopt, and how many of them are new. A row that is stored as a lease already is
/// not among them. But where that lease is what is left of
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

/// A row, or a lease as the lines alone give it, and the time up to which its holder is known to have had the address.
#[derive(Clone)]
struct Holding {
    lease: Lease,
    is_row: bool,
    last: Time,
}

/// The holdings that begin inside another holder's, where one of the two is among `rows`.
fn conflicts(ledger: &Ledger, rows: &[Lease]) -> Vec<(Holding, Holding)> {
    let mut lines = ledger.clone();
    lines.events.retain(|event| !matches!(ledger.statements[event.statement].action, Action::Row(_)));
    let mut all = Vec::from_iter(ledger.rows().map(|lease| Holding { last: lease.stop, lease, is_row: true }));
    // The latest row is only known to have begun: a handover may yet cut it.
    all.last_mut().into_iter().for_each(|latest| latest.last = latest.lease.start);
    let logged = |lease: Lease| Holding { last: lease.last_seen.unwrap_or(lease.start), lease, is_row: false };
    all.extend(lines.leases().into_iter().map(logged));
    all.sort_by_key(|holding| holding.lease.start);

    let is_new = |it: &Holding| it.is_row && rows.binary_search_by_key(&it.lease.start, |row| row.start).is_ok();
    let (mut conflicts, mut furthest) = (Vec::new(), None::<&Holding>);
    for one in &all {
        if let Some(around) = furthest.filter(|around| one.lease.start < around.last && (is_new(one) || is_new(around)))
            && let (ours, theirs) = (&one.lease.holder, &around.lease.holder)
            && !ours.matches(theirs)
            && !theirs.matches(ours)
            // A row has the MAC and types that its circuit had last.
            && !(one.is_row != around.is_row && ours.is_same_party(theirs))
        {
            conflicts.push((around.clone(), one.clone()));
        }
        furthest = furthest.filter(|around| around.last >= one.last).or(Some(one));
    }
    conflicts
}

fn described(Holding { lease, is_row, .. }: Holding) -> String {
    let [circuit, _, _, mac] = lease.holder.fields().map(text::shown);
    let kind = if is_row { "row" } else { "logged lease" };
    format!("the {kind} of {circuit} ({mac}) from {} to {}", time::utc(lease.start), time::utc(lease.stop))
}
