//! A row's time, from its time, date and zone cells.

use super::columns::Columns;
use super::{DateOrder, Options};
use crate::table::Row;
use crate::time::{Time, typed};
use anyhow::{Result, anyhow, ensure};
use jiff::tz::TimeZone;
use std::borrow::Cow;

pub(super) fn of_row(row: &Row, columns: &Columns, options: &Options) -> Result<Time> {
    let (time, date) = (row.text(columns.time), columns.date.map(|date| row.text(date)).unwrap_or_default());
    ensure!(!time.is_empty(), "the time is empty");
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
    // A whole time beside a bare date, such as the day on which the notice came.
    let alone = |error| read(time).ok().filter(|_| !date.contains(':') && read(date).is_err()).ok_or(error);
    joined.or_else(alone).map_err(|error| with_advice(error, options))
}

/// The text's own offset comes first, then the table's `zone`, then the user's.
fn instant(text: &str, zone: Option<&str>, options: &Options) -> Result<Time> {
    let Some(zone) = zone else { return typed::recorded(text, options.input_zone.as_ref()) };
    typed::recorded(text, None).or_else(|_| {
        // Spreadsheets drop the plus of `+2`.
        let is_hours = zone.len() <= 2 && zone.bytes().all(|byte| byte.is_ascii_digit());
        let named: TimeZone = typed::zone(&if is_hours { Cow::from(format!("+{zone}")) } else { zone.into() })?;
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
    match error.to_string() {
        said if said.ends_with("no offset or zone") => {
            anyhow!("{said}. Add one, a `zone` column, or {}", options.name_of("input-zone"))
        }
        said if said.ends_with("YYYY-MM-DD") => anyhow!("{said}, or give {}", options.name_of("date-order")),
        _ => error,
    }
}
