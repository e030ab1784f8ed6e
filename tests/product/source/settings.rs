//! What a site must say about its logs, and what is said of logs that cannot be taken as they are.

use super::tables::{hook, leases, log, verdict};
use crate::support::binary::Outcome;
use crate::support::process::Process;
use crate::support::server::Redis;
use crate::support::wait_until;

fn ack(host: &str, ip: &str) -> String {
    format!("{host} dhcpd[9]: DHCPACK on {ip} to 02:00:0a:00:00:01 via eth0")
}

#[test]
fn a_pattern_in_the_settings() {
    let redis = Redis::start();
    let settings = r#"
        [[pattern]]
        name = "portal"
        action = "grant"
        regex = 'lease (?<ip>\S+) for (?<duration>\d+)s to "(?<user>[^"]*)" on (?<circuit>\S+)'

        [[pattern]]
        name = "portal"
        action = "release"
        regex = '(?<time>\d+);bye;(?<ip>[^;]+);(?<user>.+)'
        time-format = "%s"
    "#;
    let text = log(&[(0, r#"gw portal: lease 192.0.2.1 for 600s to "home 1" on port1"#)])
        + "1308268860;bye;192.0.2.1;home 1\n";
    let (settings, text) = (redis.file("settings.toml", settings), redis.file("log", text));
    redis.run(&["replay", "--strict", "--config", &settings, &text]).exits(0);
    assert_eq!(leases(&redis, "ip 192.0.2.1"), ["192.0.2.1 port1 home 1 0..60"]);

    for (pattern, complaint) in [
        ("name = 'a'\naction = 'grant'", "missing field `regex`"),
        ("name = 'a'\naction = 'give'\nregex = ''", "unknown variant `give`"),
        ("name = 'a'\naction = 'skip'\nregex = ''\nregexp = ''", "unknown field `regexp`"),
        ("name = 'a b'\naction = 'skip'\nregex = ''", "letters, digits"),
        ("name = 'a'\naction = 'grant'\nregex = '('", "unclosed group"),
        ("name = 'a'\naction = 'grant'\nregex = '(?<address>.)'", "no group can be called `address`"),
        ("name = 'a'\naction = 'grant'\nregex = '(?<mac>.)'", "needs a group `ip`"),
        ("name = 'a'\naction = 'grant'\nregex = '(?<ip>.)'", "says who it is"),
        ("name = 'a'\naction = 'open'\nregex = '(?<ip>.)(?<inside>.)(?<first_port>.)'", "needs both"),
        ("name = 'a'\naction = 'skip'\nregex = ''\ntime-format = '%s'", "needs a group `time`"),
        ("name = 'a'\naction = 'skip'\nregex = '(?x) a # to the end'", "the pattern `a`"),
    ] {
        let settings = redis.file("settings.toml", format!("[[pattern]]\n{pattern}\n"));
        redis.run(&["replay", "--config", &settings, &text]).exits(2).says("settings.toml").says(complaint);
    }
}

#[test]
fn a_lease_time_is_given_and_never_guessed() {
    let redis = Redis::start();
    let [first, second, third] = [ack("a", "192.0.2.1"), ack("a", "192.0.2.200"), ack("b", "192.0.2.2")];
    let file = redis.file("log", log(&[(0, &first), (1, &second), (2, &third), (300, &first)]));
    for command in ["replay", "run"] {
        let said = Process::start(&mut redis.leasedex(&[command, &file])).exits(2);
        assert!(said.contains("log:1") && said.contains("--lease-time") && said.contains("suggests 10m"), "{said}");
    }
    redis.run(&["replay", "--lease-time=192.0.2.0/25=1h", &file]).exits(2).says("192.0.2.200");
    assert_eq!(redis.leases(), [""; 0]);
    redis.run(&["replay", "--lease-time=192.0.2.0/33=1h", &file]).exits(2).says("not a subnet");
    redis.run(&["replay", "--lease-time=192.0.2.128/25=1m,10m,b=2m", &file]).exits(0);
    let wanted = [(1, "0..900"), (200, "1..61"), (2, "2..122")]
        .map(|(ip, span)| format!("192.0.2.{ip} 02:00:0a:00:00:01 {span}"));
    assert_eq!(leases(&redis, "ip 192.0.2.0/24"), wanted);
}

#[test]
fn a_servers_own_lines_beside_its_hooks_count_no_second_time() {
    let (own, hooked) = (ack("a", "192.0.2.1"), hook("a", "192.0.2.1", "A", 600, "02:00:0a:00:00:01"));
    let last = hook("a", "192.0.2.2", "B", 600, "-");
    for [first, second] in [[&own, &hooked], [&hooked, &own]] {
        for command in ["replay", "run"] {
            let redis = Redis::start();
            let file = redis.file("log", log(&[(0, first), (0, second), (300, first), (301, second), (302, &last)]));
            let mut process = Process::start(&mut redis.leasedex(&[command, &file]));
            wait_until("all is indexed", || redis.command(&["EXISTS", "ip:192.0.2.2"]));
            let said = if command == "run" { process.stop() } else { process.exits(0) };
            assert!(!said.contains("--lease-time"), "{said}");
            let stop = if first == &own { 901 } else { 900 };
            assert_eq!(leases(&redis, "ip 192.0.2.1"), [format!("192.0.2.1 A 02:00:0a:00:00:01 0..{stop}")]);
        }
    }
}

#[test]
fn keas_own_time_may_follow_that_of_syslog_or_a_container() {
    let own = "2011-06-17 02:00:00.123 INFO  [kea-dhcp4.leases/9.1400] DHCP4_LEASE_ALLOC [hwtype=1 02:00:0a:00:00:01], \
        cid=[no info], tid=0x1: lease 192.0.2.1 has been allocated for 60 seconds";
    let redis = Redis::start();
    for before in ["a kea-dhcp4: ", "stdout F ", ""] {
        redis.clear();
        redis.replay(&log(&[(0, &format!("{before}{own}"))]));
        assert_eq!(leases(&redis, "ip 192.0.2.1"), ["192.0.2.1 02:00:0a:00:00:01 0..60"], "{before}");
    }
}

#[test]
fn a_file_without_events_is_named() {
    let redis = Redis::start();
    let good = redis.file("good", log(&[(0, &hook("a", "192.0.2.1", "A", 600, "-"))]));
    let flow = "nat1 ulogd[9]: [NEW] ORIG: SRC=100.64.1.2 DST=192.0.2.80 PROTO=TCP SPT=5000 DPT=443";
    for (text, seems, is_refused) in [
        ("lease 192.0.2.1 {\n  starts 5 2011/06/17 00:00:00;\n}\n", "dhcpd's lease file", true),
        ("address,hwaddr,client_id,valid_lifetime\n192.0.2.1,02:00:0a:00:00:01,,600\n", "Kea's lease file", true),
        ("1308269400 02:00:0a:00:00:01 192.0.2.1 cpe *\n", "dnsmasq's lease file", true),
        (&log(&[(0, flow)]), "single flows", true),
        (&log(&[(0, "fw1 %ASA-6-305011: Built dynamic TCP translation from in:100.64.1.2/1")]), "single flows", true),
        (&log(&[(0, "a cron[1]: alive")]), "a log of other messages", false),
        ("radacctid,acctstarttime\n", "leasedex import", false),
        ("", "empty", false),
    ] {
        let odd = redis.file("odd", text);
        redis.run(&["replay", &good, &odd]).exits(if is_refused { 2 } else { 0 }).says(&odd).says(seems);
        redis.run(&["replay", "--strict", &good, &odd]).exits(if is_refused { 2 } else { 1 });
    }
}

/// A log in which 192.0.2.1 is granted once, and 192.0.2.2 each minute, with `odd` after its fifth.
fn around(odd: &str, later: i64) -> Redis {
    let (redis, beat) = (Redis::start(), hook("a", "192.0.2.2", "B", 600, "-"));
    let beats = |from: i64, count: i64| log(&Vec::from_iter((0..count).map(|minute| (from + 60 * minute, &*beat))));
    let text = log(&[(0, &hook("a", "192.0.2.1", "A", 86400, "-"))]) + &beats(0, 6) + odd + &beats(later, 6);
    Outcome::with_input(&mut redis.leasedex(&["replay", "-"]), text.as_bytes()).exits(0);
    redis
}

#[test]
fn what_a_crash_leaves_is_a_hole() {
    let taken = log(&[(330, &hook("a", "192.0.2.1", "C", 600, "-"))]);
    let cut = log(&[(320, &hook("a", "192.0.2.3", "D", 600, "-"))]);
    assert_eq!(verdict(&around("", 360), "192.0.2.1", 500), "held A");
    let joined = [10, 22, 28, 36, 45, 60, 90, cut.len() - 1].map(|length| cut[..length].to_owned() + &taken);
    for odd in
        joined.into_iter().chain(["\0".repeat(4096), "\0".repeat(100) + "\n", cut[..60].to_owned() + &"\0".repeat(99)])
    {
        let redis = around(&odd, 360);
        assert_eq!(verdict(&redis, "192.0.2.1", 200), "held A", "{odd}");
        assert_ne!(verdict(&redis, "192.0.2.1", 500), "held A", "{odd}");
    }
}

#[test]
fn a_clock_that_steps_back_by_hours_leaves_the_time_that_it_repeats_in_doubt() {
    let (redis, beat) = (Redis::start(), hook("a", "192.0.2.2", "B", 600, "-"));
    let beats = |minutes: std::ops::Range<i64>| log(&Vec::from_iter(minutes.map(|minute| (60 * minute, &*beat))));
    let grant = |minute: i64, circuit| log(&[(60 * minute, &hook("a", "192.0.2.1", circuit, 1800, "-"))]);
    redis.replay(
        &[beats(0..30), grant(30, "A"), beats(30..240), grant(240, "C"), beats(240..300), beats(120..400)].concat(),
    );
    assert_eq!(verdict(&redis, "192.0.2.1", 40 * 60), "held A");
    assert_eq!(verdict(&redis, "192.0.2.1", 250 * 60), "unconfirmed hole C");
    assert_eq!(verdict(&redis, "192.0.2.1", 200 * 60), "no-data hole");
    assert_eq!(verdict(&redis, "192.0.2.1", 390 * 60), "free");
}
