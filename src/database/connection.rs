//! Finding out what a URL leads to, and sending commands there.

use super::advised::Advised;
use super::cluster::{Cluster, Walk};
use super::endpoint::Endpoint;
use super::link::Link;
use super::sentinel::{Sentinels, Successor};
use super::server::Server;
use super::unavailable::Unavailable;
use anyhow::{Result, bail, ensure};
use redis::{ConnectionAddr, FromRedisValue, Pipeline, Value};
use std::sync::Arc;

/// How many keys one step of a scan looks at: about a millisecond of Redis's time.
const SCAN_STEP: usize = 2000;

#[derive(Clone)]
pub(super) enum Connection {
    Server(Server),
    Cluster(Arc<Cluster>),
}

/// A walk over the keys that match a pattern, a small step at a time. A key that exists throughout
/// is met at least once.
#[derive(Clone, Debug)]
pub struct KeyScan {
    pattern: String,
    /// `None` at the end.
    cursor: Option<u64>,
    walk: Walk,
}

impl KeyScan {
    pub fn new(pattern: String) -> KeyScan {
        KeyScan { pattern, cursor: Some(0), walk: Walk::default() }
    }
}

impl Connection {
    /// On a Cluster, a command without a key goes to the node that has the key `home`.
    pub async fn open(endpoint: &Endpoint, home: &'static str) -> Result<Connection> {
        match endpoint.master_name() {
            Some(name) => Connection::through_sentinels(endpoint, name).await,
            None => Connection::to_any(endpoint, home).await,
        }
    }

    async fn through_sentinels(endpoint: &Endpoint, name: &str) -> Result<Connection> {
        let mut sentinels = Sentinels::new(endpoint, name);
        let (epoch, master) = sentinels.master().await?;
        let link = Link::dial(endpoint, &master).await?;
        if link.hello("role").is_some_and(|role| role != "master") {
            return Err(Unavailable::because(
                format!("Redis at {master} is a replica, though the Sentinels name it as the master"),
                "Wait for the failover",
            ));
        }
        Ok(Connection::Server(Server::new(link, sentinels.watch(epoch, master))))
    }

    async fn to(endpoint: &Endpoint, address: &ConnectionAddr, home: &'static str) -> Result<Connection> {
        let link = Link::dial(endpoint, address).await?;
        match link.hello("mode") {
            Some("cluster") => Ok(Connection::Cluster(Arc::new(Cluster::new(endpoint, link, home).await?))),
            Some("sentinel") => bail!(Advised::new(
                format!("Redis at {address} is a Sentinel"),
                format!("Write redis+sentinel://{endpoint}/NAME")
            )),
            _ => {
                ensure!(endpoint.hosts().len() == 1, "--redis lists several hosts, but {address} is not in a Cluster");
                Ok(Connection::Server(Server::new(link, Successor::default())))
            }
        }
    }

    async fn to_any(endpoint: &Endpoint, home: &'static str) -> Result<Connection> {
        let mut connection = Connection::to(endpoint, &endpoint.hosts()[0], home).await;
        for address in &endpoint.hosts()[1..] {
            if connection.as_ref().is_err_and(|error| error.is::<Unavailable>()) {
                connection = Connection::to(endpoint, address, home).await;
            }
        }
        if connection.is_err() {
            for master in endpoint.known_masters().get().iter().filter(|master| !endpoint.hosts().contains(master)) {
                if let Ok(cluster @ Connection::Cluster(_)) = Connection::to(endpoint, master, home).await {
                    return Ok(cluster);
                }
            }
        }
        connection
    }

    pub async fn send(&self, commands: &Pipeline) -> Result<Vec<Value>> {
        match self {
            Connection::Server(server) => server.send(commands).await,
            Connection::Cluster(cluster) => cluster.send(commands).await,
        }
    }

    /// The next keys of a scan, or `None` at its end.
    pub async fn scan(&self, scan: &mut KeyScan) -> Result<Option<Vec<Vec<u8>>>> {
        let Some(cursor) = scan.cursor else { return Ok(None) };
        let pattern = &scan.pattern;
        let command =
            |cursor: u64| redis::cmd("SCAN").arg(cursor).arg("MATCH").arg(pattern).arg("COUNT").arg(SCAN_STEP).clone();
        match self {
            Connection::Cluster(cluster) => {
                let keys = cluster.walk(&mut scan.walk, command).await?;
                scan.cursor = keys.as_ref().map(|_| 0);
                Ok(keys)
            }
            Connection::Server(server) => {
                let reply = server.send(Pipeline::new().add_command(command(cursor))).await?.pop();
                let (next, keys) = <(u64, _)>::from_redis_value(reply.unwrap_or(Value::Nil))
                    .map_err(|error| Unavailable::at(&server.link.address, &error.into()))?;
                scan.cursor = (next != 0).then_some(next);
                Ok(Some(keys))
            }
        }
    }
}
