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
/// A writer files the queues once it has added so many bytes, as a question reads a whole one.
pub(super) const MOST_QUEUED: usize = 32 << 20;
/// A bucket that loses a pair is read and written whole.
const REWRITES_PER_TURN: usize = 32;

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
    *bytes = packed::append(std::mem::take(bytes), &(mac.0, address, is_held));
}

fn packed(entries: impl IntoIterator<Item = Entry>) -> Vec<u8> {
    let mut bytes = Vec::new();
    entries.into_iter().for_each(|entry| pack(&mut bytes, entry));
    bytes
}

fn unpack(key: &str, found: Found) -> Result<Vec<Entry>, Damage> {
    let bytes = found.bytes().ok_or_else(|| Damage::wrong_type(key))?;
    let (mut rest, mut entries) = (&bytes[..], Vec::new());
    while !rest.is_empty() {
        let ((mac, address, is_held), after) = postcard::take_from_bytes(rest).map_err(|_| Damage::unreadable(key))?;
        entries.push(((Mac(mac), address), is_held));
        rest = after;
    }
    Ok(entries)
}

/// The pairs that are left after `entries`, in order.
fn held(entries: impl IntoIterator<Item = Entry>) -> Vec<Pair> {
    let mut entries = Vec::from_iter(entries);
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
        match unpack(read.key(), found) {
            Ok(all) => entries.extend(all.into_iter().filter(|(pair, _)| wanted(pair.0))),
            Err(damaged) => damage.push(damaged),
        }
    }
    (held(entries), damage)
}

/// A queue's entries, for each of its buckets.
fn by_bucket(entries: Vec<Entry>) -> Vec<Vec<Entry>> {
    let mut buckets = vec![Vec::new(); BUCKETS / QUEUES];
    entries.into_iter().for_each(|entry| buckets[bucket_of(entry.0.0) / QUEUES].push(entry));
    buckets
}

impl Turn<'_> {
    /// Makes sure that a question about the MAC finds the address.
    pub(super) fn index_mac(&mut self, pair: Pair) {
        self.changes.macs.note((pair, true));
    }

    /// Says whether some of the queue is left for another turn.
    async fn file_macs(&mut self, queue: usize) -> Result<bool> {
        let key = keys::of_mac_queue(queue);
        let [found] = self.fetch_array([Read::Get(key.clone())]).await?;
        let Ok(queued) = unpack(&key, found).map_err(|damage| self.report(damage)) else { return Ok(false) };
        let (mut shrinking, mut left) = (Vec::new(), Vec::new());
        let buckets = by_bucket(queued).into_iter().zip((queue..).step_by(QUEUES));
        for (entries, number) in buckets.filter(|(entries, _)| !entries.is_empty()) {
            if entries.iter().all(|&(_, is_held)| is_held) {
                self.write(Write::Append(keys::of_mac_bucket(number), packed(entries)));
            } else if shrinking.len() < REWRITES_PER_TURN {
                shrinking.push((keys::of_mac_bucket(number), entries));
            } else {
                left.extend(entries);
            }
        }
        let found = self.fetch(&Vec::from_iter(shrinking.iter().map(|(key, _)| Read::Get(key.clone())))).await?;
        for ((key, entries), found) in shrinking.into_iter().zip(found) {
            match unpack(&key, found) {
                Ok(filed) => {
                    let pairs = held(filed.into_iter().chain(entries));
                    self.write(Write::replace(key, packed(pairs.into_iter().map(|pair| (pair, true)))));
                }
                Err(damage) => self.report(damage),
            }
        }
        let has_more = !left.is_empty();
        self.write(Write::replace(key, packed(left)));
        Ok(has_more)
    }
}

impl Writer {
    /// Moves what is queued into the buckets, whoever queued it. Only then is a removed pair gone from Redis.
    pub async fn file_macs(&mut self) -> Result<()> {
        self.queued_macs = 0;
        let reads: Vec<Read> = (0..QUEUES).map(|queue| Read::Length(keys::of_mac_queue(queue))).collect();
        let lengths = self.take_turn(async |turn| turn.fetch(&reads).await).await?;
        for (queue, length) in lengths.into_iter().enumerate() {
            let mut has_more = !matches!(length, Found::Missing | Found::Length(0));
            // Another writer could keep adding to it for ever.
            for _ in 0..(BUCKETS / QUEUES).div_ceil(REWRITES_PER_TURN) {
                has_more = has_more && self.take_turn(async |turn| turn.file_macs(queue).await).await?;
            }
        }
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
