//! Finding where a table begins, below whatever title it has.

use super::added::FEWEST_ADDED;
use super::columns::Columns;
use super::{ADDED, Options};
use crate::table::{BadTable, Row};

const MAX_COLUMNS: usize = 1000;

pub(super) struct Found<'a> {
    pub separator: u8,
    pub row: &'a Row,
    /// Otherwise the row is the first question.
    pub is_header: bool,
    pub columns: Columns,
}

/// A title can look like a header, as `IP report,Date: 17 June` does. So one with a digit in it gives way
/// to another above the first question.
pub(super) fn find<'a>(rows: &'a [(u8, Row)], options: &Options) -> Result<Found<'a>, BadTable> {
    let (mut found, mut cause) = (None::<Found>, None);
    for (separator, row) in rows.iter().filter(|(_, row)| row.width() <= MAX_COLUMNS) {
        let separator = *separator;
        if (0..row.width()).any(|column| row.address(column).is_ok()) {
            if found.is_some() {
                break;
            }
            // Below a header that was not understood, a guess could take the wrong column.
            if let Some(columns) = Columns::by_content(row).filter(|_| row.line == rows[0].1.line) {
                return Ok(Found { separator, row, is_header: false, columns });
            }
        } else if found.as_ref().is_none_or(|above| above.row.line < row.line) {
            match Columns::by_name(row, own_width(row), options) {
                Ok(columns) if found.as_ref().is_none_or(|above| has_digit(above.row)) => {
                    found = Some(Found { separator, row, is_header: true, columns });
                }
                Err(other) if cause.as_ref().is_none_or(|(has_address, _)| other.has_address && !has_address) => {
                    cause = Some((other.has_address, other.why));
                }
                _ => {}
            }
        }
    }
    let why =
        if rows.is_empty() { "the table is empty" } else { "add a header that names the columns `ip` and `time`" };
    found.ok_or_else(|| cause.map_or_else(|| BadTable(why.into()), |(_, why)| why))
}

/// Whether `row` is a header that would not be read as `columns` are.
pub(super) fn is_another(row: &Row, columns: &Columns, options: &Options) -> bool {
    let is_value = |column| row.text(column).starts_with(|letter: char| letter.is_ascii_digit());
    row.width() <= MAX_COLUMNS
        && !(0..row.width()).any(is_value)
        && Columns::by_name(row, own_width(row), options).is_ok_and(|other| !other.agree(columns))
}

fn has_digit(row: &Row) -> bool {
    row.cells.as_slice().iter().any(u8::is_ascii_digit)
}

/// The width of a header without the columns that an earlier lookup added.
pub(super) fn own_width(header: &Row) -> usize {
    let mut starts = (FEWEST_ADDED..=ADDED.len()).filter_map(|added| header.width().checked_sub(added));
    let has_answers = |own: &usize| (*own..header.width()).zip(ADDED).all(|(column, name)| header.text(column) == name);
    starts.find(has_answers).unwrap_or(header.width())
}
