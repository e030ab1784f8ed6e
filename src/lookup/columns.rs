//! Finding the address, the time and the zone among a table's columns.

use super::Options;
use crate::lease::text;
use crate::query::Subject;
use crate::table::{BadTable, Row, words};
use crate::time::typed::{self, Ambiguity};
use jiff::tz::TimeZone;

const IP: [&str; 8] = ["ip", "ips", "ipv4", "ipv6", "ipaddress", "ipaddr", "srcip", "sourceip"];
/// Names that count only where no column says `ip`.
const ADDRESS: [&str; 7] = ["address", "addr", "src", "source", "srcaddr", "sourceaddress", "host"];
const OTHER_END: [&str; 5] = ["dst", "dest", "destination", "target", "victim"];
const TIME: [&str; 8] = ["time", "timestamp", "datetime", "ts", "when", "epoch", "unixtime", "seen"];
const DATE: [&str; 2] = ["date", "day"];
const HALF: [&str; 3] = ["ampm", "meridiem", "meridian"];
const ZONE: [&str; 4] = ["zone", "timezone", "tz", "offset"];

#[derive(Clone, Debug)]
pub(super) struct Columns {
    pub address: usize,
    pub time: usize,
    pub date: Option<usize>,
    /// AM or PM.
    pub half: Option<usize>,
    pub zone: Option<usize>,
    /// As in `Time (UTC)`.
    pub zone_in_name: Option<String>,
}

/// Why a row is no header. With an address column, it was probably meant as one.
pub(super) struct NoHeader {
    pub has_address: bool,
    pub why: BadTable,
}

impl Columns {
    /// From the first `width` names of a header.
    pub fn by_name(header: &Row, width: usize, options: &Options) -> Result<Columns, NoHeader> {
        let names: Vec<Vec<String>> = (0..width).map(|column| words(&header.text(column))).collect();
        let has = |column: usize, any: &[&str]| names[column].iter().any(|word| any.contains(&word.as_str()));
        let option = |what: &str| options.name_of(&format!("{what}-column"));
        let pick = |what: &str, given: &Option<String>, fits: &dyn Fn(usize) -> bool| {
            let fits =
                |&column: &usize| given.as_ref().map_or_else(|| fits(column), |name| words(name) == names[column]);
            let shown = |column: usize| text::shown_bytes(header.text(column).as_bytes());
            match ((0..width).filter(fits).collect::<Vec<_>>().as_slice(), given) {
                ([], Some(name)) => Err(format!("no column is named `{}`", name.escape_debug())),
                ([], None) => Ok(None),
                (&[column], _) => Ok(Some(column)),
                (&[first, second, ..], _) => Err(format!(
                    "both `{}` and `{}` could hold the {what}. Rename one, or choose with {}",
                    shown(first),
                    shown(second),
                    option(what)
                )),
            }
        };
        let lacks = |what| format!("no header names a column `{what}`. Add one, or choose with {}", option(what));

        // `ip_port` is a port, and `IP:port` an address with one.
        let is_pair = |column| header.text(column).contains([':', '/', '&', '+']) || has(column, &["and", "with"]);
        let is_port = |column| has(column, &["port"]) && !is_pair(column);
        let is_ip = |column| has(column, &IP) && !has(column, &OTHER_END) && !is_port(column);
        let any_ip = (0..width).any(is_ip);
        let is_address = |column: usize| match any_ip {
            true => is_ip(column),
            false => ADDRESS.contains(&names[column].concat().as_str()),
        };
        let address = pick("ip", &options.ip_column, &is_address);
        let has_address = address != Ok(None) && width > 1;
        let columns = || {
            let address = address?.ok_or_else(|| lacks("ip"))?;
            let holds_zone = |column| column != address && has(column, &ZONE);
            let is_time = |column| column != address && !holds_zone(column) && has(column, &TIME);
            // A time that the user names stands alone, unless a date is named too.
            let is_date =
                |column| options.time_column.is_none() && column != address && !is_time(column) && has(column, &DATE);
            let time = pick("time", &options.time_column, &is_time)?;
            let date = pick("date", &options.date_column, &is_date)?;
            let zone = pick("zone", &options.zone_column, &|column| holds_zone(column) && Some(column) != time)?;
            let (time, date) =
                time.map(|time| (time, date)).or(date.map(|date| (date, None))).ok_or_else(|| lacks("time"))?;
            let mut zones = [time].into_iter().chain(date).flat_map(|column| zones_in(&header.text(column)));
            let zone_in_name = zones.next();
            if let Some((one, other)) =
                zone_in_name.as_ref().and_then(|one| Some((one, zones.find(|other| differ(one, other))?)))
            {
                return Err(format!(
                    "the header names two zones, {one} and {other}. Name one in their place, such as Europe/London"
                ));
            }
            let is_half = |&column: &usize| has(column, &HALF) || (has(column, &["am"]) && has(column, &["pm"]));
            let halves: Vec<usize> = (0..width).filter(|&column| column != time).filter(is_half).collect();
            if halves.len() > 1 {
                return Err("several columns are named AM/PM. Rename those that are not the time's".into());
            }
            Ok(Columns { address, time, date, half: halves.first().copied(), zone, zone_in_name })
        };
        columns().map_err(|why| NoHeader { has_address, why: BadTable(why) })
    }

    /// From the first row of a table without a header, if only one reading fits.
    pub fn by_content(row: &Row) -> Option<Columns> {
        let all = |fits: &dyn Fn(&str) -> bool| -> Vec<usize> {
            (0..row.width()).filter(|&column| fits(&row.text(column))).collect()
        };
        // `Some(true)` for a date with a time of day, and `Some(false)` for a date alone.
        let reads = |text: &str| match typed::span(text, Some(&TimeZone::UTC), 0) {
            Ok(span) => Some(span.from == span.to),
            Err(error) => matches!(Ambiguity::of(&error), Some(Ambiguity::DateOrder(_))).then(|| text.contains(':')),
        };
        let is_clock = |text: &str| text.contains(':') && reads(&format!("2000-01-01 {text}")) == Some(true);
        let zones = all(&|text| !text.is_empty() && is_zone(text));
        let clocks: Vec<usize> = all(&is_clock).into_iter().filter(|column| !zones.contains(column)).collect();
        let (instants, dates) = (all(&|text| reads(text) == Some(true)), all(&|text| reads(text) == Some(false)));
        let (time, date) = match (&instants[..], &dates[..], &clocks[..]) {
            (&[time], [], []) => (time, None),
            ([], &[date], &[time]) => (time, Some(date)),
            _ => return None,
        };
        let (&[address], [] | [_]) = (&all(&|text| Subject::address(text).is_ok())[..], &zones[..]) else {
            return None;
        };
        let half = Some(time + 1).filter(|&next| typed::half(&row.text(next)).is_some());
        Some(Columns { address, time, date, half, zone: zones.first().copied(), zone_in_name: None })
    }

    /// Whether the two would read a row alike.
    pub fn agree(&self, other: &Columns) -> bool {
        let indexes = |columns: &Columns| (columns.address, columns.time, columns.date, columns.half, columns.zone);
        let zones_agree = match (&self.zone_in_name, &other.zone_in_name) {
            (Some(one), Some(other)) => !differ(one, other),
            (one, other) => one == other,
        };
        indexes(self) == indexes(other) && zones_agree
    }

    /// A name for a column that has none.
    pub fn name_for(&self, column: usize) -> String {
        let known = [
            (Some(self.address), "ip"),
            (Some(self.time), "time"),
            (self.date, "date"),
            (self.half, "am_pm"),
            (self.zone, "zone"),
        ];
        let known = known.iter().find(|(index, _)| *index == Some(column));
        known.map_or_else(|| format!("column_{}", column + 1), |(_, name)| (*name).into())
    }
}

/// An abbreviation with several meanings counts. Otherwise it would be passed over, and the times read in another zone.
fn is_zone(text: &str) -> bool {
    let is_shared = |error| matches!(Ambiguity::of(&error), Some(Ambiguity::SharedAbbreviation(_)));
    typed::zone_of_one_time(text).map_or_else(is_shared, |_| true)
}

fn differ(one: &str, other: &str) -> bool {
    let is_utc = |zone: &str| ["utc", "gmt", "z"].contains(&zone.to_lowercase().as_str());
    !(one.eq_ignore_ascii_case(other) || (is_utc(one) && is_utc(other)))
}

/// The zones in a name such as `Time (UTC+2)`, `time_utc`, `Time Europe/Oslo` or `Time (GMT/BST)`.
fn zones_in(name: &str) -> Vec<String> {
    let fits = |part: &str| (part.len() <= 4 || part.contains(['/', '+', '-'])) && is_zone(part);
    let name = name.replace(['\u{2212}', '\u{2013}'], "-");
    let lower = name.to_ascii_lowercase();
    if let Some(after) = lower.find("utc").or_else(|| lower.find("gmt")).map(|start| &lower[start + 3..]) {
        // What follows may be an offset. One that cannot be read must not pass for UTC itself.
        let after = after.split([')', ']', '(', '[', ',']).next().unwrap_or_default().replace([' ', '_'], "");
        if after.contains(|letter: char| letter.is_ascii_digit()) {
            return [format!("UTC{after}")].into_iter().filter(|zone| typed::zone(zone).is_ok()).collect();
        }
    }
    let mut zones = Vec::new();
    for part in name.split([' ', '(', ')', '[', ']', ',']) {
        if fits(part) {
            zones.push(part.to_owned());
        } else {
            // `Est.` is short for estimated.
            let named = words(part).into_iter().filter(|word| fits(word) && !lower.contains(&format!("{word}.")));
            zones.extend(named.map(|word| word.to_uppercase()));
        }
    }
    zones
}
