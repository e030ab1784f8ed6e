//! One resource's leases, and what was known of it after each of its events.

use super::contest::{self, Contest};
use super::visits::{Visit, Visits};
use crate::lease::{Action, Event, Lease, Ledger, Moment, Outcome, Resource, SourceId, Step};
use crate::time::{Span, Time};
use std::ops::Range;

/// A moment, and the state that it left.
#[derive(Clone)]
pub(super) struct Entry {
    pub time: Time,
    events: Range<usize>,
    pub outcome: Option<Outcome>,
    /// How many leases there were.
    pub leases: usize,
    /// The sender of the latest line.
    pub source: Option<SourceId>,
    /// The last line of the latest lease that named its circuit.
    pub circuit_seen: Time,
    /// An unreadable line that no line of a holder has followed.
    pub unreadable: Option<Time>,
    /// Up to when a row vouches for the address, and up to when unlisted renewals do.
    pub claimed: Time,
    pub unlisted: Time,
    /// The index of the session that it has a record of, if that is known.
    pub visit: Option<usize>,
    /// Another party's lease that was cut short and not given up since: its index, its source and when it was to end.
    pub displaced: Option<(usize, Option<SourceId>, Time)>,
}

impl Entry {
    /// The state before any event.
    pub const FIRST: Entry = Entry {
        time: 0,
        events: 0..0,
        outcome: None,
        leases: 0,
        source: None,
        circuit_seen: Time::MIN,
        unreadable: None,
        claimed: Time::MIN,
        unlisted: Time::MIN,
        visit: None,
        displaced: None,
    };

    /// For how long its lines gave the resource.
    pub fn duration(&self) -> u32 {
        self.outcome.map_or(0, |outcome| outcome.duration)
    }

    /// Whether it has a line of the latest lease's holder.
    pub fn is_own(&self) -> bool {
        self.outcome.is_some_and(|outcome| outcome.step != Step::Ignore)
    }
}

pub(super) struct History {
    pub resource: Resource,
    pub ledger: Ledger,
    /// In order, and none overlaps another by more than a second.
    pub leases: Vec<Lease>,
    pub entries: Vec<Entry>,
    pub visits: Vec<Visit>,
    /// In order of start, each with the latest end so far.
    contests: Vec<(Contest, Time)>,
}

impl History {
    pub fn of(resource: Resource, ledger: Ledger) -> History {
        let (mut derivation, mut finder) = (ledger.start.clone(), contest::Finder::new(&ledger));
        let mut entries: Vec<Entry> = Vec::with_capacity(ledger.events.len());
        let (mut entry, mut visits) = (Entry::FIRST, Visits::default());
        for moment in ledger.moments() {
            let time = moment.time();
            (entry.time, entry.events) = (time, entry.events.end..entry.events.end + moment.events.len());
            let due = derivation.leases.last().map_or(Time::MIN, |latest| latest.stop);
            (entry.outcome, entry.leases) = (finder.take(&mut derivation, moment), derivation.leases.len());
            entry.visit = visits.take(moment, entry.is_own().then(|| entry.leases - 1));
            let is_party = |lease: usize| derivation.leases[lease].holder.is_same_party(moment.holder());
            entry.displaced.take_if(|(lease, _, due)| *due < time || (entry.outcome.is_some() && is_party(*lease)));
            if entry.outcome.is_some_and(|it| it.step == Step::Insert { cut: true }) && !is_party(entry.leases - 2) {
                entry.displaced = Some((entry.leases - 2, entry.source, due));
            }
            entry.unreadable.take_if(|&mut unreadable| {
                unreadable < time && entry.outcome.is_some_and(|it| it.step != Step::Ignore)
            });
            for said in moment.said() {
                entry.source = Some(said.source).filter(|source| source.sends_lines()).or(entry.source);
                match said.action {
                    Action::Unreadable => entry.unreadable = Some(time),
                    Action::Unlisted(lines) => entry.unlisted = entry.unlisted.max(lines.last),
                    _ => {}
                }
            }
            let vouched = derivation.claims.iter().map(|claim| claim.as_of.map_or(claim.stop, |it| it.min(claim.stop)));
            entry.claimed = vouched.max().unwrap_or(Time::MIN);
            entry.unlisted = entry.unlisted.min(entry.claimed.max(time));
            if moment.holder().circuit().is_some() && (entry.is_own() || entry.claimed >= time) {
                entry.circuit_seen = time.max(entry.claimed);
            }
            entries.push(entry.clone());
        }
        let leases = derivation.finish();
        // A session that has a record on both sides of another party's lease had the resource all the while.
        let overlaps = visits.all.iter().flat_map(|visit| {
            let later = leases[visit.lease + 1..].iter().take_while(|lease| lease.start < visit.span.to);
            let others = later.filter(|lease| !lease.holder.is_same_party(&visit.holder));
            others.filter_map(|lease| Some(Contest { span: lease.span().within(visit.span)?, lease: visit.lease }))
        });
        let contests = finder.finish(&leases, overlaps).into_iter().scan(Time::MIN, |reach, contest| {
            *reach = contest.span.to.max(*reach);
            Some((contest, *reach))
        });
        History { resource, contests: contests.collect(), ledger, leases, entries, visits: visits.all }
    }

    /// The indexes of the leases that reach into `span`.
    pub fn within(&self, span: Span) -> Range<usize> {
        let end = self.leases.partition_point(|lease| lease.start <= span.to);
        self.leases[..end].partition_point(|lease| lease.stop < span.from)..end
    }

    pub fn contests(&self, span: Span) -> impl Iterator<Item = &Contest> {
        let later = self.contests[self.contests.partition_point(|&(_, reach)| reach < span.from)..].iter();
        later
            .map(|(contest, _)| contest)
            .take_while(move |it| it.span.from <= span.to)
            .filter(move |it| it.span.overlaps(span))
    }

    /// Those up to and with `time`, and those after it.
    pub fn split_at(&self, time: Time) -> (&[Entry], &[Entry]) {
        self.entries.split_at(self.entries.partition_point(|entry| entry.time <= time))
    }

    /// Whether any of an entry's events is as `wanted`.
    pub fn has(&self, entry: &Entry, wanted: impl Fn(Action) -> bool) -> bool {
        self.moment(entry).said().any(|said| wanted(said.action))
    }

    pub fn moment(&self, entry: &Entry) -> Moment<'_> {
        let events: &[Event] = &self.ledger.events[entry.events.clone()];
        Moment { events, statements: &self.ledger.statements }
    }
}
