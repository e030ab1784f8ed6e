//! The index of MACs: for each, the set of addresses that it has held.
//!
//! A set is written without being read. An IPv4 address stands in it as a number, which Redis
//! keeps in four bytes, provided that it is signed.
//!
//! A bulk write meets one MAC in turn after turn, and a command each time would be a third of Redis's
//! work. So a turn with many pairs puts them in *queues*, which are later filed with one command a MAC.
//! A pair is in the index from the moment that it is in either place.

use super::address::Damage;
use super::command::{Found, Read, Write};
use super::connection::Store;
use super::coverage::Covered;
use super::turn::{Turn, Writer};
use super::{keys, packed};
use crate::lease::Mac;
use anyhow::Result;
use std::collections::{BTreeMap, BTreeSet};
use std::net::{IpAddr, Ipv4Addr};

/// One queue is filed in a turn.
pub(super) const QUEUES: u32 = 64;
/// With fewer pairs in a turn, queues would save nothing.
const MANY_PAIRS: usize = 384;

pub(super) type Pair = (Mac, IpAddr);

#[derive(Default)]
pub(super) struct MacEdits {
    pub added: Vec<Pair>,
    pub removed: Vec<Pair>,
}

fn member(address: IpAddr) -> String {
    match address {
        IpAddr::V4(address) => itoa::Buffer::new().format(address.to_bits().cast_signed()).into(),
        IpAddr::V6(address) => address.to_string(),
    }
}

fn address(member: &str) -> Option<IpAddr> {
    member.parse().map(|bits: i32| Ipv4Addr::from_bits(bits.cast_unsigned()).into()).or_else(|_| member.parse()).ok()
}

fn queue_of(mac: Mac) -> u32 {
    crc32fast::hash(&mac.0) % QUEUES
}

/// A queue's pairs, in order and each once.
fn queued(number: u32, found: Found) -> Result<Vec<Pair>, Damage> {
    let key = || keys::of_mac_queue(number);
    let bytes = found.bytes().ok_or_else(|| Damage::wrong_type(&key()))?;
    let (mut rest, mut pairs) = (&bytes[..], Vec::new());
    while !rest.is_empty() {
        let ((mac, address), after) = postcard::take_from_bytes(rest).map_err(|_| Damage::unreadable(&key()))?;
        pairs.push((Mac(mac), address));
        rest = after;
    }
    pairs.sort_unstable();
    pairs.dedup();
    Ok(pairs)
}

/// Whether a pair is in its set. It may be [queued](Turn::queued_macs) instead.
pub(super) fn has((mac, address): Pair) -> Read {
    Read::Member(keys::of_mac(mac), member(address))
}

impl Turn<'_> {
    /// Makes sure that a question about `mac` finds `address`.
    pub(super) fn index_mac(&mut self, (mac, address): Pair) {
        self.write(Write::SetAdd(keys::of_mac(mac), vec![member(address)]));
    }

    pub(super) async fn write_macs(&mut self, MacEdits { added, removed }: MacEdits) -> Result<()> {
        if added.len() >= MANY_PAIRS && removed.is_empty() {
            let mut queues: BTreeMap<u32, Vec<u8>> = BTreeMap::new();
            for (mac, address) in added {
                let queue = queues.entry(queue_of(mac)).or_default();
                *queue = packed::append(std::mem::take(queue), &(mac.0, address));
            }
            queues.into_iter().for_each(|(number, pairs)| self.write(Write::Append(keys::of_mac_queue(number), pairs)));
            self.writer.has_queued_macs = true;
            return Ok(());
        }
        added.into_iter().for_each(|pair| self.index_mac(pair));
        // A pair that stayed in its queue would come back.
        self.file_macs(removed.iter().map(|&(mac, _)| queue_of(mac)).collect()).await?;
        removed.into_iter().for_each(|(mac, address)| self.write(Write::SetRemove(keys::of_mac(mac), member(address))));
        Ok(())
    }

    /// All that is queued along with the MACs of `pairs`, for each queue.
    pub(super) async fn queued_macs(&mut self, pairs: &[Pair]) -> Result<Vec<Result<Vec<Pair>, Damage>>> {
        self.load_queues(&pairs.iter().map(|&(mac, _)| queue_of(mac)).collect()).await
    }

    async fn load_queues(&mut self, numbers: &BTreeSet<u32>) -> Result<Vec<Result<Vec<Pair>, Damage>>> {
        let found =
            self.fetch(&Vec::from_iter(numbers.iter().map(|&number| Read::Get(keys::of_mac_queue(number))))).await?;
        Ok(numbers.iter().zip(found).map(|(&number, found)| queued(number, found)).collect())
    }

    async fn file_macs(&mut self, numbers: BTreeSet<u32>) -> Result<()> {
        for (&number, pairs) in numbers.iter().zip(self.load_queues(&numbers).await?) {
            match pairs {
                Ok(pairs) if pairs.is_empty() => {}
                Ok(pairs) => {
                    for pairs in pairs.chunk_by(|a, b| a.0 == b.0) {
                        let members = pairs.iter().map(|&(_, address)| member(address)).collect();
                        self.write(Write::SetAdd(keys::of_mac(pairs[0].0), members));
                    }
                    self.write(Write::Delete(keys::of_mac_queue(number)));
                }
                Err(damage) => self.report(damage),
            }
        }
        Ok(())
    }
}

impl Writer {
    /// As [`Writer::file_macs`], but asks Redis nothing unless this writer has queued pairs.
    pub async fn file_own_macs(&mut self) -> Result<()> {
        if self.has_queued_macs { self.file_macs().await } else { Ok(()) }
    }

    /// Moves every queued pair into its set, whoever queued it.
    pub async fn file_macs(&mut self) -> Result<()> {
        self.has_queued_macs = false;
        let reads: Vec<Read> = (0..QUEUES).map(|number| Read::Length(keys::of_mac_queue(number))).collect();
        let lengths = self.take_turn(async |turn| turn.fetch(&reads).await).await?;
        for (number, _) in (0..).zip(lengths).filter(|(_, length)| !matches!(length, Found::Missing | Found::Length(0)))
        {
            self.take_turn(async |turn| turn.file_macs([number].into()).await).await?;
        }
        Ok(())
    }
}

impl Store {
    pub(super) async fn queued_macs(&self, number: u32) -> Result<Result<Vec<Pair>, Damage>> {
        let [found] = self.fetch_array([Read::Get(keys::of_mac_queue(number))]).await?;
        Ok(queued(number, found))
    }

    /// The addresses that a MAC has held, or `None` where only a walk can tell.
    pub async fn addresses_of_mac(&self, mac: Mac) -> Result<Option<Vec<IpAddr>>> {
        let (key, number) = (keys::of_mac(mac), queue_of(mac));
        // Pairs move from the queue to the set, so they are read in that order. A `Get` would come last.
        let queue = Read::Start(keys::of_mac_queue(number), isize::MAX as usize);
        let [covered, queue, members] = self.fetch_array([Covered::read(), queue, Read::Set(key.clone())]).await?;
        let members = members.list().ok_or_else(|| Damage::wrong_type(&key))?;
        let waiting = queued(number, queue)?.into_iter().filter(|pair| pair.0 == mac).map(|(_, address)| address);
        let addresses: BTreeSet<IpAddr> = members.iter().filter_map(|member| address(member)).chain(waiting).collect();
        Ok(Covered::decode(covered)?.macs_indexed().then(|| addresses.into_iter().collect()))
    }
}
