//! Folding one address's new events into its ledger.

use super::counting::Counter;
use super::feed::{self, Change};
use super::options::Feed;
use crate::lease::{self, Event, Lease, Ledger, Moment, Observer, Outcome, Statement};
use crate::store::{Stored, Turn};
use crate::time::Time;

/// The events reach further back than was fetched.
pub(super) struct NeedsHistory;

pub(super) struct Folded {
    /// The ledger as it was.
    pub before: Ledger,
    /// What to save, unless nothing has changed.
    leases: Option<Vec<Lease>>,
    changes: Vec<Change>,
}

impl Folded {
    pub fn save(self, stored: &Stored, turn: &mut Turn) -> anyhow::Result<()> {
        self.changes.iter().try_for_each(|change| change.publish(stored.resource, turn))?;
        self.leases.inspect(|leases| turn.save(stored, leases));
        Ok(())
    }
}

struct Watcher<'a, 'b> {
    counter: &'a mut Counter<'b>,
    feed: Feed,
    changes: Vec<Change>,
}

/// `new` are in time order, and their statements are in `ledger`, which is otherwise a copy of the stored one.
/// `words` are those that may bear on it, in time order.
pub(super) fn fold(
    stored: &mut Stored,
    mut ledger: Ledger,
    new: &[Event],
    words: &[(Time, &Statement)],
    counter: &mut Counter,
    feed: Feed,
) -> Result<Folded, NeedsHistory> {
    let first = new.first().map(|event| event.time).or(words.first().map(|&(time, _)| time));
    if first.is_some_and(|first| !stored.reaches(first)) {
        return Err(NeedsHistory);
    }
    // Lines that were indexed without their seconds are known, and have been counted.
    let recalled = stored.ledger.has_unlisted().then(|| {
        ledger.add(&ledger.unlisted_among(new));
        ledger.clone()
    });
    let are_all_lines = ledger.statements.iter().all(|said| said.action.is_line());
    let lines = |ledger: &Ledger, events: &[Event]| {
        let is_line = |event: &&Event| ledger.statements[event.statement].action.is_line();
        (if are_all_lines { events.len() } else { events.iter().filter(is_line).count() }) as u64
    };
    let known = lines(&ledger, &ledger.events);
    ledger.add(new);
    let (indexed, read) = (lines(&ledger, &ledger.events) - known, lines(&ledger, new));
    if recalled.is_some() {
        ledger.give_way_to(new);
    }
    ledger.add_copies_of(words);
    let changed = lease::first_difference(&stored.ledger, &ledger);
    if changed.is_some_and(|time| !stored.can_change(time)) {
        return Err(NeedsHistory);
    }
    counter.totals.indexed += indexed;
    counter.totals.known += read - indexed;

    let before = std::mem::replace(&mut stored.ledger, ledger);
    let mut watcher = Watcher { counter, feed, changes: Vec::new() };
    let leases = changed.map(|time| {
        if let Some(recalled) = &recalled {
            watcher.corrected(&before.leases(), &recalled.leases(), time);
        }
        stored.replacing(lease::compare(recalled.as_ref().unwrap_or(&before), &stored.ledger, &mut watcher))
    });
    let leases = leases.or_else(|| stored.is_foreign().then(|| stored.ledger.leases()));
    Ok(Folded { before, leases, changes: watcher.changes })
}

impl Observer for Watcher<'_, '_> {
    #[inline]
    fn count(&mut self, moment: Moment, outcome: Outcome, sign: i32) {
        self.counter.count(moment, outcome, sign);
    }

    fn corrected(&mut self, before: &[Lease], after: &[Lease], time: Time) {
        if self.feed != Feed::Off {
            self.changes.extend(feed::changes(before, after, time));
        }
    }

    #[inline]
    fn stepped(&mut self, moment: Moment, outcome: Outcome, leases: &[Lease]) {
        if self.feed != Feed::Off {
            self.changes.extend(Change::of_step(outcome.step, moment.time(), leases, self.feed));
        }
    }
}
