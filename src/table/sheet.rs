//! What may be a table: a text, or a sheet of a workbook.

use super::fault::BadTable;
use super::read::{Quoting, SAMPLE_ROWS, Start};
use super::row::{Row, decoded};

pub type Rows = Box<dyn Iterator<Item = Result<Row, BadTable>> + Send>;

pub enum Sheet {
    Text(Start),
    Cells(Vec<Row>),
}

impl Sheet {
    /// As [`Start::rows`].
    pub fn first_rows(&self) -> Vec<(u8, Row)> {
        match self {
            Sheet::Text(start) => start.rows(Quoting::Doubled),
            Sheet::Cells(rows) => {
                rows.iter().filter(|row| !row.is_filler()).take(SAMPLE_ROWS).map(|row| (b',', row.clone())).collect()
            }
        }
    }

    /// Its start, for where it turns out to be no table.
    pub fn first_text(&self) -> String {
        let line = |(_, row): &(u8, Row)| Vec::from_iter(row.cells.iter().map(decoded)).join(" ") + "\n";
        match self {
            Sheet::Text(start) => decoded(start.sample()).into(),
            Sheet::Cells(_) => self.first_rows().iter().map(line).collect(),
        }
    }

    /// As [`Start::table`].
    pub fn rows(self, separator: u8, first: &Row, is_header: bool) -> Rows {
        match self {
            Sheet::Text(start) => {
                let (mut table, width) =
                    (start.table(separator, Quoting::Doubled, first, is_header), first.cells.len());
                Box::new(std::iter::from_fn(move || {
                    let mut row = Row { cells: csv::ByteRecord::with_capacity(64, width), line: 0 };
                    table.next(&mut row).map(|has_row| has_row.then_some(row)).transpose()
                }))
            }
            Sheet::Cells(rows) => {
                let (line, header) = (first.line, is_header.then(|| first.clone()));
                let is_kept = move |row: &Row| row.line >= line && !row.is_left_out(header.as_ref());
                Box::new(rows.into_iter().filter(is_kept).map(Ok))
            }
        }
    }
}
