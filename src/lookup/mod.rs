//! Bulk lookup: a table of addresses and times comes back with an answer on each row.

mod columns;
mod header;
mod moment;

use crate::lease::text;
use crate::query::{self, Answer, Verdict, When};
use crate::store::Store;
use crate::table::{BadTable, Quoting, Row, Sink, Start, Table, words};
use crate::time::{self, Time};
use anyhow::{Result, ensure};
use columns::Columns;
use header::Found;
use jiff::tz::TimeZone;
use std::fmt;
use std::io::Read;
use std::net::IpAddr;

/// The columns that follow the table's own.
pub const ADDED: [&str; 13] = [
    "time_utc",
    "verdict",
    "circuit",
    "start",
    "stop",
    "last_seen",
    "service_type",
    "access_type",
    "mac",
    "near_handover",
    "candidates",
    "reason",
    "error",
];
const BATCH_ROWS: usize = 16 << 10;
const BATCH_BYTES: usize = 8 << 20;

#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum, serde::Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum DateOrder {
    /// 03/04/2026 is 3 April
    Dmy,
    /// 03/04/2026 is 4 March
    Mdy,
}

/// How the table is read. The default finds the columns by itself, and guesses no zone.
#[derive(Clone, Debug, Default, clap::Args)]
#[group(skip)]
pub struct Options {
    /// The zone of times that have no offset and no zone column
    #[arg(long, value_name = "ZONE", value_parser = time::typed::zone, allow_hyphen_values = true)]
    pub input_zone: Option<TimeZone>,
    /// How to read a date such as 03/04/2026
    #[arg(long, value_enum, value_name = "ORDER")]
    pub date_order: Option<DateOrder>,
    /// The column with the addresses, where its name does not tell
    #[arg(long, value_name = "NAME")]
    pub ip_column: Option<String>,
    /// The column with the times
    #[arg(long, value_name = "NAME")]
    pub time_column: Option<String>,
    /// The column with the dates, if they stand apart from the times
    #[arg(long, value_name = "NAME")]
    pub date_column: Option<String>,
    /// The column with the zones or offsets
    #[arg(long, value_name = "NAME")]
    pub zone_column: Option<String>,
    /// A table with more rows fails with [`TooManyRows`].
    #[arg(skip)]
    pub max_rows: Option<u64>,
    /// Whoever reads the errors has no command line.
    #[arg(skip)]
    pub is_upload: bool,
}

impl Options {
    /// An option such as `input-zone`, as advice names it.
    fn name_of(&self, option: &str) -> String {
        if self.is_upload { format!("the option `{}`", option.replace('-', " ")) } else { format!("--{option}") }
    }
}

#[derive(Debug)]
pub struct TooManyRows(pub u64);

impl fmt::Display for TooManyRows {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        write!(out, "the table has more than {} rows. Split it, or use `leasedex lookup`", self.0)
    }
}

impl std::error::Error for TooManyRows {}

/// How many rows came to what.
#[derive(Clone, Debug, Default, serde::Serialize)]
pub struct Summary {
    pub rows: u64,
    pub held: u64,
    pub unconfirmed: u64,
    pub ambiguous: u64,
    pub free: u64,
    pub no_data: u64,
    pub errors: u64,
    /// Those of the errors that a damaged key caused.
    pub damaged: u64,
    pub first_error: Option<String>,
}

/// A table whose columns have been found.
pub struct Lookup {
    table: Table,
    columns: Columns,
    /// The names of the columns that are written back.
    names: Vec<Vec<u8>>,
    /// More than that where the table already has answers, which the new ones replace.
    width: usize,
    separator: u8,
    options: Options,
}

impl Lookup {
    pub fn open(file: impl Read + Send + 'static, options: Options) -> Result<Lookup, BadTable> {
        let start = Start::read(file)?;
        let rows = start.rows(Quoting::Doubled);
        let Found { separator, row, is_header, columns } = header::find(&rows, &options)?;
        let name = |column| if is_header { input_name(row, column) } else { columns.name_for(column).into() };
        let names = (0..header::own_width(row)).map(name).collect();
        let table = start.table(separator, Quoting::Doubled, row, is_header);
        Ok(Lookup { table, columns, names, width: row.width(), separator, options })
    }

    /// Says which columns are read.
    pub fn described(&self) -> String {
        let name = |column: usize| format!("`{}`", text::shown_bytes(&self.names[column]));
        let Columns { address, time, date, half, zone, .. } = self.columns;
        let times: Vec<String> = [date, Some(time), half, zone].into_iter().flatten().map(name).collect();
        let zone = self.columns.zone_in_name.as_ref().map(|zone| format!(", in {zone}")).unwrap_or_default();
        format!("addresses from {}, times from {}{zone}", name(address), times.join(" and "))
    }

    /// Writes each row with its answer. `asking` is told of each batch of questions before they are
    /// asked, and may refuse. A fault in the file is a [`BadTable`], after the rows above it.
    pub async fn answer(
        mut self,
        store: &Store,
        answering: &query::Options,
        out: &mut dyn Sink,
        mut asking: impl FnMut(&[(IpAddr, When)]) -> Result<()> + Send,
    ) -> Result<Summary> {
        out.header(&self.names.iter().map(Vec::as_slice).chain(ADDED.map(str::as_bytes)).collect::<Vec<_>>())?;
        let mut summary = Summary::default();
        loop {
            let mut rows = Vec::new();
            let has_more = self.fill(&mut rows);
            summary.rows += rows.len() as u64;
            if let Some(most) = self.options.max_rows {
                ensure!(summary.rows <= most, TooManyRows(most));
            }
            let read: Vec<_> = rows.iter().map(|row| self.question(row)).collect();
            let questions: Vec<_> = read.iter().flatten().map(|&(address, time)| (address, When::At(time))).collect();
            asking(&questions)?;
            let mut answers = query::ask_about_addresses(store, &questions, answering).await?.into_iter();
            for (row, read) in rows.iter().zip(read) {
                let answer = read.and_then(|_| {
                    let answer = answers.next().expect("each question has an answer");
                    Ok(answer.inspect_err(|_| summary.damaged += 1)?)
                });
                summary.count(row, &answer);
                self.write(row, &added_cells(answer), out)?;
            }
            if !matches!(has_more, Ok(true)) {
                out.finish()?;
                return Ok(has_more.map(|_| summary)?);
            }
        }
    }

    fn fill(&mut self, rows: &mut Vec<Row>) -> Result<bool, BadTable> {
        let mut bytes = 0;
        while rows.len() < BATCH_ROWS && bytes < BATCH_BYTES {
            let mut row = Row { cells: csv::ByteRecord::with_capacity(64, self.width), line: 0 };
            if !self.table.next(&mut row)? {
                return Ok(false);
            }
            if self.starts_another_table(&row) {
                let why = "this header has other columns or another zone than the first. Look up each table by itself";
                return Err(BadTable(format!("line {}: {why}", row.line)));
            }
            bytes += row.cells.as_slice().len() + row.cells.len().max(self.width) * size_of::<usize>();
            rows.push(row);
        }
        Ok(true)
    }

    /// As where files were joined. The rows below it would be read from the wrong column, or in the wrong zone.
    fn starts_another_table(&self, row: &Row) -> bool {
        row.address(self.columns.address).is_err() && header::is_another(row, &self.columns, &self.options)
    }

    fn question(&self, row: &Row) -> Result<(IpAddr, Time)> {
        // The cells may have shifted, or an offset may have been split from its time.
        ensure!(
            row.width() <= self.width,
            "the row has {} cells and the header {}. Put quotes around a cell that has the separator in it",
            row.width(),
            self.width
        );
        Ok((row.address(self.columns.address)?, moment::of_row(row, &self.columns, &self.options)?))
    }

    fn write(&self, row: &Row, added: &[String], out: &mut dyn Sink) -> Result<()> {
        let own = self.names.len();
        let mut cells: Vec<&[u8]> = Vec::with_capacity(own + added.len());
        cells.extend((0..own).map(|column| row.cells.get(column).unwrap_or_default()));
        // Cells past the header join the last one, so that none is lost or taken for an answer.
        let surplus = (row.width() > self.width)
            .then(|| row.cells.iter().skip(own - 1).collect::<Vec<_>>().join(&self.separator));
        if let Some(surplus) = &surplus {
            cells[own - 1] = surplus;
        }
        cells.extend(added.iter().map(String::as_bytes));
        out.row(&cells)
    }
}

/// A mail merge must not take the table's own `circuit` for the answer.
fn input_name(header: &Row, column: usize) -> Vec<u8> {
    let name = header.cells[column].trim_ascii();
    let clashes = ADDED.contains(&words(&header.text(column)).join("_").as_str());
    if clashes { [b"input_", name].concat() } else { name.to_vec() }
}

/// The values of [`ADDED`].
fn added_cells(answer: Result<Answer>) -> [String; ADDED.len()] {
    let mut cells = [const { String::new() }; ADDED.len()];
    let [time_utc, verdict, lease @ .., near_handover, candidates, reason, error] = &mut cells;
    match answer {
        Ok(Answer { finding: Some(finding), leases, at, warning, .. }) => {
            *error = warning.unwrap_or_default().into();
            *time_utc = at.map(|at| time::utc(at.0)).unwrap_or_default();
            *verdict = finding.verdict.name().into();
            if let Some(held) = leases.last().filter(|_| finding.verdict == Verdict::Held) {
                let [_, fields @ ..] = held.cells(time::utc);
                *lease = fields.map(Option::unwrap_or_default);
            }
            *near_handover = finding.near_handover.to_string();
            *candidates = finding.candidates.join(" | ");
            if let Ok(serde_json::Value::String(name)) = serde_json::to_value(finding.reason) {
                *reason = name;
            }
        }
        Ok(_) => {}
        Err(cause) => *error = cause.to_string(),
    }
    cells
}

impl Summary {
    fn count(&mut self, row: &Row, answer: &Result<Answer>) {
        *match answer.as_ref().map(|answer| answer.finding.as_ref().map(|finding| finding.verdict)) {
            Ok(Some(Verdict::Held)) => &mut self.held,
            Ok(Some(Verdict::Unconfirmed)) => &mut self.unconfirmed,
            Ok(Some(Verdict::Ambiguous)) => &mut self.ambiguous,
            Ok(Some(Verdict::Free)) => &mut self.free,
            Ok(Some(Verdict::NoData) | None) => &mut self.no_data,
            Err(cause) => {
                self.first_error.get_or_insert_with(|| format!("line {}: {cause}", row.line));
                &mut self.errors
            }
        } += 1;
    }
}

impl fmt::Display for Summary {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        let Summary { rows, held, unconfirmed, ambiguous, free, no_data, errors, .. } = self;
        write!(out, "{rows} rows: {held} held, {unconfirmed} unconfirmed, {ambiguous} ambiguous, {free} free, ")?;
        write!(out, "{no_data} no-data, {errors} with an error")?;
        self.first_error.iter().try_for_each(|first| write!(out, "\nThe first error is on {first}"))
    }
}
