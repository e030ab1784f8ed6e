//! Looking after the database: retention, old samples and events, and undoing a bad replay.

mod cleanup;
mod forget;

pub use cleanup::{Cleaned, Cleaner, CleanupOptions, cutoff};
pub use forget::{Forgotten, forget};

use crate::store::{Depth, Stored, Turn, Writer};
use anyhow::Result;
use std::net::IpAddr;

/// Whole histories are large, so few go in a turn.
pub const ADDRESSES_PER_TURN: usize = 64;
/// Enough for the turns to overlap, where nothing else waits for the writer.
pub const ADDRESSES_AT_ONCE: usize = 64 * ADDRESSES_PER_TURN;

/// Loads whole addresses, which must all differ, in turns, lets `change` at each, saves those for which it gives
/// something, and returns what it gave. One with a damaged key is left out, for the writer to report.
async fn revise<T>(
    writer: &mut Writer,
    addresses: &[IpAddr],
    change: impl Fn(&mut Stored) -> Option<T>,
) -> Result<Vec<T>> {
    let mut results = Vec::new();
    let revise = async |addresses: &&[IpAddr], turn: &mut Turn<'_>| {
        let mut results = Vec::new();
        for loaded in turn.load(addresses, Depth::Whole).await? {
            match loaded {
                Ok(mut stored) => results.extend(change(&mut stored).inspect(|_| turn.save(stored))),
                Err(damage) => turn.report(damage),
            }
        }
        Ok(results)
    };
    writer.take_turns(addresses.chunks(ADDRESSES_PER_TURN), revise, |more| results.extend(more)).await?;
    Ok(results)
}
