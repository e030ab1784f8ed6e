//! Committing a turn on a single server.

use super::Sealed;
use crate::store::address::Damage;
use crate::store::command::{Write, words};
use crate::store::connection::Store;
use crate::store::keys;
use anyhow::Result;
use redis::{Pipeline, Value};

/// Sends `commands`, and then a transaction of the turn's writes and of what `close` adds.
/// Says whether the watch held.
pub(super) async fn commit(
    store: &Store,
    mut commands: Pipeline,
    turn: &mut Sealed,
    close: impl FnOnce(&mut Pipeline),
) -> Result<bool> {
    let (writes, first) = (std::mem::take(&mut turn.writes), commands.cmd("MULTI").len());
    let has_writes = !writes.is_empty();
    // One turn writes a string once, so gathering the SETs changes no outcome.
    let mut sets = redis::cmd("MSET");
    for write in writes {
        match &write {
            Write::Set(key, value) => _ = sets.arg(key).arg(value),
            other => _ = commands.add_command(other.command()),
        }
    }
    if sets.args_iter().len() > 1 {
        commands.add_command(sets);
    }
    if has_writes {
        // The one ends any other turn that has begun, and the other any streak.
        commands.cmd("INCR").arg(keys::COMMITS).cmd("DEL").arg(keys::BATON);
    }
    close(&mut commands);
    let Some(Value::Array(replies)) = store.send(commands.cmd("EXEC")).await?.pop() else { return Ok(false) };
    // EXEC goes on past a key of the wrong type, and leaves it as it is.
    let failed =
        commands.cmd_iter().skip(first).zip(replies).filter(|(_, reply)| matches!(reply, Value::ServerError(_)));
    turn.damage.extend(failed.map(|(command, _)| Damage::wrong_type(&String::from_utf8_lossy(&words(command)[1]))));
    Ok(true)
}
