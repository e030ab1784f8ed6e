//! The table as each program writes it.

use super::{HEADER, row, with_table};
use crate::support::model::START;
use crate::support::server::Redis;
use crate::support::with_each_line_end;

/// What an empty database holds after importing `table`, with LF and with CRLF alike.
#[track_caller]
fn imported(redis: &Redis, table: impl AsRef<[u8]>, flags: &[&str]) -> Vec<String> {
    let mut results = Vec::from_iter(with_each_line_end(table.as_ref()).map(|table| {
        redis.command::<()>(&["FLUSHALL"]);
        with_table(redis, "import", table, &[flags, &["--strict"]].concat()).exits(0);
        redis.leases()
    }));
    assert_eq!(results.first(), results.last());
    results.remove(0)
}

#[test]
fn mysql_spreadsheets_and_windows_give_the_same_leases() {
    let csv = format!(
        "{HEADER}10.0.0.1,\"olt 1,\\Zü\"\"\",1308268800,1308270600,Internet,DSL,02:00:0a:00:00:01\n\
         2001:DB8::0:1,,1308268800,1308268800,IPTV,,2-0-A-0-0-2\n"
    );
    let outfile = "10.0.0.1\tolt 1,\\\\Zü\"\t1308268800\t1308270600\tInternet\tDSL\t02:00:0a:00:00:01\n\
         2001:db8::1\t\\N\t1308268800\t1308268800\tIPTV\t\\N\t02:00:0a:00:00:02\n";
    let batch = HEADER.replace(',', "\t") + &outfile.replace("\\N", "NULL");
    let enclosed = "\"10.0.0.1\",\"olt 1,\\\\Zü\\\"\",1308268800,1308270600,\"Internet\",\"DSL\",\"0200.0a00.0001\"\n\
         \"2001:db8::1\",\\N,1308268800,1308268800,\"IPTV\",\\N,\"02:00:0a:00:00:02\"\n";
    let spreadsheet = "\u{feff}Leases;;;;;;;\r\n;;;;;;;\r\nid;MAC;IP;Circuit Number;Start;Stop;Service Type;Access Type\r\n\
         1;02:00:0A:00:00:01;10.0.0.1;\"olt 1,\\Zü\"\"\";1.308.268.800;1308270600,00;Internet ;DSL\r\n;;;;;;;\r\n\
         2;02:00:0A:00:00:02;2001:db8::1;unknown;2011-06-17 02:00:00+02;1,308268800E+09;IPTV;\r\n";
    let powershell = format!("\u{feff}{}", batch.replace('\n', "\r\n"));
    let powershell: Vec<u8> = powershell.encode_utf16().flat_map(u16::to_le_bytes).collect();
    let texts = [&csv, outfile, &batch, enclosed, spreadsheet].map(str::as_bytes);
    let (redis, leases) = (
        Redis::start(),
        [
            "10.0.0.1 olt%201,\\Zü\" 1308268800 1308270600 Internet DSL 02:00:0a:00:00:01",
            "2001:db8::1 - 1308268800 1308268800 IPTV - 02:00:0a:00:00:02",
        ],
    );
    for table in texts.into_iter().chain([&powershell[..]]) {
        assert_eq!(imported(&redis, table, &[]), leases, "{}", table.escape_ascii());
    }
    assert_eq!(imported(&redis, outfile.replace(',', "\\,").replace('\t', ","), &["--dialect", "text"]), leases);
}

#[test]
fn a_backslash_is_never_dropped_on_a_guess() {
    let redis = Redis::start();
    let table = row(1, 0, 9).replace("CN-1", "\\000\\004x");
    let all_quoted = format!("\"{}\"\n", table.trim().replace(',', "\",\""));
    assert!(imported(&redis, all_quoted, &[])[0].contains(" \\000\\004x "));
    let tabs = table.replace(',', "\t");
    with_table(&redis, "import", &tabs, &[]).exits(2).says("--dialect");
    assert!(imported(&redis, tabs, &["--dialect", "csv"])[0].contains(" \\000\\004x "));
    with_table(&redis, "import", table.replace('\\', "\\\\"), &[]).exits(2).says("--dialect");
}

#[test]
fn a_nul_byte_of_mariadb_is_not_the_digit() {
    let redis = Redis::start();
    let enclosed = "\"10.0.0.1\",\"A\\0B\",1308268800,1308268809,\\N,\\N,\\N\n\
        \"10.0.0.2\",\"A0B\",1308268800,1308268809,\\N,\\N,\\N\n\
        \"10.0.0.3\",\"A\\\\0B\",1308268800,1308268809,\\N,\\N,\\N\n";
    let tabs = enclosed.replace('"', "").replace(',', "\t");
    for (table, flags) in [(enclosed, &[][..]), (enclosed, &["--dialect", "outfile"]), (&tabs, &["--dialect", "text"])]
    {
        let leases = imported(&redis, table, flags);
        let circuits = Vec::from_iter(leases.iter().flat_map(|lease| lease.split(' ').nth(1)));
        assert_eq!(circuits, ["A%00B", "A0B", "A\\0B"], "{table}");
    }
}

#[test]
fn odd_text_and_a_clock_that_was_never_set_come_back_from_an_export() {
    let redis = Redis::start();
    let circuits = ["=1+1", "NULL", "a%FFb", "%1B[2J", "50%25", "%20edge", "\"q\",\\", "'=x", "1.2E+11"];
    for (place, circuit) in circuits.iter().chain(&["a%0Ab", "a%0Db", "a%0D%0Ab", "a%0D"]).enumerate() {
        redis.command::<()>(&["SET", &format!("ip:10.0.0.{place}"), &format!("{circuit} {place} 1800 - - -")]);
        redis.command::<()>(&["SADD", &format!("cn:{circuit}"), &format!("10.0.0.{place}")]);
    }
    let (leases, exported) = (redis.leases(), redis.run(&["export"]).exits(0).stdout);
    assert!(!exported.contains(",=") && !exported.contains('\x1b'), "{exported}");
    assert_eq!(imported(&redis, exported, &[]), leases);
    let raw = redis.leasedex(&["export", "--raw"]).output().unwrap().stdout;
    // Its line ends are not changed, as some of them are text.
    redis.clear();
    with_table(&redis, "import", raw, &["--raw", "--strict"]).exits(0);
    assert_eq!(redis.leases(), leases);
}

#[test]
fn a_bad_row_is_named_and_stops_no_other() {
    let good = row(1, 0, 9);
    let (start, long) = (START.to_string(), "c".repeat(256));
    let cases = [
        ("10.0.0.1", "10.0.0", "10.0.0"),
        (&start, "", "the start is missing"),
        (&start, "0", "starts in the 1970s"),
        (&start, "1.30827E+09", "a spreadsheet has rounded the start"),
        (&start, "2011-06-17 00:00:00", "no offset or zone"),
        (&start, "1308269900", "stops before it starts"),
        ("CN-1", "1.23457E+11", "a spreadsheet has rounded the circuit_number"),
        ("CN-1", &long, "longer than 255 bytes"),
        ("CN-1", "CN,1", "8 cells"),
        ("00:00:01", "00", "not a MAC"),
    ];
    let redis = Redis::start();
    for (right, wrong, cause) in cases {
        let table = [HEADER, &good.replace(right, wrong), &good].concat();
        for table in with_each_line_end(table.as_bytes()) {
            with_table(&redis, "import", table, &["--strict"]).exits(1).says("standard input:2: ").says(cause);
        }
        assert_eq!(redis.leases(), [good.trim().replace(',', " ")]);
    }
    let latin1: Vec<u8> = good.bytes().map(|byte| if byte == b'N' { 0xfc } else { byte }).collect();
    with_table(&redis, "import", &latin1, &[]).exits(2).says("not UTF-8");
    assert!(imported(&redis, latin1, &["--raw"])[0].contains("C%FC-1"));
}

#[test]
fn a_file_that_is_not_the_whole_table_writes_nothing() {
    let redis = Redis::start();
    let cases = [
        (String::new(), "the file is empty"),
        (HEADER.replace("stop,", ""), "no column `stop`"),
        ("Jun 17 06:25:18 host radiusd: DHCPUSER\n".into(), "not an export"),
        ([HEADER, &row(1, 0, 9), "10.0.0.2,\"CN-2,1,2\n"].concat(), "line 3: a quote is never closed"),
    ];
    for (table, cause) in cases {
        for table in with_each_line_end(table.as_bytes()) {
            with_table(&redis, "import", table, &[]).exits(2).says("nothing was written").says(cause);
        }
    }
    assert_eq!(redis.command::<u64>(&["DBSIZE"]), 0);
}
