//! A year, zone or pass that nobody gave stops a replay where something speaks against it.

use crate::support::binary::Outcome;
use crate::support::model::{self, Line};
use crate::support::server::Redis;
use jiff::Timestamp;
use std::fs::{self, File};
use std::io::Write;
use std::time::{Duration, UNIX_EPOCH};

const HOUR: i64 = 3600;
const BERLIN: &str = "Europe/Berlin";

fn at(text: &str) -> i64 {
    text.parse::<Timestamp>().unwrap().as_second()
}

/// A line every five minutes, each on an address of its own.
fn lines(from: i64, hours: i64, holder: u32) -> Vec<Line> {
    let line =
        |time: i64| Line::new(time, &format!("10.0.{}.{}", time / 300 / 256 % 256, time / 300 % 256), holder as _, 60);
    (from..from + hours * HOUR).step_by(300).map(line).collect()
}

fn stamped(lines: &[Line], host: &str, zone: &str) -> String {
    let stamp = |time| Timestamp::from_second(time).unwrap().in_tz(zone).unwrap().strftime("%b %e %T").to_string();
    lines.iter().map(|line| format!("{} {host} radiusd: {}\n", stamp(line.time), line.message())).collect()
}

struct Folder(tempfile::TempDir);

impl Folder {
    fn new() -> Folder {
        Folder(tempfile::tempdir().unwrap())
    }

    fn write(&self, name: &str, text: &str, modified: i64) {
        let path = self.0.path().join(name);
        match name.ends_with(".gz") {
            true => flate2::write::GzEncoder::new(File::create(&path).unwrap(), Default::default())
                .write_all(text.as_bytes()),
            false => fs::write(&path, text),
        }
        .unwrap();
        File::open(path).unwrap().set_modified(UNIX_EPOCH + Duration::from_secs(modified as u64)).unwrap();
    }

    fn replay(&self, redis: &Redis, arguments: &str) -> Outcome {
        Outcome::of(redis.leasedex(&["replay"]).args(arguments.split(' ')).current_dir(&self.0))
    }
}

#[test]
fn stamps_after_the_modification_time_need_a_zone() {
    let (folder, lines) = (Folder::new(), lines(at("2024-06-03T00:00:00Z"), 300, 1));
    for (name, zone) in [
        ("a.log", "--timezone Europe/Berlin"),
        ("a.log.gz", "--zones bng1=Europe/Berlin"),
        ("b.log", "--zones ./b.*=Europe/Berlin"),
    ] {
        let redis = Redis::start();
        folder.write(name, &stamped(&lines, "bng1", BERLIN), lines.last().unwrap().time);
        folder.replay(&redis, name).exits(2).says("2:00 h after").says("--timezone");
        folder.replay(&redis, &format!("--dry-run {name}")).exits(0).says("would stop");
        assert!(redis.leases().is_empty());
        folder.replay(&redis, &format!("{zone} {name}")).exits(0);
        assert_eq!(redis.leases(), model::rows(&lines));
    }
}

#[test]
fn each_source_in_a_file_is_read_in_its_own_zone() {
    let (redis, folder, start) = (Redis::start(), Folder::new(), at("2024-06-03T00:00:00Z"));
    let lines = [Line::new(start, "10.0.0.1", 1, 60), Line::new(start + 2 * HOUR, "10.0.0.2", 2, 60)];
    folder.write(
        "a.log",
        &(stamped(&lines[..1], "bng1", BERLIN) + &stamped(&lines[1..], "bng2", "UTC")),
        start + 2 * HOUR,
    );
    folder.replay(&redis, "--zones BNG1=Europe/Berlin a.log").exits(0);
    assert_eq!(redis.leases(), model::rows(&lines));
    folder.replay(&redis, "--zones Europe/Berlin a.log").exits(2).says("bng2=Europe/London");
}

#[test]
fn a_leap_day_that_does_not_fit_the_guessed_year_needs_a_year() {
    // The second is too long for its start to show that day.
    for start in ["2024-02-29T12:00:00Z", "2024-02-10T00:00:00Z"] {
        let (redis, folder) = (Redis::start(), Folder::new());
        let lines = lines(at(start), (at("2024-03-02T00:00:00Z") - at(start)) / HOUR, 1);
        folder.write("a.log", &stamped(&lines, "bng1", "UTC"), at("2025-03-05T00:00:00Z"));
        folder.replay(&redis, "a.log").exits(2).says("29 February").says("--year");
        assert!(redis.leases().is_empty());
        folder.replay(&redis, "--year 2024 a.log").exits(0);
        assert_eq!(redis.leases(), model::rows(&lines));
    }
}

#[test]
fn a_guess_does_not_put_other_lines_into_a_time_that_is_covered() {
    let (redis, folder, start) = (Redis::start(), Folder::new(), at("2025-06-03T00:00:00Z"));
    let days = [0, 1, 2].map(|day| lines(start + day * 24 * HOUR, 24, 1));
    for day in [0, 2, 1, 1] {
        folder.write("a.log", &stamped(&days[day], "bng1", "UTC"), start + 72 * HOUR);
        folder.replay(&redis, "a.log").exits(0);
    }
    let old = lines(at("2023-06-04T00:00:00Z"), 5, 2);
    folder.write("copy.log", &stamped(&old, "bng1", "UTC"), start + 72 * HOUR);
    folder.replay(&redis, "--timezone UTC copy.log").exits(2).says("already covers").says("Give --year\n");
    folder.write("next.log", &stamped(&lines(start + 72 * HOUR, 24, 1), "bng1", "America/New_York"), start + 96 * HOUR);
    folder.replay(&redis, "--year 2025 next.log").exits(2).says("Give --timezone\n");
    assert_eq!(redis.leases(), model::rows(&days.concat()));
    folder.write("other.log", &stamped(&lines(start, 5, 1), "bng2", "UTC"), start + 72 * HOUR);
    folder.replay(&redis, "other.log").exits(0);
}

#[test]
fn a_guess_does_not_put_one_file_on_top_of_another_of_its_length() {
    let (folder, start) = (Folder::new(), at("2025-06-03T00:00:00Z"));
    // So busy that a look at its ends sees only a minute.
    let busy =
        |holder| (0..3600).map(move |step| Line::new(start + step, &format!("10.0.0.{}", step % 200), holder, 400));
    let (right, old) = (Vec::from_iter(busy(1)), Vec::from_iter(busy(2)));
    for (name, lines) in [("a.log", &right[..]), ("part.log", &right[600..]), ("old.log", &old), ("old.gz", &old)] {
        folder.write(name, &stamped(lines, "bng1", "UTC"), start + 72 * HOUR);
    }
    let redis = Redis::start();
    for files in ["a.log old.log", "a.log old.gz"] {
        folder.replay(&redis, files).exits(2).says("a.log covers with other lines").says("--year");
    }
    folder.replay(&redis, "a.log part.log").exits(0);
    folder.replay(&redis, "old.log").exits(2).says("already covers");
    assert_eq!(redis.leases(), model::rows(&right));
}

#[test]
fn a_file_that_starts_in_the_repeated_hour_needs_something_to_show_its_pass() {
    let (folder, start) = (Folder::new(), at("2025-10-25T23:00:00Z"));
    let hours = [0, 1, 2, 3].map(|hour| lines(start + hour * HOUR, 1, 1));
    let write =
        |hour: usize, modified| folder.write(&hour.to_string(), &stamped(&hours[hour], "bng1", BERLIN), modified);
    let replay = |redis: &Redis, files| folder.replay(redis, &format!("--year 2025 --timezone {BERLIN} {files}"));
    (0..4).for_each(|hour| write(hour, start + 100 * HOUR));
    for files in ["1", "2", "1 2 3", "0 1 2", "0 1 2 3"] {
        let redis = Redis::start();
        replay(&redis, files).exits(2).says("--repeated-hour");
        assert!(redis.leases().is_empty());
    }
    for commands in [["1 0", "3 2"], ["--repeated-hour first 0 1", "--repeated-hour second 2 3"]] {
        let redis = Redis::start();
        commands.into_iter().for_each(|files| _ = replay(&redis, files).exits(0));
        assert_eq!(redis.leases(), model::rows(&hours.concat()));
    }
    let redis = Redis::start();
    (0..4).for_each(|hour| write(hour, hours[hour].last().unwrap().time));
    ["2", "1", "0 3"].into_iter().for_each(|files| _ = replay(&redis, files).exits(0));
    assert_eq!(redis.leases(), model::rows(&hours.concat()));
}
