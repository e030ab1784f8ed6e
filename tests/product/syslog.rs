//! Lines are written from known values in every form that syslog daemons use, and must give those values back.

mod servers;
mod spelling;
mod years;

use crate::support::model::{self, Line, START};
use crate::support::server::Redis;
use fastrand::Rng;
use jiff::tz::TimeZone;
use spelling::{Stamps, spelled};

/// Each line has an address of its own, so that its lease shows how it was read.
fn own_lease(number: usize, time: i64) -> Line {
    Line::new(time, &format!("10.0.{}.{}", number / 256, number % 256), number, 1800)
}

#[test]
fn every_header_and_spelling_gives_the_lines_values() {
    for (seed, name) in (0..).zip(["UTC", "Europe/Copenhagen", "America/St_Johns", "Asia/Kathmandu"]) {
        let (rng, zone, mut time) = (&mut Rng::with_seed(seed), TimeZone::get(name).unwrap(), START - 14 * 86_400);
        let (mut log, mut lines) = (Vec::new(), Vec::new());
        for number in 0..2_000 {
            // Many lines share a second, and so the start of their header.
            time += [0, 0, 1, 3_000][rng.usize(..4)];
            let (line, message) = spelling::message(rng, number, time);
            log.extend(spelled(rng, time, &zone, Stamps::Any, &message));
            lines.push(line);
            let other = ["Login OK: [x]", "Login incorrect: [x: DHCPUSER 10.9.9.9]", "DHCPUSERS 3", "dhcpuser 1"];
            log.extend(spelling::with_program(rng, time, &zone, other[number % 4].as_bytes()));
        }
        let redis = Redis::start();
        let replayed = redis.run(&["replay", &redis.file("radius.log", log), "--year", "2011", "--timezone", name]);
        replayed.exits(0).says("4000 read, 2000 indexed, 0 already known, 2000 passed over, 0 rejected").says(name);
        assert_eq!(redis.leases(), model::rows(&lines), "{name}");
    }
}

#[test]
fn what_devices_add_to_a_header_is_never_taken_for_the_host() {
    // Each is 06:00 UTC. Those with a zone or a year must not take the ones that are given.
    let headers = [
        ("<30>2011-06-17T06:00:00Z ns1 192.0.2.1 dhcpd[7]: ", "ns1"),
        ("Fri Jun 17 02:00:00 2011 daemon.info dnsmasq-dhcp[1]: ", "/"),
        ("Fri Jun 17 08:00:00 CEST 2011 bng1 dhcpd: ", "bng1"),
        ("Fri 2011-06-17 06:00:00.5 UTC bng1 dhcpd[1]: ", "bng1"),
        ("Jun 17 08:00:00 2011 +02:00 dhcpd: ", "/"),
        ("Jun 17 2011 08:00:00.123 CEST: dhcpd: ", "/"),
        ("2011-06-17 08:00:00 +0200 CEST bng1 dhcpd[3]: ", "bng1"),
        ("2011-06-17 03:00:00 GMT-03 bng1 dhcpd[3]: ", "bng1"),
        ("2011-06-17 02:00:00 AST dhcpd[3]: ", "/"),
        ("2011 Jun 17 02:00:00 2011.example dhcpd[3]: ", "2011.example"),
        ("2011-06-17T02:00:00 ESTATE dhcpd: [ID 702911 daemon.info] ", "ESTATE"),
        ("2011-06-17T06:00:00Z 2011 radiusd[1]: Info: ", "2011"),
        ("2011-06-17T06:00:00Z bng1 radiusd[1]: <notice> ", "bng1"),
        ("2011-06-17T06:00:00.123456789Z stdout F ", "/"),
    ];
    let (redis, line) = (Redis::start(), own_lease(1, START + 6 * 3600));
    for (header, host) in headers {
        let file = redis.file("radius.log", format!("{header}{}\n", line.message()).repeat(2));
        redis.run(&["replay", &file, "--year", "2009", "--timezone", "America/New_York"]).exits(0);
        assert_eq!(redis.leases(), model::rows(std::slice::from_ref(&line)), "{header}");
        let sources = redis.run(&["sources", "--format", "json"]).json();
        assert!(sources[0]["host"].as_str().unwrap().starts_with(host), "{header}: {sources}");
        redis.clear();
    }
}

#[test]
fn a_bad_line_is_reported_with_its_file_number_and_cause_and_stops_no_other() {
    let good = Line::new(START, "198.51.100.44", 1, 1800).text();
    let (long_value, long_line) = ("x".repeat(256), "x".repeat(64 * 1024));
    let faults = [
        ("198.51.100.44", "198.51.100.256", "the address is not"),
        ("198.51.100.44", "198.051.100.44", "the address is not"),
        ("198.51.100.44", "198.51.100.44/2", "the address is not"),
        ("198.51.100.44", "", "the address is not"),
        ("1800", "-5", "the duration is not"),
        ("1800", "4294967296", "the duration is not"),
        ("1800", "1800s", "the duration is not"),
        ("1800", "", "the duration is not"),
        (":00:00:01\n", "\n", "the MAC is not"),
        (":01\n", ":0\n", "the MAC is not"),
        ("CN-1", "x duration 9 y", "the keyword `duration` occurs twice"),
        ("CN-1", "x mac y", "the keyword `mac` occurs twice"),
        (":01\n", ":01 on CN-2\n", "the keyword `on` occurs twice"),
        (" access-type DSL", "", "the keyword `access-type` is missing"),
        ("CN-1", &long_value, "the value after `on` is longer than 255 bytes"),
        ("CN-1", &long_line, "the line is longer than 64 KiB"),
        ("2011-06-17T00:00:00Z ", "", "a lease line without a readable syslog header"),
        ("2011-06-17T", "2011-06-17T00:00:00Z bng1 cron: cut he\0\0\x002011-06-17T", "a lease line without a"),
        ("DHCPUSER 1", "DHCPACK\u{a0}on 198.51.100.9 to 02:00:0a:00:00:09 via 1", "a lease line has a no-break space"),
        (
            "DHCPUSER 1",
            "\x1b[1mDHCPACK\x1b[0m on 198.51.100.9 to 02:00:0a:00:00:09 via 1",
            "a lease line has a no-break",
        ),
        ("2011-06-17", "2011-02-30", "no such date"),
        ("2011-06-17", "2999-06-17", "the time is over 24 hours ahead"),
        ("2011-06-17T00:00:00Z", "2011-03-27T02:30:00", "the zone's clocks skipped that time"),
    ];
    let lines: Vec<Line> = (0..faults.len()).map(|number| own_lease(number, START)).collect();
    let pairs = lines.iter().zip(faults).map(|(line, (from, to, _))| line.text() + &good.replacen(from, to, 1));
    let redis = Redis::start();
    let file = redis.file("radius.log", pairs.collect::<String>());
    let mut replayed = redis.run(&["replay", &file, "--timezone", "Europe/Copenhagen"]).exits(0).says("23 rejected");
    for (number, (.., cause)) in (1..).zip(faults) {
        replayed = replayed.says(&format!("radius.log:{}: line rejected: {cause}", number * 2));
    }
    assert_eq!(redis.leases(), model::rows(&lines));
    redis.run(&["replay", &file, "--timezone", "Europe/Copenhagen", "--strict"]).exits(1);
    redis.run(&["replay", &redis.file("bad.log", "DHCPUSER\n")]).exits(2).says("every lease line was rejected");
}

#[test]
fn a_last_line_that_is_cut_anywhere_gives_no_lease() {
    let (redis, line) = (Redis::start(), Line::new(START, "198.51.100.44", 17, 1800));
    let whole = line.text().trim_end().to_owned();
    let files: Vec<String> = (0..whole.len()).map(|end| redis.file(&format!("{end}.log"), &whole[..end])).collect();
    redis.replay_files(&files).exits(2).says("may be cut");
    assert_eq!(redis.leases(), [""; 0]);
    redis.replay(&whole);
    assert_eq!(redis.leases(), model::rows(&[line]));
}

#[test]
fn damaged_lines_are_all_accounted_for_and_keep_the_layout() {
    let (rng, count, mut log) = (&mut Rng::with_seed(1), 10_000, Vec::new());
    for number in 0..count {
        let (_, message) = spelling::message(rng, number % 500, START);
        let mut line = spelled(rng, START + number as i64, &TimeZone::UTC, Stamps::Any, &message);
        let place = rng.usize(..line.len() - 1);
        match rng.u8(..3) {
            0 => line[place] = rng.u8(11..),
            1 => line.insert(place, b" :[]\"\\\0%-"[rng.usize(..9)]),
            _ => _ = line.drain(place..rng.usize(place..line.len())),
        }
        log.extend(line);
    }
    let redis = Redis::start();
    let replayed = redis.run(&["replay", &redis.file("radius.log", log), "--year", "2011"]).exits(0);
    let summary = replayed.stderr.lines().find_map(|line| line.strip_prefix("Lines:")).unwrap();
    let counts: Vec<usize> = summary.split(' ').filter_map(|word| word.parse().ok()).collect();
    assert_eq!((counts[0], counts[1..].iter().sum()), (count, count), "{summary}");
    assert_eq!(replayed.stderr.matches("line rejected").count(), counts[4]);
    assert!(redis.leases().len() >= 500);
}

#[test]
fn only_the_listed_programs_count() {
    let (redis, lines) = (Redis::start(), [0, 1, 2].map(|number| own_lease(number, START)));
    let log = lines.iter().zip(["radiusd", "dhcpd", "radiusd2"]).map(|(line, to)| line.text().replace("radiusd", to));
    let file = redis.file("radius.log", log.collect::<String>());
    redis.run(&["replay", &file, "--program", "radiusd,dhcpd"]).exits(0).says("1 passed over");
    assert_eq!(redis.leases(), model::rows(&lines[..2]));
}
