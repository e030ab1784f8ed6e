//! Taking the rows of some addresses into their keys.

use super::NAMED;
use super::by_address::{AddressRows, Rows};
use crate::coverage::Coverage;
use crate::index::{self, Cells, Counter};
use crate::lease::{self, Action, Event, FOREVER, Fields, Holder, Lease, Ledger, Row, SourceId, Statement, text};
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
    for (rows, loaded) in group.iter().zip(loaded) {
        match loaded {
            Ok(stored) => adopted.take(rows, stored, turn, &mut counter, how)?,
            Err(damage) => {
                turn.report(damage);
                adopted.skipped += rows.count() as u64;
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
        table: &Rows,
        mut stored: Stored,
        turn: &mut Turn<'_>,
        counter: &mut Counter,
        &Adopting { as_of: (as_of, is_stated), feed, .. }: &Adopting,
    ) -> Result<()> {
        let (address, before) = (stored.resource, stored.ledger.clone());
        let (imported, rows) = (Vec::from_iter(before.rows()), &table.leases);
        // Only the events have users and last lines.
        let has_more = rows.iter().any(|row| row.is_open() || row.holder.text() != row.holder.public_text());
        let derived = (has_more && !stored.is_foreign()).then(|| before.leases());
        let (fresh, count) = unknown(rows, derived.as_deref().unwrap_or(stored.stored_leases()), &imported);
        self.replaced += drop_outdated(&mut stored.ledger, table, &fresh);
        stored.ledger.adopt_as(&fresh, SourceId::IMPORT, |row| table.terms(row, as_of));
        if let logged @ [_, ..] = &logged(rows, &before)[..] {
            let mut with_copies = stored.ledger.clone();
            with_copies.adopt_as(logged, SourceId::IMPORT, |row| table.terms(row, as_of));
            // A row whose end is in doubt would not end where its lines do.
            if with_copies.leases() == stored.ledger.leases() {
                stored.ledger = with_copies;
            }
        }
        if is_stated {
            stored.ledger.confirm(rows, |row| table.terms(row, as_of));
        }
        let count = count + add_others(&mut stored.ledger, table);
        self.imported += count as u64;
        self.known += (table.count() - count) as u64;
        self.replaced += Lease::unlike(&imported, &Vec::from_iter(stored.ledger.rows())).count() as u64;
        let overlaps = conflicts(&stored.ledger, rows).into_iter().map(|pair| [pair.0, pair.1].map(described));
        let overlaps = overlaps.map(|[earlier, later]| format!("{earlier} overlaps {later}"));
        let rivals = rival_rules(table).map(|start| format!("two rules start at {}", time::utc(start)));
        for conflict in overlaps.chain(rivals) {
            self.conflicts += 1;
            if self.conflicts <= NAMED {
                self.named_conflicts.push(format!("conflict on {address}: {conflict}"));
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

/// Takes out the rules and doubts of earlier imports that `table` knows better than, and the rows whose place a rule
/// takes. Returns the number of those rules.
fn drop_outdated(ledger: &mut Ledger, table: &Rows, fresh: &[Lease]) -> u64 {
    let has_row = |start: Time| table.leases.binary_search_by_key(&start, |row| row.start).is_ok();
    let has_rule = |start: Time| table.rules().any(|rule| rule.0 == start);
    let is_given = |(_, said): &(Time, &Statement)| {
        said.source == SourceId::IMPORT && matches!(said.action, Action::Row(_) | Action::Fixed)
    };
    let earlier = Vec::from_iter(ledger.iter().filter(is_given).map(|(start, _)| start));
    // A rejected row has been corrected or removed if its table has come again, and not just another part of it.
    let is_mended = |start: Time, stop: Option<Time>| {
        let is_within = |row: &Lease| start <= row.stop && stop.is_none_or(|stop| row.start <= stop);
        let is_again = earlier.iter().all(|&start| has_row(start) || has_rule(start));
        has_row(start) || has_rule(start) || (is_again && (!earlier.is_empty() || fresh.iter().any(is_within)))
    };
    let mut rules = 0;
    ledger.events.retain(|&Event { time, statement }| match &ledger.statements[statement] {
        said if said.source != SourceId::IMPORT || table.others.iter().any(|it| (it.0, &it.1) == (time, said)) => true,
        Statement { action: Action::Fixed, .. } if has_row(time) || has_rule(time) => {
            rules += 1;
            false
        }
        Statement { action: Action::Row(_), .. } => !has_rule(time) || has_row(time),
        Statement { action: Action::Rejected(stop) | Action::Undated(stop), .. } => !is_mended(time, *stop),
        _ => true,
    });
    rules
}

/// Adds the table's rules and doubts, and returns how many of the rules are new.
fn add_others(ledger: &mut Ledger, table: &Rows) -> usize {
    let nobody =
        Statement { holder: Holder::of(Fields::default()), source: SourceId::IMPORT, action: Action::Rejected(None) };
    // Of two rules with one start the last would win, though neither replaces the other.
    let mut all = Vec::from_iter(table.others.iter().cloned().chain(rival_rules(table).map(|it| (it, nobody.clone()))));
    all.retain(|(start, new)| {
        !ledger.iter().any(|(time, old)| (time, old.action, &old.holder) == (*start, new.action, &new.holder))
    });
    let rules = all.iter().filter(|(_, said)| said.action == Action::Fixed).count();
    let events = Vec::from_iter(all.into_iter().map(|(start, said)| ledger.event(start, said)));
    ledger.add(&events);
    rules
}

/// The times at which more than one rule starts.
fn rival_rules(table: &Rows) -> impl Iterator<Item = Time> {
    table.rules().zip(table.rules().skip(1)).filter(|(a, b)| a.0 == b.0).map(|(rule, _)| rule.0)
}

/// The rows that lines alone give already. They are no news, but must be there if those lines are forgotten.
fn logged(rows: &[Lease], ledger: &Ledger) -> Vec<Lease> {
    let claimed = Coverage::from_iter(ledger.rows().map(|row| Span { to: row.start.max(row.stop - 1), ..row.span() }));
    let mut leases = ledger.leases();
    leases.retain(|lease| lease.last_seen.is_some() && !lease.is_open() && !claimed.covers(Span::at(lease.start)));
    let others = Vec::from_iter(Lease::lacking(rows, &leases).cloned());
    Lease::lacking(rows, &others).cloned().collect()
}

/// The rows to adopt, and how many of them are new. A row that is stored as a lease already is
/// not among them. But where that lease is what is left of
/// an `imported` row, the old row has to go, or it would go on claiming the rest.
fn unknown(rows: &[Lease], stored: &[Lease], imported: &[Lease]) -> (Vec<Lease>, usize) {
    let mut rows = rows.to_vec();
    rows.dedup();
    // An open row says nothing new if a later update or the end of its session is known.
    rows.retain(|row| {
        let is_its = |old: &&Lease| old.holder == row.holder;
        let later_row = || starting_at(imported, row.start).filter(is_its).any(|old| last_known(old) > last_known(row));
        let line = || starting_at(stored, row.start).filter(is_its).any(|old| old.last_seen >= Some(last_known(row)));
        !row.is_open() || !(later_row() || line())
    });
    let from = |start: Time| &rows[rows.partition_point(|row| row.start < start)..];
    let unstored = Lease::unlike(&rows, stored).filter(|row| !is_stored_in_parts(row, stored));
    let mut wanted: Vec<Time> = unstored.map(|row| row.start).collect();
    for old in Lease::unlike(imported, &rows) {
        let inside = from(old.start).iter().take_while(|row| row.start <= old.stop);
        let mut parts = inside.filter(|row| row.holder.circuit() == old.holder.circuit()).peekable();
        if parts.peek().is_some_and(|row| row.start == old.start) {
            wanted.extend(parts.map(|row| row.start));
        }
    }
    wanted.sort_unstable();
    let starts = Lease::unlike(&rows, imported).map(|row| row.start);
    let starts: Vec<Time> = starts.filter(|start| wanted.binary_search(start).is_ok()).collect();
    // A row replaces those imported with its circuit and start, so any twin has to come along.
    rows.retain(|row| starts.binary_search(&row.start).is_ok());
    (rows, starts.len())
}

fn starting_at(leases: &[Lease], start: Time) -> impl Iterator<Item = &Lease> {
    leases[leases.partition_point(|lease| lease.start < start)..].iter().take_while(move |lease| lease.start == start)
}

fn last_known(row: &Lease) -> Time {
    row.stop - if row.is_open() { Time::from(FOREVER) } else { 0 }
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
        && parts
            .iter()
            .any(|part| part.holder.public_text() == row.holder.public_text() && !part.holder.differs_from(&row.holder))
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
    let lasts = ledger.iter().filter_map(|(_, said)| match said.action {
        Action::Row(Row { stop, as_of, is_logged }) => Some(as_of.filter(|_| is_logged).unwrap_or(stop)),
        _ => None,
    });
    let mut all = Vec::from_iter(ledger.rows().zip(lasts).map(|(lease, last)| Holding { lease, is_row: true, last }));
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
    let [name, mac] = [lease.holder.name(), lease.holder.fields()[3]].map(text::shown);
    let kind = if is_row { "row" } else { "logged lease" };
    format!("the {kind} of {name} ({mac}) from {} to {}", time::utc(lease.start), time::utc(lease.stop))
}
