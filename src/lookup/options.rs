//! What the user says about a table, and what they still have to say.

use jiff::tz::TimeZone;
use std::fmt;

#[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Serialize, utoipa::ToSchema)]
#[serde(rename_all = "lowercase")]
pub enum DateOrder {
    /// 03/04/2026 is 3 April.
    Dmy,
    /// 03/04/2026 is 4 March.
    Mdy,
}

/// A column or a sheet.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Choice {
    Name(String),
    /// From 1.
    Number(usize),
    None,
}

impl From<&str> for Choice {
    fn from(text: &str) -> Self {
        match text.trim() {
            none if none.eq_ignore_ascii_case("none") => Choice::None,
            text => text.parse().map_or_else(|_| Choice::Name(text.into()), Choice::Number),
        }
    }
}

/// Something for each of the columns that can be chosen.
#[derive(Clone, Debug, Default, PartialEq, Eq, serde::Serialize, utoipa::ToSchema)]
pub struct PerColumn<T> {
    pub ip_column: T,
    pub time_column: T,
    /// The dates, if they stand apart from the times.
    pub date_column: T,
    pub zone_column: T,
    /// The port on the address that is asked about.
    pub port_column: T,
    pub protocol_column: T,
}

impl<T> PerColumn<T> {
    pub(super) fn map<U>(self, change: impl Fn(T) -> U) -> PerColumn<U> {
        PerColumn {
            ip_column: change(self.ip_column),
            time_column: change(self.time_column),
            date_column: change(self.date_column),
            zone_column: change(self.zone_column),
            port_column: change(self.port_column),
            protocol_column: change(self.protocol_column),
        }
    }
}

/// How the table is read. The default finds the columns by itself, and guesses no zone.
#[derive(Clone, Debug, Default)]
pub struct Options {
    /// The zone of times that have no offset and no zone column.
    pub input_zone: Option<TimeZone>,
    /// How to read a date such as 03/04/2026.
    pub date_order: Option<DateOrder>,
    pub columns: PerColumn<Option<Choice>>,
    /// The table, where a workbook or a mail has several.
    pub sheet: Option<Choice>,
    /// A table with more rows is too large, and so is one that unpacks to more than any mailbox may.
    pub max_rows: Option<u64>,
    /// Write a row for each customer, and not for each question.
    pub by_customer: bool,
    /// Whoever reads the errors has no command line.
    pub is_upload: bool,
}

/// An option that settles a doubt.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, serde::Serialize, utoipa::ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum Setting {
    Sheet,
    IpColumn,
    TimeColumn,
    DateColumn,
    ZoneColumn,
    PortColumn,
    ProtocolColumn,
    InputZone,
    DateOrder,
}

impl Setting {
    /// What it is about, what a desk calls it, and its flag.
    fn names(self) -> [&'static str; 3] {
        match self {
            Setting::Sheet => ["table", "sheet", "--sheet"],
            Setting::IpColumn => ["address", "address column", "--ip-column"],
            Setting::TimeColumn => ["time", "time column", "--time-column"],
            Setting::DateColumn => ["date", "date column", "--date-column"],
            Setting::ZoneColumn => ["zone", "zone column", "--zone-column"],
            Setting::PortColumn => ["port", "port column", "--port-column"],
            Setting::ProtocolColumn => ["protocol", "protocol column", "--protocol-column"],
            Setting::InputZone => ["zone", "time zone", "--input-zone"],
            Setting::DateOrder => ["order", "date order", "--date-order"],
        }
    }

    pub(super) fn subject(self) -> &'static str {
        self.names()[0]
    }
}

/// Why a file or a row is not answered, where a person has to decide.
#[derive(Clone, Debug)]
pub struct Doubt {
    pub needs: Option<Setting>,
    pub text: String,
}

impl fmt::Display for Doubt {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        out.write_str(&self.text)
    }
}

impl std::error::Error for Doubt {}

impl Options {
    /// `start` is a sentence that "choose …" ends.
    pub(super) fn doubt(&self, start: impl fmt::Display, setting: Setting) -> Doubt {
        let [_, name, flag] = setting.names();
        let text =
            if self.is_upload { format!("{start} choose the {name}") } else { format!("{start} choose with {flag}") };
        Doubt { needs: Some(setting), text }
    }
}
