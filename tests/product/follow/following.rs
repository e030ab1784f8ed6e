//! Ways in which a followed log can lose or double lines.

use crate::support::model::Line;
use crate::support::process::Process;
use crate::support::rig::{LOG, Rig, now};
use crate::support::server::Redis;
use crate::support::syslog::{classic, logrotate, open_to_append};
use crate::support::wait_until;
use flate2::write::GzEncoder;
use std::fs::{self, File, Permissions};
use std::io::Write;
use std::os::unix::fs::{MetadataExt, PermissionsExt, symlink};
use std::process::Command;

/// A log with `count` lines, which a daemon has read.
pub fn followed(count: usize) -> (Rig, Redis, Process) {
    let (mut rig, redis) = (Rig::new(), Redis::start());
    rig.log(LOG, count);
    let daemon = rig.follow(&redis);
    rig.caught_up(&redis);
    (rig, redis, daemon)
}

/// The same, with the daemon stopped.
pub fn left(count: usize) -> (Rig, Redis) {
    let (rig, redis, daemon) = followed(count);
    rig.finish(&redis, daemon);
    (rig, redis)
}

pub fn rotate(rig: &Rig, settings: &str) {
    logrotate(&rig.path(""), &format!("{} {{\n{settings}\n}}\n", rig.path(LOG).display()));
}

/// The sum of `gaps` in the stored positions.
pub fn gaps(redis: &Redis) -> u64 {
    let positions: Vec<String> = redis.command(&["HVALS", "leasedex:{v1}:positions"]);
    positions.iter().filter_map(|text| serde_json::from_str::<serde_json::Value>(text).ok()?["gaps"].as_u64()).sum()
}

/// Writes a line up to the middle of its circuit, and returns the rest.
fn write_half(rig: &mut Rig) -> String {
    let line = rig.more(1);
    let (half, rest) = line.split_at(line.find("CN-").unwrap() + 2);
    rig.append(LOG, half);
    rest.into()
}

#[test]
fn several_files_and_globs_are_merged_and_may_appear_later() {
    let (mut rig, redis) = (Rig::new(), Redis::start());
    for name in ["b.log", "a.log", "named", "b.log", "a.log"] {
        rig.log(name, 30);
    }
    let daemon = rig.start(&mut redis.leasedex(&["run", "*.log", "named", "later/radius"]));
    daemon.says("later/radius does not exist");
    for name in ["c.log", "later/radius", "a.log"] {
        rig.caught_up(&redis);
        fs::create_dir_all(rig.path("later")).unwrap();
        rig.log(name, 30);
    }
    rig.finish(&redis, daemon);
}

#[test]
fn a_first_start_reads_old_archives_only_where_a_glob_names_them() {
    for (pattern, is_named) in [("radius.log*", true), (LOG, false)] {
        let (mut rig, redis) = (Rig::new(), Redis::start());
        for name in ["radius.log.10", "radius.log.9", "radius.log.1"] {
            rig.log(name, 30);
            rig.set_modified(name, now() - 100);
        }
        if !is_named {
            rig.lines.clear();
        }
        rig.log(LOG, 10);
        rig.finish(&redis, rig.start(&mut redis.leasedex(&["run", pattern])));
    }
}

#[test]
fn a_symlink_is_repointed_while_running_and_while_down() {
    let (mut rig, redis) = (Rig::new(), Redis::start());
    let point = |rig: &mut Rig, target: &str| {
        rig.log(target, 30);
        symlink(target, rig.path("link")).unwrap();
        rig.rename("link", LOG);
    };
    point(&mut rig, "monday");
    let daemon = rig.follow(&redis);
    daemon.unseen(|| {
        rig.log("monday", 30);
        point(&mut rig, "dhcp-20110617");
    });
    rig.finish(&redis, daemon);
    rig.log("dhcp-20110617", 30);
    point(&mut rig, "dhcp-20110618");
    point(&mut rig, "dhcp-20110619");
    rig.finish(&redis, rig.follow(&redis));
}

#[test]
fn the_writer_goes_on_with_a_renamed_file() {
    let (mut rig, redis, daemon) = followed(50);
    rotate(&rig, "rotate 9\ncreate");
    for name in ["radius.log.1", "radius.log.1", LOG, "radius.log.1", LOG] {
        rig.log(name, 20);
        rig.caught_up(&redis);
    }
    rig.finish(&redis, daemon);
}

#[test]
fn copytruncate_is_seen_though_the_file_has_grown_past_the_old_offset() {
    let (mut rig, redis, daemon) = followed(50);
    for (round, copy) in [(1, "radius.log-20110617"), (2, "radius.log-20110618")] {
        daemon.unseen(|| {
            rig.log(LOG, 20);
            rig.copytruncate(copy);
            rig.log(LOG, 200 * round);
            // The look comes long after the copy.
            rig.set_modified(copy, now() + round as i64 * 100 - 50);
            rig.set_modified(LOG, now() + round as i64 * 100);
        });
        rig.caught_up(&redis);
    }
    rig.finish(&redis, daemon);
}

#[test]
fn copytruncate_leaves_a_hole_of_nul_bytes() {
    let (mut rig, redis) = (Rig::new(), Redis::start());
    let mut writer = File::create(rig.path(LOG)).unwrap();
    let daemon = rig.follow(&redis);
    for _ in 0..3 {
        writer.write_all(rig.more(600).as_bytes()).unwrap();
        rig.caught_up(&redis);
        daemon.unseen(|| {
            writer.write_all(rig.more(20).as_bytes()).unwrap();
            rotate(&rig, "rotate 9\ncopytruncate");
            writer.write_all(rig.more(20).as_bytes()).unwrap();
        });
    }
    assert_eq!(fs::read(rig.path(LOG)).unwrap()[..70_000], [0; 70_000]);
    rig.finish(&redis, daemon);
}

#[test]
fn rotations_while_the_daemon_is_down_are_read_oldest_first() {
    let zstd = "create\ncompress\ncompresscmd zstd\ncompressext .zst\ncompressoptions -q";
    for (settings, rotations) in [("create", 1), ("copytruncate\ncompress", 11), (zstd, 3)] {
        let (mut rig, redis) = left(50);
        for _ in 0..rotations {
            rig.log(LOG, 30);
            rotate(&rig, &format!("rotate 20\n{settings}"));
        }
        rig.log(LOG, 30);
        rig.finish(&redis, rig.follow(&redis));
    }
}

#[test]
fn a_reused_inode_is_another_file() {
    let (mut rig, redis) = left(50);
    rig.log(LOG, 20);
    rig.rename(LOG, "spare");
    fs::copy(rig.path("spare"), rig.path("radius.log.1")).unwrap();
    fs::write(rig.path("spare"), rig.more(200)).unwrap();
    rig.rename("spare", LOG);
    rig.finish(&redis, rig.follow(&redis));
}

#[test]
fn files_with_the_same_first_2_kib_are_told_apart() {
    let (mut rig, redis, banner) = (Rig::new(), Redis::start(), "# a banner line\n".repeat(128));
    let start_file = |rig: &mut Rig, name: &str, count| {
        rig.append(name, &banner);
        rig.log(name, count);
    };
    start_file(&mut rig, "a.log", 50);
    start_file(&mut rig, "b.log", 50);
    rig.finish(&redis, rig.start(&mut redis.leasedex(&["run", "*.log"])));
    for (name, count) in [("a.log", 200), ("b.log", 2)] {
        rig.log(name, 10);
        rig.rename(name, &format!("{name}.1"));
        start_file(&mut rig, name, count);
    }
    rig.finish(&redis, rig.start(&mut redis.leasedex(&["run", "*.log"])));
}

#[test]
fn a_file_starts_empty_or_tiny() {
    let (mut rig, redis) = (Rig::new(), Redis::start());
    rig.append(LOG, "");
    let daemon = rig.follow(&redis);
    daemon.unseen(|| {
        rig.log(LOG, 20);
        rig.copytruncate("radius.log.2");
        rig.set_modified(LOG, now() + 100);
    });
    rig.caught_up(&redis);
    rig.set_modified(LOG, now());
    let line = rig.more(1);
    rig.append(LOG, &line[..3]);
    rig.append(LOG, &line[3..]);
    rig.finish(&redis, daemon);
    rig.rename(LOG, "radius.log.1");
    rig.log(LOG, 1);
    rig.finish(&redis, rig.follow(&redis));
}

#[test]
fn half_a_line_waits_across_a_restart() {
    let (mut rig, redis) = left(20);
    let rest = write_half(&mut rig);
    assert!(!rig.follow(&redis).stop().contains("rejected"));
    rig.append(LOG, &rest);
    rig.finish(&redis, rig.follow(&redis));
}

#[test]
fn half_a_line_is_finished_in_either_file_after_a_rename() {
    for (name, is_down) in [(LOG, false), (LOG, true), ("radius.log.1", false)] {
        let (mut rig, redis, mut daemon) = followed(20);
        let rest = write_half(&mut rig);
        if is_down {
            daemon.stop();
        }
        rotate(&rig, "rotate 9\ncreate");
        rig.append(name, &rest);
        rig.log(LOG, 20);
        rig.finish(&redis, if is_down { rig.follow(&redis) } else { daemon });
    }
}

#[test]
fn half_a_line_is_never_joined_across_copytruncate() {
    let (mut rig, redis, daemon) = followed(20);
    let rest = write_half(&mut rig);
    rig.lines.pop();
    rig.copytruncate("radius.log.1");
    rig.append(LOG, &rest);
    rig.log(LOG, 20);
    let said = rig.stop(&redis, daemon);
    assert_eq!(said.matches("line rejected").count(), 1, "{said}");
}

#[test]
fn a_line_with_no_end_is_rejected_once_also_across_a_restart() {
    let (mut rig, redis, mut daemon) = followed(20);
    rig.append(LOG, &"x".repeat(1 << 20));
    daemon.says("line rejected");
    assert_eq!(daemon.stop().matches("line rejected").count(), 1);
    // It looks like a line, but is only the end of that one.
    rig.append(LOG, &Line::new(rig.lines[0].time, "192.0.2.1", 1, 60).text());
    rig.log(LOG, 20);
    assert!(!rig.stop(&redis, rig.follow(&redis)).contains("rejected"));
}

#[test]
fn a_deleted_file_is_read_to_its_end_and_its_successor_from_the_start() {
    let (mut rig, redis, daemon) = followed(20);
    let mut writer = open_to_append(&rig.path(LOG));
    fs::remove_file(rig.path(LOG)).unwrap();
    daemon.says("does not exist");
    writer.write_all(rig.more(20).as_bytes()).unwrap();
    rig.log(LOG, 50);
    rig.finish(&redis, daemon);
}

#[test]
fn a_folder_that_is_away_for_a_while_is_no_gap() {
    let (mut rig, redis) = (Rig::new(), Redis::start());
    let start = |rig: &Rig| rig.start(&mut redis.leasedex(&["run", "mount/radius.log"]));
    fs::create_dir(rig.path("mount")).unwrap();
    rig.log("mount/radius.log", 20);
    rig.finish(&redis, start(&rig));
    rig.log("mount/radius.log", 20);
    rig.rename("mount", "away");
    let daemon = start(&rig);
    daemon.says("does not exist");
    rig.rename("away", "mount");
    rig.finish(&redis, daemon);
}

#[test]
fn a_file_is_unreadable_for_a_while() {
    let (mut rig, redis) = left(20);
    let set_mode = |rig: &Rig, name, mode| fs::set_permissions(rig.path(name), Permissions::from_mode(mode)).unwrap();
    rig.log(LOG, 20);
    set_mode(&rig, LOG, 0);
    let mut command = redis.leasedex(&["run", LOG]);
    if fs::metadata(rig.path(LOG)).unwrap().uid() == 0 {
        // Root reads anything, unless it gives that right up.
        let (plain, rights) = (command, "-dac_override,-dac_read_search");
        command = Command::new("setpriv");
        command.args(["--bounding-set", rights, "--inh-caps", rights]).arg(plain.get_program()).args(plain.get_args());
        command.envs(plain.get_envs().filter_map(|(name, value)| Some((name, value?))));
    }
    let daemon = rig.start(&mut command);
    daemon.says("Permission denied");
    daemon.unseen(|| {
        rig.rename(LOG, "radius.log.1");
        rig.log(LOG, 20);
    });
    let newest = format!("ip:{}", rig.lines.last().unwrap().ip);
    wait_until("the file that can be read is indexed", || redis.command(&["EXISTS", &newest]));
    set_mode(&rig, "radius.log.1", 0o600);
    let said = rig.stop(&redis, daemon);
    assert!(!said.contains("gone") && said.matches("radius.log.1").count() == 1, "{said}");
}

#[test]
fn lines_that_are_gone_are_reported_once_and_counted() {
    let (mut rig, redis, daemon) = followed(50);
    rig.rename(LOG, "radius.log.1");
    rig.log(LOG, 50);
    rig.caught_up(&redis);
    fs::write(rig.path(LOG), rig.more(10)).unwrap();
    assert_eq!(rig.stop(&redis, daemon).matches("may be gone").count(), 1);
    assert_eq!(gaps(&redis), 1);

    for _ in 0..3 {
        rotate(&rig, "rotate 1\ncreate");
    }
    rig.log(LOG, 10);
    assert_eq!(rig.stop(&redis, rig.follow(&redis)).matches("may be gone").count(), 1);
    rig.finish(&redis, rig.follow(&redis));
    assert_eq!(gaps(&redis), 2);
}

#[test]
fn a_cut_archive_is_reported_once_and_stops_nothing() {
    let (mut rig, redis) = left(50);
    let counted = rig.lines.len();
    rig.append(LOG, &(0..20_000).map(|number| format!("noise {number}\n")).collect::<String>());
    rig.log(LOG, 5);
    rig.lines.truncate(counted);
    rotate(&rig, "rotate 9\ncreate\ncompress");
    let archive = File::options().write(true).open(rig.path("radius.log.1.gz")).unwrap();
    archive.set_len(archive.metadata().unwrap().len() / 2).unwrap();
    rig.log(LOG, 20);
    assert!(rig.stop(&redis, rig.follow(&redis)).contains("radius.log.1.gz cannot be unpacked"));
    rig.finish(&redis, rig.follow(&redis));
    assert_eq!(gaps(&redis), 1);
}

#[test]
fn a_log_in_utf_16_or_gzip_is_followed_as_it_grows() {
    let utf_16 = |text: &str| text.encode_utf16().flat_map(u16::to_le_bytes).collect::<Vec<u8>>();
    let (mut rig, redis) = (Rig::new(), Redis::start());
    let mut wide = open_to_append(&rig.path(LOG));
    wide.write_all(&utf_16("\u{feff}")).unwrap();
    let daemon = rig.follow(&redis);
    for _ in 0..3 {
        daemon.unseen(|| wide.write_all(&utf_16(&rig.more(30))).unwrap());
        rig.caught_up(&redis);
    }
    rig.finish(&redis, daemon);

    let mut packed = GzEncoder::new(open_to_append(&rig.path("live.gz")), Default::default());
    let mut write = |rig: &mut Rig| packed.write_all(rig.more(30).as_bytes()).and_then(|()| packed.flush()).unwrap();
    write(&mut rig);
    let daemon = rig.start(&mut redis.leasedex(&["run", "live.gz"]));
    for _ in 0..2 {
        rig.caught_up(&redis);
        write(&mut rig);
    }
    assert_eq!(rig.finish(&redis, daemon).matches("breaks off").count(), 1);
}

#[test]
fn the_year_turns_over_across_a_restart_and_a_rotation() {
    let (mut rig, redis) = (Rig::new(), Redis::start());
    // 2012-01-01T00:00:00Z
    for (number, time) in [-1, 0, 1].map(|step| 1_325_376_000 + step).into_iter().enumerate() {
        if number == 2 {
            rig.rename(LOG, "radius.log.1");
        }
        rig.lines.push(Line::new(time, &format!("10.9.0.{number}"), 1, 60));
        rig.append(LOG, &classic(&rig.lines[number]));
        rig.finish(&redis, rig.start(&mut redis.leasedex(&["run", "--year", "2011", "--no-zone-check", LOG])));
    }
}
