//! A folder of logs, a daemon on them, and the lines that it should have indexed.

use super::expected::{Expected, distinct_lines};
use super::process::Process;
use super::syslog::open_to_append;
use crate::support::model::{self, Line, START};
use crate::support::server::Redis;
use crate::support::wait_until;
use std::fs::{self, File};
use std::io::Write;
use std::path::PathBuf;
use std::process::Command;
use std::time::{Duration, UNIX_EPOCH};
use tempfile::TempDir;

pub const LOG: &str = "radius.log";

pub struct Rig {
    folder: TempDir,
    pub lines: Vec<Line>,
}

pub fn now() -> i64 {
    jiff::Timestamp::now().as_second()
}

impl Rig {
    pub fn new() -> Self {
        Rig { folder: tempfile::tempdir().unwrap(), lines: Vec::new() }
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }

    /// The text of about `count` more lines. The last has an address of its own, which shows when it is in.
    pub fn more(&mut self, count: usize) -> String {
        let (before, next) = (self.lines.len(), |lines: &[Line]| lines.last().map_or(START, |line| line.time + 1));
        let mut rng = fastrand::Rng::with_seed(before as u64);
        self.lines.extend(distinct_lines(&mut rng, next(&self.lines), count - 1, 0, 20));
        self.lines.push(Line::new(next(&self.lines), &format!("10.9.{}.{}", before / 256, before % 256), 1, 60));
        model::text(&self.lines[before..])
    }

    pub fn append(&self, name: &str, text: &str) {
        open_to_append(&self.path(name)).write_all(text.as_bytes()).unwrap();
    }

    pub fn log(&mut self, name: &str, count: usize) {
        let text = self.more(count);
        self.append(name, &text);
    }

    pub fn rename(&self, from: &str, to: &str) {
        fs::rename(self.path(from), self.path(to)).unwrap();
    }

    pub fn copytruncate(&self, copy: &str) {
        fs::copy(self.path(LOG), self.path(copy)).unwrap();
        fs::write(self.path(LOG), "").unwrap();
    }

    pub fn set_modified(&self, name: &str, time: i64) {
        File::open(self.path(name)).unwrap().set_modified(UNIX_EPOCH + Duration::from_secs(time as u64)).unwrap();
    }

    /// Starts `command` in the folder.
    pub fn start(&self, command: &mut Command) -> Process {
        Process::start(command.current_dir(&self.folder))
    }

    /// Returns once the daemon has stored its first position.
    pub fn follow(&self, redis: &Redis) -> Process {
        let daemon = self.start(&mut redis.leasedex(&["run", LOG]));
        daemon.says("following");
        daemon
    }

    #[track_caller]
    pub fn caught_up(&self, redis: &Redis) {
        for line in self.lines.iter().filter(|line| line.ip.starts_with("10.9.")) {
            let is_in = || redis::cmd("EXISTS").arg(format!("ip:{}", line.ip)).query(&mut redis.connect());
            wait_until(&format!("{} is indexed", line.ip), || is_in().unwrap_or(false));
        }
    }

    /// Lets the daemon catch up, stops it, checks the leases, and returns what it said.
    #[track_caller]
    pub fn stop(&self, redis: &Redis, mut daemon: Process) -> String {
        self.caught_up(redis);
        let said = daemon.stop();
        assert_eq!(redis.leases(), model::rows(&self.lines));
        said
    }

    /// As [`Rig::stop`], where every line must have come once and in order, with none reported.
    #[track_caller]
    pub fn finish(&self, redis: &Redis, daemon: Process) -> String {
        let said = self.stop(redis, daemon);
        assert!(!said.contains("gone") && !said.contains("rejected"), "{said}");
        let expected = Expected::of(&self.lines);
        assert_eq!(expected.stored_counters(&mut redis.connect()), expected.counters);
        said
    }
}
