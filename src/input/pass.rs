//! In which pass of the hour that repeats a file starts.

use crate::syslog::{Dater, MOST_STRAYS, Stamp};
use crate::time::{self, MINUTE, Time};
use jiff::tz::{AmbiguousOffset, TimeZone};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Pass {
    /// The file starts outside that hour, with an offset, or before its stamps step back.
    AsRead,
    /// Its stamps leave the hour without stepping back or pausing. It starts at this time.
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
pub(super) fn find(first: Time, stamps: impl Iterator<Item = Stamp>, mut dater: Dater, zone: &TimeZone) -> Pass {
    let (now, mut last) = (time::now(), Time::MIN);
    // Of the stamps from outside the hour since the last one within it.
    let (mut outside, mut follows) = (0, false);
    for stamp in stamps.filter(|stamp| stamp.offset.is_none()) {
        let Ok(time) = dater.date(&stamp, now) else { continue };
        match in_second_pass(time, zone) {
            Some(second) if second == time => return Pass::AsRead,
            Some(second) => (last, outside, follows) = (second, 0, false),
            None if outside == MOST_STRAYS => {
                return in_second_pass(first, zone).filter(|_| follows).map_or(Pass::Unknown, Pass::Second);
            }
            None => (outside, follows) = (outside + 1, follows || (last..=last + MINUTE).contains(&time)),
        }
    }
    Pass::Unknown
}
