//! Writing a table a row at a time.

use super::as_text;
use super::row::decoded;
use anyhow::{Result, bail};
use serde::ser::{SerializeMap, Serializer};
use std::borrow::Cow;
use std::io::{BufWriter, Write};

/// The key under which JSON has the number of a row.
pub const ROW_NUMBER: &str = "row_number";

/// Takes a header, then rows of the same width, and is then finished. An empty cell is a missing one.
pub trait Sink: Send {
    fn header(&mut self, names: &[&[u8]]) -> Result<()>;
    fn row(&mut self, cells: &[&[u8]]) -> Result<()>;
    fn finish(&mut self) -> Result<()>;

    /// Says that a column holds `true` and `false`, for a format that has types.
    fn mark_as_boolean(&mut self, _column: usize) {}

    /// A row with its place in the file that it came from, for a format that programs read.
    fn numbered_row(&mut self, _number: u64, cells: &[&[u8]]) -> Result<()> {
        self.row(cells)
    }
}

/// A separator as people name it.
pub fn separator(text: &str) -> Result<u8> {
    match text {
        "tab" | "\\t" | "\t" => Ok(b'\t'),
        "," | ";" | "|" => Ok(text.as_bytes()[0]),
        _ => bail!("write , ; | or tab"),
    }
}

pub struct Csv<W: Write> {
    out: csv::Writer<W>,
    is_raw: bool,
}

impl<W: Write> Csv<W> {
    /// No cell can turn into a formula.
    pub fn new(out: W, separator: u8) -> Self {
        let out = csv::WriterBuilder::new().delimiter(separator).buffer_capacity(64 << 10).from_writer(out);
        Csv { out, is_raw: false }
    }

    /// Cells are written as they are.
    pub fn raw(self) -> Self {
        Csv { is_raw: true, ..self }
    }
}

impl<W: Write + Send> Sink for Csv<W> {
    fn header(&mut self, names: &[&[u8]]) -> Result<()> {
        self.row(names)
    }

    fn row(&mut self, cells: &[&[u8]]) -> Result<()> {
        for &cell in cells {
            let is_plain = self.is_raw || cell.first().is_none_or(u8::is_ascii_alphanumeric);
            if is_plain || matches!(as_text(&String::from_utf8_lossy(cell)), Cow::Borrowed(_)) {
                self.out.write_field(cell)?;
            } else {
                self.out.write_field([b"'", cell].concat())?;
            }
        }
        Ok(self.out.write_record(None::<&[u8]>)?)
    }

    fn finish(&mut self) -> Result<()> {
        Ok(self.out.flush()?)
    }
}

/// A missing cell is an empty one.
pub fn write_csv<R: AsRef<[Option<String>]>>(
    out: impl Write + Send,
    header: &[&str],
    rows: impl IntoIterator<Item = R>,
) -> Result<()> {
    let mut out = Csv::new(out, b',');
    out.header(&Vec::from_iter(header.iter().map(|name| name.as_bytes())))?;
    for row in rows {
        out.row(&Vec::from_iter(row.as_ref().iter().map(|cell| cell.as_deref().unwrap_or_default().as_bytes())))?;
    }
    out.finish()
}

/// What JSON calls the columns. Of two keys with one name, a reader would keep only one.
pub fn keys(names: &[impl AsRef<[u8]>]) -> Vec<String> {
    let mut taken = hashbrown::HashSet::new();
    let key = |(number, name): (usize, &[u8])| {
        let mut key = if name.is_empty() { format!("column_{number}") } else { decoded(name).into() };
        while !taken.insert(key.clone()) {
            key = format!("{key}_{number}");
        }
        key
    };
    (1..).zip(names.iter().map(AsRef::as_ref)).map(key).collect()
}

/// An array with an object for each row, whose cells are strings or null, unless marked.
pub struct Json<W: Write> {
    out: BufWriter<W>,
    names: Vec<String>,
    booleans: Vec<usize>,
    has_rows: bool,
}

impl<W: Write> Json<W> {
    pub fn new(out: W) -> Self {
        Json { out: BufWriter::with_capacity(64 << 10, out), names: Vec::new(), booleans: Vec::new(), has_rows: false }
    }

    fn object(&mut self, cells: &[&[u8]], number: Option<u64>) -> Result<()> {
        if std::mem::replace(&mut self.has_rows, true) {
            self.out.write_all(b",\n")?;
        }
        let mut out = serde_json::Serializer::new(&mut self.out);
        let mut object = out.serialize_map(None)?;
        for (column, (name, &cell)) in self.names.iter().zip(cells).enumerate() {
            match cell {
                [] => object.serialize_entry(name, &())?,
                _ if self.booleans.contains(&column) => object.serialize_entry(name, &(cell == b"true"))?,
                _ => object.serialize_entry(name, &decoded(cell))?,
            }
        }
        number.iter().try_for_each(|number| object.serialize_entry(ROW_NUMBER, number))?;
        Ok(object.end()?)
    }
}

impl<W: Write + Send> Sink for Json<W> {
    fn header(&mut self, names: &[&[u8]]) -> Result<()> {
        self.names = keys(names);
        Ok(self.out.write_all(b"[")?)
    }

    fn row(&mut self, cells: &[&[u8]]) -> Result<()> {
        self.object(cells, None)
    }

    fn mark_as_boolean(&mut self, column: usize) {
        self.booleans.push(column);
    }

    fn numbered_row(&mut self, number: u64, cells: &[&[u8]]) -> Result<()> {
        self.object(cells, Some(number))
    }

    fn finish(&mut self) -> Result<()> {
        self.out.write_all(b"]\n")?;
        Ok(self.out.flush()?)
    }
}
