//! Excel's `.xlsx`, in and out.

use super::fault::{Allowance, BadTable, TooLarge};
use super::row::{Row, decoded};
use super::sheet::Sheet;
use super::sink::Sink;
use anyhow::{Result, ensure};
use calamine::{DataRef, Reader, SheetType, SheetVisible};
use jiff::SignedDuration;
use jiff::civil::{self, DateTime};
use rust_xlsxwriter::{Format, Workbook, XlsxError};
use std::io::{Cursor, Write};

/// What a row takes in memory before it has a cell.
const ROW_BYTES: usize = 128;
const MILLISECONDS_A_DAY: f64 = 86_400_000.0;

/// The sheets that a reader of the workbook sees, with their names.
pub fn read_workbook(file: &[u8], allowance: &mut Allowance) -> Result<Vec<(String, Sheet)>> {
    let unreadable = |error| BadTable(format!("the workbook cannot be read: {error}"));
    let mut workbook = calamine::Xlsx::new(Cursor::new(file)).map_err(unreadable)?;
    let day_zero = if workbook.has_1904_epoch() { civil::date(1904, 1, 1) } else { civil::date(1899, 12, 30) };
    let mut sheets = workbook.sheets_metadata().to_vec();
    sheets.retain(|sheet| sheet.typ == SheetType::WorkSheet && sheet.visible == SheetVisible::Visible);
    let mut read = Vec::new();
    for calamine::Sheet { name, .. } in sheets {
        let (mut cells, mut rows) = (workbook.worksheet_cells_reader(&name).map_err(unreadable)?, Vec::<Row>::new());
        while let Some(cell) = cells.next_cell().map_err(unreadable)? {
            let (text, (row, column)) = (text_of(cell.get_value(), day_zero.into()), cell.get_position());
            let (line, column) = (u64::from(row) + 1, column as usize);
            if text.is_empty() {
                continue;
            }
            if rows.last().is_none_or(|last| last.line < line) {
                allowance.spend(ROW_BYTES)?;
                rows.push(Row { line, ..Row::default() });
            }
            let Some(row) = rows.last_mut().filter(|last| last.line == line && last.cells.len() <= column) else {
                return Err(
                    BadTable(format!("the cells of row {line} are out of order. Save the workbook again")).into()
                );
            };
            // The file has a text once for any number of cells, and nothing for the empty ones between them.
            let empty = column - row.cells.len();
            allowance.spend(text.len() + (empty + 1) * size_of::<usize>())?;
            row.cells.extend(std::iter::repeat_n("", empty).chain([&*text]));
        }
        read.push((name, Sheet::Cells(rows)));
    }
    Ok(read)
}

fn text_of(value: &DataRef, day_zero: DateTime) -> String {
    match value {
        DataRef::Empty => String::new(),
        DataRef::SharedString(text) => (*text).into(),
        DataRef::String(text) | DataRef::DateTimeIso(text) | DataRef::DurationIso(text) => text.clone(),
        DataRef::Int(number) => number.to_string(),
        DataRef::Float(number) => number.to_string(),
        DataRef::Bool(truth) => truth.to_string().to_uppercase(),
        DataRef::Error(error) => error.to_string(),
        DataRef::DateTime(time) => {
            let days = time.as_f64();
            let is_time = days >= 0.0 && (time.is_datetime() || days < 1.0);
            let since = SignedDuration::from_millis((days * MILLISECONDS_A_DAY).round() as i64);
            match day_zero.checked_add(since).ok().filter(|_| is_time) {
                None => days.to_string(),
                Some(time) if days < 1.0 => time.time().to_string(),
                // A workbook stores a bare date as its midnight, which is not when anything happened.
                Some(time) if time.time() == civil::Time::midnight() => time.date().to_string(),
                Some(time) => format!("{} {}", time.date(), time.time()),
            }
        }
    }
}

/// Each cell is text, so that none is run or rounded. Rows wait in a temporary file until the end.
pub struct Xlsx<W> {
    out: W,
    workbook: Workbook,
    rows: u32,
}

impl<W> Xlsx<W> {
    pub fn new(out: W) -> Self {
        Xlsx { out, workbook: Workbook::new(), rows: 0 }
    }
}

impl<W: Write + Send> Sink for Xlsx<W> {
    fn header(&mut self, names: &[&[u8]]) -> Result<()> {
        let sheet = self.workbook.add_worksheet_with_constant_memory()?;
        sheet.set_freeze_panes(1, 0)?.set_row_format(0, &Format::new().set_bold())?;
        sheet.set_column_range_width(0, u16::try_from(names.len())? - 1, 21)?;
        self.row(names)
    }

    fn row(&mut self, cells: &[&[u8]]) -> Result<()> {
        let sheet = self.workbook.worksheet_from_index(0)?;
        for (column, cell) in (0..).zip(cells).filter(|(_, cell)| !cell.is_empty()) {
            let written = sheet.write_string(self.rows, column, decoded(cell));
            ensure!(
                !matches!(written, Err(XlsxError::RowColumnLimitError)),
                TooLarge("the table has more rows than a workbook can hold".into())
            );
            written.map_err(|_| BadTable("a cell is too long for a workbook. Take the answers as CSV".into()))?;
        }
        self.rows += 1;
        Ok(())
    }

    fn finish(&mut self) -> Result<()> {
        Ok(self.workbook.save_to_writer(&mut self.out)?)
    }
}
