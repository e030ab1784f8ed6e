//! The counters and events that a log should give, worked out without the product, and those that Redis has.

use crate::support::model::{self, Line, utc};
use redis::{ConnectionLike, cmd};
use std::collections::{BTreeMap, HashMap, HashSet};

const PRECISIONS: [i64; 7] = [1, 5, 60, 300, 3600, 18_000, 86_400];
const SAMPLES: i64 = 120;

/// Precision, name and the start of a slice, with its count.
pub type Counters = BTreeMap<(i64, String, i64), u64>;

/// As [`model::random_lines`], with at most one line for a holder, address and second.
pub fn distinct_lines(rng: &mut fastrand::Rng, start: i64, count: usize, net: u8, addresses: usize) -> Vec<Line> {
    let (mut lines, mut seen) = (model::random_lines(rng, start, count, net, addresses), HashSet::new());
    lines.retain(|line| seen.insert((line.time, line.ip.clone(), line.holder.clone())));
    lines
}

#[derive(Clone, Copy)]
struct Held<'a> {
    first: &'a Line,
    last_seen: i64,
    stop: i64,
}

impl Held<'_> {
    fn is_of_circuit(&self, line: &Line) -> bool {
        self.first.holder[0] == line.holder[0]
    }

    /// Whether `line`, which gives the address to another circuit, leaves two that both seem to have it.
    fn conflicts(&self, line: &Line, previous: Option<Held>) -> bool {
        let (is_live, was_released) = (self.stop > line.time, self.stop == self.last_seen);
        let returning = previous.filter(|previous| previous.is_of_circuit(line));
        (is_live && (line.time - self.last_seen <= 10 || returning.is_some()))
            || (!was_released && returning.is_some_and(|own| line.time < own.stop))
    }
}

pub struct Expected {
    pub counters: Counters,
    /// As [`event`] writes them, sorted.
    pub events: Vec<String>,
    newest: i64,
}

impl Expected {
    /// `lines` are in time order, and those of one holder, address and second are alike.
    pub fn of(lines: &[Line]) -> Self {
        let newest = lines.last().unwrap().time;
        let mut expected = Expected { counters: Counters::new(), events: Vec::new(), newest };
        let mut seen = HashSet::new();
        let mut latest: HashMap<&str, Held> = HashMap::new();
        // The lease of the circuit before the latest one's, with the stop that it had before it was cut.
        let mut previous: HashMap<&str, Held> = HashMap::new();
        for line in lines.iter().filter(|line| seen.insert((line.time, &line.ip, &line.holder))) {
            let time = line.time;
            expected.count("lines", time);
            expected.count(&format!("lines:{}", line.host), time);
            match latest.get_mut(&*line.ip) {
                Some(held) if held.first.holder == line.holder && time <= held.stop => {
                    expected.count(if line.duration > 0 { "renewed" } else { "released" }, time);
                    if line.duration == 0 && time < held.stop {
                        expected.send("released", held.first, time);
                    }
                    (held.last_seen, held.stop) = (time, time + line.duration);
                }
                _ if line.duration == 0 => {
                    let given_up = previous.get_mut(&*line.ip).filter(|held| held.first.holder == line.holder);
                    given_up.into_iter().for_each(|held| held.stop = time);
                }
                _ => {
                    let held = Held { first: line, last_seen: time, stop: time + line.duration };
                    expected.count("started", time);
                    expected.send("started", line, held.stop);
                    let Some(before) = latest.insert(&line.ip, held) else { continue };
                    if before.stop > time {
                        expected.count("handovers", time);
                        expected.send("replaced", before.first, time);
                    }
                    if !before.is_of_circuit(line) && before.conflicts(line, previous.insert(&line.ip, before)) {
                        expected.count("conflicts", time);
                    }
                }
            }
        }
        expected.events.sort();
        expected
    }

    fn count(&mut self, name: &str, time: i64) {
        for precision in PRECISIONS {
            if self.keeps(precision, time) {
                *self.counters.entry((precision, name.into(), time / precision * precision)).or_default() += 1;
            }
        }
    }

    fn keeps(&self, precision: i64, time: i64) -> bool {
        self.newest / precision - time / precision < SAMPLES
    }

    fn send(&mut self, kind: &str, first: &Line, stop: i64) {
        let [circuit, .., mac] = &first.holder;
        self.events.push(format!("{kind} {} {circuit} {mac} {} {}", first.ip, utc(first.time), utc(stop)));
    }

    /// Reads with `ZRANGE` and `HGETALL`, and leaves out the samples that only wait for the cleaner.
    pub fn stored_counters(&self, redis: &mut dyn ConnectionLike) -> Counters {
        let mut counters = Counters::new();
        for member in cmd("ZRANGE").arg("known:").arg(0).arg(-1).query::<Vec<String>>(redis).unwrap() {
            let (precision, name) = member.split_once(':').unwrap();
            let precision = precision.parse().unwrap();
            let samples: Vec<(i64, u64)> = cmd("HGETALL").arg(format!("count:{member}")).query(redis).unwrap();
            let kept = samples.into_iter().filter(|&(start, _)| self.keeps(precision, start));
            counters.extend(kept.map(|(start, count)| ((precision, name.into(), start), count)));
        }
        counters
    }
}

pub fn event(json: &str) -> String {
    let event: serde_json::Value = serde_json::from_str(json).unwrap();
    ["event", "ip", "circuit", "mac", "start", "stop"].map(|field| event[field].as_str().unwrap()).join(" ")
}

/// The Stream's events, sorted.
pub fn stored_events(redis: &mut dyn ConnectionLike) -> Vec<String> {
    let entries: Vec<redis::Value> = cmd("XRANGE").arg("leasedex:{v1}:feed").arg("-").arg("+").query(redis).unwrap();
    let fields = |entry| redis::from_redis_value::<(String, Vec<String>)>(entry).unwrap().1;
    let mut events: Vec<String> = entries.into_iter().map(|entry| event(&fields(entry)[1])).collect();
    events.sort();
    events
}
