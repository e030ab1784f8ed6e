//! Sessions, prefixes and blocks of ports, under each command that looks after the database.

use crate::checks::used_memory;
use crate::daemon::fault::Deployment;
use crate::database::client::Client;
use crate::database::shards::Shards;
use crate::sql::radacct::said;
use crate::support::binary::{Outcome, leasedex};
use crate::support::model::{START, utc};
use crate::support::server::Redis;
use serde_json::Value;
use std::collections::{BTreeMap, BTreeSet};

/// Lines and records, each with its time.
#[derive(Default)]
struct Story {
    detail: Vec<(i64, String)>,
    syslog: Vec<(i64, String)>,
}

impl Story {
    /// Homes that each have some sessions in turn, with lost Starts and Stops, on a NAS that restarts half way.
    fn random(seed: u64, homes: usize, start: i64) -> Story {
        let (mut rng, mut story) = (fastrand::Rng::with_seed(seed), Story::default());
        story.record(start + 2000, "Accounting-On", "");
        for home in 0..homes {
            let (net, mut time) = (format!("{}.{}", home / 250, home % 250 + 1), start + rng.i64(..).rem_euclid(300));
            for turn in 0.. {
                let (user, stop) = (format!("u{}-{home}", turn % 3), time + rng.i64(400..900));
                let stop = if time <= start + 2000 { stop.min(start + 1990) } else { stop };
                let session = format!("\tUser-Name = \"{user}\"\n\tAcct-Session-Id = \"{start}-{home}-{turn}\"\n");
                let held = format!(
                    "{session}\tFramed-IP-Address = 100.64.{net}\n\tDelegated-IPv6-Prefix = 2001:db8:{home:x}::/48\n"
                );
                let at = |now: i64, text: &str| format!("{text}\tAcct-Session-Time = {}\n", now - time);
                story.record(time, "Start", if rng.u8(..4) == 0 { &session } else { &held });
                (time + 150..stop).step_by(150).for_each(|now| story.record(now, "Interim-Update", &at(now, &held)));
                if rng.u8(..5) > 0 {
                    story.record(stop, "Stop", &at(stop, if rng.bool() { &session } else { &held }));
                }
                let ports = 1024 + home % 100 * 512;
                for (now, kind) in [(time + 1, "ALLOC"), (stop + 1, "RELEASE")] {
                    let block = format!("100.64.{net} -> 203.0.113.{}:{ports}-{}", home / 100, ports + 511);
                    story
                        .line(now, &format!("cgn1 jservices-nat: JSERVICES_NAT_PORT_BLOCK_{kind}: {block} 0x6a327000"));
                }
                let holder =
                    format!("on CN-{user} duration 600 service-type - access-type - mac - user {user} node olt1");
                story.line(time, &format!("dhcp1 radiusd: DHCPUSER 2001:db9:{home:x}::/56 {holder}"));
                time = if stop >= start + 1800 && time <= start + 2000 { start + 2020 } else { stop + 20 }
                    + rng.i64(0..99);
                if time > start + 4000 {
                    break;
                }
            }
        }
        story
    }

    fn record(&mut self, time: i64, status: &str, attributes: &str) {
        let date = jiff::Timestamp::from_second(time).unwrap().strftime("%a %b %e %H:%M:%S %Y");
        let nas = "\tNAS-IP-Address = 192.0.2.10\n\tAcct-Delay-Time = 0\n";
        self.detail
            .push((time, format!("{date}\n\tAcct-Status-Type = {status}\n{nas}{attributes}\tTimestamp = {time}\n\n")));
    }

    fn line(&mut self, time: i64, text: &str) {
        self.syslog.push((time, format!("{} {text}\n", utc(time))));
    }

    /// The two files, with what lies at the times that are `wanted`.
    fn texts(&self, wanted: impl Fn(i64) -> bool) -> [String; 2] {
        [&self.detail, &self.syslog].map(|all| {
            let mut some = Vec::from_iter(all.iter().filter(|(time, _)| wanted(*time)));
            some.sort_by_key(|(time, _)| time);
            some.into_iter().map(|(_, text)| &**text).collect()
        })
    }

    fn replay(&self, client: &Client, flags: &str, wanted: impl Fn(i64) -> bool) -> [Outcome; 2] {
        self.texts(wanted).map(|text| client.give(format!("replay - --strict {flags}").trim(), &text).exits(0))
    }
}

fn replayed(story: &Story) -> (Redis, Client) {
    let redis = Redis::start();
    let client = Client::of(redis.url());
    story.replay(&client, "--feed", |_| true);
    (redis, client)
}

/// Every lease, less how far it is confirmed.
fn leases(client: &Client) -> Vec<String> {
    client.run("export --all").stdout.lines().skip(1).map(|row| row.rsplit_once(',').unwrap().0.into()).collect()
}

fn values(redis: &Redis, pattern: &str) -> BTreeMap<String, Vec<u8>> {
    let keys: Vec<String> = redis.command(&["KEYS", pattern]);
    keys.into_iter().map(|key| (key.clone(), redis.command(&["GET", &key]))).collect()
}

#[test]
fn the_public_keys_and_the_plain_export_have_only_addresses_and_the_old_fields() {
    let (redis, client) = replayed(&Story::random(1, 6, START));
    let public = redis.leases();
    assert!(public.len() > 20 && public.iter().all(|lease| lease.starts_with("100.64.0.") && !lease.contains(" u")));
    let keys: Vec<String> = redis.command(&["KEYS", "*"]);
    let is_known =
        |key: &String| ["leasedex:", "count:", "known:", "ip:100.", "hip:100."].iter().any(|it| key.starts_with(it));
    assert!(keys.iter().all(is_known), "{keys:?}");

    let plain = client.run("export").exits(0).says("no place for 18 prefixes and blocks").stdout;
    let rows = Vec::from_iter(plain.lines().skip(1).map(|row| Vec::from_iter(row.split(','))));
    assert_eq!(rows.len(), public.len());
    assert!(rows.iter().all(|row| row.len() == 7 && row[3].parse::<i64>().unwrap() < START + 5000), "{plain}");
    client.give("verify -", &plain).exits(0);
}

#[test]
fn a_whole_export_comes_back_and_claims_no_more_than_the_logs_did() {
    let story = Story::random(2, 4, START);
    let [first, second] = [(); 2].map(|()| Redis::start());
    let [from, to] = [&first, &second].map(|redis| Client::of(redis.url()));
    story.replay(&from, "", |time| !(3000..3400).contains(&(time - START)));
    from.run(&format!("forget --from {} --to {} --yes", utc(START + 3000), utc(START + 3399))).exits(0);
    let duid = "duid=[00:03:00:01:02:00:0a:00:00:01], [no hwaddr info], tid=0x1: lease for address 2001:db8:ff::1 and iaid=1 has been allocated for 900 seconds";
    first.replay(&format!("{} kea1 kea-dhcp6: INFO  DHCP6_LEASE_ALLOC {duid}\n", utc(START)));
    let exported = from.run("export --all").exits(0).stdout;
    assert!(exported.contains(",00:03:00:01:02:00:0a:00:00:01,") && exported.contains(",olt1,"), "{exported}");
    to.give("import - --strict", &exported).exits(0);
    assert_eq!(leases(&to), leases(&from));
    from.give("import -", &exported).exits(0).says(" 0 imported");
    for client in [&from, &to] {
        client.give("verify -", &exported).exits(0);
    }
    to.give("verify -", &exported.replace("u1-0", "u9-0")).exits(1);

    let targets =
        ["100.64.0.1", "100.64.0.2", "2001:db8:2::1", "2001:db9:3::1", "203.0.113.0:1100", "203.0.113.0:2100"];
    let ask = |time| targets.map(|target| format!("{target},{}\n", utc(START + time))).concat();
    let questions = format!("ip,time\n{}", String::from_iter((0..5200).step_by(17).map(ask)));
    let [before, after] = [&from, &to].map(|client| client.give("lookup - --format json", &questions).json());
    let held = |answers: &Value| {
        let held = answers.as_array().unwrap().iter().filter(|row| row["verdict"] == "held");
        BTreeSet::from_iter(held.map(|row| format!("{} {} {}", row["ip"], row["time"], row["user"])))
    };
    let (before, after) = (held(&before), held(&after));
    assert_eq!(&after - &before, BTreeSet::new());
    assert!(after.len() * 10 > before.len() * 7 && after.len() > 500, "{} of {}", after.len(), before.len());
}

#[test]
fn a_logged_block_does_not_come_back_as_a_rule() {
    let mut story = Story::default();
    story.line(
        START + 10,
        "cgn1 jservices-nat: JSERVICES_NAT_PORT_BLOCK_ALLOC: 100.64.0.7 -> 203.0.113.5:2048-2559 0x1",
    );
    story.line(
        START + 90,
        "cgn1 jservices-nat: JSERVICES_NAT_PORT_BLOCK_RELEASE: 100.64.0.7 -> 203.0.113.5:2048-2559 0x1",
    );
    for (after, home) in [(0, 1), (50, 2), (100, 2)] {
        let holder = format!("on CN-{home} duration 600 service-type - access-type - mac -");
        story.line(START + after, &format!("cgn1 radiusd: DHCPUSER 100.64.0.7 {holder}"));
    }
    let [first, second] = [(); 2].map(|()| Redis::start());
    first.replay(&story.texts(|_| true)[1]);
    Client::of(second.url()).give("import -", &first.run(&["export", "--all"]).stdout).exits(0);
    for redis in [first, second] {
        assert_eq!(
            [30, 70].map(|after| said(&redis, "203.0.113.5:2100", START + after)),
            ["held CN-1", "unconfirmed CN-2"]
        );
    }
}

#[test]
fn prefixes_and_blocks_have_a_feed_of_their_own() {
    let (redis, client) = replayed(&Story::random(3, 3, START));
    let events = |flags| -> Vec<Value> {
        client
            .run(&format!("feed --consumer billing{flags}"))
            .exits(0)
            .stdout
            .lines()
            .map(|it| it.parse().unwrap())
            .collect()
    };
    let (old, new) = (events(""), events(" --ranges"));
    assert!(
        old.iter().all(|event| event["ip"].as_str().unwrap().starts_with("100.64.") && event["first_port"].is_null())
    );
    let mut copy = BTreeSet::new();
    for event in old.iter().chain(&new) {
        let lease = ["ip", "first_port", "start", "user"].map(|field| event[field].to_string());
        _ = if event["withdrawn"] == true { copy.remove(&lease) } else { copy.insert(lease) };
    }
    assert_eq!(copy.len(), leases(&client).len());
    assert!(new.iter().any(|event| event["event"] == "released" && event["inside"] == "100.64.0.1"));
    assert!(events(" --ranges").is_empty());
    crate::support::wait_until("the cleanup trims it", || {
        client.run("cleanup --feed-keep 1s").exits(0);
        redis.command::<u64>(&["XLEN", "leasedex:{v1}:feed-ranges"]) == 0
    });
}

#[test]
fn verify_finds_and_repairs_what_questions_find_them_by() {
    let (redis, client) = replayed(&Story::random(4, 3, START));
    client.run("verify").exits(0).says(&format!("Checked {} leases of 12 ", leases(&client).len()));
    let found = || {
        ["user u0-1 --history", "ip 2001:db8:1::1 --history"]
            .map(|line| client.run(&format!("{line} --format json")).json()["leases"].clone())
    };
    let before = found();
    values(&redis, "*mac*").keys().for_each(|key| redis.command(&["DEL", key]));
    redis.command::<()>(&["DEL", "leasedex:{v1}:pools"]);
    assert!(found().iter().zip(&before).all(|(now, before)| now != before));
    client.run("verify").exits(1);
    client.run("verify --repair").exits(0);
    client.run("verify").exits(0);
    assert_eq!(found(), before);
    redis.command::<()>(&["SET", "leasedex:v1:tip:2001:db8:1::/48", "torn"]);
    assert!(client.run("verify --repair").exits(1).stdout.contains("2001:db8:1::/48"));
}

#[test]
fn forget_leaves_what_the_other_lines_alone_give() {
    // The spans take some Starts, the Stops before the restart, the restart, and much of all.
    for (seed, span) in [0..=140, 1700..=1999, 2000..=2000, 900..=3100, 2020..=2160].into_iter().enumerate() {
        let story = Story::random(seed as u64, 8, START);
        let ((redis, client), never) = (replayed(&story), Redis::start());
        client
            .run(&format!("forget --from {} --to {} --yes", utc(START + span.start()), utc(START + span.end())))
            .exits(0);
        let other = Client::of(never.url());
        story.replay(&other, "", |time| !span.contains(&(time - START)));
        assert_eq!(leases(&client), leases(&other), "{span:?}");
        assert!(values(&redis, "leasedex:v1:tip:*") == values(&never, "leasedex:v1:tip:*"), "{span:?}");
        client.run("verify").exits(0);
    }
}

#[test]
fn retention_takes_them_out_with_their_names_and_tags() {
    let (redis, client) = replayed(&Story::random(5, 8, START));
    let (later, alone) = (START + 40 * 86_400, Redis::start());
    // A restart ends the sessions whose Stops were lost.
    let mut end = Story::default();
    end.record(START + 6000, "Accounting-On", "");
    redis.replay(&end.texts(|_| true)[0]);
    let (story, other) = (Story::random(6, 2, later), Client::of(alone.url()));
    for client in [&client, &other] {
        story.replay(client, "", |_| true);
        client.run("cleanup --retention 30d --yes").exits(0);
        client.run("verify").exits(0);
    }
    assert_eq!(leases(&client), leases(&other));
    let lengths = |redis, pattern| Vec::from_iter(values(redis, pattern).into_iter().map(|(key, it)| (key, it.len())));
    for pattern in ["leasedex:v1:tip:*", "*mac*"] {
        assert_eq!(lengths(&redis, pattern), lengths(&alone, pattern));
    }
}

#[test]
fn the_estimate_counts_them() {
    let (redis, texts) = (Redis::start(), Story::random(7, 700, START).texts(|_| true));
    let files = [redis.file("detail", &texts[0]), redis.file("syslog", &texts[1])];
    redis.replay_files(&files).exits(0);
    let estimate = Outcome::of(leasedex(&["estimate", "--format", "json"]).args(&files)).exits(0).json();
    let (bytes, used) = (estimate["bytes"].as_f64().unwrap(), used_memory(&redis));
    assert!((0.85..1.8).contains(&(bytes / used)), "{estimate} for {used}");
}

#[test]
fn a_dry_run_explains_each_and_prints_the_writes_of_a_real_one() {
    let (story, dry) = (Story::random(8, 3, START), Redis::start());
    let (real, _) = replayed(&story);
    let mut explained = String::new();
    for text in story.texts(|_| true) {
        let outcome = Client::of(dry.url()).give("replay - --dry-run --explain", &text).exits(0);
        let mut cli = std::process::Command::new("redis-cli");
        Outcome::with_input(cli.arg("-s").arg(dry.path("redis.sock")), outcome.stdout.as_bytes()).exits(0);
        explained += &outcome.stderr;
    }
    for part in ["2001:db8:1::/48", "2001:db9:1::/56", "203.0.113.0:1024-1535", "has restarted", "the session ends"] {
        assert!(explained.contains(part), "`{part}` is not in {explained}");
    }
    assert!(values(&dry, "leasedex:v1:tip:*") == values(&real, "leasedex:v1:tip:*"));
}

#[test]
fn a_cluster_gives_what_one_server_does() {
    let (story, shards) = (Story::random(9, 5, START), Shards::start(""));
    let ((_redis, single), cluster) = (replayed(&story), Client::of(shards.url()));
    story.replay(&cluster, "--feed", |_| true);
    let rule = format!("ip,first_port,last_port,inside,start,stop\n198.51.100.1,1,99,100.64.0.1,{START},\n");
    let outputs = |client: &Client| {
        client.give("import -", &rule).exits(0);
        client.run(&format!("forget --from {} --to {} --yes", utc(START + 1700), utc(START + 1999))).exits(0);
        client.run("cleanup --retention 1h --yes").exits(0);
        client.run("verify").exits(0);
        let ask = |target| format!("ip {target} --at {} --format json", utc(START + 2700));
        let lines = [ask("198.51.100.1:7"), ask("203.0.113.0:1100"), ask("2001:db8:1::1"), "export --all".into()];
        (lines.map(|line| client.run(&line).stdout), client.run("feed --ranges --consumer a").stdout.lines().count())
    };
    assert_eq!(outputs(&cluster), outputs(&single));
}
