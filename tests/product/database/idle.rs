//! Input that is slower than Redis's `timeout`.

use super::client::{Client, parts};
use super::node::Node;
use super::shards::Shards;
use crate::support::{keys, model, wait_until};
use std::io::Write;
use std::process::{Output, Stdio};

/// More than a replay looks at before it connects.
const LINES: usize = 3000;

/// Holds the last line of `input` back until the command has connected, Redis has closed that connection, and `meanwhile` is over.
fn give_late(client: &Client, line: &str, input: &str, node: &mut Node, meanwhile: impl FnOnce(&mut Node)) -> Output {
    let mut command = client.command(line);
    let mut child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
    let (mut pipe, (most, last)) = (child.stdin.take().unwrap(), input.split_at(input.trim_end().rfind('\n').unwrap()));
    pipe.write_all(most.as_bytes()).unwrap();
    // The test's own connections come through the Unix socket.
    let is_connected = || node.command::<String>("CLIENT LIST").contains(" addr=127.0.0.1:");
    wait_until("it has connected", is_connected);
    node.order("CONFIG SET timeout 1");
    wait_until("Redis has closed the connection", || !is_connected());
    node.order("CONFIG SET timeout 0");
    meanwhile(node);
    pipe.write_all(last.as_bytes()).unwrap();
    drop(pipe);
    child.wait_with_output().unwrap()
}

#[test]
fn a_replay_and_a_comparison_outlast_the_timeout() {
    let (mut alone, mut shards, [lines]) = (Node::start(""), Shards::start(""), parts(LINES, 5));
    for node in [&mut alone, &mut shards.nodes[0]] {
        let client = Client::of(node.url());
        let replayed = give_late(&client, "replay -", &model::text(&lines), node, |_| {});
        assert!(replayed.status.success(), "{replayed:?}");
        let table = client.run("export --format csv").exits(0).stdout;
        assert_eq!(table.lines().count(), 1 + model::rows(&lines).len());
        let compared = give_late(&client, "verify -", &table, node, |_| {});
        assert!(compared.status.success(), "{compared:?}");
    }
}

#[test]
fn a_restart_during_the_pause_is_still_a_fault() {
    let (mut node, [lines]) = (Node::start(""), parts(LINES, 5));
    let replayed =
        give_late(&Client::of(node.url()), "replay -", &model::text(&lines), &mut node, |node| node.restart(&[]));
    assert_eq!(replayed.status.code(), Some(2), "{replayed:?}");
    assert!(keys::leases(&mut node.connect().unwrap()).is_empty());
}
