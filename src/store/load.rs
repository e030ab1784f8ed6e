//! Loading addresses, and saving them.

use super::address::{Depth, Stored};
use super::coverage::Covered;
use super::reader::Store;
use super::turn::Turn;
use crate::database::{Damage, Found, Read};
use anyhow::Result;
use std::net::IpAddr;

/// An address, unless one of its keys is damaged.
pub type Loaded = Result<Stored, Damage>;

/// An address's values. Decoding them is a step of its own, so that it can be done while Redis is busy.
pub(super) struct Fetched {
    address: IpAddr,
    name: String,
    depth: Depth,
    values: Vec<Found>,
}

impl Fetched {
    fn decode(self) -> Option<Loaded> {
        Stored::decode(self.address, self.name, self.depth, &mut self.values.into_iter()).transpose()
    }
}

impl Turn<'_> {
    /// Fetches addresses, to at least `depth`.
    pub async fn load(&mut self, addresses: &[IpAddr], depth: Depth) -> Result<Vec<Loaded>> {
        let fetched = self.fetch_addresses(addresses, depth).await?;
        self.decode(fetched).await
    }

    pub(super) async fn fetch_addresses(&mut self, addresses: &[IpAddr], depth: Depth) -> Result<Vec<Fetched>> {
        let mut fetched = self.fetch_once(addresses, depth).await?;
        // Decoding would find out that these need more, but only when the work is waiting for them.
        let lacks_key = |one: &&mut Fetched| depth == Depth::Tip && one.values.contains(&Found::Missing);
        let lacking: Vec<&mut Fetched> = fetched.iter_mut().filter(lacks_key).collect();
        let wholes = self.fetch_once(&Vec::from_iter(lacking.iter().map(|one| one.address)), Depth::Whole).await?;
        lacking.into_iter().zip(wholes).for_each(|(one, whole)| *one = whole);
        Ok(fetched)
    }

    /// Fetches the rest of each address whose tip does not tell the whole truth.
    pub(super) async fn decode(&mut self, fetched: Vec<Fetched>) -> Result<Vec<Loaded>> {
        let decoded: Vec<_> = fetched.into_iter().map(|one| (one.address, one.decode())).collect();
        let lacking =
            Vec::from_iter(decoded.iter().filter(|(_, loaded)| loaded.is_none()).map(|(address, _)| *address));
        let mut wholes = self.fetch_once(&lacking, Depth::Whole).await?.into_iter();
        Ok(decoded.into_iter().filter_map(|(_, loaded)| loaded.or_else(|| wholes.next()?.decode())).collect())
    }

    async fn fetch_once(&mut self, addresses: &[IpAddr], depth: Depth) -> Result<Vec<Fetched>> {
        let names: Vec<String> = addresses.iter().map(IpAddr::to_string).collect();
        let mut found = self.fetch(&depth.reads(&names).collect::<Vec<_>>()).await?.into_iter();
        let mut values = || found.by_ref().take(depth.kinds().len()).collect();
        Ok(addresses
            .iter()
            .zip(names)
            .map(|(&address, name)| Fetched { address, name, depth, values: values() })
            .collect())
    }

    /// Writes what differs between the ledger and the keys that it came from. The ledger must be settled.
    pub fn save(&mut self, stored: Stored) {
        self.changes.save(stored);
    }
}

impl Store {
    /// Fetches whole addresses at one instant. The coverage is read just before, so it never
    /// vouches for a line that they lack.
    pub async fn load(&self, addresses: &[IpAddr]) -> Result<(Covered, Vec<Loaded>)> {
        let names: Vec<String> = addresses.iter().map(IpAddr::to_string).collect();
        let reads: Vec<Read> = [Covered::read()].into_iter().chain(Depth::Whole.reads(&names)).collect();
        let mut found = self.fetch(&reads).await?.into_iter();
        let covered = Covered::decode(found.next().unwrap_or_default())?;
        let decode = |(&address, name)| Stored::decode(address, name, Depth::Whole, &mut found).transpose();
        Ok((covered, addresses.iter().zip(names).filter_map(decode).collect()))
    }
}
