//! `import`: rows become runs, and the leases follow from those as they do from lines.

use super::{Export, NAMED};
use crate::index;
use crate::lease::{Lease, Ledger, Run, Source, text};
use crate::store::{Depth, Stored, Turn, Writer};
use crate::time::{self, Span, Time};
use crate::upkeep;
use anyhow::Result;
use serde::Serialize;
use std::net::IpAddr;

/// About a thousand commands, so that other writers never wait long.
const ROWS_PER_TURN: usize = 1024;
const ADDRESSES_PER_TURN: usize = 192;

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
pub async fn import(mut export: Export, writer: &mut Writer, options: ImportOptions) -> Result<Imported> {
    let newest_line = match writer.store() {
        Some(store) => store.covered().await?.newest(),
        None => None,
    };
    let cutoff = options.retention.zip(newest_line.or(export.newest_start));
    let cutoff = cutoff.map_or(Time::MIN, |(retention, newest)| upkeep::cutoff(retention, newest));
    let mut done = Imported { rejected: export.rejected, ..Imported::default() };
    while let Some(batch) = export.rows.next_batch()? {
        done.past_retention += batch.iter().flat_map(|(_, rows)| rows).filter(|row| row.stop < cutoff).count() as u64;
        let mut rest = &batch[..];
        while !rest.is_empty() {
            let mut rows = 0;
            let fits = |(_, leases): &&(IpAddr, Vec<Lease>)| {
                rows += leases.len();
                rows <= ROWS_PER_TURN
            };
            let group;
            (group, rest) = rest.split_at(rest.iter().take(ADDRESSES_PER_TURN).take_while(fits).count().max(1));
            let (after, conflicts) =
                writer.take_turn(async |turn| adopt(turn, group, &done, options.feed).await).await?;
            conflicts.iter().for_each(|conflict| tracing::warn!("{conflict}"));
            done = Imported { damaged_keys: after.damaged_keys + writer.report_damage(), ..after };
        }
    }
    // Last, and only for a whole table: a row that was left out would make its address look free.
    if let Some(span) = options.covers.filter(|_| done.rejected + done.skipped == 0) {
        writer.take_turn(async |turn| turn.covered().await.map(|covered| turn.cover_import(&covered, span))).await?;
        done.damaged_keys += writer.report_damage();
        done.covered = true;
    }
    Ok(done)
}

/// Returns the counts after this group, and the conflicts that are to be named.
async fn adopt(
    turn: &mut Turn<'_>,
    group: &[(IpAddr, Vec<Lease>)],
    before: &Imported,
    feed: bool,
) -> Result<(Imported, Vec<String>)> {
    let (mut done, mut named) = (before.clone(), Vec::new());
    let addresses: Vec<IpAddr> = group.iter().map(|(address, _)| *address).collect();
    for ((address, rows), loaded) in group.iter().zip(turn.load(&addresses, Depth::Whole).await?) {
        let mut stored = match loaded {
            Ok(stored) => stored,
            Err(damage) => {
                turn.report(damage);
                done.skipped += rows.len() as u64;
                continue;
            }
        };
        let (fresh, count) = unknown(rows, &mut stored);
        done.imported += count as u64;
        done.known += (rows.len() - count) as u64;
        if count > 0 {
            stored.ledger.adopt(&fresh);
            stored.ledger.rederive();
        }
        for (earlier, later) in conflicts(&mut stored.ledger, rows) {
            done.conflicts += 1;
            if done.conflicts <= NAMED {
                named.push(format!("conflict on {address}: {} overlaps {}", described(earlier), described(later)));
            }
        }
        if count > 0 {
            if feed {
                let events = index::changes(stored.stored_leases(), stored.ledger.leases(), time::now());
                events.iter().try_for_each(|event| event.publish(*address, turn))?;
            }
            turn.save(stored);
        }
    }
    Ok((done, named))
}

/// The rows to adopt, and how many of them are new. A row that is stored as a lease already stays
/// what it is, so a lease from the logs keeps its last line.
fn unknown(rows: &[Lease], stored: &mut Stored) -> (Vec<Lease>, usize) {
    let imported = stored.ledger.runs().iter().filter(|run| run.source == Source::Import);
    let row = |run: &Run| Lease { holder: run.holder.clone(), start: run.first, stop: run.due, last_seen: None };
    let imported: Vec<Lease> = imported.map(row).collect();
    let mut rows = rows.to_vec();
    rows.dedup();
    let unstored: Vec<Lease> = Lease::lacking(&rows, stored.stored_leases()).cloned().collect();
    let starts: Vec<Time> = Lease::lacking(&unstored, &imported).map(|row| row.start).collect();
    // A row replaces those imported with its holder and start, so any twin has to come along.
    rows.retain(|row| starts.binary_search(&row.start).is_ok());
    (rows, starts.len())
}

/// The runs that begin inside another holder's, where one of the two is among `rows`.
fn conflicts<'a>(ledger: &'a mut Ledger, rows: &[Lease]) -> Vec<(&'a Run, &'a Run)> {
    let is_row =
        |run: &Run| run.source == Source::Import && rows.binary_search_by_key(&run.first, |row| row.start).is_ok();
    let (mut conflicts, mut furthest) = (Vec::new(), None::<&Run>);
    for run in ledger.runs() {
        if let Some(around) = furthest.filter(|around| run.first < around.last && (is_row(run) || is_row(around)))
            && !run.holder.matches(&around.holder)
            && !around.holder.matches(&run.holder)
        {
            conflicts.push((around, run));
        }
        furthest = furthest.filter(|around| around.last >= run.last).or(Some(run));
    }
    conflicts
}

fn described(run: &Run) -> String {
    let [circuit, _, _, mac] = run.holder.fields().map(text::shown);
    let source = if run.source == Source::Import { "row" } else { "logged lease" };
    format!("the {source} of {circuit} ({mac}) from {} to {}", time::utc(run.first), time::utc(run.due))
}
