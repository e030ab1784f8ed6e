//! Filing the queues of MACs into their buckets, and asking the index.

use super::keys;
use super::mac_entries::{BUCKETS, Pair, QUEUES, bucket_of, by_bucket, held, held_in, packed, read_buckets, unpack};
use super::reader::Store;
use super::state::State;
use super::turn::Turn;
use crate::database::{Found, Read, Write};
use crate::lease::{Resource, Tag};
use anyhow::Result;
use std::collections::BTreeSet;

/// A bucket that loses a pair is read and written whole. A turn stops after about so many bytes of that.
const REWRITTEN_PER_TURN: usize = 1 << 20;

impl Tag {
    /// Tags that are in this order share few keys.
    pub fn index_order(self) -> usize {
        bucket_of(self) % QUEUES * BUCKETS + bucket_of(self)
    }
}

impl Turn<'_> {
    /// Makes sure that a question about the tag finds the resource.
    pub(super) fn index_mac(&mut self, pair: Pair) {
        self.changes.macs.note((pair, true));
    }

    /// The resources whose events have any of `tags`, each with its tag. Damaged keys are reported.
    pub async fn tagged(&mut self, tags: &BTreeSet<Tag>) -> Result<Vec<(Tag, Resource)>> {
        let reads = read_buckets(&tags.iter().map(|&tag| bucket_of(tag)).collect());
        let (pairs, damage) = held_in(&reads, self.fetch(&reads).await?, |tag| tags.contains(&tag));
        damage.into_iter().for_each(|damage| self.report(damage));
        Ok(pairs)
    }

    /// Reports the damaged keys among a queue and its buckets.
    pub(super) async fn check_queue(&mut self, queue: usize) -> Result<()> {
        let reads = read_buckets(&(queue..BUCKETS).step_by(QUEUES).collect());
        let (_, damage) = held_in(&reads, self.fetch(&reads).await?, |_| false);
        damage.into_iter().for_each(|damage| self.report(damage));
        Ok(())
    }

    /// Files the queue of the bucket `first`, from that bucket on. Returns the next, if it stopped short.
    pub(super) async fn file_queue(&mut self, first: usize) -> Result<Option<usize>> {
        let key = keys::of_mac_queue(first % QUEUES);
        let [found] = self.fetch_array([Read::Get(key.clone())]).await?;
        let Ok(buckets) = by_bucket(&key, found).map_err(|damage| self.report(damage)) else { return Ok(None) };
        let (mut shrinking, mut left) = (Vec::new(), Vec::new());
        let buckets = buckets.into_iter().zip((first % QUEUES..).step_by(QUEUES));
        for ((entries, removes), number) in buckets.filter(|((entries, _), _)| !entries.is_empty()) {
            if !removes {
                self.write(Write::Append(keys::of_mac_bucket(number), entries));
            } else if number >= first {
                shrinking.push((number, entries));
            } else {
                left.extend(entries);
            }
        }
        let reads = |read: fn(String) -> Read, buckets: &[(usize, _)]| {
            Vec::from_iter(buckets.iter().map(|&(number, _)| read(keys::of_mac_bucket(number))))
        };
        let mut bytes = 0;
        let fits = |found: &&Found| {
            let length = if let Found::Length(length) = found { *length } else { 0 };
            bytes += length;
            bytes - length < REWRITTEN_PER_TURN
        };
        let count = self.fetch(&reads(Read::Length, &shrinking)).await?.iter().take_while(fits).count();
        let (later, reads) = (shrinking.split_off(count), reads(Read::Get, &shrinking));
        for ((read, found), (_, entries)) in reads.iter().zip(self.fetch(&reads).await?).zip(shrinking) {
            let unpack = |found| unpack(read.key(), found, |_| true);
            match unpack(found).and_then(|filed| Ok(held([filed, unpack(Found::Bytes(entries))?].concat()))) {
                Ok(pairs) => self.write(Write::replace(read.key().into(), packed(pairs))),
                Err(damage) => self.report(damage),
            }
        }
        let next = later.first().map(|&(number, _)| number);
        left.extend(later.into_iter().flat_map(|(_, entries)| entries));
        self.write(Write::replace(key, left));
        Ok(next)
    }
}

impl Store {
    /// The resources whose events have a tag, and whether the index also has the leases of any other indexer.
    pub async fn tagged(&self, tag: Tag) -> Result<(Vec<Resource>, bool)> {
        let reads = [vec![State::read()], read_buckets(&[bucket_of(tag)].into())].concat();
        let mut found = self.fetch(&reads).await?;
        let state = State::decode(found.remove(0))?;
        let (pairs, mut damage) = held_in(&reads[1..], found, |other| other == tag);
        damage.pop().map_or(Ok(()), Err)?;
        Ok((pairs.into_iter().map(|(_, resource)| resource).collect(), state.macs_indexed))
    }
}
