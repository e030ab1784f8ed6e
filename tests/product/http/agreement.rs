//! On random logs, the command line, HTTP and bulk lookup all give the plain model's answers.

use super::plain::{self, Plain};
use super::server::Server;
use crate::support::model::{self, Lease, Line, START, utc};
use crate::support::server::Redis;
use fastrand::Rng;
use serde_json::{Value, json};
use std::collections::BTreeSet;

const SEEDS: u64 = 6;
const ADDRESSES: usize = 8;
const QUESTIONS: usize = 400;
/// For each seed and kind of answer, this many also go to the command line, which is slower to ask.
const BY_COMMAND: usize = 3;
/// The reasons for doubt that the plain model does not know.
const ODD_LINES: [&str; 3] = ["contested", "unknown-release", "same-second-release"];

type Filter<'a> = &'a dyn Fn(&Lease) -> bool;

/// Two servers, with a pool each, that now and then fall silent.
fn random_log(rng: &mut Rng) -> Vec<Line> {
    let mut lines = Vec::new();
    for (net, host) in ["north", "south"].into_iter().enumerate() {
        let mut time = START + rng.i64(0..2000);
        let mut holders: Vec<_> = (0..ADDRESSES).map(model::holder).collect();
        for _ in 0..rng.usize(300..320) {
            time += match rng.u8(..60) {
                0 => rng.i64(899..=902),
                1 => rng.i64(900..4000),
                _ => rng.i64(0..200),
            };
            let address = rng.usize(..ADDRESSES);
            match rng.u8(..12) {
                0 | 1 => holders[address] = model::holder(rng.usize(..20)),
                2 => holders[address][3] = model::holder(rng.usize(..20))[3].clone(),
                _ => {}
            }
            let duration = [0, 300, 1800, 1800, 1800, 1800][rng.usize(..6)];
            let (ip, holder) = (format!("10.0.{net}.{address}"), holders[address].clone());
            lines.push(Line { time, host: host.into(), ip, holder, duration });
        }
    }
    lines.sort_by_key(|line| line.time);
    lines
}

/// Mostly at an edge: of a line, of its lease, or of a limit.
fn random_question(rng: &mut Rng, lines: &[Line]) -> (String, i64) {
    let line = &lines[if rng.u8(..20) == 0 { lines.len() - 1 } else { rng.usize(..lines.len()) }];
    let distance = [0, 0, 0, 60, 300, -300, line.duration, 1800, rng.i64(-3000..3000)][rng.usize(..9)];
    let ip = if rng.bool() { line.ip.clone() } else { format!("10.0.{}.{}", rng.u8(..2), rng.usize(..=ADDRESSES)) };
    (ip, line.time + distance + rng.i64(-1..=1))
}

/// All at once, or in parts that share no second, the last part first.
fn index(redis: &Redis, lines: &[Line], is_backfill: bool) {
    let parts: Vec<_> = lines.chunk_by(|one, next| !is_backfill || one.time / 9000 == next.time / 9000).collect();
    parts.iter().rev().for_each(|part| _ = redis.replay(&model::text(part)));
}

#[track_caller]
fn assert_has(answer: &Value, expected: &Value, question: &str) {
    for (field, value) in expected.as_object().unwrap() {
        assert_eq!(&answer[field], value, "{field} of {question}: {answer}");
    }
}

/// What a row of bulk lookup must have.
fn as_row(answer: &Value, time: i64) -> Value {
    let candidates: Vec<_> = answer["candidates"].as_array().unwrap().iter().flat_map(Value::as_str).collect();
    let mut row = json!({
        "time_utc": utc(time), "verdict": answer["verdict"], "reason": answer["reason"], "error": null,
        "hole_from": answer["hole"]["from"], "hole_to": answer["hole"]["to"],
        "hole_source": answer["hole"]["source"], "hole_cause": answer["hole"]["cause"],
        "near_handover": answer["near_handover"],
        "candidates": (!candidates.is_empty()).then(|| candidates.join(" | ")),
    });
    for field in ["basis", "line_before", "line_after", "doubtful_line", "advice"] {
        row[field] = answer[field].clone();
    }
    let held = answer["leases"].as_array().unwrap().last().filter(|_| answer["verdict"] == "held");
    for field in ["circuit", "start", "stop", "last_seen", "service_type", "access_type", "mac"] {
        row[field] = held.map_or(Value::Null, |lease| lease[field].clone());
    }
    row
}

#[test]
fn verdicts_agree_with_the_model() {
    let mut seen = BTreeSet::new();
    for seed in 0..SEEDS {
        let (mut rng, redis) = (Rng::with_seed(seed), Redis::start());
        let (lines, tolerance) = (random_log(&mut rng), [0, 0, 120][seed as usize % 3]);
        index(&redis, &lines, seed % 2 == 1);
        let (model, server, setting) = (Plain::of(&lines), Server::start(&redis), format!("--tolerance={tolerance}"));

        let questions: Vec<_> = (0..QUESTIONS).map(|_| random_question(&mut rng, &lines)).collect();
        let rows: Vec<_> = questions.iter().map(|(ip, time)| format!("{ip},{}\n", utc(*time))).collect();
        let table = format!("ip,time\n{}", rows.concat());
        let uploaded = server.upload(&format!("format=json&tolerance={tolerance}"), &table).json();
        let looked_up = redis.run(&["lookup", &redis.file("table.csv", &table), "--format=json", &setting]).json();
        assert_eq!(uploaded, looked_up);

        let mut kinds = Vec::new();
        for (place, (ip, time)) in questions.iter().enumerate() {
            let (mut expected, at) = (model.answer(ip, *time, tolerance), utc(*time));
            let path = format!("ip/{ip}?at={at}&tolerance={tolerance}");
            let (answer, question) = (server.get(&path).json(), format!("{path}, seed {seed}"));
            assert_has(&uploaded[place], &as_row(&answer, *time), &question);
            let kind = answer["reason"].as_str().or(answer["verdict"].as_str()).unwrap().to_owned();
            // Lines at random times look like renewals of which many are lost.
            if ODD_LINES.contains(&&*kind) || answer["hole"]["cause"] == "loss" {
                let leases = answer["leases"].as_array().unwrap();
                let has_all = expected["leases"].as_array().unwrap().iter().all(|lease| leases.contains(lease));
                assert!(has_all && answer["verdict"] != "held" && answer["verdict"] != "free", "{question}: {answer}");
            } else {
                if answer["near_handover"] == true && model.has_claim_near(ip, *time, tolerance) {
                    expected["near_handover"] = true.into();
                }
                assert_has(&answer, &expected, &question);
            }
            if kinds.iter().filter(|other| **other == kind).count() < BY_COMMAND {
                let outcome = redis.run(&["ip", ip, "--at", &at, "--format=json", &setting]);
                assert_eq!(outcome.exits((answer["leases"] == json!([])).into()).json(), answer);
                kinds.push(kind);
            }
        }
        seen.extend(kinds);
    }
    seen.retain(|kind| !ODD_LINES.contains(&&**kind));
    assert_eq!(Vec::from_iter(seen), ["after-hole", "free", "handover", "held", "hole", "never-seen"]);
}

#[test]
fn lists_of_leases_agree_with_the_model() {
    let (mut rng, redis) = (Rng::with_seed(1), Redis::start());
    let lines = random_log(&mut rng);
    index(&redis, &lines, true);
    let (model, server) = (Plain::of(&lines), Server::start(&redis));
    for _ in 0..10 {
        let Line { time: from, ip, holder, .. } = &lines[rng.usize(..lines.len())];
        let to = from + [0, 1, 5000][rng.usize(..3)];
        let subjects: [(_, _, Filter); 5] = [
            ("ip", ip.clone(), &|lease| lease.ip == *ip),
            ("ip", "10.0.1.0/24".into(), &|lease| lease.ip.starts_with("10.0.1.")),
            ("ip", "10.0.0.0/8".into(), &|_| true),
            ("circuit", holder[0].clone(), &|lease| lease.holder[0] == holder[0]),
            ("mac", holder[3].replace(':', "-").to_uppercase(), &|lease| lease.holder[3] == holder[3]),
        ];
        for (kind, value, is_wanted) in subjects {
            let answer = server.get(&format!("{kind}/{value}?from={from}&to={to}")).json();
            assert_eq!(answer["leases"], plain::shown(&model.leases(*from, to, is_wanted)), "{value} from {from}");
            let outcome = redis.run(&[kind, &value, "--from", &utc(*from), "--to", &utc(to), "--format=json"]);
            assert_eq!(outcome.json(), answer);
            let history = server.get(&format!("{kind}/{value}?history")).json();
            assert_eq!(history["leases"], plain::shown(&model.leases(0, i64::MAX, is_wanted)), "{value}");
        }
    }
}
