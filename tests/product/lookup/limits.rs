//! The limits on size, nesting and unpacking, as the manual states them.

use super::{HEADERS, column, filled, lookup, lookup_once, mail, rows, zipped};
use rust_xlsxwriter::Workbook;
use std::io::Write;

const TABLE: &str = "ip,time\n10.0.0.1,1308291900\n";
const UNPACKED: &str = "takes more than 256 MiB when unpacked";

#[test]
fn mails_and_archives_may_lie_eight_deep() {
    let pack = |file: Vec<u8>, layer: usize| match layer % 2 {
        0 => zipped(&[("inner", &file)]),
        _ => mail(&[("application/octet-stream", &file)]).into_bytes(),
    };
    let redis = filled();
    assert_eq!(column(&rows(&redis, (0..8).fold(TABLE.into(), pack), &[]), "circuit"), ["CN-1"]);
    lookup(&redis, (0..9).fold(TABLE.into(), pack), &[]).exits(2).says("over 8 deep");
}

#[test]
fn parts_of_a_mail_may_lie_a_hundred_deep() {
    let nested = |depth: usize| {
        let open = |at| format!("Content-Type: multipart/mixed; boundary={at}x\n\n--{at}x\n");
        let close = String::from_iter((0..depth).rev().map(|at| format!("\n--{at}x--\n")));
        format!("{HEADERS}{}Content-Type: text/csv\n\n{TABLE}{close}", String::from_iter((0..depth).map(open)))
    };
    let redis = filled();
    assert_eq!(column(&rows(&redis, nested(100), &[]), "circuit"), ["CN-1"]);
    lookup(&redis, nested(101), &[]).exits(2).says("the mail cannot be read");
}

#[test]
fn a_mail_over_32_mib_is_refused() {
    let mail = format!("{HEADERS}\n{}", format!("{}\n", "x".repeat(1023)).repeat(32 << 10));
    lookup_once(&filled(), mail.as_bytes(), &[]).exits(2).says("the mail is over 32 MiB");
}

#[test]
fn all_that_is_packed_in_a_file_counts_towards_one_limit() {
    // Frames of zstd may follow each other, so a large file takes no time to make.
    let mib = zstd::encode_all(format!("{}\n", "x".repeat(1023)).repeat(1024).as_bytes(), 1).unwrap();
    let (redis, half) = (filled(), mib.repeat(129));
    let mailbox = [zstd::encode_all(format!("{HEADERS}\n").as_bytes(), 1).unwrap(), mib.repeat(257)].concat();
    for file in [zipped(&[("a.zst", &half), ("b.zst", &half)]), mailbox] {
        lookup_once(&redis, &file, &[]).exits(2).says(UNPACKED);
    }
}

#[test]
fn a_small_workbook_cannot_take_more_than_that_in_memory() {
    let (mut wide, mut long) = (Workbook::new(), Workbook::new());
    let (far_cells, one_text) = (wide.add_worksheet(), long.add_worksheet());
    let text = "x".repeat(32_000);
    for row in 0..8500 {
        far_cells.write(row, 16_383, 1).unwrap();
        one_text.write(row, 0, &text).unwrap();
    }
    let redis = filled();
    for mut workbook in [wide, long] {
        lookup_once(&redis, &workbook.save_to_buffer().unwrap(), &[]).exits(2).says(UNPACKED);
    }
}

#[test]
fn many_small_parts_count_for_more_than_their_bytes() {
    let parts = "--a\n\n".repeat(530_000);
    let mail = format!("{HEADERS}Content-Type: multipart/mixed; boundary=a\n\n{parts}");
    lookup_once(&filled(), mail.as_bytes(), &[]).exits(2).says(UNPACKED);
}

#[test]
fn xml_defines_no_entities_and_json_may_nest_where_it_is_not_read() {
    let redis = filled();
    let xml = "<!DOCTYPE Infringement [<!ENTITY a \"10.0.0.1\">]><Infringement><Source>\
        <IP_Address>&a;</IP_Address><TimeStamp>2011-06-17T06:25:00Z</TimeStamp></Source></Infringement>";
    lookup(&redis, xml, &[]).exits(2).says("`&a;` is not an IPv4");
    let deep = "[".repeat(100_000) + &"]".repeat(100_000);
    let json = |name| format!(r#"{{"Report": {{"SourceIp": "10.0.0.1", "Date": 1308291900, "{name}": {deep}}}}}"#);
    assert_eq!(column(&rows(&redis, json("Samples"), &[]), "circuit"), ["CN-1"]);
    lookup(&redis, json("SourcePort"), &[]).exits(2).says("cannot be read as X-ARF");
}

#[test]
fn a_row_over_one_mib_ends_the_run_after_those_above_it() {
    let mut packed = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
    writeln!(packed, "{TABLE}10.0.0.1,{}", "1".repeat(2 << 20)).unwrap();
    let outcome =
        lookup(&filled(), packed.finish().unwrap(), &[]).exits(2).says("line 3: the row is longer than 1 MiB");
    assert_eq!(outcome.stdout.matches(",held,").count(), 1);
}
