//! A row's time, from its time, date, AM/PM and zone cells.

use super::columns::{Columns, without_midnight};
use super::options::{DateOrder, Options, Setting};
use crate::table::Row;
use crate::time::Time;
use crate::time::typed::{self, Ambiguity, Half};
use anyhow::{Result, bail, ensure};
use jiff::Timestamp;
use jiff::tz::TimeZone;
use std::borrow::Cow;

pub(super) fn of_row(row: &Row, columns: &Columns, options: &Options) -> Result<Time> {
    let cell = |column: Option<usize>| column.map(|column| row.text(column)).unwrap_or_default();
    let (time, date) = (cell(columns.chosen.time_column), cell(columns.chosen.date_column));
    ensure!(!time.is_empty(), "the time is empty");
    let time = with_half(&time, row, columns)?;
    let in_cell = Some(cell(columns.chosen.zone_column)).filter(|zone| !zone.is_empty());
    let (in_cell, in_name) = (in_cell.as_deref(), columns.zone_in_name.as_deref());
    let read = in_zone(&time, &date, in_cell.or(in_name), options)?;
    if let Some((cell, name)) = in_cell.zip(in_name) {
        // Beside `Time (UTC)`, a zone may be the time's or only the sender's.
        let agrees = in_zone(&time, &date, in_name, options).is_ok_and(|other| other == read);
        ensure!(agrees, "the header says {name} and the row says {cell}. Rename the column that does not apply");
    }
    let differs = |hint: &&String| !in_zone(&time, &date, Some(hint), options).is_ok_and(|other| other == read);
    if in_cell.or(in_name).is_none()
        && let Some(hint) = columns.zone_hints.iter().find(differs)
    {
        let start =
            format!("the header or title seems to say {hint}, which is not the zone given. Correct what it says, or");
        bail!(options.doubt(start, Setting::InputZone));
    }
    Ok(read)
}

/// A time that stands by itself.
pub(super) fn of_text(time: &str, options: &Options) -> Result<Time> {
    in_zone(time, "", None, options)
}

fn in_zone(time: &str, date: &str, zone: Option<&str>, options: &Options) -> Result<Time> {
    let read = |text: &str| instant(&in_order(text, options.date_order), zone, options);
    if date.is_empty() {
        return read(time).map_err(|error| with_advice(error, time, options));
    }
    let date = without_midnight(date);
    let joined = read(&format!("{date} {time}"));
    let (Err(_), Ok(whole)) = (&joined, read(time)) else {
        return joined.map_err(|error| with_advice(error, date, options));
    };
    // A whole time beside a date. That may be the day as the time writes it, or as the table's zone has it.
    let date_in = |text: &str| typed::date_in(&in_order(text, options.date_order));
    let day = date_in(date).map_err(|error| with_advice(error, date, options))?;
    let zone = zone.and_then(|zone| named(zone).ok()).or_else(|| options.input_zone.clone()).unwrap_or(TimeZone::UTC);
    let is_that_day = date_in(time).is_ok_and(|written| written == day)
        || zone.to_datetime(Timestamp::from_second(whole)?).date() == day;
    if !is_that_day || (typed::half_in(date).is_some() && !read(date).is_ok_and(|other| other == whole)) {
        let (time, date) = (time.escape_debug(), date.escape_debug());
        let start = format!(
            "the time is `{time}`, but the date is `{date}`. Correct one. For the time alone, the date is `none`:"
        );
        bail!(options.doubt(start, Setting::DateColumn));
    }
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

/// Turns a leading `03/04/2026`, `03/04/26` or `03-Apr-26` into year, month and day.
pub fn in_order(text: &str, order: Option<DateOrder>) -> Cow<'_, str> {
    let reordered = |order| {
        let mut parts = text.splitn(3, ['/', '.', '-']);
        let (first, second, rest) = (parts.next()?, parts.next()?, parts.next()?);
        let (year, rest) = rest.split_at(rest.find(|letter: char| !letter.is_ascii_digit()).unwrap_or(rest.len()));
        let (day, month) = if order == DateOrder::Dmy { (first, second) } else { (second, first) };
        let is_month = month.parse::<u8>().is_ok() || (year.len() == 2 && month.chars().all(char::is_alphabetic));
        let century = [(4, ""), (2, "20")].into_iter().find(|&(digits, _)| digits == year.len())?.1;
        (is_month && day.parse::<u8>().is_ok()).then(|| format!("{century}{year}-{month}-{day}{rest}"))
    };
    order.and_then(reordered).map_or(text.into(), Cow::from)
}

/// `dated` is the text that has the date.
fn with_advice(error: anyhow::Error, dated: &str, options: &Options) -> anyhow::Error {
    let is_read_in = |order| typed::date_in(&in_order(dated, Some(order))).is_ok();
    let lacks_order = options.date_order.is_none()
        && typed::date_in(dated).is_err()
        && (is_read_in(DateOrder::Dmy) || is_read_in(DateOrder::Mdy));
    match Ambiguity::of(&error) {
        Some(Ambiguity::NoZone) => {
            options.doubt(format!("{error}. Add one, a `zone` column, or"), Setting::InputZone).into()
        }
        Some(Ambiguity::DateOrder(_)) => options.doubt(format!("{error}, or"), Setting::DateOrder).into(),
        _ if lacks_order => options.doubt(format!("{error}, or"), Setting::DateOrder).into(),
        _ => error,
    }
}
