//! One circuit for a whole network, whose `hcn:` is therefore long.

use super::client::Client;
use super::node::Node;
use super::shards::{JOURNAL, Shards};
use crate::daemon::fault::Deployment;
use crate::support::keys;
use crate::support::model::{self, Line, START};
use redis::ConnectionLike;

const QUEUE: &str = "leasedex:v1:hcn-removals:relay";
const HOUR: i64 = 3600;

/// Each address has one short lease an hour, for these hours.
fn lines(addresses: usize, hours: std::ops::Range<i64>) -> Vec<Line> {
    let line = |hour: i64, number: usize| {
        let mut line = Line::new(START + hour * HOUR, &format!("10.0.{}.{}", number / 256, number % 256), number, 600);
        line.holder[0] = "relay".into();
        line
    };
    hours.flat_map(|hour| (0..addresses).map(move |number| line(hour, number))).collect()
}

fn length(redis: &mut dyn ConnectionLike, key: &str) -> usize {
    redis::cmd("STRLEN").arg(key).query(redis).unwrap()
}

fn leases_at(client: &Client, hour: i64) -> usize {
    let answer =
        client.run(&format!("circuit relay --at {} --format json", model::utc(START + hour * HOUR + 1))).json();
    answer["leases"].as_array().unwrap().len()
}

#[test]
fn a_cleanup_sends_bytes_in_proportion_to_the_leases() {
    let sent = [1000, 4000].map(|addresses| {
        let node = Node::start("");
        let client = Client::of(node.url());
        client.replay(&lines(addresses, 0..5));
        node.order("CONFIG RESETSTAT");
        client.run("cleanup --retention 2h").exits(0);
        let statistics: String = node.command("INFO stats");
        assert_eq!(keys::leases(&mut node.connect().unwrap()), model::rows(&lines(addresses, 2..5)));
        assert_eq!(node.command::<u8>(&format!("EXISTS {QUEUE}")), 0);
        statistics.lines().find_map(|line| line.strip_prefix("total_net_input_bytes:")?.parse::<u64>().ok()).unwrap()
    });
    assert!(sent[1] < 5 * sent[0], "{sent:?}");
}

#[test]
fn removals_that_a_stopped_cleanup_left_queued_change_no_answer() {
    let node = Node::start("");
    let (client, mut redis) = (Client::of(node.url()), node.connect().unwrap());
    client.replay(&lines(1000, 0..6));
    let whole: String = node.command("GET hcn:relay");
    client.run("cleanup --retention 4h").exits(0);
    // As a cleanup leaves them if it is killed before its rewrite.
    let queued: Vec<&str> = whole.lines().filter(|record| record.contains(&format!(" {START} "))).collect();
    redis::cmd("SET").arg("hcn:relay").arg(&whole).exec(&mut redis).unwrap();
    redis::cmd("SET").arg(QUEUE).arg(format!("\n{}", queued.join("\n"))).exec(&mut redis).unwrap();
    assert_eq!(queued.len(), 1000);
    client.run("verify").exits(0);
    assert_eq!([0, 1].map(|hour| leases_at(&client, hour)), [0, 1000]);

    // These leases come back while their removal is queued.
    client.replay(&lines(10, 0..1));
    assert_eq!(keys::leases(&mut redis), model::rows(&[lines(10, 0..1), lines(1000, 1..6)].concat()));
    assert_eq!(length(&mut redis, QUEUE), 0);
}

#[test]
fn a_history_that_outgrows_a_string_blocks_nothing_and_hides_no_lease() {
    const LIMIT: &str = "proto-max-bulk-len 1mb";
    let (alone, shards) = (Node::start(LIMIT), Shards::start(LIMIT));
    let single: Box<dyn ConnectionLike> = Box::new(alone.connect().unwrap());
    for (nodes, mut redis) in [(std::slice::from_ref(&alone), single), (&shards.nodes, shards.connect())] {
        let client = Client::of(nodes[0].url());
        let too_long = "hcn:relay is as long as Redis allows";
        client.give("replay -", &model::text(&lines(600, 0..40))).says(too_long);
        // These addresses go on to another circuit, so `cn:relay` does not name them either.
        let mut later = lines(600, 40..41);
        later.iter_mut().for_each(|line| line.holder[0] = "other".into());
        client.give("replay -", &model::text(&later));
        let all = client.run("circuit relay --history --format json").json();
        assert_eq!(all["leases"].as_array().unwrap().len(), 600 * 40);
        assert_eq!([36, 38, 39].map(|hour| leases_at(&client, hour)), [600; 3]);
        client.run("verify").exits(1);
        client.run("verify --repair").exits(1).says(too_long);
        client.run("cleanup --retention 36h").exits(0);
        assert_eq!([3, 4, 39].map(|hour| leases_at(&client, hour)), [0, 600, 600]);

        nodes.iter().for_each(|node| node.order("CONFIG SET proto-max-bulk-len 4mb"));
        client.run("verify --repair").exits(0);
        assert_eq!(keys::leases(&mut *redis), model::rows(&[lines(600, 4..40), later].concat()));
        let due: usize = redis::cmd("HGET").arg(&["leasedex:{v1}:hcn-lengths", "relay"]).query(&mut *redis).unwrap();
        assert_eq!(due, length(&mut *redis, "hcn:relay"));
    }
}

#[test]
fn another_writer_finishes_a_journal_that_is_longer_than_a_string() {
    let shards = Shards::start("");
    let client = Client::of(shards.url());
    client.replay(&lines(600, 0..40));
    shards.nodes[shards.index_of("hcn:relay")].order("DEL hcn:relay");
    let order = |line| shards.nodes.iter().for_each(|node| node.order(line));
    let parts = || shards.nodes[shards.index_of(JOURNAL)].command::<Vec<String>>(&format!("KEYS {JOURNAL}:*"));
    order("ACL SETUSER default -append");
    client.run("verify --repair").exits(2).says("rights");
    assert!(parts().len() > 1);
    order("ACL SETUSER default +append");
    client.run("cleanup").exits(0);
    assert_eq!((keys::leases(&mut *shards.connect()), parts()), (model::rows(&lines(600, 0..40)), Vec::new()));
}
