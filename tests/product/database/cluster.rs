//! The commands and promises on a Cluster that loses no write.

use super::access::{add_users, assert_nothing_denied};
use super::client::{Client, parts};
use super::commands;
use super::node::Node;
use super::shards::{JOURNAL, Shards};
use super::tls::Authority;
use crate::daemon::fault::{self, Deployment};
use crate::support::model::{self, Line, START};
use crate::support::{keys, wait_until};
use std::thread;

#[test]
fn the_manuals_users_run_every_command_over_tls() {
    let authority = Authority::new();
    let shards = Shards::start(&authority.settings());
    for node in &shards.nodes {
        add_users(node, "Users");
        add_users(node, "Cluster");
    }
    let client = |user, node: &Node| authority.client(format!("rediss://{user}:PASSWORD@{}", node.port.address()));
    commands::all_work(&client("leasedex", &shards.nodes[0]), &client("leasedex-reader", &shards.nodes[2]));
    for node in &shards.nodes {
        assert_nothing_denied(node);
        assert!(!node.command::<Vec<String>>("KEYS *ip:*").is_empty());
    }
}

#[test]
fn the_fault_test_passes_with_nodes_restarted_and_slots_moved() {
    let mut shards = Shards::start("");
    fault::survives(&mut shards, fault::setting("FAULT_SEED", 1), fault::setting("FAULTS", 16));
    assert!(shards.faults >= 3, "this seed leaves out a kind of fault");
    Client::of(shards.url()).run("verify").exits(0);
}

#[test]
fn replays_at_once_take_turns_and_a_reader_sees_whole_addresses() {
    let (shards, parts) = (Shards::start(""), parts::<3>(2000, 1000));
    let client = Client::of(shards.url());
    thread::scope(|scope| {
        let replays = parts.each_ref().map(|part| scope.spawn(|| client.replay(part)));
        while !replays.iter().all(|replay| replay.is_finished()) {
            let answer = client.run("ip 10.0.0.0/24 --history --format json").json();
            let leases = answer["leases"].as_array().unwrap();
            assert!(answer["warning"].is_null() && leases.windows(2).all(|pair| pair[0] != pair[1]), "{answer}");
        }
    });
    assert_eq!(keys::leases(&mut *shards.connect()), model::rows(&parts.concat()));
    client.run("verify").exits(0);
}

#[test]
fn answers_hold_while_a_slot_moves() {
    let (shards, [lines]) = (Shards::start(""), parts(200, 5));
    let client = Client::of(shards.url());
    client.replay(&lines);
    let ask = || client.run("ip 10.0.0.1 --history --format json").exits(0).stdout;
    let before = ask();
    for key in ["hip:10.0.0.1", JOURNAL] {
        shards.move_slot_of(key, || assert_eq!(ask(), before));
    }
    assert_eq!(ask(), before);
}

#[test]
fn a_reader_finishes_the_journal_of_a_writer_that_stopped_halfway() {
    let shards = Shards::start("");
    let client = Client::of(shards.url());
    let lines = [Line::new(START, "10.0.0.1", 1, 600), Line::new(START + 60, "10.0.0.1", 2, 600)];
    client.replay(&lines[..1]);
    shards.nodes.iter().for_each(|node| node.order("ACL SETUSER default -srem"));
    client.give("replay -", &model::text(&lines[1..])).exits(2).says("rights");
    shards.nodes.iter().for_each(|node| node.order("ACL SETUSER default +srem"));
    let has_journal = || shards.nodes[shards.index_of(JOURNAL)].command::<bool>(&format!("EXISTS {JOURNAL}"));
    assert!(has_journal());

    let answer = client.run("ip 10.0.0.1 --history --format json").exits(0).json();
    assert_eq!(answer["leases"].as_array().unwrap().len(), 2);
    assert!(answer["warning"].is_null() && !has_journal());
    assert_eq!(keys::leases(&mut *shards.connect()), model::rows(&lines));
}

#[test]
fn the_daemon_outlives_the_node_in_its_url() {
    let (mut shards, [before, after]) = (Shards::start(""), parts(100, 20));
    let replica = shards.add_replica(0);
    let (dead, mut follower) = (shards.url(), Client::of(shards.url()).follow(&[]));
    follower.log(&before);
    // With no writer at work, the replica gets every write.
    follower.daemon.unseen(|| {
        shards.nodes[0].order("SET {b}mark 1");
        wait_until("the replica has caught up", || {
            !shards.nodes[replica].command::<Vec<String>>("KEYS *mark").is_empty()
        });
        shards.fail_over(0, replica);
    });
    follower.client = Client::of(format!("{dead},{}", shards.nodes[0].port.address()));
    follower.log(&after);
    follower.daemon.stop();
    assert_eq!(keys::leases(&mut *shards.connect()), model::rows(&[before, after].concat()));
}

#[test]
fn doctor_blames_only_the_master_that_has_the_fault() {
    let shards = Shards::start("");
    for node in &shards.nodes {
        node.order("CONFIG SET appendonly yes");
    }
    for node in &shards.nodes {
        ["maxmemory-policy allkeys-lru", "appendonly no"]
            .iter()
            .for_each(|fault| node.order(&format!("CONFIG SET {fault}")));
        let findings = Client::of(shards.url()).run("doctor --format json").exits(1).json();
        let problems = findings.as_array().unwrap().iter().filter(|finding| finding["state"] == "problem");
        let is_named =
            |problem: &serde_json::Value| problem["finding"].as_str().unwrap().contains(&node.port.address());
        assert_eq!(Vec::from_iter(problems.map(is_named)), [true; 2], "{findings}");
        ["maxmemory-policy noeviction", "appendonly yes"]
            .iter()
            .for_each(|cure| node.order(&format!("CONFIG SET {cure}")));
    }
}

#[test]
fn a_cluster_without_slots_says_how_to_set_it_up() {
    let node = Node::start("cluster-enabled yes");
    Client::of(node.url()).run("export").exits(2).says("--cluster create");
    Client::of(format!("{}/1", node.url())).run("export").exits(2).says("has no such database");
}
