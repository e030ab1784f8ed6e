//! From an address's runs to events that give the same leases.

use super::covered::Covered;
use super::runs::{Kind, Run};
use crate::lease::{Action, Event, Holder, Lease, Ledger, Row, SourceId, Statement, Unlisted};
use crate::time::{self, Time};

type Said = (Time, Statement);

/// What the runs say, whatever leases are stored.
pub fn of_runs(runs: &[Run], covered: &Covered) -> Ledger {
    let mut ledger = Ledger::default();
    add(&mut ledger, runs.iter().flat_map(|run| events(run, covered)).flatten());
    ledger
}

/// The most exact ledger that gives the `stored` leases, if any does.
pub fn giving(stored: &[Lease], runs: &[Run], covered: &Covered) -> Option<Ledger> {
    let are_stored = |leases: &[Lease]| {
        leases.len() == stored.len() && leases.iter().zip(stored).all(|(ours, theirs)| ours.same_record(theirs))
    };
    let mut ledger = of_runs(runs, covered);
    let derived = ledger.leases();
    if are_stored(&derived) {
        return Some(ledger);
    }
    // Format 1 gave a run the address back as soon as a lease that broke into it ended.
    let resumed = Lease::lacking(stored, &derived).filter_map(|lease| {
        let run = logged(runs, lease).find(|run| run.lines.from < lease.start)?;
        let lines = Unlisted { has_first: false, ..unlisted(run) };
        let said = Statement { holder: lease.holder.clone(), ..said(run, Action::Unlisted(lines), covered) };
        Some((lease.start, said))
    });
    add(&mut ledger, resumed);
    if are_stored(&ledger.leases()) {
        return Some(ledger);
    }
    // Rows come last, as they vouch for a lease up to its stop whatever holes the logs have.
    [runs, &[]].into_iter().find_map(|runs| {
        let mut ledger = Ledger::default();
        add(&mut ledger, stored.iter().map(|lease| (lease.start, whole(lease, runs, covered))));
        are_stored(&ledger.leases()).then_some(ledger)
    })
}

fn add(ledger: &mut Ledger, said: impl Iterator<Item = Said>) {
    let events: Vec<Event> = said.map(|(time, said)| ledger.event(time, said)).collect();
    ledger.add(&events);
}

/// One for the lines before its last, and one for that.
fn events(run: &Run, covered: &Covered) -> [Option<Said>; 2] {
    let (first, last) = (run.lines.from, run.lines.to);
    let earlier = || (first, said(run, Action::Unlisted(unlisted(run)), covered));
    match run.kind {
        Kind::Import => [Some((first, row(&run.holder, first, run.due, covered))), None],
        Kind::CutLog => [Some(earlier()), None],
        Kind::Log => {
            let action = Action::for_seconds((run.due - last).try_into().unwrap_or(u32::MAX));
            // Read again, a nameless host's line comes from another source, and would count as a new one.
            let is_named = covered.hosts.get(&run.host).is_some_and(|host| !host.name.is_empty());
            let has_earlier = first < last || (!is_named && action != Action::Release);
            [has_earlier.then(earlier), Some((last, said(run, action, covered)))]
        }
    }
}

fn unlisted(run: &Run) -> Unlisted {
    let stop = if run.kind == Kind::CutLog { run.due } else { run.lines.to };
    Unlisted { last: run.lines.to, stop, lease_time: run.longest, has_first: true }
}

/// A host whose coverage is all forgotten or past retention has left no name.
fn said(run: &Run, action: Action, covered: &Covered) -> Statement {
    let source = covered.hosts.get(&run.host).map_or_else(|| SourceId::of(""), |host| host.id);
    Statement { holder: run.holder.clone(), source, action }
}

fn row(holder: &Holder, start: Time, stop: Time, covered: &Covered) -> Statement {
    let table = covered.imports.spans().iter().rfind(|table| table.from <= stop).filter(|table| start <= table.to);
    let as_of = Some(table.map_or_else(time::now, |table| table.to)).filter(|&as_of| as_of < stop);
    Statement { holder: holder.clone(), source: SourceId::IMPORT, action: Action::Row(Row { stop, as_of }) }
}

/// The runs that have lines of a lease.
fn logged<'a>(runs: &'a [Run], lease: &'a Lease) -> impl Iterator<Item = &'a Run> {
    let is_own = |run: &&Run| run.lines.overlaps(lease.span()) && run.holder.matches(&lease.holder);
    runs.iter().filter(|run| run.kind != Kind::Import).filter(is_own)
}

/// A whole lease as one event.
fn whole(lease: &Lease, runs: &[Run], covered: &Covered) -> Statement {
    let Some(run) = logged(runs, lease).max_by_key(|run| run.lines.to) else {
        return row(&lease.holder, lease.start, lease.stop, covered);
    };
    let lines = Unlisted { last: run.lines.to.min(lease.stop), stop: lease.stop, ..unlisted(run) };
    Statement { holder: lease.holder.clone(), ..said(run, Action::Unlisted(lines), covered) }
}
