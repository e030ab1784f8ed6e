//! Time stamps, as RFC 3164 and RFC 3339 write them, and with the weekday, year or zone that devices add.

use crate::time::{self, Time};
use jiff::civil::DateTime;
use jiff::tz::Offset;
use nom::branch::alt;
use nom::bytes::complete::{take, take_while_m_n};
use nom::character::complete::{char, digit1, one_of};
use nom::combinator::{not, opt, peek, value};
use nom::sequence::{preceded, terminated};
use nom::{IResult, Parser};

/// A parser's result. Causes are worked out elsewhere, so its error is empty.
pub type Parsed<'a, T> = IResult<&'a [u8], T, ()>;

/// A time as it was written.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Stamp {
    pub year: Option<i16>,
    pub month: i8,
    pub day: i8,
    pub clock: [i8; 3],
    /// Seconds east of UTC.
    pub offset: Option<i32>,
}

impl Stamp {
    pub fn utc(time: Time) -> Stamp {
        let at = Offset::UTC.to_datetime(time::timestamp(time));
        let clock = [at.hour(), at.minute(), at.second()];
        Stamp { year: Some(at.year()), month: at.month(), day: at.day(), clock, offset: Some(0) }
    }

    /// Whatever its offset. It needs a year.
    pub fn as_if_utc(self) -> Option<Time> {
        let [hour, minute, second] = self.clock;
        let civil = DateTime::new(self.year?, self.month, self.day, hour, minute, second, 0).ok()?;
        Some(Offset::UTC.to_timestamp(civil).ok()?.as_second())
    }
}

/// From text that is a stamp and no more, but for the name of a zone that is not known.
pub fn stamp(text: &[u8]) -> Option<Stamp> {
    let text = [text, b" "].concat();
    let (rest, stamp) = to_seconds(&text).and_then(|(rest, stamp)| after_seconds(rest, stamp)).ok()?;
    rest.trim_ascii().iter().all(u8::is_ascii_uppercase).then_some(stamp)
}

/// The stamp up to its seconds, which lines of one second share byte for byte.
pub(super) fn to_seconds(input: &[u8]) -> Parsed<'_, Stamp> {
    let year_first = (year, char(' '), rfc3164).map(|(year, _, stamp)| Stamp { year: Some(year), ..stamp });
    alt((rfc3339, rfc3164, year_first, preceded((weekday, char(' ')), alt((rfc3164, rfc3339))))).parse(input)
}

/// Completes `stamp` with what may follow its seconds: a fraction, which is dropped, an offset or a zone, and a year.
/// Taken for a host instead, those would leave the line in the wrong hour or year.
#[inline]
pub(super) fn after_seconds(input: &[u8], stamp: Stamp) -> Parsed<'_, Stamp> {
    let (rest, offset) = preceded(opt(fraction), opt(offset)).parse(input)?;
    let (mut rest, mut stamp, mut has_zone) = (rest, Stamp { offset, ..stamp }, offset.is_some());
    while let [b' ', word @ ..] = rest {
        let end = || (opt(char(':')), peek(char(' ')));
        if let Some(Ok((after, offset))) = (!has_zone).then(|| terminated(zone, end()).parse(word)) {
            (rest, stamp.offset, has_zone) = (after, offset, true);
        } else if let Some(Ok((after, year @ 1970..2100))) =
            stamp.year.is_none().then(|| terminated(year, end()).parse(word))
        {
            (rest, stamp.year) = (after, Some(year));
        } else {
            break;
        }
    }
    Ok((rest, stamp))
}

/// `+0200`, `CEST`, `UTC+02:00` or `+0200 CEST`.
#[inline]
fn zone(input: &[u8]) -> Parsed<'_, Option<i32>> {
    let name = || take_while_m_n(2, 4, |byte: u8| byte.is_ascii_uppercase()).map_opt(time::typed::logged_offset);
    let named = terminated(preceded((opt(name()), not(char('z'))), offset), opt((char(' '), name(), peek(char(' ')))));
    alt((named.map(Some), name())).parse(input)
}

fn weekday(input: &[u8]) -> Parsed<'_, ()> {
    const NAMES: [&[u8]; 7] = [b"Mon", b"Tue", b"Wed", b"Thu", b"Fri", b"Sat", b"Sun"];
    take(3usize).map_opt(|word| NAMES.contains(&word).then_some(())).parse(input)
}

#[inline]
pub(super) fn fraction(input: &[u8]) -> Parsed<'_, &[u8]> {
    preceded(alt((char('.'), char(','))), digit1).parse(input)
}

fn rfc3339(input: &[u8]) -> Parsed<'_, Stamp> {
    (year, char('-'), two_digits, char('-'), two_digits, one_of("Tt "), clock)
        .map(|(year, _, month, _, day, _, clock)| Stamp { year: Some(year), month, day, clock, offset: None })
        .parse(input)
}

fn rfc3164(input: &[u8]) -> Parsed<'_, Stamp> {
    let day = preceded(opt(char(' ')), alt((two_digits, take(1usize).map_opt(number).map(|day| day as i8))));
    (month, char(' '), day, char(' '), opt(terminated(year, char(' '))), clock)
        .map(|(month, _, day, _, year, clock)| Stamp { year, month, day, clock, offset: None })
        .parse(input)
}

fn month(input: &[u8]) -> Parsed<'_, i8> {
    const NAMES: [&[u8]; 12] =
        [b"Jan", b"Feb", b"Mar", b"Apr", b"May", b"Jun", b"Jul", b"Aug", b"Sep", b"Oct", b"Nov", b"Dec"];
    let index = |word: &[u8]| NAMES.iter().position(|name| name.eq_ignore_ascii_case(word));
    take(3usize).map_opt(index).map(|index| index as i8 + 1).parse(input)
}

fn clock(input: &[u8]) -> Parsed<'_, [i8; 3]> {
    (two_digits, char(':'), two_digits, char(':'), two_digits).map(|(h, _, m, _, s)| [h, m, s]).parse(input)
}

#[inline]
fn offset(input: &[u8]) -> Parsed<'_, i32> {
    let sign = alt((value(1, char('+')), value(-1, char('-'))));
    let numeric = (sign, two_digits, opt(preceded(opt(char(':')), two_digits))).map_opt(|(sign, hours, minutes)| {
        let minutes = minutes.unwrap_or(0);
        (hours < 24 && minutes < 60).then(|| sign * (i32::from(hours) * 3600 + i32::from(minutes) * 60))
    });
    alt((numeric, value(0, alt((char('Z'), char('z')))))).parse(input)
}

fn year(input: &[u8]) -> Parsed<'_, i16> {
    take(4usize).map_opt(number).parse(input)
}

#[inline]
fn two_digits(input: &[u8]) -> Parsed<'_, i8> {
    take(2usize).map_opt(number).map(|number| number as i8).parse(input)
}

#[inline]
fn number(digits: &[u8]) -> Option<i16> {
    digits.iter().try_fold(0, |sum, digit| digit.is_ascii_digit().then(|| sum * 10 + i16::from(digit - b'0')))
}
