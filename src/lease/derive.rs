//! From an address's events, in time order, to its leases.

use super::event::{Action, Moment, Row, Unlisted};
use super::holder::Holder;
use super::rule::{self, Lease, Step};
use crate::time::Time;

/// Two parties that get an address this near each other may have got it in the other order, as clocks differ.
pub const CLOSE_CALL: Time = 10;

/// What a moment's lines did.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Outcome {
    pub step: Step,
    /// They were the last word on a lease: its release, or the start of the next.
    pub ends: bool,
    /// They gave the address to one party while another seems to have it still.
    pub is_conflict: bool,
}

/// A row, or unlisted renewals, whose stop has not been reached.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Claim {
    pub holder: Holder,
    pub stop: Time,
    /// Its holder's lines after this time know better than it does.
    pub as_of: Option<Time>,
}

/// All that later events need to know of earlier ones.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Derivation {
    /// In order of start. Only the last matters to later events.
    pub leases: Vec<Lease>,
    /// The party before the latest lease's, and when its lease was to run out.
    pub previous: Option<(Holder, Time)>,
    /// Oldest first.
    pub claims: Vec<Claim>,
}

impl Derivation {
    /// The same, less the leases that no later event can change.
    pub fn carried_over(&self) -> Derivation {
        let leases = Vec::from_iter(self.leases.last().cloned());
        Derivation { leases, previous: self.previous.clone(), claims: self.claims.clone() }
    }

    /// Takes the next moment, and says what its lines did if it has any.
    #[inline]
    pub fn take(&mut self, moment: Moment) -> Option<Outcome> {
        if let ([event], []) = (moment.events, &self.claims[..])
            && let Some(duration) = moment.statements[event.statement].action.duration()
        {
            return Some(self.take_line(moment.holder(), event.time, duration));
        }
        self.take_with_claims(moment)
    }

    pub fn finish(mut self) -> Vec<Lease> {
        self.catch_up(Time::MAX);
        self.leases
    }

    /// Whether a claim waits for the latest lease to end, and will then open a lease without an event of its own.
    pub fn is_waiting(&self) -> bool {
        self.leases.last().is_some_and(|latest| self.claims.iter().any(|claim| claim.stop > latest.stop))
    }

    /// Where the latest lease ends before `time` and within a claim, that claim's holder has the address again.
    pub fn catch_up(&mut self, time: Time) {
        while let Some(end) = self.leases.last().map(|latest| latest.stop).filter(|&end| end < time)
            && let Some(Claim { holder, stop, .. }) = self.claims.iter().rfind(|claim| claim.stop > end).cloned()
        {
            self.insert(Lease { holder, start: end, stop, last_seen: None });
        }
        self.claims.retain(|claim| claim.stop >= time);
    }

    #[inline]
    fn take_line(&mut self, holder: &Holder, time: Time, duration: u32) -> Outcome {
        let due = self.leases.last().map(|latest| latest.stop);
        let step = rule::apply(&mut self.leases, holder, time, duration);
        let (ends, is_conflict) = match (step, &self.leases[..]) {
            (Step::Insert { cut }, [.., before, _]) => (cut || !before.was_released(), self.hand_over(due)),
            (Step::Ignore, _) => {
                self.previous.iter_mut().filter(|(previous, _)| holder.matches(previous)).for_each(|it| it.1 = time);
                (false, false)
            }
            _ => (duration == 0, false),
        };
        Outcome { step, ends, is_conflict }
    }

    fn take_with_claims(&mut self, moment: Moment) -> Option<Outcome> {
        let (holder, time) = (moment.holder(), moment.time());
        self.catch_up(time);
        let outcome = moment.duration().map(|duration| {
            let is_holder = self.leases.last().is_some_and(|latest| latest.is_renewed_by(holder, time));
            self.claims.retain(|claim| match duration {
                // A home that gives the address up does so for its earlier router too, whose row would else resume.
                0 => !(holder.matches(&claim.holder) || (is_holder && holder.is_same_party(&claim.holder))),
                _ => holder.is_same_party(&claim.holder) && claim.as_of.is_none_or(|as_of| time <= as_of),
            });
            self.take_line(holder, time, duration)
        });
        for said in moment.said() {
            // The time up to which the latest lease must last for this to carry it on.
            let (reach, stop, as_of, last_seen) = match said.action {
                // Two rows that only touch stay two leases.
                Action::Row(Row { stop, as_of }) => (time + 1, stop, as_of, None),
                // What moved on to a release must not open the lease again.
                Action::Unlisted(Unlisted { last, stop, has_first, .. })
                    if has_first || moment.duration() != Some(0) =>
                {
                    (time, stop, Some(last), has_first.then_some(time))
                }
                _ => continue,
            };
            match rule::fetch_latest(&mut self.leases).filter(|latest| latest.is_renewed_by(holder, reach)) {
                Some(latest) => latest.last_seen = last_seen.or(latest.last_seen),
                None => self.insert(Lease { holder: holder.clone(), start: time, stop, last_seen }),
            }
            self.claims.push(Claim { holder: holder.clone(), stop, as_of });
        }
        // A claim says nothing of the order of its lines, so a renewal that ends within it may be an old one.
        if let Some(latest) = rule::fetch_latest(&mut self.leases) {
            let own = self.claims.iter().filter(|claim| claim.holder.matches(&latest.holder));
            latest.stop = own.map(|claim| claim.stop).fold(latest.stop, Time::max);
        }
        outcome
    }

    fn insert(&mut self, lease: Lease) {
        let due = self.leases.last().map(|latest| latest.stop);
        rule::insert(&mut self.leases, lease);
        self.hand_over(due);
    }

    /// Notes the party that the latest lease follows, whose lease was `due` to run until then. Says whether the two
    /// are in conflict.
    fn hand_over(&mut self, due: Option<Time>) -> bool {
        let ([.., before, latest], Some(due)) = (&self.leases[..], due) else { return false };
        if latest.holder.is_same_party(&before.holder) {
            return false;
        }
        let (time, was_live) = (latest.start, due > latest.start);
        let is_close = was_live && before.last_seen.is_some_and(|seen| time - seen <= CLOSE_CALL);
        let comes_back = self.previous.replace((before.holder.clone(), due)).is_some_and(|(previous, own_due)| {
            latest.holder.is_same_party(&previous) && (was_live || (time < own_due && !before.was_released()))
        });
        is_close || comes_back
    }
}
