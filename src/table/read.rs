//! Reading a table a row at a time, whatever its separator and whatever stands above its header.

use super::fault::BadTable;
use super::lines::{EscapedNul, Lines};
use super::row::Row;
use crate::input;
use csv::{Position, ReaderBuilder};
use std::fmt;
use std::io::{self, Cursor, Read};

const SEPARATORS: [u8; 4] = *b",;\t|";
/// The header must lie within this many bytes and rows.
const SAMPLE_BYTES: u64 = 256 << 10;
pub(super) const SAMPLE_ROWS: usize = 200;
const MAX_ROW: u64 = 1 << 20;
/// Follows the last row. Inside a cell, it shows that a quote was never closed, which the CSV reader
/// would let pass, with all later rows in that cell.
const END_MARK: &[u8] = b"\n\0";

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Quoting {
    /// `"a ""b"""`, as in CSV.
    Doubled,
    /// `"a \"b\""`
    Backslash,
    /// A quote is a character like any other.
    None,
}

/// A file whose start has been looked at.
pub struct Start {
    sample: Vec<u8>,
    rest: Box<dyn Read + Send>,
}

impl Start {
    /// The file may be compressed, or in UTF-16.
    pub fn read(file: impl Read + Send + 'static) -> Result<Start, BadTable> {
        let unreadable = |error: io::Error| match error.downcast::<input::ZipArchive>() {
            Ok(zip) => BadTable(format!("{zip}. If it is a workbook, save it as CSV")),
            Err(error) => BadTable(error.to_string()),
        };
        let (mut sample, mut rest) = (Vec::new(), input::unpack(file).map_err(unreadable)?.bytes);
        rest.by_ref().take(SAMPLE_BYTES).read_to_end(&mut sample).map_err(unreadable)?;
        if sample.starts_with(b"\xd0\xcf\x11\xe0") {
            return Err(BadTable("this is a workbook: save it as CSV".into()));
        }
        if sample.starts_with("\u{feff}".as_bytes()) {
            sample.drain(..3);
        }
        Ok(Start { sample, rest })
    }

    /// Of a text that is already unpacked.
    pub fn of_text(mut text: Vec<u8>) -> Start {
        let rest = text.split_off(text.len().min(SAMPLE_BYTES as usize));
        text.shrink_to_fit();
        Start { sample: text, rest: Box::new(Cursor::new(rest)) }
    }

    /// The first rows as each separator would split them, earliest first, and then widest first.
    pub fn rows(&self, quoting: Quoting) -> Vec<(u8, Row)> {
        let mut rows = Vec::new();
        // A reader takes longer to set up than a mail's attachment to read.
        for separator in SEPARATORS.into_iter().filter(|it| *it == SEPARATORS[0] || self.sample.contains(it)) {
            let mut reader = reader(separator, quoting, Lines::new(&self.sample[..], 1));
            let all = std::iter::from_fn(|| {
                let (mut row, before) = (Row::default(), reader.position().byte());
                reader.read_byte_record(&mut row.cells).ok().filter(|&has_row| has_row)?;
                let (offset, line) = reader.get_mut().row_after(before);
                row.cells.set_position(Some(Position::new().set_byte(offset).clone()));
                Some(Row { line, ..row })
            });
            rows.extend(all.filter(|row| !row.is_filler()).take(SAMPLE_ROWS).map(|row| (separator, row)));
        }
        rows.sort_by_key(|(_, row)| (row.line, std::cmp::Reverse(row.cells.len())));
        rows
    }

    pub fn sample(&self) -> &[u8] {
        &self.sample
    }

    /// All of its text.
    pub fn into_text(self) -> impl Read + Send {
        Cursor::new(self.sample).chain(self.rest)
    }

    /// Whether a row from [`Start::rows`] begins with a quote.
    pub fn is_quoted(&self, row: &Row) -> bool {
        self.sample[offset(row) as usize..].trim_ascii_start().starts_with(b"\"")
    }

    /// The table that begins with `first`, a row from [`Start::rows`]. A header is left out wherever it stands.
    pub fn table(mut self, separator: u8, quoting: Quoting, first: &Row, is_header: bool) -> Table {
        self.sample.drain(..offset(first) as usize);
        let bytes = self.into_text().chain(END_MARK);
        let bytes: Box<dyn Read + Send> = match quoting {
            Quoting::Backslash => Box::new(EscapedNul { bytes, is_escaped: false }),
            _ => Box::new(bytes),
        };
        let reader = reader(separator, quoting, Lines::new(bytes, first.line).take(MAX_ROW));
        Table { reader, header: is_header.then(|| first.clone()) }
    }
}

fn reader<R: Read>(separator: u8, quoting: Quoting, bytes: R) -> csv::Reader<R> {
    let mut builder = ReaderBuilder::new();
    builder.has_headers(false).flexible(true).delimiter(separator).buffer_capacity(64 << 10);
    builder.quoting(quoting != Quoting::None).escape((quoting == Quoting::Backslash).then_some(b'\\'));
    builder.from_reader(bytes)
}

fn offset(row: &Row) -> u64 {
    row.cells.position().map_or(0, Position::byte)
}

pub struct Table {
    /// Limited anew for each row, or a quote that is never closed would take the rest of the file into memory.
    reader: csv::Reader<io::Take<Lines<Box<dyn Read + Send>>>>,
    header: Option<Row>,
}

impl Table {
    /// Reads the next row that has something in it, or says that there is none.
    pub fn next(&mut self, row: &mut Row) -> Result<bool, BadTable> {
        loop {
            let before = self.reader.position().byte();
            self.reader.get_mut().set_limit(MAX_ROW);
            let read = self.reader.read_byte_record(&mut row.cells);
            (_, row.line) = self.reader.get_mut().get_mut().row_after(before);
            let fault = |what: &dyn fmt::Display| Err(BadTable(format!("line {}: {what}", row.line)));
            match read {
                Err(error) => return fault(&error),
                Ok(_) if self.reader.get_ref().limit() == 0 => {
                    return fault(&"the row is longer than 1 MiB. Look for a quote that is never closed");
                }
                Ok(false) => return Ok(false),
                Ok(true) if row.cells.as_slice().ends_with(END_MARK) => return fault(&"a quote is never closed"),
                Ok(true) if row.is_left_out(self.header.as_ref()) => {}
                Ok(true) => return Ok(true),
            }
        }
    }
}
