//! The fault test: a daemon follows a log through random rotations, kills and faults of Redis, and
//! must end with the leases, counters and events of an undisturbed run.
//!
//! `FAULTS` sets the number of faults in a round, and `FAULT_SEED` the first round's seed.

use crate::support::binary::leasedex;
use crate::support::expected::{self, Expected};
use crate::support::model::{self, Line, START};
use crate::support::process::Process;
use crate::support::proxied::Proxied;
use crate::support::syslog::{Syslog, classic};
use crate::support::{keys, wait_until};
use fastrand::Rng;
use redis::ConnectionLike;
use std::collections::{BTreeMap, BTreeSet};
use std::fmt::Debug;
use std::thread::{self, sleep};
use std::time::Duration;

/// A Redis of any shape, for [`survives`].
pub trait Deployment {
    /// For `--redis`. It holds through every fault.
    fn url(&self) -> String;
    /// A connection that sees every key. It is asked for once the faults are over.
    fn connect(&self) -> Box<dyn ConnectionLike>;
    /// Does one fault, from which the deployment recovers by itself, and names its kind.
    fn disturb(&mut self, rng: &mut Rng) -> &'static str;
}

#[test]
fn one_redis_with_each_style_of_rotation() {
    let seed = setting("FAULT_SEED", 1);
    thread::scope(|scope| {
        for seed in seed..seed + 3 {
            scope.spawn(move || survives(&mut Proxied::start(), seed, setting("FAULTS", 16)));
        }
    });
}

pub fn setting(variable: &str, default: u64) -> u64 {
    std::env::var(variable).map_or(default, |text| text.parse().expect("a number"))
}

/// One round. The seed also picks how rotated files are named, compressed and placed.
pub fn survives(deployment: &mut dyn Deployment, seed: u64, faults: u64) {
    let mut rng = Rng::with_seed(seed);
    let naming = ["dateext\ndateformat -%Y%m%d-%s", ""][seed as usize % 2];
    let packing = ["nocompress", "compress", "compress\ndelaycompress"][seed as usize % 3];
    let folder = ["", "olddir old\ncreateolddir"][seed as usize / 2 % 2];
    let log = Syslog::new(format!("{naming}\n{packing}\n{folder}"));
    let (url, path) = (deployment.url(), log.path.display().to_string());
    // On the stamps' own day of the year, they could lie a zone's distance from the clock.
    let run = ["run", "--redis", &url, "--year", "2011", "--no-zone-check", &path];
    let start_daemon = || Process::start(&mut leasedex(&run));
    let mut daemon = start_daemon();
    daemon.says("following");
    let mut consumer = Consumer::start(&url);

    let (mut lines, mut done) = (Vec::new(), BTreeMap::<&str, u32>::new());
    thread::scope(|scope| {
        // Dropped by a panic too, which then ends the writer.
        let (_go_on, asked) = std::sync::mpsc::channel::<()>();
        let (mut writer_rng, log, lines) = (rng.fork(), &log, &mut lines);
        scope.spawn(move || {
            while asked.recv_timeout(Duration::from_millis(10)) == Err(std::sync::mpsc::RecvTimeoutError::Timeout) {
                write_some(log, lines, &mut writer_rng);
            }
        });
        let rotate = |rng: &mut Rng| match rng.bool() {
            true => (log.rotate_by_create(), "create").1,
            false => (log.rotate_by_copytruncate(), "copytruncate").1,
        };
        for _ in 0..faults {
            sleep(Duration::from_millis(rng.u64(..200)));
            assert!(daemon.is_running(), "seed {seed}: the daemon gave up");
            let kind = match rng.u8(..10) {
                0..3 => rotate(&mut rng),
                3..6 => {
                    daemon.kill();
                    assert_unharmed(&daemon, seed);
                    let rotations = rng.u8(..4);
                    (0..rotations).for_each(|_| _ = rotate(&mut rng));
                    daemon = start_daemon();
                    if rotations > 0 { "kill -9 of the daemon, and rotations" } else { "kill -9 of the daemon" }
                }
                _ => deployment.disturb(&mut rng),
            };
            *done.entry(kind).or_default() += 1;
            if rng.u8(..3) == 0 {
                consumer.restart();
            }
        }
    });

    // Once this line is in, so is every other.
    lines.push(Line::new(lines.last().map_or(START, |line| line.time + 1), "192.0.2.1", 1, 60));
    log.write(&classic(lines.last().unwrap()), 0);
    let mut redis = deployment.connect();
    wait_until("the last line is indexed", || {
        redis::cmd("EXISTS").arg("ip:192.0.2.1").query(&mut *redis).unwrap_or(false)
    });
    let expected = Expected::of(&lines);
    let is_counted = |redis: &mut dyn ConnectionLike| {
        let last_second = (1, "lines".to_owned(), lines.last().unwrap().time);
        expected.stored_counters(redis).contains_key(&last_second)
    };
    wait_until("the last line is counted", || is_counted(&mut *redis));
    daemon.stop();
    assert_unharmed(&daemon, seed);
    assert_same(&keys::leases(&mut *redis), &model::rows(&lines), "leases", seed);
    let counters = [expected.stored_counters(&mut *redis), expected.counters.clone()].map(Vec::from_iter);
    assert_same(&counters[0], &counters[1], "counters", seed);
    assert_same(&expected::stored_events(&mut *redis), &expected.events, "events in the Stream", seed);
    assert_same(&consumer.finish(), &Vec::from_iter(BTreeSet::from_iter(expected.events.clone())), "consumed", seed);
    println!("seed {seed}: {} lines and {} events came through {done:?}", lines.len(), expected.events.len());
}

/// A few lines, now and then many, some of them twice.
fn write_some(log: &Syslog, lines: &mut Vec<Line>, rng: &mut Rng) {
    let count = if rng.u8(..100) == 0 { 1000 } else { rng.usize(1..8) };
    let start = lines.last().map_or(START, |line| line.time + 1);
    let mut text = String::new();
    for mut line in expected::distinct_lines(rng, start, count, 0, 300) {
        line.host = format!("bng{}", line.ip.len() % 2);
        text += &classic(&line).repeat(if rng.u8(..20) == 0 { 2 } else { 1 });
        lines.push(line);
    }
    log.write(&text, rng.usize(..text.len()));
}

fn assert_unharmed(daemon: &Process, seed: u64) {
    let said = daemon.stderr();
    assert!(!["gone", "rejected", "error:", "panicked"].iter().any(|word| said.contains(word)), "seed {seed}");
}

/// Shows only the first differences.
fn assert_same<T: Ord + Debug>(got: &[T], want: &[T], what: &str, seed: u64) {
    let only = |these: &'_ [T], those: &[T]| {
        format!("{:#?}", these.iter().filter(|item| those.binary_search(item).is_err()).take(5).collect::<Vec<_>>())
    };
    let counts = (got.len(), want.len());
    assert!(got == want, "seed {seed}, {what} {counts:?}: extra {}, missing {}", only(got, want), only(want, got));
}

/// `feed --consumer`, over all its lives.
struct Consumer {
    url: String,
    process: Process,
    seen: BTreeSet<String>,
}

impl Consumer {
    fn start(url: &str) -> Self {
        Consumer { url: url.into(), process: Self::process(url, &["--follow"]), seen: BTreeSet::new() }
    }

    fn process(url: &str, more: &[&str]) -> Process {
        Process::start(leasedex(&["feed", "--redis", url, "--consumer", "billing"]).args(more))
    }

    fn restart(&mut self) {
        self.kill();
        self.process = Self::process(&self.url, &["--follow"]);
    }

    fn kill(&mut self) {
        self.process.kill();
        let output = self.process.stdout();
        self.seen.extend(output.split_inclusive('\n').filter(|line| line.ends_with('\n')).map(expected::event));
    }

    /// Lets it catch up, and returns every event that it printed, once each and sorted.
    fn finish(mut self) -> Vec<String> {
        wait_until("the consumer has caught up", || {
            self.kill();
            self.process = Self::process(&self.url, &[]);
            self.process.child.wait().unwrap().code() != Some(2)
        });
        self.kill();
        self.seen.into_iter().collect()
    }
}
