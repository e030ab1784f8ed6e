//! Logs that are damaged as real ones get damaged. No damage that leaves a trace gives a wrong `held` or `free`.

use super::log::{Grant, Log, Question, stamp};
use super::seeds;
use super::site::{HOUR, Kind, Site};
use crate::support::binary::Outcome;
use crate::support::server::Redis;
use fastrand::Rng;
use std::io::Write;

/// What a damage left.
struct Left {
    /// The lines that Redis is sure to have.
    log: Log,
    /// The stamps are up to so many seconds wrong, which no reader can undo.
    slack: i64,
    /// More to ask than where lines are lost.
    questions: Vec<Question>,
}

impl From<Log> for Left {
    fn from(log: Log) -> Left {
        Left { log, slack: 0, questions: Vec::new() }
    }
}

/// `damage` gets the whole log of two servers, and puts it into Redis in its own way. `least_held` is the percentage
/// of `held` that must remain, as doubting everything is no cure.
fn withstands(least_held: f64, damage: impl Fn(&Log, &Redis, &mut Rng) -> Left) {
    let kinds = [Kind::Standby, Kind::Fuzz, Kind::Sweeps, Kind::Swing, Kind::PowerCut];
    for seed in seeds() {
        let site = Site::new(kinds[seed as usize % kinds.len()], 2, seed);
        let (rng, redis) = (&mut site.rng(), Redis::start());
        let whole = Log { length: 10 * HOUR, ..site.log(rng).only(|time, _| time < 10 * HOUR) };
        let (left, truth) = (damage(&whole, &redis, rng), whole.truth());
        let random = truth.score(&redis, &whole.questions(500, rng), left.slack);
        random.has_none_wrong(site);
        assert!(random.percent_held() >= least_held, "{site:?}: {:.1}% held, {random:?}", random.percent_held());
        let aimed = [whole.questions_on_losses(&left.log, 1500, rng), left.questions].concat();
        truth.score(&redis, &aimed, left.slack).has_none_wrong(site);
    }
}

fn midway(rng: &mut Rng) -> i64 {
    rng.i64(4 * HOUR..6 * HOUR)
}

#[test]
fn files_that_are_cut_or_left_out() {
    withstands(50.0, |whole, redis, rng| {
        let folder = tempfile::tempdir().unwrap();
        let (left_out, cut) = ((rng.i64(2..4), rng.usize(..2)), (rng.i64(6..9), rng.usize(..2)));
        let mut replay = redis.leasedex(&["replay"]);
        for file in (0..10).flat_map(|hour| (0..4).map(move |server| (hour, server))).filter(|&file| file != left_out) {
            let text = whole.only(|time, server| (time / HOUR, server) == file).text();
            let mut packer = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
            packer.write_all(text.as_bytes()).unwrap();
            let (bytes, path) = (packer.finish().unwrap(), folder.path().join(format!("dhcp{}.{}.gz", file.1, file.0)));
            // Too few lines to be missed by their rate.
            std::fs::write(&path, &bytes[..if file == cut { bytes.len() * 9 / 10 } else { bytes.len() }]).unwrap();
            replay.arg(path);
        }
        Outcome::of(&mut replay).says(&format!("dhcp{}.{}.gz", cut.1, cut.0));
        whole.only(|time, server| ![left_out, cut].contains(&(time / HOUR, server))).into()
    });
}

#[test]
fn lines_that_are_cut() {
    withstands(90.0, |whole, redis, rng| {
        let is_cut = Vec::from_iter((0..whole.length).map(|_| rng.usize(..100) == 0));
        let rest = whole.only(|time, _| !is_cut[time as usize]);
        let cut = whole.only(|time, _| is_cut[time as usize]).text();
        let cut = cut.lines().map(|line| line.split(" service-type").next().unwrap());
        let text = rest.text();
        let mut lines = Vec::from_iter(text.lines().chain(cut));
        lines.sort_by_key(|line| line.split(' ').next());
        redis.replay(&(lines.join("\n") + "\n"));
        rest.into()
    });
}

#[test]
fn a_clock_that_steps() {
    for step in [-600_i64, -120, 600] {
        withstands(70.0, |whole, redis, rng| {
            // Just after a renewal whose release then gets an earlier stamp, if the step is that far back.
            let is_released = |renewal: &&Grant| {
                let soon = whole.grants.iter().filter(|it| (1..step.abs()).contains(&(it.time - renewal.time)));
                soon.filter(|it| it.client == renewal.client).any(|it| it.duration == 0)
            };
            let mut later = whole.grants.iter().filter(|grant| grant.time > 2 * HOUR && grant.duration > 0);
            let at = later.find(is_released).unwrap().time + 1;
            redis.replay(&whole.text_by_clock(|time, _| if time >= at { time + step } else { time }));
            // The step may have swapped these with other lines of their addresses.
            let near = whole.grants.iter().filter(|grant| (grant.time - at).abs() <= step.abs());
            let questions = near.map(|grant| (grant.address, at + rng.i64(whole.lease / 2..whole.lease))).collect();
            Left { log: whole.clone(), slack: step.abs(), questions }
        });
    }
}

#[test]
fn a_server_that_never_returns() {
    withstands(20.0, |whole, redis, rng| {
        let end = midway(rng);
        let log = whole.only(|time, server| server != 0 || time < end);
        redis.replay(&log.text());
        log.into()
    });
}

#[test]
fn a_server_whose_logs_begin_late() {
    withstands(30.0, |whole, redis, rng| {
        let start = midway(rng);
        let log = whole.only(|time, server| server != 0 || time >= start);
        redis.replay(&log.text());
        log.into()
    });
}

#[test]
fn replays_in_any_order() {
    withstands(97.0, |whole, redis, rng| {
        let piece = |time: i64, server: usize| (time / (2 * HOUR), server % 2);
        let mut pieces = Vec::from_iter((0..5).flat_map(|part| [(part, 0), (part, 1)]));
        rng.shuffle(&mut pieces);
        let (truth, mut questions) = (whole.truth(), Vec::new());
        for (done, &next) in pieces.iter().enumerate() {
            // Until they are seen side by side, nothing shows that there are two servers.
            if pieces[..done].iter().any(|&(part, server)| pieces[..done].contains(&(part, 1 - server))) {
                let so_far = whole.only(|time, server| pieces[..done].contains(&piece(time, server)));
                questions = whole.questions_on_losses(&so_far, 300, rng);
                truth.score(redis, &questions, 0).has_none_wrong(&pieces[..done]);
            }
            redis.replay(&whole.only(|time, server| piece(time, server) == next).text());
        }
        Left { questions, ..whole.clone().into() }
    });
}

#[test]
fn lines_that_are_forgotten() {
    withstands(50.0, |whole, redis, rng| {
        redis.replay(&whole.text());
        let mut log = whole.clone();
        for (hour, length, server) in [(2, 600, Some(0)), (5, 60, None), (7, 60, Some(1)), (9, HOUR, Some(0))] {
            let from = hour * HOUR + rng.i64(0..600);
            let mut forget =
                redis.leasedex(&["forget", "--yes", "--from", &stamp(from), "--to", &stamp(from + length)]);
            Outcome::of(forget.args(server.map(|server| format!("--source=dhcp{server}")))).exits(0);
            log = log.only(|time, it| !((from..=from + length).contains(&time) && server.is_none_or(|own| own == it)));
        }
        log.into()
    });
}

#[test]
fn retention_with_an_outage_at_its_edge() {
    withstands(35.0, |whole, redis, rng| {
        let kept = midway(rng);
        let edge = whole.length - kept;
        let log = whole.only(|time, server| server != 0 || !(edge - HOUR / 2..edge + 600).contains(&time));
        redis.replay(&log.text());
        redis.run(&["cleanup", &format!("--retention={kept}s")]).exits(0);
        log.only(|time, _| time >= edge).into()
    });
}
