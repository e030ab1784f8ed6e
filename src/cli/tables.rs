//! Where the commands that handle tables read them from, and write them to.

use super::output::{self, Format};
use super::settings::Global;
use crate::input;
use crate::lease::text;
use crate::query::When;
use crate::sql::{Dialect, ReadOptions};
use crate::table::{Csv, Json, Sink};
use crate::time::Span;
use anyhow::{Context, Result};
use clap::builder::PossibleValue;
use std::fs::File;
use std::io::{self, Read};
use std::path::Path;

/// Aligning needs the widest cell, so a long table comes in pages of this many rows.
const PAGE: usize = 1000;

#[derive(clap::Args)]
pub struct Within {
    /// Only leases that stop at or after this time, or the start of this date
    #[arg(long, value_name = "TIME")]
    from: Option<String>,
    /// Only leases that start at or before this time, or the end of this date
    #[arg(long, value_name = "TIME")]
    to: Option<String>,
}

impl Within {
    pub fn span(&self, global: &Global) -> Result<Span> {
        Ok(When::parse(None, self.from.as_deref(), self.to.as_deref(), true, &global.zone()?)?.span())
    }
}

#[derive(clap::Args)]
pub struct SqlReading {
    /// How the file protects special characters [default: known by its first row]
    #[arg(long, value_enum)]
    dialect: Option<Dialect>,
    /// Take circuits and types byte for byte: not trimmed, in any encoding, and with no `'` removed
    #[arg(long)]
    raw: bool,
}

impl SqlReading {
    pub fn options(&self, global: &Global) -> Result<ReadOptions> {
        // The system's zone says nothing of a database's.
        let zones = global.zones()?;
        Ok(ReadOptions { dialect: self.dialect, raw: self.raw, zone: (!zones.is_guess).then_some(zones.usual) })
    }
}

impl clap::ValueEnum for Dialect {
    fn value_variants<'a>() -> &'a [Self] {
        &[Dialect::Csv, Dialect::Text, Dialect::Outfile]
    }

    fn to_possible_value(&self) -> Option<PossibleValue> {
        let (name, help) = match self {
            Dialect::Csv => ("csv", "Quotes around a cell, doubled inside it: psql's CSV, spreadsheets"),
            Dialect::Text => ("text", "Backslashes and no quotes: psql's COPY, mysql --batch, plain INTO OUTFILE"),
            Dialect::Outfile => {
                ("outfile", "Quotes around a cell, backslashes inside it: INTO OUTFILE with ENCLOSED BY")
            }
        };
        Some(PossibleValue::new(name).help(help))
    }
}

/// A file's name as people see it, and its bytes. `-` is standard input.
pub fn open(path: &Path) -> Result<(String, Box<dyn Read + Send>)> {
    let name = input::shown_name(path);
    if path == "-" {
        return Ok((name, Box::new(io::stdin())));
    }
    let file = File::open(path).with_context(|| format!("cannot read {name}"))?;
    Ok((name, Box::new(file)))
}

pub fn sink(format: Format, separator: u8) -> Box<dyn Sink> {
    match format {
        Format::Csv => Box::new(Csv::new(io::stdout(), separator)),
        Format::Json => Box::new(Json::new(io::stdout())),
        Format::Table => Box::new(Aligned::default()),
    }
}

#[derive(Default)]
struct Aligned {
    names: Vec<String>,
    rows: Vec<Vec<Option<String>>>,
}

impl Sink for Aligned {
    fn header(&mut self, names: &[&[u8]]) -> Result<()> {
        self.names = names.iter().map(|name| text::shown_bytes(name)).collect();
        Ok(())
    }

    fn row(&mut self, cells: &[&[u8]]) -> Result<()> {
        self.rows.push(cells.iter().map(|cell| (!cell.is_empty()).then(|| text::shown_bytes(cell))).collect());
        if self.rows.len() == PAGE { self.finish() } else { Ok(()) }
    }

    fn finish(&mut self) -> Result<()> {
        output::rows(Format::Table, &self.names.iter().map(String::as_str).collect::<Vec<_>>(), self.rows.drain(..))
    }
}
