//! `run` checks each source's clock apart.

use crate::support::model::{Line, utc};
use crate::support::rig::{LOG, Rig, now};
use crate::support::server::Redis;
use crate::support::wait_until;
use std::time::Duration;

fn line(time: i64, host: &str, address: &str) -> String {
    format!("{} {host} radiusd: {}\n", utc(time), Line::new(time, address, 1, 86_400).message())
}

#[test]
fn the_leases_of_a_source_with_a_wrong_clock_are_unconfirmed_until_they_are_forgotten() {
    let (redis, rig, start) = (Redis::start(), Rig::new(), now());
    rig.append(LOG, &(line(start - 7200, "late", "10.0.1.1") + &line(start, "right", "10.0.2.1")));
    let mut daemon = rig.follow(&redis);
    let sources = || redis.run(&["sources", "--format", "json"]).json();
    wait_until("the clock is found to be wrong", || {
        rig.append(LOG, &(line(now() - 7200, "late", "10.0.1.2") + &line(now(), "right", "10.0.2.2")));
        std::thread::sleep(Duration::from_millis(200));
        sources()[0]["clock_error_seconds"].as_i64().is_some_and(|error| error <= -7200)
    });
    assert_eq!(daemon.stop().matches("the stamps of late lie 2:00 h before").count(), 1);
    assert!(sources()[1]["clock_error_seconds"].as_i64().unwrap().abs() < 60);

    let answer = redis.run(&["ip", "10.0.1.1", "--at", &utc(start - 7199), "--format", "json"]).json();
    assert_eq!(
        [&answer["verdict"], &answer["reason"], &answer["hole"]["source"]],
        ["unconfirmed", "wrong-clock", "late"]
    );
    assert_eq!(redis.verdict("10.0.2.1", start + 1), "held");
    assert!(redis.run(&["doctor"]).exits(1).stdout.contains("the stamps of late lie 2:00 h before"));

    redis.run(&["forget", "--source", "late", "--yes"]).exits(0);
    redis.replay(&(line(start, "late", "10.0.1.1") + &line(start + 2, "late", "10.0.1.2")));
    assert_eq!(redis.verdict("10.0.1.1", start + 1), "held");
}
