//! A row's time, from its time, date, AM/PM and zone cells.

use super::columns::Columns;
use super::{DateOrder, Options};
use crate::table::Row;
use crate::time::Time;
use crate::time::typed::{self, Ambiguity, Half};
use anyhow::{Result, anyhow, bail, ensure};
use jiff::Timestamp;
use jiff::tz::TimeZone;
use std::borrow::Cow;

pub(super) fn of_row(row: &Row, columns: &Columns, options: &Options) -> Result<Time> {
    let (time, date) = (row.text(columns.time), columns.date.map(|date| row.text(date)).unwrap_or_default());
    ensure!(!time.is_empty(), "the time is empty");
    let time = with_half(&time, row, columns)?;
    let in_cell = columns.zone.map(|zone| row.text(zone)).filter(|zone| !zone.is_empty());
    let (in_cell, in_name) = (in_cell.as_deref(), columns.zone_in_name.as_deref());
    let read = in_zone(&time, &date, in_cell.or(in_name), options)?;
    if let Some((cell, name)) = in_cell.zip(in_name) {
        // Beside `Time (UTC)`, a zone may be the time's or only the sender's.
        let agrees = in_zone(&time, &date, in_name, options).is_ok_and(|other| other == read);
        ensure!(agrees, "the header says {name} and the row says {cell}. Rename the column that does not apply");
    }
    Ok(read)
}

fn in_zone(time: &str, date: &str, zone: Option<&str>, options: &Options) -> Result<Time> {
    let read = |text: &str| instant(&in_order(text, options.date_order), zone, options);
    if date.is_empty() {
        return read(time).map_err(|error| with_advice(error, options));
    }
    // Spreadsheets give a date the time of midnight.
    let date = date.trim_end_matches(" 00:00:00").trim_end_matches(" 00:00").trim_end_matches(" 0:00");
    let joined = read(&format!("{date} {time}"));
    let (Err(_), Ok(whole)) = (&joined, read(time)) else { return joined.map_err(|error| with_advice(error, options)) };
    // A whole time beside a date. That may be the day as the time writes it, or as the table's zone has it.
    let date_in = |text: &str| typed::date_in(&in_order(text, options.date_order));
    let day = date_in(date).map_err(|error| with_advice(error, options))?;
    let zone = zone.and_then(|zone| named(zone).ok()).or_else(|| options.input_zone.clone()).unwrap_or(TimeZone::UTC);
    let is_that_day = date_in(time).is_ok_and(|written| written == day)
        || zone.to_datetime(Timestamp::from_second(whole)?).date() == day;
    ensure!(
        is_that_day && (typed::half_in(date).is_none() || read(date).is_ok_and(|other| other == whole)),
        "the time is `{}`, but the date is `{}`. Correct one, or choose the time alone with {}",
        time.escape_debug(),
        date.escape_debug(),
        options.name_of("time-column")
    );
    Ok(whole)
}

/// The time with the AM or PM that stands in a cell of its own.
fn with_half<'a>(time: &'a str, row: &Row, columns: &Columns) -> Result<Cow<'a, str>> {
    let Some(column) = columns.half else {
        // Under another name, `PM` may as well be a country or somebody's initials. So it is not
        // applied, but where it would move the time by twelve hours, the row is refused.
        let half = (0..row.width()).find_map(|column| typed::half(&row.text(column)));
        let is_noon = || time.split_once(':').is_some_and(|(before, _)| before.ends_with("12"));
        if let Some(half) =
            half.filter(|&half| typed::half_in(time) == Some(Half::Either) && (half == Half::Am) == is_noon())
        {
            let name = if half == Half::Am { "AM" } else { "PM" };
            bail!("another cell says {name}. Name its column `AM/PM` if that is the time's, or else remove it");
        }
        return Ok(time.into());
    };
    let cell = row.text(column);
    match (typed::half_in(time), typed::half(&cell)) {
        (Some(Half::Either), Some(_)) => Ok(format!("{time} {cell}").into()),
        (Some(Half::Either), None) => bail!("the AM/PM cell says neither. Write AM or PM there"),
        (Some(own), Some(half)) if own != half => bail!("`{}` is not {cell}. Correct one", time.escape_debug()),
        _ => Ok(time.into()),
    }
}

fn named(zone: &str) -> Result<TimeZone> {
    // Spreadsheets drop the plus of `+2`.
    let is_hours = zone.len() <= 2 && zone.bytes().all(|byte| byte.is_ascii_digit());
    typed::zone_of_one_time(&if is_hours { Cow::from(format!("+{zone}")) } else { zone.into() })
}

/// The text's own offset comes first, then the table's `zone`, then the user's.
fn instant(text: &str, zone: Option<&str>, options: &Options) -> Result<Time> {
    let Some(zone) = zone else { return typed::recorded(text, options.input_zone.as_ref()) };
    typed::recorded(text, None).or_else(|_| {
        let named = named(zone)?;
        if zone.len() <= 4 && zone.bytes().all(|byte| byte.is_ascii_alphabetic()) {
            // `CET` on a day in summer could mean two offsets, in a column as much as after a time.
            typed::recorded(&format!("{text} {zone}"), None)
        } else {
            typed::recorded(text, Some(&named))
        }
    })
}

/// Turns a leading `03/04/2026` into year, month and day.
fn in_order(text: &str, order: Option<DateOrder>) -> Cow<'_, str> {
    let reordered = |order| {
        let mut parts = text.splitn(3, ['/', '.', '-']);
        let (first, second, rest) = (parts.next()?, parts.next()?, parts.next()?);
        let (year, rest) = rest.split_at(rest.find(|letter: char| !letter.is_ascii_digit()).unwrap_or(rest.len()));
        let (day, month) = if order == DateOrder::Dmy { (first, second) } else { (second, first) };
        let (day, month): (u8, u8) = (day.parse().ok()?, month.parse().ok()?);
        (year.len() == 4).then(|| format!("{year}-{month:02}-{day:02}{rest}"))
    };
    order.and_then(reordered).map_or(text.into(), Cow::from)
}

fn with_advice(error: anyhow::Error, options: &Options) -> anyhow::Error {
    match Ambiguity::of(&error) {
        Some(Ambiguity::NoZone) => anyhow!("{error}. Add one, a `zone` column, or {}", options.name_of("input-zone")),
        Some(Ambiguity::DateOrder(_)) => anyhow!("{error}, or give {}", options.name_of("date-order")),
        _ => error,
    }
}
