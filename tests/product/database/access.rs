//! Passwords, ACL users, Unix sockets and database numbers.

use super::client::{Client, parts};
use super::commands;
use super::node::{Node, Port};
use crate::support::process::Process;
use crate::support::{keys, model};
use std::collections::HashMap;

const MANUAL: &str = include_str!("../../../docs/redis.md");

/// Runs the manual's `ACL SETUSER` lines under a heading.
pub fn add_users(node: &Node, heading: &str) {
    let section = MANUAL.split("\n## ").find(|section| section.starts_with(heading)).unwrap();
    section.lines().filter(|line| line.starts_with("ACL SETUSER")).for_each(|line| node.order(line));
}

/// Only `CONFIG GET` may have been tried in vain.
pub fn assert_nothing_denied(node: &Node) {
    for entry in node.command::<Vec<HashMap<String, redis::Value>>>("ACL LOG") {
        assert!(format!("{:?}", entry["object"]).contains("config"), "{entry:?}");
    }
}

#[test]
fn the_manuals_users_run_every_command_in_a_numbered_database() {
    let node = Node::start("");
    add_users(&node, "Users");
    let [writer, reader] = ["leasedex", "leasedex-reader"]
        .map(|user| Client::of(format!("redis://{user}:PASSWORD@{}/3", node.port.address())));
    commands::all_work(&writer, &reader);
    assert_nothing_denied(&node);
    let databases: String = node.command("INFO keyspace");
    assert!(databases.contains("db3:") && databases.matches("keys=").count() == 1, "{databases}");

    let [lines] = parts(1, 1);
    reader.give("replay -", &model::text(&lines)).exits(2).says("rights");
}

#[test]
fn a_missing_right_stops_a_replay_before_any_lease_is_written() {
    let node = Node::start("");
    add_users(&node, "Users");
    node.order("ACL SETUSER leasedex -sadd");
    let (client, [lines]) = (Client::of(format!("redis://leasedex:PASSWORD@{}", node.port.address())), parts(50, 5));
    client.give("replay -", &model::text(&lines)).exits(2).says("rights").says("sadd");
    assert!(keys::leases(&mut node.connect().unwrap()).is_empty());
}

#[test]
fn a_unix_socket_takes_a_database_and_a_login() {
    let node = Node::start("");
    add_users(&node, "Users");
    let (url, [lines]) = (format!("unix://{}?db=2", node.path("socket").display()), parts(50, 5));
    Client::of(format!("{url}&user=leasedex&pass=wrong")).run("export").exits(2).says("refused the login");
    Client::of(format!("{url}&user=leasedex&pass=PASSWORD")).replay(&lines);
    let mut database = redis::Client::open(url).unwrap().get_connection().unwrap();
    assert_eq!(keys::leases(&mut database), model::rows(&lines));
    assert_eq!(node.command::<u64>("DBSIZE"), 0);
    Client::of(format!("{}/99", node.url())).run("export").exits(2).says("has no such database");
}

#[test]
fn a_password_comes_from_the_url_or_from_a_file_however_it_was_saved() {
    let node = Node::start("requirepass \"s3cr/t @é\"");
    let (plain, file, [lines]) = (Client::of(node.url()), node.path("password"), parts(50, 5));
    let with = |password: &str| Client::of(format!("redis://:{password}@{}", node.port.address()));
    with("s3cr%2Ft%20%40%C3%A9").replay(&lines);
    let utf16 = "\u{feff}s3cr/t @é\r\n".encode_utf16().flat_map(u16::to_le_bytes).collect();
    for saved in ["s3cr/t @é".into(), "s3cr/t @é \r\r".into(), "\u{feff}s3cr/t @é\r\n".into(), utf16] {
        std::fs::write::<_, Vec<u8>>(&file, saved).unwrap();
        plain.with("PASSWORD_FILE", &file).run("export").exits(0);
    }

    // The daemon waits out other faults.
    for command in ["export", "run -"] {
        for (client, cause) in [
            (plain.clone(), "wants a password"),
            (with("s3cr"), "refused the login"),
            (with("s3cr/t"), "%XX"),
            (plain.with("PASSWORD_FILE", node.path("absent")), "cannot read the Redis password"),
        ] {
            assert!(!client.run(command).exits(2).says(cause).stderr.contains("s3cr"));
        }
    }
}

#[test]
fn a_url_that_cannot_work_says_why() {
    let (node, unused) = (Node::start(""), Port::reserve());
    for (url, cause) in [
        (node.port.address(), "is not a Redis URL"),
        (format!("redis+sentinel://{}", node.port.address()), "is not a Redis URL"),
        (format!("redis://{}", unused.address()), "cannot be reached"),
        (format!("{},{}", node.url(), unused.address()), "is not in a Cluster"),
    ] {
        Client::of(url).run("export").exits(2).says(cause);
    }
}

#[test]
fn doctor_tells_the_cause_from_the_advice() {
    let [locked, newer, damaged] = ["requirepass word", "", ""].map(Node::start);
    newer.order("SET leasedex:format 99");
    damaged.order("SET leasedex:{v1}:state text");
    for (client, cause, advice) in [
        (Client::of(locked.url()), "wants a password", "Give it in --redis or"),
        (Client::of(newer.url()), "format version 99", "Upgrade leasedex"),
        (Client::of(damaged.url()), "is damaged", "Rename or delete it"),
        (Client::of("nonsense"), "is not a Redis URL", "Write redis://"),
        (Client::of(newer.url()).with("PASSWORD_FILE", newer.path("no. 1")), "no. 1: No such file", "Check --redis"),
    ] {
        let report = client.run("doctor --format json").json();
        let last = report.as_array().unwrap().last().unwrap();
        let [finding, advised] = ["finding", "advice"].map(|field| last[field].as_str().unwrap());
        assert!(finding.contains(cause) && !finding.contains(advice) && advised.starts_with(advice), "{last}");
    }
}

#[test]
fn a_server_with_too_many_clients_is_waited_for() {
    let node = Node::start("user reader on >word ~* &* +@all");
    let mut only = node.connect().unwrap();
    let mut allow =
        |clients: u32| redis::cmd("CONFIG").arg(&["SET", "maxclients"]).arg(clients).exec(&mut only).unwrap();
    allow(1);
    let client = Client::of(format!("redis://reader:word@{}", node.port.address()));
    let log = tempfile::NamedTempFile::new().unwrap();
    let daemon = Process::start(client.command("run").arg(log.path()));
    daemon.says("has too many clients");
    allow(100);
    daemon.says("following");
}
