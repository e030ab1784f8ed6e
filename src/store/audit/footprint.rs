//! How much memory Redis takes for the keys: each allocation, as Redis 7.0 makes it with jemalloc.
//! Later versions and Valkey need somewhat less for a small key.

use crate::lease::{Lease, Ledger, Resource, Tag};
use crate::shown::ShownLease;
use crate::store::chunks::{self, EVENTS_PER_CHUNK};
use crate::store::{keys, mac_entries, record};

/// An empty server, with a few connections and the counters.
const BASE: f64 = 1_200_000.0;
const ENTRY: usize = 24;
const OBJECT: usize = 16;
const SLOT: f64 = 8.0;
/// A string up to this long shares its object's allocation.
const EMBEDDED: usize = 44;
/// A set's own table, with its first four slots.
const SET: f64 = 64.0 + 32.0;
/// `APPEND` doubles a string that is full, so one that has just been rewritten takes twice its size.
const APPEND_SLACK: f64 = 2.0;
/// What a stream adds to an event's JSON, and the event's own fields to its lease's.
const FEED_ENTRY: usize = 70;
/// A sorted set's own structures, and what it takes for each member beside the member's bytes.
const SORTED_SET: f64 = 800.0;
const SORTED_MEMBER: f64 = 88.0;
/// A tip's checksums, and its chunk's holder, source and latest lease.
const TIP_FRAME: usize = 44;
/// The whole tip of a name, and the name itself.
const NAME_TIP: usize = 72;
const NAME: usize = 13;
/// In a source's timeline, once that is compressed.
const TICK: f64 = 0.55;

/// How many there are of each thing.
#[derive(Clone, Copy, Debug, Default)]
pub struct Population {
    pub addresses: f64,
    pub leases: f64,
    pub circuits: f64,
    /// Those that an address's latest lease names.
    pub latest_circuits: f64,
    pub events: f64,
    /// The seconds in which a source has events, over all sources.
    pub ticks: f64,
    pub feed_entries: f64,
    /// For each lease: the ledgers of names, such as its session's, and its pairs in the index besides its MAC's.
    pub names_per_lease: f64,
    pub tags_per_lease: f64,
}

/// In bytes.
#[derive(Clone, Copy, Debug, Default)]
pub struct Footprint {
    /// Each key written in one piece, as after an import or a restart of Redis.
    pub packed: f64,
    /// The most room that histories which grow a lease at a time hold in reserve.
    pub slack: f64,
    pub feed: f64,
}

/// The mean over `examples`, which stand for the lengths of addresses, circuits and types. `usual` has events as
/// they come to an address.
pub fn footprint(population: &Population, examples: &[(Resource, Lease)], usual: &Ledger) -> Footprint {
    let (share, sizes) = (1.0 / examples.len() as f64, EventSizes::of(usual));
    examples.iter().fold(Footprint::default(), |sum, (address, lease)| {
        let one = if_all_like(population, *address, lease, sizes);
        Footprint {
            packed: sum.packed + one.packed * share,
            slack: sum.slack + one.slack * share,
            feed: sum.feed + one.feed * share,
        }
    })
}

fn if_all_like(all: &Population, address: Resource, lease: &Lease, sizes: EventSizes) -> Footprint {
    let (name, circuit) = (address.to_string(), lease.holder.circuit().unwrap_or_default());
    let latest = record::join(std::slice::from_ref(lease));
    let mut by_circuit = Vec::new();
    record::push(&mut by_circuit, &name, lease);
    // Only a single address has public keys.
    let (is_public, private) =
        (address.single().is_some(), lease.holder.text().len() - lease.holder.public_text().len());
    let (circuit, earlier) = if is_public { (circuit, (all.leases - all.addresses).max(0.0)) } else { ("", 0.0) };

    let mut sum = Sum::default();
    if is_public {
        sum.keys(all.addresses, keys::LATEST.len() + name.len(), string(latest.len()));
    }
    sum.keys(all.leases * all.names_per_lease, keys::TIP.len() + NAME, string(NAME_TIP));
    let events = all.events / all.addresses;
    let sealed = (events / EVENTS_PER_CHUNK as f64).floor();
    let tip = TIP_FRAME + latest.len() + private + ((events - sealed * EVENTS_PER_CHUNK as f64) * sizes.plain) as usize;
    sum.keys(all.addresses, keys::TIP.len() + name.len(), string(tip));
    if sealed > 0.0 {
        let chunk = SORTED_MEMBER + text((sizes.compressed * EVENTS_PER_CHUNK as f64) as usize);
        sum.keys(all.addresses, keys::EVENTS.len() + name.len(), SORTED_SET + sealed * chunk);
    }
    sum.values += all.ticks * TICK;
    let before_lists = sum.values;
    sum.lists(all.addresses, keys::HISTORY.len() + name.len(), earlier, latest.len() + 1);
    if !circuit.is_empty() {
        sum.lists(all.circuits, keys::CIRCUIT_HISTORY.len() + circuit.len(), earlier, by_circuit.len() + 1);
    }
    // Nearly every lease brings a new pair of each of its names and its resource.
    let pairs = all.leases * (all.tags_per_lease + f64::from(lease.holder.mac().is_some() && address.is_leased()));
    let mut pair = Vec::new();
    mac_entries::pack(&mut pair, ((Tag([0; 6]), address), true));
    sum.lists(mac_entries::BUCKETS as f64, keys::of_mac_bucket(mac_entries::BUCKETS).len(), pairs, pair.len());
    let slack = (sum.values - before_lists) * (APPEND_SLACK - 1.0);
    if !circuit.is_empty() {
        sum.keys(all.latest_circuits, keys::CIRCUIT.len() + circuit.len(), allocated(OBJECT) + SET);
        sum.values += all.addresses * (allocated(ENTRY) + text(name.len()));
    }
    let table = (sum.count as u64).next_power_of_two() as f64 * SLOT;
    let event = serde_json::to_vec(&ShownLease::new(address, lease)).map_or(0, |json| json.len()) + FEED_ENTRY;
    Footprint { packed: BASE + table + sum.names + sum.values, slack, feed: all.feed_entries * event as f64 }
}

/// The bytes that an event takes, from the code that packs them.
#[derive(Clone, Copy)]
struct EventSizes {
    plain: f64,
    compressed: f64,
}

impl EventSizes {
    fn of(ledger: &Ledger) -> EventSizes {
        let (chunks, events) = (chunks::pack(ledger, &[]), ledger.events.len() as f64);
        let mean =
            |size: fn(&[u8]) -> usize| chunks.iter().map(|(_, chunk)| size(chunk)).sum::<usize>() as f64 / events;
        EventSizes { plain: mean(<[u8]>::len), compressed: mean(|chunk| chunks::compress(chunk).len()) }
    }
}

#[derive(Default)]
struct Sum {
    count: f64,
    names: f64,
    values: f64,
}

impl Sum {
    fn keys(&mut self, count: f64, name: usize, value: f64) {
        self.count += count;
        self.names += count * (allocated(ENTRY) + text(name));
        self.values += count * value;
    }

    /// Records that fall at random on `owners`. An owner that gets none has no key.
    fn lists(&mut self, owners: f64, name: usize, records: f64, size: usize) {
        let mean = records / owners.max(1.0);
        self.keys(owners * (1.0 - (-mean).exp()), name, 0.0);
        self.values += owners * poisson_mean(mean, |count| if count == 0 { 0.0 } else { string(count * size) });
    }
}

fn poisson_mean(mean: f64, value: impl Fn(usize) -> f64) -> f64 {
    if mean > 500.0 {
        let spread = [-1.2, -0.4, 0.4, 1.2].map(|deviations| value((mean + deviations * mean.sqrt()) as usize));
        return spread.iter().sum::<f64>() / 4.0;
    }
    let chances = (0..2 * mean as usize + 20).scan((-mean).exp(), |chance, count| {
        Some((count, std::mem::replace(chance, *chance * mean / (count + 1) as f64)))
    });
    chances.map(|(count, chance)| chance * value(count)).sum()
}

/// A string value with its object.
fn string(length: usize) -> f64 {
    if length <= EMBEDDED { allocated(OBJECT + 3 + length + 1) } else { allocated(OBJECT) + text(length) }
}

/// Bytes with a header that holds their length, and a NUL.
fn text(length: usize) -> f64 {
    let header = match length {
        ..32 => 1,
        32..256 => 3,
        256..65536 => 5,
        _ => 9,
    };
    allocated(header + length + 1)
}

/// jemalloc has four sizes for each doubling, at least 16 bytes apart.
fn allocated(size: usize) -> f64 {
    let size = size.min(1 << 48);
    size.next_multiple_of((size.next_power_of_two() / 8).max(16)) as f64
}
