//! Looking after the database: retention, old samples and events, and undoing a bad replay.

mod cleanup;
mod forget;

pub use cleanup::{Cleaned, Cleaner, CleanupOptions, cutoff};
pub use forget::{Forgotten, forget};

use crate::store::{Depth, Loaded, Stored, Turn, Writer};
use anyhow::Result;
use std::net::IpAddr;

/// Whole histories are large, so few go in a turn.
pub const ADDRESSES_PER_TURN: usize = 64;
/// Reading alone holds Redis up less.
const ADDRESSES_PER_READ: usize = 4 * ADDRESSES_PER_TURN;
/// Enough for the turns to overlap, where nothing else waits for the writer.
pub const ADDRESSES_AT_ONCE: usize = 64 * ADDRESSES_PER_TURN;

/// Loads whole addresses, which must all differ, in turns, lets `change` at each, saves those for which it gives
/// something, and returns what it gave. One with a damaged key is left out, for the writer to report.
/// A dry run saves nothing, to spare its memory, so it must not be given an address again in a later call.
async fn revise<T>(
    writer: &mut Writer,
    addresses: &[IpAddr],
    change: impl Fn(&mut Stored) -> Option<T>,
) -> Result<Vec<T>> {
    let (mut results, saves) = (Vec::new(), !writer.is_dry_run());
    let revise = async |_: &&[IpAddr], loaded: Vec<Loaded>, turn: &mut Turn<'_>| {
        let mut results = Vec::new();
        for loaded in loaded {
            match loaded {
                Ok(mut stored) if saves => results.extend(change(&mut stored).inspect(|_| turn.save(stored))),
                Ok(mut stored) => results.extend(change(&mut stored)),
                Err(damage) => turn.report(damage),
            }
        }
        Ok(results)
    };
    let turns = addresses.chunks(if saves { ADDRESSES_PER_TURN } else { ADDRESSES_PER_READ });
    writer
        .take_turns(turns, |addresses| (addresses.to_vec(), Depth::Whole), revise, |more| results.extend(more))
        .await?;
    Ok(results)
}
