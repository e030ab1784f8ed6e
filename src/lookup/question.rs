//! What a row asks.

use super::columns::Columns;
use super::moment;
use super::options::Options;
use crate::table::Row;
use crate::time::Time;
use anyhow::{Context, Result};
use std::net::IpAddr;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Question {
    pub address: IpAddr,
    /// The port on that address.
    pub port: Option<u16>,
    pub protocol: Option<Protocol>,
    pub time: Time,
}

/// Those that have ports.
#[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Serialize, utoipa::ToSchema)]
#[serde(rename_all = "lowercase")]
pub enum Protocol {
    Tcp,
    Udp,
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
        let address = row.address(columns.chosen.ip_column.context("no column holds the address")?)?;
        let port =
            port_after_address(&cell(columns.chosen.ip_column)).or_else(|| port(&cell(columns.chosen.port_column)));
        let protocol = match cell(columns.chosen.protocol_column).to_ascii_lowercase().as_str() {
            "tcp" | "6" => Some(Protocol::Tcp),
            "udp" | "17" => Some(Protocol::Udp),
            _ => None,
        };
        Ok(Question { address, port, protocol, time: moment::of_row(row, columns, options)? })
    }
}

/// Feeds write 0 where they know none.
pub(super) fn port(text: &str) -> Option<u16> {
    text.parse().ok().filter(|&port| port > 0)
}

/// Of a text that is an address. The last group of a bare IPv6 address is no port.
pub(super) fn port_after_address(text: &str) -> Option<u16> {
    let (address, after) = text.rsplit_once(':')?;
    port(after).filter(|_| address.ends_with(']') || !address.contains(':'))
}
