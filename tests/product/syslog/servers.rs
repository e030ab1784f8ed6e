//! What real servers logged, and the leases that their clients held.

use crate::support::server::Redis;
use jiff::Timestamp;

const SPACED: &str = "olt1%20eth%201/1/03/04:835";
const SHELL: &str = r#"$(id)%20`id`%20%25{User-Name}%20%25s%20"a\nb";*"#;
const KEYWORDS: &str = "0x78206475726174696f6e2039206d61632030323a30303a30303a30303a30303a3939";
const FORGED: &str = "0x780a4448435055534552203230332e302e3131332e3636206f6e20434e2d363636";
const ADDRESS: &str = "198.51.100.44";

/// A lease is an address, a circuit, two times of the day of the capture, and the end of a MAC.
#[track_caller]
fn gives(server: &str, types: &str, leases: &[[&str; 5]]) {
    let redis = Redis::start();
    let file = format!("{}/fixtures/servers/{server}.log", env!("CARGO_MANIFEST_DIR"));
    // Moved into the past, as lines ahead of the clock are rejected.
    let log = std::fs::read_to_string(file).unwrap().replace("2027-01-02T", "2011-06-17T");
    redis.replay(&log).says(" 0 rejected");
    let second = |clock| format!("2011-06-17T{clock}Z").parse::<Timestamp>().unwrap().as_second();
    let row = |&[ip, circuit, start, stop, mac]: &[&str; 5]| {
        let prefix = if mac == "-" { "" } else { "02:00:0a:" };
        format!("{ip} {circuit} {} {} {types} {prefix}{mac}", second(start.to_owned()), second(stop.to_owned()))
    };
    let mut want: Vec<String> = leases.iter().map(row).collect();
    want.sort();
    assert_eq!(redis.leases(), want);
}

#[test]
fn freeradius() {
    let leases = [
        [ADDRESS, "CN-123456", "17:59:45", "17:59:47", "04:05:06"],
        [ADDRESS, SPACED, "17:59:49", "17:59:51", "0b:0c:0d"],
        ["203.0.113.1", SHELL, "17:59:54", "18:29:54", "00:00:01"],
        ["203.0.113.2", KEYWORDS, "17:59:54", "18:29:54", "00:00:02"],
        ["203.0.113.3", FORGED, "17:59:54", "18:29:54", "-"],
        ["203.0.113.4", "0x000400640103", "17:59:54", "18:29:54", "00:00:04"],
    ];
    gives("freeradius", "Framed-User xDSL", &leases);
}

#[test]
fn isc_dhcpd() {
    let with_colons = |hex: &str| {
        let bytes =
            (2..hex.len()).step_by(2).map(|at| format!("{:x}", u8::from_str_radix(&hex[at..at + 2], 16).unwrap()));
        Vec::from_iter(bytes).join(":")
    };
    let leases = [
        [ADDRESS, "CN-123456", "17:59:55", "18:00:00", "04:05:06"],
        [ADDRESS, SPACED, "18:00:01", "18:00:07", "0b:0c:0d"],
        [ADDRESS, SHELL, "18:00:08", "18:00:10", "00:00:01"],
        [ADDRESS, &with_colons(KEYWORDS), "18:00:11", "18:00:13", "00:00:02"],
        [ADDRESS, &with_colons(FORGED), "18:00:14", "18:00:15", "00:00:03"],
        [ADDRESS, "0:4:0:64:1:3", "18:00:17", "18:30:17", "00:00:04"],
    ];
    gives("isc-dhcpd", "- -", &leases);
}

#[test]
fn kea() {
    let leases = [
        [ADDRESS, "CN-123456", "18:00:21", "18:00:26", "04:05:06"],
        [ADDRESS, SPACED, "18:00:27", "18:00:33", "0b:0c:0d"],
        [ADDRESS, SHELL, "18:00:35", "18:00:36", "00:00:01"],
        [ADDRESS, KEYWORDS, "18:00:37", "18:00:39", "00:00:02"],
        [ADDRESS, FORGED, "18:00:40", "18:00:42", "00:00:03"],
        [ADDRESS, "0x000400640103", "18:00:43", "18:30:43", "00:00:04"],
    ];
    gives("kea", "- -", &leases);
}

#[test]
fn dnsmasq() {
    let leases = [
        [ADDRESS, "CN-123456", "18:00:47", "18:00:52", "04:05:06"],
        [ADDRESS, SPACED, "18:00:53", "18:00:59", "0b:0c:0d"],
        [ADDRESS, SHELL, "18:01:01", "18:01:02", "00:00:01"],
        [ADDRESS, KEYWORDS, "18:01:03", "18:01:05", "00:00:02"],
        [ADDRESS, "-", "18:01:06", "18:01:08", "00:00:03"],
        [ADDRESS, "-", "18:01:09", "18:31:09", "00:00:04"],
    ];
    gives("dnsmasq", "- -", &leases);
}
