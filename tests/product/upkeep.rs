//! `forget`, retention, and several writers at once.

mod any_order;
mod rows;
mod wrong_clocks;

use crate::support::binary::Outcome;
use crate::support::expected::{Expected, distinct_lines};
use crate::support::model::{self, Line, START, utc};
use crate::support::rig::{LOG, Rig, now};
use crate::support::server::Redis;
use crate::support::syslog::classic;
use crate::support::wait_until;
use fastrand::Rng;
use std::collections::{BTreeMap, BTreeSet};
use std::thread;

const DAY: i64 = 86_400;

fn forget(redis: &Redis, from: i64, to: i64, more: &[&str]) -> Outcome {
    redis.run(&[&["forget", "--from", &utc(from), "--to", &utc(to)], more].concat())
}

/// Every key that has to do with an address, a circuit or a MAC.
fn lease_keys(redis: &Redis) -> BTreeSet<String> {
    let is_shared =
        |key: &String| ["count:", "known:", "leasedex:{", "leasedex:format"].iter().any(|kind| key.starts_with(kind));
    redis.command::<Vec<String>>(&["KEYS", "*"]).into_iter().filter(|key| !is_shared(key)).collect()
}

#[test]
fn forgetting_a_span_and_replaying_it_gives_the_models_leases() {
    let (mut rng, redis) = (Rng::with_seed(1), Redis::start());
    let lines = model::random_lines(&mut rng, START, 2000, 0, 30);
    redis.replay(&model::text(&lines));
    for round in 0..10 {
        let from = START + rng.i64(0..2000);
        let span = from..=from + rng.i64(1..600);
        forget(&redis, from, *span.end(), &["--yes"]).exits(0);
        let starts = redis.leases().into_iter().map(|row| row.split(' ').nth(2).unwrap().parse().unwrap());
        assert_eq!(starts.filter(|start: &i64| span.contains(start)).count(), 0);
        let again = lines.iter().filter(|line| round % 2 == 0 || span.contains(&line.time));
        redis.replay(&again.map(Line::text).collect::<String>());
        assert_eq!(redis.leases(), model::rows(&lines), "round {round}, {span:?}");
    }
}

#[test]
fn forget_undoes_a_replay_in_the_wrong_zone_and_needs_yes() {
    let (lines, redis) = (model::random_lines(&mut Rng::with_seed(2), START, 500, 0, 20), Redis::start());
    let file = redis.file(LOG, lines.iter().map(classic).collect::<String>());
    redis.run(&["replay", "--year", "2011", "--timezone", "+02:00", &file]).exits(0);
    let (wrong, from, to) = (redis.leases(), START - 7200, START - 3600);
    let shown = forget(&redis, from, to, &[]).exits(2).says("--yes").stdout;
    assert!(shown.contains(&format!("{} leases of 20 addresses", wrong.len())), "{shown}");
    assert_eq!(redis.leases(), wrong);

    assert_eq!(forget(&redis, from, to, &["--yes", "--format", "json"]).exits(0).json()["leases"], wrong.len());
    assert_eq!(lease_keys(&redis), BTreeSet::new());
    redis.run(&["replay", "--year", "2011", &file]).exits(0);
    assert_eq!(redis.leases(), model::rows(&lines));
    let answer = redis.run(&["ip", "10.0.0.1", "--at", &utc(from + 400), "--format", "json"]).exits(1).json();
    assert_eq!(answer["verdict"], "no-data");
}

#[test]
fn forget_takes_its_lines_out_of_the_slices_that_cross_its_ends() {
    let line = |step: i64| Line::new(START + 5000 + step * 20, &format!("192.0.2.{step}"), step as usize, 60);
    let lines: Vec<Line> = (0..250).map(line).collect();
    let expected = Expected::of(&lines);
    for (from, to) in [(5000, 9980), (6000, 8459), (7260, 9980)] {
        let redis = Redis::start();
        redis.replay(&model::text(&lines));
        forget(&redis, START + from, START + to, &["--yes"]).exits(0);
        redis.replay(&model::text(&lines));
        assert_eq!(expected.stored_counters(&mut redis.connect()), expected.counters, "{from}..{to}");
    }
}

#[test]
fn leases_past_retention_leave_every_key() {
    let (mut rng, redis) = (Rng::with_seed(3), Redis::start());
    let mut old = model::random_lines(&mut rng, START, 3000, 0, 100);
    old.push(Line::new(START + 9000, "192.0.2.1", 999, 0));
    let recent = model::random_lines(&mut rng, START + 400 * DAY, 1000, 0, 30);
    let both = [old, recent.clone()].concat();
    redis.replay(&model::text(&both));
    redis.run(&["cleanup"]).exits(0);
    let cleanup =
        |more: &[&str]| redis.run(&[&["cleanup", "--retention", "365d", "--yes", "--format", "json"], more].concat());
    let past = model::rows(&both).len() - model::rows(&recent).len();
    assert_eq!(cleanup(&["--dry-run"]).exits(0).json()["leases"], past);
    assert_eq!(redis.leases(), model::rows(&both));

    assert_eq!(cleanup(&[]).exits(0).json()["leases"], past);
    assert_eq!(redis.leases(), model::rows(&recent));
    let fresh = Redis::start();
    fresh.replay(&model::text(&recent));
    fresh.run(&["cleanup", "--retention", "365d"]).exits(0);
    assert_eq!(lease_keys(&redis), lease_keys(&fresh));
    for key in lease_keys(&fresh).iter().filter(|key| key.starts_with("leasedex:")) {
        let size = ["STRLEN", key];
        assert_eq!(redis.command::<u64>(&size), fresh.command::<u64>(&size), "{key}");
    }
    let answer = redis.run(&["ip", "10.0.0.1", "--at", &utc(START + 1000), "--format", "json"]).exits(1).json();
    assert_eq!(answer["verdict"], "no-data");
}

#[test]
fn dry_runs_count_each_of_many_addresses_once() {
    let ip = |number: usize| format!("10.0.{}.{}", number / 256, number % 256);
    let old = (0..10_000).map(|number| Line::new(START, &ip(number), number, 60));
    let redis = Redis::start();
    redis.replay(&model::text(&Vec::from_iter(old.chain([Line::new(START + 400 * DAY, "192.0.2.1", 1, 60)]))));
    let cleanup = redis.run(&["cleanup", "--retention", "365d", "--yes", "--dry-run", "--format", "json"]);
    for counts in [cleanup.exits(0).json(), forget(&redis, START, START + DAY, &["--format", "json"]).exits(2).json()] {
        assert_eq!((&counts["leases"], &counts["addresses"]), (&10_000.into(), &10_000.into()));
    }

    redis.command::<()>(&["SET", "ip:10.0.0.5", "junk"]);
    forget(&redis, START, START + DAY, &[]).exits(2).says("ip:10.0.0.5 is damaged").says("nothing was changed");
}

#[test]
fn retention_cuts_between_leases_and_indexing_goes_on() {
    let (lines, redis) = (model::random_lines(&mut Rng::with_seed(4), START, 4000, 0, 30), Redis::start());
    redis.replay(&model::text(&lines[..3000]));
    redis.run(&["cleanup", "--retention", "1000s"]).exits(0);
    redis.replay(&model::text(&lines[2900..]));
    let kept = model::leases(&lines).into_iter().filter(|lease| lease.stop >= lines[2999].time - 1000);
    assert_eq!(BTreeSet::from_iter(redis.leases()), kept.map(|lease| lease.row()).collect());
}

#[test]
fn a_release_within_retention_waits_for_the_backfill_of_its_lease() {
    let line = |time, subscriber, duration| Line::new(START + time, "192.0.2.1", subscriber, duration);
    let lines = [line(-400 * DAY, 1, 60), line(0, 2, 600), line(100, 2, 0), line(900, 3, 600)];
    let redis = Redis::start();
    redis.replay(&[0, 2, 3].map(|index| lines[index].text()).concat());
    redis.run(&["cleanup", "--retention", "365d", "--yes"]).exits(0);
    redis.replay(&lines[1].text());
    assert_eq!(redis.leases(), model::rows(&lines[1..]));
}

#[test]
fn replay_and_import_say_how_much_is_already_past_retention() {
    let (redis, days) = (Redis::start(), [-401, -400, 0]);
    let log = redis.file(LOG, days.map(|day| Line::new(START + day * DAY, "192.0.2.1", 1, 60).text()).concat());
    redis.run(&["replay", "--retention", "365d", &log]).exits(0).says("Retention: about 2 of these lines");
    let table = redis.file("leases.csv", redis.run(&["export"]).exits(0).stdout);
    Redis::start().run(&["import", "--retention", "365d", &table]).exits(0).says("Retention: 2 rows");
}

#[test]
fn a_line_from_the_future_does_not_move_the_cutoff() {
    let lines = [Line::new(now() - 600, "192.0.2.1", 1, 60), Line::new(now() + 20 * 3600, "192.0.2.2", 2, 60)];
    let redis = Redis::start();
    redis.replay(&model::text(&lines));
    redis.run(&["cleanup", "--retention", "1h"]).exits(0);
    assert_eq!(redis.leases(), model::rows(&lines));
}

/// One line a day, on an address of its own.
fn daily(days: std::ops::Range<i64>) -> Vec<Line> {
    days.map(|day| Line::new(START + day * DAY, &format!("10.0.{}.{}", day / 256, day % 256), 1, 60)).collect()
}

#[test]
fn time_after_a_jump_counts_for_retention_only_after_seven_more_days_or_with_yes() {
    let redis = Redis::start();
    let cleanup = |more: &[&str]| redis.run(&[&["cleanup", "--retention", "30d"], more].concat()).exits(0);
    for is_overruled in [false, true] {
        redis.clear();
        redis.replay(&model::text(&[daily(0..40), daily(400..407)].concat()));
        cleanup(&[]).says("wrong clock").says("cleanup --yes");
        assert_eq!(redis.leases(), model::rows(&[daily(9..40), daily(400..407)].concat()));

        let later = daily(400..if is_overruled { 407 } else { 408 });
        redis.replay(&model::text(&later));
        assert!(!cleanup(if is_overruled { &["--yes"] } else { &[] }).stderr.contains("wrong clock"));
        assert_eq!(redis.leases(), model::rows(&later));
    }
}

#[test]
fn forgetting_a_wrong_clocks_lines_takes_the_jump_away() {
    let redis = Redis::start();
    redis.replay(&model::text(&[daily(0..40), daily(400..401)].concat()));
    forget(&redis, START + 300 * DAY, START + 500 * DAY, &["--yes"]).exits(0);
    redis.run(&["cleanup", "--retention", "30d", "--yes"]).exits(0);
    assert_eq!(redis.leases(), model::rows(&daily(9..40)));
}

#[test]
fn retention_finds_an_address_that_has_only_a_history() {
    let redis = Redis::start();
    redis.command::<()>(&["SET", "hip:192.0.2.1", "- 100 200 - - -"]);
    redis.replay(&model::text(&daily(0..1)));
    redis.run(&["cleanup", "--retention", "30d", "--yes"]).exits(0);
    assert_eq!(redis.leases(), model::rows(&daily(0..1)));
}

#[test]
fn forget_imports_takes_out_the_rows_and_what_they_covered_and_no_line() {
    let (rng, redis) = (&mut Rng::with_seed(7), Redis::start());
    let [tabled, logged] = [START, START + 500].map(|start| distinct_lines(rng, start, 1000, 0, 20));
    let table = redis.file("leases.csv", model::rows(&tabled).join("\n").replace(' ', ","));
    redis.replay(&model::text(&logged));
    redis.run(&["import", &table, "--covers-from", "2011-06-16", "--covers-to", &utc(START + 1000)]).exits(0);
    let (both, before_all) = (redis.leases(), START - 5000);
    assert_ne!(both, model::rows(&logged));
    assert_eq!(redis.verdict("10.0.0.1", before_all), "free");

    forget(&redis, START - DAY, START + 499, &["--yes"]).exits(0);
    redis.run(&["forget", "--imports"]).exits(2).says("nothing was changed");
    assert_eq!(redis.leases(), both);
    redis.run(&["forget", "--imports", "--yes"]).exits(0);
    assert_eq!(redis.leases(), model::rows(&logged));
    assert_eq!(redis.verdict("10.0.0.1", before_all), "no-data");
    let expected = Expected::of(&logged);
    assert_eq!(expected.stored_counters(&mut redis.connect()), expected.counters);
    redis.run(&["verify"]).exits(0);
}

#[test]
fn forget_refuses_a_source_that_there_is_not() {
    let redis = Redis::start();
    redis.replay(&model::text(&daily(0..1)));
    redis.run(&["forget", "--source", "bng2", "--yes"]).exits(2).says("no source `bng2`");
    assert_eq!(redis.leases(), model::rows(&daily(0..1)));
}

#[test]
fn the_daemon_cleans_up_by_itself() {
    let (mut rig, redis) = (Rig::new(), Redis::start());
    redis.replay(&model::text(&model::random_lines(&mut Rng::with_seed(5), START - 400 * DAY, 1000, 1, 200)));
    // With fewer days after the jump, it could be a wrong clock's.
    rig.lines.extend((1..=8).rev().map(|day| Line::new(START - day * DAY, "192.0.2.1", 1, 60)));
    redis.replay(&model::text(&rig.lines));
    rig.log(LOG, 50);
    let daemon = rig.start(&mut redis.leasedex(&["run", "--retention", "365d", LOG]));
    wait_until("the old leases are gone", || redis.command::<Vec<String>>(&["KEYS", "*:10.1.*"]).is_empty());
    let days: Vec<i64> = redis.command(&["HKEYS", "count:86400:lines"]);
    assert!(!days.contains(&(START - 400 * DAY)), "{days:?}");
    rig.stop(&redis, daemon);
}

/// A reader that remembers each lease it has seen under each name.
#[derive(Default)]
struct Witness(BTreeMap<String, BTreeSet<String>>);

impl Witness {
    fn sees(&mut self, name: &str, leases: Vec<String>) {
        let distinct = BTreeSet::from_iter(leases.clone());
        assert_eq!(distinct.len(), leases.len(), "{name} shows a lease twice");
        let before = self.0.insert(name.into(), distinct.clone()).unwrap_or_default();
        assert_eq!(before.difference(&distinct).next(), None, "{name} misses a lease");
    }

    fn looks(&mut self, redis: &Redis) {
        self.asks(redis, "CN-3");
        (1..=3).for_each(|net| self.reads_keys(redis, &format!("10.{net}.0.3")));
    }

    fn reads_keys(&mut self, redis: &Redis, address: &str) {
        let values: Vec<Option<String>> = redis.command(&["MGET", &format!("hip:{address}"), &format!("ip:{address}")]);
        let without_stop = |record: &str| [0, 1, 5].map(|field| record.split(' ').nth(field).unwrap()).join(" ");
        self.sees(address, values.iter().flatten().flat_map(|value| value.lines()).map(without_stop).collect());
    }

    fn asks(&mut self, redis: &Redis, circuit: &str) {
        let answer = redis.run(&["circuit", circuit, "--from", &utc(START), "--format", "json"]).json();
        let name = |lease: &serde_json::Value| format!("{} {} {}", lease["ip"], lease["start"], lease["mac"]);
        self.sees(circuit, answer["leases"].as_array().unwrap().iter().map(name).collect());
    }
}

#[test]
fn two_daemons_a_replay_and_a_cleanup_share_circuits_before_a_reader() {
    let (mut rng, rig, redis) = (Rng::with_seed(6), Rig::new(), Redis::start());
    redis.replay(&model::text(&model::random_lines(&mut rng, START - 400 * DAY, 6000, 0, 300)));
    let logs = [1, 2, 3].map(|net| distinct_lines(&mut rng, START, 3000, net, 10));
    let daemons = ["a.log", "b.log"].map(|name| rig.start(&mut redis.leasedex(&["run", name])));
    let cleanup = || redis.run(&["cleanup", "--retention", "365d", "--yes"]).exits(0);
    let (mut witness, lines) = (Witness::default(), logs.concat());
    let counted = || redis.command::<Option<usize>>(&["HGET", "count:86400:lines", &START.to_string()]);
    thread::scope(|scope| {
        let writer = scope.spawn(|| {
            for part in 0..20 {
                let text = |log: usize| model::text(logs[log].chunks(150).nth(part).unwrap_or_default());
                rig.append("a.log", &text(0));
                rig.append("b.log", &text(1));
                thread::scope(|scope| {
                    scope.spawn(cleanup);
                    redis.replay(&text(2));
                });
            }
        });
        while !writer.is_finished() {
            witness.looks(&redis);
        }
    });
    wait_until("every line is counted", || {
        let is_counted = counted() == Some(lines.len());
        witness.looks(&redis);
        is_counted
    });
    assert!(witness.0.values().all(|seen| seen.len() > 1));
    daemons.into_iter().for_each(|mut daemon| _ = daemon.stop());
    assert_eq!(redis.leases(), model::rows(&lines));
}
