//! The index of MACs: its queues, and the buckets that they are filed into.

use crate::support::binary::Outcome;
use crate::support::model::{self, Line, START};
use crate::support::server::Redis;
use std::collections::BTreeSet;
use std::ops::Range;

const SUBSCRIBERS: usize = 150;
const ROUNDS: usize = 4;
const DAY: i64 = 86_400;

/// Each day, every subscriber moves on to the next address.
fn moving() -> Vec<Line> {
    let line = |round: usize, subscriber: usize| {
        let address = (subscriber + round) % SUBSCRIBERS;
        let address =
            if address.is_multiple_of(2) { format!("200.0.0.{address}") } else { format!("2001:db8::{address}") };
        Line::new(START + round as i64 * DAY, &address, subscriber, 600)
    };
    (0..ROUNDS).flat_map(|round| (0..SUBSCRIBERS).map(move |subscriber| line(round, subscriber))).collect()
}

fn keys(redis: &Redis, pattern: &str) -> Vec<String> {
    redis.command(&["KEYS", pattern])
}

#[track_caller]
fn has_index_of(redis: &Redis, lines: &[Line]) {
    for mac in (0..SUBSCRIBERS).step_by(37).map(|subscriber| model::holder(subscriber)[3].clone()) {
        let answer = redis.run(&["mac", &mac, "--history", "--format", "json"]).exits(0).json();
        let found = answer["leases"].as_array().unwrap().iter().map(|lease| lease["ip"].as_str().unwrap());
        let held = lines.iter().filter(|line| line.holder[3] == mac).map(|line| &*line.ip);
        assert_eq!(BTreeSet::from_iter(found), held.collect());
    }
    redis.run(&["verify"]).exits(0);
}

/// How often the MACs of these subscribers stand in the keys that match `pattern`.
fn pairs_in(redis: &Redis, pattern: &str, subscribers: Range<usize>) -> usize {
    redis.packed_macs(pattern, &Vec::from_iter(subscribers.map(|subscriber| model::holder(subscriber)[3].clone())))
}

fn filed_pairs(redis: &Redis) -> usize {
    pairs_in(redis, "leasedex:v1:macs:*", 0..SUBSCRIBERS)
}

fn replayed(lines: &[Line]) -> Redis {
    let redis = Redis::start();
    redis.replay(&model::text(lines));
    redis
}

fn file(redis: &Redis) -> Outcome {
    redis.run(&["cleanup", "--retention", "365d"])
}

#[test]
fn pairs_are_found_before_and_after_they_are_filed() {
    let (lines, imported) = (moving(), Redis::start());
    let replayed = replayed(&lines);
    imported.run(&["import", &imported.file("leases.csv", replayed.run(&["export"]).stdout)]).exits(0);
    for redis in [replayed, imported] {
        assert_eq!(filed_pairs(&redis), 0);
        has_index_of(&redis, &lines);
        file(&redis).exits(0);
        assert_eq!((filed_pairs(&redis), keys(&redis, "*mac-queue*")), (lines.len(), vec![]));
        has_index_of(&redis, &lines);
    }
}

#[test]
fn long_queues_are_filed_and_large_buckets_rewritten_a_few_at_a_time() {
    let lines = moving();
    let redis = replayed(&lines);
    // Entries may come twice.
    for key in keys(&redis, "*mac-queue*") {
        let entries: Vec<u8> = redis.command(&["GET", &key]);
        redis::cmd("SET").arg(key).arg(entries.repeat(3000)).exec(&mut redis.connect()).unwrap();
    }
    redis.replay(&model::text(&lines[..1]));
    assert_eq!(keys(&redis, "*mac-queue*"), [""; 0]);
    redis.run(&["cleanup", "--retention", "1h"]).exits(0);
    assert_eq!(pairs_in(&redis, "*mac*", 0..SUBSCRIBERS), SUBSCRIBERS);
    has_index_of(&redis, &lines[lines.len() - SUBSCRIBERS..]);
}

#[test]
fn a_pair_goes_with_its_lease_from_the_queues_and_the_buckets() {
    let (lines, day) = (moving(), ["forget", "--yes", "--from", "2011-06-17", "--to", "2011-06-17"]);
    let filed = replayed(&lines);
    file(&filed).exits(0);
    for redis in [replayed(&lines), filed] {
        redis.run(&day).exits(0);
        assert_eq!(pairs_in(&redis, "*mac*", 0..SUBSCRIBERS), lines.len() - SUBSCRIBERS);
        has_index_of(&redis, &lines[SUBSCRIBERS..]);
        redis.run(&["cleanup", "--retention", "1h"]).exits(0);
        assert_eq!(pairs_in(&redis, "*mac*", 0..SUBSCRIBERS), SUBSCRIBERS);
        redis.replay(&model::text(&lines));
        has_index_of(&redis, &lines);
    }
}

#[test]
fn a_cleanup_that_empties_every_bucket_leaves_no_pair() {
    let mut lines: Vec<Line> =
        (0..3000).map(|number| Line::new(START, &format!("2001:db8::{number:x}:1"), number, 600)).collect();
    lines.push(Line::new(START + 9 * DAY, "10.0.0.1", 0, 600));
    let redis = replayed(&lines);
    file(&redis).exits(0);
    assert!(keys(&redis, "leasedex:v1:macs:*").len() > 1500);
    redis.run(&["cleanup", "--retention", "1d", "--yes"]).exits(0);
    assert_eq!((keys(&redis, "leasedex:*mac*").len(), pairs_in(&redis, "*mac*", 0..1)), (1, 1));
}

#[test]
fn a_damaged_queue_or_bucket_is_named_once_and_a_repair_brings_what_it_missed() {
    let (lines, whole) = (moving(), replayed(&moving()));
    let queue = keys(&whole, "*mac-queue*").remove(0);
    file(&whole).exits(0);
    for key in [queue, keys(&whole, "leasedex:v1:macs:*").remove(0)] {
        let (redis, damaged) = (Redis::start(), format!("{key} is damaged"));
        redis.command::<()>(&["HSET", &key, "a", "b"]);
        let said = redis.replay_files(&[redis.file("radius.log", model::text(&lines))]).stderr + &file(&redis).stderr;
        assert!(said.contains(&damaged), "{said}");
        assert_eq!(redis.leases(), model::rows(&lines));
        assert_eq!(redis.run(&["verify", "--repair"]).stdout.matches(&damaged).count(), 1);
        redis.command::<()>(&["DEL", &key]);
        assert!(filed_pairs(&redis) < lines.len());
        redis.run(&["verify", "--repair"]).exits(0);
        assert_eq!(pairs_in(&redis, "*mac*", 0..SUBSCRIBERS), lines.len());
    }
}
