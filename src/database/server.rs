//! A connection to one server.

use super::command::{Found, Read};
use super::endpoint::Endpoint;
use super::sentinel::Successor;
use super::unavailable::Unavailable;
use anyhow::{Result, bail};
use redis::aio::MultiplexedConnection;
use redis::{ConnectionAddr, FromRedisValue, Pipeline, Value};
use std::collections::HashMap;
use std::sync::Arc;

const MANY_STRINGS: usize = 256;

#[derive(Clone)]
pub(super) struct Server {
    pub address: Arc<ConnectionAddr>,
    pub connection: MultiplexedConnection,
    pub successor: Successor,
}

impl Server {
    /// Also returns what `HELLO` says, which every user may ask.
    pub async fn dial(endpoint: &Endpoint, address: &ConnectionAddr) -> Result<(Server, HashMap<String, String>)> {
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
            Some(successor) => Err(Unavailable::because(
                format!("Redis at {} is no longer the master: the Sentinels now name {successor}", self.address),
                "Its last writes may be lost, so a command that stops here has to be run again",
            )),
        }
    }

    /// Sends commands in one round trip. A key of the wrong type is left as an error among the
    /// replies; any other refusal fails the call.
    pub async fn send(&self, commands: &Pipeline) -> Result<Vec<Value>> {
        if commands.is_empty() {
            return Ok(Vec::new());
        }
        let replies = self.connection()?.send_packed_commands(commands, 0, commands.len()).await;
        let replies = replies.map_err(|error| Unavailable::at(&self.address, &error))?;
        for reply in &replies {
            if let Value::ServerError(error) = reply
                && error.code() != "WRONGTYPE"
            {
                return Err(Unavailable::at(&self.address, &error.clone().into()));
            }
        }
        Ok(replies)
    }

    /// Sends `commands`, and reads in the same round trip: first what is not a [`Read::Get`], in order,
    /// then all of those at one instant.
    pub async fn fetch_after(&self, mut commands: Pipeline, reads: &[&Read]) -> Result<Vec<Found>> {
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
                bail!("Redis at {} gave a reply that is not Redis's", self.address);
            };
            values.extend(found.into_iter().map(Found::of));
        }
        let missing: Vec<_> = strings.iter().zip(&mut values).filter(|(_, value)| **value == Found::Missing).collect();
        let has_wrong_type = match replies.pop_if(|_| counts_at_once) {
            _ if missing.is_empty() => false,
            Some(existing) => existing != Value::Int((strings.len() - missing.len()) as i64),
            None => {
                let keys = Vec::from_iter(missing.iter().map(|(key, _)| key));
                self.send(Pipeline::new().cmd("EXISTS").arg(keys)).await? != [Value::Int(0)]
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
