//! The index of tags: the pairs of a MAC, a user or another name, and a resource whose events have it.
//!
//! A key for each tag would be a third of Redis's work in a replay. So pairs share *buckets*, by a hash
//! of the tag. A turn appends its edits to a few *queues*, which are filed into the buckets now and then.
//! What a bucket holds is its own entries, followed by those of its queue.

use super::{keys, packed};
use crate::database::{Damage, Found, Read, Write};
use crate::lease::{Resource, Tag};
use serde::{Deserialize, Serialize};
use std::collections::BTreeSet;
use std::net::{IpAddr, Ipv4Addr, Ipv6Addr};

pub(super) const QUEUES: usize = 16;
pub(super) const BUCKETS: usize = 4096;

pub(super) type Pair = (Tag, Resource);

/// A resource as an entry has it. Most are addresses, which so take a byte less.
#[derive(Serialize, Deserialize)]
enum Short {
    V4(Ipv4Addr),
    V6(Ipv6Addr),
    Other(Resource),
}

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

pub(super) fn bucket_of(tag: Tag) -> usize {
    crc32fast::hash(&tag.0) as usize % BUCKETS
}

pub(super) fn pack(bytes: &mut Vec<u8>, ((tag, resource), is_held): Entry) {
    let short = match resource {
        Resource::Address(IpAddr::V4(address)) => Short::V4(address),
        Resource::Address(IpAddr::V6(address)) => Short::V6(address),
        other => Short::Other(other),
    };
    packed::append(bytes, &(tag, short, is_held));
}

pub(super) fn packed(pairs: Vec<Pair>) -> Vec<u8> {
    let mut bytes = Vec::new();
    pairs.into_iter().for_each(|pair| pack(&mut bytes, (pair, true)));
    bytes
}

/// Gives `take` each entry, and its bytes.
fn walk(key: &str, found: Found, mut take: impl FnMut(Entry, &[u8])) -> Result<(), Damage> {
    let mut rest = &found.bytes().ok_or_else(|| Damage::wrong_type(key))?[..];
    while !rest.is_empty() {
        let ((tag, short, is_held), after) = postcard::take_from_bytes(rest).map_err(|_| Damage::unreadable(key))?;
        let resource = match short {
            Short::V4(address) => Resource::Address(address.into()),
            Short::V6(address) => Resource::Address(address.into()),
            Short::Other(resource) => resource,
        };
        take(((tag, resource), is_held), &rest[..rest.len() - after.len()]);
        rest = after;
    }
    Ok(())
}

/// The entries for the tags that are `wanted`.
pub(super) fn unpack(key: &str, found: Found, wanted: impl Fn(Tag) -> bool) -> Result<Vec<Entry>, Damage> {
    let mut entries = Vec::new();
    walk(key, found, |entry, _| entries.extend(wanted(entry.0.0).then_some(entry))).map(|()| entries)
}

/// The pairs that are left after `entries`, in order.
pub(super) fn held(mut entries: Vec<Entry>) -> Vec<Pair> {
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

/// What those reads found for the tags that are `wanted`: the pairs in order, and the damaged keys.
pub(super) fn held_in(reads: &[Read], found: Vec<Found>, wanted: impl Fn(Tag) -> bool) -> (Vec<Pair>, Vec<Damage>) {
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
pub(super) fn by_bucket(key: &str, queue: Found) -> Result<Vec<(Vec<u8>, bool)>, Damage> {
    let mut buckets = vec![(Vec::new(), false); BUCKETS / QUEUES];
    walk(key, queue, |((tag, _), is_held), bytes| {
        let (entries, removes) = &mut buckets[bucket_of(tag) / QUEUES];
        entries.extend_from_slice(bytes);
        *removes |= !is_held;
    })?;
    Ok(buckets)
}
