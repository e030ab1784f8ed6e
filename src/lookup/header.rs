//! Finding where a table begins, below whatever title or comments it has.

use super::added::{ADDED, FEWEST_ADDED};
use super::columns::Columns;
use super::names::Name;
use super::options::{Choice, Options};
use super::zones::hints_in_title;
use crate::table::{Row, Sheet};
use crate::time::typed::{self, Shape};

const MAX_COLUMNS: usize = 1000;

pub(super) struct Layout {
    pub separator: u8,
    pub first: Row,
    /// Otherwise the first row is the first question.
    pub is_header: bool,
    /// The first questions.
    pub sample: Vec<Row>,
    /// The zones that the lines above it seem to name.
    pub zone_hints: Vec<String>,
}

type Split = (u8, Row);

/// Nothing if the sheet is no table.
pub(super) fn find(sheet: &Sheet, options: &Options) -> Option<Layout> {
    let mut rows = sheet.first_rows();
    rows.retain(|(_, row)| row.width() <= MAX_COLUMNS);
    let is_question = |(_, row): &&Split| row.has_address() && !row.is_comment();
    let question = rows.iter().find(is_question);
    // Feeds write their header as the last of their comments.
    let may_be_header = |(separator, row): &&Split| {
        let is_alike = |(other, below): &Split| other == separator && below.cells.len() == row.cells.len();
        !row.has_address() && (!row.is_comment() || question.is_some_and(is_alike))
    };
    let named = || {
        let mut headers = rows.iter().filter(may_be_header).filter(|(_, row)| names_a_question(row, options));
        let mut header = headers.next()?;
        // A title can look like a header, as `IP report,Date: 17 June` does. So one with a digit in it gives way
        // to another above the first question.
        let end = rows.iter().filter(is_question).map(|(_, row)| row.line).find(|&line| line > header.1.line);
        for other in headers.take_while(|(_, row)| end.is_none_or(|end| row.line < end)) {
            if has_digit(&header.1) && header.1.line < other.1.line {
                header = other;
            }
        }
        Some((header, true))
    };
    let unnamed = || {
        let Some(question @ (separator, below)) = question else {
            let names_address = |(_, row): &&Split| row.width() > 1 && names(row).any(|name| name.says_ip());
            return rows.iter().filter(may_be_header).find(names_address).map(|header| (header, true));
        };
        let above = || rows.iter().filter(|(other, row)| other == separator && row.line < below.line);
        match above().filter(may_be_header).find(|(_, row)| row.width() >= below.width()) {
            Some(first) => Some((first, !has_time(&first.1))),
            // Below prose, or a header that was not understood, only a person can tell that a table begins.
            None => (above().all(|(_, row)| row.is_comment()) || options.columns.ip_column.is_some())
                .then_some((question, false)),
        }
    };
    let ((separator, first), is_header) = named().or_else(unnamed)?;
    let below = rows.iter().filter(|(other, row)| other == separator && row.line >= first.line + u64::from(is_header));
    let sample: Vec<Row> = below.map(|(_, row)| row).filter(|row| !row.is_comment()).cloned().collect();
    let is_prose = !sample.iter().any(Row::has_address) && names(first).any(|name| name.is_a_sentence());
    let titles = rows.iter().filter(|(other, row)| other == separator && row.line < first.line);
    let line = |row: &Row| Vec::from_iter((0..row.width()).map(|column| row.text(column))).join(" ");
    let zone_hints = titles.flat_map(|(_, row)| hints_in_title(&line(row))).collect();
    (!is_prose).then(|| Layout { separator: *separator, first: first.clone(), is_header, sample, zone_hints })
}

/// Whether `row` is a header that would not be read as `columns` are.
pub(super) fn is_another(row: &Row, columns: &Columns, options: &Options) -> bool {
    let is_value = |column| row.text(column).starts_with(|letter: char| letter.is_ascii_digit());
    if row.width() > MAX_COLUMNS || (0..row.width()).any(is_value) || !names_a_question(row, options) {
        return false;
    }
    // A number was chosen with the first header in view, and says nothing of this one.
    let by_name = options.columns.clone().map(|choice| choice.filter(|choice| !matches!(choice, Choice::Number(_))));
    let options = Options { columns: by_name, ..options.clone() };
    !columns.agree(&Columns::find(Some(row), own_width(row), &[], &options))
}

fn names(row: &Row) -> impl Iterator<Item = Name> {
    (0..own_width(row)).map(|column| Name::new(&row.text(column)))
}

/// Whether it names a column of addresses, and another of times.
fn names_a_question(row: &Row, options: &Options) -> bool {
    let is_given = |name: &Name, given: &_| matches!(given, Some(Choice::Name(typed)) if name.answers_to(typed));
    let is_address = |name: &Name| name.says_ip() || name.says_address() || is_given(name, &options.columns.ip_column);
    let is_time = |name: &Name| name.says_time() || name.says_date() || is_given(name, &options.columns.time_column);
    let names: Vec<Name> = names(row).filter(|name| is_address(name) || is_time(name)).collect();
    names.len() > 1 && names.iter().any(is_address) && names.iter().any(is_time)
}

fn has_time(row: &Row) -> bool {
    let is_time = |text: &str| matches!(typed::shape(text), Some(Shape::Whole | Shape::Clock));
    (0..row.width()).map(|column| row.text(column)).any(|text| is_time(&text) || typed::recorded(&text, None).is_ok())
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
