//! `import`: rows become events, and the leases follow from those as they do from lines.

use super::adopt::{Adopted, Adopting, adopt};
use super::by_address::{AddressRows, ByAddress};
use super::{Export, NAMED};
use crate::coverage::Pools;
use crate::index::Cells;
use crate::store::{CounterSettings, Depth, POOLS_PER_TURN, Queues, Turn, Writer};
use crate::time::{self, Span, Time};
use crate::upkeep;
use anyhow::Result;
use serde::Serialize;
use std::collections::BTreeSet;
use std::sync::mpsc::{SyncSender, sync_channel};

/// About a thousand commands, so that other writers never wait long.
const ROWS_PER_TURN: usize = 1024;
const ADDRESSES_PER_TURN: usize = 192;
const GROUPS_AHEAD: usize = 32;

#[derive(Clone, Debug)]
pub struct ImportOptions {
    pub counters: CounterSettings,
    /// The span for which the table has every lease.
    pub covers: Option<Span>,
    /// When the file was written, if it is one.
    pub written: Option<Time>,
    pub retention: Option<Time>,
    /// Send the lease changes to the feed.
    pub feed: bool,
}

/// Counts of rows, except where it says otherwise.
#[derive(Clone, Debug, Default, Serialize)]
pub struct Imported {
    pub imported: u64,
    pub known: u64,
    /// Rows of an earlier import that gave way to another copy.
    pub replaced: u64,
    pub rejected: u64,
    /// Sessions that held no address, and those whose times are in doubt.
    pub unaddressed: u64,
    pub undated: u64,
    /// Left out for a damaged key.
    pub skipped: u64,
    /// Overlaps between holders.
    pub conflicts: u64,
    pub past_retention: u64,
    pub damaged_keys: u64,
    /// Whether the span that the table covers was recorded.
    pub covered: bool,
}

/// Each turn is whole in itself, so after a failure the same import can be run again.
pub async fn import(export: Export, writer: &mut Writer, options: ImportOptions) -> Result<Imported> {
    let newest_line = match writer.store() {
        Some(store) => store.state().await?.calendar.newest(),
        None => None,
    };
    let cutoff = options.retention.zip(newest_line.or(export.newest_start));
    let cutoff = cutoff.map_or(Time::MIN, |(retention, newest)| upkeep::cutoff(retention, newest));
    let Export { rejected, unaddressed, undated, .. } = export;
    let mut done = Imported { rejected, unaddressed, undated, ..Imported::default() };
    // First, as no question would find a prefix or a block of a shape that its pool lacks.
    for some in Vec::from_iter(&export.shapes).chunks(POOLS_PER_TURN) {
        let pools = Vec::from_iter(some.iter().map(|(pool, _)| **pool));
        writer
            .take_turn(async |turn| turn.change_pools(&pools, |at, pool| pool.shapes.extend(some[at].1)).await)
            .await?;
    }
    let (sender, groups) = sync_channel(GROUPS_AHEAD);
    let cutter = tokio::task::spawn_blocking(move || cut(export.rows, &sender));
    let cells = Cells::new(&options.counters, export.span.unwrap_or(Span::at(0)), newest_line);
    // A file that is older than its own rows has lost its date.
    let written = options.written.filter(|&written| Some(written) >= export.newest_start).unwrap_or(Time::MAX);
    let as_of = options.covers.map_or((written.min(time::now()), false), |covers| (covers.to, true));
    let (adopting, mut pools) = (Adopting { cells, as_of, feed: options.feed }, BTreeSet::new());
    let groups = groups.into_iter().inspect(|group: &AddressRows| {
        pools.extend(group.iter().filter_map(|rows| rows.resource.net()).flat_map(Pools::parts));
        done.past_retention +=
            group.iter().flat_map(|rows| &rows.leases).filter(|row| row.stop < cutoff).count() as u64;
    });
    let count = |adopted: Adopted| {
        let unnamed = NAMED.saturating_sub(done.conflicts) as usize;
        adopted.named_conflicts.iter().take(unnamed).for_each(|conflict| tracing::warn!("{conflict}"));
        done.imported += adopted.imported;
        done.known += adopted.known;
        done.replaced += adopted.replaced;
        done.skipped += adopted.skipped;
        done.conflicts += adopted.conflicts;
    };
    let work = async |group: &AddressRows, loaded, turn: &mut Turn<'_>| adopt(group, loaded, turn, &adopting);
    let addresses_of = |group: &AddressRows| (group.iter().map(|rows| rows.resource).collect(), Depth::Whole);
    writer.take_turns(groups, addresses_of, work, count).await?;
    cutter.await??;
    if newest_line.is_some() {
        writer.take_turn(async |turn| turn.settle_tally(&options.counters).await).await?;
    }
    writer.file_macs(Queues::Long).await?;
    done.damaged_keys += writer.report_damage();
    // Last, and only for a whole table: a row that was left out would make its address look free.
    if let Some(span) = options.covers.filter(|_| done.rejected + done.skipped == 0) {
        // It says nothing of pools that it has no rows for.
        let note = async |turn: &mut Turn| {
            turn.note_import(span);
            Ok(())
        };
        writer.take_turn(note).await?;
        writer.change_all_pools(&Vec::from_iter(pools), |pool| pool.imports.add(span, 0)).await?;
        done.damaged_keys += writer.report_damage();
        done.covered = true;
    }
    Ok(done)
}

/// Cuts the table into turns, on a thread of its own, so that Redis does not wait for the sorting.
fn cut(mut rows: ByAddress, groups: &SyncSender<AddressRows>) -> Result<()> {
    while let Some(batch) = rows.next_batch()? {
        let mut rest = batch.into_iter().peekable();
        while rest.peek().is_some() {
            let (mut group, mut count) = (AddressRows::new(), 0);
            while let Some(next) = rest.next_if(|_| count < ROWS_PER_TURN && group.len() < ADDRESSES_PER_TURN) {
                count += next.count();
                group.push(next);
            }
            if groups.send(group).is_err() {
                return Ok(());
            }
        }
    }
    Ok(())
}
