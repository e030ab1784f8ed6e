//! Asking Redis whether it would take commands, without running them.

use super::command::{Read, Write};
use super::lock;
use super::reader::{Database, Keeper};
use super::unavailable::Unavailable;
use anyhow::Result;
use redis::Value;

impl Database {
    /// Fails if any master would refuse one of these, or a command that it takes to commit them.
    pub async fn check_rights(&self, reads: &[Read], writes: &[Write]) -> Result<()> {
        let (mut commands, schema) = (lock::take(self.schema.lock), self.schema);
        lock::give(schema.lock, &mut commands).cmd("INCR").arg(schema.commits);
        reads.iter().for_each(|read| _ = commands.add_command(read.command()));
        let masters = match &self.keeper {
            Keeper::Server(server) => {
                for write in writes {
                    match write {
                        Write::Set(key, value) => commands.cmd("MSET").arg(key).arg(value),
                        other => commands.add_command(other.command()),
                    };
                }
                vec![server.link.address.clone()]
            }
            Keeper::Journals(journals) => {
                writes.iter().for_each(|write| _ = commands.add_command(write.command()));
                commands.cmd("SCRIPT").arg("LOAD").arg("").cmd("EVALSHA").arg("").arg(0);
                commands.cmd("HMGET").arg(schema.begun).arg("").cmd("BITFIELD").arg(schema.expected_stamps);
                journals.shards.cluster.layout().await.masters().into_iter().collect()
            }
        };
        for master in masters {
            let (mut connection, unavailable) =
                (self.endpoint().dial(&master).await?, |error| Unavailable::at(&master, &error));
            // Redis checks a command as it queues it, and drops the queue with the connection. This has to have
            // worked before the others are sent, or they would run.
            redis::cmd("MULTI").exec_async(&mut connection).await.map_err(unavailable)?;
            for reply in connection.send_packed_commands(&commands, 0, commands.len()).await.map_err(unavailable)? {
                // A master looks at the rights before it looks whether a key is its own.
                if let Value::ServerError(error) = reply
                    && !matches!(error.code(), "MOVED" | "ASK" | "TRYAGAIN" | "CROSSSLOT")
                {
                    return Err(unavailable(error.into()));
                }
            }
        }
        Ok(())
    }
}
