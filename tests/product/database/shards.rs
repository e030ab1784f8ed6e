//! A Cluster of three masters, and what can happen to one.

use super::node::Node;
use crate::daemon::fault::Deployment;
use crate::support::wait_until;
use std::collections::BTreeSet;
use std::ops::Range;
use std::time::Duration;

/// Each write reaches the file before its reply, so a kill loses none. And a slow machine is no failure.
const NODE: &str = "cluster-enabled yes\ncluster-node-timeout 300000\nrepl-diskless-sync-delay 0\n\
    save \"\"\nappendonly yes\nappendfsync no\n";
const SLOTS: [Range<u16>; 3] = [0..5461, 5461..10922, 10922..16384];
pub const JOURNAL: &str = "leasedex:{v1}:journal";

pub struct Shards {
    pub nodes: Vec<Node>,
    /// How many there have been. The three kinds come in turn.
    pub faults: usize,
}

fn id(node: &Node) -> String {
    node.command("CLUSTER MYID")
}

impl Shards {
    pub fn start(settings: &str) -> Self {
        let mut shards = Shards { nodes: Vec::new(), faults: 0 };
        for (epoch, slots) in (1..).zip(SLOTS) {
            let node = Node::start(&format!("{NODE}{settings}"));
            node.order(&slots.fold("CLUSTER ADDSLOTS".into(), |line: String, slot| line + &format!(" {slot}")));
            node.order(&format!("CLUSTER SET-CONFIG-EPOCH {epoch}"));
            shards.add(node);
        }
        shards.settle();
        shards
    }

    fn add(&mut self, node: Node) {
        self.nodes.iter().for_each(|other| other.order(&format!("CLUSTER MEET 127.0.0.1 {}", node.port.number())));
        self.nodes.push(node);
    }

    /// Waits until all nodes serve, and agree on who has which slots since when.
    pub fn settle(&self) {
        let view = |node: &Node| -> BTreeSet<String> {
            let master = |line: &str| {
                let words: Vec<&str> = line.split(' ').collect();
                (words.len() > 8).then(|| format!("{} {:?}", words[0], &words[6..]))
            };
            node.command::<String>("CLUSTER NODES").lines().filter_map(master).collect()
        };
        self.nodes.iter().for_each(|node| node.shows("CLUSTER INFO", "cluster_state:ok"));
        wait_until("the nodes agree", || BTreeSet::from_iter(self.nodes.iter().map(view)).len() == 1);
    }

    pub fn index_of(&self, key: &str) -> usize {
        self.nodes.iter().position(|node| node.try_command::<()>(&format!("EXISTS {key}")).is_ok()).unwrap()
    }

    /// Returns the replica's place.
    pub fn add_replica(&mut self, master: usize) -> usize {
        self.add(Node::start(NODE));
        self.settle();
        let replica = self.nodes.last().unwrap();
        replica.order(&format!("CLUSTER REPLICATE {}", id(&self.nodes[master])));
        replica.shows("INFO replication", "master_link_status:up");
        self.nodes.iter().for_each(|node| node.shows("CLUSTER NODES", "slave"));
        self.nodes.len() - 1
    }

    /// Kills a master for good, and has its replica take over with what it has.
    pub fn fail_over(&mut self, master: usize, replica: usize) {
        self.nodes[master].kill();
        self.nodes[replica].order("CLUSTER FAILOVER TAKEOVER");
        self.nodes.remove(master);
        self.settle();
    }

    /// Moves the slot of `key` to the next master, a key at a time, with a call of `between` before each.
    pub fn move_slot_of(&self, key: &str, mut between: impl FnMut()) {
        let (place, slot) = (self.index_of(key), self.nodes[0].command::<u16>(&format!("CLUSTER KEYSLOT {key}")));
        let [from, to, third] = [0, 1, 2].map(|step| &self.nodes[(place + step) % 3]);
        to.order(&format!("CLUSTER SETSLOT {slot} IMPORTING {}", id(from)));
        from.order(&format!("CLUSTER SETSLOT {slot} MIGRATING {}", id(to)));
        while let Some(key) = from.command::<Vec<String>>(&format!("CLUSTER GETKEYSINSLOT {slot} 1")).pop() {
            between();
            from.order(&format!("MIGRATE 127.0.0.1 {} {key} 0 60000", to.port.number()));
        }
        [to, from, third].iter().for_each(|node| node.order(&format!("CLUSTER SETSLOT {slot} NODE {}", id(to))));
        self.settle();
    }
}

impl Deployment for Shards {
    fn url(&self) -> String {
        self.nodes[0].url()
    }

    fn connect(&self) -> Box<dyn redis::ConnectionLike> {
        let client = redis::cluster::ClusterClient::builder([self.url()]).connection_timeout(Duration::from_secs(60));
        let (client, mut connection) = (client.build().unwrap(), None);
        // A read with a timeout can be interrupted.
        wait_until("the Cluster is reached", || {
            connection = client.get_connection().ok();
            connection.is_some()
        });
        Box::new(connection.unwrap())
    }

    fn disturb(&mut self, rng: &mut fastrand::Rng) -> &'static str {
        let (node, pause) = (rng.usize(..3), Duration::from_millis(rng.u64(..30)));
        self.faults += 1;
        let (key, kind) = match self.faults % 3 {
            0 => {
                self.nodes[node].restart(&[]);
                self.settle();
                return "kill -9 of a node";
            }
            1 => (JOURNAL.into(), "move of the journal's slot"),
            _ => ("count:1:lines".to_owned(), "move of a busy slot"),
        };
        self.move_slot_of(&key, || std::thread::sleep(pause));
        kind
    }
}
