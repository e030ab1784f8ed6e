//! A connection to one server.

use super::command::{Found, Read};
use super::link::Link;
use super::sentinel::Successor;
use super::unavailable::Unavailable;
use anyhow::{Result, bail};
use redis::aio::MultiplexedConnection;
use redis::{Pipeline, Value};
use std::sync::Arc;

const MANY_STRINGS: usize = 256;

#[derive(Clone)]
pub(super) struct Server {
    pub link: Arc<Link>,
    successor: Successor,
    pinned: Option<MultiplexedConnection>,
}

impl Server {
    pub fn new(link: Link, successor: Successor) -> Server {
        Server { link: Arc::new(link), successor, pinned: None }
    }

    /// A clone that never connects again. That would drop a `WATCH`, and the commit would go unchecked.
    pub async fn pin(&self) -> Result<Server> {
        Ok(Server { pinned: Some(self.link.connection().await?), ..self.clone() })
    }

    async fn connection(&self) -> Result<MultiplexedConnection> {
        match (self.successor.get(), &self.pinned) {
            (None, Some(pinned)) => Ok(pinned.clone()),
            (None, None) => self.link.connection().await,
            (Some(successor), _) => Err(Unavailable::because(
                format!("Redis at {} is no longer the master: the Sentinels now name {successor}", self.link.address),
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
        let replies = self.connection().await?.send_packed_commands(commands, 0, commands.len()).await;
        let replies = replies.map_err(|error| Unavailable::at(&self.link.address, &error))?;
        for reply in &replies {
            if let Value::ServerError(error) = reply
                && error.code() != "WRONGTYPE"
            {
                return Err(Unavailable::at(&self.link.address, &error.clone().into()));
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
                bail!("Redis at {} gave a reply that is not Redis's", self.link.address);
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
