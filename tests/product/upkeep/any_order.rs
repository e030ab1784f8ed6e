//! A rough log dealt at random to replays and daemons, and then forgotten span by span.

use super::forget;
use crate::support::expected::{Expected, distinct_lines};
use crate::support::model::{self, Line, START};
use crate::support::process::Process;
use crate::support::server::Redis;
use crate::support::wait_until;
use fastrand::Rng;
use std::thread;

const DAEMONS: usize = 2;
const REPLAYS: usize = 6;

/// From two hosts. Two addresses get so many lines that each has several chunks, and so has each host's timeline.
fn rough_log(rng: &mut Rng) -> Vec<Line> {
    let mut lines = [distinct_lines(rng, START, 6000, 0, 2), distinct_lines(rng, START, 2000, 1, 40)].concat();
    lines.sort_by_key(|line| line.time);
    for line in &mut lines {
        (line.time, line.duration) = (START + (line.time - START) * 3, line.duration * 3);
        line.time += i64::from(line.ip.bytes().last().unwrap() % 3);
        line.host = format!("bng{}", rng.u8(..2));
    }
    lines.sort_by(|a, b| (a.time, &a.ip).cmp(&(b.time, &b.ip)));
    // Samples are kept back from the newest line, and those that were never kept cannot come back with `forget`.
    lines.push(Line::new(lines[lines.len() - 1].time + 1, "192.0.2.1", 1, 60));
    lines
}

/// Each line goes to one hand or two: by chance, or with the stretch of the log that it is in. The lines of one
/// address and second stay together, as the order of their holders is that in which they were first read.
fn deal(rng: &mut Rng, lines: &[Line]) -> Vec<Vec<Line>> {
    let (mut hands, mut usual) = (vec![Vec::new(); DAEMONS + REPLAYS], 0);
    for second in lines.chunk_by(|a, b| (a.time, &a.ip) == (b.time, &b.ip)) {
        if rng.usize(..400) == 0 {
            usual = rng.usize(..hands.len());
        }
        for _ in 0..1 + usize::from(rng.u8(..10) == 0) {
            let hand = if rng.u8(..4) == 0 { rng.usize(..hands.len()) } else { usual };
            hands[hand].extend_from_slice(second);
        }
    }
    hands
}

fn index(redis: &Redis, hands: &[Vec<Line>], count: usize) {
    let follow = |number: usize| {
        let log = redis.file(&format!("{number}.log"), model::text(&hands[number]));
        Process::start(&mut redis.leasedex(&["run", "--no-zone-check", &log]))
    };
    let daemons: [Process; DAEMONS] = std::array::from_fn(follow);
    thread::scope(|scope| {
        for some in hands[DAEMONS..].chunks(REPLAYS / 2) {
            scope.spawn(|| some.iter().for_each(|hand| _ = redis.replay(&model::text(hand))));
        }
    });
    let counted = || redis.command::<Option<usize>>(&["HGET", "count:86400:lines", &START.to_string()]);
    wait_until("every line is counted", || counted() >= Some(count));
    daemons.into_iter().for_each(|mut daemon| _ = daemon.stop());
}

#[track_caller]
fn assert_holds(redis: &Redis, lines: &[Line], story: &str) {
    assert!(redis.leases() == model::rows(lines), "the leases differ after {story}");
    let expected = Expected::of(lines);
    let stored = expected.stored_counters(&mut redis.connect());
    let differs = |sample: &&_| stored.get(*sample) != expected.counters.get(*sample);
    let wrong = stored.keys().chain(expected.counters.keys()).find(differs);
    assert_eq!(wrong.map(|it| (it, stored.get(it), expected.counters.get(it))), None, "after {story}");
    redis.run(&["verify"]).exits(0);
}

/// `DEAL_CASES` asks for a longer search.
#[test]
fn lines_dealt_to_many_writers_give_the_models_leases_and_counters_and_so_does_what_forget_leaves() {
    for seed in 0..std::env::var("DEAL_CASES").map_or(2, |cases| cases.parse().unwrap()) {
        let (rng, redis) = (&mut Rng::with_seed(seed), Redis::start());
        let all = rough_log(rng);
        index(&redis, &deal(rng, &all), all.len());
        assert_holds(&redis, &all, &format!("the deal of seed {seed}"));
        for pattern in ["leasedex:v1:events:*", "leasedex:{v1}:timeline:*"] {
            let keys: Vec<String> = redis.command(&["KEYS", pattern]);
            assert!(keys.len() == 2 && keys.iter().all(|key| redis.command::<usize>(&["ZCARD", key]) > 1), "{keys:?}");
        }

        let (mut rest, end) = (all.clone(), all[all.len() - 1].time);
        for (longest, source) in [(10, None), (4000, Some("bng0")), (4000, None), (20_000, Some("bng1"))] {
            let from = rng.i64(START - 10..end);
            let to = (from + rng.i64(0..longest)).min(end - 1);
            let flags = Vec::from_iter(source.into_iter().flat_map(|name| ["--source", name]).chain(["--yes"]));
            forget(&redis, from, to, &flags).exits(0);
            rest.retain(|line| !(from..=to).contains(&line.time) || source.is_some_and(|name| name != line.host));
            assert_holds(&redis, &rest, &format!("forgetting {from} to {to} of {source:?}, with seed {seed}"));
        }

        // Within a second, the holders that were not forgotten have now been read first.
        let mut again = rest.clone();
        again.extend(all.iter().cloned());
        again.sort_by_key(|line| line.time);
        redis.replay(&model::text(&all));
        assert_holds(&redis, &again, &format!("the last replay of seed {seed}"));
    }
}
