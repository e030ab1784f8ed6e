//! Filing the queues of MACs into their buckets, and asking the index.

use super::state::State;
use super::keys;
use super::mac_entries::{Pair, QUEUES, bucket_of, by_bucket, held, held_in, packed, read_buckets, unpack};
use super::reader::Store;
use super::turn::Turn;
use super::writer::Writer;
use crate::database::{Found, Read, Write};
use crate::lease::Mac;
use anyhow::Result;
use std::net::IpAddr;

/// A question reads a whole queue. So a writer files them once it has added so many bytes, and else
/// at its end those that are long.
pub(super) const MOST_QUEUED: usize = 32 << 20;
const LONG_QUEUE: usize = 256 << 10;
/// A bucket that loses a pair is read and written whole. A turn stops after about so many bytes of that.
const REWRITTEN_PER_TURN: usize = 1 << 20;

impl Turn<'_> {
    /// Makes sure that a question about the MAC finds the address.
    pub(super) fn index_mac(&mut self, pair: Pair) {
        self.changes.macs.note((pair, true));
    }

    /// Files the queue of the bucket `first`, from that bucket on. Returns the next, if it stopped short.
    async fn file_queue(&mut self, first: usize) -> Result<Option<usize>> {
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

#[derive(Clone, Copy)]
pub enum Queues {
    /// Whoever added to them. Only filing these takes a removed pair out of Redis.
    All,
    Long,
}

/// Queues that are being filed: for each, the bucket that comes next.
pub struct Filing(Vec<usize>);

impl Filing {
    pub async fn begin(writer: &mut Writer, queues: Queues) -> Result<Filing> {
        let bytes = if matches!(queues, Queues::Long) { LONG_QUEUE } else { 0 };
        writer.notes.queued_macs = 0;
        let reads: Vec<Read> = (0..QUEUES).map(|queue| Read::Length(keys::of_mac_queue(queue))).collect();
        let lengths = writer.take_turn(async |turn| turn.fetch(&reads).await).await?;
        let is_long = |&queue: &usize| matches!(lengths[queue], Found::Length(length) if length > bytes);
        Ok(Filing((0..QUEUES).filter(is_long).collect()))
    }

    /// Takes one turn, and says whether more are left.
    pub async fn step(&mut self, writer: &mut Writer) -> Result<bool> {
        if let Some(&first) = self.0.last() {
            let next = writer.take_turn(async |turn| turn.file_queue(first).await).await?;
            self.0.splice(self.0.len() - 1.., next);
        }
        Ok(!self.0.is_empty())
    }
}

impl Writer {
    pub async fn file_macs(&mut self, queues: Queues) -> Result<()> {
        let mut filing = Filing::begin(self, queues).await?;
        while filing.step(self).await? {}
        Ok(())
    }
}

impl Store {
    /// The addresses that a MAC has held, or `None` where only a walk can tell.
    pub async fn addresses_of_mac(&self, mac: Mac) -> Result<Option<Vec<IpAddr>>> {
        let reads = [vec![State::read()], read_buckets(&[bucket_of(mac)].into())].concat();
        let mut found = self.fetch(&reads).await?;
        let state = State::decode(found.remove(0))?;
        let (pairs, mut damage) = held_in(&reads[1..], found, |other| other == mac);
        damage.pop().map_or(Ok(()), Err)?;
        Ok(state.macs_indexed.then(|| pairs.into_iter().map(|(_, address)| address).collect()))
    }
}
