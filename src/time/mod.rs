//! Times as leasedex keeps them (Unix seconds), shows them, and takes them from people.

mod calendar;
mod error;
pub mod typed;

use jiff::{Timestamp, tz::TimeZone};

/// Unix seconds.
pub type Time = i64;

pub const MINUTE: Time = 60;
pub const HOUR: Time = 60 * MINUTE;
pub const DAY: Time = 24 * HOUR;

/// The seconds from `from` to `to`, both included.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, serde::Serialize, serde::Deserialize)]
pub struct Span {
    pub from: Time,
    pub to: Time,
}

impl Span {
    /// Far enough out to hold any time, and to leave room for arithmetic.
    pub const ALL: Span = Span { from: -(1 << 48), to: 1 << 48 };

    pub fn at(time: Time) -> Self {
        Span { from: time, to: time }
    }

    /// A missing end is open.
    pub fn between(from: Option<Time>, to: Option<Time>) -> Self {
        Span { from: from.unwrap_or(Self::ALL.from), to: to.unwrap_or(Self::ALL.to) }
    }

    pub fn contains(self, time: Time) -> bool {
        self.from <= time && time <= self.to
    }

    pub fn overlaps(self, other: Span) -> bool {
        self.to >= other.from && self.from <= other.to
    }

    /// The part of it that lies in `other`.
    pub fn within(self, other: Span) -> Option<Self> {
        self.overlaps(other).then(|| Span { from: self.from.max(other.from), to: self.to.min(other.to) })
    }

    pub fn widened(self, by: Time) -> Self {
        Span { from: self.from - by, to: self.to + by }
    }

    /// The shortest span that holds both.
    pub fn joined(self, other: Span) -> Self {
        Span { from: self.from.min(other.from), to: self.to.max(other.to) }
    }
}

pub fn now() -> Time {
    Timestamp::now().as_second()
}

/// Times past the calendar's ends become those ends.
pub fn timestamp(time: Time) -> Timestamp {
    Timestamp::from_second(time).unwrap_or(if time < 0 { Timestamp::MIN } else { Timestamp::MAX })
}

/// `2011-06-17T06:25:18Z`
pub fn utc(time: Time) -> String {
    timestamp(time).to_string()
}

/// `2011-06-17 08:25:18 +02:00`, which can be pasted back as a question's time.
pub fn local(time: Time, zone: &TimeZone) -> String {
    timestamp(time).to_zoned_datetime(zone.clone()).strftime("%Y-%m-%d %H:%M:%S %:z").to_string()
}

pub fn zone_name(zone: &TimeZone) -> String {
    match (zone.iana_name(), zone.following(Timestamp::now()).next()) {
        (Some(name), _) => name.to_owned(),
        (None, None) => format!("UTC{}", zone.to_offset(Timestamp::now())),
        // A copied /etc/localtime has no name, and today's offset is not that of every date.
        (None, Some(_)) => "the system's zone".to_owned(),
    }
}

/// Whether stamps that lie so far from when they were written seem to be of another zone. Zones lie whole quarters
/// of an hour apart, mostly whole hours. No backlog puts a stamp in the future.
pub fn is_like_a_zone(distance: Time) -> bool {
    let off = |step: Time| (distance.abs() % step).min(step - distance.abs() % step);
    (28 * MINUTE..=26 * HOUR).contains(&distance.abs())
        && (distance > 0 || off(HOUR) <= 2 * MINUTE || off(15 * MINUTE) <= 20)
}

/// As in "1:00 h before".
pub fn apart(distance: Time) -> String {
    let minutes = (distance.abs() + 30) / MINUTE;
    format!("{}:{:02} h {}", minutes / 60, minutes % 60, if distance > 0 { "after" } else { "before" })
}
