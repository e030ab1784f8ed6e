//! FreeRADIUS's table, fixed blocks, and the doubts that rows leave.

use super::{row, verdict, with_table};
use crate::support::model::{self, Line, START, utc};
use crate::support::server::Redis;

const RADACCT: &str = "username,nasipaddress,acctstarttime,acctupdatetime,acctstoptime,acctinterval,acctsessiontime,\
    acctterminatecause,callingstationid,framedipaddress,delegatedipv6prefix\n";
const BLOCKS: &str = "ip,first_port,last_port,inside,start,stop,protocol\n";
const WHOLE_DAY: [&str; 4] = ["--covers-from", "2011-06-17", "--covers-to", "2011-06-17"];

/// A session on 10.0.0.1, with Unix times that count from [`START`].
fn session(user: &str, start: i64, update: i64, stop: Option<i64>, cause: &str) -> String {
    let (start, update, stop) = (START + start, START + update, stop.map(|stop| (START + stop).to_string()));
    format!("{user},192.0.2.10,{start},{update},{},60,,{cause},,10.0.0.1,\n", stop.unwrap_or_default())
}

/// The verdict, and whom it names.
pub fn said(redis: &Redis, target: &str, time: i64) -> String {
    let answer = redis.run(&["ip", target, "--at", &utc(time), "--format", "json"]).json();
    let words = [&answer["verdict"]].into_iter().chain(answer["candidates"].as_array().unwrap());
    Vec::from_iter(words.map(|word| word.as_str().unwrap())).join(" ")
}

#[track_caller]
fn expect(redis: &Redis, target: &str, wanted: &[(i64, &str)]) {
    for &(after, wanted) in wanted {
        assert_eq!(said(redis, target, START + after), wanted, "{target} after {after} s");
    }
}

#[test]
fn three_databases_give_the_same_sessions() {
    let postgres = format!(
        "{RADACCT}zoë =5C=22o=2Cb=5C=22=5C=5Cx=5Cn=5C377,192.0.2.10,2011-06-17 12:00:00+02,2011-06-17 12:10:00+02,\
         2011-06-17 12:10:00+02,,600,User-Request,02-00-0A-00-00-02,10.0.0.1,2001:db8:100::/56\n\
         u2,192.0.2.10,2011-06-17 12:00:00+02,2011-06-17 12:10:00+02,,,600,,4512345678,10.0.0.2,\n\
         u3,192.0.2.10,2011-06-17 12:00:00+02,2011-06-17 12:00:00+02,,,0,,\"\",255.255.255.254,\n"
    );
    let mysql = postgres.replace("+02", "").replace("\"\"", "").replace(",,,", ",NULL,NULL,").replace(',', "\t");
    let sqlite =
        postgres.replace("2011-06-17 12:00:00+02", "1308304800").replace("2011-06-17 12:10:00+02", "1308305400");
    let redis = Redis::start();
    with_table(&redis, "import", &mysql, &[]).exits(2).says("--timezone");
    for (table, flags) in [(&postgres, &[][..]), (&mysql, &["--timezone", "Europe/Copenhagen"]), (&sqlite, &[])] {
        redis.clear();
        with_table(&redis, "import", table, &[flags, &["--strict"]].concat()).exits(0).says("Ignored:   1 ");
        let exported = redis.run(&["export", "--all"]).stdout;
        let holder = "1308304800,1308305400,,,02:00:0a:00:00:02,\"'zo%C3%AB%20\"\"o,b\"\"%5Cx%0A%FF\",192.0.2.10,,,";
        let open = "10.0.0.2,,1308304800,,,,,u2,192.0.2.10,,,1308305400";
        let rows = [format!("10.0.0.1,,{holder}"), open.into(), format!("2001:db8:100::/56,,{holder}")];
        assert_eq!(Vec::from_iter(exported.lines().skip(1)), rows);
        assert_eq!(redis.verdict("2001:db8:100:7::1", 1308305000), "held");
        with_table(&redis, "verify", table, flags).exits(0).says("3 the same");
        with_table(&redis, "import", table, flags).exits(0).says("0 imported");
    }
}

#[test]
fn a_session_without_its_stop_is_held_only_to_its_last_update() {
    let redis = Redis::start();
    // PostgreSQL's reboot overwrites the last update, MySQL's does not, and SQLite's has no cause.
    let rows = [
        session("open", 0, 100, None, ""),
        session("next", 1000, 1100, Some(1200), "User-Request"),
        session("postgres", 2000, 2900, Some(2900), "NAS-Reboot"),
        session("mysql", 3000, 3100, Some(3900), "NAS-Reboot"),
        session("sqlite", 4000, 4100, Some(4900), ""),
        session("elsewhere", 4500, 4500, Some(4600), "User-Request"),
        session("again", 5000, 5100, None, ""),
        session("again", 6000, 6000, Some(6100), "User-Request"),
        session("stale", 6600, 6700, Some(6900), "Stale-Session"),
        session("last", 7000, 7100, None, ""),
        session("inside", 7020, 7020, Some(7030), "User-Request"),
    ];
    let wanted = [
        (100, "held open"),
        (101, "unconfirmed open"),
        (1150, "held next"),
        (1500, "free"),
        (2060, "held postgres"),
        (2061, "unconfirmed postgres"),
        (2950, "free"),
        (3100, "held mysql"),
        (3101, "unconfirmed mysql"),
        (4101, "unconfirmed sqlite"),
        (4550, "held elsewhere"),
        (5500, "unconfirmed again"),
        (6050, "held again"),
        (6500, "free"),
        (6701, "unconfirmed stale"),
        (7025, "ambiguous last inside"),
        (7050, "held last"),
        (50_000, "unconfirmed last"),
    ];
    for parts in [vec![rows.concat()], rows.iter().rev().cloned().collect()] {
        redis.clear();
        parts.iter().for_each(|part| _ = with_table(&redis, "import", [RADACCT, part].concat(), &WHOLE_DAY).exits(0));
        expect(&redis, "10.0.0.1", &wanted);
    }
    let plain = redis.run(&["export"]).stdout;
    assert!(
        plain.contains(&format!(",{},{},", START, START + 100)) && plain.ends_with(&format!("{},,,\n", START + 7100))
    );

    // An older export does not open a session again.
    for row in [session("last", 7000, 7100, Some(8000), "Idle-Timeout"), session("last", 7000, 7100, None, "")] {
        with_table(&redis, "import", [RADACCT, &row].concat(), &[]).exits(0);
        expect(&redis, "10.0.0.1", &[(7500, "held last"), (9000, "free")]);
    }
}

#[test]
fn a_session_of_unknown_times_leaves_its_address_never_free() {
    let redis = Redis::start();
    let unset = "unset,192.0.2.10,1970-01-02 01:00:00+01,1970-01-02 01:00:00+01,,,0,,,10.0.0.1,\n";
    let set_later = format!("later,192.0.2.10,86400,{0},{0},,500,User-Request,,10.0.0.1,\n", START + 3000);
    let table = [RADACCT, unset, &session("u1", 0, 0, Some(100), "User-Request"), &set_later].concat();
    with_table(&redis, "import", table, &WHOLE_DAY).exits(0).says("Undated:   1 ");
    expect(&redis, "10.0.0.1", &[(50, "held u1"), (1000, "no-data"), (2600, "held later"), (-START / 2, "no-data")]);
}

#[test]
fn the_session_time_tells_the_passes_of_the_repeated_hour_apart() {
    let (redis, midnight) = (Redis::start(), 1_319_932_800);
    let row = |ip, stop, length| {
        format!("u,192.0.2.10,2011-10-30 02:10:00,,2011-10-30 {stop},,{length},User-Request,,{ip},\n")
    };
    let table = [RADACCT, &row("10.0.0.1", "03:10:00", 3600), &row("10.0.0.2", "02:20:00", 600)].concat();
    with_table(&redis, "import", table, &["--timezone", "Europe/Copenhagen", "--strict"])
        .exits(0)
        .says("Undated:   1 ");
    let verdicts = |ip| [900, 4500].map(|after| redis.verdict(ip, midnight + after));
    assert_eq!([verdicts("10.0.0.1"), verdicts("10.0.0.2")], [["no-data", "held"], ["no-data", "no-data"]]);
}

#[test]
fn a_fixed_block_holds_until_a_later_one_replaces_it() {
    let redis = Redis::start();
    redis.replay(&model::text(&[7, 8].map(|host| Line::new(START, &format!("100.64.0.{host}"), host, 90_000))));
    let block = |ports, host, start: i64, stop: Option<i64>, protocol| {
        let stop = stop.map(|stop| utc(START + stop)).unwrap_or_default();
        format!("203.0.113.5,{ports},100.64.0.{host},{},{stop},{protocol}\n", utc(START + start))
    };
    let table = [
        BLOCKS.into(),
        block("1000,1999", 7, -9000, None, ""),
        block("1000,1999", 8, -5000, None, ""),
        block("2000,2999", 7, -9000, None, ""),
        block("2000,2499", 8, -5000, None, ""),
        block("3000,3999", 7, -9000, None, "tcp"),
        block("3000,3999", 8, -9000, None, "udp"),
        block("4000,4999", 7, -9000, Some(5000), ""),
        block("5000,5999", 7, -9000, None, ""),
        block("5000,5999", 7, -8000, Some(-7000), ""),
    ];
    let table = table.concat();
    with_table(&redis, "import", &table, &["--strict"]).exits(0).says("9 imported");
    with_table(&redis, "import", &table, &["--strict"]).exits(0).says("0 imported");
    with_table(&redis, "verify", &table, &[]).exits(0);
    let at = |port: u16| said(&redis, &format!("203.0.113.5:{port}"), START);
    assert_eq!([1500, 2100, 4500].map(at), ["held CN-8", "held CN-8", "held CN-7"]);
    assert_eq!([2700, 3500, 5500].map(at), ["held CN-7", "ambiguous CN-7 CN-8", "no-data"]);

    // A later table corrects a rule. Two rules that start together settle nothing.
    with_table(&redis, "import", [BLOCKS, &block("1000,1999", 7, -5000, None, "")].concat(), &[]).says("Replaced:  1 ");
    assert_eq!(at(1500), "held CN-7");
    let rivals = [7, 8].map(|host| block("1000,1999", host, -5000, None, "")).concat();
    with_table(&redis, "import", [BLOCKS, &rivals].concat(), &["--strict"]).exits(1).says("two rules start");
    assert!(at(1500).starts_with("unconfirmed"));
    // Nor does a rule hold whose replacement could not be read.
    let torn = block("2000,24x9", 7, -100, None, "") + &block("6000,6999", 7, -100, None, "");
    with_table(&redis, "import", [BLOCKS, &torn].concat(), &[]).says("`24x9` is no port");
    assert_eq!(at(2100), "unconfirmed CN-8");

    redis.run(&["forget", "--imports", "--yes"]).exits(0);
    assert_eq!(redis.command::<Vec<String>>(&["KEYS", "*203.0.113.5*"]), [""; 0]);
}

#[test]
fn retention_brings_back_neither_a_replaced_rule_nor_a_doubted_row() {
    let (redis, now) = (Redis::start(), 9_000_000);
    let blocks = format!(
        "{BLOCKS}203.0.113.5,1,99,100.64.0.7,{START},,\n203.0.113.5,1,49,100.64.0.8,{},{},\n",
        START + 10,
        START + 20
    );
    with_table(&redis, "import", blocks, &[]).exits(0);
    assert_eq!(redis.command::<Vec<String>>(&["KEYS", "*count*"]), [""; 0]);
    let table = [row(1, 0, 10), row(2, 5, now + 50).replace("00:02", "0"), row(3, now, now + 100)];
    with_table(&redis, "import", table.concat(), &[]).says("1 rejected");
    redis.replay(&model::text(&[Line::new(START + now, "100.64.0.7", 7, 100)]));
    redis.run(&["cleanup", "--retention", "30d", "--yes"]).exits(0);
    expect(&redis, "203.0.113.5:7", &[(now, "no-data")]);
    expect(&redis, "203.0.113.5:70", &[(now, "held CN-7")]);
    expect(&redis, "10.0.0.1", &[(now + 50, "unconfirmed CN-3"), (now + 51, "held CN-3")]);
}

#[test]
fn a_rejected_row_leaves_a_doubt_until_its_table_comes_without_it() {
    let (redis, good) = (Redis::start(), row(2, 200, 400));
    let [start, stop] = [200, 400].map(|after| (START + after).to_string());
    let (doubt, held) = ("unconfirmed", "held");
    let cases = [
        (good.replace("00:00:02", "00"), [held, doubt, held, held]),
        (good.replace(&start, "?"), [doubt, doubt, held, held]),
        (good.replace(&stop, ""), [held, doubt, doubt, held]),
        (good.replace("CN-2", "CN,2"), [doubt; 4]),
    ];
    let table = |middle: &str| [&row(1, 0, 1000), middle, &row(3, 2000, 3000)].concat();
    let verdicts = || [100, 300, 500, 2500].map(|after| verdict(&redis, after));
    for (bad, wanted) in cases {
        redis.clear();
        with_table(&redis, "import", table(&bad), &[]).exits(0).says("1 rejected");
        with_table(&redis, "import", row(4, 5000, 6000), &[]).exits(0);
        assert_eq!(verdicts(), wanted, "{bad}");
        with_table(&redis, "import", table(&good) + &row(4, 5000, 6000), &[]).exits(0);
        assert_eq!(verdicts(), [held, "ambiguous", held, held], "{bad}");
    }
}

#[test]
fn a_row_is_not_held_past_the_time_at_which_its_file_was_written() {
    let redis = Redis::start();
    let path = redis.file("leases.csv", row(1, 0, 1000));
    let written = std::time::UNIX_EPOCH + std::time::Duration::from_secs(START as u64 + 500);
    std::fs::File::open(&path).unwrap().set_modified(written).unwrap();
    redis.run(&["import", &path]).exits(0);
    assert_eq!([500, 501].map(|after| verdict(&redis, after)), ["held", "unconfirmed"]);
}
