//! A Cluster in which a shard has lost writes that it had acknowledged.

use super::client::{Client, browser, parts};
use super::shards::{JOURNAL, Shards};
use crate::daemon::fault::Deployment;
use crate::support::model::{self, Line, utc};
use crate::support::process::Process;
use crate::support::{keys, wait_until};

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
    client.replay(&[]);
    assert!(warning("ip 10.0.0.1").contains("now replay"));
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
fn answers_warn_of_a_shards_loss_until_a_repair_and_a_replay() {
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
