//! An address's leases against its runs.

use super::circuits::Expected;
use super::findings::{Audit, BATCH, Fault};
use crate::database::{Found, Read};
use crate::lease::{Lease, Source, derive};
use crate::store::scan::in_order;
use crate::store::{Depth, Stored, Turn, keys};
use anyhow::Result;
use std::net::IpAddr;

/// How many pairs of a MAC and an address that seem to be lacking are gathered before a second look.
const MOST_LACKING: usize = 1 << 18;

impl Audit<'_> {
    /// Checks every address. Returns their names, and what their circuits' keys should hold.
    pub(super) async fn addresses(&mut self) -> Result<(Vec<String>, Expected)> {
        let [latest, histories, tips, runs] =
            self.store.names_of([keys::LATEST, keys::HISTORY, keys::TIP, keys::RUNS]).await?;
        let names = in_order(latest.iter().cloned().chain(histories).chain(tips).chain(runs).collect());
        let mut addresses = Vec::with_capacity(names.len());
        for name in &names {
            match name.parse::<IpAddr>().map(|address| address.to_canonical()) {
                Ok(address) if address.to_string() == *name => addresses.push((address, name)),
                Ok(address) => {
                    let problem = format!("no question finds it, as the address is written {address}. Rename its keys");
                    self.note(&Fault { key: keys::of(keys::LATEST, name), problem, can_be_repaired: false })?;
                }
                // Another program's key.
                Err(_) => {}
            }
        }
        let (mut expected, macs_indexed) = (Expected::default(), self.store.covered().await?.macs_indexed());
        let after_loss = self.after_loss;
        let (indexed, mut lacking) = (self.indexed_macs().await?, Vec::new());
        for batch in addresses.chunks(BATCH) {
            let addresses: Vec<IpAddr> = batch.iter().map(|(address, _)| *address).collect();
            let (mut suspects, mut macs) = (Vec::new(), Vec::new());
            for (&(address, name), loaded) in batch.iter().zip(self.store.load(&addresses).await?.1) {
                let mut stored = match loaded {
                    Ok(stored) => stored,
                    Err(damage) => {
                        self.note(&damage.into())?;
                        continue;
                    }
                };
                if mend(&mut stored, latest.binary_search(name).is_ok(), after_loss).is_some() {
                    suspects.push(address);
                }
                // A repair may bring leases back, and with them entries that their circuits have already.
                let leases = if self.repairs && suspects.last() == Some(&address) {
                    stored.ledger.leases()
                } else {
                    stored.stored_leases()
                };
                expected.add(name, leases);
                self.counts.addresses += 1;
                self.counts.leases += leases.len() as u64;
                macs.extend(leases.iter().filter_map(|lease| Some((lease.holder.mac()?, address))));
            }
            if !suspects.is_empty() {
                self.confirm(async |turn, repairs| examine(turn, &suspects, repairs, after_loss).await).await?;
            }
            if macs_indexed || self.repairs {
                lacking.extend(in_order(macs).into_iter().filter(|pair| !indexed.has(pair)));
            }
            if lacking.len() >= MOST_LACKING {
                self.macs(std::mem::take(&mut lacking), macs_indexed).await?;
            }
        }
        self.macs(lacking, macs_indexed).await?;
        Ok((names, expected))
    }
}

async fn examine(turn: &mut Turn<'_>, addresses: &[IpAddr], repairs: bool, after_loss: bool) -> Result<Vec<Fault>> {
    let latest = |address: &IpAddr| Read::Length(keys::of(keys::LATEST, &address.to_string()));
    let lengths = turn.fetch(&addresses.iter().map(latest).collect::<Vec<_>>()).await?;
    let mut faults = Vec::new();
    for (length, loaded) in lengths.into_iter().zip(turn.load(addresses, Depth::Whole).await?) {
        match loaded {
            Ok(mut stored) => {
                let fault = mend(&mut stored, matches!(length, Found::Length(1..)), after_loss);
                if repairs && fault.as_ref().is_some_and(|fault| fault.can_be_repaired) {
                    turn.save(stored);
                }
                faults.extend(fault);
            }
            Err(damage) => faults.push(damage.into()),
        }
    }
    Ok(faults)
}

/// Finds where the leases and the runs disagree. If that can be repaired, the ledger is left with
/// all that either of them knows.
fn mend(stored: &mut Stored, has_latest: bool, after_loss: bool) -> Option<Fault> {
    let address = stored.address;
    let key = |kind| keys::of(kind, &address.to_string());
    let derived = derive(stored.ledger.runs()).leases;
    let lost = Lease::lacking(&derived, stored.stored_leases()).count();
    let unknown: Vec<Lease> = Lease::lacking(stored.stored_leases(), &derived).cloned().collect();
    let has_imports = stored.ledger.runs().iter().any(|run| run.source == Source::Import);
    let (kind, problem) = match (lost, unknown.len()) {
        _ if !has_latest && !derived.is_empty() => {
            (keys::LATEST, "it is missing, though the address has leases".into())
        }
        (0, 0) => return None,
        (_, 0) => (keys::HISTORY, format!("it lacks {lost} of the address's leases")),
        // Another indexer's leases may overlap, which those that follow from runs never do.
        _ if has_imports && !after_loss && overlap(stored.stored_leases()) => return None,
        _ if stored.is_foreign => {
            let is_same =
                stored.ledger.leases().iter().map(Lease::span).eq(stored.stored_leases().iter().map(Lease::span));
            if is_same {
                return None;
            }
            (keys::LATEST, "it was changed from outside, and lacks what was indexed".into())
        }
        _ if after_loss => (keys::HISTORY, "it differs from the runs, as Redis has lost a write".into()),
        (0, count) => (keys::RUNS, format!("it lacks the runs of {count} leases, which a repair takes as imported")),
        _ => {
            let problem = "it differs from what was indexed. Rename or delete it, and a repair rebuilds it".into();
            return Some(Fault { key: key(keys::HISTORY), problem, can_be_repaired: false });
        }
    };
    // Loading has already adopted the leases that came from outside. Those of a loss may be stale: a replay has them.
    if !stored.is_foreign && !after_loss && !unknown.is_empty() {
        stored.ledger.adopt(&unknown);
    }
    stored.ledger.rederive();
    Some(Fault::repairable(key(kind), problem))
}

fn overlap(leases: &[Lease]) -> bool {
    leases.windows(2).any(|pair| pair[1].start < pair[0].stop)
}
