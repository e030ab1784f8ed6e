//! Reading a table a row at a time, whatever its separator and whatever stands above its header.

use crate::input;
use crate::query::Subject;
use csv::{ByteRecord, ReaderBuilder};
use std::borrow::Cow;
use std::fmt;
use std::io::{self, Cursor, Read};
use std::net::IpAddr;

const SEPARATORS: [u8; 4] = *b",;\t|";
/// The header must lie within this many bytes and rows.
const SAMPLE_BYTES: u64 = 256 << 10;
const SAMPLE_ROWS: usize = 100;
const MAX_ROW: u64 = 1 << 20;
/// Follows the last row. Inside a cell, it shows that a quote was never closed, which the CSV reader
/// would let pass, with all later rows in that cell.
const END_MARK: &[u8] = b"\n\0";

/// The file is at fault, and cannot be read further.
#[derive(Debug)]
pub struct BadTable(pub String);

impl fmt::Display for BadTable {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        out.write_str(&self.0)
    }
}

impl std::error::Error for BadTable {}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Quoting {
    /// `"a ""b"""`, as in CSV.
    Doubled,
    /// `"a \"b\""`
    Backslash,
    /// A quote is a character like any other.
    None,
}

#[derive(Clone, Debug, Default)]
pub struct Row {
    pub cells: ByteRecord,
    /// The line on which it starts.
    pub line: u64,
}

impl Row {
    /// A cell without the white space around it. One that the row lacks is empty.
    pub fn text(&self, column: usize) -> Cow<'_, str> {
        let cell = self.cells.get(column).unwrap_or_default();
        match str::from_utf8(cell) {
            Ok(text) => trimmed(text).into(),
            Err(_) => trimmed(&String::from_utf8_lossy(cell)).to_owned().into(),
        }
    }

    /// A cell as an address, in any way that one is pasted.
    pub fn address(&self, column: usize) -> anyhow::Result<IpAddr> {
        let text = self.text(column);
        anyhow::ensure!(!text.is_empty(), "the address is empty");
        text.parse().map(|plain: IpAddr| plain.to_canonical()).or_else(|_| Subject::address(&text))
    }

    /// The number of cells, less the empty ones at the end.
    pub fn width(&self) -> usize {
        (0..self.cells.len()).rfind(|&column| !self.text(column).is_empty()).map_or(0, |last| last + 1)
    }

    /// Whether it is empty, a rule under a header, or psql's count of rows.
    fn is_filler(&self) -> bool {
        let is_count = |cell: &[u8]| cell.starts_with(b"(") && (cell.ends_with(b" rows)") || cell == b"(1 row)");
        let bytes = self.cells.as_slice();
        bytes.iter().all(|byte| b" \t-+=:`\0\x1a".contains(byte)) || is_count(bytes)
    }

    fn is_same(&self, other: &Row) -> bool {
        let bare = |row: &'_ Row| row.cells.as_slice().len();
        bare(self).abs_diff(bare(other)) <= 3 && (0..other.cells.len()).all(|at| self.text(at) == other.text(at))
    }
}

/// Without white space, seen or unseen, at either end.
pub fn trimmed(text: &str) -> &str {
    text.trim_matches(|letter: char| letter.is_whitespace() || matches!(letter, '\u{feff}' | '\u{200b}'))
}

/// The words of a column's name, in lower case: `SourceIP (v4)` has `source`, `ip` and `v4`.
pub fn words(name: &str) -> Vec<String> {
    let mut spaced = String::new();
    let mut before = ' ';
    for letter in name.chars() {
        if before.is_lowercase() && letter.is_uppercase() {
            spaced.push(' ');
        }
        spaced.extend(letter.to_lowercase());
        before = letter;
    }
    spaced.split(|letter: char| !letter.is_alphanumeric()).filter(|word| !word.is_empty()).map(Into::into).collect()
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
        Ok(Start { sample, rest })
    }

    /// The first rows as each separator would split them, earliest first, and then widest first.
    pub fn rows(&self, quoting: Quoting) -> Vec<(u8, Row)> {
        let mut rows = Vec::new();
        for separator in SEPARATORS {
            let records = reader(separator, quoting).from_reader(&self.sample[..]).into_byte_records();
            let all = records.flatten().map(|cells| Row { line: line_of(&cells), cells });
            rows.extend(all.filter(|row| !row.is_filler()).take(SAMPLE_ROWS).map(|row| (separator, row)));
        }
        rows.sort_by_key(|(_, row)| (offset(row), std::cmp::Reverse(row.cells.len())));
        rows
    }

    pub fn sample(&self) -> &[u8] {
        &self.sample
    }

    /// Whether a row from [`Start::rows`] begins with a quote.
    pub fn is_quoted(&self, row: &Row) -> bool {
        let text = &self.sample[offset(row) as usize..];
        text.strip_prefix("\u{feff}".as_bytes()).unwrap_or(text).trim_ascii_start().starts_with(b"\"")
    }

    /// The table that begins with `first`, a row from [`Start::rows`]. A header is left out wherever it stands.
    pub fn table(self, separator: u8, quoting: Quoting, first: &Row, is_header: bool) -> Table {
        let newline = u64::from(memchr::memmem::find(&self.sample, b"\r\n").is_none());
        let mut sample = Cursor::new(self.sample);
        sample.set_position(offset(first));
        let bytes: Box<dyn Read + Send> = Box::new(sample.chain(self.rest).chain(END_MARK));
        Table {
            reader: reader(separator, quoting).from_reader(bytes.take(MAX_ROW)),
            lines_above: first.line - 1,
            newline,
            header: is_header.then(|| first.clone()),
        }
    }
}

fn reader(separator: u8, quoting: Quoting) -> ReaderBuilder {
    let mut builder = ReaderBuilder::new();
    builder.has_headers(false).flexible(true).delimiter(separator).buffer_capacity(64 << 10);
    builder.quoting(quoting != Quoting::None).escape((quoting == Quoting::Backslash).then_some(b'\\'));
    builder
}

fn offset(row: &Row) -> u64 {
    row.cells.position().map_or(0, csv::Position::byte)
}

fn line_of(cells: &ByteRecord) -> u64 {
    cells.position().map_or(0, csv::Position::line)
}

pub struct Table {
    /// Limited anew for each row, or a quote that is never closed would take the rest of the file into memory.
    reader: csv::Reader<io::Take<Box<dyn Read + Send>>>,
    lines_above: u64,
    /// 1 where the reader takes a row's newline with it. After a CR, it leaves it for the next row.
    newline: u64,
    header: Option<Row>,
}

impl Table {
    /// Reads the next row that has something in it, or says that there is none.
    pub fn next(&mut self, row: &mut Row) -> Result<bool, BadTable> {
        loop {
            let before = self.reader.position().line();
            self.reader.get_mut().set_limit(MAX_ROW);
            let read = self.reader.read_byte_record(&mut row.cells);
            // The reader's own position lies before any empty lines, so count back from the row's end.
            let inside = memchr::memchr_iter(b'\n', row.cells.as_slice()).count() as u64;
            let after = self.reader.position().line();
            row.line = self.lines_above + after.saturating_sub(inside + self.newline).max(before);
            let fault = |what: &dyn fmt::Display| Err(BadTable(format!("line {}: {what}", row.line)));
            match read {
                Err(error) => return fault(&error),
                Ok(_) if self.reader.get_ref().limit() == 0 => {
                    return fault(&"the row is longer than 1 MiB. Look for a quote that is never closed");
                }
                Ok(false) => return Ok(false),
                Ok(true) if row.cells.as_slice().ends_with(END_MARK) => return fault(&"a quote is never closed"),
                Ok(true) if row.is_filler() || self.header.as_ref().is_some_and(|header| row.is_same(header)) => {}
                Ok(true) => return Ok(true),
            }
        }
    }
}
