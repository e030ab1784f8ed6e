//! An address's keys: loading them into a ledger, and the writes that save a changed one.

use super::command::{Found, Read};
use super::turn::Turn;
use super::{keys, packed, record};
use crate::lease::{Lease, Ledger, Run, derive};
use anyhow::Result;
use std::fmt;
use std::net::IpAddr;

/// A key whose value is not what its name promises. It is never overwritten.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Damage {
    pub key: String,
    what: &'static str,
}

impl Damage {
    pub(super) fn wrong_type(key: &str) -> Self {
        Damage { key: key.into(), what: "has the wrong type" }
    }

    pub(super) fn unreadable(key: &str) -> Self {
        Damage { key: key.into(), what: "has a value that cannot be read" }
    }
}

impl fmt::Display for Damage {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        let key = self.key.escape_debug();
        write!(out, "the key {key} is damaged: it {}. It was left as it is. ", self.what)?;
        write!(out, "Rename or delete it, run `leasedex verify --repair`, and replay the logs since")
    }
}

impl std::error::Error for Damage {}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Depth {
    /// Enough for lines in time order.
    Tip,
    Whole,
}

impl Depth {
    fn kinds(self) -> &'static [&'static str] {
        const KINDS: [&str; 4] = [keys::LATEST, keys::TIP, keys::HISTORY, keys::RUNS];
        if self == Depth::Tip { &KINDS[..2] } else { &KINDS }
    }

    pub(super) fn reads(self, names: &[String]) -> impl Iterator<Item = Read> {
        names.iter().flat_map(move |name| self.kinds().iter().map(|kind| Read::Get(keys::of(kind, name))))
    }
}

/// An address as it was fetched.
pub struct Stored {
    pub address: IpAddr,
    /// Change this, then [`Turn::save`].
    pub ledger: Ledger,
    pub(super) name: String,
    /// The leases as the keys have them.
    pub(super) leases: Vec<Lease>,
    /// How many of those are in the history.
    pub(super) history: usize,
    pub(super) tip: Vec<u8>,
    /// The packed runs before the tip, if they were fetched.
    pub(super) sealed: Option<Vec<u8>>,
    /// Set where another program wrote the leases, so the keys that point to them may be lacking.
    pub(super) is_foreign: bool,
}

impl Stored {
    /// The leases as the `hip:` and `ip:` keys have them.
    pub fn stored_leases(&self) -> &[Lease] {
        &self.leases
    }

    /// An address that has no keys.
    fn unseen(address: IpAddr) -> Stored {
        let (ledger, name) = (Ledger::whole(Vec::new(), Vec::new()), address.to_string());
        let (leases, tip, sealed) = (Vec::new(), Vec::new(), Some(Vec::new()));
        Stored { address, ledger, name, leases, history: 0, tip, sealed, is_foreign: false }
    }

    pub fn into_leases_and_runs(mut self) -> (Vec<Lease>, Vec<Run>) {
        (self.leases, self.ledger.take_runs())
    }

    /// Takes this address's values from `found`. Gives `None` where the tip does not tell the whole truth.
    pub(super) fn decode(
        address: IpAddr,
        name: String,
        depth: Depth,
        found: &mut impl Iterator<Item = Found>,
    ) -> Result<Option<Stored>, Damage> {
        let mut values = [const { Found::Missing }; 4];
        values.iter_mut().zip(found.take(depth.kinds().len())).for_each(|(value, found)| *value = found);
        let key = |kind| keys::of(kind, &name);
        let bytes = |found: Found, kind| found.bytes().ok_or_else(|| Damage::wrong_type(&key(kind)));
        let unreadable = |kind| Damage::unreadable(&key(kind));
        let [latest, tip, history, sealed] = values;
        let (latest, tip) = (bytes(latest, keys::LATEST)?, bytes(tip, keys::TIP)?);
        let (history, sealed) = (bytes(history, keys::HISTORY)?, bytes(sealed, keys::RUNS)?);

        let mut runs = Vec::new();
        packed::unpack(&sealed, &mut runs).ok_or_else(|| unreadable(keys::RUNS))?;
        let head = (!tip.is_empty()).then(|| packed::unpack_tip(&tip, &mut runs).ok_or_else(|| unreadable(keys::TIP)));
        let head = head.transpose()?.filter(|head| head.goes_with(&latest));
        let mut leases = record::leases(&history).ok_or_else(|| unreadable(keys::HISTORY))?;
        let history = leases.len();
        let newest = record::leases(&latest).filter(|one| one.len() <= 1).ok_or_else(|| unreadable(keys::LATEST))?;
        leases.extend(
            newest
                .into_iter()
                .map(|lease| Lease { last_seen: head.as_ref().and_then(|head| head.last_seen(&lease)), ..lease }),
        );

        let ledger = match (depth, &head) {
            (Depth::Tip, None) => return Ok(None),
            (Depth::Tip, Some(_)) => Ledger::tip(runs, leases.last().cloned()),
            (Depth::Whole, Some(_)) => Ledger::whole(runs, leases.clone()),
            (Depth::Whole, None) => reconciled(runs, &leases),
        };
        let is_foreign = head.is_none() && !leases.is_empty();
        let sealed = (depth == Depth::Whole).then_some(sealed);
        Ok(Some(Stored { address, ledger, name, leases, history, tip, sealed, is_foreign }))
    }
}

/// A ledger for leases that another program wrote, alone or on top of ours.
fn reconciled(runs: Vec<Run>, stored: &[Lease]) -> Ledger {
    let derived = derive(&runs).leases;
    let unknown: Vec<Lease> = Lease::lacking(stored, &derived).cloned().collect();
    let mut ledger = Ledger::whole(runs, stored.to_vec());
    ledger.adopt(&unknown);
    if !derived.is_empty() {
        ledger.rederive();
    }
    ledger
}

impl Turn<'_> {
    /// Fetches addresses, to at least `depth`.
    pub async fn load(&mut self, addresses: &[IpAddr], depth: Depth) -> Result<Vec<Result<Stored, Damage>>> {
        if self.is_blank() {
            return Ok(addresses.iter().map(|&address| Ok(Stored::unseen(address))).collect());
        }
        let mut loaded = self.load_once(addresses, depth).await?;
        let lacking = addresses.iter().zip(&loaded).filter(|(_, loaded)| matches!(loaded, Ok(None)));
        let lacking: Vec<IpAddr> = lacking.map(|(&address, _)| address).collect();
        let wholes = self.load_once(&lacking, Depth::Whole).await?;
        loaded
            .iter_mut()
            .filter(|loaded| matches!(loaded, Ok(None)))
            .zip(wholes)
            .for_each(|(slot, whole)| *slot = whole);
        Ok(loaded.into_iter().filter_map(Result::transpose).collect())
    }

    async fn load_once(&mut self, addresses: &[IpAddr], depth: Depth) -> Result<Vec<Result<Option<Stored>, Damage>>> {
        let names: Vec<String> = addresses.iter().map(IpAddr::to_string).collect();
        let mut found = self.fetch(&depth.reads(&names).collect::<Vec<_>>()).await?.into_iter();
        Ok(addresses
            .iter()
            .zip(names)
            .map(|(&address, name)| Stored::decode(address, name, depth, &mut found))
            .collect())
    }

    /// Writes what differs between the ledger and the keys that it came from. The ledger must be settled.
    pub fn save(&mut self, stored: Stored) {
        self.changes.save(stored);
    }
}
