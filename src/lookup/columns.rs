//! Finding the address, the time and the rest among a table's columns.
//!
//! A column is taken if its name says what it holds, and no other could hold the same, by its name or by its
//! cells. Without a header, the cells alone decide.

use super::names::Name;
use super::options::{Choice, Doubt, Options, PerColumn, Setting};
use super::zones::{differ, hints_in, is_written_as_zone, is_zone, zones_in};
use crate::lease::text;
use crate::query::Subject;
use crate::table::Row;
use crate::time::typed::{self, Shape};
use crate::time::{self, DAY};

/// Places in a row, from 0.
pub(super) type Chosen = PerColumn<Option<usize>>;

#[derive(Clone, Debug, Default)]
pub(super) struct Columns {
    /// With an address and a time, unless there are doubts.
    pub chosen: Chosen,
    /// AM or PM.
    pub half: Option<usize>,
    /// As in `Time (UTC)`.
    pub zone_in_name: Option<String>,
    /// As in `Time (Pacific)`. The user's zone must agree with each.
    pub zone_hints: Vec<String>,
    pub doubts: Vec<Doubt>,
}

impl Columns {
    /// From the first `width` columns of a table, and some of its rows.
    pub fn find(header: Option<&Row>, width: usize, sample: &[Row], options: &Options) -> Columns {
        let name = |column| Name::new(&header.map(|header| header.text(column)).unwrap_or_default());
        let names = (0..width).map(name).collect();
        let search = Search { names, has_header: header.is_some(), sample, options };
        let mut doubts = Vec::new();
        let mut settled = |found: Found| found.map_err(|doubt| doubts.push(doubt)).ok().flatten();
        let ip_column = settled(search.address());
        let shape = |column| search.shape(column).filter(|_| Some(column) != ip_column);
        let shapes: Vec<_> = (0..width).map(shape).collect();
        let time_column = settled(search.time(ip_column, &shapes));
        let date_column = settled(search.date(time_column, &shapes));
        let zone_column = settled(search.zone(time_column));
        let port_column = settled(search.port(ip_column));
        let protocol_column = settled(search.protocol());
        let half = settled(search.half(time_column));
        let timed = [time_column, date_column].into_iter().flatten();
        let zone_hints = timed.clone().flat_map(|column| hints_in(&search.names[column].text)).collect();
        let mut zones = timed.flat_map(|column| zones_in(&search.names[column].text));
        let zone_in_name = zones.next();
        if let Some((one, other)) =
            zone_in_name.as_ref().and_then(|one| Some((one, zones.find(|two| differ(one, two))?)))
        {
            let advice = "Name one in their place, such as Europe/London";
            doubts
                .push(Doubt { needs: None, text: format!("the header names two zones, {one} and {other}. {advice}") });
        }
        let chosen = Chosen { ip_column, time_column, date_column, zone_column, port_column, protocol_column };
        Columns { chosen, half, zone_in_name, zone_hints, doubts }
    }

    /// Whether the two would read a row alike.
    pub fn agree(&self, other: &Columns) -> bool {
        let zones_agree = match (&self.zone_in_name, &other.zone_in_name) {
            (Some(one), Some(other)) => !differ(one, other),
            (None, None) => other.zone_hints.iter().all(|hint| self.zone_hints.contains(hint)),
            _ => false,
        };
        self.chosen == other.chosen && self.half == other.half && zones_agree && other.doubts.is_empty()
    }

    /// The columns that make up the time, in the order in which it is written.
    pub fn of_time(&self) -> impl Iterator<Item = usize> {
        [self.chosen.date_column, self.chosen.time_column, self.half, self.chosen.zone_column].into_iter().flatten()
    }

    /// A name for a column that has none.
    pub fn name_for(&self, column: usize) -> String {
        let known = [
            (self.chosen.ip_column, "ip"),
            (self.chosen.time_column, "time"),
            (self.chosen.date_column, "date"),
            (self.half, "am_pm"),
            (self.chosen.zone_column, "zone"),
            (self.chosen.port_column, "port"),
            (self.chosen.protocol_column, "protocol"),
        ];
        let known = known.iter().find(|(index, _)| *index == Some(column));
        known.map_or_else(|| format!("column_{}", column + 1), |(_, name)| (*name).into())
    }
}

/// Spreadsheets give a date the time of midnight.
pub(super) fn without_midnight(date: &str) -> &str {
    date.trim_end_matches(" 00:00:00").trim_end_matches(" 00:00").trim_end_matches(" 0:00")
}

/// Whether a cell such as `192.0.2.1 (host.example)` has an address that the row's `named` columns do not.
/// A longer text is a note or a line of a log.
fn has_other_address(row: &Row, column: usize, named: &[usize]) -> bool {
    let text = row.text(column);
    let words = Vec::from_iter(text.split([' ', ',', ';', '(', ')']).filter(|word| !word.is_empty()));
    let is_named = |address| named.iter().any(|&at| row.address(at).is_ok_and(|own| own.address == address));
    let mut found = words.iter().take(if words.len() > 3 { 1 } else { 3 }).filter_map(|it| Subject::address(it).ok());
    found.any(|target| !is_named(target.address))
}

type Found = Result<Option<usize>, Doubt>;

struct Search<'a> {
    names: Vec<Name>,
    has_header: bool,
    sample: &'a [Row],
    options: &'a Options,
}

impl Search<'_> {
    fn address(&self) -> Found {
        let any_ip = self.names.iter().any(|name| name.says_ip() && !name.says_destination());
        let is_named = |name: &Name| if any_ip { name.says_ip() } else { name.says_address() };
        let mut rivals = self.all(|_, name| name.is(&["ip"]));
        if rivals.is_empty() {
            let is_address = |text: &str| Subject::address(text).is_ok();
            let named = self.all(|_, name| is_named(name));
            rivals = self.all(|column, name| {
                is_named(name)
                    || (name.says_accused() && !named.iter().any(|&at| self.names[at].says_accused()))
                    || self.holds(column, is_address)
                    || self.sample.iter().any(|row| has_other_address(row, column, &named))
            });
        }
        self.narrow(&mut rivals, |_, name| !name.says_destination());
        // Feeds have a column for each address that some kind of report may have.
        if rivals.iter().any(|&column| self.names[column].says_source() && self.cells(column).next().is_some()) {
            self.narrow(&mut rivals, |column, _| self.cells(column).next().is_some());
        }
        let is_sure = |column: usize| is_named(&self.names[column]) && !self.names[column].says_destination();
        self.needed(Setting::IpColumn, &self.options.columns.ip_column, &rivals, is_sure)
    }

    fn time(&self, address: Option<usize>, shapes: &[Option<Shape>]) -> Found {
        let any_time = !self.all(|column, name| Some(column) != address && name.says_time()).is_empty();
        let is_named = |name: &Name| if any_time { name.says_time() } else { name.says_date() };
        let mut rivals = self.all(|_, name| name.is(&["timestamp"]));
        if rivals.is_empty() {
            let has_dates = shapes.contains(&Some(Shape::Date));
            rivals = self.all(|column, name| match shapes[column] {
                _ if is_named(name) => Some(column) != address,
                Some(Shape::Whole) => true,
                Some(Shape::Clock) => has_dates && !name.has(&["duration"]),
                _ => false,
            });
        }
        self.narrow(&mut rivals, |_, name| !name.says_destination());
        let is_sure = |column: usize| is_named(&self.names[column]);
        self.needed(Setting::TimeColumn, &self.options.columns.time_column, &rivals, is_sure)
    }

    fn date(&self, time: Option<usize>, shapes: &[Option<Shape>]) -> Found {
        let mut rivals = Vec::new();
        if let Some(time) = time {
            let (is_clock, own) = (shapes[time] == Some(Shape::Clock), &self.names[time]);
            let holds_dates = |column: usize| is_clock && shapes[column] == Some(Shape::Date);
            rivals = self.all(|column, name| column != time && (name.says_date() || holds_dates(column)));
            // A whole time takes no date. But `Report time` beside `Incident date` may be the wrong one of the two,
            // so there each row's date must be the time's day.
            let stands_alone = self.options.columns.time_column.is_some() || own.is(&["timestamp"]);
            let is_check = |date: usize| !own.is_plain_time() || self.names[date].is_plain_time();
            if !is_clock
                && (stands_alone || (shapes[time].is_some() && !matches!(rivals[..], [date] if is_check(date))))
            {
                rivals.clear();
            }
        }
        let is_sure = |column: usize| self.names[column].says_date();
        self.pick(Setting::DateColumn, &self.options.columns.date_column, &rivals, |column| {
            is_sure(column) || !self.has_header
        })
    }

    fn zone(&self, time: Option<usize>) -> Found {
        let is_written = |column| self.holds(column, is_written_as_zone);
        let rivals = self.all(|column, name| match self.has_header {
            _ if Some(column) == time => false,
            true => name.says_zone() || (name.has(&["offset", "utc", "gmt"]) && is_written(column)),
            false => self.holds(column, is_zone),
        });
        let is_sure = |column| self.has_header || is_written(column);
        self.pick(Setting::ZoneColumn, &self.options.columns.zone_column, &rivals, is_sure)
    }

    /// `Port` beside `Attacker IP` may be the one that was attacked. A wrong port names the wrong home behind a NAT,
    /// and a missing one names none, so one that is in doubt is left out.
    fn port(&self, address: Option<usize>) -> Found {
        let is_its = |name: &Name, address: &Name| {
            name.owner() == address.owner() || (name.says_source() && !address.says_destination())
        };
        let rivals = self.all(|_, name| name.says_port() && address.is_some_and(|at| is_its(name, &self.names[at])));
        let sole = if rivals.len() == 1 { &rivals[..] } else { &[] };
        self.pick(Setting::PortColumn, &self.options.columns.port_column, sole, |_| true)
    }

    fn protocol(&self) -> Found {
        let rivals = self.all(|_, name| name.is(&["protocol", "proto", "transport", "transportprotocol"]));
        let sole = if rivals.len() == 1 { &rivals[..] } else { &[] };
        self.pick(Setting::ProtocolColumn, &self.options.columns.protocol_column, sole, |_| true)
    }

    fn half(&self, time: Option<usize>) -> Found {
        let halves = self.all(|column, name| match self.has_header {
            true => Some(column) != time && name.says_half(),
            false => {
                time.is_some_and(|time| time + 1 == column) && self.holds(column, |text| typed::half(text).is_some())
            }
        });
        let text = "several columns are named AM/PM. Rename those that are not the time's";
        if halves.len() > 1 { Err(Doubt { needs: None, text: text.into() }) } else { Ok(halves.first().copied()) }
    }

    /// As [`Self::pick`], for a column without which there is no question.
    fn needed(
        &self,
        setting: Setting,
        given: &Option<Choice>,
        rivals: &[usize],
        is_sure: impl Fn(usize) -> bool,
    ) -> Found {
        let lacks = || self.options.doubt(format!("no column holds the {}. Add one, or", setting.subject()), setting);
        let found = self.pick(setting, given, rivals, |column| is_sure(column) || !self.has_header)?;
        found.ok_or_else(lacks).map(Some)
    }

    /// The column that the user chose, or else the only one of `rivals`.
    fn pick(
        &self,
        setting: Setting,
        given: &Option<Choice>,
        rivals: &[usize],
        is_sure: impl Fn(usize) -> bool,
    ) -> Found {
        let (what, width) = (setting.subject(), self.names.len());
        let named;
        let rivals = match given {
            Some(Choice::Name(typed)) => {
                named = self.all(|_, name| name.answers_to(typed));
                &named[..]
            }
            _ => rivals,
        };
        let start = match (given, rivals) {
            (Some(Choice::None), _) | (None, []) => return Ok(None),
            (&Some(Choice::Number(number)), _) if (1..=width).contains(&number) => return Ok(Some(number - 1)),
            (Some(Choice::Number(number)), _) => format!("there is no column {number}, but 1 to {width}, so"),
            (Some(Choice::Name(typed)), []) => format!("no column is named `{}`, so", text::excerpt(typed)),
            (_, &[column]) if given.is_some() || is_sure(column) => return Ok(Some(column)),
            (_, &[column]) => format!("{} may hold the {what}, but is not named so. To be sure,", self.shown(column)),
            (_, &[first, second, ..]) => {
                format!("both {} and {} could hold the {what}, so", self.shown(first), self.shown(second))
            }
        };
        Err(self.options.doubt(start, setting))
    }

    fn shown(&self, column: usize) -> String {
        match self.names[column].text.as_str() {
            "" => format!("column {}", column + 1),
            name => format!("`{}`", text::shown_bytes(name.as_bytes())),
        }
    }

    fn all(&self, fits: impl Fn(usize, &Name) -> bool) -> Vec<usize> {
        (0..self.names.len()).filter(|&column| fits(column, &self.names[column])).collect()
    }

    /// Keeps those that fit, if any does.
    fn narrow(&self, columns: &mut Vec<usize>, fits: impl Fn(usize, &Name) -> bool) {
        if columns.iter().any(|&column| fits(column, &self.names[column])) {
            columns.retain(|&column| fits(column, &self.names[column]));
        }
    }

    /// Those that have something in them.
    fn cells(&self, column: usize) -> impl Iterator<Item = std::borrow::Cow<'_, str>> {
        self.sample.iter().map(move |row| row.text(column)).filter(|text| text.contains(char::is_alphanumeric))
    }

    /// Whether at least half of its cells fit.
    fn holds(&self, column: usize, fits: impl Fn(&str) -> bool) -> bool {
        let fitting = self.cells(column).filter(|text| fits(text)).count();
        fitting > 0 && 2 * fitting >= self.cells(column).count()
    }

    fn shape(&self, column: usize) -> Option<Shape> {
        let is_unix = |text: &str| typed::recorded(text, None).is_ok_and(|time| time < time::now() + 365 * DAY);
        // Under a header, a number that is no time of this century is a size or a ticket.
        let is_recent = |text: &str| !self.has_header || (text.len() >= 10 && !text.starts_with('0'));
        let shape = |text: &str| {
            let is_number = text.bytes().all(|byte| byte.is_ascii_digit() || b".@".contains(&byte));
            typed::shape(without_midnight(text))
                .or_else(|| (is_number && is_recent(text) && is_unix(text)).then_some(Shape::Whole))
        };
        let shapes: Vec<_> = self.cells(column).map(|text| shape(&text)).collect();
        let count = |shape| shapes.iter().filter(|&&other| other == Some(shape)).count();
        let is_most = |&shape: &Shape| count(shape) > 0 && 2 * count(shape) >= shapes.len();
        [Shape::Whole, Shape::Clock, Shape::Date].into_iter().find(is_most)
    }
}
