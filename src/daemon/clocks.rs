//! Checking each source's clock against this machine's.
//!
//! A line that has just arrived should have been stamped just now. A backlog's distance from the clock keeps
//! changing as it drains, and that of a wrong clock or zone stays.

use crate::coverage::Clock;
use crate::lease::text;
use crate::time::{self, MINUTE, Time};
use hashbrown::HashMap;

/// Answers warn of a handover this near their time anyway.
const TOLERATED: Time = 5 * MINUTE;
/// Stamps are cut to whole seconds, and lines take a moment to arrive.
const JITTER: Time = 2;
/// How long a distance must last, if it is a zone's or lies ahead, and if a slow relay could be the cause.
const STEADY: Time = 2 * JITTER + 1;
const STEADY_LAG: Time = MINUTE;
/// Any host can make up names.
const MOST_SUSPECTS: usize = 1 << 16;

struct Suspicion {
    distance: Time,
    since: Time,
    is_reported: bool,
}

#[derive(Default)]
pub(super) struct Clocks(HashMap<String, Suspicion>);

impl Clocks {
    /// For a source whose `newest` stamp arrived `now`.
    pub fn check(&mut self, source: &str, newest: Time, now: Time) -> Clock {
        let distance = newest - now;
        if distance.abs() <= TOLERATED {
            if self.0.remove(source).is_some_and(|suspicion| suspicion.is_reported) {
                tracing::info!("the stamps of {} fit the clock again", text::shown(source));
            }
            return Clock::Right(distance);
        } else if self.0.len() >= MOST_SUSPECTS && !self.0.contains_key(source) {
            return Clock::Unchecked;
        }
        let suspicion = self.0.entry_ref(source).or_insert(Suspicion { distance, since: now, is_reported: false });
        if (distance - suspicion.distance).abs() > JITTER {
            (suspicion.distance, suspicion.since) = (distance, now);
        }
        if now - suspicion.since < if distance > 0 || time::is_like_a_zone(distance) { STEADY } else { STEADY_LAG } {
            return Clock::Unchecked;
        }
        if !std::mem::replace(&mut suspicion.is_reported, true) {
            tracing::warn!(
                "the stamps of {} lie {} the time they arrive, so its leases are unconfirmed. Correct its clock or give \
                 its zone in `zones`, then forget its lines of that time and replay them",
                text::shown(source),
                time::apart(distance)
            );
        }
        Clock::Wrong(distance)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::time::{DAY, HOUR};

    /// The first second of two minutes in which lines that are stamped `distance(second)` ahead count as wrong.
    fn first_wrong(distance: impl Fn(Time) -> Time) -> Option<Time> {
        let mut clocks = Clocks::default();
        (0..120).find(|&now| matches!(clocks.check("bng1", now + distance(now), now), Clock::Wrong(_)))
    }

    #[test]
    fn only_a_steady_distance_is_a_wrong_clock() {
        assert_eq!(first_wrong(|second| -2 * HOUR - second % 2), Some(5));
        assert_eq!(first_wrong(|_| 7 * MINUTE), Some(5));
        assert_eq!(first_wrong(|_| -7 * MINUTE), Some(60));
        assert_eq!(first_wrong(|_| -3 * DAY), Some(60));
        assert_eq!(first_wrong(|_| -3000 * DAY), Some(60));
        assert_eq!(first_wrong(|second| -3 * DAY + 10 * second), None, "an archive that is poured in");
        assert_eq!(first_wrong(|_| -4 * MINUTE), None);
        assert_eq!(first_wrong(|second| -HOUR - 60 + second), None, "a backlog that drains");
        assert_eq!(first_wrong(|second| -HOUR - second), None, "a relay that stalls");
    }
}
