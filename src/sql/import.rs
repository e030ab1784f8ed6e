//! `import`: rows become runs, and the leases follow from those as they do from lines.

use super::by_address::{Batch, ByAddress};
use super::draft::Draft;
use super::{Export, NAMED};
use crate::store::{Depth, Stored, Turn, Writer};
use crate::time::{Span, Time};
use crate::upkeep;
use anyhow::Result;
use serde::Serialize;
use std::net::IpAddr;
use tokio::sync::mpsc;

/// About a thousand commands, so that other writers never wait long.
const ROWS_PER_TURN: usize = 1024;
const ADDRESSES_PER_TURN: usize = 192;
/// Keeps the queues of MACs short enough to be filed without a long turn.
const ROWS_PER_FILING: u64 = 1 << 19;
const GROUPS_AHEAD: usize = 32;

#[derive(Clone, Copy, Debug, Default)]
pub struct ImportOptions {
    /// The span for which the table has every lease.
    pub covers: Option<Span>,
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
        Some(store) => store.covered().await?.newest(),
        None => None,
    };
    let cutoff = options.retention.zip(newest_line.or(export.newest_start));
    let cutoff = cutoff.map_or(Time::MIN, |(retention, newest)| upkeep::cutoff(retention, newest));
    let mut done = Imported { rejected: export.rejected, ..Imported::default() };
    let (sender, mut groups) = mpsc::channel(GROUPS_AHEAD);
    let drafter = tokio::task::spawn_blocking(move || draft_ahead(export.rows, options.feed, &sender));
    while let Some((group, ahead)) = groups.recv().await {
        let has_more = !groups.is_empty();
        done.past_retention += group.iter().flat_map(|(_, rows)| rows).filter(|row| row.stop < cutoff).count() as u64;
        let (addresses, mut ahead): (Vec<IpAddr>, _) =
            (group.iter().map(|(address, _)| *address).collect(), Some(ahead));
        let turn = async |turn: &mut Turn<'_>| {
            turn.prefetch_commits();
            ahead.iter().for_each(|draft| draft.prefetch(turn));
            let loaded = turn.load(&addresses, Depth::Whole).await?;
            // Asking lets the turn use what the last one knew.
            turn.is_undisturbed().await?;
            let are_unseen = loaded.iter().all(|loaded| loaded.as_ref().is_ok_and(Stored::is_unseen));
            let draft = ahead.take().filter(|_| are_unseen).unwrap_or_else(|| Draft::of(&group, loaded, options.feed));
            if has_more {
                turn.will_be_followed();
            }
            draft.apply(turn).await
        };
        let adopted = writer.take_turn(turn).await?;
        let unnamed = NAMED.saturating_sub(done.conflicts) as usize;
        adopted.named_conflicts.iter().take(unnamed).for_each(|conflict| tracing::warn!("{conflict}"));
        done.imported += adopted.imported;
        done.known += adopted.known;
        done.replaced += adopted.replaced;
        done.skipped += adopted.skipped;
        done.conflicts += adopted.conflicts;
        if (done.imported - adopted.imported) / ROWS_PER_FILING < done.imported / ROWS_PER_FILING {
            writer.file_own_macs().await?;
        }
        done.damaged_keys += writer.report_damage();
    }
    drafter.await??;
    writer.file_macs().await?;
    done.damaged_keys += writer.report_damage();
    // Last, and only for a whole table: a row that was left out would make its address look free.
    if let Some(span) = options.covers.filter(|_| done.rejected + done.skipped == 0) {
        writer.take_turn(async |turn| turn.covered().await.map(|covered| turn.cover_import(&covered, span))).await?;
        done.damaged_keys += writer.report_damage();
        done.covered = true;
    }
    Ok(done)
}

/// Cuts the table into turns, and drafts each as if its addresses had no keys yet. That mostly holds,
/// and then Redis does not have to wait for this work.
fn draft_ahead(mut rows: ByAddress, feed: bool, groups: &mpsc::Sender<(Batch, Draft)>) -> Result<()> {
    while let Some(batch) = rows.next_batch()? {
        let mut rest = batch.into_iter().peekable();
        while rest.peek().is_some() {
            let (mut group, mut count) = (Batch::new(), 0);
            while let Some(next) = rest.next_if(|_| count < ROWS_PER_TURN && group.len() < ADDRESSES_PER_TURN) {
                count += next.1.len();
                group.push(next);
            }
            let draft = Draft::of(&group, group.iter().map(|(address, _)| Ok(Stored::unseen(*address))), feed);
            if groups.blocking_send((group, draft)).is_err() {
                return Ok(());
            }
        }
    }
    Ok(())
}
