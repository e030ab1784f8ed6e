//! Picking a date, a time of day and a zone out of text, in whatever order they stand.

use super::Span;
use super::error::{Ambiguity, unreadable};
use anyhow::{Result, anyhow, bail, ensure};
use jiff::civil::{Date, Time as Clock, Weekday};
use jiff::tz::{AmbiguousOffset, Offset, TimeZone};
use nom::branch::alt;
use nom::bytes::complete::{tag_no_case, take_till, take_while, take_while_m_n};
use nom::character::complete::{alpha1, char, digit1, one_of, satisfy, space0};
use nom::combinator::{all_consuming, not, opt, recognize, value};
use nom::sequence::{delimited, preceded, terminated};
use nom::{IResult, Parser};

type Parsed<'a, T> = IResult<&'a str, T, ()>;

const MONTHS: [&str; 12] = [
    "January",
    "February",
    "March",
    "April",
    "May",
    "June",
    "July",
    "August",
    "September",
    "October",
    "November",
    "December",
];
const WEEKDAYS: [&str; 7] = ["Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday", "Sunday"];

/// Abbreviations with one meaning, their offsets in minutes, and for those that people also use
/// all year, a zone that shows when summer time is in force.
const ABBREVIATIONS: [(&str, i32, Option<&str>); 27] = [
    ("Z", 0, None),
    ("UT", 0, None),
    ("UTC", 0, None),
    ("GMT", 0, None),
    ("WET", 0, Some("Europe/Lisbon")),
    ("WEST", 60, None),
    ("CET", 60, Some("Europe/Paris")),
    ("CEST", 120, None),
    ("EET", 120, Some("Europe/Athens")),
    ("EEST", 180, None),
    ("MSK", 180, None),
    ("SAST", 120, None),
    ("EST", -300, Some("America/New_York")),
    ("EDT", -240, None),
    ("MDT", -360, None),
    ("MST", -420, Some("America/Denver")),
    ("PST", -480, Some("America/Los_Angeles")),
    ("PDT", -420, None),
    ("JST", 540, None),
    ("KST", 540, None),
    ("HKT", 480, None),
    ("SGT", 480, None),
    ("AWST", 480, None),
    ("AEST", 600, Some("Australia/Sydney")),
    ("AEDT", 660, None),
    ("NZST", 720, Some("Pacific/Auckland")),
    ("NZDT", 780, None),
];
const SUMMER_ABBREVIATIONS: [&str; 8] = ["WEST", "CEST", "EEST", "EDT", "MDT", "PDT", "AEDT", "NZDT"];
/// The zone database has these as zones with summer time.
const ZONES_TOO: [&str; 3] = ["WET", "CET", "EET"];
const SHARED_ABBREVIATIONS: [&str; 8] = ["CST", "CDT", "IST", "BST", "AST", "ADT", "GST", "SST"];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Half {
    Am,
    Pm,
    /// As in `7:10`, which a twelve-hour clock shows twice a day.
    Either,
}

/// What a text is written as, even if it could mean several times, or names a day that there never was.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Shape {
    Date,
    Clock,
    /// A date with a time of day.
    Whole,
}

/// A date and time as they were written.
pub(super) struct CalendarTime {
    pub date: Date,
    weekday: Option<Weekday>,
    clock: Option<Clock>,
    offset: Option<Offset>,
    zone: Option<TimeZone>,
}

impl CalendarTime {
    /// One second or, without a time of day, the whole day. `default` is for a time that names no zone.
    pub fn resolve(self, default: Option<&TimeZone>) -> Result<Span> {
        if self.weekday.is_some_and(|weekday| weekday != self.date.weekday()) {
            bail!("names the wrong day of the week: {} was a {}", self.date, self.date.strftime("%A"));
        }
        let zone = self.offset.map(TimeZone::fixed).or(self.zone).or_else(|| default.cloned());
        let zone = zone.ok_or(Ambiguity::NoZone)?;
        let Some(clock) = self.clock else {
            let start = |date: Date| date.to_zoned_datetime(zone.clone()).map(|start| start.timestamp().as_second());
            let ends = start(self.date).and_then(|from| Ok((from, start(self.date.tomorrow()?)? - 1)));
            return ends.map(|(from, to)| Span { from, to }).map_err(|_| anyhow!("is out of range"));
        };
        let civil = self.date.to_datetime(clock);
        let name = super::zone_name(&zone);
        match zone.to_ambiguous_timestamp(civil).offset() {
            AmbiguousOffset::Unambiguous { offset } => {
                Ok(Span::at(offset.to_timestamp(civil).map_err(|_| anyhow!("is out of range"))?.as_second()))
            }
            AmbiguousOffset::Gap { .. } => bail!("does not exist in {name}, whose clocks skipped it. Add the offset"),
            AmbiguousOffset::Fold { before, after } => {
                bail!("happened twice in {name}, as the clocks turned back. Add the offset: {before} or {after}")
            }
        }
    }
}

#[derive(Default)]
struct Parts<'a> {
    numbers: Vec<&'a str>,
    month: Option<i8>,
    weekday: Option<Weekday>,
    clock: Option<[i8; 3]>,
    is_pm: Option<bool>,
    offset: Option<Offset>,
    zone: Option<TimeZone>,
    abbreviation: Option<&'a str>,
}

pub(super) fn read(text: &str) -> Result<CalendarTime> {
    let text = text.replace('\u{2212}', "-");
    ensure!(!has_range(&text), "could be a range of times. Write one time, with a space before any offset");
    let parts = Parts::of(&text).ok_or_else(unreadable)?;
    let date = parts.date()?;
    let clock = parts.clock()?;
    let mut offset = parts.offset;
    if let Some(name) = parts.abbreviation.filter(|_| offset.is_none()) {
        let (fixed, all_year) = abbreviation(name)?.ok_or_else(unreadable)?;
        let civil = date.to_datetime(clock.unwrap_or_default());
        let in_force =
            all_year.and_then(|zone| Some(TimeZone::get(zone).ok()?.to_offset(fixed.to_timestamp(civil).ok()?)));
        if let Some(summer) = in_force.filter(|&in_force| in_force != fixed) {
            bail!("says {name} on a day with summer time, so it could mean {fixed} or {summer}. Write the offset");
        }
        offset = Some(fixed);
    }
    if let Some(offset) = offset {
        // Where two zones disagree, taking either could name the wrong holder.
        // But `UTC+2` is one offset, and `Z[Europe/Paris]` is a time in UTC.
        let is_prefix = |name: &&str| ["UT", "UTC", "GMT"].iter().any(|prefix| prefix.eq_ignore_ascii_case(name));
        let named = parts.abbreviation.filter(|name| !is_prefix(name)).and_then(|name| abbreviation(name).ok()?);
        let zone = parts.zone.as_ref().filter(|_| !text.contains("Z["));
        let then = offset.to_timestamp(date.to_datetime(clock.unwrap_or_default())).ok();
        let others = [named.map(|(fixed, _)| fixed), zone.zip(then).map(|(zone, then)| zone.to_offset(then))];
        if let Some(other) = others.into_iter().flatten().find(|&other| other != offset) {
            bail!("names two zones, so it could mean {offset} or {other}. Write only the offset");
        }
    }
    Ok(CalendarTime { date, weekday: parts.weekday, clock, offset, zone: parts.zone })
}

/// `+02:00`, `UTC-5` or `CEST`, and nothing else.
pub(super) fn offset(text: &str) -> Result<Option<Offset>> {
    let plain = text.replace('\u{2212}', "-");
    let prefix = opt(alt((tag_no_case("UTC"), tag_no_case("GMT"))));
    match all_consuming(preceded((prefix, space0), numeric_offset)).parse(plain.as_str()) {
        Ok((_, offset)) => Ok(Some(offset)),
        Err(_) => Ok(abbreviation(text)?.map(|(offset, _)| offset)),
    }
}

/// For a zone's abbreviation as a log has it, the seconds east of UTC. They are unknown where several zones share it,
/// and for `WEST`, which may as well be a server.
pub fn logged_offset(name: &[u8]) -> Option<Option<i32>> {
    let known = ABBREVIATIONS.iter().find(|(other, ..)| other.as_bytes() == name);
    let shared = || SHARED_ABBREVIATIONS.iter().any(|other| other.as_bytes() == name).then_some(None);
    known.map(|&(name, minutes, _)| (name != "WEST").then_some(minutes * 60)).or_else(shared)
}

/// For an abbreviation that holds in one season only, its offset and a zone that uses it.
pub(super) fn seasonal(name: &str) -> Option<(Offset, &'static str)> {
    let is_among = |names: &[&str]| names.iter().any(|other| other.eq_ignore_ascii_case(name));
    let (offset, all_year) = abbreviation(name).ok()?.filter(|_| !is_among(&ZONES_TOO))?;
    let in_winter = ABBREVIATIONS.iter().filter(|(_, minutes, _)| (minutes + 60) * 60 == offset.seconds());
    let of_summer = in_winter.filter(|_| is_among(&SUMMER_ABBREVIATIONS)).find_map(|&(.., zone)| zone);
    Some((offset, all_year.or(of_summer)?))
}

pub(super) fn shape(text: &str) -> Option<Shape> {
    let text = text.replace('\u{2212}', "-");
    let of = |text: &str| {
        let parts = Parts::of(text)?;
        let has_date = match (parts.month, &parts.numbers[..]) {
            (Some(_), [_] | [_, _]) => true,
            (None, [first, _, last]) => first.len() == 4 || matches!(last.len(), 2 | 4),
            _ => false,
        };
        has_date.then_some(if parts.clock.is_some() { Shape::Whole } else { Shape::Date })
    };
    // An offset is only taken for one after a date.
    let is_clock = || clock(&text).is_ok() && of(&format!("2000-01-01 {text}")).is_some();
    of(&text).or_else(|| is_clock().then_some(Shape::Clock))
}

pub(super) fn half(text: &str) -> Option<Half> {
    let (_, is_pm) = all_consuming(terminated(half_of_day, opt(char('.')))).parse(text).ok()?;
    Some(if is_pm { Half::Pm } else { Half::Am })
}

pub(super) fn half_in(text: &str) -> Option<Half> {
    let text = text.replace('\u{2212}', "-");
    // An offset is only taken for one after a date.
    let dated = format!("2000-01-01 {text}");
    let parts = Parts::of(&text).or_else(|| Parts::of(&dated))?;
    let [hour, ..] = parts.clock?;
    let is_iso = text.as_bytes().windows(3).any(|three| matches!(three, [b'0'..=b'9', b'T' | b't', b'0'..=b'9']));
    Some(match parts.is_pm {
        None if (1..=12).contains(&hour) && !is_iso => Half::Either,
        is_pm if is_pm.unwrap_or(hour >= 12) => Half::Pm,
        _ => Half::Am,
    })
}

/// `07:00-08:00` and `07:05-10`, whose end would pass for an offset and move the time by hours.
/// With seconds, or after ISO 8601's `T`, a program wrote it, and it is an offset.
fn has_range(text: &str) -> bool {
    text.match_indices('-').any(|(dash, _)| {
        let start = text[..dash].trim_end_matches(['a', 'A', 'p', 'P', 'm', 'M', '.', ' ']);
        let is_spaced = text[..dash].ends_with(' ');
        let before = start.trim_end_matches(|letter: char| letter.is_ascii_digit() || letter == ':');
        let is_short_clock = start[before.len()..].matches(':').count() == 1 && !before.ends_with(['T', 't']);
        is_short_clock && !is_spaced && (digits(1, 2), no_more_digits).parse(&text[dash + 1..]).is_ok()
    })
}

fn abbreviation(name: &str) -> Result<Option<(Offset, Option<&'static str>)>> {
    let is_shared = SHARED_ABBREVIATIONS.iter().any(|shared| shared.eq_ignore_ascii_case(name));
    ensure!(!is_shared, Ambiguity::SharedAbbreviation(name.into()));
    let found = ABBREVIATIONS.iter().find(|(known, ..)| known.eq_ignore_ascii_case(name));
    Ok(found.and_then(|&(_, minutes, all_year)| Some((Offset::from_seconds(minutes * 60).ok()?, all_year))))
}

impl<'a> Parts<'a> {
    fn of(mut text: &'a str) -> Option<Self> {
        let mut parts = Parts::default();
        while !text.is_empty() {
            text = parts.take(text)?;
        }
        Some(parts)
    }

    /// Takes one piece from the start of `text`. No piece may come twice.
    fn take(&mut self, text: &'a str) -> Option<&'a str> {
        fn once<T>(slot: &mut Option<T>, value: T) -> Option<()> {
            slot.replace(value).is_none().then_some(())
        }
        // `date` writes the year last: `Jun 17 08:25:00 -05 2011`.
        let has_date = self.numbers.len() == 3 || (self.month.is_some() && !self.numbers.is_empty());
        if let Ok((rest, clock)) = clock(text) {
            return once(&mut self.clock, clock).map(|()| rest);
        } else if let Ok((rest, (date, clock))) = compact(text) {
            self.numbers.extend([&date[..4], &date[4..6], &date[6..]]);
            return once(&mut self.clock, clock).map(|()| rest);
        } else if let Some((rest, offset)) = numeric_offset(text).ok().filter(|_| self.clock.is_some() && has_date) {
            return once(&mut self.offset, offset).map(|()| rest);
        } else if let Ok((rest, number)) = terminated(digit1::<_, ()>, opt(ordinal)).parse(text) {
            self.numbers.push(number);
            return Some(rest);
        } else if let Ok((rest, note)) =
            delimited(char::<_, ()>('('), take_till(|letter| letter == ')'), char(')')).parse(text)
        {
            // After an offset it is a comment. Alone, as in `08:25 (UTC)`, it is the zone.
            let mut note = if self.offset.is_some() { "" } else { note };
            while !note.is_empty() {
                note = self.take(note)?;
            }
            return Some(rest);
        } else if let Some((rest, zone)) =
            zone_name(text).ok().and_then(|(rest, name)| Some((rest, TimeZone::get(name).ok()?)))
        {
            return once(&mut self.zone, zone).map(|()| rest);
        } else if let Ok((rest, is_pm)) = half_of_day(text) {
            return once(&mut self.is_pm, is_pm).map(|()| rest);
        } else if let Ok((rest, word)) = alpha1::<_, ()>(text) {
            let number_in = |names: &[&str]| {
                let starts = |name: &&str| name.get(..word.len()).is_some_and(|start| start.eq_ignore_ascii_case(word));
                names.iter().position(starts).filter(|_| word.len() >= 3).map(|index| index as i8 + 1)
            };
            match (number_in(&MONTHS), number_in(&WEEKDAYS)) {
                (Some(month), _) => once(&mut self.month, month)?,
                (_, Some(day)) => once(&mut self.weekday, Weekday::from_monday_one_offset(day).ok()?)?,
                _ if ["T", "at", "of"].iter().any(|filler| filler.eq_ignore_ascii_case(word)) => {}
                _ if abbreviation(word).is_ok_and(|known| known.is_none()) && self.offset.is_none() => return None,
                _ => once(&mut self.abbreviation, word)?,
            }
            return Some(rest);
        }
        let is_separator = |letter: char| letter.is_whitespace() || "-/.,:_[]".contains(letter);
        text.strip_prefix(is_separator)
    }

    fn date(&self) -> Result<Date> {
        let number = |text: &str| text.parse::<i16>().map_err(|_| unreadable());
        let (year, month, day) = match (self.month, &self.numbers[..]) {
            (Some(_), [_]) => bail!("has no year"),
            (Some(month), [year, day] | [day, year]) if year.len() == 4 => (number(year)?, month.into(), number(day)?),
            (None, [year, month, day]) if year.len() == 4 => (number(year)?, number(month)?, number(day)?),
            (None, [first, second, year]) if year.len() == 4 => match (number(first)?, number(second)?) {
                (a @ 1..=12, b @ 1..=12) if a != b => {
                    bail!(Ambiguity::DateOrder([(a, MONTHS[b as usize - 1]), (b, MONTHS[a as usize - 1])]));
                }
                (month @ ..=12, day) => (number(year)?, month, day),
                (day, month) => (number(year)?, month, day),
            },
            (Some(_), [_, _]) | (None, [_, _, _]) => bail!("could mean several dates. Write the year with four digits"),
            (None, []) if self.clock.is_some() => bail!("has no date"),
            _ => return Err(unreadable()),
        };
        let date = i8::try_from(month).ok().zip(i8::try_from(day).ok());
        date.and_then(|(month, day)| Date::new(year, month, day).ok()).ok_or_else(|| anyhow!("is no such date"))
    }

    fn clock(&self) -> Result<Option<Clock>> {
        let Some([hour, minute, second]) = self.clock else {
            return if self.is_pm.is_some() { Err(unreadable()) } else { Ok(None) };
        };
        let hour = match self.is_pm {
            Some(is_pm) if (1..=12).contains(&hour) => hour % 12 + if is_pm { 12 } else { 0 },
            Some(_) => -1,
            None => hour,
        };
        let second = if second == 60 { 59 } else { second };
        Clock::new(hour, minute, second, 0).map(Some).map_err(|_| anyhow!("is no such time of day"))
    }
}

fn digits<'a>(fewest: usize, most: usize) -> impl Parser<&'a str, Output = i8, Error = ()> {
    take_while_m_n(fewest, most, |letter: char| letter.is_ascii_digit()).map_res(str::parse)
}

fn no_more_digits(input: &str) -> Parsed<'_, ()> {
    not(digit1).parse(input)
}

fn fraction(input: &str) -> Parsed<'_, ()> {
    value((), opt((one_of(".,"), digit1))).parse(input)
}

fn clock(input: &str) -> Parsed<'_, [i8; 3]> {
    let seconds = opt(delimited(char(':'), digits(2, 2), fraction));
    terminated((digits(1, 2), char(':'), digits(2, 2), seconds), no_more_digits)
        .map(|(hour, _, minute, second)| [hour, minute, second.unwrap_or(0)])
        .parse(input)
}

/// `20110617T062500`
fn compact(input: &str) -> Parsed<'_, (&str, [i8; 3])> {
    let date = take_while_m_n(8, 8, |letter: char| letter.is_ascii_digit());
    let clock = (digits(2, 2), digits(2, 2), digits(2, 2)).map(<[i8; 3]>::from);
    terminated((terminated(date, one_of("Tt")), clock), (fraction, no_more_digits)).parse(input)
}

fn numeric_offset(input: &str) -> Parsed<'_, Offset> {
    let with_minutes = alt(((digits(2, 2), digits(2, 2)), (terminated(digits(1, 2), char(':')), digits(2, 2))));
    terminated((one_of("+-"), alt((with_minutes, digits(1, 2).map(|hours| (hours, 0))))), no_more_digits)
        .map_opt(|(sign, (hours, minutes))| {
            // Only those that clocks have kept, so that the end of a range does not pass for one.
            let is_kept =
                matches!((sign, hours, minutes), ('+', ..=14, 0 | 30 | 45) | ('-', ..=12, 0) | ('-', 2..=4 | 9, 30));
            let seconds = is_kept.then(|| i32::from(hours) * 3600 + i32::from(minutes) * 60)?;
            Offset::from_seconds(if sign == '-' { -seconds } else { seconds }).ok()
        })
        .parse(input)
}

fn zone_name(input: &str) -> Parsed<'_, &str> {
    let rest = take_while(|letter: char| letter.is_ascii_alphanumeric() || "/_+-".contains(letter));
    recognize((alpha1, char('/'), alpha1, rest)).parse(input)
}

fn half_of_day(input: &str) -> Parsed<'_, bool> {
    let half = alt((value(false, one_of("aA")), value(true, one_of("pP"))));
    terminated(half, (opt(char('.')), one_of("mM"), not(satisfy(char::is_alphabetic)))).parse(input)
}

fn ordinal(input: &str) -> Parsed<'_, &str> {
    terminated(alt((tag_no_case("st"), tag_no_case("nd"), tag_no_case("rd"), tag_no_case("th"))), not(alpha1))
        .parse(input)
}
