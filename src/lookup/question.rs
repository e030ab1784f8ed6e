//! What a row asks.

use super::columns::Columns;
use super::moment;
use super::options::Options;
use crate::lease::Protocol;
use crate::query::Target;
use crate::table::Row;
use crate::time::Time;
use anyhow::{Context, Result};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Question {
    pub target: Target,
    pub time: Time,
}

/// A row as it came, and its question or why it has none.
pub(super) struct Entry {
    pub row: Row,
    pub question: Result<Question>,
}

impl Question {
    /// A port or a protocol that cannot be read is left out, which can only make an answer less sure.
    pub(super) fn of_row(row: &Row, columns: &Columns, options: &Options) -> Result<Question> {
        let cell = |column: Option<usize>| column.map(|column| row.text(column)).unwrap_or_default();
        let own = row.address(columns.chosen.ip_column.context("no column holds the address")?)?;
        let port = own.port.filter(|&port| port > 0).or_else(|| port(&cell(columns.chosen.port_column)));
        let protocol = Protocol::read(cell(columns.chosen.protocol_column).as_bytes());
        Ok(Question { target: Target { port, protocol, ..own }, time: moment::of_row(row, columns, options)? })
    }
}

/// Feeds write 0 where they know none. A number that has been through a column of floats ends in `.0`.
pub(super) fn port(text: &str) -> Option<u16> {
    let whole = text.split_once(['.', ',']).filter(|(_, decimals)| matches!(*decimals, "0" | "00"));
    whole.map_or(text, |(whole, _)| whole).parse().ok().filter(|&port| port > 0)
}
