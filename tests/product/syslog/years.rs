//! Stamps without a year or an offset.

use super::own_lease;
use super::spelling::{Stamps, local, spelled};
use crate::support::binary::Outcome;
use crate::support::model::{self, Line, START};
use crate::support::server::Redis;
use fastrand::Rng;
use jiff::Timestamp;
use jiff::tz::TimeZone;
use std::fs::File;
use std::time::{Duration, UNIX_EPOCH};

const DAY: i64 = 86_400;

/// Lines days apart, but only minutes apart where the zone's clocks change.
fn over_days(rng: &mut Rng, zone: &TimeZone, start: i64, days: i64) -> Vec<Line> {
    let mut times: Vec<i64> = (0..=days / 2).map(|_| start + rng.i64(0..days * DAY)).collect();
    let changes = zone.following(Timestamp::from_second(start).unwrap()).map(|change| change.timestamp().as_second());
    for change in changes.take_while(|&change| change < start + days * DAY) {
        times.extend((-24..24).map(|step| change + step * 300 + rng.i64(0..300)));
    }
    times.sort_unstable();
    times.into_iter().enumerate().map(|(number, time)| own_lease(number, time)).collect()
}

fn without_years(lines: &[Line]) -> String {
    let text =
        |line: &Line| format!("{} bng1 radiusd: {}\n", local(line.time, TimeZone::UTC, "%b %e %T"), line.message());
    lines.iter().map(text).collect()
}

fn modified_at(path: String, time: i64) -> String {
    File::open(&path).unwrap().set_modified(UNIX_EPOCH + Duration::from_secs(time as u64)).unwrap();
    path
}

#[test]
fn each_source_of_the_year_dates_a_file_over_new_years_leap_days_and_clock_changes() {
    let redis = Redis::start();
    for seed in 0..48 {
        let rng = &mut Rng::with_seed(seed);
        let name = ["UTC", "Europe/Copenhagen", "America/New_York", "Australia/Sydney"][seed as usize % 4];
        let (zone, start) = (TimeZone::get(name).unwrap(), START + rng.i64(0..2_000) * DAY);
        let days = [1, 30, 200, 364, 800][rng.usize(..5)];
        let lines = over_days(rng, &zone, start, days);
        let spell = |line: &Line| spelled(rng, line.time, &zone, Stamps::WithoutYear, line.message().as_bytes());
        let log: Vec<u8> = lines.iter().flat_map(spell).collect();
        let end = lines[lines.len() - 1].time + rng.i64(0..3 * DAY);
        let mut command = redis.leasedex(&["replay", "--timezone", name]);
        let source = match seed % 3 {
            0 => {
                command.arg(redis.file("radius.log-20200101", log));
                command.args(["--year", &local(lines[0].time, zone, "%Y")]);
                "--year"
            }
            1 => {
                command.arg(redis.file(&local(end, zone, "radius.log-%Y%m%d"), log));
                "the date in the file's name"
            }
            _ => {
                command.arg(modified_at(redis.file("radius.log", log), end));
                "the file's modification time"
            }
        };
        Outcome::of(&mut command).exits(0).says(&format!("Year:   from {source}"));
        assert_eq!(redis.leases(), model::rows(&lines), "seed {seed}");
        redis.clear();
    }
}

#[test]
fn standard_input_takes_its_year_from_the_clock() {
    let (redis, now) = (Redis::start(), Timestamp::now().as_second());
    // Too long to be dated from its start alone.
    let lines: Vec<Line> = (0..4_000).map(|number| own_lease(number, now - (4_000 - number as i64) * 9_000)).collect();
    redis.replay(&without_years(&lines)).says("Year:   from the clock");
    assert_eq!(redis.leases(), model::rows(&lines));
}

#[test]
fn a_year_in_doubt_stops_a_replay_before_it_writes_and_only_warns_a_dry_run() {
    let (redis, log) = (Redis::start(), without_years(&[own_lease(0, START)]));
    let dated = redis.file("radius.log-20110618", &log);
    let copied = modified_at(redis.file("copy.log", &log), START + 46 * DAY);
    redis.run(&["replay", &dated, &copied]).exits(2).says("copy.log").says("46 days after").says("--year");
    let december = redis.file("december.log", without_years(&[own_lease(1, START + 190 * DAY)]));
    redis.run(&["replay", &copied, &december, "--year", "2011"]).exits(2).says("over six months apart");
    let dry_run = redis.run(&["replay", &copied, "--dry-run"]).exits(0).says("a real replay would stop here");
    assert!(dry_run.stdout.contains("ip:10.0.0.0"));
    assert_eq!(redis.command::<usize>(&["DBSIZE"]), 0);
    redis.run(&["replay", &modified_at(copied, START + 45 * DAY)]).exits(0).says("Dates:  2011-06-17 00:00:00");
}

#[test]
fn a_file_that_starts_in_the_repeated_hour_is_refused_unless_it_has_an_offset() {
    let redis = Redis::start();
    for (stamp, stops) in [("Oct 30 02:20:00", true), ("Oct 30 01:59:59", false), ("2011-10-30T02:20:00+01:00", false)]
    {
        let file = redis.file("radius.log", format!("{stamp} bng1 radiusd: {}\n", own_lease(0, 0).message()));
        let replayed = redis
            .run(&["replay", &file, "--year", "2011", "--timezone", "Europe/Copenhagen"])
            .exits(2 * i32::from(stops));
        assert_eq!(replayed.stderr.contains("starts in the hour that repeats"), stops, "{stamp}");
    }
}

#[test]
fn a_file_that_leaves_the_repeated_hour_without_a_step_back_starts_in_its_second_pass() {
    // Copenhagen's clocks turn from 03:00 to 02:00. Another host stays on summer time.
    const TURN: i64 = 1_319_936_400;
    let text = |line: &Line, zone| {
        let stamp = jiff::Timestamp::from_second(line.time).unwrap().in_tz(zone).unwrap().strftime("%b %e %T");
        format!("{stamp} {} radiusd: {}\n", line.host, line.message())
    };
    let lines: Vec<Line> = (-4500..4500)
        .step_by(2)
        .map(|after| Line::new(TURN + after, "10.0.0.1", (after + 4500) as usize / 600, 900))
        .collect();
    let log = |lines: &[Line]| {
        let both =
            |line: &Line| text(line, "Etc/GMT-2").replace("DHCPUSER", "other") + &text(line, "Europe/Copenhagen");
        text(&lines[0], "Europe/Copenhagen") + &lines[1..].iter().map(both).collect::<String>()
    };
    let (redis, settings) = (Redis::start(), ["--year", "2011", "--timezone", "Europe/Copenhagen"]);
    for cut in [-3000, -2, 0, 1020, 3598].map(|after| lines.partition_point(|line| line.time < TURN + after)) {
        let files = [redis.file("radius.log.1", log(&lines[..cut])), redis.file("radius.log", log(&lines[cut..]))];
        redis.run(&[&["replay", &files[1], &files[0]], &settings[..]].concat()).exits(0);
        assert_eq!(redis.leases(), model::rows(&lines), "{cut}");
        redis.clear();
        Outcome::with_input(redis.leasedex(&["replay", "-"]).args(settings), log(&lines[cut..]).as_bytes()).exits(0);
        assert_eq!(redis.leases(), model::rows(&lines[cut..]), "{cut}");
        redis.clear();
    }
    // At the end of a first pass, neither other messages nor a few stray lines show that the hour is over.
    let (first, late) = (&lines[1000..2250], text(&lines[2250], "Etc/GMT-2"));
    for stray in [late.replace("DHCPUSER", "other").repeat(50), late.replace("10.0.0.1", "10.9.9.9").repeat(20)] {
        let file = redis.file("radius.log", log(first) + &stray);
        redis.run(&[&["replay", &file], &settings[..]].concat()).exits(2).says("in which pass");
    }
    // A pause can hide the step back.
    let file = redis.file("radius.log", log(&[&lines[750..1600], &lines[2700..]].concat()));
    redis.run(&[&["replay", &file], &settings[..]].concat()).exits(2).says("in which pass");
}
