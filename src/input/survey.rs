//! A first look at a file: when it starts, and in which year if its stamps do not say.

use super::pass::{self, Pass};
use super::{Counted, Lines, Next, date_in_name, records, unpack};
use crate::syslog::{self, Dater, Stamp, YearCounter, YearHint, Zones};
use crate::time::{self, DAY, Time};
use jiff::civil::Date;
use jiff::tz::TimeZone;
use std::collections::BTreeSet;
use std::fmt;
use std::fs::Metadata;
use std::io::{self, BufRead, BufReader, Read};
use std::os::unix::fs::MetadataExt;
use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

/// A file's date may lie this long after its last line before the year is in doubt.
const SLACK: Time = 45 * DAY;
const SAMPLE: u64 = 256 * 1024;

/// What a stamp without a year takes it from.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Anchor {
    Given(i16),
    Name(Time),
    Modified(Time),
    Clock(Time),
    /// The file's own stamps have a year.
    Stamps(Time),
}

impl Anchor {
    pub fn of_file(given: Option<i16>, path: &Path, metadata: &Metadata, zone: &TimeZone) -> Anchor {
        let named = path.file_name().and_then(|name| date_in_name(&name.to_string_lossy()));
        let named = named.and_then(|date| zone.to_timestamp(date.at(12, 0, 0, 0)).ok());
        let dated = named.map_or(Anchor::Modified(metadata.mtime()), |noon| Anchor::Name(noon.as_second()));
        given.map_or(dated, Anchor::Given)
    }

    pub fn of_stream(given: Option<i16>) -> Anchor {
        given.map_or(Anchor::Clock(time::now()), Anchor::Given)
    }

    pub fn hint(self) -> YearHint {
        match self {
            Anchor::Given(year) => YearHint::Given(year),
            Anchor::Name(end) | Anchor::Modified(end) | Anchor::Clock(end) | Anchor::Stamps(end) => {
                YearHint::Before(end)
            }
        }
    }
}

impl fmt::Display for Anchor {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        out.write_str(match self {
            Anchor::Given(_) => "--year",
            Anchor::Name(_) => "the date in the file's name",
            Anchor::Modified(_) => "the file's modification time",
            Anchor::Clock(_) => "the clock",
            Anchor::Stamps(_) => "the lines' own stamps",
        })
    }
}

#[derive(Clone, Debug)]
pub struct Survey {
    /// The time of the first line that has one.
    pub first: Option<Time>,
    pub pass: Pass,
    /// That of the first line.
    pub zone: TimeZone,
    pub year: Year,
}

impl Survey {
    /// For the file's stamps from its start.
    pub fn dater(&self, zones: &Zones) -> Dater {
        let mut dater = Dater::in_zones(zones.clone(), self.year.hint);
        if let Pass::Second(first) = self.pass {
            dater.state.repeated = Some((first, 0));
        }
        dater
    }

    /// For a file whose pass is unknown: the first and the second.
    pub fn passes(&self) -> Option<[Pass; 2]> {
        let second = pass::in_second_pass(self.first.filter(|_| self.pass == Pass::Unknown)?, &self.zone)?;
        Some([Pass::AsRead, Pass::Second(second)])
    }

    pub fn start_in(&mut self, pass: Pass) {
        self.pass = pass;
        if let Pass::Second(first) = pass {
            self.first = Some(first);
        }
    }
}

#[derive(Clone, Debug)]
pub struct Year {
    pub hint: YearHint,
    pub anchor: Anchor,
    /// Why the year cannot be trusted.
    pub doubt: Option<String>,
}

/// Surveys the file of `size` bytes that `open` gives from its start.
pub fn survey<R: Read + Send + 'static>(
    open: impl Fn() -> io::Result<R>,
    size: u64,
    modified: Option<Time>,
    anchor: Anchor,
    zones: &Zones,
) -> io::Result<Survey> {
    let packed = Arc::new(AtomicU64::new(0));
    let (_, _, quick) = look_at_start(&mut unpack(Counted(open()?, packed.clone()))?.bytes, anchor, zones);
    let times_over = size as f64 / packed.load(Ordering::Relaxed).max(1) as f64;
    let mut survey = match quick {
        // A file that spans most of a year can start on a day just before its date.
        Some((survey, spanned)) if spanned as f64 * times_over <= SLACK as f64 => survey,
        _ => look(unpack(open()?)?.bytes, anchor, zones, true)
            .map_or_else(|| undated(anchor, zones), |(survey, _)| survey),
    };
    if survey.pass == Pass::Unknown {
        let (dater, zone) = (Dater::new(survey.zone.clone(), survey.year.hint), &survey.zone);
        let has_words = stamps(unpack(open()?)?.bytes, syslog::has_word).next().is_some();
        let is_own = |line: &[u8]| (!has_words || syslog::has_word(line)) && zones.of(&syslog::host(line)) == zone;
        let own = stamps(unpack(open()?)?.bytes, is_own);
        let pass = survey.first.map(|first| pass::find(first, own, dater, modified));
        pass.inspect(|&pass| survey.start_in(pass));
    }
    Ok(survey)
}

/// Reads the start of a stream, and returns those bytes, the error if one ended them, and the survey if they settle it.
pub fn sample(text: &mut impl Read, anchor: Anchor, zones: &Zones) -> (Vec<u8>, Option<io::Error>, Option<Survey>) {
    let (start, failure, found) = look_at_start(text, anchor, zones);
    // The clock dates a stream's end. With no size to go by, its start may be a year earlier than it looks.
    let is_settled = |survey: &Survey| (start.len() as u64) < SAMPLE || !matches!(survey.year.anchor, Anchor::Clock(_));
    let survey = found.map(|(survey, _)| survey).filter(|survey| is_settled(survey) && survey.pass != Pass::Unknown);
    (start, failure, survey)
}

/// With the survey comes how many seconds the start spans, where that could upset the year.
fn look_at_start(
    text: &mut impl Read,
    anchor: Anchor,
    zones: &Zones,
) -> (Vec<u8>, Option<io::Error>, Option<(Survey, Time)>) {
    let mut start = Vec::new();
    let read = text.take(SAMPLE).read_to_end(&mut start);
    let found = look(&start[..], anchor, zones, !matches!(read, Ok(count) if count as u64 == SAMPLE));
    (start, read.err(), found)
}

fn undated(anchor: Anchor, zones: &Zones) -> Survey {
    Survey {
        first: None,
        pass: Pass::AsRead,
        zone: zones.usual.clone(),
        year: Year { hint: anchor.hint(), anchor, doubt: None },
    }
}

/// With only part of a file, gives `None` where the rest could change the year.
fn look(text: impl Read, mut anchor: Anchor, zones: &Zones, is_whole: bool) -> Option<(Survey, Time)> {
    let (now, mut text) = (time::now(), BufReader::new(text));
    let mut lines = text.fill_buf().unwrap_or_default().split(|&byte| byte == b'\n');
    let zone = zones.of(&lines.find(|line| syslog::header(line).is_some()).map(syslog::host).unwrap_or_default());
    let date = |stamp: &Stamp, hint| Dater::new(zone.clone(), hint).date(stamp, now).ok();
    let mut stamps =
        stamps(text, |_| true).filter(|stamp| stamp.year.is_none() || date(stamp, anchor.hint()).is_some());
    let first = stamps.next()?;
    let repeats = |at| first.offset.is_none() && pass::in_second_pass(at, zone).is_some();
    let known = |hint, anchor, doubt| {
        let first = date(&first, hint);
        let pass = if first.is_some_and(repeats) { Pass::Unknown } else { Pass::AsRead };
        Survey { first, pass, zone: zone.clone(), year: Year { hint, anchor, doubt } }
    };
    if first.year.is_some() {
        return Some((known(anchor.hint(), Anchor::Stamps(now), None), 0));
    }
    let YearHint::Before(mut end) = anchor.hint() else { return Some((known(anchor.hint(), anchor, None), 0)) };

    let (mut counter, mut last) = (YearCounter::starting(0, &first), first);
    // The years with a 29 February, counted from that of the first stamp.
    let (mut later, mut leap_years) = (None, BTreeSet::from_iter(is_leap_day(&first).then_some(0)));
    for stamp in stamps.by_ref() {
        if stamp.year.is_some() {
            later = date(&stamp, anchor.hint());
            break;
        }
        (counter, last) = (counter.moved_to(&stamp), stamp);
        leap_years.extend(is_leap_day(&stamp).then_some(counter.year));
    }
    // Noon stands in for a clock time that the zone skipped.
    let roughly = |stamp: &Stamp, year| {
        let exact = Dater::new(zone.clone(), YearHint::Given(year)).date(stamp, Time::MAX / 2);
        let day = Stamp { day: stamp.day.min(28), clock: [12, 0, 0], ..*stamp };
        exact.or_else(|_| Dater::new(zone.clone(), YearHint::Given(year)).date(&day, Time::MAX / 2)).unwrap_or(0)
    };
    let year = Dater::year_before(&first, end, zone);
    let spanned = roughly(&last, year + counter.year) - roughly(&first, year);
    let leap_doubt = |first_year: i16, anchor: Anchor| {
        let year = leap_years.iter().map(|later| first_year + later).find(|&year| Date::new(year, 2, 29).is_err())?;
        Some(format!("it has lines of 29 February, and {anchor} puts them in {year}, which has no such day"))
    };
    let march = roughly(&Stamp { month: 3, day: 1, ..first }, zone.to_datetime(time::timestamp(end)).year());
    let may_have_leap_day = !is_whole && (roughly(&first, year) - DAY..=end + 2 * DAY).contains(&march);
    if end - roughly(&first, year) <= SLACK && spanned <= SLACK && !may_have_leap_day {
        return Some((known(YearHint::Given(year), anchor, leap_doubt(year, anchor)), spanned));
    } else if !is_whole {
        return None;
    }

    if let Some(later) = later {
        (anchor, end) = (Anchor::Stamps(later), later);
    }
    let last_year = Dater::year_before(&last, end, zone);
    let days = (end - roughly(&last, last_year)) / DAY;
    let doubt = (end - roughly(&last, last_year) > SLACK).then(|| {
        format!("its stamps have no year, and {anchor} lies {days} days after the last one, if that is of {last_year}")
    });
    let year = last_year - counter.year;
    Some((known(YearHint::Given(year), anchor, doubt.or_else(|| leap_doubt(year, anchor))), 0))
}

fn is_leap_day(stamp: &Stamp) -> bool {
    (stamp.month, stamp.day) == (2, 29)
}

/// The stamps of the `wanted` lines of `text`, up to its end or the first error.
fn stamps(text: impl Read, wanted: impl Fn(&[u8]) -> bool) -> impl Iterator<Item = Stamp> {
    let mut lines = Lines::new(text);
    let mut header = syslog::Header::default();
    let mut stamp = move |line: &[u8]| {
        header
            .read_stamp(syslog::trim(line))
            .map(|(stamp, _)| stamp)
            .or_else(|| records::arrival(line))
            .filter(|_| wanted(line))
    };
    std::iter::from_fn(move || {
        let found = match lines.peek().ok()? {
            Next::Line(line) => stamp(line),
            Next::TooLong => None,
            Next::End => {
                let last = stamp(lines.rest());
                lines.consume_rest();
                return last.map(Some);
            }
        };
        lines.consume();
        Some(found)
    })
    .flatten()
}
