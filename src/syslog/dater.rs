//! From stamps to Unix times: the year that a stamp lacks, its zone, and the hour that repeats.

use super::{Rejection, Stamp, Zones};
use crate::time::{self, DAY, HOUR, MINUTE, Time};
use jiff::civil::DateTime;
use jiff::tz::{AmbiguousOffset, Offset, TimeZone};
use serde::{Deserialize, Serialize};

/// Where the year of a file's first stamp comes from, if that has none.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum YearHint {
    Given(i16),
    /// The latest year that puts the stamp no more than a day after this time.
    Before(Time),
}

/// Follows the year through a file from the days of its lines.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct YearCounter {
    pub year: i16,
    first_year: i16,
    day: i16,
    /// The year and day before the last jump, which may have been to a stamp from a wrong clock.
    left: Option<(i16, i16)>,
}

impl YearCounter {
    pub fn starting(year: i16, stamp: &Stamp) -> Self {
        YearCounter { year, first_year: year, day: Self::day_of(stamp), left: None }
    }

    /// A stamp is in the year that puts it nearest to the one before, so a straggler at New Year moves
    /// no other line. A file does not begin with a long step back into the year before, though: that
    /// is a long silence. Stamps that come back from a jump carry on in the year that they left.
    pub fn moved_to(self, stamp: &Stamp) -> Self {
        let day = Self::day_of(stamp);
        // From 28 February to 1 March is four days on this calendar.
        let is_near = |from: i16| (-4..=4).contains(&(day - from));
        let back = self.left.filter(|&(year, left)| is_near(left) && stamp.year.is_none_or(|own| own == year));
        if let Some((year, _)) = back {
            return YearCounter { year, day, left: None, ..self };
        }
        let year = stamp.year.unwrap_or(match day - self.day {
            ..-186 => self.year.saturating_add(1),
            341.. => self.year - 1,
            187.. if self.year > self.first_year => self.year - 1,
            _ => self.year,
        });
        let left = match (year - self.year, day - self.day) {
            (0, 0) => self.left,
            (0, _) if is_near(self.day) => None,
            _ => Some((self.year, self.day)),
        };
        YearCounter { year, first_year: stamp.year.unwrap_or(self.first_year), day, left }
    }

    /// On a calendar of twelve 31-day months, which is the same every year.
    fn day_of(stamp: &Stamp) -> i16 {
        i16::from(stamp.month) * 31 + i16::from(stamp.day)
    }
}

/// What is needed to date a file's next line.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Dating {
    pub year: Option<YearCounter>,
    pub previous: Option<Time>,
    /// The last time in the hour that repeats, and how many stamps from outside it have come since.
    pub repeated: Option<(Time, u8)>,
}

/// More stamps than this in a row are not from a stray clock: the log has left the hour that repeats.
pub const MOST_STRAYS: u8 = 20;

/// Dates the stamps of one file, in the order in which they stand there.
#[derive(Clone, Debug)]
pub struct Dater {
    pub zones: Zones,
    pub hint: YearHint,
    pub state: Dating,
}

impl Dater {
    pub fn new(zone: TimeZone, hint: YearHint) -> Self {
        Dater::in_zones(Zones::only(zone), hint)
    }

    pub fn in_zones(zones: Zones, hint: YearHint) -> Self {
        Dater { zones, hint, state: Dating::default() }
    }

    /// In the usual zone. `now` is the clock. A rejected stamp leaves no trace.
    pub fn date(&mut self, stamp: &Stamp, now: Time) -> Result<Time, Rejection> {
        self.date_of(b"", stamp, now)
    }

    /// In the zone of `host`.
    pub fn date_of(&mut self, host: &[u8], stamp: &Stamp, now: Time) -> Result<Time, Rejection> {
        let zone = self.zones.of(host);
        let counter = match (stamp.year, self.state.year, self.hint) {
            (_, Some(counter), _) => counter.moved_to(stamp),
            (Some(year), None, _) | (None, None, YearHint::Given(year)) => YearCounter::starting(year, stamp),
            (None, None, YearHint::Before(end)) => YearCounter::starting(Self::year_before(stamp, end, zone), stamp),
        };
        let [hour, minute, second] = stamp.clock;
        let second = if second == 60 { 59 } else { second };
        let civil = DateTime::new(counter.year, stamp.month, stamp.day, hour, minute, second, 0);
        let civil = civil.map_err(|_| Rejection::NoSuchDate)?;
        let as_utc = Offset::UTC.to_timestamp(civil).map_err(|_| Rejection::Future)?.as_second();
        let mut repeats = false;
        let time = match stamp.offset {
            Some(offset) => as_utc - Time::from(offset),
            None => match zone.to_ambiguous_timestamp(civil).offset() {
                AmbiguousOffset::Unambiguous { offset } => as_utc - Time::from(offset.seconds()),
                AmbiguousOffset::Gap { .. } => return Err(Rejection::SkippedTime),
                AmbiguousOffset::Fold { before, after } => {
                    repeats = true;
                    self.pass(as_utc - Time::from(before.seconds()), as_utc - Time::from(after.seconds()), before, zone)
                }
            },
        };
        if time > now + DAY {
            return Err(Rejection::Future);
        } else if time < 0 {
            return Err(Rejection::NoSuchDate);
        }
        let strayed = self.state.repeated.filter(|&(_, strays)| strays < MOST_STRAYS);
        let repeated = if repeats { Some((time, 0)) } else { strayed.map(|(last, strays)| (last, strays + 1)) };
        self.state = Dating { year: Some(counter), previous: Some(time), repeated };
        Ok(time)
    }

    /// Chooses between the two passes of the hour that repeats.
    fn pass(&self, first: Time, second: Time, first_offset: Offset, zone: &TimeZone) -> Time {
        // A stamp that carries on from the last one in this hour does so whatever other clocks said between.
        let carries_on = |last: &Time| (last - first).abs().min((last - second).abs()) <= 10 * MINUTE;
        let previous = self.state.repeated.map(|(last, _)| last).filter(carries_on).or(self.state.previous);
        let Some(previous) = previous.filter(|&previous| previous < second + 2 * HOUR) else { return first };
        let turned = previous > first && zone.to_offset(time::timestamp(previous)) != first_offset;
        // Once the clocks have turned, only a straggler from just before that is in the first pass.
        let step_back = if turned { MINUTE } else { 30 * MINUTE };
        if previous - first > step_back { second } else { first }
    }

    /// The latest year that puts `stamp` no more than a day after `end`.
    pub fn year_before(stamp: &Stamp, end: Time, zone: &TimeZone) -> i16 {
        let limit = zone.to_datetime(time::timestamp(end + DAY));
        let is_later = (stamp.month, stamp.day) > (limit.month(), limit.day());
        limit.year() - i16::from(is_later)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::syslog::header;

    fn dates(zone: &str, year: i16, stamps: &[&str]) -> Vec<String> {
        let mut dater = Dater::new(TimeZone::get(zone).unwrap(), YearHint::Given(year));
        let date = |text: &&str| dater.date(&header(format!("{text} x").as_bytes()).unwrap(), 1_700_000_000);
        stamps.iter().map(date).map(|time| time.map_or_else(|why| format!("{why:?}"), time::utc)).collect()
    }

    #[test]
    fn the_year_turns_once() {
        let got = dates("UTC", 2011, &["Dec 31 23:59:58", "Jan  1 00:00:01", "Dec 31 23:59:59", "Jan 01 00:00:02"]);
        assert_eq!(
            got,
            ["2011-12-31T23:59:58Z", "2012-01-01T00:00:01Z", "2011-12-31T23:59:59Z", "2012-01-01T00:00:02Z"]
        );
    }

    #[test]
    fn a_reset_clock_moves_no_other_line() {
        let strays =
            ["Jan  1 00:00:05", "Mar  1 00:00:05", "Oct 20 03:00:00", "Dec 31 19:00:05", "2000-01-01T00:00:05Z"];
        for day in ["Jan  1", "Feb 10", "Mar 10", "Jul  1", "Jul  3", "Sep 10", "Dec 30"] {
            for stray in strays {
                let line = format!("{day} 10:00:00");
                let got = dates("UTC", 2011, &[&line, stray, stray, &line, stray, &line, &line]);
                assert_eq!([&got[3], &got[5], &got[6]], [&got[0]; 3], "{day}, {stray}");
            }
        }
    }

    #[test]
    fn a_host_in_another_zone_does_not_change_the_pass() {
        let (zone, turn) = ("America/New_York", "2011-11-06T06:00:00Z".parse::<jiff::Timestamp>().unwrap().as_second());
        let text = |time| time::timestamp(time).in_tz(zone).unwrap().strftime("%b %e %T").to_string();
        let times: Vec<Time> = (turn - 8 * HOUR..turn + 8 * HOUR).step_by(60).collect();
        let in_utc = |time| time::timestamp(time).strftime("%b %e %T").to_string();
        let stamps: Vec<String> = times.iter().flat_map(|&time| [text(time), in_utc(time)]).collect();
        let got = dates(zone, 2011, &stamps.iter().map(String::as_str).collect::<Vec<_>>());
        got.iter().step_by(2).zip(times).for_each(|(got, time)| assert_eq!(*got, time::utc(time)));
    }

    #[test]
    fn joined_logs_each_have_both_passes() {
        let night = ["01:59:00", "02:01:00", "02:59:00", "02:01:00", "02:59:00", "03:01:00"];
        let night = night.map(|clock| format!("Oct 30 {clock}"));
        let got = dates("Europe/Copenhagen", 2011, &night.each_ref().map(String::as_str).repeat(2));
        assert_eq!(got[..6], got[6..]);
        assert!(got[..6].is_sorted());
    }

    #[test]
    fn a_long_silence_stays_in_its_year() {
        assert_eq!(dates("UTC", 2011, &["Jan  5 00:00:00", "Oct  1 00:00:00"])[1], "2011-10-01T00:00:00Z");
    }

    #[test]
    fn the_repeated_hour_with_a_straggler() {
        let stamps = ["02:30:00", "02:10:00", "02:59:58", "02:00:01", "02:59:59", "02:00:02", "02:50:00", "02:30:00"];
        let stamps = stamps.map(|clock| format!("Oct 30 {clock}"));
        let got = dates("Europe/Copenhagen", 2011, &stamps.each_ref().map(String::as_str));
        let want = ["00:30:00", "00:10:00", "00:59:58", "01:00:01", "00:59:59", "01:00:02", "01:50:00", "01:30:00"];
        assert_eq!(got, want.map(|clock| format!("2011-10-30T{clock}Z")));
    }

    #[test]
    fn impossible_times_are_rejected() {
        let stamps =
            ["Mar 27 02:30:00", "Feb 29 10:00:00", "Mar  1 24:00:00", "2099-01-01T00:00:00Z", "Mar 28 12:00:00"];
        let want = ["SkippedTime", "NoSuchDate", "NoSuchDate", "Future", "2011-03-28T10:00:00Z"];
        assert_eq!(dates("Europe/Copenhagen", 2011, &stamps), want);
    }
}
