//! How a source's clients behave, by which its silences are judged.

use crate::time::{DAY, Time};
use serde::{Deserialize, Serialize};

/// So many renewals outweigh all that came before.
const RENEWALS: Time = 64;
/// Clients renew up to a tenth of their interval early or late, unless they are seen to be punctual. So only in a
/// longer silence can it be told whether they missed it, and in none shorter than these.
const SHORTEST_PAUSE: Time = 30;
const SHORTEST_PUNCTUAL_PAUSE: Time = 8;

/// What some of a source's lines were.
#[derive(Clone, Copy, Debug, Default)]
pub struct Conduct {
    pub renewals: Time,
    /// Of those: the sum of their intervals, and how many kept the interval before.
    pub intervals: Time,
    pub punctual: Time,
    /// Releases, and grants to a new holder.
    pub changes: Time,
}

impl Conduct {
    pub fn add(&mut self, other: Conduct) {
        self.renewals += other.renewals;
        self.intervals += other.intervals;
        self.punctual += other.punctual;
        self.changes += other.changes;
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Habits {
    /// The usual time between a holder's renewals, or 0.
    pub interval: Time,
    /// The share of renewals that are punctual.
    punctual: f64,
    /// So many changes came in so many seconds. Both fade after a day.
    changes: f64,
    seconds: f64,
}

impl Habits {
    /// `conduct` is that of so many `seconds` of its log.
    pub(super) fn take(&mut self, conduct: Conduct, seconds: Time) {
        let Conduct { renewals, intervals, punctual, changes } = conduct;
        if renewals > 0 {
            let weight = if self.interval == 0 { RENEWALS } else { renewals.min(RENEWALS) };
            self.interval += (intervals / renewals - self.interval) * weight / RENEWALS;
            self.punctual += (punctual as f64 / renewals as f64 - self.punctual) * weight as f64 / RENEWALS as f64;
        }
        let kept = (DAY as f64 / self.seconds.max(1.0)).min(1.0);
        (self.changes, self.seconds) = (self.changes * kept + changes as f64, self.seconds * kept + seconds as f64);
    }

    /// Whether the renewals that were missed in a silence of this length would show. In one of over two intervals,
    /// leases would have run out instead.
    pub(super) fn would_show_missed(&self, length: Time) -> bool {
        let shortest = if self.punctual > 0.5 { SHORTEST_PUNCTUAL_PAUSE } else { SHORTEST_PAUSE.max(self.interval / 10) };
        (shortest..=2 * self.interval).contains(&length)
    }

    /// How many changes are to be expected in this time. They come between bursts of renewals too.
    pub(super) fn changes_in(&self, length: Time) -> f64 {
        self.changes * length as f64 / self.seconds.max(1.0)
    }
}
