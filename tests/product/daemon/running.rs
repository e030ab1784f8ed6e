//! `run` itself: resuming, stopping, standard input, the dry run, the zone check and its messages.

use crate::support::binary::{Outcome, leasedex};
use crate::support::model::{self, Line};
use crate::support::process::Process;
use crate::support::rig::{LOG, Rig, now};
use crate::support::server::Redis;
use crate::support::syslog::{classic, open_to_append};
use crate::support::wait_until;
use std::fs::File;
use std::io::Write;
use std::os::unix::fs::MetadataExt;
use std::os::unix::net::UnixDatagram;
use std::process::{Command, Stdio};
use std::time::Duration;

const BAD_LINE: &str = "2011-06-17T00:00:00Z bng1 radiusd[7]: DHCPUSER nonsense\n";

#[test]
fn it_resumes_where_it_stopped_and_counts_lines_on() {
    let (mut rig, redis) = (Rig::new(), Redis::start());
    rig.append(LOG, BAD_LINE);
    rig.log(LOG, 50);
    assert!(rig.stop(&redis, rig.follow(&redis)).contains("radius.log:1: line rejected"));
    rig.append(LOG, BAD_LINE);
    let place = format!("radius.log:{}: line rejected", rig.lines.len() + 2);
    rig.log(LOG, 50);
    let said = rig.stop(&redis, rig.follow(&redis));
    assert!(said.contains(&place) && said.matches("rejected").count() == 1, "{said}");
}

#[test]
fn sigterm_finishes_the_batch() {
    let (mut rig, redis) = (Rig::new(), Redis::start());
    rig.lines =
        crate::support::expected::distinct_lines(&mut fastrand::Rng::with_seed(1), model::START, 10_000, 0, 5000);
    rig.append(LOG, &model::text(&rig.lines));
    let mut daemon = rig.start(&mut redis.leasedex(&["run", LOG]));
    wait_until("the batch has begun", || redis.command(&["EXISTS", &format!("ip:{}", rig.lines[0].ip)]));
    daemon.stop();
    assert_eq!(redis.leases(), model::rows(&rig.lines));
}

#[test]
fn standard_input_is_indexed_as_it_comes_and_to_its_end() {
    let (mut rig, redis) = (Rig::new(), Redis::start());
    let mut daemon = Process::start(redis.leasedex(&["run", "-"]).stdin(Stdio::piped()));
    let mut pipe = daemon.child.stdin.take().unwrap();
    pipe.write_all(rig.more(50).as_bytes()).unwrap();
    rig.caught_up(&redis);
    pipe.write_all(rig.more(5000).trim_end().as_bytes()).unwrap();
    drop(pipe);
    daemon.exits(0);
    assert_eq!(redis.leases(), model::rows(&rig.lines));
}

#[test]
fn what_cannot_be_followed_is_refused() {
    let redis = Redis::start();
    redis.run(&["run"]).exits(2).says("no log to follow");
    redis.run(&["run", "-", LOG]).exits(2).says("together with files");
    redis.run(&["run", "[a"]).exits(2).says("not a glob");
}

#[test]
fn a_dry_run_starts_at_the_stored_position_and_only_prints() {
    let (mut rig, redis) = (Rig::new(), Redis::start());
    rig.log(LOG, 50);
    rig.finish(&redis, rig.follow(&redis));
    let before = redis.leases();
    let mut dry_run = rig.start(&mut redis.leasedex(&["run", "--dry-run", LOG]));
    for _ in 0..2 {
        rig.log(LOG, 50);
        wait_until("the writes are printed", || dry_run.stdout().contains(&rig.lines.last().unwrap().ip));
    }
    dry_run.stop();
    assert_eq!(redis.leases(), before);
    let mut client = Command::new("redis-cli");
    Outcome::with_input(client.arg("-s").arg(redis.path("redis.sock")), dry_run.stdout().as_bytes()).exits(0);
    assert_eq!(redis.leases(), model::rows(&rig.lines));

    let alone = Outcome::with_input(&mut leasedex(&["run", "--dry-run", "-"]), rig.lines[0].text().as_bytes());
    assert!(alone.exits(0).says("from nothing").stdout.contains(&format!("ip:{}", rig.lines[0].ip)));
}

/// Adds a line without an offset that is stamped `distance` after it is `written`.
fn log_stamped(rig: &mut Rig, written: i64, distance: i64) {
    rig.lines.push(Line::new(written + distance, &format!("10.9.0.{}", rig.lines.len()), 1, 60));
    rig.append(LOG, &classic(rig.lines.last().unwrap()));
    rig.set_modified(LOG, written);
}

#[test]
fn a_wrong_zone_at_the_start_indexes_nothing() {
    let (mut rig, redis) = (Rig::new(), Redis::start());
    log_stamped(&mut rig, now() - 1000, 7200);
    let said = rig.start(&mut redis.leasedex(&["run", LOG])).exits(2);
    assert!(said.contains("2:00 h after") && said.contains("--timezone"), "{said}");
    assert_eq!(redis.leases(), [""; 0]);
    let unchecked = Redis::start();
    rig.stop(&unchecked, rig.start(&mut unchecked.leasedex(&["run", "--no-zone-check", LOG])));
    rig.lines[0].time -= 7200;
    rig.stop(&redis, rig.start(&mut redis.leasedex(&["run", "--timezone", "+02:00", LOG])));
}

#[test]
fn a_draining_backlog_is_indexed_and_a_steady_distance_is_not() {
    let (mut rig, redis, start) = (Rig::new(), Redis::start(), now() - 100);
    log_stamped(&mut rig, start, -4000);
    let mut daemon = rig.follow(&redis);
    daemon.unseen(|| log_stamped(&mut rig, start + 1, -3600));
    daemon.says("to tell a backlog from a wrong --timezone");
    daemon.unseen(|| log_stamped(&mut rig, start + 20, -3300));
    rig.caught_up(&redis);

    let (indexed, mut written) = (model::rows(&rig.lines), start + 20);
    wait_until("it gives up", || {
        written += 10;
        // Whole, so that the daemon never sees the line with another modification time.
        let (line, mut text) = (Line::new(written - 3600, "192.0.2.1", 1, 60), std::fs::read(rig.path(LOG)).unwrap());
        text.extend(classic(&line).bytes());
        std::fs::write(rig.path("next"), text).unwrap();
        rig.set_modified("next", written);
        rig.rename("next", LOG);
        !daemon.is_running()
    });
    assert!(daemon.exits(2).contains("1:00 h before"));
    assert_eq!(redis.leases(), indexed);
}

/// No setting would mend them, so they are left to the check of each source's clock.
#[test]
fn a_steady_distance_of_stamps_with_an_offset_does_not_stop_the_indexing() {
    let (mut rig, redis, start) = (Rig::new(), Redis::start(), now() - 100);
    let daemon = rig.follow(&redis);
    for step in 0..4 {
        let written = start + step * 10;
        rig.lines.push(Line::new(written - 3600, &format!("10.9.0.{step}"), 1, 60));
        daemon.unseen(|| {
            rig.append(LOG, &rig.lines[step as usize].text());
            rig.set_modified(LOG, written);
        });
        rig.caught_up(&redis);
    }
    assert!(!rig.stop(&redis, daemon).contains("--timezone"));
}

#[test]
fn systemd_hears_of_readiness_the_watchdog_and_stopping() {
    let (mut rig, redis) = (Rig::new(), Redis::start());
    let socket = UnixDatagram::bind(rig.path("notify")).unwrap();
    socket.set_read_timeout(Some(Duration::from_secs(60))).unwrap();
    let next_with = |word: &str| loop {
        let mut buffer = [0; 1024];
        let count = match socket.recv(&mut buffer) {
            Err(error) if error.kind() == std::io::ErrorKind::Interrupted => continue,
            received => received.unwrap(),
        };
        let message = String::from_utf8_lossy(&buffer[..count]).into_owned();
        if message.contains(word) {
            break message;
        }
    };
    rig.log(LOG, 1);
    let mut daemon = rig.start(redis.leasedex(&["run", LOG]).env("NOTIFY_SOCKET", rig.path("notify")));
    assert!(next_with("READY=1").contains("STATUS=1 lines indexed"));
    assert!(!next_with("WATCHDOG=1").contains("READY"));
    redis.command::<()>(&["CONFIG", "SET", "maxmemory", "1"]);
    rig.log(LOG, 1);
    assert!(next_with("STATUS=Waiting").contains("WATCHDOG=1"));
    daemon.signal("TERM");
    next_with("STOPPING=1");
    daemon.exits(0);
}

#[test]
fn a_flood_of_bad_lines_is_counted_in_full_and_reported_in_part() {
    let (mut rig, redis) = (Rig::new(), Redis::start());
    rig.append(LOG, &BAD_LINE.repeat(500));
    rig.log(LOG, 5);
    let said = rig.stop(&redis, rig.follow(&redis));
    assert!(said.matches("line rejected").count() == 20 && said.contains("left out"), "{said}");
    assert_eq!(redis.command::<Vec<u64>>(&["HVALS", "count:86400:rejected"]), [500]);
}

#[test]
fn the_journal_gets_a_priority_with_each_message() {
    let (rig, redis) = (Rig::new(), Redis::start());
    rig.append(LOG, BAD_LINE);
    let journal = open_to_append(&rig.path("journal"));
    let stream = journal.metadata().map(|stream| format!("{}:{}", stream.dev(), stream.ino())).unwrap();
    let mut command = redis.leasedex(&["run", "-"]);
    command.env("JOURNAL_STREAM", stream).stdin(File::open(rig.path(LOG)).unwrap()).stderr(journal);
    assert!(command.status().unwrap().success());
    let said = std::fs::read_to_string(rig.path("journal")).unwrap();
    assert!(said.contains("<4>standard input:1: line rejected") && said.contains("<6>following"), "{said}");
}
