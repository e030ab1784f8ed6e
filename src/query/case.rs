//! What an address's events say of one time, before the holes in the logs are known.

use super::history::{Entry, History};
use crate::coverage::{Beat, Rhythm};
use crate::lease::{Action, Holder, Lease, SourceId, Step};
use crate::time::{MINUTE, Span, Time};
use std::collections::BTreeSet;

const NEAR_HANDOVER: Time = 5 * MINUTE;
/// So many of a holder's lines show its rhythm, even where each comes twice.
const RHYTHM_LINES: usize = 5;

pub(super) struct Case {
    pub time: Time,
    /// Those at the time or, where parties are rivals, within the tolerance of it.
    pub leases: Vec<Lease>,
    /// One holder of each party that had the address within the tolerance, or may have.
    pub parties: Vec<Holder>,
    pub is_contested: bool,
    pub near_handover: bool,
    pub has_leases: bool,
    /// The sender of the address's latest line, or else of its first.
    pub source: Option<SourceId>,
    /// An unreadable line that no line of a holder has followed by then.
    pub unreadable: Option<Time>,
    /// The next line, if it is a release by a party that has no lease.
    pub unknown_release: Option<Time>,
    /// Where a lease reaches the time.
    pub holding: Option<Holding>,
}

/// What a lease rests on at the time.
pub(super) struct Holding {
    /// Its holder's last line, if that still runs, and its next.
    pub before: Option<Time>,
    pub after: Option<Time>,
    /// Whether the next kept the holder's interval, so that none can have been lost between.
    pub is_punctual: bool,
    pub is_unlisted: bool,
    pub is_imported: bool,
    /// Whether the last line shares its second with a release, which may have come after it.
    pub may_be_released: bool,
    /// The last line that named its circuit, where later ones have not.
    pub circuit_seen: Option<Time>,
}

impl Case {
    pub fn of(history: &History, time: Time, tolerance: Time) -> Case {
        let (around, at) = (Span::at(time).widened(tolerance), history.within(Span::at(time)));
        let involved =
            |span| BTreeSet::from_iter(history.within(span).chain(history.contests(span).map(|it| it.lease)));
        let (rivals, (past, coming)) = (involved(around), history.split_at(time));
        let (parties, lease) = (parties_of(history, &rivals), at.clone().next_back());
        let shown = if parties.len() > 1 { history.within(around) } else { at };
        let named = usize::from(parties.len() > 1 || lease.is_some());
        let is_unknown = |entry: &&Entry| {
            let party = |lease: usize| history.moment(entry).holder().is_same_party(&history.leases[lease].holder);
            entry.outcome.is_some_and(|outcome| outcome.step == Step::Ignore) && !lease.is_some_and(party)
        };
        Case {
            time,
            leases: history.leases[shown].to_vec(),
            parties,
            is_contested: history.contests(Span::at(time)).next().is_some(),
            near_handover: parties_of(history, &involved(around.widened(NEAR_HANDOVER))).len() > named,
            has_leases: !history.leases.is_empty(),
            source: past.last().and_then(|entry| entry.source).or_else(|| coming.iter().find_map(|entry| entry.source)),
            unreadable: past.last().and_then(|entry| entry.unreadable),
            unknown_release: coming
                .iter()
                .find(|it| it.outcome.is_some() || it.claimed >= it.time)
                .filter(is_unknown)
                .map(|it| it.time),
            holding: lease.zip(past.last()).map(|(lease, state)| Holding::of(history, lease, state, time)),
        }
    }

    /// How far back the holes matter, in a pool with this lease time.
    pub fn reach(&self, lease_time: Time) -> Time {
        let own = self.holding.iter().flat_map(|holding| [holding.before, holding.circuit_seen]).flatten();
        own.fold(self.time - lease_time, Time::min)
    }
}

fn parties_of(history: &History, leases: &BTreeSet<usize>) -> Vec<Holder> {
    let mut parties: Vec<Holder> = Vec::new();
    for holder in leases.iter().map(|&index| &history.leases[index].holder) {
        match parties.iter_mut().find(|party| party.is_same_party(holder)) {
            Some(party) if party.circuit().is_none() => *party = holder.clone(),
            Some(_) => {}
            None => parties.push(holder.clone()),
        }
    }
    parties
}

impl Holding {
    /// `state` is that after the last event up to `time`.
    fn of(history: &History, index: usize, state: &Entry, time: Time) -> Holding {
        let ((past, coming), lease) = (history.split_at(time), &history.leases[index]);
        let duration = |entry: &Entry| history.moment(entry).duration().unwrap_or(0);
        let own = past.iter().rev().take_while(|entry| entry.leases == index + 1).filter(|entry| entry.is_own());
        let own = Vec::from_iter(own.take(RHYTHM_LINES));
        let next = coming.iter().take_while(|entry| entry.leases == index + 1).find(|entry| entry.is_own());
        let is_punctual = own.last().zip(next).is_some_and(|(first, next)| {
            let mut rhythm = Rhythm::starting(first.time, duration(first));
            own.iter().rev().skip(1).for_each(|entry| _ = rhythm.take(entry.time, duration(entry)));
            duration(next) > 0 && matches!(rhythm.take(next.time, duration(next)), Beat::Kept { is_punctual: true, .. })
        });
        let last = own.first().filter(|last| time <= last.time + Time::from(duration(last))).map(|last| last.time);
        let last =
            last.max(Some(state.unlisted).filter(|&last| (lease.start..time).contains(&last) && state.claimed == last));
        let second =
            past.iter().rev().skip_while(|entry| Some(entry.time) > last).take_while(|entry| Some(entry.time) == last);
        let said = || {
            second.clone().flat_map(|entry| history.moment(entry).said()).filter(|it| it.holder.matches(&lease.holder))
        };
        let has = |is_release: bool| {
            said().any(|it| it.action.duration().is_some() && (it.action == Action::Release) == is_release)
        };
        Holding {
            before: last,
            after: next.map(|next| next.time),
            is_punctual,
            is_unlisted: time <= state.unlisted.min(state.claimed),
            is_imported: time <= state.claimed,
            may_be_released: has(true) && has(false) && last < Some(time),
            circuit_seen: Some(state.circuit_seen.max(lease.start))
                .filter(|&seen| lease.holder.circuit().is_some() && Some(seen) < last),
        }
    }
}
