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
fn gives(server: &str, types: &str, leases: &[[&str; 5]]) -> Redis {
    let redis = replayed(server);
    let second = |clock| format!("2011-06-17T{clock}Z").parse::<Timestamp>().unwrap().as_second();
    let row = |&[ip, circuit, start, stop, mac]: &[&str; 5]| {
        let prefix = if mac == "-" { "" } else { "02:00:0a:" };
        format!("{ip} {circuit} {} {} {types} {prefix}{mac}", second(start.to_owned()), second(stop.to_owned()))
    };
    let mut want: Vec<String> = leases.iter().map(row).collect();
    want.sort();
    assert_eq!(redis.leases(), want);
    redis
}

/// The server's own lines stand beside its hook's, and must count for nothing.
fn replayed(server: &str) -> Redis {
    let redis = Redis::start();
    let file = format!("{}/fixtures/servers/{server}.log", env!("CARGO_MANIFEST_DIR"));
    // Moved into the past, as lines ahead of the clock are rejected.
    let log = std::fs::read_to_string(file).unwrap();
    redis.replay(&log.replace(&log[..10], "2011-06-17")).says(" 0 rejected");
    assert_eq!(redis.run(&["sources", "--format", "json"]).json().as_array().unwrap().len(), 1);
    redis
}

fn history(redis: &Redis, address: &str, field: &str) -> Vec<String> {
    let answer = redis.run(&["ip", address, "--history", "--format", "json"]).json();
    answer["leases"].as_array().unwrap().iter().map(|lease| lease[field].as_str().unwrap_or("-").into()).collect()
}

#[track_caller]
fn has_nodes(redis: &Redis, last: [&str; 2]) {
    let first = ["198.51.100.2", "olt-1", r#"$(id) `id` %{User-Name} %s "a\nb";*"#, "on"];
    assert_eq!(history(redis, ADDRESS, "node"), [&first[..], &last].concat());
}

/// A site's own policy may log such lines.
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
        [ADDRESS, "CN-123456", "14:04:26", "14:04:31", "04:05:06"],
        [ADDRESS, SPACED, "14:04:32", "14:04:38", "0b:0c:0d"],
        [ADDRESS, SHELL, "14:04:39", "14:04:40", "00:00:01"],
        [ADDRESS, &with_colons(KEYWORDS), "14:04:42", "14:04:43", "00:00:02"],
        [ADDRESS, &with_colons(FORGED), "14:04:45", "14:04:46", "00:00:03"],
        [ADDRESS, "0:4:0:64:1:3", "14:04:47", "14:34:47", "00:00:04"],
    ];
    has_nodes(&gives("isc-dhcpd", "- -", &leases), ["198.51.100.2", "0:4:0:64:1:3"]);
}

#[test]
fn kea() {
    let leases = [
        [ADDRESS, "CN-123456", "14:04:26", "14:04:31", "04:05:06"],
        [ADDRESS, SPACED, "14:04:32", "14:04:38", "0b:0c:0d"],
        [ADDRESS, SHELL, "14:04:40", "14:04:41", "00:00:01"],
        [ADDRESS, KEYWORDS, "14:04:42", "14:04:44", "00:00:02"],
        [ADDRESS, FORGED, "14:04:45", "14:04:47", "00:00:03"],
        [ADDRESS, "0x000400640103", "14:04:48", "14:34:48", "00:00:04"],
    ];
    has_nodes(&gives("kea", "- -", &leases), ["198.51.100.2", "0x000400640103"]);
}

#[test]
fn kea_with_a_prefix() {
    let (redis, inside) = (replayed("kea6"), "2001:db8:100:ab::1");
    let lease = ["ip", "client_id", "mac"].map(|field| history(&redis, inside, field).concat());
    assert_eq!(lease, ["2001:db8:100::/56", "00:03:00:01:02:00:0a:04:05:06", "02:00:0a:04:05:06"]);
    assert_eq!(history(&redis, inside, "stop"), history(&redis, inside, "last_seen"), "it was released");
}

#[test]
fn dnsmasq() {
    let leases = [
        [ADDRESS, "CN-123456", "14:04:26", "14:04:31", "04:05:06"],
        [ADDRESS, SPACED, "14:04:32", "14:04:38", "0b:0c:0d"],
        [ADDRESS, SHELL, "14:04:39", "14:04:41", "00:00:01"],
        [ADDRESS, KEYWORDS, "14:04:42", "14:04:44", "00:00:02"],
        [ADDRESS, "-", "14:04:45", "14:04:47", "00:00:03"],
        [ADDRESS, "-", "14:04:48", "14:34:48", "00:00:04"],
    ];
    has_nodes(&gives("dnsmasq", "- -", &leases), ["-", "-"]);
}
