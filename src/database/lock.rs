//! The lock that writers queue for, and what becomes of it at a commit.
//!
//! It only makes turns fair. A commit is safe without it, so a writer goes on alone after a while:
//! the holder may have been killed.

use redis::Pipeline;

const WAIT_SECONDS: u32 = 1;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Wait {
    ForLock,
    /// A new database has no lock to wait for.
    No,
}

/// What the writer wants after a commit.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Next {
    Stop,
    /// It is already reading for another commit.
    GoOn,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Outcome {
    /// Another writer came between, so nothing was written. Begin again.
    Overtaken,
    /// The next commit has to begin anew.
    Made,
    /// And no other writer has come since, or is waiting: all that was read still stands for the next commit.
    MadeAndGoingOn,
}

/// Nothing may follow it in a pipeline: Valkey 9 never answers a long command behind one that blocks.
pub(super) fn take(lock: &str) -> Pipeline {
    let mut commands = Pipeline::new();
    commands.cmd("BLPOP").arg(lock).arg(WAIT_SECONDS);
    commands
}

/// The list is emptied first, or each writer that went on alone would add another lock.
pub(super) fn give<'a>(lock: &str, commands: &'a mut Pipeline) -> &'a mut Pipeline {
    commands.cmd("LTRIM").arg(lock).arg(1).arg(0).cmd("RPUSH").arg(lock).arg(1)
}
