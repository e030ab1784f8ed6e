//! What a change to an address's events does: to what each of its lines counts as, and to its leases.

use super::derive::{Derivation, Outcome};
use super::event::Moment;
use super::ledger::Ledger;
use super::rule::Lease;
use crate::time::Time;

pub trait Observer {
    /// A moment's lines count as this from now on (1), or no longer (-1).
    fn count(&mut self, moment: Moment, outcome: Outcome, sign: i32);

    /// The events so far have changed the past, up to `time`, and leave these leases in the place of those.
    fn corrected(&mut self, _before: &[Lease], _after: &[Lease], _time: Time) {}

    /// The rule took a step for a line that is newer than all that were there, and leaves these leases.
    fn stepped(&mut self, _moment: Moment, _outcome: Outcome, _leases: &[Lease]) {}
}

/// The leases of two ledgers that have the same start.
pub struct Compared {
    pub before: Vec<Lease>,
    pub after: Vec<Lease>,
}

/// The time of the first event that only one of the two has.
pub fn first_difference(before: &Ledger, after: &Ledger) -> Option<Time> {
    let same = before.iter().zip(after.iter()).take_while(|(old, new)| old == new).count();
    [before, after].iter().filter_map(|ledger| Some(ledger.events.get(same)?.time)).min()
}

/// Tells `observer` of all that differs. So whatever is counted follows from the events alone, in any order.
#[inline]
pub fn compare(before: &Ledger, after: &Ledger, observer: &mut impl Observer) -> Compared {
    let (mut old, mut new) = (before.moments().peekable(), after.moments().peekable());
    let mut is = before.start.clone();
    while let Some(moment) = old.next_if(|moment| new.next_if_eq(moment).is_some()) {
        is.take(moment);
    }
    let (mut was, mut changed) = (is.clone(), None);
    while let Some(next) = old.peek() {
        let (gone, come) = match new.peek() {
            Some(other) if other == next => (old.next(), new.next()),
            Some(other) if other.time() <= next.time() => (None, new.next()),
            _ => (old.next(), None),
        };
        let outcomes = [gone.and_then(|moment| was.take(moment)), come.and_then(|moment| is.take(moment))];
        if gone.is_none() || come.is_none() {
            changed = gone.or(come).map(Moment::time);
        } else if outcomes[0] == outcomes[1] {
            continue;
        }
        for ((moment, outcome), sign) in [gone, come].into_iter().zip(outcomes).zip([-1, 1]) {
            moment.zip(outcome).inspect(|&(moment, outcome)| observer.count(moment, outcome, sign));
        }
    }
    let before = was.finish();
    changed.inspect(|&time| observer.corrected(&before, &is.clone().finish(), time));
    for moment in new {
        let shown = (!is.claims.is_empty()).then(|| (is.carried_over(), is.leases.len().saturating_sub(1)));
        let Some(outcome) = is.take(moment) else { continue };
        observer.count(moment, outcome, 1);
        match shown.filter(|(shown, _)| shown.is_waiting() || is.is_waiting()) {
            // A claim that waits opens a lease with no step to show for it.
            Some((shown, from)) => {
                let now = Derivation { leases: is.leases[from..].to_vec(), ..is.carried_over() };
                observer.corrected(&shown.finish(), &now.finish(), moment.time());
            }
            None => observer.stepped(moment, outcome, &is.leases),
        }
    }
    Compared { before, after: is.finish() }
}
