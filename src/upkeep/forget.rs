//! `forget`: taking out lines or imported rows, and all that followed from them.

use super::revise::{ADDRESSES_AT_ONCE, revise};
use super::sources::named;
use crate::index::{Cells, Counter, Words};
use crate::lease::{self, Lease, SourceId};
use crate::shown::ShownLease;
use crate::store::{CounterSettings, Queues, Scan, Store, Stored, Turn, Writer};
use crate::time::{Span, Time};
use anyhow::Result;
use hashbrown::HashMap;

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
    }
    forgotten.examples.sort_by_key(|lease| (lease.start, lease.ip));
    Ok(forgotten)
}

impl Forgetting {
    /// Takes the span out of what `sources` cover, or of what the imports were said to.
    async fn uncover(&self, writer: &mut Writer, store: &Store, sources: impl Iterator<Item = SourceId>) -> Result<()> {
        for id in sources {
            writer.doubt_source(id, self.span, true, self.silence).await?;
        }
        if self.imports {
            let mut pools = store.pools().await?;
            pools.retain(|(_, pool)| pool.imports.spans().iter().any(|table| table.overlaps(self.span)));
            let pools = Vec::from_iter(pools.into_iter().map(|(name, _)| name));
            writer.change_all_pools(&pools, |pool| pool.imports.remove(self.span)).await?;
        }
        Ok(())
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
