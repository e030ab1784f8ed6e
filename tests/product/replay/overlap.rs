//! Logs with so many addresses that their turns overlap.

use super::{cut, totals};
use crate::support::binary::{Outcome, leasedex};
use crate::support::model::{self, Line, START};
use crate::support::server::Redis;
use fastrand::Rng;
use memchr::memmem;
use std::collections::BTreeSet;
use std::io::{Read, Write};
use std::net::Shutdown;
use std::os::unix::net::{UnixListener, UnixStream};
use std::thread;

const ADDRESSES: usize = 2500;

/// Few circuits, so that every turn writes histories that the turns around it write too.
fn lines(seed: u64, circuits: usize) -> Vec<Line> {
    let mut lines = model::random_lines(&mut Rng::with_seed(seed), START, 6 * ADDRESSES, 0, ADDRESSES);
    for line in &mut lines {
        line.holder[0] = format!("CN-{}", line.holder[0][3..].parse::<usize>().unwrap() % circuits);
    }
    lines
}

/// Replays `lines` through a proxy, which stops where `text` comes for the nth time, for each n in `pauses`,
/// and runs `meanwhile`.
fn replay_with_pauses(
    redis: &Redis,
    lines: &[Line],
    text: &str,
    pauses: &[usize],
    mut meanwhile: impl FnMut(),
) -> Outcome {
    let (socket, log) = (redis.path("proxy.sock"), redis.file("held.log", model::text(lines)));
    let listener = UnixListener::bind(&socket).unwrap();
    let url = format!("unix://{}", socket.display());
    let replay = thread::spawn(move || Outcome::of(&mut leasedex(&["replay", "--redis", &url, &log])));
    let (mut client, mut server) =
        (listener.accept().unwrap().0, UnixStream::connect(redis.path("redis.sock")).unwrap());
    let (mut from, mut to) = (server.try_clone().unwrap(), client.try_clone().unwrap());
    thread::spawn(move || std::io::copy(&mut from, &mut to));
    let mut read_more = |held: &mut Vec<u8>| {
        let mut buffer = vec![0; 1 << 16];
        let count = client.read(&mut buffer).unwrap_or(0);
        held.extend(&buffer[..count]);
        count > 0
    };
    let (mut seen, mut held) = (0, Vec::new());
    while read_more(&mut held) {
        while let Some(at) = memmem::find(&held, text.as_bytes()) {
            seen += 1;
            server.write_all(held.drain(..at).as_slice()).unwrap();
            if pauses.contains(&seen) {
                meanwhile();
            }
            server.write_all(held.drain(..1).as_slice()).unwrap();
        }
        server.write_all(&std::mem::take(&mut held)).unwrap();
    }
    server.shutdown(Shutdown::Both).unwrap();
    assert!(pauses.iter().all(|&pause| pause <= seen), "{text:?} came {seen} times");
    replay.join().unwrap()
}

#[test]
fn a_backfill_rewrites_histories_that_earlier_turns_have_just_written() {
    for (seed, circuits) in [(1, 7), (2, 3000)] {
        let (redis, rng, lines) = (Redis::start(), &mut Rng::with_seed(seed), lines(seed, circuits));
        let mut parts = cut(rng, &lines, 3);
        parts.reverse();
        parts.iter().for_each(|part| _ = redis.replay(&model::text(part)));
        assert_eq!(redis.leases(), model::rows(&lines));
        redis.run(&["verify"]).exits(0);
    }
}

#[test]
fn a_cleanup_shortens_and_empties_histories_that_its_turns_share() {
    for (seed, circuits) in [(6, 7), (7, 3000)] {
        let (redis, lines) = (Redis::start(), lines(seed, circuits));
        redis.replay(&model::text(&lines));
        for hours in [2, 1] {
            redis.run(&["cleanup", "--retention", &format!("{hours}h")]).exits(0);
            let cutoff = lines.last().unwrap().time - hours * 3600;
            let kept = model::leases(&lines).into_iter().filter(|lease| lease.stop >= cutoff).map(|lease| lease.row());
            assert_eq!(redis.leases(), Vec::from_iter(BTreeSet::from_iter(kept)));
            redis.run(&["verify"]).exits(0);
        }
    }
}

#[test]
fn another_writer_may_come_between_any_two_commands() {
    let (lines, undisturbed) = (lines(3, 50), Redis::start());
    undisturbed.replay(&model::text(&lines));
    // Inside a transaction, at its end, before each command that follows it, and before each kind of read.
    let (retake, count) = ("DEL\r\n$19\r\nleasedex:{v1}:token", "GET\r\n$21\r\nleasedex:{v1}:commits");
    let commands = ["MSET", "EXEC", retake, "WATCH", count, "MGET", "STRLEN"];
    for (command, pauses) in commands.into_iter().zip([[3, 10], [6, 12], [1, 9], [4, 11], [2, 8], [5, 14], [1, 600]]) {
        let redis = Redis::start();
        // The other writer takes all the lines of some addresses, spread over the turns.
        let mut shares = ["1", "2"].into_iter().map(|end| lines.iter().filter(move |line| line.ip.ends_with(end)));
        let other = || _ = redis.replay(&shares.next().unwrap().map(Line::text).collect::<String>());
        replay_with_pauses(&redis, &lines, command, &pauses, other).exits(0);
        assert_eq!((redis.leases(), totals(&redis)), (model::rows(&lines), totals(&undisturbed)), "{command}");
        redis.run(&["verify"]).exits(0);
    }
}

#[test]
fn no_turn_commits_behind_one_that_found_redis_full() {
    let (lines, redis) = (lines(8, 3000), Redis::start());
    let fill = || redis.command::<()>(&["CONFIG", "SET", "maxmemory", "1"]);
    // The first transaction marks the format, and the second is the first turn.
    replay_with_pauses(&redis, &lines, "*1\r\n$5\r\nMULTI", &[2], fill).exits(2).says("out of memory");
    // None was sent behind it, so none could have got through if there had been room again.
    let statistics: String = redis.command(&["INFO", "commandstats"]);
    assert!(statistics.contains("cmdstat_multi:calls=2,"), "{statistics}");
    redis.command::<()>(&["CONFIG", "SET", "maxmemory", "0"]);
    assert_eq!(redis.leases(), [""; 0]);
    redis.replay(&model::text(&lines));
    assert_eq!(redis.leases(), model::rows(&lines));
}

#[test]
fn replays_at_once_count_each_line_once() {
    let (lines, redis, alone) = (lines(4, 50), Redis::start(), Redis::start());
    alone.replay(&model::text(&lines));
    let log = [redis.file("radius.log", model::text(&lines))];
    thread::scope(|scope| (0..3).for_each(|_| _ = scope.spawn(|| redis.replay_files(&log).exits(0))));
    assert_eq!((redis.leases(), totals(&redis)), (model::rows(&lines), totals(&alone)));
}

#[test]
fn a_damaged_key_in_an_empty_database_is_left_as_it_is() {
    let lines = lines(5, 50);
    let address = model::leases(&lines).chunk_by(|a, b| a.ip == b.ip).rfind(|all| all.len() > 1).unwrap()[0].ip.clone();
    for kind in ["ip:", "hip:", "leasedex:v1:tip:", "hcn:"] {
        let (redis, key) = (Redis::start(), format!("{kind}{}", if kind == "hcn:" { "CN-7" } else { &address }));
        redis.command::<()>(&["RPUSH", &key, "not ours"]);
        redis.replay_files(&[redis.file("radius.log", model::text(&lines))]).says(&format!("{key} is damaged"));
        assert_eq!(redis.command::<Vec<String>>(&["LRANGE", &key, "0", "-1"]), ["not ours"]);
    }
}
