//! Noticing a wrong `--timezone`, which would make every answer wrong by hours.
//!
//! The newest stamp of a log is compared with the time at which it was written. While the two are a
//! zone's distance apart, nothing is read. A backlog that is draining soon moves on from there; a
//! wrong zone stays.
//!
//! No setting mends a stamp that has an offset, so those are left to the daemon's check of each source's clock.

use crate::syslog::{self, Dater, YearHint, Zones};
use crate::time::{self, Time, is_like_a_zone};
use anyhow::{Result, bail};
use std::fs::{File, Metadata};
use std::os::unix::fs::{FileExt, MetadataExt};
use std::time::{Duration, Instant};

/// How long a distance must last. At the start, a file's modification time is evidence enough.
const STEADY_AT_START: Duration = Duration::from_secs(3);
const STEADY: Time = 10;
/// Stamps are cut to whole seconds, and lines take a moment to arrive.
const JITTER: Time = 2;

struct Suspicion {
    /// The lowest and highest distance so far. A backlog keeps leaving them; senders whose clocks differ do not.
    distances: (Time, Time),
    written: Time,
    since: Instant,
    is_reported: bool,
}

pub struct ZoneCheck {
    is_start: bool,
    suspicion: Option<Suspicion>,
}

impl ZoneCheck {
    pub fn at_start() -> Self {
        ZoneCheck { is_start: true, suspicion: None }
    }

    pub fn later() -> Self {
        ZoneCheck { is_start: false, suspicion: None }
    }

    pub fn holds_file(&mut self, file: &File, metadata: &Metadata, name: &str, zones: &Zones) -> Result<bool> {
        let mut end = [0; 2048];
        let length = metadata.len().min(end.len() as u64);
        let count = file.read_at(&mut end[..length as usize], metadata.len() - length).unwrap_or(0);
        self.holds(&end[..count], metadata.mtime(), name, zones)
    }

    /// Whether to hold off reading a log that ends in `end`, written at `written`. Fails once the zone is surely wrong.
    pub fn holds(&mut self, end: &[u8], written: Time, name: &str, zones: &Zones) -> Result<bool> {
        let mut lines = end.rsplit(|&byte| byte == b'\n').skip(1);
        let Some((line, stamp)) = lines.find_map(|line| Some((line, syslog::header(line)?))) else {
            return Ok(self.suspicion.is_some());
        };
        let zone = zones.of(&syslog::host(line));
        let mut dater = Dater::new(zone.clone(), YearHint::Before(written));
        dater.state.previous = Some(written);
        let stamped = dater.date(&stamp, Time::MAX / 2).ok().filter(|_| stamp.offset.is_none());
        let Some(distance) = stamped.map(|stamped| stamped - written).filter(|&distance| is_like_a_zone(distance))
        else {
            *self = ZoneCheck::later();
            return Ok(false);
        };
        let (low, high) = self.suspicion.as_ref().map_or((distance, distance), |suspicion| suspicion.distances);
        if !(low - JITTER..=high + JITTER).contains(&distance) {
            *self = ZoneCheck::later();
        }
        let distances = (low.min(distance), high.max(distance));
        let suspicion =
            self.suspicion.get_or_insert(Suspicion { distances, written, since: Instant::now(), is_reported: false });
        let has_lasted = suspicion.since.elapsed() >= STEADY_AT_START;
        let finding = || {
            let (zone, distance) = (time::zone_name(zone), time::apart(distance));
            format!("{name}: read in {zone}, its stamps lie {distance} the time they were written")
        };
        if (self.is_start && has_lasted) || written - suspicion.written >= STEADY {
            bail!(
                "{}. Indexing has stopped. Set --timezone to the zone of the stamps, or use --no-zone-check if it is right",
                finding()
            );
        } else if has_lasted && !std::mem::replace(&mut suspicion.is_reported, true) {
            tracing::warn!("{}. Indexing waits for more lines, to tell a backlog from a wrong --timezone", finding());
        }
        Ok(true)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::time::HOUR;
    use jiff::tz::TimeZone;

    /// Checks a line each second for a minute, each stamped `distance(second)` after it was written.
    fn watch(distance: impl Fn(Time) -> Time) -> Result<Vec<bool>> {
        let (mut check, start) = (ZoneCheck::later(), 1_308_268_800);
        let holds = |second| {
            let stamp = jiff::Timestamp::from_second(start + second + distance(second))?.strftime("%b %e %T");
            check.holds(
                format!("\n{stamp} bng1 radiusd: hello\n").as_bytes(),
                start + second,
                "log",
                &Zones::only(TimeZone::UTC),
            )
        };
        (0..60).map(holds).collect()
    }

    #[test]
    fn a_wrong_zone_is_found_though_the_senders_clocks_differ() {
        let error = watch(|second| -HOUR + second % 3 * 7).unwrap_err();
        assert!(error.to_string().contains("1:00 h before"), "{error}");
    }

    #[test]
    fn a_backlog_is_held_only_while_it_drains_past_a_whole_hour() {
        let held = watch(|second| -HOUR - 150 + second * 5).unwrap();
        assert_eq!(held, [&[false; 6][..], &[true; 49], &[false; 5]].concat());
    }
}
