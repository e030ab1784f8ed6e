//! A Cluster in which a shard has lost writes that it had acknowledged.

use super::client::{Client, browser, parts};
use super::shards::{JOURNAL, Shards};
use crate::daemon::fault::Deployment;
use crate::support::model::{self, Line, START, utc};
use crate::support::process::Process;
use crate::support::{keys, wait_until};
use serde_json::Value;
use std::collections::BTreeSet;

const WARNING: &str = "has lost writes";

/// `step` picks the shard, counted from the one with the journal.
fn recovers(step: usize, has_daemon: bool) {
    let (mut shards, [kept, lost, later]) = (Shards::start(""), parts(400, 150));
    let master = (shards.index_of(JOURNAL) + step) % 3;
    let client = Client::of(shards.nodes[(master + 1) % 3].url());
    let mut follower = has_daemon.then(|| client.follow(&[]));
    let mut index = |part: &[Line]| match &mut follower {
        Some(follower) => follower.log(part),
        None => _ = client.replay(part),
    };
    index(&kept);
    let replica = shards.add_replica(master);
    let mut server = Process::start(&mut client.command("serve --listen 0"));
    let get = browser(&server);
    let is_served_warning = || get("/api/v1/ip/10.0.0.1").contains(WARNING);
    shards.nodes[master].cut_off_replicas();
    index(&lost);
    assert!(!is_served_warning());
    shards.fail_over(master, replica);
    assert!(is_served_warning());
    index(&later);

    let warning = |question: &str| {
        let answer = client.run(&format!("{question} --history --format json")).json();
        answer["warning"].as_str().unwrap_or_default().to_owned()
    };
    for question in ["ip 10.0.0.1", "ip 10.0.0.0/24", "circuit CN-1", "mac 02:00:0a:00:00:01"] {
        assert!(warning(question).contains("verify --repair"), "{question}");
    }
    assert!(is_served_warning());
    client.run("ip 10.0.0.1").says(WARNING);
    client.run("export").says(WARNING);
    client.run("verify").exits(1).says(WARNING);
    assert!(client.run("doctor").exits(1).stdout.contains(WARNING));
    let table = format!("ip,time\n10.0.0.1,{}\n", utc(kept[0].time));
    assert!(client.give("lookup -", &table).says(WARNING).stdout.contains(WARNING));

    client.run("verify --repair").exits(0);
    let all = [kept, lost, later].concat();
    client.replay(&all);
    assert_eq!(warning("ip 10.0.0.1"), "");
    client.run("verify").exits(0);
    assert_eq!(keys::leases(&mut *shards.connect()), model::rows(&all));
    wait_until("the server stops warning", || !is_served_warning());
    server.stop();
    follower.inspect(|follower| follower.daemon.says(WARNING));
}

#[test]
fn answers_warn_of_a_shards_loss_until_a_repair() {
    recovers(1, false);
}

#[test]
fn a_daemon_does_not_carry_a_lease_on_over_the_lost_lines() {
    recovers(2, true);
}

#[test]
fn the_shard_with_the_journal_may_be_the_one() {
    recovers(0, false);
}

#[test]
fn a_daemon_goes_back_to_the_position_that_that_shard_has_left() {
    recovers(0, true);
}

/// A line a minute for 60 addresses. Each changes hands every two hours.
fn two_hours(from_hour: i64) -> Vec<Line> {
    let line = |minute: i64, host| {
        let subscriber = host + 100 * from_hour as usize;
        Line::new(START + from_hour * 3600 + minute * 60, &format!("10.0.0.{host}"), subscriber, 86_400)
    };
    (0..120).flat_map(|minute| (0..60).map(move |host| line(minute, host))).collect()
}

/// The verdicts of all those addresses, each with its reason or the first digits of its subscriber's number.
fn verdicts(client: &Client, hour: i64) -> BTreeSet<String> {
    let table: String = (0..60).map(|host| format!("10.0.0.{host},{}\n", START + hour * 3600 + 30)).collect();
    let rows = client.give("lookup - --format json", &table).json();
    let verdict = |row: &Value| {
        let hundred = || (row["circuit"].as_str().unwrap()[3..].parse::<usize>().unwrap() / 100).to_string();
        format!("{} {}", row["verdict"].as_str().unwrap(), row["reason"].as_str().map_or_else(hundred, String::from))
    };
    rows.as_array().unwrap().iter().map(verdict).collect()
}

#[test]
fn what_a_shard_lost_is_in_doubt_until_the_lines_of_that_time_are_replayed() {
    for writes_on in [false, true] {
        let mut shards = Shards::start("");
        let master = (shards.index_of(JOURNAL) + 1) % 3;
        let client = Client::of(shards.nodes[(master + 1) % 3].url());
        let only = |verdict: &str| BTreeSet::from([verdict.to_owned()]);
        client.replay(&two_hours(0));
        client.replay(&two_hours(2));
        let replica = shards.add_replica(master);
        shards.nodes[master].cut_off_replicas();
        client.replay(&two_hours(4));
        assert_eq!(verdicts(&client, 5), only("held 4"));
        shards.fail_over(master, replica);
        if writes_on {
            // Its stamps cover those that show the loss.
            client.replay(&two_hours(6)).says(WARNING);
        }
        assert_eq!(verdicts(&client, 1), only("unconfirmed lost-writes"));
        assert!(verdicts(&client, 5).iter().all(|verdict| !verdict.starts_with("held")));

        client.run("verify --repair").exits(0).says("They are a hole until");
        client.replay(&two_hours(0));
        assert_eq!(verdicts(&client, 1), only("held 0"));
        let doubted = verdicts(&client, 5);
        // An address that kept its renewals in step shows that it lost none.
        assert!(doubted.contains("unconfirmed hole") && !doubted.contains("held 2"), "{doubted:?}");
        client.replay(&[two_hours(2), two_hours(4), two_hours(6)].concat());
        assert_eq!(verdicts(&client, 5), only("held 4"));
    }
}

#[test]
fn an_import_that_a_shard_lost_covers_no_time() {
    let mut shards = Shards::start("");
    let master = (shards.index_of(JOURNAL) + 1) % 3;
    let client = Client::of(shards.nodes[(master + 1) % 3].url());
    let import = |hour: i64| {
        let (from, to) = (START + hour * 3600, START + hour * 3600 + 7199);
        let rows = (0..60).map(|host| format!("10.0.0.{host},CN-{},{from},{to},Internet,DSL,-\n", hour * 100 + host));
        client.give(&format!("import - --covers-from {from} --covers-to {to}"), &String::from_iter(rows)).exits(0);
    };
    import(0);
    let replica = shards.add_replica(master);
    shards.nodes[master].cut_off_replicas();
    import(2);
    shards.fail_over(master, replica);
    client.run("verify --repair").exits(0).says("imported again");
    assert_eq!(Vec::from_iter(verdicts(&client, 3)), ["held 2", "no-data hole"]);
    import(2);
    assert_eq!(Vec::from_iter(verdicts(&client, 3)), ["held 2"]);
}
