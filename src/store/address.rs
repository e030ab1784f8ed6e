//! An address's keys: which to read, and the ledger that they hold.

use super::{keys, packed, record};
use crate::database::{Damage, Found, Read};
use crate::lease::{Lease, Ledger, Run, derive};
use std::net::IpAddr;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Depth {
    /// Enough for lines in time order.
    Tip,
    Whole,
}

impl Depth {
    pub(super) fn kinds(self) -> &'static [&'static str] {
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
    /// Change this, then save it in a turn.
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
