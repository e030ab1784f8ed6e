//! `customers`: a `held` answer names the customer of that time, and nobody where that is in doubt.

use crate::http::server::Server;
use crate::support::binary::Outcome;
use crate::support::model::{START, utc};
use crate::support::server::Redis;
use crate::support::with_each_line_end;
use rust_xlsxwriter::{ExcelDateTime, Format, Workbook};

const HEADER: &str = "customer,circuit,node,user,from,until\n";
const NOON: i64 = START + 43_200;

/// The whole of 17 June 2011: .1 on a circuit, .2 and .3 on circuits of one name, and .4 with a user.
fn filled() -> Redis {
    let holders = [("CN-1", ""), ("eth 1", " node olt1"), ("eth 1", " node olt2"), ("CN-4", " user ann%20b node nas")];
    let line = |time, host, (circuit, more): (&str, &str)| {
        let rest = format!("duration 900 service-type Internet access-type DSL mac 02:00:00:00:00:0{host}{more}");
        format!("{} bng1 radiusd[7]: DHCPUSER 10.0.0.{host} on {circuit} {rest}\n", utc(time))
    };
    let lines = (0..=144).flat_map(|step| (1..).zip(holders).map(move |(host, it)| line(START + step * 600, host, it)));
    let redis = Redis::start();
    redis.replay(&String::from_iter(lines));
    redis
}

fn import_once(redis: &Redis, file: &[u8], flags: &[&str]) -> Outcome {
    Outcome::with_input(redis.leasedex(&["customers", "import", "-"]).args(flags), file)
}

/// With LF and with CRLF, which must come to the same.
#[track_caller]
fn import(redis: &Redis, table: impl AsRef<[u8]>, flags: &[&str]) -> Outcome {
    let mut outcomes = Vec::from_iter(with_each_line_end(table.as_ref()).map(|file| import_once(redis, &file, flags)));
    assert_eq!(outcomes[0].stderr, outcomes[1].stderr, "with LF and with CRLF");
    outcomes.remove(1)
}

#[track_caller]
fn import_rows(redis: &Redis, rows: &str) {
    import(redis, format!("{HEADER}{rows}"), &["--input-zone=UTC"]).exits(0);
}

/// The customer, or else the doubt.
fn named(redis: &Redis, host: u8, time: i64, flags: &[&str]) -> String {
    let (address, at) = (format!("10.0.0.{host}"), utc(time));
    let answer = redis.run(&[&["ip", &address, "--at", &at, "--format=json"], flags].concat()).json();
    ["customer", "customer_doubt"].iter().filter_map(|&name| answer[name].as_str()).collect()
}

fn named_at_noon(redis: &Redis) -> [String; 4] {
    [1, 2, 3, 4].map(|host| named(redis, host, NOON, &[]))
}

#[test]
fn a_row_is_about_those_who_have_its_circuit_node_or_user() {
    let redis = filled();
    assert_eq!(named_at_noon(&redis), [""; 4]);
    let no = "not-listed";
    for (rows, expected) in [
        (&["A,CN-1,,", "B,eth 1,olt1,", "C,eth 1,olt2,", "D,,,ann b"][..], ["A", "B", "C", "D"]),
        (&["A,CN-1,,bo", "B,*,olt1,", "D,CN-4,,"], ["A", "B", no, "D"]),
        (&["A,CN-1,olt1,", "C,eth 2,olt2,", "D,CN-4,,bo", "E,,other,ann b"], [no, no, no, no]),
        (
            &["A,CN-1,,", "A,CN-1,,", "B,eth 1,,", "C,,olt2,*", "D,CN-4,,", "E,,,ann b"],
            ["A", "B", "overlap", "overlap"],
        ),
    ] {
        import_rows(&redis, &String::from_iter(rows.iter().map(|row| format!("{row},2011-01-01,\n"))));
        assert_eq!(named_at_noon(&redis), expected, "{rows:?}");
    }
}

#[test]
fn a_node_or_a_user_counts_under_its_other_names_and_unread_columns_are_listed() {
    let (redis, no) = (filled(), "not-listed");
    for (header, cells, expected) in [
        ("Circuit ID,Node ID", "eth 1,olt1", [no, "A", no, no]),
        ("circuit,node name", "eth 1,olt2", [no, no, "A", no]),
        ("circuit,login", "CN-4,bo", [no; 4]),
        ("Remote ID", "olt1", [no, "A", no, no]),
    ] {
        let table = format!("Customer ID,Street,{header},From,Until\nA,x,{cells},1300000000,\n");
        import(&redis, table, &[]).exits(0).says("These columns are not read: `Street`.");
        assert_eq!(named_at_noon(&redis), expected, "{header}");
    }
}

#[test]
fn the_customer_is_that_of_the_time_and_rows_that_overlap_name_nobody() {
    let redis = filled();
    let rows = "A,CN-1,,,2011-01-01,2011-06-17 08:00\nB,CN-1,,,2011-06-17 08:00,2011-06-17 12:00\n\
        C,CN-1,,,2011-06-17 14:00,2011-06-17\n";
    import_rows(&redis, rows);
    let eight = START + 8 * 3600;
    let times = [eight - 1, eight, eight + 1, NOON, NOON + 1, START + 86_399, START + 86_400];
    let expected = ["A", "overlap", "B", "B", "not-listed", "C", "not-listed"];
    assert_eq!(times.map(|time| named(&redis, 1, time, &[])), expected);
    let wide = [eight + 60, eight + 61, NOON - 59].map(|time| named(&redis, 1, time, &["--tolerance=1m"]));
    assert_eq!(wide, ["overlap", "B", "not-listed"]);
}

#[test]
fn only_held_names_a_customer_and_only_until_soon_after_the_import() {
    let redis = filled();
    import_rows(&redis, "A,CN-1,,,2011-01-01,\n");
    assert_eq!(redis.verdict("10.0.0.1", START + 87_290), "unconfirmed");
    assert_eq!(named(&redis, 1, START + 87_290, &[]), "");
    redis.command::<()>(&["HSET", "leasedex:{v1}:customers-mark", "import", &format!("x {}", NOON - 36 * 3600)]);
    assert_eq!([NOON, NOON + 1].map(|time| named(&redis, 1, time, &[])), ["A", "past-import"]);
}

#[test]
fn a_table_that_is_not_whole_names_nobody_until_it_is_imported_again() {
    let redis = filled();
    for damage in [
        &["HSET", "leasedex:{v1}:customers-mark", "import", "under-way"][..],
        &["HSET", "leasedex:{v1}:customers", "c CN-1", "x"],
        &["SET", "leasedex:{v1}:customers", "x"],
    ] {
        import_rows(&redis, "A,CN-1,,,2011-01-01,\n");
        assert_eq!(named(&redis, 1, NOON, &[]), "A");
        redis.command::<()>(damage);
        assert_eq!(named(&redis, 1, NOON, &[]), "incomplete");
    }
    redis.run(&["customers", "remove"]).exits(0);
    assert_eq!(redis.command::<Vec<String>>(&["KEYS", "*customers*"]), [""; 0]);
    redis.run(&["customers", "remove"]).exits(1);
}

#[test]
fn a_table_of_many_turns_is_all_there_and_outlasts_the_upkeep() {
    let redis = filled();
    let others = String::from_iter((0..9000).map(|number| format!("X,a{number},,,2011-01-01,\n")));
    import_rows(&redis, &format!("A,CN-1,,,2011-01-01,\n{others}D,,,ann b,2011-01-01,\n"));
    redis.run(&["verify"]).exits(0);
    redis.run(&["cleanup"]).exits(0);
    assert_eq!(named_at_noon(&redis), ["A", "not-listed", "not-listed", "D"]);
}

#[test]
fn a_table_is_read_however_it_was_saved() {
    let redis = filled();
    let flags = ["--input-zone=Europe/Oslo", "--date-order=dmy"];
    let check = || assert_eq!([79_199, 79_200].map(|at| named(&redis, 1, START + at, &[])), ["Søren", "not-listed"]);
    for table in [
        &b"Billing\n\nCircuit ID;Name;Customer no.;Valid from;Valid to\n CN-1 ;x;S\xf8ren;01/06/2011;17/06/2011\n"[..],
        "\u{feff}customer\tcircuit\tuser\tstart\tend\nSøren\tCN-1\t\\N\t1300000000\t2011-06-17T21:59:59Z\n".as_bytes(),
        "# Billing\ncustomer,circuit,from,until\nSøren,CN-1,2011-06-17,2011-06-17\nB,CN-2,2011-06-17,9999-12-31\n# End\n"
            .as_bytes(),
    ] {
        import(&redis, table, &flags).exits(0);
        check();
    }
    let (mut workbook, date) = (Workbook::new(), Format::new().set_num_format("mm/dd/yy"));
    let sheet = workbook.add_worksheet();
    sheet
        .write_row(0, 0, ["customer", "circuit", "from", "until"])
        .unwrap()
        .write_row(1, 0, ["Søren", "CN-1"])
        .unwrap();
    for column in [2, 3] {
        sheet.write_with_format(1, column, ExcelDateTime::from_ymd(2011, 6, 17).unwrap(), &date).unwrap();
    }
    redis.run(&["customers", "remove"]).exits(0);
    import_once(&redis, &workbook.save_to_buffer().unwrap(), &flags).exits(0).says("Imported 1 rows");
    check();
}

#[test]
fn a_bad_table_says_why_and_leaves_the_last_one() {
    let redis = filled();
    import_rows(&redis, "A,CN-1,,,2011-01-01,\n");
    for (row, cause) in [
        (",CN-1,,,2011-01-01,", "line 3: the customer is empty"),
        ("B,,,,2011-01-01,", "no circuit, node or user"),
        ("B,,olt1,,2011-01-01,", "a node, but no circuit or user"),
        ("B,CN-1,,,2011-01-01", "cut off after 5 of 6 cells"),
        ("B,CN-1,,,,", "`from` is empty"),
        ("B,CN-1,,,2011-02-01,2011-01-01", "ends before it begins"),
        ("B,CN-1,,,03/04/2011,", "--date-order"),
        ("B,CN-1,,,2011-01-01,today", "counts from when it was written"),
        ("1.23457E+11,CN-1,,,2011-01-01,", "has rounded"),
        ("B,Ltd,CN-1,,,2011-01-01,2012-01-01", "7 cells"),
    ] {
        let table = format!("{HEADER}C,CN-1,,,2011-01-01,\n{row}\n");
        import(&redis, table, &["--input-zone=UTC"]).exits(2).says(cause).says("nothing was written");
    }
    for (table, cause) in [
        ("customer,circuit,from,until\nB,CN-1,2011-01-01,\n", "--input-zone"),
        ("customer,circuit,from\nB,CN-1,1300000000\n", "lacks a column"),
        ("customer,circuit,from,until,end\nB,CN-1,1300000000,,\n", "both `until` and `end`"),
        ("ip,time\n10.0.0.1,1300000000\n", "no table of customers"),
        ("customer,OLT,circuit,from,until\nB,olt1,CN-1,1300000000,\n", "`OLT` may be the column `node`"),
        ("customer,node,Port no,from,until\nB,olt1,1,1300000000,\n", "`Port no` may be the column `circuit`"),
        ("customer,PPPoE login,circuit,from,until\nB,bo,CN-1,1300000000,\n", "may be the column `user`"),
        (HEADER, "no rows"),
    ] {
        import(&redis, table, &[]).exits(2).says(cause);
    }
    assert_eq!(named(&redis, 1, NOON, &[]), "A");
}

#[test]
fn every_interface_names_the_customer_and_a_table_is_summed() {
    let redis = filled();
    import_rows(&redis, "=A,CN-1,,,2011-01-01,\nSøren,eth 1,,,2011-01-01,\n");
    let (server, at) = (Server::start(&redis), utc(NOON));
    assert!(redis.run(&["ip", "10.0.0.2", "--at", &at]).stdout.contains("\nCustomer: Søren\n"));
    assert!(redis.run(&["ip", "10.0.0.4", "--at", &at]).stdout.contains("\nCustomer: Not known: the table"));
    assert_eq!(server.get(&format!("ip/10.0.0.2?at={at}")).json()["customer"], "Søren");
    assert_eq!(server.get(&format!("ip/10.0.0.2?at={at}&format=csv")).header("leasedex-customer"), "S%C3%B8ren");

    let table = format!("ip,time\n10.0.0.1,{at}\n10.0.0.3,{}\n10.0.0.2,{at}\n10.0.0.4,{at}\nx,{at}\n", NOON + 60);
    let lookup = |flag| Outcome::with_input(&mut redis.leasedex(&["lookup", "-", flag]), table.as_bytes()).exits(0);
    let rows = lookup("--format=json").json();
    assert_eq!([&rows[1]["customer"], &rows[3]["customer_doubt"]], ["Søren", "not-listed"]);
    let summed = format!(
        "customer,rows,addresses,first_time_utc,last_time_utc\n\
        Søren,2,2,{at},2011-06-17T12:01:00Z\n'=A,1,1,{at},{at}\n,2,1,{at},{at}\n"
    );
    assert_eq!(lookup("--by-customer").stdout, summed);
    assert_eq!(server.upload("by_customer=true", &table).body, summed);
}
