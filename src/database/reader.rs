//! Reading from Redis, whichever kind it is.

use super::command::{Found, Read};
use super::connection::{Connection, KeyScan};
use super::endpoint::Endpoint;
use super::journal::Journals;
use super::schema::Schema;
use super::server::Server;
use super::shards::Shards;
use super::unavailable::Unavailable;
use anyhow::Result;
use redis::{Cmd, FromRedisValue, Pipeline, Value};
use std::sync::Arc;

/// One connection, which clones share. After an [`Unavailable`] error, connect again.
#[derive(Clone)]
pub struct Database {
    endpoint: Endpoint,
    connection: Connection,
    pub(super) schema: &'static Schema,
    pub(super) keeper: Keeper,
}

/// What keeps a reader from seeing half a commit.
#[derive(Clone)]
pub(super) enum Keeper {
    Server(Server),
    Journals(Arc<Journals>),
}

impl Database {
    pub async fn connect(endpoint: &Endpoint, schema: &'static Schema) -> Result<Database> {
        let connection = Connection::open(endpoint, schema.lock).await?;
        let keeper = match connection.clone() {
            Connection::Server(server) => Keeper::Server(server),
            Connection::Cluster(cluster) => Keeper::Journals(Arc::new(Journals::new(Shards { cluster, schema }))),
        };
        Ok(Database { endpoint: endpoint.clone(), connection, schema, keeper })
    }

    pub fn endpoint(&self) -> &Endpoint {
        &self.endpoint
    }

    pub(super) fn journals(&self) -> Option<&Journals> {
        if let Keeper::Journals(journals) = &self.keeper { Some(journals) } else { None }
    }

    /// Sends a command that is no part of a commit. A key of the wrong type gives an error as the reply.
    pub async fn send(&self, command: Cmd) -> Result<Value> {
        Ok(self.connection.send(Pipeline::new().add_command(command)).await?.pop().unwrap_or(Value::Nil))
    }

    pub(super) async fn query<T: FromRedisValue>(&self, command: &Cmd) -> Result<T> {
        let value = self.send(command.clone()).await?.extract_error().and_then(|reply| Ok(T::from_redis_value(reply)?));
        value.map_err(|error| Unavailable::at(&self.endpoint, &error))
    }

    /// Reads in one round trip: first what is not a [`Read::Get`], in order, then all of those at one instant.
    /// On a Cluster, the keys of the closing step come first, and each family has an instant of its own.
    pub async fn fetch(&self, reads: &[Read]) -> Result<Vec<Found>> {
        match &self.keeper {
            Keeper::Server(server) => server.fetch_after(Pipeline::new(), &Vec::from_iter(reads)).await,
            Keeper::Journals(journals) => journals.fetch(reads).await,
        }
    }

    pub async fn fetch_array<const N: usize>(&self, reads: [Read; N]) -> Result<[Found; N]> {
        let mut found = self.fetch(&reads).await?.into_iter();
        Ok([(); N].map(|()| found.next().unwrap_or_default()))
    }

    /// The next keys of a scan, by the names that they have on one server, or `None` at its end.
    pub async fn scan_keys(&self, scan: &mut KeyScan) -> Result<Option<Vec<String>>> {
        let name = |key: Vec<u8>| {
            let key = String::from_utf8(key).ok()?;
            Some(if self.journals().is_some() { (self.schema.from_cluster)(&key).into() } else { key })
        };
        Ok(self.connection.scan(scan).await?.map(|keys| keys.into_iter().filter_map(name).collect()))
    }

    /// What every answer must say after a shard of a Cluster has lost writes. Ask after reading the answer too.
    pub async fn loss_warning(&self) -> Result<Option<&'static str>> {
        let Some(journals) = self.journals() else { return Ok(None) };
        journals.last_look.warning(&journals.shards).await
    }

    /// Logs that warning, after a fresh look, and says whether there is one.
    pub async fn warn_of_loss(&self) -> Result<bool> {
        if let Some(journals) = self.journals() {
            journals.last_look.forget().await;
        }
        Ok(self.loss_warning().await?.inspect(|warning| tracing::warn!("{warning}")).is_some())
    }
}
