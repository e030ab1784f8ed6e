//! A holder's renewals come at a steady interval, so one that is left out shows.

use crate::time::Time;

/// A line this near its expected time is on schedule beyond doubt.
const PUNCTUAL: Time = 3;
/// After more renewals, a holder is in step only by chance.
const MOST_MISSED: Time = 200;

/// What a holder's lines so far say of its next.
#[derive(Clone, Copy, Debug)]
pub struct Rhythm {
    last: Time,
    duration: u32,
    /// Between its last two lines.
    interval: Option<Time>,
    /// The interval that it has kept twice running, or else half its lease. One interval alone may be a reboot's, or
    /// that from a session's start to the next sweep, and would make the next renewal seem late.
    pace: Time,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Beat {
    /// The last line over again, as from a second relay.
    Echo,
    /// A renewal, so long after the last. It is not late, or the holder has changed its pace.
    Kept { after: Time, is_punctual: bool },
    /// A renewal after others that did not come, of which the first and the last were due then. `kept` is the
    /// holder's interval if it has come back in step with that, and so has hardly been away.
    Late { missed: [Time; 2], kept: Option<Time> },
}

impl Rhythm {
    /// With a line for `duration` seconds.
    pub fn starting(time: Time, duration: u32) -> Rhythm {
        Rhythm { last: time, duration, interval: None, pace: Time::from(duration / 2).max(1) }
    }

    pub fn duration(&self) -> u32 {
        self.duration
    }

    /// Takes the holder's next line, which is for `duration` seconds.
    #[inline]
    pub fn take(&mut self, time: Time, duration: u32) -> Beat {
        let Rhythm { last, interval, pace, .. } = *self;
        let after = time - last;
        if after * 20 < Time::from(duration).min(600) {
            return Beat::Echo;
        }
        let is_near = |most: Time| interval.is_some_and(|interval| (after - interval).abs() <= most);
        let (is_steady, is_late) = (is_near(after / 4), after * 2 > pace * 3);
        if duration != self.duration {
            *self = Rhythm::starting(time, duration);
        } else if is_steady {
            self.pace = after.max(1);
        }
        (self.last, self.interval) = (time, Some(after));
        if is_late && !is_steady {
            let step = after / ((after + pace / 2) / pace).max(2);
            let had_pace = interval.is_some_and(|interval| (interval - pace).abs() <= pace / 5);
            let is_in_step = had_pace && (after + pace / 20) % pace <= pace / 10 && after <= MOST_MISSED * pace;
            Beat::Late { missed: [last + step, time - step], kept: is_in_step.then_some(step.max(1)) }
        } else {
            Beat::Kept { after, is_punctual: !is_late && is_near(PUNCTUAL) }
        }
    }
}
