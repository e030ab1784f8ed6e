//! A table whose columns have been looked for, and its rows as questions.

use super::added::ADDED;
use super::columns::Columns;
use super::header::{self, Layout};
use super::options::{Choice, Doubt, Options, Setting};
use super::question::{Entry, Question};
use crate::lease::text;
use crate::table::{BadTable, ROW_NUMBER, Row, Rows, Sheet, words};
use anyhow::{Result, ensure};

pub(super) struct Questions {
    pub columns: Columns,
    /// The names of the columns that are written back.
    pub names: Vec<Vec<u8>>,
    /// More than that where the table already has answers, which the new ones replace.
    width: usize,
    separator: u8,
    rows: Rows,
    options: Options,
}

impl Questions {
    /// Of the one sheet that is a table, or the one that the user chose, with its place among them.
    /// Nothing if none is a table, and then the sheets stay.
    pub fn choose(sheets: &mut Vec<(String, Sheet)>, options: &Options) -> Result<Option<(usize, Questions)>, Doubt> {
        let is_chosen = |place: usize, name: &str| match &options.sheet {
            // A sheet may well be named `2026`.
            &Some(Choice::Number(number)) if number > sheets.len() => name == number.to_string(),
            &Some(Choice::Number(number)) => place + 1 == number,
            Some(Choice::Name(typed)) => name.trim().eq_ignore_ascii_case(typed),
            Some(Choice::None) | None => true,
        };
        let chosen = sheets.iter().enumerate().filter(|(place, (name, _))| is_chosen(*place, name));
        let mut tables = chosen.filter_map(|(place, (_, sheet))| Some((place, header::find(sheet, options)?)));
        let shown = |place: usize| text::shown_bytes(sheets[place].0.as_bytes());
        let start = match (tables.next(), tables.next()) {
            (Some((place, layout)), None) => {
                return Ok(Some((place, Self::new(sheets.remove(place).1, layout, options))));
            }
            (Some((one, _)), Some((other, _))) => {
                format!("both `{}` and `{}` hold a table, so", shown(one), shown(other))
            }
            (None, _) if options.sheet.is_none() || sheets.is_empty() => return Ok(None),
            (None, _) => "there is no table in such a sheet, so".into(),
        };
        Err(options.doubt(start, Setting::Sheet))
    }

    fn new(
        sheet: Sheet,
        Layout { separator, first, is_header, sample, zone_hints }: Layout,
        options: &Options,
    ) -> Questions {
        let own_width = header::own_width(&first);
        let mut columns = Columns::find(is_header.then_some(&first), own_width, &sample, options);
        columns.zone_hints.extend(zone_hints);
        let name = |column| if is_header { input_name(&first, column) } else { columns.name_for(column).into() };
        let names = (0..own_width).map(name).collect();
        let rows = sheet.rows(separator, &first, is_header);
        Questions { columns, names, width: first.width(), separator, rows, options: options.clone() }
    }

    /// Says which columns are read.
    pub fn described(&self) -> String {
        let name = |column: usize| format!("`{}`", text::shown_bytes(&self.names[column]));
        let from = |what, column: Option<usize>| column.map(|column| format!("{what} from {}", name(column)));
        let times: Vec<String> = self.columns.of_time().map(name).collect();
        let zone = self.columns.zone_in_name.as_ref().map(|zone| format!(", in {zone}")).unwrap_or_default();
        let times = format!("times from {}{zone}", times.join(" and "));
        let parts = [from("addresses", self.columns.chosen.ip_column), from("ports", self.columns.chosen.port_column)];
        Vec::from_iter(parts.into_iter().flatten().chain([times])).join(", ")
    }

    fn question(&self, row: &Row) -> Result<Question> {
        // The cells may have shifted, or an offset may have been split from its time.
        ensure!(
            row.width() <= self.width,
            "the row has {} cells and the header {}. Put quotes around a cell that has the separator in it",
            row.width(),
            self.width
        );
        Question::of_row(row, &self.columns, &self.options)
    }

    /// Cells past the header join the last one, so that none is lost or taken for an answer.
    fn join_surplus(&self, row: &mut Row) {
        if row.width() > self.width {
            let last = self.names.len() - 1;
            let surplus = Vec::from_iter(row.cells.iter().skip(last)).join(&self.separator);
            row.cells = row.cells.iter().take(last).chain([&surplus[..]]).collect();
        }
    }
}

impl Iterator for Questions {
    type Item = Result<Entry, BadTable>;

    fn next(&mut self) -> Option<Self::Item> {
        loop {
            let mut row = match self.rows.next()? {
                Ok(row) => row,
                Err(fault) => return Some(Err(fault)),
            };
            let question = self.question(&row);
            if question.is_err() && self.columns.chosen.ip_column.is_none_or(|column| row.address(column).is_err()) {
                // As where files were joined. The rows below would be read from the wrong column, or in the wrong zone.
                let is_whole = !row.is_comment() || row.width() == self.width;
                if is_whole && self.columns.doubts.is_empty() && header::is_another(&row, &self.columns, &self.options)
                {
                    let why =
                        "this header has other columns or another zone than the first. Look up each table by itself";
                    return Some(Err(BadTable(format!("line {}: {why}", row.line))));
                } else if row.is_comment() {
                    continue;
                }
            }
            self.join_surplus(&mut row);
            return Some(Ok(Entry { row, question }));
        }
    }
}

/// A mail merge must not take the table's own `circuit` for the answer.
fn input_name(header: &Row, column: usize) -> Vec<u8> {
    let (name, joined) = (header.cells[column].trim_ascii(), words(&header.text(column)).join("_"));
    if ADDED.contains(&joined.as_str()) || joined == ROW_NUMBER { [b"input_", name].concat() } else { name.to_vec() }
}
