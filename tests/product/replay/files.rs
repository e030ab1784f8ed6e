//! Files as they are packed, saved and cut.

use crate::support::binary::Outcome;
use crate::support::model::{self, Line, START};
use crate::support::server::Redis;
use std::process::Command;

const PACKERS: [&str; 4] = ["gzip", "zstd", "xz", "bzip2"];

fn lines(count: usize) -> Vec<Line> {
    model::random_lines(&mut fastrand::Rng::with_seed(1), START, count, 0, 50)
}

fn packed(redis: &Redis, packer: &str, content: impl AsRef<[u8]>) -> Vec<u8> {
    let output = Command::new(packer).args(["-1c", &redis.file("unpacked", content)]).output().unwrap();
    assert!(output.status.success(), "{packer}");
    output.stdout
}

#[test]
fn packed_and_re_encoded_files_are_known_by_content_also_on_standard_input() {
    let (redis, lines) = (Redis::start(), lines(500));
    let (text, halves) = (model::text(&lines), [model::text(&lines[..200]), model::text(&lines[200..])]);
    let windows = format!("\u{feff}{}", text.trim_end().replace('\n', "\r\n"));
    let utf16 = |bytes: fn(u16) -> [u8; 2]| Vec::from_iter(windows.encode_utf16().flat_map(bytes));
    let joined = PACKERS.map(|packer| halves.iter().flat_map(|half| packed(&redis, packer, half)).collect());
    let others = [
        windows.clone().into_bytes(),
        utf16(u16::to_le_bytes),
        utf16(u16::to_be_bytes),
        packed(&redis, "gzip", utf16(u16::to_le_bytes)),
        packed(&redis, "gzip", packed(&redis, "xz", &text)),
    ];
    for (form, bytes) in joined.into_iter().chain(others).enumerate() {
        for name in [&redis.file("radius.log.bz2", &bytes), "-"] {
            Outcome::with_input(&mut redis.leasedex(&["replay", name]), &bytes).exits(0).says("500 read");
            assert_eq!(redis.leases(), model::rows(&lines), "form {form} from {name}");
            redis.clear();
        }
    }
}

#[test]
fn a_cut_archive_is_an_error_that_keeps_its_good_lines_and_the_other_files() {
    let (redis, lines) = (Redis::start(), lines(6_000));
    let other = Line::new(START, "198.51.100.44", 1, 1800);
    for packer in PACKERS {
        let whole = packed(&redis, packer, model::text(&lines));
        let files = [redis.file("cut.log", &whole[..whole.len() * 2 / 3]), redis.file("other.log", other.text())];
        let replayed = redis.replay_files(&files).exits(2).says("1 of 2 files could not be read to the end");
        let after = replayed.stderr.split_once("cut.log past line ").unwrap().1;
        let read: usize = after.split_once(':').unwrap().0.parse().unwrap();
        let kept = read - replayed.stderr.matches("line rejected").count();
        assert!(kept > 1_000, "{packer}");
        let with_other = |lines: &[Line]| model::rows(&[lines, std::slice::from_ref(&other)].concat());
        // The last piece may be too short to show that it was a DHCPUSER line.
        assert!([kept, kept - 1].map(|count| with_other(&lines[..count])).contains(&redis.leases()), "{packer}");

        redis.replay_files(&[redis.file("whole.log", whole)]).exits(0);
        assert_eq!(redis.leases(), with_other(&lines), "{packer}");
        redis.clear();
    }
}

#[test]
fn a_file_that_cannot_be_read_is_named_with_the_cause_and_stops_no_other() {
    let (redis, lines) = (Redis::start(), lines(20));
    let good = redis.file("good.log", model::text(&lines));
    let no_bom = Vec::from_iter(lines[0].text().encode_utf16().flat_map(u16::to_le_bytes));
    let tar = Command::new("tar").arg("-czC").arg(redis.path("")).args(["-f", "-", "good.log"]).output().unwrap();
    let faults = [
        (redis.file("logs.tgz", tar.stdout), "this is a tar archive"),
        (redis.path("missing.log").display().to_string(), "No such file"),
        (redis.path("").display().to_string(), "it is a directory"),
        (redis.file("logs.zip", b"PK\x03\x04\x14\0\0\0"), "this is a zip archive"),
        (redis.file("system.journal", b"LPKSHHRH\0\0"), "this is a systemd journal"),
        (redis.file("wide.log", no_bom), "this looks like UTF-16 without a BOM"),
    ];
    for (file, cause) in faults {
        redis.run(&["replay", &file, &good]).exits(2).says(&format!("cannot read {file}: {cause}"));
        assert_eq!(redis.leases(), model::rows(&lines));
        redis.clear();
    }
    redis.replay_files(&[redis.file("empty.log", "")]).exits(0).says("0 read");
}

#[test]
fn a_year_of_daily_archives_needs_few_descriptors() {
    let (redis, mut files, mut lines) = (Redis::start(), Vec::new(), Vec::new());
    for day in 0..365 {
        lines.push(Line::new(START + day * 86_400, "198.51.100.44", day as usize / 7, 90_000));
        let bytes = zstd::encode_all(lines[day as usize].text().as_bytes(), 1).unwrap();
        files.push(redis.file(&format!("radius.log.{}.zst", 365 - day), bytes));
    }
    let mut command = Command::new("sh");
    command.args(["-c", "ulimit -n 32 && exec \"$@\"", "sh", env!("CARGO_BIN_EXE_leasedex"), "replay"]).args(files);
    Outcome::of(command.args(["--config", "/dev/null", "--redis", &redis.url()])).exits(0).says("365 indexed");
    assert_eq!(redis.leases(), model::rows(&lines));
}

#[test]
fn lines_that_end_in_cr_alone_are_not_passed_over_in_silence() {
    let (redis, log) = (Redis::start(), format!("Jun 17 00:00:00 bng1 radiusd: Ready\n{}", model::text(&lines(3))));
    redis.replay_files(&[redis.file("radius.log-20110618", log.replace('\n', "\r"))]).exits(2).says("end in CR alone");
}
