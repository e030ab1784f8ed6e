//! The leases against the index of MACs.

use super::{Audit, BATCH, Fault, in_order};
use crate::store::command::{Found, Read};
use crate::store::macs::{self, Pair};
use crate::store::{Damage, Depth, Turn, keys};
use anyhow::Result;
use hashbrown::HashSet;

const PAIRS_AT_ONCE: usize = 4 * BATCH;

impl Audit<'_> {
    /// Those of `pairs` that are not in their sets.
    pub(super) async fn unfiled(&self, pairs: &[Pair]) -> Result<Vec<Pair>> {
        let mut unfiled = Vec::new();
        for pairs in pairs.chunks(PAIRS_AT_ONCE) {
            let found = pairs.iter().zip(self.store.fetch(&reads(pairs)).await?);
            unfiled.extend(found.filter(|(_, found)| *found != Found::Length(1)).map(|(&pair, _)| pair));
        }
        Ok(unfiled)
    }

    /// Another indexer keeps no index of MACs, so until a repair has made one, a gap in it is no fault.
    pub(super) async fn macs(&mut self, mut unfiled: Vec<Pair>, is_fault: bool) -> Result<()> {
        for number in 0..macs::QUEUES {
            match self.store.queued_macs(number).await? {
                Ok(queued) if queued.is_empty() => {}
                Ok(queued) => unfiled.retain(|pair| queued.binary_search(pair).is_err()),
                Err(damage) => self.note(&damage.into())?,
            }
        }
        for suspects in unfiled.chunks(PAIRS_AT_ONCE) {
            self.confirm(async |turn, repairs| {
                let mut faults = examine(turn, suspects, repairs).await?;
                faults.retain(|fault| is_fault || !fault.can_be_repaired);
                Ok(faults)
            })
            .await?;
        }
        Ok(())
    }
}

fn reads(pairs: &[Pair]) -> Vec<Read> {
    pairs.iter().map(|&pair| macs::has(pair)).collect()
}

async fn examine(turn: &mut Turn<'_>, pairs: &[Pair], repairs: bool) -> Result<Vec<Fault>> {
    let addresses = in_order(pairs.iter().map(|&(_, address)| address).collect());
    let mut held = HashSet::new();
    for stored in turn.load(&addresses, Depth::Whole).await?.into_iter().flatten() {
        held.extend(stored.stored_leases().iter().filter_map(|lease| Some((lease.holder.mac()?, stored.address))));
    }
    let (mut faults, mut lacking) = (Vec::new(), Vec::new());
    for (&pair, found) in pairs.iter().zip(turn.fetch(&reads(pairs)).await?) {
        match found {
            Found::Length(0) if held.contains(&pair) => lacking.push(pair),
            Found::Length(_) => {}
            _ => faults.push(Damage::wrong_type(&keys::of_mac(pair.0)).into()),
        }
    }
    for queued in turn.queued_macs(&lacking).await?.into_iter().flatten() {
        lacking.retain(|pair| queued.binary_search(pair).is_err());
    }
    for (mac, address) in lacking {
        faults.push(Fault::repairable(keys::of_mac(mac), format!("it lacks {address}")));
        if repairs {
            turn.index_mac((mac, address));
        }
    }
    Ok(faults)
}
