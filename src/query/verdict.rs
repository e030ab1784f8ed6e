//! Verdicts: what the leases and the holes in the logs say together about one address at one time.

use super::answer::{Finding, Reason, Verdict};
use super::history::History;
use crate::lease::{Coverage, Holder, HostId, Lease, Run, Source, text};
use crate::store::Covered;
use crate::time::{self, MINUTE, Span, Time};
use hashbrown::HashMap;

/// A hole begins this long after the last line, which leaves time for the next to arrive.
const GRACE: Time = MINUTE;
const NEAR_HANDOVER: Time = 5 * MINUTE;

/// When the logs can be trusted to be complete.
pub(super) struct Trust<'a> {
    covered: &'a Covered,
    silence: Time,
    now: Time,
    /// The last line of any host. One from a clock that runs ahead does not count.
    last_line: Option<Time>,
    of_hosts: HashMap<Option<HostId>, Coverage>,
}

impl<'a> Trust<'a> {
    pub fn new(covered: &'a Covered, silence: Time) -> Self {
        let now = time::now();
        Trust { covered, silence, now, last_line: last_line(&covered.logs(), now), of_hosts: HashMap::new() }
    }

    pub fn of_all(&self) -> Coverage {
        self.with_grace_and_imports(self.covered.logs())
    }

    pub fn of_host(&self, name: &str) -> Coverage {
        self.with_grace_and_imports(self.covered.host(name))
    }

    /// Adds to `holes` those within `span` of the servers behind `runs`, each for as long as it was the latest.
    pub fn add_holes(&mut self, runs: &[Run], span: Span, holes: &mut Coverage) {
        if let Some(kept) = self.covered.kept_from().filter(|&kept| span.from < kept) {
            holes.add(Span { to: span.to.min(kept - 1), ..span }, 0);
        }
        let inside = runs.iter().map(|run| run.resumed).filter(|&time| time > span.from && time <= span.to);
        let mut starts: Vec<Time> = inside.chain([span.from, span.to + 1]).collect();
        starts.sort_unstable();
        starts.dedup();
        for mut stretch in starts.windows(2).map(|pair| Span { from: pair[0], to: pair[1] - 1 }) {
            // A run has no hole, even where its last server began to log long after its first line.
            stretch.from = logged_before(runs, stretch.to).map_or(stretch.from, |run| stretch.from.max(run.last + 1));
            self.of_address(runs, stretch.to).holes(stretch).into_iter().for_each(|hole| _ = holes.add(hole, 0));
        }
    }

    /// What the address's server covers: the host that sent its last line before `time`, or else its
    /// first. So another server's lines do not vouch for it, and a quiet standby takes nothing away.
    fn of_address(&mut self, runs: &[Run], time: Time) -> &Coverage {
        let first = || runs.iter().find(|run| run.source != Source::Import);
        let host = logged_before(runs, time).or_else(first).map(|run| run.host);
        if !self.of_hosts.contains_key(&host) {
            let logs = host.map_or_else(|| self.covered.logs(), |host| self.covered.host_by_id(host));
            self.of_hosts.insert(host, self.with_grace_and_imports(logs));
        }
        &self.of_hosts[&host]
    }

    fn with_grace_and_imports(&self, mut logs: Coverage) -> Coverage {
        if let Some((own, any)) = last_line(&logs, self.now).zip(self.last_line) {
            // While others log on, a host has not fallen silent until that much time has passed.
            let until = if any - own <= self.silence { any.max(own) } else { own };
            logs.add(Span { from: own, to: until + GRACE - 1 }, 0);
        }
        logs.add_all(&self.covered.imports(), 0);
        logs
    }
}

/// The latest run that has a line up to `time`.
fn logged_before(runs: &[Run], time: Time) -> Option<&Run> {
    let begun = &runs[..runs.partition_point(|run| run.first <= time)];
    begun.iter().rfind(|run| run.resumed <= time && run.source != Source::Import)
}

fn last_line(logs: &Coverage, now: Time) -> Option<Time> {
    logs.spans().iter().rfind(|span| span.from <= now).map(|span| span.to)
}

/// The finding, and the leases that it rests on.
pub(super) fn judge<'a>(
    history: &'a History,
    time: Time,
    tolerance: Time,
    trust: &mut Trust,
) -> (Finding, Vec<&'a Lease>) {
    let around = Span::at(time).widened(tolerance);
    let rivals = parties(history, around);
    let mut leases: Vec<&Lease> = history.within(Span::at(time)).collect();
    let (verdict, reason, named) = if rivals.len() > 1 {
        leases = with_displaced(history, around);
        (Verdict::Ambiguous, None, rivals)
    } else if leases.is_empty() {
        let reason = why_unknown(history, time, trust);
        (if reason.is_some() { Verdict::NoData } else { Verdict::Free }, reason, Vec::new())
    } else {
        let is_sure = leases.iter().any(|lease| is_confirmed(history, lease, time, trust));
        (if is_sure { Verdict::Held } else { Verdict::Unconfirmed }, None, rivals)
    };
    let near_handover = parties(history, Span::at(time).widened(NEAR_HANDOVER + tolerance)).len() > named.len().min(1);
    let candidates = named.into_iter().map(|party| text::shown(party).into_owned()).collect();
    (Finding { verdict, reason, near_handover, candidates }, leases)
}

/// Who is answerable for a lease: its circuit or, without one, its MAC.
fn party(holder: &Holder) -> &str {
    holder.circuit().unwrap_or_else(|| holder.fields()[3])
}

/// Those who held the address within `span`, by a lease or by lines on both sides of another's.
fn parties(history: &History, span: Span) -> Vec<&str> {
    let mut parties = Vec::new();
    for holder in
        history.within(span).map(|lease| &lease.holder).chain(spanning(history, span).map(|(_, holder)| holder))
    {
        if !parties.contains(&party(holder)) {
            parties.push(party(holder));
        }
    }
    parties
}

fn spanning(history: &History, span: Span) -> impl Iterator<Item = (&Run, &Holder)> {
    history
        .claims(span)
        .filter(move |(run, _)| run.first < run.last && span.overlaps(Span { from: run.first, to: run.last }))
}

/// The leases within `span`, and for each holder that a late line displaced there, its lease before that.
fn with_displaced(history: &History, span: Span) -> Vec<&Lease> {
    let mut leases: Vec<&Lease> = history.within(span).collect();
    for (run, holder) in spanning(history, span) {
        if !leases.iter().any(|lease| lease.holder == *holder) {
            leases.extend(
                history.within(Span { from: run.first, to: span.to }).filter(|lease| lease.holder == *holder).last(),
            );
        }
    }
    leases
}

/// Whether the logs have no hole between the lease's last line up to `time`, and `time`.
fn is_confirmed(history: &History, lease: &Lease, time: Time, trust: &mut Trust) -> bool {
    let mut confirmed = None;
    for (run, _) in
        history.claims(Span { from: lease.start, to: time }).filter(|(_, holder)| holder.matches(&lease.holder))
    {
        if run.source == Source::Import && (run.first..=run.due).contains(&time) {
            return true;
        }
        confirmed = confirmed.max(run.confirmed_until(time));
    }
    confirmed.is_none_or(|last| {
        last == time || trust.of_address(&history.runs, time).covers(Span { from: last + 1, to: time })
    })
}

/// Why the lack of a lease at `time` proves nothing, if it does not.
fn why_unknown(history: &History, time: Time, trust: &mut Trust) -> Option<Reason> {
    if trust.covered.kept_from().is_some_and(|kept| time < kept) {
        return Some(Reason::PastRetention);
    } else if history.leases.is_empty() {
        return Some(Reason::NeverSeen);
    }
    let coverage = trust.of_address(&history.runs, time);
    if !coverage.covers(Span::at(time)) {
        Some(Reason::Hole)
    } else {
        (!coverage.covers(Span { from: time - history.lease_time, to: time })).then_some(Reason::AfterHole)
    }
}
