//! Changing whole addresses, many in a row.

use crate::lease::Resource;
use crate::store::{Depth, Loaded, Stored, Turn, Writer};
use anyhow::Result;

/// Whole histories are large, so few go in a turn.
pub const ADDRESSES_PER_TURN: usize = 64;
/// Reading alone holds Redis up less.
const ADDRESSES_PER_READ: usize = 4 * ADDRESSES_PER_TURN;
/// Enough for the turns to overlap, where nothing else waits for the writer.
pub const ADDRESSES_AT_ONCE: usize = 64 * ADDRESSES_PER_TURN;

/// Loads whole addresses, which must all differ, in turns, and returns what `change` gave for each turn's.
/// One with a damaged key is left out, for the writer to report.
///
/// A dry run should save nothing, to spare its memory, and so must not be given an address again in a later call.
pub(super) async fn revise<T>(
    writer: &mut Writer,
    addresses: &[Resource],
    change: impl AsyncFn(Vec<Stored>, &mut Turn) -> Result<T>,
) -> Result<Vec<T>> {
    let revise = async |_: &&[Resource], loaded: Vec<Loaded>, turn: &mut Turn<'_>| {
        let whole = loaded.into_iter().filter_map(|loaded| loaded.map_err(|damage| turn.report(damage)).ok());
        change(whole.collect(), turn).await
    };
    let turns = addresses.chunks(if writer.is_dry_run() { ADDRESSES_PER_READ } else { ADDRESSES_PER_TURN });
    let mut results = Vec::new();
    writer.take_turns(turns, |some| (some.to_vec(), Depth::Thorough), revise, |result| results.push(result)).await?;
    Ok(results)
}
