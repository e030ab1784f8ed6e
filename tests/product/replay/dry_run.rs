//! `--dry-run` and `--explain`.

use super::{crowded, dump};
use crate::support::binary::{Outcome, leasedex};
use crate::support::model::{self, Line, START};
use crate::support::server::Redis;
use std::process::Command;

fn pipe_to_redis_cli(redis: &Redis, commands: &str) {
    let mut client = Command::new("redis-cli");
    let replies = Outcome::with_input(client.arg("-s").arg(redis.path("redis.sock")), commands.as_bytes()).exits(0);
    assert!(!["ERR", "Invalid"].iter().any(|word| replies.stdout.contains(word)), "{}", replies.stdout);
}

#[test]
fn redis_cli_makes_of_a_dry_run_what_a_real_run_makes() {
    let mut lines = crowded(&mut fastrand::Rng::with_seed(1), 2_000);
    for line in lines.iter_mut().filter(|line| line.holder[0].ends_with('1')) {
        line.holder[0] += r#""a\nb'ü;$(id)"#;
    }
    let redis = Redis::start();
    let file = redis.file("radius.log", model::text(&lines));
    let dry_run = Outcome::of(&mut leasedex(&["replay", "--dry-run", &file])).exits(0).says("starting from nothing");
    pipe_to_redis_cli(&redis, &dry_run.stdout);
    assert_eq!(redis.leases(), model::rows(&lines));
    redis.replay_files(&[file]).exits(0).says("0 indexed, 2000 already known");
}

#[test]
fn a_dry_run_starts_from_the_named_redis_and_writes_nothing_there() {
    let (redis, lines) = (Redis::start(), crowded(&mut fastrand::Rng::with_seed(2), 1_500));
    let (middle, around): (Vec<_>, Vec<_>) = lines.iter().cloned().partition(|line| (line.time - START) / 500 == 1);
    redis.replay(&model::text(&middle));
    let before = dump(&redis, &["*"]);
    let parts = around.chunk_by(|a, b| b.time - a.time < 400).enumerate();
    let files = parts.map(|(number, part)| redis.file(&format!("{number}.log"), model::text(part)));
    let dry_run =
        Outcome::of(redis.leasedex(&["replay", "--dry-run"]).args(files)).exits(0).says("starting from Redis at");
    assert!(dump(&redis, &["*"]) == before);
    pipe_to_redis_cli(&redis, &dry_run.stdout);
    assert_eq!(redis.leases(), model::rows(&lines));
}

#[test]
fn explain_names_what_fetch_latest_found_and_the_step() {
    let steps = [
        (0, 1, 600, "nothing", "insert a lease to 2011-06-17T00:10:00Z"),
        (300, 1, 600, "CN-1 ", "update: stop = 2011-06-17T00:15:00Z"),
        (300, 1, 600, "CN-1 ", "already indexed"),
        (360, 2, 600, "CN-1 ", "expire latest, cut to 2011-06-17T00:06:00Z; insert"),
        (400, 1, 0, "CN-2 ", "a release by one who holds nothing"),
        (420, 2, 0, "CN-2 ", "update: released, stop = 2011-06-17T00:07:00Z"),
        (900, 2, 600, "CN-2 ", "expire latest, which had run out; insert"),
    ];
    let lines =
        steps.map(|(after, subscriber, duration, ..)| Line::new(START + after, "10.0.0.1", subscriber, duration));
    let mut command = leasedex(&["replay", "--dry-run", "--explain", "-"]);
    let outcome = Outcome::with_input(&mut command, model::text(&lines).as_bytes()).exits(0);
    let said: Vec<&str> = outcome.stderr.lines().filter(|line| line.contains("fetch latest")).collect();
    assert_eq!(said.len(), steps.len());
    for (number, (said, (.., found, step))) in (1..).zip(said.into_iter().zip(steps)) {
        let parts = [format!("standard input:{number}: "), format!("| fetch latest: {found}"), format!("| {step}")];
        assert!(parts.iter().all(|part| said.contains(part)), "{said}");
    }
    assert!(!outcome.stdout.contains("fetch latest"));

    let redis = Redis::start();
    redis.replay(&model::text(&lines));
    let late = redis.file("late.log", Line::new(START + 305, "10.0.0.1", 3, 10).text());
    let outcome = redis.run(&["replay", "--dry-run", "--explain", &late]).exits(0);
    outcome.says("| late: expire latest, cut to 2011-06-17T00:05:05Z").says("00:05:15Z, in conflict");
}
