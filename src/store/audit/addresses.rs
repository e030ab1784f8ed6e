//! An address's leases against its events.

use super::circuits::Expected;
use super::findings::{Audit, BATCH, Fault};
use crate::coverage::Pools;
use crate::database::{Found, Read};
use crate::lease::{Lease, Resource, Shape};
use crate::store::address::Head;
use crate::store::scan::in_order;
use crate::store::{Depth, POOLS_PER_TURN, Stored, Turn, keys};
use anyhow::Result;
use ipnet::IpNet;
use std::collections::BTreeSet;

/// How many pairs of a MAC and an address that seem to be lacking are gathered before a second look.
const MOST_LACKING: usize = 1 << 18;

impl Audit<'_> {
    /// Checks every address. Returns their names, and what their circuits' keys should hold.
    pub(super) async fn addresses(&mut self) -> Result<(Vec<String>, Expected)> {
        let [latest, histories, tips, events] =
            self.store.names_of([keys::LATEST, keys::HISTORY, keys::TIP, keys::EVENTS]).await?;
        let names = in_order(latest.iter().cloned().chain(histories).chain(tips).chain(events).collect());
        let mut addresses = Vec::with_capacity(names.len());
        for name in &names {
            match name.parse::<Resource>() {
                Ok(address) if address.to_string() == *name => addresses.push((address, name)),
                Ok(address) => {
                    let problem = format!("no question finds it, as the address is written {address}. Rename its keys");
                    self.note(&Fault { key: keys::of(keys::LATEST, name), problem, can_be_repaired: false })?;
                }
                // Another program's key.
                Err(()) => {}
            }
        }
        let (mut expected, macs_indexed) = (Expected::default(), self.store.state().await?.macs_indexed);
        let (after_loss, mut shapes) = (self.after_loss, BTreeSet::new());
        let (indexed, mut lacking) = (self.indexed_macs().await?, Vec::new());
        for batch in addresses.chunks(BATCH) {
            let addresses: Vec<Resource> = batch.iter().map(|(address, _)| *address).collect();
            let (mut suspects, mut macs) = (Vec::new(), Vec::new());
            for (&(address, name), loaded) in batch.iter().zip(self.store.load(&addresses, Depth::Thorough).await?) {
                let stored = match loaded {
                    Ok(stored) => stored,
                    Err(damage) => {
                        self.note(&damage.into())?;
                        continue;
                    }
                };
                if address.single().is_none() {
                    macs.extend(stored.tags().map(|tag| (tag, address)));
                    if let Some((shape, net)) = address.shape().zip(address.net()) {
                        shapes.extend(Pools::parts(net).map(|pool| (pool, shape)));
                        self.counts.addresses += 1;
                        self.counts.leases += stored.stored_leases().len() as u64;
                    }
                    continue;
                }
                let derived = stored.ledger.leases();
                if fault(&stored, &derived, latest.binary_search(name).is_ok(), after_loss).is_some() {
                    suspects.push(address);
                }
                // A repair may bring leases back, and with them entries that their circuits have already.
                let leases =
                    if self.repairs && suspects.last() == Some(&address) { &derived } else { stored.stored_leases() };
                expected.add(name, leases);
                self.counts.addresses += 1;
                self.counts.leases += leases.len() as u64;
                macs.extend(stored.tags().map(|tag| (tag, address)));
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
        for some in Vec::from_iter(shapes).chunk_by(|a, b| a.0 == b.0).collect::<Vec<_>>().chunks(POOLS_PER_TURN) {
            self.confirm(async |turn, repairs| examine_shapes(turn, some, repairs).await).await?;
        }
        Ok((names, expected))
    }
}

/// No question finds a prefix or a block unless its pool has its shape.
async fn examine_shapes(turn: &mut Turn<'_>, by_pool: &[&[(IpNet, Shape)]], repairs: bool) -> Result<Vec<Fault>> {
    let (names, mut faults) = (Vec::from_iter(by_pool.iter().map(|shapes| shapes[0].0)), Vec::new());
    turn.change_pools(&names, |index, pool| {
        let shapes = by_pool[index].iter().map(|&(_, shape)| shape);
        if shapes.clone().any(|shape| !pool.shapes.contains(&shape)) {
            let problem = format!("it lacks how {} is cut into prefixes or blocks", names[index]);
            faults.push(Fault::repairable(keys::POOLS.into(), problem));
            pool.shapes.extend(shapes.filter(|_| repairs));
        }
    })
    .await?;
    Ok(faults)
}

async fn examine(turn: &mut Turn<'_>, addresses: &[Resource], repairs: bool, after_loss: bool) -> Result<Vec<Fault>> {
    let latest = |address: &Resource| Read::Length(keys::of(keys::LATEST, &address.to_string()));
    let lengths = turn.fetch(&addresses.iter().map(latest).collect::<Vec<_>>()).await?;
    let mut faults = Vec::new();
    for (length, loaded) in lengths.into_iter().zip(turn.load(addresses, Depth::Thorough).await?) {
        match loaded {
            Ok(stored) => {
                let derived = stored.ledger.leases();
                let fault = fault(&stored, &derived, matches!(length, Found::Length(1..)), after_loss);
                if repairs && fault.as_ref().is_some_and(|fault| fault.can_be_repaired) {
                    turn.save(&stored, &derived);
                }
                faults.extend(fault);
            }
            Err(damage) => faults.push(damage.into()),
        }
    }
    Ok(faults)
}

/// Where the stored leases and those that are `derived` from the events disagree. Loading has already taken in, as
/// rows, the stored ones that the events lack and have room for.
fn fault(stored: &Stored, derived: &[Lease], has_latest: bool, after_loss: bool) -> Option<Fault> {
    let (key, leases) = (|kind| keys::of(kind, &stored.name), stored.stored_leases());
    let (lost, unknown) = (Lease::lacking(derived, leases).count(), Lease::lacking(leases, derived).count());
    let written = Head::read(&stored.tip).map(|(head, _)| head);
    let (kind, problem) = match (lost, unknown) {
        _ if !has_latest && !derived.is_empty() => {
            (keys::LATEST, "it is missing, though the address has leases".into())
        }
        (0, 0) if written.is_some_and(|written| written.sealed != stored.head.sealed) => {
            (keys::EVENTS, "it lacks events, whose leases a repair takes as imported".into())
        }
        (0, 0) if written.is_none() && !stored.sealed.is_empty() => {
            (keys::TIP, "it is missing, and a repair takes the leases of its events as imported".into())
        }
        (0, 0) => return None,
        (_, 0) => (keys::HISTORY, format!("it lacks {lost} of the address's leases")),
        // Another indexer's leases may overlap, which those that follow from events never do.
        _ if !after_loss && stored.ledger.rows().next().is_some() && overlap(leases) => return None,
        _ if after_loss => (keys::HISTORY, "it differs from the events, as Redis has lost a write".into()),
        _ if written
            .is_none_or(|written| (written.latest, written.sealed) != (stored.head.latest, stored.head.sealed)) =>
        {
            (keys::LATEST, "it was changed from outside, and lacks what was indexed".into())
        }
        _ => {
            let problem = "it differs from what was indexed. Rename or delete it, and a repair rebuilds it".into();
            return Some(Fault { key: key(keys::HISTORY), problem, can_be_repaired: false });
        }
    };
    Some(Fault::repairable(key(kind), problem))
}

fn overlap(leases: &[Lease]) -> bool {
    leases.windows(2).any(|pair| pair[1].start < pair[0].stop)
}
