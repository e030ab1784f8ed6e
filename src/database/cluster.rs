//! Sending each command to the Cluster node that has its key.
//!
//! The library's own client cannot be used: it sends a command again after a lost connection, and
//! takes only one slot in a pipeline.

use super::endpoint::{Endpoint, RESPONSE_TIMEOUT};
use super::link::Link;
use super::unavailable::Unavailable;
use anyhow::{Context, Result};
use futures_util::future::try_join_all;
use hashbrown::HashMap;
use redis::aio::MultiplexedConnection;
use redis::cluster_routing::Slot;
use redis::{Arg, Cmd, ConnectionAddr, FromRedisValue, Pipeline, RedisError, Value};
use std::sync::{Arc, LazyLock};
use std::time::{Duration, Instant};
use tokio::sync::Mutex;

pub const SLOTS: u16 = 16384;
const RETRY_PAUSE: Duration = Duration::from_millis(20);
/// How often a walk starts over because slots have moved, before it fails.
const WALK_RESTARTS: u32 = 20;
const WALK_PAUSE: Duration = Duration::from_millis(250);

pub fn slot_of(key: &[u8]) -> u16 {
    // The library hashes a key, but does not show the number.
    static NUMBERS: LazyLock<HashMap<Slot, u16>> =
        LazyLock::new(|| (0..SLOTS).filter_map(|number| Some((Slot::new(number)?, number))).collect());
    NUMBERS[&Slot::for_key(key)]
}

/// Which master has which slots: the first, the last and the master, in order.
#[derive(Debug, Default)]
pub struct Layout(Vec<(u16, u16, ConnectionAddr)>);

impl Layout {
    fn master_of(&self, slot: u16) -> &ConnectionAddr {
        // A slot without a master goes to a neighbour, which will say so.
        &self.0[self.0.partition_point(|&(_, last, _)| last < slot).min(self.0.len() - 1)].2
    }

    pub fn a_slot_of_each_master(&self) -> Vec<u16> {
        let slot = |master| self.0.iter().find(|(.., owner)| *owner == master).map(|&(first, ..)| first);
        self.masters().into_iter().filter_map(slot).collect()
    }

    pub fn slots_of(&self, master: &ConnectionAddr) -> impl Iterator<Item = u16> + Clone {
        self.0.iter().filter(move |(.., owner)| owner == master).flat_map(|&(first, last, _)| first..=last)
    }

    pub fn masters(&self) -> Vec<ConnectionAddr> {
        let mut masters: Vec<_> = self.0.iter().map(|(.., master)| master.clone()).collect();
        masters.sort_by_cached_key(ConnectionAddr::to_string);
        masters.dedup();
        masters
    }
}

/// Where a walk over all the masters stands.
#[derive(Clone, Debug, Default)]
pub struct Walk {
    left: Vec<ConnectionAddr>,
    cursor: u64,
    /// What the masters said of their slots when it began.
    began_with: Option<Vec<String>>,
    restarts: u32,
}

pub struct Cluster {
    endpoint: Endpoint,
    layout: Mutex<Arc<Layout>>,
    nodes: Mutex<Vec<Arc<Link>>>,
    /// A command without a key goes to the node that has this one, so that one clock stamps everything.
    home: &'static str,
}

/// A command on its way: its index in the pipeline, and the node that a slot on the move has sent it to.
type Errand = (usize, Option<ConnectionAddr>);

impl Cluster {
    pub(super) async fn new(endpoint: &Endpoint, link: Link, home: &'static str) -> Result<Self> {
        let seed = link.address.clone();
        let nodes = Mutex::new(vec![Arc::new(link)]);
        let cluster = Cluster { endpoint: endpoint.clone(), layout: Mutex::default(), nodes, home };
        cluster.learn_layout(&seed).await?;
        Ok(cluster)
    }

    pub async fn layout(&self) -> Arc<Layout> {
        self.layout.lock().await.clone()
    }

    async fn learn_layout(&self, from: &ConnectionAddr) -> Result<()> {
        let ranges: Vec<Vec<Value>> = self.query(from, redis::cmd("CLUSTER").arg("SLOTS")).await?;
        let range = |range: &Vec<Value>| {
            let [Value::Int(first), Value::Int(last), Value::Array(master), ..] = &range[..] else { return None };
            let [host, Value::Int(port), ..] = &master[..] else { return None };
            let host = String::from_redis_value_ref(host).unwrap_or_default();
            Some((*first as u16, *last as u16, self.named_by(from, &host, *port as u16)))
        };
        let mut ranges: Vec<_> = ranges.iter().filter_map(range).collect();
        if ranges.is_empty() {
            let advice = "Set it up with `redis-cli --cluster create`";
            return Err(Unavailable::because(format!("Redis at {from} is in a Cluster without slots"), advice));
        }
        ranges.sort_by_key(|&(first, ..)| first);
        let layout = Arc::new(Layout(ranges));
        let masters = layout.masters();
        self.endpoint.known_masters().set(masters.clone());
        let mut current = self.layout.lock().await;
        // Its successor may lack writes, and whoever connects again looks for that.
        if let Some(gone) = current.masters().iter().find(|master| !masters.contains(master)) {
            return Err(Unavailable::because(
                format!("Redis at {gone} is no longer a master of the Cluster"),
                "A command that stops here has to be run again",
            ));
        }
        *current = layout;
        Ok(())
    }

    /// A node leaves out a host that is the same as its own.
    fn named_by(&self, node: &ConnectionAddr, host: &str, port: u16) -> ConnectionAddr {
        match (host, node) {
            ("", ConnectionAddr::Tcp(host, _) | ConnectionAddr::TcpTls { host, .. }) => {
                self.endpoint.address(host, port)
            }
            ("", _) => node.clone(),
            _ => self.endpoint.address(host, port),
        }
    }

    async fn connection(&self, node: &ConnectionAddr) -> Result<MultiplexedConnection> {
        let known = self.nodes.lock().await.iter().find(|link| link.address == *node).cloned();
        if let Some(link) = known {
            return link.connection().await;
        }
        let link = Arc::new(Link::dial(&self.endpoint, node).await?);
        self.nodes.lock().await.push(link.clone());
        link.connection().await
    }

    pub async fn query<T: FromRedisValue>(&self, node: &ConnectionAddr, command: &Cmd) -> Result<T> {
        command.query_async(&mut self.connection(node).await?).await.map_err(|error| Unavailable::at(node, &error))
    }

    /// As on one server, but commands for different nodes run in no order. A command is sent
    /// again only where a node said that it did not run it.
    pub async fn send(&self, commands: &Pipeline) -> Result<Vec<Value>> {
        self.send_or_load(commands, None).await
    }

    /// The same for calls of a script. A node that lacks it is sent `load`.
    pub async fn send_or_load(&self, commands: &Pipeline, load: Option<&Cmd>) -> Result<Vec<Value>> {
        let commands: Vec<&Cmd> = commands.cmd_iter().collect();
        let mut replies = vec![Value::Nil; commands.len()];
        let mut errands: Vec<Errand> = (0..commands.len()).map(|index| (index, None)).collect();
        let mut first_refusal = None;
        while !errands.is_empty() {
            let (mut moved_to, mut refusal) = (None, None);
            for (node, answers) in self.send_once(&commands, std::mem::take(&mut errands)).await? {
                let mut lacks_script = false;
                for (index, reply) in answers {
                    let error: RedisError = match reply {
                        Value::ServerError(error) if error.code() != "WRONGTYPE" => error.into(),
                        reply => {
                            replies[index] = reply;
                            continue;
                        }
                    };
                    let target = error.redirect_node().and_then(|(target, _)| target.rsplit_once(':'));
                    let target = target.and_then(|(host, port)| Some(self.named_by(&node, host, port.parse().ok()?)));
                    let mut asked = None;
                    match error.code() {
                        Some("MOVED") => moved_to = target,
                        Some("ASK") => asked = target,
                        Some("NOSCRIPT") => lacks_script = true,
                        Some("TRYAGAIN") => {}
                        _ => return Err(Unavailable::at(&node, &error)),
                    }
                    errands.push((index, asked));
                    refusal = Some((node.clone(), error));
                }
                if let Some(load) = load.filter(|_| lacks_script) {
                    self.query::<()>(&node, load).await?;
                }
            }
            match (refusal, first_refusal.as_ref().map(Instant::elapsed)) {
                (None, _) => {}
                (Some(_), None) => first_refusal = Some(Instant::now()),
                (Some(_), Some(waited)) if waited < RESPONSE_TIMEOUT => tokio::time::sleep(RETRY_PAUSE).await,
                (Some((node, error)), Some(_)) => return Err(Unavailable::at(node, &error)),
            }
            if let Some(node) = moved_to {
                self.learn_layout(&node).await?;
            }
            errands.sort_by_key(|&(index, _)| index);
        }
        Ok(replies)
    }

    /// Sends each node its share, all at once.
    async fn send_once(
        &self,
        commands: &[&Cmd],
        errands: Vec<Errand>,
    ) -> Result<Vec<(ConnectionAddr, Vec<(usize, Value)>)>> {
        let layout = self.layout().await;
        let mut shares: Vec<(&ConnectionAddr, Pipeline, Vec<Option<usize>>)> = Vec::new();
        for (index, asked) in &errands {
            let key = key_of(commands[*index]).unwrap_or(self.home.as_bytes());
            let node = asked.as_ref().unwrap_or_else(|| layout.master_of(slot_of(key)));
            let share = shares.iter().position(|(other, ..)| *other == node).unwrap_or_else(|| {
                shares.push((node, Pipeline::new(), Vec::new()));
                shares.len() - 1
            });
            let (_, pipeline, indexes) = &mut shares[share];
            if asked.is_some() {
                pipeline.cmd("ASKING");
                indexes.push(None);
            }
            pipeline.add_command(commands[*index].clone());
            indexes.push(Some(*index));
        }
        let mut sends = Vec::new();
        for (node, pipeline, indexes) in shares {
            sends.push(self.send_share(node.clone(), pipeline, indexes));
        }
        try_join_all(sends).await
    }

    async fn send_share(
        &self,
        node: ConnectionAddr,
        pipeline: Pipeline,
        indexes: Vec<Option<usize>>,
    ) -> Result<(ConnectionAddr, Vec<(usize, Value)>)> {
        let replies = self.connection(&node).await?.send_packed_commands(&pipeline, 0, pipeline.len()).await;
        let replies = replies.map_err(|error| Unavailable::at(&node, &error))?;
        Ok((node, indexes.into_iter().zip(replies).filter_map(|(index, reply)| Some((index?, reply))).collect()))
    }

    /// The next keys of a walk, or `None` at its end. `scan` makes the command for a cursor.
    ///
    /// A key can move from a master that is still to come to one that is done. So a walk counts only
    /// if no slot moved meanwhile, and otherwise starts over.
    pub async fn walk(&self, walk: &mut Walk, scan: impl Fn(u64) -> Cmd) -> Result<Option<Vec<Vec<u8>>>> {
        let Some(node) = walk.left.last() else {
            let slots = self.slots_at_rest().await?;
            if slots.is_some() && slots == walk.began_with {
                return Ok(None);
            }
            walk.restarts += 1;
            if walk.restarts > WALK_RESTARTS {
                *walk = Walk::default();
                return Err(Unavailable::because(
                    format!("Redis at {} is moving slots, so its keys cannot all be listed", self.endpoint),
                    "Wait, or end the move with `redis-cli --cluster fix`",
                ));
            }
            match slots {
                Some(_) => walk.left = self.layout().await.masters(),
                None => tokio::time::sleep(WALK_PAUSE).await,
            }
            walk.began_with = slots;
            return Ok(Some(Vec::new()));
        };
        let keys;
        (walk.cursor, keys) = match self.query(node, &scan(walk.cursor)).await {
            Ok(step) => step,
            Err(error) => {
                // The node may never come back, or come back with its keys in another order.
                *walk = Walk::default();
                return Err(error);
            }
        };
        if walk.cursor == 0 {
            walk.left.pop();
        }
        Ok(Some(keys))
    }

    /// Each master's name, epoch and slots by its own word, or `None` while slots are on the move.
    async fn slots_at_rest(&self) -> Result<Option<Vec<String>>> {
        let (masters, mut lines, mut count) = (self.layout().await.masters(), Vec::new(), 0);
        for master in &masters {
            let nodes: String = self.query(master, redis::cmd("CLUSTER").arg("NODES")).await?;
            let own = nodes.lines().find(|line| line.contains("myself")).context("CLUSTER NODES lacks the node")?;
            if own.contains("->-") || own.contains("-<-") {
                return Ok(None);
            }
            let words: Vec<&str> = own.split(' ').collect();
            for range in words.iter().skip(8) {
                let (first, last) = range.split_once('-').unwrap_or((range, range));
                count += last.parse::<u32>()? - first.parse::<u32>()? + 1;
            }
            lines.push([&words[..1], words.get(6..).unwrap_or_default()].concat().join(" "));
        }
        if count != u32::from(SLOTS) {
            self.learn_layout(&masters[0]).await?;
            return Ok(None);
        }
        Ok(Some(lines))
    }
}

fn key_of(command: &Cmd) -> Option<&[u8]> {
    let mut words = command.args_iter().filter_map(|word| if let Arg::Simple(word) = word { Some(word) } else { None });
    match words.next().unwrap_or_default() {
        b"XREAD" | b"XREADGROUP" => words.skip_while(|word| *word != b"STREAMS").nth(1),
        b"XINFO" | b"XGROUP" | b"MEMORY" | b"OBJECT" => words.nth(1),
        b"EVALSHA" => words.nth(2),
        b"SCRIPT" => None,
        _ => words.next(),
    }
}
