//! The index of MACs: the pairs of a MAC and an address that it has held.
//!
//! A key for each MAC would be a third of Redis's work in a replay. So pairs share *buckets*, by a hash
//! of the MAC. A turn appends its edits to a few *queues*, which are filed into the buckets now and then.
//! What a bucket holds is its own entries, followed by those of its queue.

use super::address::Damage;
use super::command::{Found, Read, Write};
use super::connection::Store;
use super::coverage::Covered;
use super::turn::Turn;
use super::writer::Writer;
use super::{keys, packed};
use crate::lease::Mac;
use anyhow::Result;
use std::collections::BTreeSet;
use std::net::IpAddr;

pub(super) const QUEUES: usize = 16;
pub(super) const BUCKETS: usize = 4096;
/// A question reads a whole queue. So a writer files them once it has added so many bytes, and else
/// at its end those that are long.
pub(super) const MOST_QUEUED: usize = 32 << 20;
const LONG_QUEUE: usize = 256 << 10;
/// A bucket that loses a pair is read and written whole. A turn stops after about so many bytes of that.
const REWRITTEN_PER_TURN: usize = 1 << 20;

pub(super) type Pair = (Mac, IpAddr);

/// A pair, and whether it is held from here on.
type Entry = (Pair, bool);

/// Entries for each queue.
#[derive(Default)]
pub(super) struct MacEdits([Vec<u8>; QUEUES]);

impl MacEdits {
    pub fn note(&mut self, entry: Entry) {
        pack(&mut self.0[bucket_of(entry.0.0) % QUEUES], entry);
    }

    pub fn bytes(&self) -> usize {
        self.0.iter().map(Vec::len).sum()
    }

    pub fn into_writes(self) -> impl Iterator<Item = Write> {
        let used = self.0.into_iter().enumerate().filter(|(_, entries)| !entries.is_empty());
        used.map(|(queue, entries)| Write::Append(keys::of_mac_queue(queue), entries))
    }
}

pub(super) fn bucket_of(mac: Mac) -> usize {
    crc32fast::hash(&mac.0) as usize % BUCKETS
}

pub(super) fn pack(bytes: &mut Vec<u8>, ((mac, address), is_held): Entry) {
    packed::append(bytes, &(mac.0, address, is_held));
}

fn packed(pairs: Vec<Pair>) -> Vec<u8> {
    let mut bytes = Vec::new();
    pairs.into_iter().for_each(|pair| pack(&mut bytes, (pair, true)));
    bytes
}

/// Gives `take` each entry, and its bytes.
fn walk(key: &str, found: Found, mut take: impl FnMut(Entry, &[u8])) -> Result<(), Damage> {
    let mut rest = &found.bytes().ok_or_else(|| Damage::wrong_type(key))?[..];
    while !rest.is_empty() {
        let ((mac, address, is_held), after) = postcard::take_from_bytes(rest).map_err(|_| Damage::unreadable(key))?;
        take(((Mac(mac), address), is_held), &rest[..rest.len() - after.len()]);
        rest = after;
    }
    Ok(())
}

/// The entries for the MACs that are `wanted`.
fn unpack(key: &str, found: Found, wanted: impl Fn(Mac) -> bool) -> Result<Vec<Entry>, Damage> {
    let mut entries = Vec::new();
    walk(key, found, |entry, _| entries.extend(wanted(entry.0.0).then_some(entry))).map(|()| entries)
}

/// The pairs that are left after `entries`, in order.
fn held(mut entries: Vec<Entry>) -> Vec<Pair> {
    entries.sort_by_key(|&(pair, _)| pair);
    entries
        .chunk_by(|a, b| a.0 == b.0)
        .filter_map(|same| same.last().filter(|last| last.1))
        .map(|last| last.0)
        .collect()
}

/// Reads buckets and their queues. Pairs move from a queue to a bucket, so they are read in that order.
pub(super) fn read_buckets(buckets: &BTreeSet<usize>) -> Vec<Read> {
    let queues: BTreeSet<usize> = buckets.iter().map(|bucket| bucket % QUEUES).collect();
    let queues = queues.into_iter().map(|queue| Read::Start(keys::of_mac_queue(queue), isize::MAX as usize));
    queues.chain(buckets.iter().map(|&bucket| Read::Get(keys::of_mac_bucket(bucket)))).collect()
}

/// What those reads found for the MACs that are `wanted`: the pairs in order, and the damaged keys.
pub(super) fn held_in(reads: &[Read], found: Vec<Found>, wanted: impl Fn(Mac) -> bool) -> (Vec<Pair>, Vec<Damage>) {
    let (mut entries, mut damage) = (Vec::new(), Vec::new());
    for (read, found) in reads.iter().zip(found).rev() {
        match unpack(read.key(), found, &wanted) {
            Ok(mut more) => entries.append(&mut more),
            Err(damaged) => damage.push(damaged),
        }
    }
    (held(entries), damage)
}

/// A queue's entries for each of its buckets, still packed, and whether any of them removes a pair.
fn by_bucket(key: &str, queue: Found) -> Result<Vec<(Vec<u8>, bool)>, Damage> {
    let mut buckets = vec![(Vec::new(), false); BUCKETS / QUEUES];
    walk(key, queue, |((mac, _), is_held), bytes| {
        let (entries, removes) = &mut buckets[bucket_of(mac) / QUEUES];
        entries.extend_from_slice(bytes);
        *removes |= !is_held;
    })?;
    Ok(buckets)
}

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
        writer.queued_macs = 0;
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
        let reads = [vec![Covered::read()], read_buckets(&[bucket_of(mac)].into())].concat();
        let mut found = self.fetch(&reads).await?;
        let covered = Covered::decode(found.remove(0))?;
        let (pairs, mut damage) = held_in(&reads[1..], found, |other| other == mac);
        damage.pop().map_or(Ok(()), Err)?;
        Ok(covered.macs_indexed().then(|| pairs.into_iter().map(|(_, address)| address).collect()))
    }
}
