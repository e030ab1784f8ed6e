//! From an address's runs to events that give the same leases.

use super::covered::Covered;
use super::runs::{Kind, Run};
use crate::coverage::Coverage;
use crate::lease::{Action, Event, Holder, Lease, Ledger, Row, SourceId, Statement, Unlisted};
use crate::time::{self, Span, Time};

type Said = (Time, Statement);

/// What the runs say, whatever leases are stored.
pub fn of_runs(runs: &[Run], covered: &Covered) -> Ledger {
    ledger(runs.iter().flat_map(|run| events(run, covered)).flatten())
}

/// The most exact ledger that gives the `stored` leases, if any does.
pub fn giving(stored: &[Lease], runs: &[Run], covered: &Covered) -> Option<Ledger> {
    let plain = of_runs(runs, covered);
    if are_same(&plain.leases(), stored) {
        return Some(plain);
    }
    // Nothing reaches across a time in which the address was free, so each stretch between two is mended alone.
    let reach = |run: &Run| Span { to: run.due, ..run.lines };
    let stretches = Coverage::from_iter(runs.iter().map(reach).chain(stored.iter().map(Lease::span)));
    let index = |time| stretches.spans().partition_point(|stretch| stretch.to < time);
    let mut parts = vec![(Vec::new(), Vec::new()); stretches.spans().len()];
    stored.iter().for_each(|lease| parts[index(lease.start)].0.push(lease.clone()));
    runs.iter().for_each(|run| parts[index(run.lines.from)].1.push(run));
    let said: Option<Vec<_>> = parts.iter().map(|(stored, runs)| mended(stored, runs, covered)).collect();
    Some(ledger(said?.into_iter().flatten())).filter(|ledger| are_same(&ledger.leases(), stored))
}

/// The two formats differ where lines came late or rows overlap, so the runs alone may give other leases.
fn mended(stored: &[Lease], runs: &[&Run], covered: &Covered) -> Option<Vec<Said>> {
    let leases = |said: &[Said]| ledger(said.iter().cloned()).leases();
    let mut said = Vec::from_iter(runs.iter().flat_map(|run| events(run, covered)).flatten());
    let derived = leases(&said);
    said.extend(Lease::lacking(stored, &derived).filter_map(|lease| resumed(lease, runs, covered)));
    let wholes = Vec::from_iter(stored.iter().map(|lease| (lease.start, whole(lease, runs, covered))));
    let rows = Vec::from_iter(stored.iter().map(|lease| (lease.start, doubted(lease))));
    [said, wholes, rows].into_iter().find(|said| are_same(&leases(said), stored))
}

/// Format 1 gave a run the address back as soon as a lease that broke into it ended.
fn resumed(lease: &Lease, runs: &[&Run], covered: &Covered) -> Option<Said> {
    let is_around =
        |run: &&&Run| (run.start + 1..=run.end()).contains(&lease.start) && run.holder.matches(&lease.holder);
    let run = runs.iter().rfind(is_around)?;
    let said = match run.kind {
        Kind::Import => row(&lease.holder, lease.start, run.due, covered),
        _ => said(run, Action::Unlisted(Unlisted { has_first: false, ..unlisted(run) }), covered),
    };
    Some((lease.start, Statement { holder: lease.holder.clone(), ..said }))
}

fn are_same(derived: &[Lease], stored: &[Lease]) -> bool {
    derived.len() == stored.len() && derived.iter().zip(stored).all(|(derived, stored)| derived.same_record(stored))
}

fn ledger(said: impl Iterator<Item = Said>) -> Ledger {
    let mut ledger = Ledger::default();
    let events: Vec<Event> = said.map(|(time, said)| ledger.event(time, said)).collect();
    ledger.add(&events);
    ledger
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
    Statement {
        holder: holder.clone(),
        source: SourceId::IMPORT,
        action: Action::Row(Row { stop, as_of, is_logged: false }),
    }
}

/// A whole lease as one event. It vouches for no more than the runs did.
fn whole(lease: &Lease, runs: &[&Run], covered: &Covered) -> Statement {
    let is_rival =
        |run: &&Run| run.lines.from < lease.stop && lease.start < run.end() && !run.holder.is_same_party(&lease.holder);
    let is_own =
        |run: &&&Run| run.kind != Kind::Import && run.lines.overlaps(lease.span()) && run.holder.matches(&lease.holder);
    match runs.iter().filter(is_own).max_by_key(|run| run.lines.to) {
        _ if runs.iter().any(is_rival) => doubted(lease),
        Some(run) => {
            let lines = Unlisted { last: run.lines.to.min(lease.stop), stop: lease.stop, ..unlisted(run) };
            Statement { holder: lease.holder.clone(), ..said(run, Action::Unlisted(lines), covered) }
        }
        None => row(&lease.holder, lease.start, lease.stop, covered),
    }
}

/// A row that is only known to have begun, so that its verdict is not `held`.
fn doubted(lease: &Lease) -> Statement {
    let action = Action::Row(Row { stop: lease.stop, as_of: Some(lease.start), is_logged: false });
    Statement { holder: lease.holder.clone(), source: SourceId::IMPORT, action }
}
