//! In which pass of the hour that repeats a file starts.

use crate::syslog::{Dater, MOST_STRAYS, Stamp};
use crate::time::{self, MINUTE, Time};
use jiff::tz::{AmbiguousOffset, TimeZone};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Pass {
    /// The file starts outside that hour, with an offset, or before its stamps step back.
    AsRead,
    /// It starts at this time.
    Second(Time),
    Unknown,
}

/// Where `time` is in the hour that repeats: the same clock time in the second pass.
pub(super) fn in_second_pass(time: Time, zone: &TimeZone) -> Option<Time> {
    let civil = zone.to_datetime(time::timestamp(time));
    let AmbiguousOffset::Fold { after, .. } = zone.to_ambiguous_timestamp(civil).offset() else { return None };
    Some(after.to_timestamp(civil).ok()?.as_second())
}

/// For the `stamps` of the DHCPUSER lines in a file that starts in that hour, at `first`. Other lines
/// may come from hosts that never turn their clocks.
///
/// It starts in the second pass if they run on through the hour and out of it, never a minute apart. Where it ends
/// in the hour, the time at which it was last `modified` can tell.
pub(super) fn find(first: Time, stamps: impl Iterator<Item = Stamp>, mut dater: Dater, modified: Option<Time>) -> Pass {
    let zone = &dater.zones.usual.clone();
    let (now, start) = (time::now(), in_second_pass(first, zone).unwrap_or(first));
    // Read as the second pass: the last time, whether each was near the one before, and how many lie outside the hour.
    let (mut last, mut runs_on, mut outside) = (start, true, 0);
    for stamp in stamps.filter(|stamp| stamp.offset.is_none()) {
        let Ok(time) = dater.date(&stamp, now) else { continue };
        let second = in_second_pass(time, zone);
        if second == Some(time) {
            return Pass::AsRead;
        }
        runs_on &= (second.unwrap_or(time) - last).abs() <= MINUTE;
        (last, outside) = second.map_or((time, outside + 1), |second| (second, 0));
        if outside > MOST_STRAYS {
            return if runs_on { Pass::Second(start) } else { Pass::Unknown };
        }
    }
    let was_written = |time: Time| outside == 0 && modified.is_some_and(|at| (at - time).abs() <= 10 * MINUTE);
    match dater.state.previous {
        _ if was_written(last) => Pass::Second(start),
        Some(in_first_pass) if was_written(in_first_pass) => Pass::AsRead,
        _ => Pass::Unknown,
    }
}
