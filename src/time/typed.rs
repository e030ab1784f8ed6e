//! Times and lengths of time as people type and paste them.
//!
//! Nothing is guessed: text that could mean two times gets a message that says so.

pub use super::calendar::{Half, Shape, logged_offset};
pub use super::error::Ambiguity;

use super::error::{EXAMPLES, about, quoted};
use super::{DAY, Span, Time, calendar};
use anyhow::{Result, anyhow, bail, ensure};
use jiff::SpanRelativeTo;
use jiff::civil::Date;
use jiff::tz::TimeZone;

/// One second. `zone` is for text that names none; without it such text is refused.
pub fn instant(text: &str, zone: Option<&TimeZone>, now: Time) -> Result<Time> {
    let span = span(text, zone, now)?;
    ensure!(
        span.from == span.to,
        "`{}` is a whole day, in which an address can change hands. Add the time of day",
        quoted(text)
    );
    Ok(span.from)
}

/// One second, as a file has it. There, `2h ago` counts from a moment that is not known.
pub fn recorded(text: &str, zone: Option<&TimeZone>) -> Result<Time> {
    let is_relative = relative(bare(text), 0).is_some() || named_day(bare(text)).is_some();
    ensure!(!is_relative, "`{}` counts from when it was written. Write the date and time", quoted(text));
    instant(text, zone, 0)
}

/// One second or, for a bare date or `yesterday`, the whole of that day.
pub fn span(text: &str, zone: Option<&TimeZone>, now: Time) -> Result<Span> {
    let read = || {
        ensure!(text.len() <= 200, "is too long to be a time");
        let text = bare(text);
        if let Some((days_back, rest)) = named_day(text) {
            let today = zone.ok_or(Ambiguity::NoZone)?.to_datetime(super::timestamp(now)).date();
            let day = today.saturating_sub(jiff::Span::new().days(days_back));
            return calendar::read(&format!("{day} {rest}"))?.resolve(zone);
        }
        match relative(text, now).or_else(|| unix(text)) {
            Some(time) => time.map(Span::at),
            None => calendar::read(text)?.resolve(zone),
        }
    };
    let span = read().map_err(|why| about(text, why))?;
    ensure!(span.to >= 0 && span.from < 253_370_764_800, "`{}` is not between the years 1970 and 9998", quoted(text));
    Ok(span)
}

/// `90s`, `15m`, `2h`, `365d` or `1 week`. A bare number is seconds.
pub fn length(text: &str) -> Result<Time> {
    let wrong = || anyhow!("`{}` is not a length of time, such as 90s, 15m, 2h or 365d", quoted(text));
    if let Ok(seconds) = text.trim().parse::<u32>() {
        return Ok(seconds.into());
    }
    // `6M` is months to some and minutes to others.
    ensure!(!text.trim().ends_with('M'), "`{}` could be minutes or months: write it with m, or in days", quoted(text));
    let span: jiff::Span = text.trim().to_lowercase().parse().map_err(|_| wrong())?;
    ensure!(
        span.get_years() == 0 && span.get_months() == 0,
        "months and years differ in length: write `{}` in days, such as 365d",
        quoted(text)
    );
    let seconds = span.to_duration(SpanRelativeTo::days_are_24_hours()).map_err(|_| wrong())?.as_secs();
    (0..=200 * 365 * DAY).contains(&seconds).then_some(seconds).ok_or_else(wrong)
}

/// A zone for times of any season: `Europe/Copenhagen`, `UTC`, `+02:00`, `UTC-5`, or an abbreviation that holds all year.
pub fn zone(text: &str) -> Result<TimeZone> {
    if let Some((offset, zone)) = calendar::seasonal(text.trim()) {
        bail!(
            "`{}` holds for only part of the year. Name the place, such as {zone}, or write the offset, {offset}",
            quoted(text)
        );
    }
    zone_of_one_time(text)
}

/// The zone that stands beside a time, where `PST` or `CEST` will do.
pub fn zone_of_one_time(text: &str) -> Result<TimeZone> {
    let text = text.trim();
    // The database has `CET` and the like as zones with summer time, which is what a log's zone means.
    if let Ok(zone) = TimeZone::get(text).or_else(|_| TimeZone::get(&text.replace(' ', "_")))
        && !zone.is_unknown()
    {
        return Ok(zone);
    }
    let offset = calendar::offset(text).map_err(|why| about(text, why))?;
    offset
        .map(TimeZone::fixed)
        .ok_or_else(|| anyhow!("`{}` is not a zone, such as Europe/Copenhagen, UTC or +02:00", quoted(text)))
}

/// The date as `text` writes it, whatever its zone.
pub fn date_in(text: &str) -> Result<Date> {
    calendar::read(bare(text)).map(|written| written.date).map_err(|why| about(text, why))
}

/// What `text` is written as, if it is a date, a time of day or both.
pub fn shape(text: &str) -> Option<Shape> {
    (text.len() <= 200).then(|| calendar::shape(bare(text)))?
}

/// The half of the day that `text` gives. `None` if it has no time of day.
pub fn half_in(text: &str) -> Option<Half> {
    calendar::half_in(bare(text))
}

/// `AM` or `p.m.`, and nothing else.
pub fn half(text: &str) -> Option<Half> {
    calendar::half(text)
}

/// Without what is pasted along with a time.
fn bare(text: &str) -> &str {
    let text = text.trim().trim_matches(['[', ']', '"', '\'']).trim();
    // Only these, since another label may name a zone.
    let labels = ["Date", "Arrival-Date", "Received-Date", "Delivery-Date", "Resent-Date", "Sent", "Time", "Timestamp"];
    let labelled = text.split_once(':').filter(|(label, _)| labels.iter().any(|one| one.eq_ignore_ascii_case(label)));
    labelled.map_or(text, |(_, time)| time.trim())
}

fn relative(text: &str, now: Time) -> Option<Result<Time>> {
    if text.eq_ignore_ascii_case("now") {
        return Some(Ok(now));
    }
    let ago = length(text.strip_suffix("ago").filter(|length| length.contains(char::is_alphabetic))?);
    Some(ago.map(|ago| now - ago).map_err(|_| anyhow!("is not a time. Write it as `90m ago`, `2h ago` or `3d ago`")))
}

/// For `today` or `yesterday 14:30`: how many days back that is, and what follows the word.
fn named_day(text: &str) -> Option<(i8, &str)> {
    let (word, rest) = text.split_once([' ', ',']).unwrap_or((text, ""));
    let mut days = [(0, "today"), (1, "yesterday")].into_iter();
    days.find(|(_, name)| name.eq_ignore_ascii_case(word)).map(|(days_back, _)| (days_back, rest))
}

fn unix(text: &str) -> Option<Result<Time>> {
    let (marked, text) = text.strip_prefix('@').map_or((false, text), |rest| (true, rest));
    let (whole, fraction) = text.split_once('.').unwrap_or((text, "0"));
    let is_digits = |text: &str| !text.is_empty() && text.bytes().all(|byte| byte.is_ascii_digit());
    let number: Time = whole.parse().ok().filter(|_| is_digits(whole) && is_digits(fraction))?;
    Some(match whole.len() {
        9 | 10 => Ok(number),
        ..=10 if marked || number == 0 => Ok(number),
        13 => Ok(number / 1000),
        _ => Err(anyhow!("could be a date, Unix seconds or a spreadsheet's day number. {EXAMPLES}")),
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    /// 2011-06-17T06:25:00Z
    const THEN: Time = 1_308_291_900;

    fn read(text: &str) -> Result<Time> {
        instant(text, Some(&zone("Europe/Copenhagen")?), THEN + 7200)
    }

    #[test]
    fn one_time_in_every_usual_form() {
        let forms = [
            "1308291900",
            "@1308291900",
            "1308291900.75",
            "1308291900123",
            "2011-06-17T06:25:00Z",
            "2011-06-17t08:25:00.999+02:00",
            "2011-06-17 08:25 +0200",
            "2011-06-17 08:25",
            "2011/06/17 8:25",
            "2011-06-17 06:25:00 UTC",
            "2011-06-17 08:25:00+02",
            "2011-06-17 08:25 UTC+2",
            "2011-06-17 08:25 CEST",
            "2011-06-17 07:25 CET+0100",
            "2011-06-17 02:25 America/New_York",
            "2011-06-17T08:25:00+02:00[Europe/Copenhagen]",
            "2011-06-17T06:25:00Z[Europe/Copenhagen]",
            "2011-06-17 08:25:00 +0200 CEST",
            "2011-06-17 01:25:00 -0500 CDT",
            "Fri, 17 Jun 2011 08:25:00 +0200",
            "Date: Fri, 17 Jun 2011 08:25:00 +0200 (CEST)",
            "Arrival-Date: Fri, 17 Jun 2011 06:25:00 +0000",
            "17 Jun 2011 02:25 EDT",
            "[17/Jun/2011:08:25:00 +0200]",
            "Fri Jun 17 06:25:00 UTC 2011",
            "June 17, 2011 8:25 AM",
            "17-Jun-2011 08:25",
            "17/06/2011 08:25",
            "6/17/2011 8:25:00 am",
            "17.06.2011 08:25",
            "6/16/2011 11:25 PM PDT",
            "20110617T062500Z",
            "Fri Jun 17 2011 08:25:00 GMT+0200 (Central European Summer Time)",
            "2011-06-17\u{a0}08:25",
            "08:25 2011-06-17",
            "08:25 17-06-2011",
            "Fri Jun 17 01:25:00 -05 2011",
            "2h ago",
            "120 minutes ago",
            "2011-06-17 01:25 \u{2212}05:00",
            "2011-06-17 08:25:00,5",
            "2011-06-17T01:25-05:00",
            "2011-06-17 01:25:00-05:00",
            "2011-06-17 01:25-0500",
            "2011-06-17 03:55 -02:30",
            "2011-06-17 12:10+05:45",
        ];
        for text in forms {
            assert_eq!(read(text).map_err(|error| error.to_string()), Ok(THEN), "{text}");
        }
    }

    #[test]
    fn what_could_mean_two_things_says_so() {
        let cases = [
            ("03/04/2026 10:00", "could be 3 April or 4 March"),
            ("03/04/2026", "could be 3 April or 4 March"),
            ("2011-06-17", "whole day"),
            ("2011-10-30 02:30", "happened twice"),
            ("2011-03-27 02:30", "does not exist"),
            ("2011-06-17 08:25 IST", "more than one zone"),
            ("2011-06-17 08:25 CET", "summer time"),
            ("2011-06-17 08:25 CEST +0000", "two zones"),
            ("2011-06-17T06:25:00Z+02:00", "two zones"),
            ("2011-06-17 08:25 Europe/Copenhagen UTC", "two zones"),
            ("Jun 17 08:25:00", "no year"),
            ("17/06/11 08:25", "four digits"),
            ("20110617", "could be a date"),
            ("Sat, 17 Jun 2011 08:25:00 +0200", "wrong day of the week"),
            ("2011-02-30 10:00", "no such date"),
            ("2011-06-17 08:25 +0200 +0300", "not a time"),
            ("2011-06-17 07:10-07:25", "could be a range"),
            ("2011-06-17 07:00-08:00 UTC", "could be a range"),
            ("2011-06-17 23:30-0:00", "could be a range"),
            ("2011-06-17 07:05-10", "could be a range"),
            ("June 17, 2011 7:10am-8:00", "could be a range"),
            ("2011-06-17T07:10-07:25", "not a time"),
            ("2011-06-17 07:10:00-07:30", "not a time"),
            ("2011-06-17 12:10 -13:00", "not a time"),
            ("UTC-Date: 2011-06-17 06:25", "not a time"),
            ("yesterday-ish", "not a time"),
        ];
        for (text, cause) in cases {
            let said = read(text).unwrap_err().to_string();
            assert!(said.contains(cause), "{text}: {said}");
        }
        assert!(instant("2011-06-17 08:25", None, 0).unwrap_err().to_string().contains("no offset or zone"));
    }

    #[test]
    fn a_bare_date_is_its_whole_day() {
        let day = span("2011-10-30", Some(&zone("Europe/Copenhagen").unwrap()), 0).unwrap();
        assert_eq!((super::super::utc(day.from).as_str(), day.to - day.from + 1), ("2011-10-29T22:00:00Z", 25 * 3600));
    }

    #[test]
    fn yesterday_goes_by_the_calendar_of_the_zone() {
        // At THEN, it is still 16 June there.
        let zone = zone("America/Los_Angeles").unwrap();
        let read = |text| span(text, Some(&zone), THEN).unwrap();
        for (named, dated) in
            [("yesterday", "15 Jun 2011"), ("Today", "2011-06-16"), ("yesterday at 2:30 pm", "2011-06-15 14:30")]
        {
            assert_eq!(read(named), read(dated), "{named}");
        }
        assert!(recorded("today 14:30", Some(&zone)).unwrap_err().to_string().contains("when it was written"));
    }

    #[test]
    fn only_a_zone_with_one_offset_is_named_by_it() {
        let zones = [zone("+02:00").unwrap(), TimeZone::posix("CET-1CEST,M3.5.0,M10.5.0/3").unwrap()];
        assert_eq!(zones.each_ref().map(super::super::zone_name), ["UTC+02", "the system's zone"]);
    }

    #[test]
    fn the_name_of_one_season_is_no_zone() {
        for (name, advice) in [
            ("PST", "America/Los_Angeles, or write the offset, -08"),
            ("pdt", "America/Los_Angeles, or write the offset, -07"),
            ("EST", "America/New_York"),
            ("MST", "America/Denver"),
            ("AEST", "Australia/Sydney"),
            ("CEST", "Europe/Paris"),
        ] {
            assert!(zone(name).unwrap_err().to_string().contains(advice), "{name}");
        }
        for (name, clock) in [("CET", "08:25"), ("JST", "15:25"), ("PST8PDT", "23:25"), ("-08", "22:25")] {
            let time = instant(&format!("2011-06-17 {clock}"), Some(&zone(name).unwrap()), 0).unwrap();
            assert_eq!(time % DAY, THEN % DAY, "{name}");
        }
    }

    #[test]
    fn lengths() {
        assert_eq!(
            ["90", "15m", "2h", "365d", "1 week"].map(|text| length(text).unwrap()),
            [90, 900, 7200, 365 * DAY, 7 * DAY]
        );
        assert!(["1y", "-5m", "soon", "", "6M"].iter().all(|text| length(text).is_err()));
    }
}
