//! The leases against the index of MACs.

use super::findings::{Audit, BATCH, Fault};
use crate::lease::{Mac, Resource};
use crate::store::mac_entries::{BUCKETS, Pair, QUEUES, bucket_of, held_in, read_buckets};
use crate::store::scan::in_order;
use crate::store::{Damage, Depth, Queues, Turn, keys};
use anyhow::Result;
use hashbrown::HashSet;
use std::collections::BTreeSet;
use std::hash::BuildHasher;

/// All those of one queue, so that it is read only once.
const BUCKETS_AT_ONCE: usize = BUCKETS / QUEUES;
const PAIRS_AT_ONCE: usize = 4 * BATCH;

/// The index as it was when it was read, in eight bytes a pair.
#[derive(Default)]
pub(super) struct Indexed {
    hashes: Vec<u64>,
    hasher: foldhash::quality::RandomState,
}

impl Indexed {
    pub fn has(&self, pair: &Pair) -> bool {
        self.hashes.binary_search(&self.hasher.hash_one(pair)).is_ok()
    }
}

impl Audit<'_> {
    pub(super) async fn indexed_macs(&mut self) -> Result<Indexed> {
        let (mut indexed, mut damage) = (Indexed::default(), Vec::new());
        let mut numbers: Vec<usize> = (0..BUCKETS).collect();
        numbers.sort_by_key(|number| number % QUEUES);
        for buckets in numbers.chunks(BUCKETS_AT_ONCE).map(|numbers| BTreeSet::from_iter(numbers.iter().copied())) {
            let reads = read_buckets(&buckets);
            let found = self.store.fetch(&reads).await?;
            let (pairs, damaged) = held_in(&reads, found, |mac| buckets.contains(&bucket_of(mac)));
            indexed.hashes.extend(pairs.iter().map(|pair| indexed.hasher.hash_one(pair)));
            damage.extend(damaged.into_iter().filter(|new| !damage.contains(new)).collect::<Vec<Damage>>());
        }
        damage.into_iter().try_for_each(|damage| self.note(&damage.into()))?;
        indexed.hashes.sort_unstable();
        Ok(indexed)
    }

    /// Another indexer keeps no index of MACs, so until a repair has made one, a gap in it is no fault.
    pub(super) async fn macs(&mut self, mut suspects: Vec<Pair>, is_fault: bool) -> Result<()> {
        suspects.sort_by_cached_key(|&(mac, _)| (bucket_of(mac) % QUEUES, bucket_of(mac)));
        for suspects in suspects.chunks(PAIRS_AT_ONCE) {
            self.confirm(async |turn, repairs| {
                examine(turn, suspects, repairs).await.map(|faults| if is_fault { faults } else { Vec::new() })
            })
            .await?;
        }
        // Later turns would read again all that these have queued.
        if self.repairs { self.writer.file_macs(Queues::Long).await } else { Ok(()) }
    }
}

async fn examine(turn: &mut Turn<'_>, pairs: &[Pair], repairs: bool) -> Result<Vec<Fault>> {
    let addresses: Vec<Resource> = in_order(pairs.iter().map(|&(_, address)| address).collect());
    let mut held = HashSet::new();
    for stored in turn.load(&addresses, Depth::Whole).await?.into_iter().flatten() {
        held.extend(stored.tags().map(|tag| (tag, stored.resource)));
    }
    let (macs, reads) = (
        HashSet::<_>::from_iter(pairs.iter().map(|&(mac, _)| mac)),
        read_buckets(&pairs.iter().map(|&(mac, _)| bucket_of(mac)).collect()),
    );
    let (indexed, damage) = held_in(&reads, turn.fetch(&reads).await?, |mac| macs.contains(&mac));
    let mut faults = Vec::new();
    for &(mac, address) in pairs.iter().filter(|&pair| held.contains(pair) && indexed.binary_search(pair).is_err()) {
        let (key, queue) = (keys::of_mac_bucket(bucket_of(mac)), keys::of_mac_queue(bucket_of(mac) % QUEUES));
        // A damaged key has been reported, and takes nothing.
        if !damage.iter().any(|damage| damage.key == key || damage.key == queue) {
            faults.push(Fault::repairable(key, format!("it lacks that {} has held {address}", Mac(mac.0))));
            if repairs {
                turn.index_mac((mac, address));
            }
        }
    }
    Ok(faults)
}
