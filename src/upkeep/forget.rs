//! `forget`: taking out lines or imported rows, and all that followed from them.

use super::cleanup::reopen;
use super::revise::{ADDRESSES_AT_ONCE, ADDRESSES_PER_TURN, revise};
use super::sources::named;
use crate::coverage::{Pool, Pools};
use crate::index::{Cells, Counter, Words};
use crate::lease::{self, Action, Lease, SourceId};
use crate::shown::ShownLease;
use crate::store::{CounterSettings, Depth, POOLS_PER_TURN, Queues, Scan, Store, Stored, Turn, Writer};
use crate::time::{DAY, Span, Time};
use anyhow::Result;
use hashbrown::HashMap;
use ipnet::IpNet;

/// How many of the affected leases are listed.
const EXAMPLES: usize = 20;

pub struct Forgetting {
    pub span: Span,
    /// Only the lines of the sources with these names, as people see them. With none, those of all.
    pub sources: Vec<String>,
    /// No lines, but the imported rows that start in the span.
    pub imports: bool,
    pub silence: Time,
    pub counters: CounterSettings,
}

#[derive(Debug, Default, serde::Serialize)]
pub struct Forgotten {
    pub addresses: usize,
    /// The leases that go or change.
    pub leases: usize,
    /// Some of them, as they were.
    pub examples: Vec<ShownLease>,
}

/// A dry run only works out what would go.
pub async fn forget(writer: &mut Writer, what: &Forgetting) -> Result<Forgotten> {
    let (mut forgotten, for_real) = (Forgotten::default(), !writer.is_dry_run());
    let Some(store) = writer.store().cloned() else { return Ok(forgotten) };
    let sources = store.sources().await?;
    let chosen = what.sources.iter().map(|typed| Ok(SourceId::of(&named(typed, &sources)?.name)));
    let chosen: Vec<SourceId> = chosen.collect::<Result<_>>()?;
    let names: HashMap<SourceId, String> = sources.into_iter().map(|it| (SourceId::of(&it.name), it.name)).collect();
    let is_wanted = |source: SourceId| match source {
        SourceId::IMPORT => what.imports,
        SourceId::FOREIGN => false,
        _ => !what.imports && (what.sources.is_empty() || chosen.contains(&source)),
    };
    let newest = store.state().await?.calendar.newest();
    if for_real {
        // First, so that the span is a hole for as long as any of its leases are missing.
        what.uncover(writer, &store, names.keys().copied().filter(|&source| is_wanted(source))).await?;
    }
    let cells = Cells::new(&what.counters, what.span, newest);
    let change = async |all: Vec<Stored>, turn: &mut Turn| {
        let words = Words::left_for(&all, what.span, is_wanted, turn).await?;
        let (mut counter, mut affected) = (Counter::new(&cells), Vec::new());
        for mut stored in all {
            let before = stored.ledger.clone();
            stored.ledger.forget(what.span, is_wanted);
            words.copy_again(&mut stored);
            if lease::first_difference(&before, &stored.ledger).is_some() {
                let leases = lease::compare(&before, &stored.ledger, &mut counter).after;
                let gone = Lease::lacking(stored.stored_leases(), &leases);
                let gone = Vec::from_iter(gone.map(|lease| ShownLease::new(stored.resource, lease)));
                affected.extend(stored.resource.net().map(|_| gone));
                for_real.then(|| turn.save(&stored, &leases));
            }
        }
        for_real.then(|| turn.tally(&counter.tally(|source| names.get(&source).map(String::as_str))));
        Ok(affected)
    };
    let mut scan = Scan::addresses().each_once();
    loop {
        let mut addresses = Vec::new();
        while addresses.len() < ADDRESSES_AT_ONCE
            && let Some(found) = store.scan(&mut scan).await?
        {
            addresses.extend(found);
        }
        if addresses.is_empty() {
            break;
        }
        for leases in revise(writer, &addresses, change).await?.into_iter().flatten() {
            forgotten.addresses += 1;
            forgotten.leases += leases.len();
            forgotten.examples.extend(leases.into_iter().take(EXAMPLES - forgotten.examples.len()));
        }
    }
    if for_real {
        what.finish(writer).await?;
        // Retention may have counted back from the lines that are gone.
        if store.state().await?.calendar.newest() < newest.map(|newest| newest - DAY) {
            reopen(writer, &store, None, what.silence).await?;
        }
    }
    forgotten.examples.sort_by_key(|lease| (lease.start, lease.ip));
    Ok(forgotten)
}

impl Forgetting {
    /// Takes the span out of what `sources` cover, or of what the imports were said to.
    async fn uncover(&self, writer: &mut Writer, store: &Store, sources: impl Iterator<Item = SourceId>) -> Result<()> {
        let sources = Vec::from_iter(sources);
        for &id in &sources {
            writer.doubt_source(id, self.span, true, self.silence).await?;
        }
        let last_stops = if self.imports { self.last_stops(store).await? } else { HashMap::new() };
        let pools = Vec::from_iter(store.pools().await?.into_iter().map(|(name, _)| name));
        for pools in pools.chunks(POOLS_PER_TURN) {
            let change = |index: usize, pool: &mut Pool| {
                sources.iter().for_each(|&id| pool.forget(id, self.span));
                if self.imports {
                    // Or the address of a row that lasted longer would seem to have been free.
                    let to = last_stops.get(&pools[index]).map_or(self.span.to, |&stop| stop.max(self.span.to));
                    pool.imports.remove(Span { to, ..self.span });
                }
            };
            writer.take_turn(async |turn| turn.change_pools(pools, change).await).await?;
        }
        Ok(())
    }

    /// For each pool, up to when the imported rows that start in the span last.
    async fn last_stops(&self, store: &Store) -> Result<HashMap<IpNet, Time>> {
        let (mut scan, mut stops) = (Scan::addresses(), HashMap::new());
        while self.span.to < Span::ALL.to
            && let Some(addresses) = store.scan(&mut scan).await?
        {
            for some in addresses.chunks(ADDRESSES_PER_TURN) {
                for stored in store.load(some, Depth::Whole).await?.flatten() {
                    let rows = stored.ledger.iter().filter_map(|(start, said)| match (said.source, said.action) {
                        (SourceId::IMPORT, Action::Row(row)) if self.span.contains(start) => Some(row.stop),
                        // A rule of NAT has no stop.
                        (SourceId::IMPORT, _) if self.span.contains(start) => Some(Span::ALL.to),
                        _ => None,
                    });
                    let Some((stop, net)) = rows.max().zip(stored.resource.net()) else { continue };
                    for pool in Pools::parts(net) {
                        stops.entry(pool).and_modify(|last| *last = stop.max(*last)).or_insert(stop);
                    }
                }
            }
        }
        Ok(stops)
    }

    async fn finish(&self, writer: &mut Writer) -> Result<()> {
        writer.take_turn(async |turn| turn.settle_tally(&self.counters).await).await?;
        if self.sources.is_empty() && !self.imports {
            // Rejected and unlisted lines were counted, but their seconds are not on record.
            writer.take_turn(async |turn| turn.empty_samples(self.span).await).await?;
        }
        let sources = match writer.store() {
            Some(store) if !self.imports => store.sources().await?,
            _ => Vec::new(),
        };
        // The newest line is now an older one, and samples and retention count back from that.
        let newest = sources.iter().filter_map(|source| source.span).map(|span| span.to).max();
        let gone = Span { from: self.span.from.max(newest.map_or(Time::MIN, |newest| newest + 1)), ..self.span };
        if !self.imports && gone.from <= gone.to {
            writer.take_turn(async |turn| turn.change_calendar(|days| days.remove(gone)).await).await?;
        }
        writer.file_macs(Queues::All).await
    }
}
