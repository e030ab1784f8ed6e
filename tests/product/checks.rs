//! `estimate` and `doctor`.

use crate::support::binary::{Outcome, leasedex};
use crate::support::model::{self, Line, START};
use crate::support::server::Redis;
use serde_json::Value;

fn estimate(arguments: &[&str]) -> Value {
    Outcome::of(leasedex(&["estimate", "--format", "json"]).args(arguments)).exits(0).json()
}

/// What `redis` takes once it has loaded its keys afresh, which leaves out buffers that come and go.
pub fn used_memory(redis: &Redis) -> f64 {
    redis.command::<()>(&["SAVE"]);
    let restarted = Redis::start_with(&["--dir", redis.path("").to_str().unwrap()]);
    let mut info = String::new();
    crate::support::wait_until("Redis has loaded", || {
        info = restarted.command(&["INFO"]);
        info.contains("\nloading:0")
    });
    info.lines().find_map(|line| line.strip_prefix("used_memory:")).unwrap().parse().unwrap()
}

#[test]
fn the_estimate_from_a_sample_is_near_what_redis_takes() {
    for handovers_in_100 in [1, 50] {
        let (mut rng, mut holders) = (fastrand::Rng::with_seed(1), Vec::from_iter(0..8000));
        let mut lines = Vec::new();
        for (place, address) in (0..8000).cycle().take(48_000).enumerate() {
            if rng.u8(..100) < handovers_in_100 {
                holders[address] = rng.usize(..9000);
            }
            let ip = format!("10.0.{}.{}", address / 256, address % 256);
            lines.push(Line::new(START + place as i64 / 10, &ip, holders[address], 1800));
        }
        let redis = Redis::start();
        let log = redis.file("radius.log", model::text(&lines));
        redis.run(&["replay", &log]).exits(0);
        let (estimate, used) = (estimate(&[&log]), used_memory(&redis));
        assert_eq!(estimate["leases"], model::leases(&lines).len());
        // Later versions of Redis and other allocators need less, so only falling short has a tight bound.
        let server: String = redis.command(&["INFO", "server"]);
        let most = if server.contains("redis_version:8.") || server.contains("valkey_version") { 1.8 } else { 1.6 };
        assert!((0.85..most).contains(&(estimate["bytes"].as_f64().unwrap() / used)), "{estimate} for {used}");
    }
}

#[test]
fn the_estimate_from_numbers_grows_with_the_retention() {
    let after = |retention| estimate(&["--addresses", "1000", "--churn", "2", "--retention", retention]);
    let (short, long) = (after("100d"), after("400d"));
    assert_eq!((&short["leases"], &long["leases"]), (&201_000.into(), &801_000.into()));
    let bytes = |estimate: &Value, name: &str| estimate[name].as_f64().unwrap();
    assert!((3.5..4.5).contains(&(bytes(&long, "bytes") / bytes(&short, "bytes"))));
    assert!(bytes(&long, "running_bytes") > bytes(&long, "bytes"));
    Outcome::of(&mut leasedex(&["estimate", "--addresses", "1000", "--churn", "2"])).exits(2).says("--retention");
    Outcome::with_input(&mut leasedex(&["estimate", "-"]), b"nothing\n").exits(2).says("no line that opens a lease");
}

/// The findings that are not `ok`, as `state check`. Each must say what to do.
fn findings(redis: &Redis, arguments: &[&str]) -> Vec<String> {
    let outcome = redis.run(&[&["doctor", "--format", "json"], arguments].concat());
    let all = outcome.json();
    let faults: Vec<&Value> = all.as_array().unwrap().iter().filter(|finding| finding["state"] != "ok").collect();
    assert!(faults.iter().all(|finding| finding["advice"].is_string()), "{all}");
    let has_problem = faults.iter().any(|finding| finding["state"] == "problem");
    assert_eq!(outcome.code, i32::from(has_problem), "{all}");
    faults.iter().map(|finding| format!("{} {}", finding["state"], finding["check"]).replace('"', "")).collect()
}

/// A line without an offset, stamped in UTC.
fn line_from(seconds_ago: i64) -> String {
    let time = jiff::Timestamp::now() - jiff::SignedDuration::from_secs(seconds_ago);
    format!("{} bng1 radiusd[7]: {}\n", time.strftime("%b %e %H:%M:%S"), Line::new(0, "10.0.0.1", 1, 60).message())
}

#[test]
fn doctor_finds_what_is_wrong_with_the_logs() {
    let (redis, line) = (Redis::start_with(&["--appendonly", "yes"]), line_from(0));
    let of_log = |text: &str, flags: &[&str]| {
        findings(&redis, &[&[&*redis.file("radius.log", text), "--retention", "365d"], flags].concat())
    };
    assert_eq!(of_log(&line, &[]), ["warning lag"]);
    redis.replay(&line_from(600));
    assert_eq!(of_log(&line, &[]), ["problem lag", "warning source"]);
    redis.replay(&line);
    assert_eq!(of_log(&line, &["--strict"]), [""; 0]);
    assert_eq!(of_log(&line, &["--timezone", "Asia/Tokyo"]), ["warning lines", "problem zone"]);
    assert_eq!(of_log("", &[]), ["warning lines"]);
    assert_eq!(of_log(&line, &["--program", "dhcpd"]), ["warning lines"]);
    let torn = format!("{} Login OK\0\0{line}", line.split_once(" DHCPUSER").unwrap().0);
    assert_eq!(of_log(&(torn + &line), &[]), ["warning logs"]);
    let bad = line.replace("duration 60", "duration soon");
    assert_eq!(of_log(&bad, &[]), ["problem logs", "warning lines"]);
    assert_eq!(of_log(&(bad + &line), &[]), ["warning logs"]);
    assert_eq!(findings(&redis, &["no-such.log"]), ["warning settings", "problem logs"]);
}

#[test]
fn doctor_finds_what_is_wrong_with_redis_and_changes_nothing() {
    let redis = Redis::start_with(&["--maxmemory-policy", "allkeys-lru"]);
    let of_redis = |flags: &[&str]| findings(&redis, &[&["--retention", "365d"], flags].concat())[1..].to_vec();
    assert_eq!(of_redis(&[]), ["problem persistence", "problem eviction", "warning lag"]);
    for [setting, value] in [["save", "3600 1"], ["maxmemory-policy", "noeviction"], ["maxmemory", "100kb"]] {
        redis.command::<()>(&["CONFIG", "SET", setting, value]);
    }
    assert_eq!(of_redis(&[]), ["warning persistence", "problem memory", "warning lag"]);
    assert_eq!(redis.command::<u64>(&["DBSIZE"]), 0);
    assert_eq!(of_redis(&["--redis", &format!("{}.gone", redis.url())]), ["problem redis"]);
}
