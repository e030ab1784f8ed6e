//! A master and a replica behind Sentinels.

use super::access::add_users;
use super::client::{Client, parts};
use super::node::{Node, Port};
use super::tls::Authority;
use crate::daemon::fault::{self, Deployment};
use crate::support::{keys, model, wait_until};
use std::time::Duration;

const NODE: &str = "save \"\"\nrepl-diskless-sync-delay 0\n";
/// So long that a slow machine never sets off a failover, or ends one.
const PATIENT: &str = "sentinel down-after-milliseconds leases 300000\nsentinel failover-timeout leases 300000\n";

fn sentinel_of(master: &Node, settings: &str) -> Node {
    Node::start(&format!("sentinel monitor leases 127.0.0.1 {} 1\n{PATIENT}{settings}", master.port.number()))
}

struct Watched {
    master: Node,
    replica: Node,
    sentinel: Node,
    /// It hears of no failover, and so always names the first master.
    deaf: Node,
    /// A Sentinel that is down.
    down: Port,
    /// How many there have been. The two kinds come in turn.
    faults: usize,
}

impl Watched {
    fn start() -> Self {
        let [master, replica] = [(); 2].map(|()| Node::start(&format!("{NODE}user deaf on >word +ping")));
        replica.order(&format!("REPLICAOF 127.0.0.1 {}", master.port.number()));
        replica.shows("INFO replication", "master_link_status:up");
        let deaf = sentinel_of(&master, "sentinel auth-user leases deaf\nsentinel auth-pass leases word");
        Watched { sentinel: sentinel_of(&master, ""), master, replica, deaf, down: Port::reserve(), faults: 0 }
    }

    /// Waits until the replica has all that the master has now.
    fn replicate(&self) {
        let mark = fastrand::u64(..);
        self.master.order(&format!("SET mark {mark}"));
        wait_until("the replica has caught up", || self.replica.try_command("GET mark").ok() == Some(mark));
    }

    fn order_failover(&self) {
        wait_until("a failover starts", || self.sentinel.try_command::<()>("SENTINEL FAILOVER leases").is_ok());
    }

    fn await_promotion(&mut self) {
        let named = || self.sentinel.command::<(String, u16)>("SENTINEL GET-MASTER-ADDR-BY-NAME leases").1;
        wait_until("the replica is promoted", || named() == self.replica.port.number());
        std::mem::swap(&mut self.master, &mut self.replica);
    }

    /// Makes the old master a replica, sooner than the Sentinel would.
    fn rejoin(&mut self) {
        self.replica.restart(&["--replicaof", "127.0.0.1", &self.master.port.number().to_string()]);
        self.replicate();
        self.sentinel.shows("INFO sentinel", &format!("address={}", self.master.port.address()));
    }
}

impl Deployment for Watched {
    fn url(&self) -> String {
        let [deaf, sentinel] = [&self.deaf, &self.sentinel].map(|node| node.port.address());
        format!("redis+sentinel://{},{deaf},{sentinel}/leases", self.down.address())
    }

    fn connect(&self) -> Box<dyn redis::ConnectionLike> {
        Box::new(self.master.connect().unwrap())
    }

    fn disturb(&mut self, rng: &mut fastrand::Rng) -> &'static str {
        self.replicate();
        self.faults += 1;
        let kills = self.faults % 2 == 1;
        if kills {
            self.master.cut_off_replicas();
            std::thread::sleep(Duration::from_millis(rng.u64(..200)));
            self.master.kill();
        }
        self.order_failover();
        self.await_promotion();
        self.rejoin();
        if kills { "failover to a replica that lags" } else { "failover from a live master" }
    }
}

#[test]
fn the_fault_test_passes_through_failovers() {
    let mut watched = Watched::start();
    fault::survives(&mut watched, fault::setting("FAULT_SEED", 1), fault::setting("FAULTS", 12));
    assert!(watched.faults >= 2, "this seed leaves out a kind of fault");
}

#[test]
fn the_daemon_reads_again_what_the_new_master_lacks() {
    let (mut watched, [replicated, lost, later]) = (Watched::start(), parts(100, 20));
    let mut follower = Client::of(watched.url()).follow(&[]);
    follower.log(&replicated);
    watched.replicate();
    wait_until("the Sentinel has heard from the replica", || {
        format!("{:?}", watched.sentinel.command::<Vec<Vec<String>>>("SENTINEL REPLICAS leases")).contains("\"ok\"")
    });
    watched.master.cut_off_replicas();
    follower.log(&lost);
    assert_eq!(keys::leases(&mut watched.replica.connect().unwrap()), model::rows(&replicated));

    watched.master.kill();
    watched.sentinel.order("SENTINEL SET leases down-after-milliseconds 5000");
    watched.await_promotion();
    follower.daemon.says("does not have the last commit");
    follower.log(&later);
    follower.daemon.stop();
    assert_eq!(keys::leases(&mut *watched.connect()), model::rows(&[replicated, lost, later].concat()));
}

#[test]
fn the_daemon_leaves_an_old_master_that_still_takes_writes() {
    let (mut watched, [before, after]) = (Watched::start(), parts(100, 20));
    let mut follower = Client::of(watched.url()).follow(&[]);
    follower.log(&before);
    watched.replicate();
    watched.master.order("ACL SETUSER default -slaveof -replicaof");
    watched.order_failover();
    watched.await_promotion();
    follower.daemon.says("is no longer the master");
    follower.client = Client::of(watched.master.url());
    follower.log(&after);
    follower.daemon.stop();
    assert_eq!(keys::leases(&mut *watched.connect()), model::rows(&[before, after].concat()));
}

#[test]
fn sentinels_may_have_tls_and_a_password_of_their_own() {
    let (authority, [lines]) = (Authority::new(), parts(10, 5));
    let master = Node::start(&format!("{}requirepass first", authority.settings()));
    let sentinel = |password| sentinel_of(&master, &format!("{}requirepass {password}", authority.settings()));
    let client = |sentinel: &Node, database| {
        authority.client(format!("rediss+sentinel://:first@{}/leases/{database}", sentinel.port.address()))
    };
    let (alike, own) = (sentinel("first"), sentinel("second"));
    client(&alike, 1).replay(&lines);
    client(&alike, 0).run("export").exits(1);
    client(&own, 1).run("export").exits(2).says("--redis-sentinel-password-file");
    std::fs::write(own.path("password"), "second\n").unwrap();
    client(&own, 1).with("SENTINEL_PASSWORD_FILE", own.path("password")).run("export").exits(0);
}

#[test]
fn a_wrong_name_or_scheme_says_what_to_write() {
    let master = Node::start("");
    let sentinel = sentinel_of(&master, "");
    let through = |node: &Node| Client::of(format!("redis+sentinel://{}/other", node.port.address()));
    through(&sentinel).run("export").exits(2).says("knows a master named other");
    through(&master).run("export").exits(2).says("is not a Sentinel");
    Client::of(sentinel.url()).run("export").exits(2).says("Write redis+sentinel://");
}

#[test]
fn sentinels_may_have_a_user_of_their_own() {
    let (master, [lines]) = (Node::start(""), parts(10, 5));
    let sentinel = sentinel_of(&master, "");
    add_users(&sentinel, "Sentinel");
    sentinel.order("ACL SETUSER default off");
    std::fs::write(master.path("password"), "PASSWORD\n").unwrap();
    let client = Client::of(format!("redis+sentinel://{}/leases", sentinel.port.address()))
        .with("SENTINEL_PASSWORD_FILE", master.path("password"));
    client.run("export").exits(2).says("--redis-sentinel-user");
    client.with("SENTINEL_USER", "watcher").replay(&lines);
    assert_eq!(keys::leases(&mut master.connect().unwrap()), model::rows(&lines));
}
