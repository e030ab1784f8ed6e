//! Loading resources, and saving them.

use super::address::{Depth, Fetched, Head, Stored};
use super::keys;
use super::reader::Store;
use super::turn::Turn;
use crate::database::{Damage, Found, Read};
use crate::lease::{Lease, Resource};
use anyhow::Result;

/// An address's earlier chunks are read after its tip. If a writer came between so often, they are taken as lost.
const TRIES: usize = 4;

/// An address, unless one of its keys is damaged.
pub type Loaded = Result<Stored, Damage>;

/// A step of its own, so that it can be done while Redis is busy.
pub(super) fn decode(fetched: Vec<Fetched>) -> Vec<Loaded> {
    fetched.into_iter().map(Stored::decode).collect()
}

fn all(resources: &[impl Into<Resource> + Copy]) -> Vec<Resource> {
    resources.iter().map(|&resource| resource.into()).collect()
}

/// A reader or a turn.
pub(super) trait Fetch {
    async fn fetch_all(&mut self, reads: &[Read]) -> Result<Vec<Found>>;

    /// To at least `depth`. What `first` finds is read just before the addresses, in the same round trip.
    async fn fetch_after(
        &mut self,
        first: &[Read],
        resources: &[Resource],
        depth: Depth,
    ) -> Result<(Vec<Found>, Vec<Fetched>)> {
        let (found, mut fetched) = self.fetch_once(first, resources, depth).await?;
        let mut again = Vec::from_iter(fetched.iter_mut().filter(|one| one.needs_whole()));
        let depth = if depth == Depth::Tip { Depth::Whole } else { depth };
        if !again.is_empty() {
            let (_, wholes) =
                self.fetch_once(&[], &Vec::from_iter(again.iter().map(|one| one.resource)), depth).await?;
            again.iter_mut().zip(wholes).for_each(|(one, whole)| **one = whole);
        }
        let has_sealed = |one: &&mut Fetched| match one.sealed_sum() {
            _ if one.depth == Depth::Tip => false,
            Some(sum) => sum != 0,
            None => one.depth == Depth::Thorough || one.latest != Found::Missing || one.history != Found::Missing,
        };
        let mut open = Vec::from_iter(fetched.iter_mut().filter(has_sealed));
        for tries_left in (0..TRIES).rev() {
            if open.is_empty() {
                break;
            }
            let reads = Vec::from_iter(open.iter().map(|one| Read::SortedSet(keys::of(keys::EVENTS, &one.name))));
            open.iter_mut().zip(self.fetch_all(&reads).await?).for_each(|(one, found)| one.sealed = found);
            open.retain(|one| match (one.sealed_sum(), &one.sealed) {
                (Some(sum), Found::List(members)) => tries_left > 0 && sum != Head::sum(members),
                _ => false,
            });
            if !open.is_empty() {
                let resources = Vec::from_iter(open.iter().map(|one| one.resource));
                let (_, newer) = self.fetch_once(&[], &resources, depth).await?;
                open.iter_mut().zip(newer).for_each(|(one, newer)| **one = newer);
            }
        }
        Ok((found, fetched))
    }

    async fn fetch_once(
        &mut self,
        first: &[Read],
        resources: &[Resource],
        depth: Depth,
    ) -> Result<(Vec<Found>, Vec<Fetched>)> {
        let names: Vec<String> = resources.iter().map(Resource::to_string).collect();
        let history = if depth == Depth::Tip { Read::Length } else { Read::Get };
        let reads = resources.iter().zip(&names).flat_map(|(resource, name)| {
            let key = |kind| keys::of(kind, name);
            let public = resource.single().map(|_| (Read::Get(key(keys::LATEST)), history(key(keys::HISTORY))));
            let (latest, history) = public.unzip();
            [latest, Some(Read::Get(key(keys::TIP))), history].into_iter().flatten()
        });
        let mut found = self.fetch_all(&Vec::from_iter(first.iter().cloned().chain(reads))).await?.into_iter();
        let first = found.by_ref().take(first.len()).collect();
        let fetched = resources.iter().zip(names).map(|(&resource, name)| {
            let mut next = || found.next().unwrap_or_default();
            let (latest, tip, history) = match resource.single() {
                Some(_) => (next(), next(), next()),
                None => (Found::Missing, next(), if depth == Depth::Tip { Found::Length(0) } else { Found::Missing }),
            };
            Fetched { resource, name, depth, latest, tip, history, sealed: Found::Missing }
        });
        Ok((first, fetched.collect()))
    }
}

impl Fetch for Turn<'_> {
    async fn fetch_all(&mut self, reads: &[Read]) -> Result<Vec<Found>> {
        self.fetch(reads).await
    }
}

impl Fetch for &Store {
    async fn fetch_all(&mut self, reads: &[Read]) -> Result<Vec<Found>> {
        self.fetch(reads).await
    }
}

impl Turn<'_> {
    /// Fetches resources, to at least `depth`.
    pub async fn load(&mut self, resources: &[impl Into<Resource> + Copy], depth: Depth) -> Result<Vec<Loaded>> {
        Ok(decode(self.fetch_resources(&all(resources), depth).await?))
    }

    pub(super) async fn fetch_resources(&mut self, resources: &[Resource], depth: Depth) -> Result<Vec<Fetched>> {
        Ok(self.fetch_after(&[], resources, depth).await?.1)
    }

    /// Writes what differs from the keys that it came from. `leases` take the place of those that were fetched.
    pub fn save(&mut self, stored: &Stored, leases: &[Lease]) {
        self.changes.save(stored, leases);
    }
}

impl Store {
    /// Fetches resources, each as it was at one instant. They are decoded one by one, as long histories are large.
    pub async fn load<R: Into<Resource> + Copy>(
        mut self: &Self,
        resources: &[R],
        depth: Depth,
    ) -> Result<impl Iterator<Item = Loaded> + use<R>> {
        Ok(self.fetch_after(&[], &all(resources), depth).await?.1.into_iter().map(Stored::decode))
    }
}
