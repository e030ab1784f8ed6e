//! Commits on a single server.
//!
//! A writer watches the counter of commits, reads, and sends its writes in one transaction that also
//! raises the counter. Redis refuses the transaction if another writer has raised it meanwhile.

use super::command::{Found, Read, Write, words};
use super::damage::Damage;
use super::lock::{self, Next, Outcome, Wait};
use super::schema::Schema;
use super::server::Server;
use anyhow::Result;
use redis::{Cmd, FromRedisValue, Pipeline, Value};
use std::cell::{Cell, RefCell};

/// Writes that have been turned into commands.
pub(super) struct Transaction {
    commands: Pipeline,
    /// A commit writes a string once, so gathering the SETs changes no outcome.
    sets: Cmd,
}

impl Transaction {
    pub fn new() -> Self {
        let mut commands = Pipeline::new();
        commands.cmd("MULTI");
        Transaction { commands, sets: redis::cmd("MSET") }
    }

    pub fn add(&mut self, write: &Write) {
        match write {
            Write::Set(key, value) => _ = self.sets.arg(key).arg(value),
            other => _ = self.commands.add_command(other.command()),
        }
    }
}

pub(super) struct Transactions {
    /// Pinned anew whenever a commit begins.
    server: RefCell<Server>,
    schema: &'static Schema,
    /// What begins the watch. It goes with the first read, to save a round trip.
    unsent: Cell<Pipeline>,
    is_watching: Cell<bool>,
    has_lock: Cell<bool>,
}

impl Transactions {
    pub fn new(server: Server, schema: &'static Schema) -> Self {
        let (unsent, is_watching, has_lock) = Default::default();
        Transactions { server: server.into(), schema, unsent, is_watching, has_lock }
    }

    fn server(&self) -> Server {
        self.server.borrow().clone()
    }

    pub async fn begin(&self, wait: Wait) -> Result<()> {
        self.server.replace(self.server().pin().await?);
        if !self.has_lock.take() && wait == Wait::ForLock {
            self.server().send(&lock::take(self.schema.lock)).await?;
        }
        let mut commands = Pipeline::new();
        // A watch that is left over would fail the commit. An empty transaction ends it, and unlike
        // UNWATCH needs no further right.
        if self.is_watching.replace(true) {
            commands.cmd("MULTI").cmd("EXEC");
        }
        commands.cmd("WATCH").arg(self.schema.commits);
        self.unsent.set(commands);
        Ok(())
    }

    pub async fn fetch(&self, reads: &[&Read]) -> Result<Vec<Found>> {
        self.server().fetch_after(self.unsent.take(), reads).await
    }

    pub async fn commit(&self, transaction: Transaction, next: Next, damage: &mut Vec<Damage>) -> Result<Outcome> {
        self.server().send(&self.unsent.take()).await?;
        let (Transaction { mut commands, sets }, &Schema { lock, commits, .. }) = (transaction, self.schema);
        if sets.args_iter().len() > 1 {
            commands.add_command(sets);
        }
        // With nothing to write, there is no reason to fail another writer's commit.
        let writes = commands.len() - 1;
        commands.cmd(if writes > 0 { "INCR" } else { "GET" }).arg(commits);
        let exec = lock::give(lock, &mut commands).len();
        commands.cmd("EXEC");
        if next == Next::GoOn {
            // A writer that waits has got the lock by now. EXEC ends the watch, so the counter has to
            // show that nobody committed before the new one began.
            commands.cmd("DEL").arg(lock).cmd("WATCH").arg(commits).cmd("GET").arg(commits);
        }
        let mut replies = self.server().send(&commands).await?.into_iter().skip(exec);
        let [results, retaken, _, count_now] = [(); 4].map(|()| replies.next());
        self.is_watching.set(next == Next::GoOn);
        self.has_lock.set(retaken == Some(Value::Int(1)));
        let Some(Value::Array(results)) = results else { return Ok(Outcome::Overtaken) };
        // EXEC goes on past a command that fails, and leaves its key as it is.
        for (command, result) in commands.cmd_iter().skip(1).zip(&results) {
            if let Value::ServerError(error) = result {
                damage.push(Damage::refused(&String::from_utf8_lossy(&words(command)[1]), &error.to_string()));
            }
        }
        let count = |reply: Option<&Value>| Option::<i64>::from_redis_value_ref(reply?).ok();
        let is_alone = count(results.get(writes)).is_some_and(|made| count(count_now.as_ref()) == Some(made));
        Ok(if is_alone && self.has_lock.get() { Outcome::MadeAndGoingOn } else { Outcome::Made })
    }
}
