//! What the user says about a table.

use jiff::tz::TimeZone;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum DateOrder {
    /// 03/04/2026 is 3 April.
    Dmy,
    /// 03/04/2026 is 4 March.
    Mdy,
}

/// How the table is read. The default finds the columns by itself, and guesses no zone.
#[derive(Clone, Debug, Default)]
pub struct Options {
    /// The zone of times that have no offset and no zone column.
    pub input_zone: Option<TimeZone>,
    /// How to read a date such as 03/04/2026.
    pub date_order: Option<DateOrder>,
    /// The column with the addresses, where its name does not tell.
    pub ip_column: Option<String>,
    /// The column with the times.
    pub time_column: Option<String>,
    /// The column with the dates, if they stand apart from the times.
    pub date_column: Option<String>,
    /// The column with the zones or offsets.
    pub zone_column: Option<String>,
    /// A table with more rows fails with [`super::TooManyRows`].
    pub max_rows: Option<u64>,
    /// Whoever reads the errors has no command line.
    pub is_upload: bool,
}

impl Options {
    /// An option such as `input-zone`, as advice names it.
    pub(super) fn name_of(&self, option: &str) -> String {
        if self.is_upload { format!("the option `{}`", option.replace('-', " ")) } else { format!("--{option}") }
    }
}
