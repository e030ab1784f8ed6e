//! Reaching Redis, and reading from it.

pub(super) mod cluster;
mod endpoint;
mod sentinel;

pub(super) use endpoint::RESPONSE_TIMEOUT;
pub use endpoint::{Endpoint, KnownMasters, Unavailable};

use super::command::{Found, Read};
use super::keys;
use anyhow::{Result, bail, ensure};
use cluster::Cluster;
use redis::aio::MultiplexedConnection;
use redis::{Cmd, ConnectionAddr, FromRedisValue, Pipeline, Value};
use sentinel::{Sentinels, Successor};
use std::collections::HashMap;
use std::sync::Arc;

const MANY_STRINGS: usize = 256;

/// One connection, which clones share. After an [`Unavailable`] error, connect again.
#[derive(Clone)]
pub struct Store {
    endpoint: Endpoint,
    link: Link,
}

#[derive(Clone)]
enum Link {
    Server(Server),
    Cluster(Arc<Cluster>),
}

#[derive(Clone)]
struct Server {
    address: Arc<ConnectionAddr>,
    connection: MultiplexedConnection,
    successor: Successor,
}

impl Server {
    /// Also returns what `HELLO` says, which every user may ask.
    async fn dial(endpoint: &Endpoint, address: &ConnectionAddr) -> Result<(Server, HashMap<String, String>)> {
        let mut connection = endpoint.dial(address).await?;
        let hello: HashMap<String, Value> = match redis::cmd("HELLO").query_async(&mut connection).await {
            // A proxy may not know it.
            Err(error) if error.to_string().contains("unknown command") => HashMap::new(),
            reply => reply.map_err(|error| endpoint.not_greeted(address, &error))?,
        };
        let hello = hello.into_iter().filter_map(|(field, value)| Some((field, String::from_redis_value(value).ok()?)));
        Ok((
            Server { address: Arc::new(address.clone()), connection, successor: Successor::default() },
            hello.collect(),
        ))
    }

    fn connection(&self) -> Result<MultiplexedConnection> {
        match self.successor.get() {
            None => Ok(self.connection.clone()),
            Some(successor) => Err(Unavailable::because(format!(
                "Redis at {} is no longer the master: the Sentinels now name {successor}. \
                 Its last writes may be lost, so a command that stops here has to be run again",
                self.address
            ))),
        }
    }
}

impl Link {
    async fn through_sentinels(endpoint: &Endpoint, name: &str) -> Result<Link> {
        let mut sentinels = Sentinels::new(endpoint, name);
        let (epoch, master) = sentinels.master().await?;
        let (server, hello) = Server::dial(endpoint, &master).await?;
        if hello.get("role").is_some_and(|role| role != "master") {
            return Err(Unavailable::because(format!(
                "Redis at {master} is a replica, though the Sentinels name it as the master. Wait for the failover"
            )));
        }
        Ok(Link::Server(Server { successor: sentinels.watch(epoch, master), ..server }))
    }

    async fn to(endpoint: &Endpoint, address: &ConnectionAddr) -> Result<Link> {
        let (server, hello) = Server::dial(endpoint, address).await?;
        match hello.get("mode").map(String::as_str) {
            Some("cluster") => {
                Ok(Link::Cluster(Arc::new(Cluster::new(endpoint, address.clone(), server.connection).await?)))
            }
            Some("sentinel") => bail!("Redis at {address} is a Sentinel. Write redis+sentinel://{endpoint}/NAME"),
            _ => {
                ensure!(endpoint.hosts().len() == 1, "--redis lists several hosts, but {address} is not in a Cluster");
                Ok(Link::Server(server))
            }
        }
    }

    async fn to_any(endpoint: &Endpoint) -> Result<Link> {
        let mut link = Link::to(endpoint, &endpoint.hosts()[0]).await;
        for address in &endpoint.hosts()[1..] {
            if link.as_ref().is_err_and(|error| error.is::<Unavailable>()) {
                link = Link::to(endpoint, address).await;
            }
        }
        if link.is_err() {
            for master in endpoint.known_masters().get().iter().filter(|master| !endpoint.hosts().contains(master)) {
                if let Ok(cluster @ Link::Cluster(_)) = Link::to(endpoint, master).await {
                    return Ok(cluster);
                }
            }
        }
        link
    }
}

impl Store {
    pub async fn connect(endpoint: &Endpoint) -> Result<Store> {
        let link = match endpoint.master_name() {
            Some(name) => Link::through_sentinels(endpoint, name).await?,
            None => Link::to_any(endpoint).await?,
        };
        let store = Store { endpoint: endpoint.clone(), link };
        store.has_format().await?;
        Ok(store)
    }

    pub(super) fn cluster(&self) -> Option<&Arc<Cluster>> {
        if let Link::Cluster(cluster) = &self.link { Some(cluster) } else { None }
    }

    pub fn endpoint(&self) -> &Endpoint {
        &self.endpoint
    }

    /// Whether leasedex has written here before. Fails if a later leasedex has.
    pub(super) async fn has_format(&self) -> Result<bool> {
        let [found] = self.fetch_array([Read::Get(keys::FORMAT.into())]).await?;
        match found.text().as_deref() {
            Some("") => Ok(false),
            Some(version) if version.parse() == Ok(keys::FORMAT_VERSION) => Ok(true),
            version => bail!(
                "Redis at {} holds format version {}, which is newer than this program's {}. Upgrade leasedex",
                self.endpoint,
                version.unwrap_or("?").escape_debug(),
                keys::FORMAT_VERSION
            ),
        }
    }

    /// Sends commands in one round trip. A key of the wrong type is left as an error among the
    /// replies; any other refusal fails the call.
    pub(super) async fn send(&self, commands: &Pipeline) -> Result<Vec<Value>> {
        if commands.is_empty() {
            return Ok(Vec::new());
        }
        let server = match &self.link {
            Link::Server(server) => server,
            Link::Cluster(cluster) => return cluster.send(commands).await,
        };
        let replies = server.connection()?.send_packed_commands(commands, 0, commands.len()).await;
        let replies = replies.map_err(|error| Unavailable::at(&server.address, &error))?;
        for reply in &replies {
            if let Value::ServerError(error) = reply
                && error.code() != "WRONGTYPE"
            {
                return Err(Unavailable::at(&server.address, &error.clone().into()));
            }
        }
        Ok(replies)
    }

    pub(super) async fn query<T: FromRedisValue>(&self, command: &Cmd) -> Result<T> {
        let reply = self.send(Pipeline::new().add_command(command.clone())).await?.pop().unwrap_or(Value::Nil);
        let value = reply.extract_error().and_then(|reply| Ok(T::from_redis_value(reply)?));
        value.map_err(|error| Unavailable::at(&self.endpoint, &error))
    }

    /// Reads in one round trip: first what is not a [`Read::Get`], in order, then all of those at one instant.
    /// On a Cluster, the `{v1}` keys come first, and each address or circuit has an instant of its own.
    pub(super) async fn fetch(&self, reads: &[Read]) -> Result<Vec<Found>> {
        match &self.link {
            Link::Server(_) => self.fetch_after(Pipeline::new(), &Vec::from_iter(reads)).await,
            Link::Cluster(cluster) => cluster.fetch(reads).await,
        }
    }

    pub(super) async fn fetch_array<const N: usize>(&self, reads: [Read; N]) -> Result<[Found; N]> {
        let mut found = self.fetch(&reads).await?.into_iter();
        Ok([(); N].map(|()| found.next().unwrap_or_default()))
    }

    /// For a single server only.
    pub(super) async fn fetch_after(&self, mut commands: Pipeline, reads: &[&Read]) -> Result<Vec<Found>> {
        let skipped = commands.len();
        let mut strings = Vec::new();
        for read in reads {
            match read {
                Read::Get(key) => strings.push(key),
                other => _ = commands.add_command(other.command()),
            }
        }
        // MGET takes a key of another type for a missing one. EXISTS does not. Many keys are worth a second
        // round trip, to ask only about the missing ones.
        let counts_at_once = (1..MANY_STRINGS).contains(&strings.len());
        if counts_at_once {
            commands.cmd("EXISTS").arg(&strings);
        }
        if !strings.is_empty() {
            commands.cmd("MGET").arg(&strings);
        }
        let mut replies = self.send(&commands).await?;
        let mut values = Vec::new();
        if !strings.is_empty() {
            let Some(Value::Array(found)) = replies.pop() else {
                bail!("Redis at {} gave a reply that is not Redis's", self.endpoint);
            };
            values.extend(found.into_iter().map(Found::of));
        }
        let missing: Vec<_> = strings.iter().zip(&mut values).filter(|(_, value)| **value == Found::Missing).collect();
        let has_wrong_type = match replies.pop_if(|_| counts_at_once) {
            _ if missing.is_empty() => false,
            Some(existing) => existing != Value::Int((strings.len() - missing.len()) as i64),
            None => {
                let keys = Vec::from_iter(missing.iter().map(|(key, _)| key));
                self.query(redis::cmd("EXISTS").arg(keys)).await?
            }
        };
        if has_wrong_type {
            self.find_wrong_types(missing).await?;
        }
        let (mut others, mut values) = (replies.into_iter().skip(skipped).map(Found::of), values.into_iter());
        let next = |read: &&Read| if matches!(read, Read::Get(_)) { values.next() } else { others.next() };
        Ok(reads.iter().map(next).map(Option::unwrap_or_default).collect())
    }

    async fn find_wrong_types(&self, missing: Vec<(&&String, &mut Found)>) -> Result<()> {
        let mut commands = Pipeline::new();
        for (key, _) in &missing {
            commands.cmd("STRLEN").arg(key);
        }
        for ((_, value), reply) in missing.into_iter().zip(self.send(&commands).await?) {
            if matches!(reply, Value::ServerError(_)) {
                *value = Found::WrongType;
            }
        }
        Ok(())
    }
}
