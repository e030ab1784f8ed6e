//! `replay`: repeats, backfills and late lines on random logs, through the binary and Redis.

mod dry_run;
mod errors;
mod files;
mod foreign;
mod guesses;
mod macs;
mod overlap;

use crate::support::expected::Expected;
use crate::support::model::{self, Line, START};
use crate::support::server::Redis;
use fastrand::Rng;
use std::collections::BTreeMap;

/// Few addresses, so that lines meet in every way. Some renewals and releases lack their circuit.
fn crowded(rng: &mut Rng, count: usize) -> Vec<Line> {
    let addresses = rng.usize(2..30);
    let mut lines = model::random_lines(rng, START, count, 0, addresses);
    lines.iter_mut().filter(|_| rng.u8(..10) == 0).for_each(|line| line.holder[0] = "-".into());
    lines
}

/// Cuts `lines` between seconds into about `count` files.
fn cut<'a>(rng: &mut Rng, lines: &'a [Line], count: usize) -> Vec<&'a [Line]> {
    lines.chunk_by(|a, b| a.time == b.time || rng.usize(..lines.len()) > count).collect()
}

/// The bytes of each key that matches one of `patterns`.
fn dump(redis: &Redis, patterns: &[&str]) -> BTreeMap<String, Vec<u8>> {
    let keys = patterns.iter().flat_map(|pattern| redis.command::<Vec<String>>(&["KEYS", pattern]));
    keys.map(|key| (key.clone(), redis.command(&["DUMP", &key]))).collect()
}

/// The sum of each lease counter.
fn totals(redis: &Redis) -> [u64; 6] {
    let total = |name| redis.command::<Vec<u64>>(&["HVALS", &format!("count:86400:{name}")]).iter().sum();
    ["lines", "started", "renewed", "released", "handovers", "conflicts"].map(total)
}

#[test]
fn a_repeat_changes_no_lease_no_lease_counter_and_no_event() {
    let rng = &mut Rng::with_seed(1);
    let (redis, lines) = (Redis::start(), model::random_lines(rng, START, 10_000, 0, 200));
    let replay = |lines| redis.run(&["replay", "--feed", &redis.file("radius.log", model::text(lines))]).exits(0);
    replay(&lines).says("10000 read").says(&format!("Leases: {} started", model::leases(&lines).len()));
    assert_eq!(redis.leases(), model::rows(&lines));

    let state = || {
        let counted =
            ["started", "renewed"].map(|name| redis.command::<Vec<u64>>(&["HVALS", &format!("count:86400:{name}")]));
        let events: usize = redis.command(&["XLEN", "leasedex:{v1}:feed"]);
        assert!(events > 0 && counted.iter().all(|counts| !counts.is_empty()));
        assert!(totals(&redis)[..5].iter().all(|&count| count > 0));
        let counted = (counted, totals(&redis));
        (dump(&redis, &["ip:*", "hip:*", "hcn:*", "leasedex:v1:tip:*", "leasedex:v1:events:*"]), counted, events)
    };
    let before = state();
    replay(&lines).says("0 indexed, 10000 already known").says("0 started, 0 ended");
    for part in cut(rng, &lines, 4).into_iter().rev() {
        replay(part).says(" 0 indexed");
    }
    assert!(state() == before);
    assert_eq!(redis.leases(), model::rows(&lines));
}

#[test]
fn files_of_one_command_merge_by_time_in_whatever_order_they_are_named() {
    let redis = Redis::start();
    for seed in 0..20 {
        let rng = &mut Rng::with_seed(seed);
        let lines = crowded(rng, 600);
        // Three servers, each with a few rotated files.
        let mut servers = [const { Vec::new() }; 3];
        lines.into_iter().for_each(|line| servers[rng.usize(..3)].push(line));
        let parts: Vec<&[Line]> = servers.iter().flat_map(|lines| cut(rng, lines, 3)).collect();
        let written = |(number, part): (usize, &&[Line])| redis.file(&format!("{number:03}.log"), model::text(part));
        let mut files: Vec<String> = parts.iter().enumerate().map(written).collect();
        rng.shuffle(&mut files);
        redis.replay_files(&files).exits(0);

        // Within a second, the file that starts earlier goes first, then by name.
        let mut in_order = parts;
        in_order.sort_by_key(|part| part[0].time);
        assert_eq!(redis.leases(), model::rows(&in_order.concat()), "seed {seed}");
        redis.clear();
    }
}

#[test]
fn a_backfill_in_any_order_gives_the_same_leases() {
    let redis = Redis::start();
    for seed in 0..10 {
        let rng = &mut Rng::with_seed(seed);
        let lines = crowded(rng, 600);
        let mut parts = cut(rng, &lines, 12);
        rng.shuffle(&mut parts);
        parts.iter().for_each(|part| _ = redis.replay(&model::text(part)));
        assert_eq!(redis.leases(), model::rows(&lines), "seed {seed}");
        redis.replay(&model::text(&lines)).says(" 0 indexed");
        assert_eq!(redis.leases(), model::rows(&lines), "seed {seed}");
        redis.clear();
    }
}

/// An event for each renewal makes the indexer take the lines one by one.
#[test]
fn renewals_give_the_same_at_once_as_one_by_one() {
    for seed in 0..12 {
        let rng = &mut Rng::with_seed(seed);
        let mut lines = Vec::new();
        for address in 0..20 {
            let mut line = Line::new(START, &format!("10.0.0.{address}"), 0, 60);
            for _ in 0..150 {
                match rng.u8(..60) {
                    0 => line.holder = model::holder(rng.usize(..2)),
                    1 => line.holder[0] = "-".into(),
                    2 => line.duration = rng.choice([30, 60, 2000]).unwrap(),
                    3 => line.host = format!("bng{}", rng.u8(..2)),
                    4 => line.time += rng.choice([-30, 1, 30, 31, 1500]).unwrap(),
                    5 => lines.push(Line { duration: 0, time: line.time + rng.i64(0..2), ..line.clone() }),
                    _ => {}
                }
                line.time += 30;
                lines.push(line.clone());
            }
        }
        lines.sort_by_key(|line| line.time);
        let mut parts = cut(rng, &lines, 4);
        rng.shuffle(&mut parts);
        parts.insert(rng.usize(1..=parts.len()), &lines[rng.usize(..1000)..rng.usize(2000..3000)]);
        let [at_once, one_by_one] = [&["--feed"][..], &["--feed", "--feed-renewals"]].map(|feed| {
            let redis = Redis::start();
            for part in &parts {
                redis.run(&[&["replay", &redis.file("radius.log", model::text(part))], feed].concat()).exits(0);
            }
            assert_eq!(redis.leases(), model::rows(&lines), "seed {seed}");
            let entries: Vec<(String, [String; 2])> = redis.command(&["XRANGE", "leasedex:{v1}:feed", "-", "+"]);
            let events = entries.into_iter().map(|(_, [_, event])| event).filter(|event| !event.contains("renewed"));
            (totals(&redis), Vec::from_iter(events), dump(&redis, &["leasedex:v1:tip:*", "leasedex:v1:events:*"]))
        });
        assert_eq!(at_once, one_by_one, "seed {seed}");
    }
}

#[test]
fn a_late_line_splits_a_lease_and_is_a_conflict() {
    let (redis, rng) = (Redis::start(), &mut Rng::with_seed(1));
    let (mut early, mut late) = (Vec::new(), Vec::new());
    for number in 0..200 {
        let ip = format!("10.0.0.{number}");
        let last = START + 600 * rng.i64(1..6);
        early.extend((START..=last).step_by(600).map(|time| Line::new(time, &ip, 1, 1800)));
        late.push(Line::new(rng.i64(START + 1..last), &ip, 2, rng.i64(600..3_000)));
    }
    early.sort_by_key(|line| line.time);
    let mut all = [&early[..], &late].concat();
    all.sort_by_key(|line| line.time);
    let (want, conflicts) = (model::rows(&all), Expected::of(&all).counters[&(86_400, "conflicts".into(), START)]);
    assert!(want.len() == 600 && conflicts >= 200);
    redis.replay(&model::text(&early));
    redis.replay(&model::text(&late)).says(&format!("{conflicts} in conflict"));
    assert_eq!(redis.leases(), want);
    for Line { ip, time, .. } in &late[..10] {
        let answer = redis.run(&["ip", ip, "--at", &time.to_string(), "--format", "json"]).exits(0).json();
        assert_eq!(answer["verdict"], "ambiguous");
    }
    redis.replay(&model::text(&all)).says(" 0 indexed");
    assert_eq!(redis.leases(), want);
}

#[test]
fn the_first_writer_waits_for_no_lock() {
    let redis = Redis::start();
    redis.replay(&Line::new(START, "10.0.0.1", 1, 1800).text());
    let statistics: String = redis.command(&["INFO", "commandstats"]);
    let calls = |command| {
        let after = statistics.split_once(&format!("cmdstat_{command}:calls=")).unwrap().1;
        after.split_once(',').unwrap().0.parse::<u32>().unwrap()
    };
    assert!(calls("blpop") < calls("watch"), "{statistics}");
}
