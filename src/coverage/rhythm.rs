//! A holder's renewals come at a steady interval, so one that is left out shows.

use crate::time::Time;

/// A line this near its expected time is on schedule beyond doubt.
const PUNCTUAL: Time = 3;

/// What a holder's lines so far say of its next.
#[derive(Clone, Copy, Debug)]
pub struct Rhythm {
    last: Time,
    interval: Option<Time>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Beat {
    /// The last line over again, as from a second relay.
    Echo,
    /// A renewal, so long after the last. It is not late, or there is nothing yet to tell that by.
    Kept { after: Time, is_punctual: bool },
    /// A renewal after others that did not come, of which the first and the last were due then.
    Late { missed: [Time; 2] },
}

impl Rhythm {
    pub fn starting(time: Time) -> Rhythm {
        Rhythm { last: time, interval: None }
    }

    /// Takes the holder's next line, which is for `duration` seconds.
    #[inline]
    pub fn take(&mut self, time: Time, duration: u32) -> Beat {
        let (after, last) = (time - self.last, self.last);
        if after * 20 < Time::from(duration).min(600) {
            return Beat::Echo;
        }
        self.last = time;
        match self.interval {
            Some(interval) if after * 2 > interval * 3 => {
                // It may have changed its pace for good.
                self.interval = None;
                Beat::Late { missed: [last + interval, time - interval] }
            }
            usual => {
                self.interval = Some(after);
                Beat::Kept { after, is_punctual: usual.is_some_and(|usual| (after - usual).abs() <= PUNCTUAL) }
            }
        }
    }
}
