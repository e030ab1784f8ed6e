//! Loading addresses together with what says how far their logs can be trusted.

use super::address::{Depth, Fetched, Stored};
use super::load::{Fetch, Loaded};
use super::reader::Store;
use super::state::State;
use super::{pools, sources};
use crate::coverage::{Pool, Pools, SLOT, Source, Trust};
use crate::lease::{Resource, SourceId};
use crate::time::{self, Span, Time};
use anyhow::Result;
use hashbrown::HashMap;
use ipnet::IpNet;
use std::collections::BTreeSet;

/// The pools of some addresses, and their sources, as they were just before the addresses were read. So they never
/// vouch for a line that the addresses lack.
pub struct Surroundings {
    pub pools: HashMap<IpNet, Pool>,
    state: State,
    sources: Vec<(SourceId, Source)>,
}

/// Resources are decoded one by one, as long histories are large.
pub struct Decoded(std::vec::IntoIter<Fetched>);

impl Iterator for Decoded {
    type Item = Loaded;

    fn next(&mut self) -> Option<Loaded> {
        self.0.next().map(Stored::decode)
    }
}

impl Store {
    /// Loads the `resources` that follow from what the pools say.
    pub async fn load_with_surroundings(
        mut self: &Self,
        pools: &[IpNet],
        resources: impl FnOnce(&HashMap<IpNet, Pool>) -> Vec<Resource>,
    ) -> Result<(Surroundings, Decoded)> {
        let named = BTreeSet::from_iter(pools.iter().copied());
        let parts = named.iter().flat_map(|&pool| Pools::parts(pool)).map(|part| pools::read(&part));
        let mut found = self.fetch(&Vec::from_iter([State::read()].into_iter().chain(parts))).await?.into_iter();
        let (state, mut pools) = (State::decode(found.next().unwrap_or_default())?, HashMap::<_, Pool>::new());
        for name in named {
            for (_, found) in Pools::parts(name).zip(&mut found) {
                let part = pools::decode(found)?;
                pools.entry(name).and_modify(|pool| pool.join(&part)).or_insert(part);
            }
        }
        let ids = BTreeSet::from_iter(pools.values().flat_map(|pool| pool.sources.keys().copied()));
        let reads = Vec::from_iter(ids.iter().map(sources::read));
        let (found, fetched) = self.fetch_after(&reads, &resources(&pools), Depth::Whole).await?;
        let mut sources = Vec::new();
        for (id, found) in ids.into_iter().zip(found) {
            sources.extend(sources::decode(found)?.map(|source| (id, source)));
        }
        Ok((Surroundings { pools, state, sources }, Decoded(fetched.into_iter())))
    }

    /// Adds the holes that the sources have within `span`. Also says whether those are still the ones that go with
    /// the addresses: a replay may have filled one since, with lines that the addresses were read too early for.
    pub async fn trust(&self, around: &Surroundings, span: Span, silence: Time) -> Result<(Trust, bool)> {
        let reads = around.sources.iter().map(|(id, source)| {
            let mut reads = sources::read_holes(*id, source, span.widened(SLOT));
            reads.extend((!reads.is_empty()).then(|| sources::read(id)));
            reads
        });
        let (reads, now) = (Vec::from_iter(reads), time::now());
        let mut found =
            if reads.iter().all(Vec::is_empty) { Vec::new() } else { self.fetch(&reads.concat()).await? }.into_iter();
        let (mut trust, mut is_current) = (Trust::new(around.state.kept_from), true);
        let newest = around.state.calendar.newest_before(now).unwrap_or(Time::MIN / 2);
        for ((id, source), reads) in around.sources.iter().zip(reads) {
            let mut found = Vec::from_iter(found.by_ref().take(reads.len()));
            if let Some(again) = found.pop() {
                is_current &= sources::decode(again)?.is_some_and(|again| again.revision == source.revision);
            }
            let (stored, until) = (sources::decode_holes(*id, found)?, source.vouches_until(newest, silence, now));
            trust.add(*id, source.clone(), &stored, until);
        }
        Ok((trust, is_current))
    }
}
