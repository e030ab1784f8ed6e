//! Verdicts in the situations that they exist for.

use crate::support::model::{self, Line, START, utc};
use crate::support::server::Redis;
use serde_json::{Value, json};
use std::ops::RangeInclusive;

const ASKED: &str = "198.51.100.44";
const OTHER: &str = "203.0.113.1";

fn at(minute: i64) -> i64 {
    START + minute * 60
}

/// A line every ten minutes, for a lease of an hour.
fn renewals(host: &str, ip: &str, subscriber: usize, minutes: RangeInclusive<i64>) -> Vec<Line> {
    minutes
        .step_by(10)
        .map(|minute| Line { host: host.into(), ..Line::new(at(minute), ip, subscriber, 3600) })
        .collect()
}

fn replay(redis: &Redis, parts: &[Vec<Line>]) {
    let mut lines = parts.concat();
    lines.sort_by_key(|line| line.time);
    redis.replay(&model::text(&lines));
}

fn ask(redis: &Redis, question: &[&str]) -> Value {
    redis.run(&[question, &["--format=json"]].concat()).json()
}

/// The verdict, with its reason or candidates.
fn verdict(redis: &Redis, ip: &str, time: i64) -> String {
    let answer = ask(redis, &["ip", ip, "--at", &utc(time)]);
    let words = [&answer["verdict"], &answer["reason"]].into_iter().chain(answer["candidates"].as_array().unwrap());
    words.flat_map(Value::as_str).collect::<Vec<_>>().join(" ")
}

fn verdicts<const N: usize>(redis: &Redis, minutes: [i64; N]) -> [String; N] {
    minutes.map(|minute| verdict(redis, ASKED, at(minute)))
}

#[test]
fn filling_a_hole_turns_doubts_into_answers() {
    let redis = Redis::start();
    replay(&redis, &[renewals("bng1", ASKED, 1, 0..=60)]);
    replay(&redis, &[renewals("bng1", OTHER, 9, 300..=400)]);
    let minutes = [55, 65, 100, 200, 359, 360];
    let doubts = ["held CN-1", "unconfirmed hole CN-1", "unconfirmed hole CN-1", "no-data hole", "no-data after-hole", "free"];
    assert_eq!(verdicts(&redis, minutes), doubts);

    replay(&redis, &[renewals("bng1", OTHER, 9, 70..=290), renewals("bng1", ASKED, 2, 90..=100)]);
    assert_eq!(verdicts(&redis, minutes), ["held CN-1", "held CN-1", "held CN-2", "free", "free", "free"]);
}

#[test]
fn a_renewal_after_a_hole_does_not_vouch_for_the_hole() {
    let redis = Redis::start();
    replay(&redis, &[renewals("bng1", ASKED, 1, 0..=60), renewals("bng1", ASKED, 1, 110..=130)]);
    assert_eq!(verdicts(&redis, [60, 80, 110]), ["held CN-1", "unconfirmed hole CN-1", "held CN-1"]);
}

#[test]
fn the_last_hole_begins_a_minute_after_the_last_line() {
    let redis = Redis::start();
    replay(&redis, &[renewals("bng1", ASKED, 1, 0..=60)]);
    let found = [at(0) - 1, at(61) - 1, at(61)].map(|time| verdict(&redis, ASKED, time));
    assert_eq!(found, ["no-data hole", "held CN-1", "unconfirmed hole CN-1"]);
}

#[test]
fn a_silent_server_is_a_hole_for_its_addresses_alone() {
    let redis = Redis::start();
    let south = [renewals("south", ASKED, 1, 0..=60), renewals("south", ASKED, 1, 300..=400)].concat();
    replay(&redis, &[south, renewals("north", OTHER, 9, 0..=400)]);
    assert_eq!(verdicts(&redis, [100, 200]), ["unconfirmed hole CN-1", "no-data hole"]);
    assert_eq!(verdict(&redis, OTHER, at(205)), "held CN-9");

    let holes = |kind, value| ask(&redis, &[kind, value, "--from", &utc(at(0)), "--to", &utc(at(400))])["holes"].take();
    let silence = json!([{"from": utc(at(60) + 1), "to": utc(at(300) - 1)}]);
    for (kind, value) in [("ip", ASKED), ("ip", "198.51.100.0/24"), ("circuit", "CN-1"), ("mac", "0200.0a00.0001")] {
        assert_eq!(holes(kind, value), silence, "{value}");
    }
    for (kind, value) in [("ip", OTHER), ("ip", "203.0.113.0/24"), ("circuit", "CN-9")] {
        assert_eq!(holes(kind, value), json!([]), "{value}");
    }
    let said = redis.run(&["circuit", "CN-1", "--at", &utc(at(200))]).exits(1).stdout;
    assert!(said.contains("The logs do not cover that time"), "{said}");
}

#[test]
fn a_quiet_standby_is_no_hole() {
    let redis = Redis::start();
    let standby = [renewals("standby", ASKED, 1, 25..=25), renewals("standby", OTHER, 9, 35..=35)].concat();
    replay(&redis, &[standby, renewals("primary", ASKED, 1, 0..=100), renewals("primary", OTHER, 9, 0..=400)]);
    assert_eq!(verdicts(&redis, [22, 27, 95, 150, 300]), ["held CN-1", "held CN-1", "held CN-1", "held CN-1", "free"]);
}

#[test]
fn after_a_failover_the_new_server_vouches() {
    let redis = Redis::start();
    let after = [renewals("standby", ASKED, 1, 70..=100), renewals("standby", OTHER, 9, 70..=400)].concat();
    replay(&redis, &[renewals("primary", ASKED, 1, 0..=60), after]);
    assert_eq!(verdicts(&redis, [55, 75, 150, 300]), ["held CN-1", "held CN-1", "held CN-1", "free"]);
}

#[test]
fn a_renewal_through_another_server_does_not_vouch_for_the_first_ones_silence() {
    for back_from in [100, 400] {
        let redis = Redis::start();
        let south = [renewals("south", ASKED, 1, 0..=60), renewals("south", "192.0.2.1", 8, back_from..=400)].concat();
        replay(&redis, &[south, renewals("north", OTHER, 9, 0..=400), renewals("north", ASKED, 1, 110..=200)]);
        assert_eq!(verdicts(&redis, [55, 80, 110]), ["held CN-1", "unconfirmed hole CN-1", "held CN-1"]);
        let listed = ask(&redis, &["ip", ASKED, "--from", &utc(at(0)), "--to", &utc(at(200))]);
        assert_eq!(listed["holes"], json!([{"from": utc(at(60) + 1), "to": utc((at(back_from) - 1).min(at(200)))}]));
        assert_eq!(listed["leases"].as_array().unwrap().len(), 1);
    }
}

#[test]
fn servers_that_take_turns_to_renew_leave_no_hole() {
    let redis = Redis::start();
    let mut turns: Vec<Line> = renewals("", ASKED, 1, 0..=400).into_iter().step_by(3).collect();
    turns.iter_mut().zip(["north", "south"].iter().cycle()).for_each(|(line, host)| line.host = (*host).into());
    replay(&redis, &[renewals("south", "192.0.2.1", 8, 0..=400), renewals("north", OTHER, 9, 0..=400), turns]);
    assert_eq!(verdicts(&redis, [20, 50]), ["held CN-1", "held CN-1"]);
}

#[test]
fn a_lease_that_moves_to_a_newer_server_has_no_hole_before_the_move() {
    let redis = Redis::start();
    replay(&redis, &[renewals("old", ASKED, 1, 0..=200), renewals("new", ASKED, 1, 210..=400)]);
    assert_eq!(verdicts(&redis, [55, 205]), ["held CN-1", "held CN-1"]);
    // Until its clients have renewed elsewhere, the old one may only be unheard.
    let holes = ask(&redis, &["ip", ASKED, "--from", &utc(at(0)), "--to", &utc(at(400))])["holes"].take();
    assert_eq!(holes, json!([{"from": utc(at(200) + 1), "to": utc(at(210))}]));
}

#[test]
fn a_late_line_inside_another_lease_is_ambiguous() {
    let redis = Redis::start();
    replay(&redis, &[renewals("bng1", ASKED, 1, 0..=200)]);
    replay(&redis, &[renewals("bng1", ASKED, 2, 45..=45)]);
    assert_eq!(verdicts(&redis, [40, 200]), ["held CN-1", "held CN-1"]);
    assert_eq!(verdicts(&redis, [80]), ["ambiguous contested CN-2 CN-1"]);
    assert_eq!(ask(&redis, &["ip", ASKED, "--at", &utc(at(80))])["leases"].as_array().unwrap().len(), 1);
}

#[test]
fn without_a_circuit_the_mac_is_the_holder() {
    let redis = Redis::start();
    let mut lines = [renewals("bng1", ASKED, 1, 0..=20), renewals("bng1", ASKED, 2, 30..=60)].concat();
    lines.iter_mut().for_each(|line| line.holder[0] = "-".into());
    replay(&redis, &[lines]);
    assert_eq!(verdicts(&redis, [15, 30]), ["held 02:00:0a:00:00:01", "ambiguous handover 02:00:0a:00:00:01 02:00:0a:00:00:02"]);
}

#[test]
fn another_indexers_lease_is_held_but_its_absence_proves_nothing() {
    let redis = Redis::start();
    redis.command::<()>(&["SET", &format!("ip:{ASKED}"), &format!("CN-1 {} {} Internet DSL -", at(0), at(60))]);
    assert_eq!(verdicts(&redis, [30, 61]), ["held CN-1", "no-data hole"]);
    assert_eq!(ask(&redis, &["ip", ASKED, "--history"])["leases"][0]["last_seen"], Value::Null);
}

#[test]
fn what_retention_removed_is_not_free() {
    let redis = Redis::start();
    replay(&redis, &[renewals("bng1", ASKED, 1, 0..=60), renewals("bng1", OTHER, 9, 0..=400)]);
    redis.replay(&Line::new(jiff::Timestamp::now().as_second(), ASKED, 2, 3600).text());
    redis.run(&["cleanup", "--retention=30d", "--yes"]).exits(0);
    assert_eq!(verdicts(&redis, [30, 300]), ["no-data past-retention", "no-data past-retention"]);
}

#[test]
fn a_list_does_not_pass_for_complete_where_retention_has_removed_leases() {
    let (redis, now) = (Redis::start(), jiff::Timestamp::now().as_second());
    let mut lines: Vec<Line> = (0..=300).rev().map(|step| Line::new(now - step * 600, OTHER, 9, 3600)).collect();
    lines.push(Line::new(now - 40 * 3600, ASKED, 1, 3600));
    replay(&redis, &[lines]);
    redis.run(&["cleanup", "--retention=1d"]).exits(0);
    for (kind, value) in [("ip", ASKED), ("ip", "198.51.100.0/24"), ("circuit", "CN-1"), ("mac", "0200.0a00.0001")] {
        let said = |from, to| redis.run(&[kind, value, "--from", from, "--to", to]).exits(1).stdout;
        assert!(said("41h ago", "38h ago").contains("may be incomplete"), "{value}");
        assert!(!said("20h ago", "10h ago").contains("may be incomplete"), "{value}");
    }
}

#[test]
fn an_open_span_warns_where_the_logs_fall_short_of_it() {
    let redis = Redis::start();
    replay(&redis, &[renewals("bng1", ASKED, 1, 0..=60)]);
    let warns = |times: &[&str]| ask(&redis, &[&["circuit", "CN-1"], times].concat())["may_be_incomplete"] == true;
    assert!(warns(&["--from", &utc(at(100))]) && warns(&["--to", &utc(at(-10))]));
    assert!(!warns(&["--history"]) && !warns(&["--to", &utc(at(30))]));
}

#[test]
fn a_person_gets_a_sentence_and_a_warning_near_a_handover() {
    let redis = Redis::start();
    replay(&redis, &[renewals("bng1", ASKED, 1, 0..=20), renewals("bng1", ASKED, 2, 30..=60)]);
    let said = |time| redis.run(&["ip", "198.51.100.44:443", "--at", &utc(time)]).exits(0).stdout;
    let near = said(at(35));
    let sentence =
        "held: CN-2 held 198.51.100.44 at 2011-06-17 00:35:00 +00:00 (UTC).\nWarning: This address changed hands";
    assert!(near.starts_with(sentence), "{near}");
    assert!(!said(at(35) + 1).contains("Warning"));
}
