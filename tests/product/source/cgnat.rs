//! Questions about a simulated ISP's prefixes and ports, with its logs whole and damaged.

use super::isp::{self, Entry, HOUR};
use super::tables::verdict;
use super::truth::{Thing, Truth, none_is_wrong, percent_sure};
use crate::support::model::START;
use crate::support::seeds;
use crate::support::server::Redis;
use fastrand::Rng;

const HOMES: usize = 25;
const LOGS: [&str; 4] = ["detail-1", "detail-2", "dhcp.log", "nat.log"];

/// `damage` changes each of the `damaged` logs in its turn, and the questions go first to what it touched.
fn withstands(what: &str, least_sure: f64, damaged: &[&[usize]], damage: impl Fn(&mut [Entry], &mut Rng)) {
    for (seed, damaged) in seeds().flat_map(|seed| damaged.iter().map(move |damaged| (seed, damaged))) {
        let (rng, mut truth, redis) = (&mut Rng::with_seed(seed), Truth::default(), Redis::start());
        // A block that has had no line yet may be held from before the logs, which weighs more in short ones.
        let (end, count) = if damaged.is_empty() { (START + 12 * HOUR, 10_000) } else { (START + 4 * HOUR, 2000) };
        let [first, second] = [1, 2].map(|nas| {
            let packets = isp::sessions(nas as u8, nas * HOMES..(nas + 1) * HOMES, &(START..end), &mut truth, rng);
            Vec::from_iter(packets.into_iter().map(isp::record))
        });
        let [dhcp, nat] = isp::leases(0..HOMES, &(START..end), &mut truth, rng);
        let (mut files, mut aimed) = (Vec::new(), Vec::new());
        for (index, whole) in [first, second, dhcp, nat].into_iter().enumerate() {
            let mut left = whole.clone();
            if damaged.contains(&index) {
                damage(&mut left, rng);
            }
            for (lost, _) in whole.iter().zip(&left).filter(|(whole, left)| whole.text != left.text) {
                for (thing, within) in lost.things.iter().flat_map(|&thing| [60, 600, 2 * HOUR].map(|it| (thing, it))) {
                    aimed
                        .extend([-1, 1].map(|sign| (thing, (lost.time + sign * rng.i64(1..within)).clamp(START, end))));
                }
            }
            files.push(redis.file(LOGS[index], String::from_iter(left.into_iter().map(|entry| entry.text))));
        }
        redis.replay_files(&files).exits(0);
        let what = format!("{what} {:?}, seed {seed}", Vec::from_iter(damaged.iter().map(|&index| LOGS[index])));
        rng.shuffle(&mut aimed);
        aimed.truncate(count / 2);
        // Nobody can know what was held when the logs begin, or what follows their last lines.
        let random = truth.questions(count - aimed.len(), START + HOUR..end - 300, rng);
        let answers = truth.ask(&redis, &[&random[..], &aimed].concat(), rng);
        let sure = percent_sure(&answers[..random.len()], &what);
        none_is_wrong(&answers, &what);
        assert!(sure >= least_sure, "{what}: {sure:.1}%");
    }
}

const EACH: &[&[usize]] = &[&[0, 1], &[2], &[3]];

/// A few entries here and there.
fn spoil(log: &mut [Entry], rng: &mut Rng, change: impl Fn(&str, &mut Rng) -> String) {
    for _ in 0..6 {
        let entry = &mut log[rng.usize(1..log.len() - 1)];
        entry.text = change(&entry.text, rng);
    }
}

#[test]
fn whole_logs() {
    withstands("whole", 99.0, &[&[]], |_, _| {});
}

#[test]
fn a_block_that_began_in_a_hole_may_end_without_a_word() {
    let block = Thing::Block([203, 0, 113, 9].into(), 1024);
    let record = |second: i64, id: u8, status: &str, more: &str| {
        let text = format!(
            "NAS-IP-Address = 192.0.2.1\nAcct-Status-Type = {status}\nAcct-Session-Id = {id}\nUser-Name = home{id}\n\
             Framed-IP-Address = 100.64.0.{id}\n{more}"
        );
        isp::record(Entry { time: START + second, text, things: Vec::new() }).text
    };
    // Whether the first session has the block was said before the log begins.
    let mut log = String::from_iter((0..20).map(|count| record(300 * count, 1, "Interim-Update", "")));
    log += &record(6000, 1, "Stop", "");
    log += &record(6100, 2, "Start", &isp::port_range(block, true));
    log += &record(6200, 2, "Interim-Update", &isp::port_range(block, false));
    log += &record(6300, 2, "Stop", "");
    let redis = Redis::start();
    redis.replay(&log);
    assert_eq!([5000, 6250].map(|second| verdict(&redis, "203.0.113.9:1100", second)), ["no-data after-hole", "free"]);
}

#[test]
fn an_outage() {
    withstands("an outage in", 50.0, EACH, |log, rng| {
        let from = rng.usize(log.len() / 3..log.len() / 2);
        // Kea's are those of two servers.
        let count = if log[0].text.contains("kea-dhcp") { 120 } else { 60 };
        log[from..from + count].iter_mut().for_each(|entry| entry.text.clear());
    });
}

#[test]
fn a_log_that_ends_early() {
    withstands("an early end of", 40.0, EACH, |log, rng| {
        let from = rng.usize(log.len() / 2..log.len() * 3 / 4);
        log[from..].iter_mut().for_each(|entry| entry.text.clear());
    });
}

#[test]
fn nul_bytes_in_the_place_of_lines() {
    withstands("NUL bytes in", 50.0, EACH, |log, rng| spoil(log, rng, |text, _| "\0".repeat(text.len())));
}

#[test]
fn stamps_that_cannot_be_read() {
    withstands("bad stamps in", 50.0, EACH, |log, rng| spoil(log, rng, |text, _| text.replacen(':', "#", 1)));
}

#[test]
fn lines_and_records_that_are_cut() {
    withstands("cuts in", 50.0, EACH, |log, rng| {
        spoil(log, rng, |text, rng| {
            // A line must keep enough to be known as a lease line.
            let known = ["_BLOCK_", "tid="].into_iter().find_map(|word| Some(text.find(word)? + word.len()));
            let from = known.unwrap_or(1).min(text.len() - 2);
            text[..rng.usize(from..text.len() - 1)].to_owned() + if known.is_some() { "\n" } else { "" }
        })
    });
}
