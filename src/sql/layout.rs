//! How psql, mysql, sqlite3, a spreadsheet or `export` has written a table, and the values of its cells.

use super::cell;
use super::columns::{Column, Columns, Kind, PLAIN};
use crate::lease::text::excerpt;
use crate::lease::{MAX_VALUE, MISSING};
use crate::table::{BadTable, Quoting, Row, Start, Table, trimmed, words};
use crate::time::{self, Time, typed};
use anyhow::{Context, Result, anyhow, bail, ensure};
use jiff::tz::TimeZone;
use std::borrow::Cow;
use std::io::Read;

/// Only a clock that was never set gives an earlier time.
pub(super) const REAL_TIME: Time = 100_000_000;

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
    /// Take text from logs byte for byte: not trimmed, in any encoding, and with no `'` removed.
    pub raw: bool,
    /// Of the times that have no offset. Without one, they are refused.
    pub zone: Option<TimeZone>,
}

pub(super) struct Layout<'a> {
    pub columns: Columns,
    pub options: &'a ReadOptions,
    pub now: Time,
    width: usize,
    separator: u8,
    dialect: Dialect,
    /// Whether nothing shows that the dialect is right, so that a cell which depends on it is refused.
    is_guess: bool,
    no_circuit: &'a [String],
}

impl<'a> Layout<'a> {
    pub fn find(
        file: impl Read + Send + 'static,
        options: &'a ReadOptions,
        no_circuit: &'a [String],
    ) -> Result<(Table, Layout<'a>), BadTable> {
        let start = Start::read(file)?;
        let rows = start.rows(options.dialect.map_or(Quoting::Doubled, Dialect::quoting));
        for (separator, row) in &rows {
            let names: Vec<String> = (0..row.width()).map(|column| words(&row.text(column)).concat()).collect();
            let columns = Columns::of_header(&names)?;
            let is_header = columns.is_some();
            if !is_header && (row.cells.len() < 4 || row.address(0).is_err()) {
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
                columns: columns.unwrap_or_else(Columns::plain),
                options,
                now: time::now(),
                width: if is_header { row.width() } else { PLAIN },
                separator: *separator,
                dialect,
                is_guess,
                no_circuit,
            };
            return Ok((start.table(*separator, dialect.quoting(), first, is_header), layout));
        }
        let what = if rows.is_empty() { "the file is empty" } else { "this is not an export of the table" };
        Err(Kind::Leases.refusal(what))
    }

    /// Joins the cells that were split at a separator with a backslash before it.
    pub fn join_escaped(&self, row: &mut Row) {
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

    /// Fails where the cells do not stand under their columns.
    pub fn check_width(&self, row: &Row) -> Result<()> {
        let count = if row.cells.len() > self.width { row.width().max(self.width) } else { row.cells.len() };
        let has_escape = || self.is_guess && row.cells.as_slice().contains(&b'\\');
        let advice = || if has_escape() { ". If a backslash in it is an escape, name the --dialect" } else { "" };
        ensure!(count == self.width, "the row has {count} cells, not {}{}", self.width, advice());
        Ok(())
    }

    /// A cell that is no text from a log, unless it is missing.
    pub fn value<'r>(&self, row: &'r Row, column: Column) -> Option<Cow<'r, str>> {
        let text = row.text(self.columns.place(column)?);
        (!text.is_empty() && text != MISSING && !cell::is_null(text.as_bytes())).then_some(text)
    }

    pub fn time(&self, row: &Row, column: Column) -> Result<Option<Time>> {
        self.value(row, column).map(|text| self.time_in(&text, column, self.options.zone.as_ref())).transpose()
    }

    pub fn time_in(&self, text: &str, column: Column, zone: Option<&TimeZone>) -> Result<Time> {
        let is_grouping = |letter: char| matches!(letter, ',' | '.' | '\'') || letter.is_whitespace();
        let (groups, name) = (|| text.split(is_grouping).map(str::len), || self.columns.name(column));
        match text.parse::<Time>() {
            Ok(time @ 0..10_000_000_000) => Ok(time),
            _ if text.to_uppercase().contains("E+") => match cell::with_all_digits(text) {
                Some(digits) => self.time_in(&digits, column, zone),
                None => bail!("a spreadsheet has rounded the {} to `{}`", name(), excerpt(text)),
            },
            _ if groups().eq([1, 3, 3, 3]) => self.time_in(&text.replace(is_grouping, ""), column, zone),
            _ => {
                let is_fraction = text.split_once(',').is_some_and(|(whole, _)| whole.parse::<Time>().is_ok());
                let text = if is_fraction { text.replacen(',', ".", 1) } else { text.into() };
                let is_local = || zone.is_none() && typed::recorded(&text, Some(&TimeZone::UTC)).is_ok();
                let advice = || if is_local() { ". Or name the table's zone with --timezone" } else { "" };
                typed::recorded(&text, zone).map_err(|why| anyhow!("the {} {why}{}", name(), advice()))
            }
        }
    }

    /// One of a holder's fields, as it was logged. It is empty where it is missing.
    pub fn name<'r>(&self, row: &'r Row, column: Column) -> Result<Cow<'r, [u8]>> {
        let Some(place) = self.columns.place(column) else { return Ok(Cow::default()) };
        let (mut bytes, is_raw, name) = (&row.cells[place], self.options.raw, || self.columns.name(column));
        if !is_raw {
            let advice =
                || format!("the {} is not UTF-8. Save the file as UTF-8, or add --raw to keep the bytes", name());
            let text = trimmed(str::from_utf8(bytes).ok().with_context(advice)?);
            ensure!(!cell::is_rounded(text), "a spreadsheet has rounded the {} to `{text}`", name());
            bytes = text.as_bytes();
        }
        // `export --raw` and psql's CSV leave a missing value empty, so there `NULL` is text.
        if cell::is_null(bytes) && !(is_raw && self.dialect == Dialect::Csv) {
            return Ok(Cow::default());
        }
        let raw = if self.dialect == Dialect::Text { cell::unescaped(bytes) } else { bytes.into() };
        let is_in_doubt = || match self.dialect {
            Dialect::Text => cell::may_be_csv(bytes, &raw),
            _ => cell::may_be_escaped(bytes),
        };
        ensure!(
            !(self.is_guess && is_in_doubt()),
            "the {} `{}` reads in more than one way. Say which with --dialect csv, text or outfile",
            name(),
            excerpt(&String::from_utf8_lossy(bytes))
        );
        let raw = match self.columns.kind {
            Kind::Radacct => cell::from_freeradius(raw),
            // No guarded text that fits is longer.
            _ if is_raw || raw.len() > 3 * MAX_VALUE + 1 => raw,
            _ => cell::unguarded(&raw).map_or(raw, Cow::from),
        };
        ensure!(raw.len() <= MAX_VALUE, "the {} is longer than {MAX_VALUE} bytes", name());
        let is_none = column == Column::Circuit && self.no_circuit.iter().any(|name| *name.as_bytes() == *raw);
        Ok(if is_none { Cow::default() } else { raw })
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
