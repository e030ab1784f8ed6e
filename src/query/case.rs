//! What a resource's events say of one time, before the holes in the logs are known.

use super::history::{Entry, History};
use super::holding::Holding;
use crate::coverage::Pool;
use crate::lease::{Action, Event, Holder, Lease, Phase, Record, Resource, SLACK, SourceId, Step, Word};
use crate::time::{MINUTE, Span, Time};
use std::collections::BTreeSet;

const NEAR_HANDOVER: Time = 5 * MINUTE;

pub(super) struct Case {
    pub resource: Resource,
    pub time: Time,
    /// Those at the time or, where parties are rivals, within the tolerance of it.
    pub leases: Vec<Lease>,
    /// One holder of each party that had the resource within the tolerance, or may have.
    pub parties: Vec<Holder>,
    /// The same for some minutes more.
    pub nearby: Vec<Holder>,
    pub is_contested: bool,
    pub has_leases: bool,
    /// When the latest lease up to the time began.
    pub latest_start: Option<Time>,
    /// The sender of the latest line, or else of the first.
    pub source: Option<SourceId>,
    /// An unreadable line that no line of a holder has followed by then.
    pub unreadable: Option<Time>,
    /// The start of a table's row that could not be taken, and may reach the time.
    pub doubtful_row: Option<Time>,
    /// The next line, if it is a release by a party that has no lease.
    pub unknown_release: Option<Time>,
    /// The next line, if it carries on a lease whose start is not on record, and may lie before the time.
    pub unknown_start: Option<Time>,
    /// The last line up to the time.
    pub last_line: Option<Time>,
    /// The next line, if it begins a lease and any holder before it would have left a line when it gave that up.
    pub fresh_start: Option<Time>,
    /// Where a lease reaches the time.
    pub holding: Option<Holding>,
}

impl Case {
    pub fn of(history: &History, time: Time, tolerance: Time) -> Case {
        let (around, at) = (Span::at(time).widened(tolerance), history.within(Span::at(time)));
        let involved = |span| {
            let leases = BTreeSet::from_iter(history.within(span).chain(history.contests(span).map(|it| it.lease)));
            parties_of(leases.into_iter().map(|index| &history.leases[index].holder))
        };
        let ((past, coming), parties, lease) = (history.split_at(time), involved(around), at.clone().next_back());
        let shown = if parties.len() > 1 { history.within(around) } else { at };
        let next = coming
            .iter()
            .find(|it| (it.outcome.is_some() && (it.is_own() || it.visit.is_none())) || it.claimed >= it.time);
        let step = next.and_then(|next| next.outcome).map(|outcome| outcome.step);
        let is_party = |entry: &Entry| {
            lease.is_some_and(|it| history.moment(entry).holder().is_same_party(&history.leases[it].holder))
        };
        let opening = next.filter(|_| lease.is_none() && matches!(step, Some(Step::Insert { .. })));
        let is_fresh = |action| matches!(action, Action::Open | Action::Record(Record { phase: Phase::Start, .. }));
        let carries_on = |action| match action {
            Action::Record(Record { phase: Phase::Start, .. }) => false,
            Action::Record(Record { since, .. }) => {
                history.resource.is_leased() && since.is_none_or(|since| since <= time + SLACK)
            }
            _ => matches!(action, Action::Ongoing | Action::Extend(_)),
        };
        let may_be_here = |row: &Event| {
            lease.is_none() || matches!(history.ledger.statements[row.statement].action, Action::Rejected(_))
        };
        Case {
            resource: history.resource,
            time,
            leases: history.leases[shown].to_vec(),
            parties,
            nearby: involved(around.widened(NEAR_HANDOVER)),
            is_contested: history.contests(Span::at(time)).next().is_some(),
            has_leases: !history.leases.is_empty(),
            latest_start: history.leases[..history.within(Span::at(time)).end].last().map(|lease| lease.start),
            source: past.last().and_then(|entry| entry.source).or_else(|| coming.iter().find_map(|entry| entry.source)),
            unreadable: past.last().and_then(|entry| entry.unreadable),
            doubtful_row: history.ledger.doubtful_rows(time).find(may_be_here).map(|row| row.time),
            unknown_release: next.filter(|next| step == Some(Step::Ignore) && !is_party(next)).map(|next| next.time),
            unknown_start: opening
                .filter(|it| history.has(it, carries_on) && !history.has(it, is_fresh))
                .map(|it| it.time),
            last_line: past.iter().rfind(|entry| entry.is_own()).map(|entry| entry.time),
            fresh_start: opening.filter(|it| history.has(it, is_fresh) && ends_name_it(history)).map(|it| it.time),
            holding: lease.map(|lease| Holding::of(history, lease, time)),
        }
    }

    /// The time in which the holes may matter.
    pub fn reach(&self, pool: &Pool) -> Span {
        let own = self.holding.iter().flat_map(|holding| [holding.before, holding.circuit_seen]).flatten();
        let span = Span { from: own.fold(self.time - pool.lease_time(self.time), Time::min), to: self.time };
        match self.holding.is_some() || pool.open.is_empty() {
            true => span,
            false => span.joined(Span::between(self.last_line, self.fresh_start.or(Some(self.time)))),
        }
    }
}

/// Whether the lines that end its leases name the resource, as far as its own history shows.
fn ends_name_it(history: &History) -> bool {
    let has = |wanted: fn(Action) -> bool| history.ledger.statements.iter().any(|said| wanted(said.action));
    // A NAS that names a block only when it comes or goes within a session may leave it out of the Stop.
    let is_repeated = || history.visits.iter().any(|visit| visit.span.to - visit.span.from > SLACK);
    has(|action| action.duration() == Some(0))
        && (history.resource.is_leased() || history.visits.is_empty() || is_repeated())
        && !has(|action| matches!(action, Action::Word(Word::Stop(_) | Word::Release(_))))
}

/// One of each party, with a circuit if any of its holders has one.
pub(super) fn parties_of<'a>(holders: impl IntoIterator<Item = &'a Holder>) -> Vec<Holder> {
    let mut parties: Vec<Holder> = Vec::new();
    for holder in holders {
        match parties.iter_mut().find(|party| party.is_same_party(holder)) {
            Some(party) if party.circuit().is_none() => *party = holder.clone(),
            Some(_) => {}
            None => parties.push(holder.clone()),
        }
    }
    parties
}
