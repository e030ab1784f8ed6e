//! Which columns are read, and which are a question.

use super::{column, filled, lookup, rows};
use serde_json::json;

const UTC: [&str; 2] = ["--input-zone", "UTC"];

#[test]
fn feeds_are_read_from_the_columns_of_the_incident() {
    let redis = filled();
    for table in [
        "timestamp,ip,port,offset\n2011-06-17 06:25:00,10.0.0.1,123,-3\n",
        "timestamp,ip,issue_date,expiration_date\n2011-06-17 06:25:00,10.0.0.1,2010-01-14 08:04:50,2030-01-14\n",
        "timestamp,ip,external_ip,build_time\n2011-06-17 06:25:00,10.0.0.1,10.0.0.9,2010-01-01 00:00:00\n",
        "timestamp,src_ip,src_port,dst_ip,dst_port\n2011-06-17 06:25:00,10.0.0.1,4444,10.0.0.9,80\n",
        "Victim IP,Attacker IP,Time\n10.0.0.9,10.0.0.1,2011-06-17 06:25\n",
        "event_date,event_time,src_ip,reporting_ip,dst_ip\n2011-06-17,06:25:00,10.0.0.1,,\n",
        "ip,time,offset\n10.0.0.1,2011-06-17 08:25,+02:00\n",
        "ip,time,UTC\n10.0.0.1,2011-06-17 01:25,-05:00\n",
        "Source IP,Name,Log,Time\n10.0.0.1,10.0.0.1 (a.example),sent a probe to 10.0.0.9,2011-06-17 06:25\n",
        "ip,lastseen\n10.0.0.1,2011-06-17 06:25\n",
        "# Report of 2011-06-18\n64496 | EXAMPLE | 10.0.0.1 | 2011-06-17 06:25:00 | ssh\n# 1 entry\n",
        "# Made on 2011-06-18\n# ip,timestamp\n10.0.0.1,2011-06-17 06:25:00\n",
        "ticket,ip,time\n#4711,10.0.0.1,\"Date: Fri, 17 Jun 2011 08:25:00 +0200\"\n",
    ] {
        let rows = rows(&redis, table, &UTC);
        let found = (column(&rows, "time_utc"), column(&rows, "circuit"));
        assert_eq!(found, (vec!["2011-06-17T06:25:00Z"], vec!["CN-1"]), "{table}: {rows:?}");
    }
}

#[test]
fn two_columns_of_addresses_or_of_times_are_a_question() {
    let redis = filled();
    for (table, flag, number) in [
        ("Reporter IP,Offender IP,Time\n10.0.0.9,,1308291900\n10.0.0.9,10.0.0.1,1308291900\n", "--ip-column", "2"),
        ("Reporter IP,Offender,Time\n10.0.0.9,10.0.0.1,1308291900\n", "--ip-column", "2"),
        (
            "Server IP,Peer,Time\n10.0.0.9,a.example,\n10.0.0.9,b.example,\n10.0.0.9,10.0.0.1,1308291900\n",
            "--ip-column",
            "2",
        ),
        ("10.0.0.9,10.0.0.1,1308291900\n", "--ip-column", "2"),
        ("Date received,IP,Infringed at\n2011-06-17T07:00:00Z,10.0.0.1,2011-06-17T06:25:00Z\n", "--time-column", "3"),
        ("Report time,IP,Infringed at\n2011-06-17T07:00:00Z,10.0.0.1,2011-06-17T06:25:00Z\n", "--time-column", "3"),
        ("10.0.0.1,2011-06-17T07:00:00Z,2011-06-17T06:25:00Z\n", "--time-column", "3"),
    ] {
        assert_eq!(lookup(&redis, table, &UTC).exits(2).says(flag).stdout, "", "{table}");
        assert_eq!(column(&rows(&redis, table, &[flag, number]), "circuit").last(), Some(&"CN-1"), "{table}");
    }
}

#[test]
fn a_column_is_chosen_by_name_by_number_or_as_none() {
    let (redis, table) = (filled(), "ip,time,zone\n10.0.0.1,2011-06-17 06:25,north\n");
    lookup(&redis, table, &UTC).exits(2).says("north");
    let chosen = ["--input-zone=UTC", "--zone-column=none", "--ip-column=1", "--time-column=TIME"];
    assert_eq!(column(&rows(&redis, table, &chosen), "circuit"), ["CN-1"]);
    lookup(&redis, table, &["--ip-column=4"]).exits(2).says("there is no column 4");
    lookup(&redis, table, &["--ip-column=address"]).exits(2).says("no column is named `address`");
    lookup(&redis, table, &["--time-column=none"]).exits(2).says("no column holds the time");
}

#[test]
fn a_year_of_two_digits_needs_the_order() {
    let (redis, table) = (filled(), "Date,Time,IP Address\n06/07/11,06:25:00,10.0.0.1\n");
    lookup(&redis, table, &UTC).exits(2).says("--date-order");
    for (order, time) in [("mdy", "2011-06-07T06:25:00Z"), ("dmy", "2011-07-06T06:25:00Z")] {
        assert_eq!(column(&rows(&redis, table, &["--input-zone=UTC", "--date-order", order]), "time_utc"), [time]);
    }
}

#[test]
fn json_has_each_cell_under_a_key_of_its_own_and_the_number_of_its_row() {
    let table = b"Title\n\nnote,,note,ip,time\nS\xf8ren,b,c,10.0.0.1:4444,2011-06-17T06:28:00Z\n";
    let row = rows(&filled(), table, &[]).remove(0);
    let cells = ["note", "column_2", "note_3", "near_handover", "port_used", "row_number"].map(|key| &row[key]);
    assert_eq!(json!(cells), json!(["S\u{f8}ren", "b", "c", true, false, 4]));
}

#[test]
fn a_column_of_host_names_may_be_the_one_that_is_meant() {
    let redis = filled();
    for (name, cell) in [("Attacker", "a.example"), ("Peer", "10.0.0.1 (a.example)"), ("Peer", "a.example [10.0.0.1]")]
    {
        let table = format!("Server IP,{name},Time\n10.0.0.9,{cell},1308291900\n");
        assert_eq!(lookup(&redis, table, &[]).exits(2).says("both `Server IP` and").stdout, "");
    }
}

#[test]
fn the_input_zone_must_agree_with_a_place_in_the_header_or_the_title() {
    let redis = filled();
    for (header, time, zone) in [
        ("ip,Time ET", "17 02:25", "America/Toronto"),
        ("ip,Time (Pacific)", "16 23:25", "America/Los_Angeles"),
        ("ip,Time (New York)", "17 02:25", "America/New_York"),
        ("ip,Time (Berlin)", "17 08:25", "Europe/Oslo"),
        ("ip,time_utc_plus_2", "17 08:25", "+02:00"),
        ("All times are Pacific (UTC-7)\nip,Time", "16 23:25", "America/Vancouver"),
    ] {
        let table = format!("{header}\n10.0.0.1,2011-06-{time}\n");
        assert!(!lookup(&redis, &table, &UTC).exits(2).says("seems to say").stdout.contains("CN-"), "{header}");
        assert_eq!(column(&rows(&redis, &table, &["--input-zone", zone]), "time_utc"), ["2011-06-17T06:25:00Z"]);
        assert_eq!(column(&rows(&redis, format!("{header}\n10.0.0.1,1308291900\n"), &UTC), "circuit"), ["CN-1"]);
    }
}

#[test]
fn a_port_that_cannot_be_read_or_is_contradicted_is_an_error() {
    let redis = filled();
    let table = |cells| format!("ip,port,protocol,time\n{cells},1308291900\n");
    for (cells, cause) in [
        ("10.0.0.1,\"51,413\",", "`51,413` is not a port"),
        ("10.0.0.1,4.000,", "is not a port"),
        ("10.0.0.1,65536,", "is not a port"),
        ("10.0.0.1,4444/6,", "is not a port"),
        ("10.0.0.1:80,5000,", "two ports"),
        ("10.0.0.1,80/tcp,udp", "two protocols"),
    ] {
        lookup(&redis, table(cells), &[]).exits(2).says(cause);
    }
    for cells in ["10.0.0.1,-,", "10.0.0.1,N/A,", "10.0.0.1:80,80/tcp,6"] {
        assert_eq!(column(&rows(&redis, table(cells), &[]), "circuit"), ["CN-1"], "{cells}");
    }
}
