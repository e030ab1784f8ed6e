//! The index of MACs, where so many leases start that their pairs go through the queues.

use super::dry_run::pipe_to_redis_cli;
use crate::support::binary::{Outcome, leasedex};
use crate::support::model::{self, Line, START};
use crate::support::server::Redis;
use std::collections::BTreeSet;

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

fn filed_pairs(redis: &Redis) -> usize {
    keys(redis, "leasedex:v1:mac:*").iter().map(|key| redis.command::<usize>(&["SCARD", key])).sum()
}

/// As a replay leaves Redis if it is killed before it files the queues.
fn with_pairs_queued(lines: &[Line]) -> Redis {
    let redis = Redis::start();
    let commands = Outcome::with_input(&mut leasedex(&["replay", "--dry-run", "-"]), model::text(lines).as_bytes());
    pipe_to_redis_cli(&redis, &commands.stdout[..commands.stdout.find("SADD leasedex:v1:mac:").unwrap()]);
    assert_eq!(redis.leases(), model::rows(lines));
    assert!(filed_pairs(&redis) == 0 && !keys(&redis, "*mac-queue*").is_empty());
    redis
}

#[test]
fn a_replay_and_an_import_file_what_they_queue() {
    let (lines, replayed, imported) = (moving(), Redis::start(), Redis::start());
    replayed.replay(&model::text(&lines));
    imported.run(&["import", &imported.file("leases.csv", replayed.run(&["export"]).stdout)]).exits(0);
    for redis in [replayed, imported] {
        assert_eq!((filed_pairs(&redis), keys(&redis, "*mac-queue*")), (lines.len(), vec![]));
        has_index_of(&redis, &lines);
    }
}

#[test]
fn pairs_that_a_killed_writer_queued_are_found_and_later_filed() {
    let lines = moving();
    for replays in [false, true] {
        let redis = with_pairs_queued(&lines);
        has_index_of(&redis, &lines);
        if replays {
            redis.replay(&model::text(&lines))
        } else {
            redis.run(&["cleanup"]).exits(0)
        };
        assert_eq!((filed_pairs(&redis), keys(&redis, "*mac-queue*")), (lines.len(), vec![]));
        has_index_of(&redis, &lines);
    }
}

#[test]
fn a_queued_pair_goes_with_its_lease() {
    let (lines, redis) = (moving(), Redis::start());
    let source = with_pairs_queued(&lines);
    let table = source.run(&["export"]).stdout;
    redis.run(&["import", &redis.file("leases.csv", &table)]).exits(0);
    for key in keys(&source, "*mac-queue*") {
        let pairs: Vec<u8> = source.command(&["GET", &key]);
        pipe_to_redis_cli(&redis, &format!("SET {key} \"{}\"\n", pairs.escape_ascii()));
    }
    let mac = &model::holder(0)[3];
    redis.run(&["import", &redis.file("later.csv", table.replace(mac, "02:ff:00:00:00:01"))]).exits(0);
    assert_eq!((keys(&redis, &format!("*{mac}")), filed_pairs(&redis)), (vec![], lines.len()));
}

#[test]
fn a_damaged_queue_is_named_once_and_a_repair_files_what_it_missed() {
    let (lines, redis) = (moving(), Redis::start());
    redis.command::<()>(&["HSET", "leasedex:{v1}:mac-queue:5", "a", "b"]);
    redis.replay_files(&[redis.file("radius.log", model::text(&lines))]).says("mac-queue:5 is damaged");
    assert_eq!(redis.leases(), model::rows(&lines));
    assert!(filed_pairs(&redis) < lines.len());
    assert_eq!(redis.run(&["verify", "--repair"]).stdout.matches("mac-queue:5 is damaged").count(), 1);
    assert_eq!(filed_pairs(&redis), lines.len());
}
