//! Lines that are hard to find again, and what the answers say of those that are gone.

use super::following::{followed, gaps, left, rotate};
use crate::support::model::{self, Line, START, utc};
use crate::support::rig::{LOG, Rig, now};
use crate::support::server::Redis;
use crate::support::wait_until;
use std::fs;

#[test]
fn unseen_rotations_into_an_olddir_are_read() {
    let styles = ["create", "create\ncompress\ndelaycompress", "create\ncompress", "copytruncate\ncompress"];
    let rotate_thrice = |rig: &mut Rig, style: &str, folder: &str| {
        for _ in 0..3 {
            rig.log(LOG, 30);
            rotate(rig, &format!("rotate 9\nolddir {folder}\ncreateolddir\n{style}"));
        }
        rig.log(LOG, 30);
    };
    for style in styles {
        let (mut rig, redis) = left(50);
        fs::create_dir(rig.path("bng2")).unwrap();
        rig.append("bng2/radius.log.1", &Line::new(START, "192.0.2.1", 1, 60).text());
        rotate_thrice(&mut rig, style, "old");
        let daemon = rig.follow(&redis);
        rig.caught_up(&redis);
        daemon.unseen(|| rotate_thrice(&mut rig, style, "old"));
        rig.finish(&redis, daemon);
    }
    let (mut rig, redis) = (Rig::new(), Redis::start());
    rig.append(LOG, "");
    rig.follow(&redis).stop();
    rotate_thrice(&mut rig, styles[2], "old");
    rig.finish(&redis, rig.follow(&redis));

    let ((mut rig, redis, daemon), elsewhere) = (followed(50), tempfile::tempdir().unwrap());
    daemon.unseen(|| rotate_thrice(&mut rig, styles[2], elsewhere.path().to_str().unwrap()));
    rig.finish(&redis, daemon);
}

#[test]
fn a_position_under_another_host_name_is_used_only_if_the_files_match_it() {
    for is_same_machine in [true, false] {
        let (mut rig, redis) = (Rig::new(), Redis::start());
        rig.log(LOG, 50);
        rig.set_modified(LOG, now() - 200);
        rig.finish(&redis, rig.follow(&redis));
        let key = "leasedex:{v1}:positions";
        for (field, value) in redis.command::<Vec<(String, String)>>(&["HGETALL", key]) {
            redis.command::<()>(&["HDEL", key, &field]);
            redis.command::<()>(&["HSET", key, &format!("earlier-name {}", field.split_once(' ').unwrap().1), &value]);
        }
        if is_same_machine {
            rig.log(LOG, 30);
            rotate(&rig, "rotate 9\ncreate\ncompress");
            rig.set_modified("radius.log.1.gz", now() - 100);
        } else {
            fs::remove_file(rig.path(LOG)).unwrap();
        }
        rig.log(LOG, 30);
        rig.finish(&redis, rig.follow(&redis));
    }
}

fn verdict(redis: &Redis, address: &str, time: i64) -> String {
    redis.verdict(address, START + time)
}

/// Each host has a pool of its own.
fn address(host: u8) -> String {
    format!("10.0.{host}.1")
}

fn line(time: i64, host: u8, subscriber: usize) -> Line {
    Line { host: format!("bng{host}"), ..Line::new(START + time, &address(host), subscriber, 3600) }
}

#[test]
fn a_short_gap_is_a_hole_for_the_hosts_of_that_log_until_it_is_replayed() {
    for restarts_within_it in [false, true] {
        let (rig, redis) = (Rig::new(), Redis::start());
        let log = |line: Line| {
            rig.append(LOG, &line.text());
            let stop = format!(" {} ", line.time + line.duration);
            let latest = || redis.command::<Option<String>>(&["GET", &format!("ip:{}", line.ip)]);
            wait_until("the line is indexed", || latest().is_some_and(|latest| latest.contains(&stop)));
        };
        redis.replay(&model::text(&[line(0, 3, 3), line(400, 3, 4)]));
        let mut daemon = rig.follow(&redis);
        [line(0, 1, 1), line(10, 2, 2)].into_iter().for_each(log);
        daemon.stop();
        fs::write(rig.path(LOG), "").unwrap();
        daemon = rig.follow(&redis);
        daemon.says("may be gone");
        if restarts_within_it {
            daemon.stop();
            daemon = rig.follow(&redis);
        }
        [line(300, 1, 1), line(310, 2, 2), line(320, 1, 1)].into_iter().for_each(log);
        daemon.stop();
        let verdicts = |time| [1, 2, 3].map(|host| verdict(&redis, &address(host), time));
        assert_eq!(verdicts(200), ["unconfirmed", "unconfirmed", "held"]);
        assert_eq!(verdicts(10), ["held"; 3]);
        assert_eq!(verdicts(315), ["held"; 3]);
        redis.replay(&model::text(&[line(100, 1, 1), line(150, 2, 2)]));
        assert_eq!(verdicts(200), ["held"; 3]);
    }
}

#[test]
fn a_short_forgotten_span_stays_a_hole_when_more_lines_come() {
    let redis = Redis::start();
    redis.replay(&model::text(&[line(0, 1, 1), line(100, 1, 2), line(300, 1, 3)]));
    redis.run(&["forget", "--from", &utc(START + 50), "--to", &utc(START + 250), "--yes"]).exits(0);
    redis.replay(&line(310, 1, 3).text());
    assert_eq!(verdict(&redis, &address(1), 200), "unconfirmed");
}

#[test]
fn a_log_that_starts_in_the_repeated_hour_is_warned_of() {
    let (rig, redis) = (Rig::new(), Redis::start());
    rig.append(LOG, &format!("Oct 30 02:10:00 bng1 radiusd: {}\n", line(0, 1, 1).message()));
    let mut daemon = rig.start(&mut redis.leasedex(&["run", "--year", "2011", "--timezone", "Europe/Berlin", LOG]));
    daemon.says("following");
    assert_eq!(daemon.stop().matches("starts in the hour that repeats").count(), 1);
}

#[test]
fn a_log_that_leaves_the_repeated_hour_at_once_started_in_its_second_pass() {
    let (rig, redis) = (Rig::new(), Redis::start());
    let lines: Vec<Line> = (-5..25).map(|after| Line::new(1_319_940_000 + after, "10.0.0.1", 1, 600)).collect();
    for line in &lines {
        let stamp = jiff::Timestamp::from_second(line.time + 3600).unwrap().strftime("%b %e %T");
        rig.append(LOG, &format!("{stamp} bng1 radiusd: {}\n", line.message()));
    }
    let mut daemon = rig.start(&mut redis.leasedex(&["run", "--year", "2011", "--timezone", "Europe/Berlin", LOG]));
    wait_until("the lines are indexed", || redis.command(&["EXISTS", "ip:10.0.0.1"]));
    assert!(daemon.stop().contains("starts in the second pass"));
    assert_eq!(redis.leases(), model::rows(&lines));
}

#[test]
fn a_file_that_was_rotated_unseen_to_an_unknown_name_is_a_gap() {
    for names in [["radius.log.mon", "radius.log.tue"], ["radius_a.log", "radius_b.log"], ["week-1", "week-2"]] {
        let (mut rig, redis, daemon) = followed(20);
        let mut skipped = 0..0;
        daemon.unseen(|| {
            rig.rename(LOG, names[0]);
            let before = rig.lines.len();
            rig.log(LOG, 20);
            skipped = before..rig.lines.len();
            rig.rename(LOG, names[1]);
            rig.log(LOG, 20);
        });
        rig.lines.drain(skipped);
        let said = rig.stop(&redis, daemon);
        assert!(said.matches("may be gone").count() == 1 && said.contains(names[1]), "{said}");
        assert_eq!(gaps(&redis), 1);
    }
}

#[test]
fn one_rotation_to_an_unknown_name_is_no_gap() {
    let (mut rig, redis, daemon) = followed(20);
    for name in ["radius.log.mon", "radius.log.tue"] {
        daemon.unseen(|| {
            rig.log(LOG, 20);
            rig.append("other.log", &line(0, 1, 1).text());
            rig.append("radius.pid", "7");
            // The new file is made first, so that no time passes between the two.
            rig.log("new", 20);
            rig.rename(LOG, name);
            rig.rename("new", LOG);
        });
        rig.caught_up(&redis);
    }
    rig.finish(&redis, daemon);
}

#[test]
fn a_log_last_seen_empty_and_then_rotated_to_an_unknown_name_has_a_gap() {
    let (mut rig, redis) = (Rig::new(), Redis::start());
    rig.append(LOG, "");
    rig.follow(&redis).stop();
    rig.append(LOG, &line(0, 1, 1).text());
    rig.rename(LOG, "radius.log.mon");
    rig.log(LOG, 20);
    assert!(rig.stop(&redis, rig.follow(&redis)).contains("radius.log.mon"));
    assert_eq!(gaps(&redis), 1);
}

#[test]
fn a_log_made_long_after_the_last_one_left_unseen_has_a_gap() {
    let (mut rig, redis, daemon) = followed(20);
    daemon.unseen(|| {
        fs::remove_file(rig.path(LOG)).unwrap();
        let removed = now();
        wait_until("a file could have come and gone", || now() > removed + 3);
        rig.log(LOG, 20);
    });
    assert!(rig.stop(&redis, daemon).contains("may be gone"));
    assert_eq!(gaps(&redis), 1);
}
