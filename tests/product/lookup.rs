//! `lookup`: a table of notices comes back with an answer on each row.

mod columns;
mod limits;
mod notices;
mod uploads;
mod workbooks;

use crate::support::binary::Outcome;
use crate::support::model::{self, Line, START, utc};
use crate::support::server::Redis;
use crate::support::with_each_line_end;
use serde_json::Value;
use std::collections::BTreeSet;
use std::io::{Cursor, Write};
use zip::write::{SimpleFileOptions, ZipWriter};

const IP: &str = "10.0.0.1";

/// Logs from midnight to 10:00 UTC. `CN-1` has [`IP`] from 06:00, and `CN-2` from 06:30 to 07:30.
fn filled() -> Redis {
    let mut lines: Vec<Line> = (0..=60).map(|step| Line::new(START + step * 600, "10.0.0.9", 9, 900)).collect();
    lines.extend([Line::new(START + 21_600, IP, 1, 3600), Line::new(START + 23_400, IP, 2, 3600)]);
    lines.push(Line::new(START + 35_990, "2001:db8::1", 3, 3600));
    lines.sort_by_key(|line| line.time);
    let redis = Redis::start();
    redis.replay(&model::text(&lines));
    redis
}

fn lookup_once(redis: &Redis, file: &[u8], flags: &[&str]) -> Outcome {
    Outcome::with_input(redis.leasedex(&["lookup", "-"]).args(flags), file)
}

/// A text is looked up with LF and with CRLF, which must come to the same.
#[track_caller]
fn lookup(redis: &Redis, file: impl AsRef<[u8]>, flags: &[&str]) -> Outcome {
    let mut outcomes = Vec::from_iter(with_each_line_end(file.as_ref()).map(|file| lookup_once(redis, &file, flags)));
    // A cell of several lines comes back with its own ends.
    let whole =
        |one: &Outcome| (one.code, one.stdout.replace("\r\n", "\n").replace(r"\r\n", r"\n"), one.stderr.clone());
    assert_eq!(whole(&outcomes[0]), whole(outcomes.last().unwrap()), "with LF and with CRLF");
    outcomes.remove(0)
}

fn zipped(files: &[(&str, &[u8])]) -> Vec<u8> {
    let mut archive = ZipWriter::new(Cursor::new(Vec::new()));
    for (name, bytes) in files {
        archive.start_file(*name, SimpleFileOptions::default()).unwrap();
        archive.write_all(bytes).unwrap();
    }
    archive.finish().unwrap().into_inner()
}

/// Its own date and its sender's address have other answers than any incident of these tests.
const HEADERS: &str = "Received: from mail.example.org ([10.0.0.9]) by mx.example.net; Fri, 17 Jun 2011 07:00:00 +0000\n\
    From: abuse@example.org\nTo: abuse@example.net\nSubject: Notice\nDate: Fri, 17 Jun 2011 07:00:00 +0000\n";

/// Each part is its `Content-Type` and its content.
fn mail(parts: &[(&str, &[u8])]) -> String {
    let part = |(kind, content): &(&str, &[u8])| {
        let content = data_encoding::BASE64_MIME.encode(content);
        format!("--next\nContent-Type: {kind}\nContent-Transfer-Encoding: base64\n\n{content}\n")
    };
    let parts = String::from_iter(parts.iter().map(part));
    format!("{HEADERS}Content-Type: multipart/mixed; boundary=next\n\n{parts}--next--\n")
}

#[track_caller]
fn rows(redis: &Redis, table: impl AsRef<[u8]>, flags: &[&str]) -> Vec<Value> {
    lookup(redis, table, &[flags, &["--format", "json"]].concat()).json().as_array().unwrap().clone()
}

fn column<'a>(rows: &'a [Value], name: &str) -> Vec<&'a str> {
    rows.iter().map(|row| row[name].as_str().unwrap_or_default()).collect()
}

#[test]
fn each_row_gets_its_verdict_and_only_held_names_a_circuit() {
    let table = "case,ip,time\n\
        a,10.0.0.1,2011-06-17T06:28:00Z\n\
        b,10.0.0.1,2011-06-17T06:30:00Z\n\
        c,10.0.0.1,2011-06-17T09:00:00Z\n\
        d,2001:db8::1,2011-06-17T10:30:00Z\n\
        e,10.0.0.2,2011-06-17T06:28:00Z\n";
    let outcome = lookup(&filled(), table, &[]).exits(0);
    let answered = "case,ip,time,time_utc,verdict,circuit,start,stop,last_seen,service_type,access_type,mac,\
        near_handover,candidates,reason,error,\
        basis,line_before,line_after,hole_from,hole_to,hole_source,hole_cause,doubtful_line,advice,\
        user,node,client_id,prefix,inside,port_used,customer,customer_doubt\n\
        a,10.0.0.1,2011-06-17T06:28:00Z,2011-06-17T06:28:00Z,held,CN-1,2011-06-17T06:00:00Z,2011-06-17T06:30:00Z,\
        2011-06-17T06:00:00Z,Internet,DSL,02:00:0a:00:00:01,true,CN-1,,,lease-time,2011-06-17T06:00:00Z,,,,,,,,,,,,,,,\n\
        b,10.0.0.1,2011-06-17T06:30:00Z,2011-06-17T06:30:00Z,ambiguous,,,,,,,,true,CN-1 | CN-2,handover,\
        ,,,,,,,,,Get a more exact time.,,,,,,,,\n\
        c,10.0.0.1,2011-06-17T09:00:00Z,2011-06-17T09:00:00Z,free,,,,,,,,false,,,,,,,,,,,,,,,,,,,,\n\
        d,2001:db8::1,2011-06-17T10:30:00Z,2011-06-17T10:30:00Z,unconfirmed,,,,,,,,false,CN-3,hole,\
        ,,2011-06-17T09:59:50Z,,2011-06-17T10:01:00Z,,bng1,silence,,\
        \"Replay that source's missing logs. If it no longer serves, retire it with `leasedex sources`.\",,,,,,,,\n\
        e,10.0.0.2,2011-06-17T06:28:00Z,2011-06-17T06:28:00Z,no-data,,,,,,,,false,,never-seen,\
        ,,,,,,,,,\"Check the address. It may be static, or another network's.\",,,,,,,,\n";
    assert_eq!(outcome.stdout, answered);
    outcome.says("5 rows: 1 held, 1 unconfirmed, 1 ambiguous, 1 free, 1 no-data, 0 with an error");
}

#[test]
fn random_rows_over_several_batches_agree_with_the_model_and_the_ip_command() {
    let (redis, mut rng) = (Redis::start(), fastrand::Rng::with_seed(5));
    let lines = [START, START + 5000].map(|start| model::random_lines(&mut rng, start, 2000, 0, 30)).concat();
    redis.replay(&model::text(&lines));
    let leases = model::leases(&lines);
    let asked: Vec<_> = (0..17_000).map(|_| (format!("10.0.0.{}", rng.u8(..31)), START + rng.i64(-50..7500))).collect();
    let table: String = asked.iter().map(|(ip, time)| format!("{ip},{time}\n")).collect();
    let (answers, mut verdicts) = (rows(&redis, table, &[]), BTreeSet::new());
    assert_eq!(answers.len(), asked.len());
    for ((ip, time), row) in asked.iter().zip(&answers) {
        let held = leases.iter().filter(|lease| (lease.start..=lease.stop).contains(time) && lease.ip == *ip);
        let circuits: BTreeSet<&str> = held.map(|lease| lease.holder[0].as_str()).collect();
        let verdict = row["verdict"].as_str().unwrap();
        let possible = [&["free", "no-data"][..], &["held", "unconfirmed"], &["ambiguous"]][circuits.len().min(2)];
        // One who lost the address may not have known, and is a candidate too.
        let is_contested = verdict == "ambiguous" && row["reason"] == "contested";
        assert!(
            (is_contested || possible.contains(&verdict)) && row["ip"] == **ip && row["time_utc"] == utc(*time),
            "{row}"
        );
        assert_eq!(row["circuit"].as_str(), circuits.first().copied().filter(|_| verdict == "held"), "{row}");
        let candidates = BTreeSet::from_iter(row["candidates"].as_str().into_iter().flat_map(|all| all.split(" | ")));
        assert!(if is_contested { candidates.is_superset(&circuits) } else { candidates == circuits }, "{row}");
        if verdicts.insert(verdict) {
            assert_eq!(redis.run(&["ip", ip, "--at", &utc(*time), "--format", "json"]).json()["verdict"], verdict);
        }
    }
    assert_eq!(verdicts.len(), 5);
}

#[test]
fn a_table_is_read_however_it_was_saved() {
    let utf16 = |text: &str| text.encode_utf16().flat_map(u16::to_le_bytes).collect::<Vec<u8>>();
    let texts = [
        "\u{feff}IP Address;Timestamp\r\n10.0.0.1;2011-06-17 08:25:00 +0200\r\n",
        "Notices for June,,\n,,\nsrc_ip,dst_ip,When\n\n10.0.0.1:4444,192.0.2.1,1308291900\n,,\n",
        "IP report,Date: 18 June 2011\nip,Time (UTC+2)\n10.0.0.1,2011-06-17 08:25",
        "sep=;\nSourceIP;Date;Time;Time zone\n[10.0.0.1];17.06.2011;08:25;Europe/Oslo\n",
        "date\ttime\tip\tUTC offset\r6/17/2011 0:00\t8:25:00 AM\t 10.0.0.1 \t2\r",
        "| ip | time_utc |\n|---|---|\n| 10.0.0.1 | 2011-06-17 06:25 |\n",
        "ip,time,note\n10.0.0.1,\"Fri, 17 Jun 2011 02:25:00 -0400\",\"two\nlines\"\nip,time,note\n",
        "ip,time_utc+2\n10.0.0.1,2011-06-17 08:25\n",
        "ip,Time (GMT \u{2212} 5)\n10.0.0.1,2011-06-17 01:25\n",
        "ip,Time (UTC),zone\n10.0.0.1,2011-06-17 06:25,GMT\n",
        "IP:port,Time (UTC/GMT)\n10.0.0.1:4444,2011-06-17 06:25\n",
        "ip,ip_port,time\n10.0.0.1,4444,1308291900\n",
        "2011-06-17,08:25,+02:00,10.0.0.1\n",
    ];
    let others =
        [utf16("\u{feff}ip\ttime\r\n10.0.0.1\t1308291900\r\n"), b"ip,time,n\n10.0.0.1,1308291900,\xfc\n".into()];
    let redis = filled();
    for table in texts.map(Vec::from).into_iter().chain(others) {
        // The table's own zone comes before the user's.
        let rows = rows(&redis, &table, &["--input-zone", "Asia/Tokyo"]);
        let found = (column(&rows, "time_utc"), column(&rows, "circuit"));
        assert_eq!(found, (vec!["2011-06-17T06:25:00Z"], vec!["CN-1"]), "{}: {rows:?}", table.escape_ascii());
    }
}

#[test]
fn no_zone_or_order_of_day_and_month_is_guessed() {
    let redis = filled();
    for name in ["time", "Est. time", "time utc plus 2"] {
        let table = format!("ip,{name}\n10.0.0.1,2011-06-17 08:25\n");
        lookup(&redis, &table, &["--timezone", "Europe/Oslo"]).exits(2).says("--input-zone");
        assert_eq!(column(&rows(&redis, &table, &["--input-zone", "Europe/Oslo"]), "circuit"), ["CN-1"]);
    }
    let table = "ip,Time (UTC),zone\n10.0.0.1,2011-06-17 06:25,America/New_York\n";
    lookup(&redis, table, &[]).exits(2).says("the header says UTC and the row says America/New_York");
    let table = "ip,time\n10.0.0.1,03/04/2011 10:00Z\n";
    lookup(&redis, table, &[]).exits(2).says("--date-order");
    for (order, time) in [("dmy", "2011-04-03T10:00:00Z"), ("mdy", "2011-03-04T10:00:00Z")] {
        assert_eq!(column(&rows(&redis, table, &["--date-order", order]), "time_utc"), [time]);
    }
}

#[test]
fn a_doubt_about_the_zone_or_the_column_is_not_settled_by_the_input_zone() {
    let redis = filled();
    for (table, cause) in [
        ("ip,Time (GMT/BST)\n10.0.0.1,2011-06-17 06:25\n", "two zones, GMT and BST"),
        ("ip,Time (CEST or CET)\n10.0.0.1,2011-01-17 07:25\n", "two zones, CEST and CET"),
        ("ip,Date (UTC),Time (UTC+2)\n10.0.0.1,2011-06-16,01:25\n", "two zones, UTC+2 and UTC"),
        ("10.0.0.1,2011-06-17 06:25,CST\n", "more than one zone"),
        ("Source IP:Port,Reporter IP,time\n10.0.0.1:4444,10.0.0.9,1308291900\n", "both `Source IP:Port` and"),
    ] {
        assert!(!lookup(&redis, table, &["--input-zone", "UTC"]).exits(2).says(cause).stdout.contains("CN-"));
    }
}

#[test]
fn rows_below_another_header_are_not_read_by_the_first() {
    let redis = filled();
    let joined = |between: &str| {
        let row = "10.0.0.1,10.0.0.9,2011-06-17 06:25\n";
        lookup(&redis, format!("src_ip,dst_ip,Time (UTC)\n{row}{between}\n{row}"), &[])
    };
    for header in ["src_ip,dst_ip,Time (CEST)", "src_ip,dst_ip,Time", "dst_ip,src_ip,Time (UTC)"] {
        assert_eq!(joined(header).exits(2).says("line 3: this header has other").stdout.matches(",held,").count(), 1);
    }
    for harmless in ["IP,Target,time_utc", "no ip,,2011-06-17 06:25 local time"] {
        joined(harmless).exits(0).says("2 held");
    }
}

#[test]
fn a_bad_row_names_its_cause_and_stops_no_other() {
    let cases = [
        ("10.0.0.256,1308291900", "10.0.0.256"),
        (",1308291900", "the address is empty"),
        ("10.0.0.1", "the time is empty"),
        ("10.0.0.1,2011-06-17", "whole day"),
        ("10.0.0.1,2011-10-30 02:30", "happened twice"),
        ("10.0.0.1,2011-06-17 08:25 IST", "more than one zone"),
        ("10.0.0.1,40711.35", "spreadsheet's day number"),
        ("10.0.0.1,2h ago", "counts from when it was written"),
        ("10.0.0.1,2011-06-17 08:25,-0500", "3 cells"),
    ];
    let (redis, bad) = (filled(), cases.map(|(row, _)| row).join("\n"));
    let table = format!("ip,time\n\n{bad}\n10.0.0.1,2011-06-17 08:25\n");
    let rows = rows(&redis, &table, &["--input-zone", "Europe/Oslo"]);
    for ((_, cause), row) in cases.iter().zip(&rows) {
        assert!(row["error"].as_str().unwrap().contains(cause) && row["verdict"].is_null(), "{row}");
    }
    assert_eq!(column(&rows, "circuit")[cases.len()..], ["CN-1"]);
    lookup(&redis, &table, &["--input-zone", "Europe/Oslo"]).exits(0).says("9 with an error").says("on line 3");
    lookup(&redis, &table, &["--input-zone", "Europe/Oslo", "--strict"]).exits(1);
}

#[test]
fn a_damaged_key_fails_only_its_own_rows() {
    let redis = filled();
    redis.command::<()>(&["RPUSH", "hip:10.0.0.9", "x"]);
    let outcome = lookup(&redis, "10.0.0.9,1308291900\n10.0.0.1,1308291900\n", &["--format", "json"]).exits(2);
    assert!(outcome.json()[0]["error"].as_str().unwrap().contains("hip:10.0.0.9 is damaged"));
    assert_eq!(outcome.json()[1]["circuit"], "CN-1");
}

#[test]
fn no_cell_turns_into_a_formula() {
    let (redis, mut line) = (Redis::start(), Line::new(START, IP, 1, 60));
    line.holder[0] = "=1+1".into();
    redis.replay(&line.text());
    let answered = lookup(&redis, format!("ip,time,@note\n{IP},{START},-2+3\n=A1,{START},\n"), &[]).exits(0).stdout;
    let guarded: Vec<&str> =
        answered.split([',', '\n']).filter(|cell| cell.starts_with(['\'', '=', '@', '-'])).collect();
    assert_eq!(guarded, ["'@note", "'-2+3", "'=1+1", "'=1+1", "'=A1"]);
}

#[test]
fn a_tables_own_circuit_and_earlier_answers_are_not_taken_for_the_answer() {
    let redis = filled();
    let first = lookup(&redis, "ip,time,Circuit\n10.0.0.1,2011-06-17T06:28:00Z,CN-7\n", &[]).exits(0).stdout;
    assert!(first.starts_with("ip,time,input_Circuit,time_utc,"), "{first}");
    assert_eq!(lookup(&redis, &first, &[]).exits(0).stdout, first);
    let up_to_error = |row: &str| row.split(',').take(3 + 13).collect::<Vec<_>>().join(",") + "\n";
    assert_eq!(lookup(&redis, String::from_iter(first.lines().map(up_to_error)), &[]).exits(0).stdout, first);
    let wider = rows(&redis, &first, &["--tolerance", "5m"]);
    assert_eq!([column(&wider, "verdict"), column(&wider, "circuit")], [["ambiguous"], [""]]);
}

#[test]
fn a_file_that_cannot_be_read_says_what_to_do() {
    let redis = filled();
    let two_times = "ip,first seen,last seen\n10.0.0.1,1308291900,1308293000\n";
    let cases: [(&[u8], &str); 5] = [
        (b"", "the table is empty"),
        (b"ip,note\n10.0.0.1,1308291900\n", "--time-column"),
        (two_times.as_bytes(), "both `first seen` and `last seen`"),
        (b"PK\x03\x04 and so on", "the archive or workbook cannot be read"),
        (b"ip,time\n10.0.0.1,1308291900\n10.0.0.1,\"1308291900\n", "line 3: a quote is never closed"),
    ];
    for (table, advice) in cases {
        lookup(&redis, table, &[]).exits(2).says(advice);
    }
    assert_eq!(column(&rows(&redis, two_times, &["--time-column", "Last Seen"]), "circuit"), ["CN-2"]);
    redis.run(&["lookup", "no-such.csv"]).exits(2).says("cannot read no-such.csv");
    lookup(&redis, "10.0.0.2,1308291900\n", &[]).exits(1);
}

/// The time that the one row was asked about, or else its error.
fn asked(redis: &Redis, table: &str) -> String {
    let rows = rows(redis, table, &["--input-zone", "UTC"]);
    [column(&rows, "time_utc"), column(&rows, "error")].concat().concat()
}

#[test]
fn am_or_pm_in_a_cell_of_its_own_counts() {
    let redis = filled();
    for (table, said) in [
        ("ip,date,time,AM/PM\n10.0.0.1,6/17/2011,6:25,PM", "2011-06-17T18:25:00Z"),
        ("ampm,ip,time\na.m.,10.0.0.1,2011-06-17 12:25", "2011-06-17T00:25:00Z"),
        ("ip,date,time,Meridiem\n10.0.0.1,2011-06-17,6:25 +02:00,pm", "2011-06-17T16:25:00Z"),
        ("ip,time,am_pm\n10.0.0.1,2011-06-17 18:25,PM", "2011-06-17T18:25:00Z"),
        ("ip,Time (AM/PM)\n10.0.0.1,2011-06-17 6:25 PM", "2011-06-17T18:25:00Z"),
        ("10.0.0.1,2011-06-17,6:25,PM", "2011-06-17T18:25:00Z"),
        ("ip,time,country\n10.0.0.1,2011-06-17 06:25,AM", "2011-06-17T06:25:00Z"),
        ("ip,time,country\n10.0.0.1,2011-06-17T06:25:00Z,PM", "2011-06-17T06:25:00Z"),
        ("ip,time,AM/PM\n10.0.0.1,2011-06-17 18:25,AM", "`2011-06-17 18:25` is not AM"),
        ("ip,time,AM/PM\n10.0.0.1,2011-06-17 6:25,", "the AM/PM cell says neither"),
        ("ip,time,period\n10.0.0.1,2011-06-17 6:25,PM", "another cell says PM"),
        ("ip,time,period\n10.0.0.1,2011-06-17 12:25,AM", "another cell says AM"),
    ] {
        assert!(asked(&redis, table).starts_with(said), "{table}: {}", asked(&redis, table));
    }
}

#[test]
fn a_date_beside_a_whole_time_must_be_its_day() {
    let redis = filled();
    for (cells, said) in [
        ("2011-06-17,2011-06-17T06:25:00Z", "2011-06-17T06:25:00Z"),
        ("6/17/2011 0:00,1308291900", "2011-06-17T06:25:00Z"),
        ("2011-06-16,2011-06-16 23:25 -0700", "2011-06-17T06:25:00Z"),
        ("2011-06-17,2011-06-16 23:25 -0700", "2011-06-17T06:25:00Z"),
        ("2011-06-18,2011-06-17T06:25:00Z", "but the date is `2011-06-18`"),
        ("2011-06-16,1308291900", "but the date is `2011-06-16`"),
        ("03/04/2011,2011-06-17 06:25", "--date-order"),
    ] {
        let found = asked(&redis, &format!("ip,date,time\n10.0.0.1,{cells}"));
        assert!(found.contains(said), "{cells}: {found}");
    }
    let (day, timed) = ("10.0.0.1,2011-06-17,1308291900\n", "10.0.0.1,2011-06-17 09:00,1308291900\n");
    assert!(asked(&redis, &format!("ip,date,time\n{day}{day}{timed}")).contains("but the date is"));
    lookup(&redis, format!("ip,date,time\n{timed}"), &[]).exits(2).says("both `date` and `time` could hold the time");
    let table = "ip,date,time\n10.0.0.1,2011-06-20,2011-06-17T06:25:00Z";
    assert_eq!(column(&rows(&redis, table, &["--time-column", "time"]), "circuit"), ["CN-1"]);
}

#[test]
fn the_name_of_a_season_is_a_zone_only_beside_a_time_of_that_season() {
    let redis = filled();
    lookup(&redis, "ip,time\n10.0.0.1,2011-06-17 07:10", &["--input-zone", "PST"]).exits(2).says("America/Los_Angeles");
    redis.run(&["ip", IP, "--timezone", "EST"]).exits(2).says("America/New_York");
    assert_eq!(asked(&redis, "ip,Time (PST)\n10.0.0.1,2011-01-17 07:10"), "2011-01-17T15:10:00Z");
    assert_eq!(asked(&redis, "10.0.0.1,2011-06-17 07:10,PDT"), "2011-06-17T14:10:00Z");
    assert!(asked(&redis, "ip,time,zone\n10.0.0.1,2011-06-17 07:10,PST").contains("summer time"));
}

#[test]
fn a_cell_that_reads_like_a_message_is_only_text() {
    let redis = filled();
    for note in ["more than one", "YYYY-MM-DD"] {
        let answers = rows(&redis, format!("{IP},2011-06-17 06:10,{note}\n"), &["--input-zone", "UTC"]);
        assert_eq!((column(&answers, "circuit"), column(&answers, "column_3")), (vec!["CN-1"], vec![note]));
    }
}
