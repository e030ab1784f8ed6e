//! Commands that walk over all addresses.

use super::client::Client;
use super::node::Node;
use super::shards::Shards;
use crate::daemon::fault::Deployment;
use crate::support::model::{Line, START};
use redis::ConnectionLike;

#[test]
fn an_address_that_has_only_a_history_is_found_and_cleaned() {
    let (alone, shards) = (Node::start(""), Shards::start(""));
    let single: Box<dyn ConnectionLike> = Box::new(alone.connect().unwrap());
    for (url, mut redis) in [(alone.url(), single), (shards.url(), shards.connect())] {
        let client = Client::of(url);
        client.replay(&[Line::new(START + 86_400, "192.0.2.1", 1, 600)]);
        let record = format!("CN-2 {START} {} Internet DSL 02:00:0a:00:00:02", START + 600);
        redis::cmd("SET").arg("hip:10.1.2.3").arg(record).exec(&mut *redis).unwrap();
        let answer = client.run("ip 10.0.0.0/8 --history --format json").exits(0).json();
        assert_eq!(answer["leases"][0]["ip"], "10.1.2.3");
        client.run("cleanup --retention 1h").exits(0);
        assert!(!redis::cmd("EXISTS").arg("hip:10.1.2.3").query::<bool>(&mut *redis).unwrap());
    }
}

#[test]
fn a_dry_cleanup_warns_of_a_damaged_bucket_of_macs() {
    let node = Node::start("");
    let client = Client::of(node.url());
    client.replay(&[Line::new(START, "192.0.2.1", 1, 600)]);
    node.order("RPUSH leasedex:v1:macs:7 foreign");
    client.run("cleanup --retention 1h --dry-run").exits(2).says("leasedex:v1:macs:7 is damaged");
}
