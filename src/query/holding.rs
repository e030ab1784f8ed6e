//! What a lease rests on at one time.

use super::history::{Entry, History};
use crate::coverage::{Beat, Rhythm};
use crate::lease::{Action, FOREVER, Row, SourceId, Statement, Word};
use crate::time::{Span, Time};

/// So many of a holder's lines show its rhythm, even where each comes twice.
const RHYTHM_LINES: usize = 5;

pub(super) struct Holding {
    /// Its holder's last line, if that still runs, and its next.
    pub before: Option<Time>,
    pub after: Option<Time>,
    /// Whether no line that matters can have been lost between them: the next kept the holder's interval, or is of a
    /// session that had a record before.
    pub is_unbroken: bool,
    pub is_unlisted: bool,
    pub is_imported: bool,
    /// Whether it is a rule of deterministic NAT, which any later one replaces.
    pub is_rule: bool,
    /// Whether a rule or a table gives it to whoever has the inside address, and no line about its holder.
    pub is_fixed: bool,
    /// Whether the last line shares its second with a release, which may have come after it.
    pub may_be_released: bool,
    /// The last line that named its circuit, where later ones have not.
    pub circuit_seen: Option<Time>,
    pub term: Term,
}

/// What carries a lease from its last line to the time.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Term {
    /// Its lease time, or the want of any line that ends it.
    Sure,
    /// A session's next update, which is due after this interval or else after its source's.
    Update(Option<Time>),
    /// Nothing, as its end was not logged: another's line or a restart cut it.
    EndLost,
    /// Nothing, as no line has given its lease time.
    Unknown,
    /// It has no line before the time, and only a later record's session time says that it had begun.
    StartLost,
}

impl Holding {
    /// For the lease with this `index`, which reaches `time`.
    pub fn of(history: &History, index: usize, time: Time) -> Holding {
        let ((past, coming), lease) = (history.split_at(time), &history.leases[index]);
        let state = past.last().unwrap_or(&Entry::FIRST);
        let own = past.iter().rev().take_while(|entry| entry.leases == index + 1).filter(|entry| entry.is_own());
        let own = Vec::from_iter(own.take(RHYTHM_LINES));
        let mut later = coming.iter().take_while(|entry| entry.leases <= index + 1);
        let next = later.find(|entry| entry.leases == index + 1 && entry.is_own());
        let next = next.filter(|next| !history.has(next, |action| action == Action::Word(Word::Restart)));
        let is_punctual = own.last().zip(next).is_some_and(|(first, next)| {
            let mut rhythm = Rhythm::starting(first.time, first.duration());
            own.iter().rev().skip(1).for_each(|entry| _ = rhythm.take(entry.time, entry.duration()));
            next.duration() > 0
                && matches!(rhythm.take(next.time, next.duration()), Beat::Kept { is_punctual: true, .. })
        });
        let line = own.first().filter(|last| time <= last.time + Time::from(last.duration()));
        let unlisted =
            Some(state.unlisted).filter(|&last| (lease.start..time).contains(&last) && state.claimed == last);
        let last = line.map(|line| line.time).max(unlisted);
        let second =
            past.iter().rev().skip_while(|entry| Some(entry.time) > last).take_while(|entry| Some(entry.time) == last);
        let said = || {
            second.clone().flat_map(|entry| history.moment(entry).said()).filter(|it| it.holder.matches(&lease.holder))
        };
        let is_release = |action| matches!(action, Action::Release | Action::Word(Word::Release(_)));
        let is_grant = |action: Action| action.duration().is_some() && !is_release(action);
        let visits = &history.visits[history.visits.partition_point(|visit| visit.lease < index)..];
        let mut visits = visits.iter().take_while(|visit| visit.span.from <= time);
        let spanning =
            visits.find(|visit| visit.span.overlaps(Span::at(time)) && visit.holder.is_same_party(&lease.holder));
        let has = |wanted: fn(Action) -> bool| line.is_some_and(|line| history.has(line, wanted));
        let term = match line {
            None if own.is_empty() && next.is_some_and(|next| next.visit.is_some()) => Term::StartLost,
            Some(line)
                if line.duration() == FOREVER && has(Action::is_open) && spanning.is_none() && line.time < time =>
            {
                match line.visit.filter(|_| history.resource.is_leased()) {
                    _ if next.is_none() && !lease.is_open() => Term::EndLost,
                    Some(visit) => Term::Update(history.visits[visit].interval()),
                    None if next.is_none() && has(|action| matches!(action, Action::Extend(_))) => Term::Unknown,
                    None => Term::Sure,
                }
            }
            _ => Term::Sure,
        };
        let is_rule = has(|action| action == Action::Fixed);
        let is_imported_rule = is_rule && said().all(|said| said.source == SourceId::IMPORT);
        let is_logged = |said: &Statement| {
            matches!(said.action, Action::Row(Row { is_logged: true, .. })) && said.holder == lease.holder
        };
        Holding {
            before: last.filter(|_| !is_imported_rule),
            after: next.map(|next| next.time).or(spanning.map(|visit| visit.span.to).filter(|&last| last > time)),
            is_unbroken: spanning.is_some() || (is_punctual && line.is_none_or(|line| line.visit.is_none())),
            is_unlisted: time <= state.unlisted.min(state.claimed),
            is_imported: time <= state.claimed || is_imported_rule,
            is_rule,
            is_fixed: is_rule || (time <= state.claimed && !history.ledger.statements.iter().any(is_logged)),
            may_be_released: said().any(|it| is_grant(it.action))
                && said().any(|it| is_release(it.action))
                && last < Some(time),
            circuit_seen: Some(state.circuit_seen.max(lease.start))
                .filter(|&seen| lease.holder.circuit().is_some() && Some(seen) < last),
            term,
        }
    }
}
