//! `.xlsx`, in and out.

use super::{column, filled, lookup, mail, rows, zipped};
use calamine::{Data, Reader, Xlsx};
use rust_xlsxwriter::{Format, Workbook, Worksheet};

/// 17 June 2011, as Excel counts days.
const DAY: f64 = 40_711.0;
const AT_6_25: f64 = 385.0 / 1440.0;

fn sheet(name: &str, rows: &[&[&str]]) -> Worksheet {
    let mut sheet = Worksheet::new();
    sheet.set_name(name).unwrap().write_row_matrix(0, 0, rows.iter().map(|row| row.iter().copied())).unwrap();
    sheet
}

fn saved(sheets: impl IntoIterator<Item = Worksheet>) -> Vec<u8> {
    let mut workbook = Workbook::new();
    sheets.into_iter().for_each(|sheet| workbook.push_worksheet(sheet));
    workbook.save_to_buffer().unwrap()
}

/// One row for 10.0.0.1 below a title, with numbers in their formats.
fn with_numbers(header: &[&str], numbers: &[(f64, &str)]) -> Vec<u8> {
    let mut sheet = sheet("June", &[&["Notices"], &[], header, &["10.0.0.1"]]);
    for (column, &(number, format)) in (1..).zip(numbers) {
        sheet.write_number_with_format(3, column, number, &Format::new().set_num_format(format)).unwrap();
    }
    saved([sheet])
}

#[test]
fn a_cell_is_the_time_that_it_holds_however_it_is_shown() {
    let redis = filled();
    for workbook in [
        with_numbers(&["ip", "time"], &[(DAY + AT_6_25, "dd/mm/yy hh:mm")]),
        with_numbers(&["ip", "time"], &[(DAY + AT_6_25 - 1e-9, "mm/dd/yyyy")]),
        with_numbers(&["ip", "date", "time"], &[(DAY, "d-mmm"), (AT_6_25, "h:mm AM/PM")]),
        with_numbers(&["ip", "time"], &[(1_308_291_900.0, "0.00E+00")]),
    ] {
        for file in [mail(&[("application/octet-stream; name=a.xlsx", &workbook)]).into_bytes(), workbook] {
            let rows = rows(&redis, file, &["--input-zone=UTC"]);
            assert_eq!((column(&rows, "time_utc"), &rows[0]["row_number"]), (vec!["2011-06-17T06:25:00Z"], &4.into()));
        }
    }
}

#[test]
fn no_zone_or_time_of_day_is_made_up_for_a_cell() {
    let redis = filled();
    lookup(&redis, with_numbers(&["ip", "time"], &[(DAY + AT_6_25, "yyyy-mm-dd hh:mm")]), &[]).says("--input-zone");
    for (cell, cause) in [((DAY, "yyyy-mm-dd"), "whole day"), ((DAY + AT_6_25, "0.0"), "day number")] {
        lookup(&redis, with_numbers(&["ip", "time"], &[cell]), &["--input-zone=UTC"]).exits(2).says(cause);
    }
}

#[test]
fn the_one_sheet_with_a_table_is_read_and_two_are_a_question() {
    let table = |name, time| sheet(name, &[&["ip", "time"], &["10.0.0.1", time]]);
    let (redis, mut hidden) = (filled(), table("Old", "1308293100"));
    hidden.set_hidden(true);
    let one = saved([sheet("Read me", &[&["Notices of June"]]), hidden, table("June", "1308291900")]);
    assert_eq!(column(&rows(&redis, one, &[]), "circuit"), ["CN-1"]);
    let two = saved([table("Early", "1308291900"), table("2011", "1308293100")]);
    lookup(&redis, &two, &[]).exits(2).says("both `Early` and `2011`");
    for (choice, circuit) in [("early", "CN-1"), ("2", "CN-2"), ("2011", "CN-2")] {
        assert_eq!(column(&rows(&redis, &two, &["--sheet", choice]), "circuit"), [circuit]);
    }
}

#[test]
fn answers_in_a_workbook_are_text_and_can_be_looked_up_again() {
    let (redis, table) = (filled(), "ticket,note,ip,time\n007,=1+1,10.0.0.1,1308291900\n");
    let path = redis.file("answers.xlsx", "");
    assert_eq!(lookup(&redis, table, &["--xlsx", &path]).exits(0).stdout, "");
    let cells = calamine::open_workbook::<Xlsx<_>, _>(&path).unwrap().worksheet_range_at(0).unwrap().unwrap();
    let expected = ["007", "=1+1", "10.0.0.1", "1308291900", "2011-06-17T06:25:00Z", "held", "CN-1"];
    assert_eq!(cells[1][..7], expected.map(|text| Data::String(text.into())));

    let written = std::fs::read(&path).unwrap();
    assert_eq!(rows(&redis, &written, &[]), rows(&redis, table, &[]));
    lookup(&redis, format!("{table}\"never closed"), &["--xlsx", &path]).exits(2);
    assert_eq!(std::fs::read(&path).unwrap(), written);
}

#[test]
fn another_kind_of_document_says_how_to_save_it() {
    let redis = filled();
    for file in [b"\xd0\xcf\x11\xe0\0\0".to_vec(), zipped(&[("mimetype", b"application/x"), ("content.xml", b"<a/>")])]
    {
        lookup(&redis, file, &[]).exits(2).says("as .xlsx");
    }
}
