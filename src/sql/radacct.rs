//! A row of FreeRADIUS's table `radacct`: one session.

use super::columns::Column;
use super::entry::{self, Entry, Named};
use super::layout::{Layout, REAL_TIME};
use crate::lease::text::excerpt;
use crate::lease::{Action, Mac, Resource};
use crate::table::Row;
use crate::time::{self, DAY, MINUTE, Time};
use anyhow::{Result, anyhow, ensure};
use ipnet::IpNet;
use jiff::tz::{AmbiguousOffset, TimeZone};

/// Adds what the session holds.
pub(super) fn resources(layout: &Layout, row: &Row, named: &mut Vec<Named>) {
    for column in [Column::Ip, Column::Ipv6, Column::FramedPrefix, Column::DelegatedPrefix] {
        let Some(text) = layout.value(row, column) else { continue };
        let can_be_held = |it: &Resource| it.net().is_some_and(|net| Resource::can_be_held(net.addr()));
        match Resource::read(text.as_bytes()) {
            Some(resource) if named.iter().flatten().any(|&other| other == resource) => {}
            Some(resource) => named.extend(Some(resource).filter(can_be_held).map(Ok)),
            // Too wide to be anybody's.
            None if text.parse::<IpNet>().is_ok() => {}
            None => {
                named.push(Err(anyhow!("the {} `{}` is not an address", layout.columns.name(column), excerpt(&text))))
            }
        }
    }
}

pub(super) fn entry<'r>(layout: &Layout, row: &'r Row) -> Result<Entry<'r>> {
    let [starts, updates, stops] = [Column::Start, Column::Confirmed, Column::Stop].map(|it| readings(layout, row, it));
    let (mut starts, updates, stops) = (starts?, updates?, stops?);
    let seconds = |column| layout.value(row, column).and_then(|text| text.parse::<u32>().ok()).map(Time::from);
    let (length, ends) = (seconds(Column::Length), if stops.is_empty() { &updates } else { &stops });
    ensure!(starts.iter().chain(ends).all(|&time| time <= layout.now + DAY), "it is over 24 hours ahead of the clock");
    // A NAS may have learned the time since the session began.
    if starts.is_empty() {
        starts.extend(ends.iter().filter_map(|end| Some(end - length?)).filter(|&start| start >= REAL_TIME));
    }
    let ends = if ends.is_empty() { &starts } else { ends };
    let mut spans = Vec::from_iter(starts.iter().flat_map(|&start| ends.iter().map(move |&end| (start, end))));
    if spans.len() > 1 {
        spans.retain(|&(start, end)| start <= end && length.is_none_or(|it| (end - start - it).abs() <= MINUTE));
    }
    let [(start, end)] = spans[..] else {
        return Ok(Entry::bare(starts.first().copied().unwrap_or(0), Action::Undated(stops.last().copied())));
    };
    ensure!(start <= end || stops.is_empty(), "the session stops before it starts");
    let update = updates.iter().copied().find(|&update| start <= update);
    let cause = layout.value(row, Column::Cause);
    let action = match cause.as_deref() {
        // Before version 3, only the session time showed an update.
        _ if stops.is_empty() && layout.columns.place(Column::Confirmed).is_none() => {
            entry::logged(start, start + length.unwrap_or(0), None)
        }
        _ if stops.is_empty() => entry::logged(start, start.max(end), None),
        // The stop is when the NAS came back. PostgreSQL's query writes that over the last update too, which leaves
        // only the interval before it.
        Some("NAS-Reboot") => {
            let first_update = (start + seconds(Column::Interval).unwrap_or(0)).min(end);
            entry::logged(start, update.filter(|&update| update < end).unwrap_or(first_update), Some(end))
        }
        // SQLite's query gives a reboot no cause.
        None => entry::logged(start, update.unwrap_or(start), Some(end)),
        // A job that closes stale sessions writes its own time as the stop.
        Some(cause) if cause == "Stale-Session" || length.is_some_and(|length| start + length + MINUTE < end) => {
            entry::logged(start, update.filter(|&update| update < end).unwrap_or(start), Some(end))
        }
        Some(_) => entry::whole(end),
    };
    let mut entry = Entry::named(layout, row, start, action)?;
    // It may also be a telephone number, or the address of a tunnel's far end.
    entry.mac = layout.value(row, Column::Mac).and_then(|text| Mac::parse(text.as_bytes()));
    Ok(entry)
}

/// The times that a cell may stand for, in order: two in the repeated hour, and none from a clock that was never set.
fn readings(layout: &Layout, row: &Row, column: Column) -> Result<Vec<Time>> {
    let is_unset = |text: &str| ["0000-00-00", "1969-", "1970-"].iter().any(|unset| text.starts_with(unset));
    let Some(text) = layout.value(row, column).filter(|text| !is_unset(text)) else { return Ok(Vec::new()) };
    let zone = layout.options.zone.as_ref();
    let both = || {
        let as_if_utc = layout.time_in(&text, column, Some(&TimeZone::UTC)).ok()?;
        match zone?.to_ambiguous_timestamp(TimeZone::UTC.to_datetime(time::timestamp(as_if_utc))).offset() {
            AmbiguousOffset::Fold { before, after } => {
                Some([before, after].map(|it| as_if_utc - Time::from(it.seconds())))
            }
            _ => None,
        }
    };
    match layout.time_in(&text, column, zone) {
        Ok(time) => Ok(Vec::from_iter((time >= REAL_TIME).then_some(time))),
        Err(why) => both().map(Vec::from).ok_or(why),
    }
}
