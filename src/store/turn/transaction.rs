//! Committing a turn on a single server.

use super::{give_token, take_token};
use crate::store::address::Damage;
use crate::store::command::Write;
use crate::store::connection::Store;
use crate::store::keys;
use anyhow::Result;
use redis::{Pipeline, Value};

/// A long transaction goes in parts, so that Redis takes in one while the next is being encoded.
const PARTS: usize = 4;
const SHORTEST_PART: usize = 128;

/// Says whether the watch held. With `takes_token`, it then waits for the next turn's token.
pub(super) async fn commit(
    store: &Store,
    mut writes: Vec<Write>,
    takes_token: bool,
    damage: &mut Vec<Damage>,
) -> Result<bool> {
    let has_writes = !writes.is_empty();
    // One turn writes a string once, so gathering the SETs changes no outcome.
    let mut sets: Vec<Write> = writes.extract_if(.., |write| matches!(write, Write::Set(..))).collect();
    let size = writes.len().div_ceil(PARTS).max(SHORTEST_PART);
    let count = writes.len().div_ceil(size).max(1);
    // Writes are freed as they are encoded, while Redis is busy. Only their keys stay, one a line.
    let (mut writes, mut keys) = (writes.into_iter(), String::new());
    let mut parts = (0..count).map(|number| {
        let mut commands = Pipeline::with_capacity(writes.len().min(size) + 7);
        if number == 0 {
            commands.cmd("MULTI");
        }
        for write in writes.by_ref().take(size) {
            commands.add_command(write.command());
            keys.extend([write.key(), "\n"]);
        }
        if number + 1 == count {
            close(&mut commands, std::mem::take(&mut sets), has_writes, takes_token);
        }
        commands
    });
    let replies = send_in_order(store, &mut parts).await?;
    let Some(Value::Array(replies)) = replies.into_iter().nth_back(takes_token.into()) else { return Ok(false) };
    // EXEC goes on past a key of the wrong type, and leaves it as it is.
    let has_failed = |reply: &Value| matches!(reply, Value::ServerError(_));
    if replies.iter().any(has_failed) {
        let failed = keys.lines().zip(&replies).filter(|(_, reply)| has_failed(reply));
        damage.extend(failed.map(|(key, _)| Damage::wrong_type(key)));
    }
    Ok(true)
}

fn close(commands: &mut Pipeline, sets: Vec<Write>, has_writes: bool, takes_token: bool) {
    if !sets.is_empty() {
        commands.cmd("MSET");
    }
    for write in sets {
        if let Write::Set(key, value) = write {
            commands.arg(key).arg(value);
        }
    }
    if has_writes {
        commands.cmd("INCR").arg(keys::COMMITS);
    }
    give_token(commands).cmd("EXEC");
    if takes_token {
        take_token(commands);
    }
}

/// Returns the replies to the last part.
///
/// A send takes its place in the connection's queue when it is first polled, and `unconstrained` keeps
/// the runtime from putting that off. The yield only gives the connection time to write.
async fn send_in_order(store: &Store, parts: &mut impl ExactSizeIterator<Item = Pipeline>) -> Result<Vec<Value>> {
    let part = parts.next().unwrap_or_default();
    if parts.len() == 0 {
        return store.send(&part).await;
    }
    let rest = async {
        tokio::task::yield_now().await;
        Box::pin(send_in_order(store, parts)).await
    };
    tokio::try_join!(biased; tokio::task::coop::unconstrained(store.send(&part)), rest).map(|(_, replies)| replies)
}
