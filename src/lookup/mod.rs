//! Bulk lookup: a table of addresses and times comes back with an answer on each row.

mod added;
mod columns;
mod header;
mod moment;
mod options;
mod summary;

pub use added::ADDED;
pub use options::{DateOrder, Options};
pub use summary::Summary;

use crate::lease::text;
use crate::query::{self, When};
use crate::store::Store;
use crate::table::{BadTable, Quoting, Row, Sink, Start, Table, words};
use crate::time::Time;
use added::added_cells;
use anyhow::{Result, ensure};
use columns::Columns;
use header::Found;
use std::fmt;
use std::io::Read;
use std::net::IpAddr;

const BATCH_ROWS: usize = 16 << 10;
const BATCH_BYTES: usize = 8 << 20;

#[derive(Debug)]
pub struct TooManyRows(pub u64);

impl fmt::Display for TooManyRows {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        write!(out, "the table has more than {} rows. Split it, or use `leasedex lookup`", self.0)
    }
}

impl std::error::Error for TooManyRows {}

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
