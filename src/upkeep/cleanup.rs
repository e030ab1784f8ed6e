//! The cleaner: leases past retention, old samples and old events.

use super::revise::revise;
use crate::coverage::{Calendar, Source};
use crate::lease::{Resource, SourceId};
use crate::store::{CounterSettings, Filing, Queues, Scan, State, Store, Stored, Turn, Writer};
use crate::time::{self, DAY, Span, Time};
use anyhow::Result;
use hashbrown::HashMap;
use std::collections::BTreeSet;

#[derive(Clone, Debug)]
pub struct CleanupOptions {
    /// Without it, no lease is ever removed.
    pub retention: Option<Time>,
    pub counters: CounterSettings,
    pub silence: Time,
    /// How long the feed keeps an event.
    pub feed_keep: Time,
    /// Whether the newest line counts even where it follows a jump in the logs.
    pub believes_jumps: bool,
}

/// Leases that stopped before this time are past retention. It counts back from the clock or the
/// newest line, whichever is earlier, so that neither a wrong clock nor an old archive empties the database.
pub fn cutoff(retention: Time, newest: Time) -> Time {
    newest.min(time::now()) - retention
}

#[derive(Clone, Copy, Debug, Default, serde::Serialize)]
pub struct Cleaned {
    pub leases: usize,
    pub addresses: usize,
    pub samples: usize,
}

/// A pass over every address, under way.
struct Pass {
    cutoff: Time,
    scan: Scan,
    /// Found to have something past the cutoff, and not yet seen to.
    due: BTreeSet<Resource>,
    /// Those whose timelines are yet to be trimmed.
    sources: Vec<SourceId>,
}

pub struct Cleaner {
    options: CleanupOptions,
    pass: Option<Pass>,
    filing: Option<Filing>,
    /// When the counters of each precision were last visited.
    visited: HashMap<Time, Time>,
    pub cleaned: Cleaned,
}

impl Cleaner {
    pub fn new(options: CleanupOptions) -> Self {
        Cleaner { options, pass: None, filing: None, visited: HashMap::new(), cleaned: Cleaned::default() }
    }

    /// Drops old samples and events. A counter is visited no more often than its precision.
    pub async fn clean_counters_and_feed(&mut self, writer: &mut Writer) -> Result<()> {
        let (options, now) = (&self.options, time::now());
        let is_due =
            |precision| self.visited.get(&precision).is_none_or(|&last| !(last..last + precision).contains(&now));
        if self.filing.is_none() {
            self.filing = Some(Filing::begin(writer, Queues::Long).await?);
        }
        // What a killed writer left in the tally.
        writer.take_turn(async |turn| turn.settle_tally(&options.counters).await).await?;
        let turn = writer.take_turn(async |turn| {
            turn.trim_feed(now - options.feed_keep).await?;
            turn.drop_old_samples(&options.counters, is_due).await
        });
        let (dropped, precisions) = turn.await?;
        self.cleaned.samples += dropped;
        self.visited.extend(precisions.into_iter().map(|precision| (precision, now)));
        Ok(())
    }

    /// Begins a pass over the leases, and returns its cutoff, unless nothing is to be removed.
    pub async fn begin_pass(&mut self, writer: &mut Writer) -> Result<Option<Time>> {
        let (Some(retention), Some(store)) = (self.options.retention, writer.store().cloned()) else { return Ok(None) };
        let State { calendar, kept_from, .. } = store.state().await?;
        let days = if calendar.confirmed().is_some() { calendar.clone() } else { with_rows(&calendar, &store).await? };
        let Some((newest, believed)) = calendar.newest().or(days.newest()).zip(days.believed()) else {
            return Ok(None);
        };
        let believed = if self.options.believes_jumps { newest } else { believed.min(newest) };
        if cutoff(retention, believed) < cutoff(retention, newest) && believed < newest - DAY {
            tracing::warn!(
                "the logs jump from {} to a later time, as they do with a wrong clock. Retention counts back \
                 from there until seven more days have had lines. If the time is right, \
                 `leasedex cleanup --yes` does not wait",
                time::utc(believed)
            );
        }
        let cutoff = cutoff(retention, believed);
        if kept_from > Some(cutoff + DAY) && !writer.is_dry_run() {
            reopen(writer, &store, Some(cutoff), self.options.silence).await?;
        }
        // First, so that no answer takes a removed lease for a free address.
        writer.take_turn(async |turn| turn.keep_from(cutoff).await).await?;
        let is_due = |source: &Source| !writer.is_dry_run() && source.span.is_none_or(|span| span.from < cutoff);
        let sources = store.sources().await?.into_iter().filter(is_due).map(|it| SourceId::of(&it.name)).collect();
        // To a dry run, an address that came again would still seem due.
        let scan = if writer.is_dry_run() { Scan::addresses().each_once() } else { Scan::addresses() };
        self.pass = Some(Pass { cutoff, scan, due: BTreeSet::new(), sources });
        Ok(Some(cutoff))
    }

    pub fn has_steps(&self) -> bool {
        self.pass.is_some() || self.filing.is_some()
    }

    /// Files some MACs, looks for addresses that are due, or sees to `most` of them.
    pub async fn step(&mut self, writer: &mut Writer, most: usize) -> Result<()> {
        if let Some(mut filing) = self.filing.take() {
            self.filing = filing.step(writer).await?.then_some(filing);
            return Ok(());
        }
        let (Some(pass), Some(store)) = (&mut self.pass, writer.store()) else { return Ok(()) };
        let cutoff = pass.cutoff;
        if let Some(&source) = pass.sources.last() {
            let has_more = writer.take_turn(async |turn| turn.trim_timeline(source, cutoff).await).await?;
            pass.sources.pop_if(|_| !has_more);
            return Ok(());
        } else if pass.due.len() < most
            && let Some(addresses) = store.scan(&mut pass.scan).await?
        {
            let extents = addresses.iter().zip(store.extents(&addresses).await?);
            let due = extents.filter(|(_, extent)| extent.is_none_or(|(oldest_stop, _)| oldest_stop < cutoff));
            pass.due.extend(due.map(|(&address, _)| address));
            return Ok(());
        } else if pass.due.is_empty() {
            (self.filing, self.pass) = (Some(Filing::begin(writer, Queues::All).await?), None);
            return Ok(());
        }
        let addresses: Vec<Resource> = std::iter::from_fn(|| pass.due.pop_first()).take(most).collect();
        let saves = !writer.is_dry_run();
        let clean = |mut stored: Stored, turn: &mut Turn| {
            stored.ledger.drop_before(cutoff);
            let leases = stored.ledger.leases();
            saves.then(|| turn.save(&stored, &leases));
            stored.stored_leases().len().saturating_sub(leases.len())
        };
        let each = async |all: Vec<_>, turn: &mut Turn| Ok(Vec::from_iter(all.into_iter().map(|it| clean(it, turn))));
        for removed in revise(writer, &addresses, each).await?.into_iter().flatten() {
            self.cleaned.leases += removed;
            self.cleaned.addresses += usize::from(removed > 0);
        }
        Ok(())
    }
}

/// Adds days on which leases began or ended. Imports and other indexers leave no lines, and the first line may be a
/// jump from their time.
async fn with_rows(calendar: &Calendar, store: &Store) -> Result<Calendar> {
    let (mut scan, mut calendar) = (Scan::addresses(), calendar.clone());
    while let Some(addresses) = store.scan(&mut scan).await? {
        for (oldest_stop, latest_start) in store.extents(&addresses).await?.into_iter().flatten() {
            [oldest_stop.min(latest_start), latest_start].into_iter().for_each(|time| calendar.add(Span::at(time)));
        }
    }
    Ok(calendar)
}

/// Moves retention's cutoff back `to` an earlier time, or takes it away. What has been removed since then becomes a
/// loss, which a replay can fill.
pub(super) async fn reopen(writer: &mut Writer, store: &Store, to: Option<Time>, silence: Time) -> Result<()> {
    let Some(kept_from) = store.state().await?.kept_from else { return Ok(()) };
    let removed = Span::between(to, Some(kept_from - 1));
    for source in store.sources().await? {
        let Some(span) = source.span.and_then(|span| span.within(removed)) else { continue };
        writer.lose_source(SourceId::of(&source.name), span, silence).await?;
    }
    let pools = Vec::from_iter(store.pools().await?.into_iter().map(|(name, _)| name));
    writer.change_all_pools(&pools, |pool| pool.imports.remove(removed)).await?;
    writer.take_turn(async |turn| turn.move_cutoff_back(kept_from, to).await).await
}
