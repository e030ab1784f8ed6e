//! Reading the table as psql, mysql, a spreadsheet or `export` wrote it.

use super::by_address::{ByAddress, Fields};
use super::cell;
use crate::lease::text::excerpt;
use crate::lease::{MAX_VALUE, MISSING, Mac};
use crate::table::{BadTable, Quoting, Row, Start, Table, trimmed, words};
use crate::time::{self, DAY, Span, Time, typed};
use anyhow::{Context, Result, anyhow, bail, ensure};
use std::borrow::Cow;
use std::io::Read;
use std::net::IpAddr;

pub const COLUMNS: [&str; 7] = ["ip", "circuit_number", "start", "stop", "service_type", "access_type", "mac"];

/// Other names for each of [`COLUMNS`], with their words joined.
const NAMES: [&[&str]; 7] = [
    &["ip", "ipaddress", "address"],
    &["circuitnumber", "circuit", "circuitid"],
    &["start", "starttime"],
    &["stop", "stoptime", "end", "endtime"],
    &["servicetype", "service"],
    &["accesstype", "access"],
    &["mac", "macaddress"],
];

/// A summary names this many rejected rows or conflicts, and counts the rest.
pub(super) const NAMED: u64 = 20;

/// Only a clock that was never set gives an earlier time.
const REAL_TIME: Time = 100_000_000;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Dialect {
    /// Quotes around a cell, doubled inside it: psql's CSV, spreadsheets.
    Csv,
    /// Backslashes and no quotes: psql's COPY, mysql --batch, plain INTO OUTFILE.
    Text,
    /// Quotes around a cell, backslashes inside it: INTO OUTFILE with ENCLOSED BY.
    Outfile,
}

#[derive(Clone, Debug, Default)]
pub struct ReadOptions {
    /// Without one, it is known by the first row.
    pub dialect: Option<Dialect>,
    /// Take circuits and types byte for byte: not trimmed, in any encoding, and with no `'` removed.
    pub raw: bool,
}

/// A whole file, gathered by address.
pub struct Export {
    pub(super) rows: ByAddress,
    pub taken: u64,
    pub rejected: u64,
    /// From the first start to the last stop.
    pub span: Option<Span>,
    pub newest_start: Option<Time>,
}

impl Export {
    /// Warns of each bad row, and goes on. A circuit among `no_circuit` counts as missing.
    pub fn read(
        name: &str,
        file: impl Read + Send + 'static,
        options: &ReadOptions,
        no_circuit: &[String],
    ) -> Result<Export> {
        let (mut table, layout) = Layout::find(file, options, no_circuit).context(name.to_owned())?;
        let mut export = Export { rows: ByAddress::new(), taken: 0, rejected: 0, span: None, newest_start: None };
        let mut row = Row::default();
        while table.next(&mut row).with_context(|| name.to_owned())? {
            layout.join_escaped(&mut row);
            match layout.lease(&row) {
                Ok((address, fields @ Fields { span, .. })) => {
                    export.rows.add(address, &fields)?;
                    export.taken += 1;
                    export.span = Some(export.span.map_or(span, |all| all.joined(span)));
                    export.newest_start = export.newest_start.max(Some(span.from));
                }
                Err(cause) => {
                    export.rejected += 1;
                    if export.rejected <= NAMED {
                        tracing::warn!("{name}:{}: {cause}", row.line);
                    }
                }
            }
        }
        ensure!(export.taken > 0 || export.rejected == 0, "{name}: all {} rows were rejected", export.rejected);
        Ok(export)
    }
}

struct Layout<'a> {
    /// Where each of [`COLUMNS`] stands.
    indexes: [usize; 7],
    width: usize,
    separator: u8,
    dialect: Dialect,
    /// Whether nothing shows that the dialect is right, so that a cell which depends on it is refused.
    is_guess: bool,
    is_raw: bool,
    no_circuit: &'a [String],
    now: Time,
}

impl<'a> Layout<'a> {
    fn find(
        file: impl Read + Send + 'static,
        options: &ReadOptions,
        no_circuit: &'a [String],
    ) -> Result<(Table, Layout<'a>), BadTable> {
        let start = Start::read(file)?;
        let rows = start.rows(options.dialect.map_or(Quoting::Doubled, Dialect::quoting));
        let mut lacking = None;
        for (separator, row) in &rows {
            let names: Vec<String> = (0..row.width()).map(|column| words(&row.text(column)).concat()).collect();
            let named = NAMES.map(|known| known.iter().find_map(|known| names.iter().position(|name| name == known)));
            let is_header = named.iter().flatten().count() >= 3;
            if let Some(column) = named.iter().position(Option::is_none).filter(|_| is_header) {
                lacking = Some(format!("the header has no column `{}`", COLUMNS[column]));
                break;
            } else if is_header
                && names.iter().filter(|name| named.iter().flatten().any(|&at| names[at] == **name)).count() > 7
            {
                lacking = Some("the header names a column twice".into());
                break;
            } else if !is_header && (row.cells.len() < 4 || row.address(0).is_err()) {
                continue;
            }
            // Without a header, bad rows above the first good one are rejected like any other.
            let is_like = |(other, above): &&(u8, Row)| other == separator && above.width() >= 4;
            let first = if is_header { row } else { rows.iter().find(is_like).map_or(row, |(_, first)| first) };
            let (dialect, is_guess) = match (options.dialect, start.is_quoted(row), is_header) {
                (Some(dialect), ..) => (dialect, false),
                (None, true, false) if cell::has_only_escapes(start.sample()) => (Dialect::Outfile, false),
                (None, false, _) if *separator == b'\t' => (Dialect::Text, true),
                (None, _, is_header) => (Dialect::Csv, !is_header),
            };
            let layout = Layout {
                indexes: std::array::from_fn(|column| named[column].filter(|_| is_header).unwrap_or(column)),
                width: if is_header { row.width() } else { COLUMNS.len() },
                separator: *separator,
                dialect,
                is_guess,
                is_raw: options.raw,
                no_circuit,
                now: time::now(),
            };
            return Ok((start.table(*separator, dialect.quoting(), first, is_header), layout));
        }
        let what = if rows.is_empty() { "the file is empty" } else { "this is not an export of the table" };
        Err(BadTable(format!("{}. It needs the columns {}", lacking.as_deref().unwrap_or(what), COLUMNS.join(", "))))
    }

    /// Joins the cells that were split at a separator with a backslash before it.
    fn join_escaped(&self, row: &mut Row) {
        if self.dialect != Dialect::Text || row.cells.len() <= self.width {
            return;
        }
        let (mut cells, mut open) = (csv::ByteRecord::new(), Vec::new());
        for cell in &row.cells {
            open.extend(cell);
            if cell.iter().rev().take_while(|&&byte| byte == b'\\').count() % 2 == 1 {
                open.push(self.separator);
            } else {
                cells.push_field(&std::mem::take(&mut open));
            }
        }
        row.cells = cells;
    }

    fn lease<'r>(&self, row: &'r Row) -> Result<(IpAddr, Fields<'r>)> {
        let count = if row.cells.len() > self.width { row.width().max(self.width) } else { row.cells.len() };
        let has_escape = || self.is_guess && row.cells.as_slice().contains(&b'\\');
        let advice = || if has_escape() { ". If a backslash in it is an escape, name the --dialect" } else { "" };
        ensure!(count == self.width, "the row has {count} cells, not {}{}", self.width, advice());
        let [ip, _, start, stop, _, _, mac] = self.indexes;
        let address = row.address(ip)?.address;
        let span = Span { from: self.time(&row.text(start), "start")?, to: self.time(&row.text(stop), "stop")? };
        ensure!(span.from <= span.to, "the lease stops before it starts");
        // Such as a column's default of 0, which would give the holder every earlier day.
        ensure!(span.from >= REAL_TIME || span.to < REAL_TIME, "the lease starts in the 1970s and lasts for years");
        ensure!(span.from <= self.now + DAY, "the start is over 24 hours ahead of the clock");
        let mac = match &*row.text(mac) {
            "" | MISSING => None,
            null if cell::is_null(null.as_bytes()) => None,
            text => {
                Some(Mac::parse(text.as_bytes()).ok_or_else(|| anyhow!("`{}` is not a MAC address", excerpt(text)))?)
            }
        };
        let mut names = [self.name(row, 1)?, self.name(row, 4)?, self.name(row, 5)?];
        if self.no_circuit.iter().any(|name| *name.as_bytes() == *names[0]) {
            names[0] = Cow::default();
        }
        Ok((address, Fields { span, names, mac }))
    }

    fn time(&self, text: &str, column: &str) -> Result<Time> {
        let is_grouping = |letter: char| matches!(letter, ',' | '.' | '\'') || letter.is_whitespace();
        let groups = || text.split(is_grouping).map(str::len);
        match text.parse::<Time>() {
            Ok(time @ 0..10_000_000_000) => Ok(time),
            _ if text.is_empty() || cell::is_null(text.as_bytes()) => bail!("the {column} is missing"),
            _ if text.to_uppercase().contains("E+") => match cell::with_all_digits(text) {
                Some(digits) => self.time(&digits, column),
                None => bail!("a spreadsheet has rounded the {column} to `{}`", excerpt(text)),
            },
            _ if groups().eq([1, 3, 3, 3]) => self.time(&text.replace(is_grouping, ""), column),
            _ => {
                let is_fraction = text.split_once(',').is_some_and(|(whole, _)| whole.parse::<Time>().is_ok());
                let text = if is_fraction { text.replacen(',', ".", 1) } else { text.into() };
                typed::recorded(&text, None).map_err(|why| anyhow!("the {column} {why}"))
            }
        }
    }

    /// The circuit, service type or access type, as it was logged.
    fn name<'r>(&self, row: &'r Row, column: usize) -> Result<Cow<'r, [u8]>> {
        let (mut bytes, column) = (&row.cells[self.indexes[column]], COLUMNS[column]);
        if !self.is_raw {
            let advice =
                || format!("the {column} is not UTF-8. Save the file as UTF-8, or add --raw to keep the bytes");
            let text = trimmed(str::from_utf8(bytes).ok().with_context(advice)?);
            ensure!(!cell::is_rounded(text), "a spreadsheet has rounded the {column} to `{text}`");
            bytes = text.as_bytes();
        }
        // `export --raw` and psql's CSV leave a missing value empty, so there `NULL` is text.
        if cell::is_null(bytes) && !(self.is_raw && self.dialect == Dialect::Csv) {
            return Ok(Cow::default());
        }
        let raw = if self.dialect == Dialect::Text { cell::unescaped(bytes) } else { bytes.into() };
        let is_in_doubt = || match self.dialect {
            Dialect::Text => cell::may_be_csv(bytes, &raw),
            _ => cell::may_be_escaped(bytes),
        };
        ensure!(
            !(self.is_guess && is_in_doubt()),
            "the {column} `{}` reads in more than one way. Say which with --dialect csv, text or outfile",
            excerpt(&String::from_utf8_lossy(bytes))
        );
        ensure!(raw.len() <= 3 * MAX_VALUE + 1, "the {column} is longer than {MAX_VALUE} bytes");
        let raw = if self.is_raw { raw } else { cell::unguarded(&raw).map_or(raw, Cow::from) };
        ensure!(raw.len() <= MAX_VALUE, "the {column} is longer than {MAX_VALUE} bytes");
        Ok(raw)
    }
}

impl Dialect {
    fn quoting(self) -> Quoting {
        match self {
            Dialect::Csv => Quoting::Doubled,
            Dialect::Text => Quoting::None,
            Dialect::Outfile => Quoting::Backslash,
        }
    }
}
