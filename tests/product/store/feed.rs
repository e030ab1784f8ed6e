//! The feed: which events are sent, and how consumers get them.

use crate::support::binary::{Outcome, leasedex};
use crate::support::model::{self, Line, START, utc};
use crate::support::process::Process;
use crate::support::server::Redis;
use crate::support::wait_until;
use serde_json::{Value, json};
use std::collections::BTreeMap;
use std::fs::File;
use std::io::{BufRead, BufReader};
use std::ops::Range;
use std::process::Stdio;

const FEED: &str = "leasedex:{v1}:feed";
const CONSUMERS: &str = "leasedex:{v1}:feed-consumers";

fn send(redis: &Redis, lines: &[Line], settings: &[&str]) {
    let replay = [&["replay", "--feed", "-"], settings].concat();
    Outcome::with_input(&mut redis.leasedex(&replay), model::text(lines).as_bytes()).exits(0);
}

fn line(second: i64, subscriber: usize, duration: i64) -> Line {
    Line::new(START + second, "10.0.0.1", subscriber, duration)
}

fn unseen(redis: &Redis, consumer: &str) -> String {
    redis.run(&["feed", "--consumer", consumer]).exits(0).stdout
}

fn parsed(output: &str) -> Vec<Value> {
    output.lines().map(|line| serde_json::from_str(line).unwrap()).collect()
}

fn seconds(time: &Value) -> i64 {
    time.as_str().unwrap().parse::<jiff::Timestamp>().unwrap().as_second()
}

/// The new events, as `event@time circuit start-stop` in seconds from the start.
fn news(redis: &Redis) -> Vec<String> {
    let brief = |event: &Value| {
        let [time, start, stop] = ["time", "start", "stop"].map(|field| seconds(&event[field]) - START);
        let [kind, circuit] = ["event", "circuit"].map(|field| event[field].as_str().unwrap());
        format!("{kind}@{time} {circuit} {start}-{stop}{}", if event["withdrawn"] == true { " withdrawn" } else { "" })
    };
    parsed(&unseen(redis, "test")).iter().map(brief).collect()
}

/// Adds stand-ins for events, each a bare number, as if sent at that millisecond of 1970.
fn add(redis: &Redis, milliseconds: Range<u64>) {
    let mut commands = redis::pipe();
    milliseconds.for_each(|at| _ = commands.cmd("XADD").arg(FEED).arg(at).arg("json").arg(at));
    commands.exec(&mut redis.connect()).unwrap();
}

fn numbers(range: Range<u64>) -> String {
    range.map(|number| format!("{number}\n")).collect()
}

fn consumers(redis: &Redis) -> Value {
    redis.run(&["feed", "--list", "--format", "json"]).exits(0).json()["consumers"].take()
}

fn wait_for_readers(redis: &Redis, count: usize) {
    let waiting = || redis.command::<String>(&["CLIENT", "LIST"]).matches("cmd=xread").count();
    wait_until("the readers wait for events", || waiting() == count);
}

fn wait_for_output(process: &Process, text: &str) {
    wait_until("the events are printed", || process.stdout().len() >= text.len());
    assert_eq!(process.stdout(), text);
}

#[test]
fn lines_in_order_start_replace_and_release_leases() {
    let lines = [
        line(0, 1, 100),
        line(50, 1, 100),
        line(60, 2, 100),
        line(65, 1, 0),
        line(70, 2, 0),
        line(80, 3, 10),
        line(200, 3, 10),
    ];
    let mut want = vec![
        "started@0 CN-1 0-100",
        "replaced@60 CN-1 0-60",
        "started@60 CN-2 60-160",
        "released@70 CN-2 60-70",
        "started@80 CN-3 80-90",
        "started@200 CN-3 200-210",
    ];
    let redis = Redis::start();
    send(&redis, &lines, &[]);
    assert_eq!(news(&redis), want);
    send(&redis, &lines, &["--feed-renewals"]);
    assert_eq!(unseen(&redis, "test"), "");
    let first = json!({"event": "started", "time": utc(START), "ip": "10.0.0.1", "circuit": "CN-1",
        "start": utc(START), "stop": utc(START + 100), "last_seen": utc(START),
        "service_type": "Internet", "access_type": "DSL", "mac": "02:00:0a:00:00:01",
        "user": null, "node": null, "client_id": null, "open": false});
    assert_eq!(parsed(&unseen(&redis, "other"))[0], first);

    let redis = Redis::start();
    send(&redis, &lines, &["--feed-renewals"]);
    want.insert(1, "renewed@50 CN-1 0-150");
    assert_eq!(news(&redis), want);
}

#[test]
fn late_lines_correct_leases() {
    let redis = Redis::start();
    let after = |lines: &[Line]| {
        send(&redis, lines, &[]);
        news(&redis)
    };
    assert_eq!(after(&[line(100, 1, 300), line(300, 1, 300)]), ["started@100 CN-1 100-400"]);
    assert_eq!(
        after(&[line(200, 2, 20)]),
        ["corrected@200 CN-1 100-200", "started@200 CN-2 200-220", "corrected@200 CN-1 300-600"]
    );
    assert_eq!(after(&[line(50, 1, 300)]), ["corrected@50 CN-1 100-200 withdrawn", "corrected@50 CN-1 50-200"]);
    assert_eq!(after(&[line(0, 3, 10)]), ["started@0 CN-3 0-10"]);
    assert_eq!(after(&[line(5, 3, 0)]), ["corrected@5 CN-3 0-5"]);
    assert_eq!(after(&[line(400, 1, 0)]), ["released@400 CN-1 300-400"]);
    assert_eq!(after(&[line(400, 1, 50)]), ["corrected@400 CN-1 300-450"]);
}

#[test]
fn a_consumer_that_applies_every_event_has_the_leases_whatever_the_order_of_lines() {
    for seed in 0..6 {
        let (redis, mut rng) = (Redis::start(), fastrand::Rng::with_seed(seed));
        let mut lines = model::random_lines(&mut rng, START, 1500, 0, 12);
        let late: Vec<Line> = lines.extract_if(.., |_| seed % 2 == 1 && rng.u8(..10) == 0).collect();
        let mut parts: Vec<&[Line]> = lines.chunks(250).chain([&late[..]]).collect();
        rng.shuffle(&mut parts);
        parts.into_iter().for_each(|part| send(&redis, part, &["--feed-renewals"]));
        let mut mirror = BTreeMap::new();
        for event in parsed(&unseen(&redis, "mirror")) {
            let text = |field: &str| event[field].as_str().unwrap();
            let lease = format!("{} {} {}", text("ip"), text("circuit"), seconds(&event["start"]));
            let key = (lease, ["service_type", "access_type", "mac"].map(text).join(" "));
            let before = match event["withdrawn"] == true {
                true => mirror.remove(&key),
                false => mirror.insert(key, seconds(&event["stop"])),
            };
            let may_be_new = event["withdrawn"] != true && ["started", "corrected"].contains(&text("event"));
            assert!(if before.is_some() { text("event") != "started" } else { may_be_new }, "seed {seed}: {event}");
        }
        let mut rows: Vec<_> = mirror.iter().map(|((lease, rest), stop)| format!("{lease} {stop} {rest}")).collect();
        rows.sort();
        assert_eq!(rows, redis.leases(), "seed {seed}");
    }
}

#[test]
fn a_subscriber_hears_a_followed_file_and_nothing_of_a_backfill() {
    let redis = Redis::start();
    let mut connection = redis.connect();
    let mut subscriber = connection.as_pubsub();
    subscriber.psubscribe("leasedex:feed:*").unwrap();
    subscriber.set_read_timeout(Some(std::time::Duration::from_secs(60))).unwrap();
    redis.replay(&line(0, 9, 100).text());
    assert_eq!(redis.command::<usize>(&["XLEN", FEED]), 0);

    let log = redis.file("radius.log", "");
    let _daemon = Process::start(&mut redis.leasedex(&["run", &log]));
    let mut file = File::options().append(true).open(&log).unwrap();
    let (now, mut heard) = (jiff::Timestamp::now().as_second() - START, String::new());
    let steps = [
        (line(now - 3, 1, 600), &["started"][..]),
        (line(now - 2, 2, 600), &["replaced", "started"]),
        (line(now - 1, 2, 0), &["released"]),
    ];
    for (line, kinds) in steps {
        std::io::Write::write_all(&mut file, line.text().as_bytes()).unwrap();
        for kind in kinds {
            let message = loop {
                match subscriber.get_message() {
                    Err(error) if error.to_string().contains("Interrupted") => {}
                    message => break message.unwrap(),
                }
            };
            assert_eq!(message.get_channel_name(), format!("leasedex:feed:{kind}"));
            heard += &(message.get_payload::<String>().unwrap() + "\n");
        }
    }
    assert_eq!(unseen(&redis, "test"), heard);
}

#[test]
fn consumers_are_independent_and_can_be_listed_and_removed() {
    let redis = Redis::start();
    redis.run(&["feed", "--list"]).exits(1).says("no consumers");
    assert_eq!(unseen(&redis, "a"), "");
    add(&redis, 1000..2000);
    assert_eq!(unseen(&redis, "b"), numbers(1000..2000));
    add(&redis, 2000..6500);
    assert_eq!(unseen(&redis, "c"), numbers(1000..6500));
    add(&redis, 6500..6503);
    assert_eq!(unseen(&redis, "d"), numbers(1000..6503));
    assert_eq!(
        redis.run(&["feed", "--list", "--format", "csv"]).exits(0).stdout,
        "name,lag,oldest_unseen,fell_behind\na,5503,1970-01-01T00:00:01Z,false\n\
         b,4503,1970-01-01T00:00:02Z,false\nc,3,1970-01-01T00:00:06Z,false\nd,0,,false\n"
    );
    assert_eq!(unseen(&redis, "b"), numbers(2000..6503));
    redis.run(&["feed", "--remove", "b"]).exits(0);
    redis.run(&["feed", "--remove", "b"]).exits(1).says("no consumer \"b\"");
    assert_eq!(unseen(&redis, "b"), numbers(1000..6503));
    redis.run(&["feed", "--consumer", ""]).exits(2).says("needs a name");
}

#[test]
fn a_place_does_not_move_past_output_that_was_not_written() {
    let redis = Redis::start();
    add(&redis, 100_000..130_000);
    let mut consumer = redis.leasedex(&["feed", "--consumer", "a"]);
    let unwritable = std::os::unix::net::UnixDatagram::unbound().unwrap();
    let failed = consumer.stdout(std::os::fd::OwnedFd::from(unwritable)).output().unwrap();
    assert_eq!((failed.status.code(), &consumers(&redis)[0]["lag"]), (Some(2), &json!(30_000)));

    // More than a pipe holds, so that it is killed in the middle.
    let mut child = consumer.stdout(Stdio::piped()).spawn().unwrap();
    let mut printed = BufReader::new(child.stdout.take().unwrap()).lines().map(Result::unwrap);
    assert_eq!(printed.nth(700).unwrap(), "100700");
    child.kill().unwrap();
    child.wait().unwrap();
    let next = printed.last().map_or(100_700, |last| last.parse().unwrap()) + 1;
    let rest = unseen(&redis, "a");
    let resumed: u64 = rest[..6].parse().unwrap();
    assert!((next - 500..=next).contains(&resumed), "{resumed} after {next}");
    assert_eq!(rest, numbers(resumed..130_000));
}

#[test]
fn only_a_consumer_that_missed_events_is_told_that_it_fell_behind() {
    let redis = Redis::start();
    unseen(&redis, "before-any");
    add(&redis, 1000..1002);
    unseen(&redis, "missed-one");
    add(&redis, 2000..2001);
    unseen(&redis, "saw-all");
    send(&redis, &[line(0, 1, 100)], &[]);
    redis.run(&["cleanup"]).exits(0);
    let listed = consumers(&redis);
    for (place, fell_behind) in [true, true, false].into_iter().enumerate() {
        assert_eq!((&listed[place]["fell_behind"], &listed[place]["lag"]), (&json!(fell_behind), &json!(1)));
    }
    let kept = unseen(&redis, "new");
    assert_eq!((parsed(&kept).len(), &unseen(&redis, "saw-all")), (1, &kept));
    for consumer in ["before-any", "missed-one"] {
        let told = redis.run(&["feed", "--consumer", consumer]).exits(2).says("fell behind");
        assert_eq!(told.says("up to 1970-01-01T00:00:02Z").stdout, kept);
        assert_eq!(unseen(&redis, consumer), "");
    }

    unseen(&redis, "idle");
    send(&redis, &[line(10, 1, 0)], &[]);
    wait_until("the events expire", || {
        redis.run(&["cleanup", "--feed-keep", "1s"]).exits(0);
        redis.command::<usize>(&["XLEN", FEED]) == 0
    });
    assert_eq!(redis.run(&["feed", "--consumer", "idle"]).exits(2).says("fell behind").stdout, "");
    assert_eq!(unseen(&redis, "idle"), "");
}

#[test]
fn a_stream_that_was_cut_by_hand_is_noticed() {
    let redis = Redis::start();
    add(&redis, 1..3);
    unseen(&redis, "a");
    add(&redis, 3..6);
    redis.command::<()>(&["XTRIM", FEED, "MAXLEN", "1"]);
    assert_eq!(redis.run(&["feed", "--consumer", "a"]).exits(2).says("may have missed").stdout, "5\n");
    redis.command::<()>(&["DEL", FEED]);
    redis.run(&["feed", "--consumer", "a"]).exits(2).says("may have missed");
    assert_eq!(unseen(&redis, "a"), "");
}

#[test]
fn followers_ride_out_lost_connections_and_older_data() {
    let redis = Redis::start();
    add(&redis, 1..3);
    let mut followers = [&["feed", "--consumer", "a", "--follow"][..], &["feed"]]
        .map(|words| Process::start(&mut redis.leasedex(words)));
    let have_printed = |live: &str| {
        wait_for_output(&followers[0], &format!("1\n2\n{live}"));
        wait_for_output(&followers[1], live);
    };
    wait_for_readers(&redis, 2);
    redis.command::<()>(&["CLIENT", "KILL", "TYPE", "normal"]);
    add(&redis, 3..4);
    have_printed("3\n");

    wait_until("the place is stored", || consumers(&redis)[0]["lag"] == 0);
    let mut go_back = redis::pipe();
    go_back.atomic().cmd("CLIENT").arg(&["KILL", "TYPE", "normal"]);
    for key in [FEED, CONSUMERS] {
        go_back.cmd("RESTORE").arg(key).arg(0).arg(redis.command::<Vec<u8>>(&["DUMP", key])).arg("REPLACE");
    }
    add(&redis, 900..901);
    have_printed("3\n900\n");
    // As after a failover to a replica that lags, and whose clock does too.
    go_back.cmd("XADD").arg(FEED).arg(4).arg("json").arg(4).exec(&mut redis.connect()).unwrap();
    followers.iter().for_each(|follower| follower.says("without the newest events"));
    add(&redis, 5..6);
    wait_for_output(&followers[0], "1\n2\n3\n900\n4\n5\n");
    wait_until("the live reader goes on", || followers[1].stdout().ends_with("\n5\n"));
    followers.iter_mut().for_each(|follower| _ = follower.stop());
    assert_eq!(unseen(&redis, "a"), "");
}

#[test]
fn a_redis_that_cannot_store_the_place_makes_no_flood() {
    let redis = Redis::start();
    add(&redis, 1..3);
    redis.command::<()>(&["CONFIG", "SET", "maxmemory", "1"]);
    let follower = Process::start(&mut redis.leasedex(&["feed", "--consumer", "a", "--follow"]));
    follower.says("out of memory");
    assert_eq!(follower.stdout(), "");
    redis.command::<()>(&["CONFIG", "SET", "maxmemory", "0"]);
    wait_for_output(&follower, "1\n2\n");
}

#[test]
fn faults_that_waiting_cannot_mend_are_errors() {
    let redis = Redis::start();
    let nowhere = format!("unix://{}", redis.path("nothing.sock").display());
    Outcome::of(&mut leasedex(&["feed", "--redis", &nowhere])).exits(2).says("cannot be reached");
    redis.command::<()>(&["HSET", CONSUMERS, "a", "nonsense"]);
    redis.run(&["feed", "--consumer", "a", "--follow"]).exits(2).says("--remove");
    redis.command::<()>(&["SET", FEED, "text"]);
    redis.run(&["feed", "--consumer", "b", "--follow"]).exits(2).says("wrong type");
}
