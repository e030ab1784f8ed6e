//! Counters: what is written, what the cleaner drops, and what `counters` shows.

use crate::support::expected::Expected;
use crate::support::model::{self, Line, START, utc};
use crate::support::process::Process;
use crate::support::server::Redis;
use crate::support::wait_until;
use serde_json::{Value, json};
use std::collections::{BTreeMap, HashSet};

const DAY: i64 = 86_400;
const TOKEN: &str = "leasedex:{v1}:token";

/// From three hosts, in three stretches so far apart that every precision keeps some and drops some.
fn long_log(seed: u64, count: usize, addresses: usize) -> Vec<Line> {
    let mut rng = fastrand::Rng::with_seed(seed);
    let stretch = |days_ago| model::random_lines(&mut rng, START - days_ago * DAY, count / 3, 0, addresses);
    let mut lines: Vec<Line> = [130, 10, 0].into_iter().flat_map(stretch).collect();
    let mut seen = HashSet::new();
    lines.retain(|line| seen.insert((line.time, line.ip.clone(), line.holder.clone())));
    lines.iter_mut().for_each(|line| line.host = format!("bng{}", rng.u8(..3)));
    lines
}

#[track_caller]
fn assert_counts(redis: &Redis, lines: &[Line]) {
    let expected = Expected::of(lines);
    assert_eq!(expected.stored_counters(&mut redis.connect()), expected.counters);
}

fn known(redis: &Redis) -> Vec<String> {
    redis.command(&["ZRANGE", "known:", "0", "-1"])
}

fn samples(redis: &Redis, member: &str) -> BTreeMap<i64, i64> {
    redis.command(&["HGETALL", &format!("count:{member}")])
}

fn add_foreign(redis: &Redis, member: &str, start: &str, count: &str) {
    redis.command::<()>(&["ZADD", "known:", "0", member]);
    redis.command::<()>(&["HSET", &format!("count:{member}"), start, count]);
}

fn grant(time: i64, host: &str, number: usize) -> String {
    Line { host: host.into(), ..Line::new(time, &format!("10.9.0.{number}"), number, 600) }.text()
}

fn show(redis: &Redis, arguments: &[&str]) -> Value {
    redis.run(&[&["counters", "--format", "json"], arguments].concat()).exits(0).json()
}

fn counts(series: &Value) -> Vec<i64> {
    series["samples"].as_array().unwrap().iter().map(|sample| sample["count"].as_i64().unwrap()).collect()
}

#[test]
fn counters_equal_the_log_after_overlapping_and_repeated_replays() {
    let (redis, lines) = (Redis::start(), long_log(1, 6000, 100));
    redis.replay(&model::text(&lines[..5000]));
    assert_counts(&redis, &lines[..5000]);
    for _ in 0..2 {
        redis.replay(&model::text(&lines));
        assert_counts(&redis, &lines);
    }
    let scores: Vec<(String, i64)> = redis.command(&["ZRANGE", "known:", "0", "-1", "WITHSCORES"]);
    assert!(scores.iter().all(|(_, score)| *score == 0));
    for precision in [1, 5, 60, 300, 3600, 18_000, 86_400] {
        assert!(known(&redis).contains(&format!("{precision}:renewed")));
    }
}

#[test]
fn killed_replays_count_each_line_once_and_send_each_event_once() {
    let (redis, lines) = (Redis::start(), long_log(2, 9000, 3000));
    let replay = ["replay", "--feed", &redis.file("radius.log", model::text(&lines))];
    let expected = Expected::of(&lines);
    let sent = || redis.command::<usize>(&["XLEN", "leasedex:{v1}:feed"]);
    let mut cut_short = 0;
    for _ in 0..3 {
        let before = sent();
        // The test holds the writers' token, and lends it for one turn at a time.
        redis.command::<()>(&["DEL", TOKEN]);
        let mut process = Process::start(&mut redis.leasedex(&replay));
        wait_until("the replay has written", || {
            redis::pipe().del(TOKEN).rpush(TOKEN, 1).blpop(TOKEN, 30.0).exec(&mut redis.connect()).unwrap();
            sent() > before || !process.is_running()
        });
        process.kill();
        cut_short += usize::from(sent() < expected.events.len());
    }
    assert!(cut_short > 0, "no replay was killed midway");
    redis.run(&replay).exits(0);
    assert_counts(&redis, &lines);
    assert_eq!(crate::support::expected::stored_events(&mut redis.connect()), expected.events);
}

#[test]
fn cleaners_beside_writers_leave_exactly_the_kept_samples() {
    let (redis, lines) = (Redis::start(), long_log(3, 3000, 50));
    std::thread::scope(|scope| {
        let writing = scope.spawn(|| lines.chunks(300).for_each(|part| _ = redis.replay(&model::text(part))));
        let mut cleaners = Vec::new();
        while !writing.is_finished() {
            cleaners.extend([(); 2].map(|()| Process::start(&mut redis.leasedex(&["cleanup"]))));
            cleaners.drain(..).for_each(|mut cleaner| _ = cleaner.exits(0));
        }
    });
    redis.run(&["cleanup"]).exits(0);
    assert_counts(&redis, &lines);
    let lengths: Vec<usize> = known(&redis).iter().map(|member| samples(&redis, member).len()).collect();
    assert_eq!(lengths.iter().sum::<usize>(), Expected::of(&lines).counters.len());
    assert!(!lengths.contains(&0));
    assert_eq!(redis.command::<Vec<String>>(&["KEYS", "count:*"]).len(), lengths.len());
}

#[test]
fn the_cleaner_drops_empty_counters_of_its_own_only() {
    let redis = Redis::start();
    redis.replay(&(grant(START, "old", 1) + &Line::new(START + 1, "10.9.0.1", 1, 0).text()));
    add_foreign(&redis, "5:hits", "1000", "7");
    add_foreign(&redis, "5:lines:of-code", "1000", "8");
    redis.command::<()>(&["ZADD", "known:", "0", "60:empty", "0", "no precision"]);
    redis.run(&["replay", "--counter-samples", "1000", &redis.file("log", grant(START + 600, "new", 2))]).exits(0);
    assert_eq!(samples(&redis, "5:released"), [(START, 1)].into());
    redis.run(&["cleanup"]).exits(0);
    let known = known(&redis);
    for gone in ["1:released", "5:released", "5:lines:old"] {
        assert!(!known.contains(&gone.into()) && samples(&redis, gone).is_empty(), "{gone}");
    }
    for kept in ["60:released", "60:lines:old", "5:hits", "5:lines:of-code", "60:empty", "no precision"] {
        assert!(known.contains(&kept.into()), "{kept}");
    }
    assert_eq!(samples(&redis, "5:lines"), [(START + 600, 1)].into());
    assert_eq!(samples(&redis, "5:hits"), [(1000, 7)].into());
    assert_eq!(samples(&redis, "5:lines:of-code"), [(1000, 8)].into());
}

#[tokio::test]
async fn a_cleaner_visits_a_coarse_counter_no_more_often_than_its_precision() {
    use leasedex::store::{CounterSettings, Endpoint, Writer};
    use leasedex::upkeep::{Cleaner, CleanupOptions};
    let redis = Redis::start();
    redis.replay(&grant(START, "bng1", 1));
    let counters = CounterSettings { precisions: vec![1, 3600], samples: 120, hosts: 100 };
    let mut cleaner =
        Cleaner::new(CleanupOptions { believes_jumps: false, retention: None, counters, silence: 900, feed_keep: DAY });
    let mut writer = Writer::connect(&Endpoint::new(&redis.url(), None).unwrap()).await.unwrap();
    cleaner.clean_counters_and_feed(&mut writer).await.unwrap();
    add_foreign(&redis, "1:lines", "0", "1");
    add_foreign(&redis, "3600:lines", "0", "1");
    while samples(&redis, "1:lines").contains_key(&0) {
        cleaner.clean_counters_and_feed(&mut writer).await.unwrap();
        tokio::time::sleep(std::time::Duration::from_millis(50)).await;
    }
    assert!(samples(&redis, "3600:lines").contains_key(&0));
}

#[test]
fn settings_limit_hosts_precisions_and_samples() {
    let redis = Redis::start();
    let settings = ["--counter-hosts", "2", "--counter-precisions", "10s", "--counter-samples", "3"];
    let replay = |log: String| redis.run(&[&["replay", &redis.file("log", log)], &settings[..]].concat()).exits(0);
    replay(grant(START, "b", 1) + &grant(START + 10, "c", 2));
    replay(grant(START + 20, "a", 3));
    assert_eq!(known(&redis), ["10:lines", "10:lines:b", "10:lines:c", "10:started"]);
    // A host that has fallen silent gives up its place.
    replay(grant(START + 30, "c", 4));
    redis.run(&[&["cleanup"], &settings[..]].concat()).exits(0);
    replay(grant(START + 31, "a", 5));
    assert_eq!(known(&redis), ["10:lines", "10:lines:a", "10:lines:c", "10:started"]);
    assert_eq!(samples(&redis, "10:lines"), [(START + 10, 1), (START + 20, 1), (START + 30, 2)].into());
    assert_eq!(counts(&show(&redis, &["lines", "--counter-samples", "3"])), [1, 1, 2]);
}

#[test]
fn conflicts_count_once_and_bad_lines_at_each_reading() {
    let redis = Redis::start();
    redis.replay(&model::text(&[Line::new(START, "10.0.0.1", 1, 600), Line::new(START + 100, "10.0.0.1", 1, 600)]));
    let late = Line::new(START + 50, "10.0.0.1", 2, 10).text();
    let log = late.clone() + &late.replace("10.0.0.1", "10.0.0.999");
    redis.replay(&log);
    redis.replay(&log);
    // It is the first holder's return that shows the conflict.
    assert_eq!(samples(&redis, "1:conflicts"), [(START + 100, 1)].into());
    assert_eq!(samples(&redis, "1:rejected"), [(START + 50, 2)].into());
}

#[test]
fn an_archives_series_ends_at_its_newest_line_with_zeros_between() {
    let redis = Redis::start();
    redis.replay(&[grant(START, "a", 1), grant(START + 1, "a", 2), grant(START + 900, "b", 3)].concat());
    let series = show(&redis, &["lines", "--precision", "5m"]);
    assert_eq!(counts(&series), [&[0; 116][..], &[2, 0, 0, 1]].concat());
    assert_eq!(series["samples"][119], json!({"time": utc(START + 900), "count": 1}));
    assert_eq!((&series["precision"], &series["is_current"]), (&json!(300), &json!(false)));
    assert_eq!(counts(&show(&redis, &["lines:a", "--precision", "5m"]))[116..], [2, 0, 0, 0]);
    assert_eq!(counts(&show(&redis, &["conflicts"])), [0; 120]);

    let csv = redis.run(&["counters", "lines", "--precision", "300", "--format", "csv"]).exits(0).stdout;
    let rows: Vec<&str> = csv.lines().collect();
    assert_eq!(
        (rows[0], rows[117], rows.len()),
        ("name,precision,time,count", "lines,300,2011-06-17T00:00:00Z,2", 121)
    );

    let few = ["counters", "--precision", "5m", "--counter-samples", "5", "--timezone", "Europe/Oslo"];
    let list = redis.run(&few).exits(0).says("ends in the past").stdout;
    assert!(list.starts_with("Per 5m, from 2011-06-17 01:55:00 +02:00 to 2011-06-17 02:20:00 +02:00\n"), "{list}");
    assert!(list.contains("\nlines      1       2     3      ·█··▄\n"), "{list}");
    let chart = redis.run(&[&few[..], &["lines"]].concat()).exits(0).stdout;
    let drawn = format!("2 ┤ █\n{}1 ┤ █  █\n{}0 └", "  │ █\n".repeat(4), "  │ █  █\n".repeat(4));
    assert!(chart.contains(&drawn) && chart.ends_with("latest 1, peak 2, total 3\n"), "{chart}");
}

#[test]
fn an_outage_shows_as_zeros_up_to_now() {
    let (redis, now) = (Redis::start(), jiff::Timestamp::now().as_second());
    redis.replay(&grant(now - 600, "bng1", 1));
    let by_minute = show(&redis, &["lines"]);
    assert_eq!((counts(&by_minute).iter().sum::<i64>(), &counts(&by_minute)[110..]), (1, &[0; 10][..]));
    let by_second = show(&redis, &["lines", "--precision", "1s"]);
    assert_eq!((counts(&by_second), &by_second["is_current"]), (vec![0; 120], &json!(true)));
    assert!(by_second["samples"][119]["time"].as_str().unwrap() >= utc(now).as_str());
}

#[test]
fn other_programs_counters_are_shown_and_a_damaged_one_stops_no_other() {
    let redis = Redis::start();
    redis.run(&["counters"]).exits(1).says("There are no counters");
    add_foreign(&redis, "5:hits", "1336376405", "45");
    add_foreign(&redis, "5:hits", "1336376415.0", "-3");
    add_foreign(&redis, "60:=\x1b[2J", "60", &i64::MAX.to_string());
    assert_eq!(counts(&show(&redis, &["hits"]))[117..], [45, 0, -3]);
    assert!(redis.run(&["counters", "=%1B[2J"]).exits(0).stdout.contains("peak 9223372036854775807"));
    assert!(redis.run(&["counters", "--format", "csv"]).exits(0).stdout.contains("\n'=%1B[2J,60,"));
    redis.run(&["counters", "misses"]).exits(1).says("no counter \"misses\"");
    redis.run(&["counters", "hits", "--precision", "1h"]).exits(2).says("one of 5s");

    add_foreign(&redis, "5:broken", "1336376405", "many");
    let list = redis.run(&["counters"]).exits(2).says("count:5:broken").stdout;
    assert!(list.contains("hits") && !list.contains('\x1b'), "{list}");
}
