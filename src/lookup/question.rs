//! What a row asks.

use super::columns::Columns;
use super::moment;
use super::options::Options;
use crate::lease::{Protocol, text};
use crate::query::Target;
use crate::table::Row;
use crate::time::Time;
use anyhow::{Context, Result, ensure};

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
    /// A protocol that is none of ours, such as `BitTorrent`, is left out, which can only make an answer less sure.
    pub(super) fn of_row(row: &Row, columns: &Columns, options: &Options) -> Result<Question> {
        let cell = |column: Option<usize>| column.map(|column| row.text(column)).unwrap_or_default();
        let own = row.address(columns.chosen.ip_column.context("no column holds the address")?)?;
        let (port, of_port) = port_cell(&cell(columns.chosen.port_column))?;
        let port = sole("ports", own.port.filter(|&port| port > 0), port)?;
        let protocol = sole("protocols", of_port, Protocol::read(cell(columns.chosen.protocol_column).as_bytes()))?;
        Ok(Question { target: Target { port, protocol, ..own }, time: moment::of_row(row, columns, options)? })
    }
}

fn sole<T: PartialEq>(what: &str, one: Option<T>, other: Option<T>) -> Result<Option<T>> {
    ensure!(one.is_none() || other.is_none() || one == other, "the row gives two {what}. Remove the wrong one");
    Ok(one.or(other))
}

/// `51413`, `51413/tcp` or `tcp/51413`, or a way to say that there is none.
fn port_cell(cell: &str) -> Result<(Option<u16>, Option<Protocol>)> {
    let says_none =
        ["n/a", "na", "nan", "none", "null", "\\n", "unknown"].iter().any(|it| cell.eq_ignore_ascii_case(it));
    if says_none || !cell.contains(char::is_alphanumeric) {
        return Ok((None, None));
    }
    let named = |name: &str| Protocol::read(name.trim().as_bytes()).filter(|_| name.contains(char::is_alphabetic));
    let parts = cell.split_once('/').into_iter().flat_map(|(one, other)| [(one, other), (other, one)]);
    let mut parts = parts.map(|(digits, name)| (digits.trim(), named(name)));
    let (digits, protocol) = parts.find(|(_, protocol)| protocol.is_some()).unwrap_or((cell, None));
    ensure!(number(digits).is_some(), "`{}` is not a port. Write one number up to 65535, or none", text::excerpt(cell));
    Ok((port(digits), protocol))
}

/// Feeds write 0 where they know none.
pub(super) fn port(text: &str) -> Option<u16> {
    number(text).filter(|&port| port > 0)
}

/// One that has been through a column of floats ends in `.0`.
fn number(text: &str) -> Option<u16> {
    let whole = text.split_once(['.', ',']).filter(|(_, decimals)| matches!(*decimals, "0" | "00"));
    whole.map_or(text, |(whole, _)| whole).parse().ok()
}
