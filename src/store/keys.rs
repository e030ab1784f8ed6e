//! The name of every key, and the table of their kinds.
//!
//! Keys that writers change together on every turn share the hash tag `{v1}`. That is only a name, which the
//! feed's readers rely on. [`FORMAT`] has the version.

use crate::database::{Schema, Step};
use std::borrow::Cow;

pub const FORMAT: &str = "leasedex:format";

pub const LATEST: &str = "ip:";
pub const HISTORY: &str = "hip:";
pub const CIRCUIT: &str = "cn:";
pub const CIRCUIT_HISTORY: &str = "hcn:";
pub const KNOWN_COUNTERS: &str = "known:";

/// An address's newest events.
pub const TIP: &str = "leasedex:v1:tip:";
/// Its earlier events, in chunks by time.
pub const EVENTS: &str = "leasedex:v1:events:";
/// Records that are yet to be taken out of a circuit's long history.
pub const CIRCUIT_REMOVALS: &str = "leasedex:v1:hcn-removals:";
/// Pairs of a MAC and an address that it has held.
const MAC_BUCKET: &str = "leasedex:v1:macs:";

/// Changes that are not yet in those buckets.
const MAC_QUEUE: &str = "leasedex:{v1}:mac-queue:";
/// For each circuit with a long history, the length that this should have.
pub const LONG_HISTORIES: &str = "leasedex:{v1}:hcn-lengths";
/// What is known of the whole database.
pub const STATE: &str = "leasedex:{v1}:state";
/// The same of each source, and of each pool.
pub const SOURCES: &str = "leasedex:{v1}:sources";
pub const POOLS: &str = "leasedex:{v1}:pools";
/// The seconds in which a source logged, in chunks by time.
pub const TIMELINE: &str = "leasedex:{v1}:timeline:";
/// The holes that follow from those, by their ends.
pub const HOLES: &str = "leasedex:{v1}:holes:";
/// On a Cluster: the times of the logs, by the last commit that wrote them.
pub const WRITTEN: &str = "leasedex:{v1}:written";
/// The rows from billing, and whether they are all there.
pub const CUSTOMERS: &str = "leasedex:{v1}:customers";
pub const CUSTOMERS_MARK: &str = "leasedex:{v1}:customers-mark";
pub const POSITIONS: &str = "leasedex:{v1}:positions";
/// Counts that are committed, but not yet added to the counters.
pub const TALLY: &str = "leasedex:{v1}:counts";
pub const COUNTED_HOSTS: &str = "leasedex:{v1}:counted-hosts";
pub const FEED_CHANNEL: &str = "leasedex:feed:";

/// The keys of one feed.
#[derive(Clone, Copy)]
pub struct Stream {
    pub(super) events: &'static str,
    /// The id of the newest event that was trimmed.
    pub(super) trimmed: &'static str,
    /// Each consumer's cursor.
    pub(super) consumers: &'static str,
}

impl Stream {
    pub const ADDRESSES: Stream = Stream {
        events: "leasedex:{v1}:feed",
        trimmed: "leasedex:{v1}:feed-trimmed",
        consumers: "leasedex:{v1}:feed-consumers",
    };
    /// Prefixes and blocks of ports, which a consumer of addresses would misread.
    pub const RANGES: Stream = Stream {
        events: "leasedex:{v1}:feed-ranges",
        trimmed: "leasedex:{v1}:feed-ranges-trimmed",
        consumers: "leasedex:{v1}:feed-ranges-consumers",
    };
}

const COUNTER: &str = "count:";
const TAGGED: &str = "leasedex:{v1}:";

/// Whom the keys of a kind belong to. One owner's keys are read at one instant.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Owner {
    /// The one that the rest of the key names.
    Address,
    Circuit,
    /// All keys of the kind have the same owner.
    Database,
}

/// The keys that start with one prefix.
struct Kind {
    prefix: &'static str,
    owner: Owner,
    /// Whether, on a Cluster, it shares the slot of its address's [`LATEST`]. A shard that loses writes then
    /// leaves such keys older, but still true and in step.
    beside_latest: bool,
    /// Histories come first, so that an outside reader never misses a lease that is moving there.
    step: Step,
}

/// A key of no kind stands alone, under its own name, and is written in the first step.
const KINDS: &[Kind] = &[
    Kind { prefix: LATEST, owner: Owner::Address, beside_latest: false, step: Step::Second },
    Kind { prefix: HISTORY, owner: Owner::Address, beside_latest: false, step: Step::First },
    Kind { prefix: TIP, owner: Owner::Address, beside_latest: true, step: Step::Second },
    Kind { prefix: EVENTS, owner: Owner::Address, beside_latest: true, step: Step::Second },
    Kind { prefix: CIRCUIT, owner: Owner::Circuit, beside_latest: false, step: Step::Second },
    Kind { prefix: CIRCUIT_HISTORY, owner: Owner::Circuit, beside_latest: false, step: Step::First },
    Kind { prefix: CIRCUIT_REMOVALS, owner: Owner::Circuit, beside_latest: false, step: Step::First },
    Kind { prefix: COUNTER, owner: Owner::Database, beside_latest: false, step: Step::First },
    Kind { prefix: CUSTOMERS, owner: Owner::Database, beside_latest: false, step: Step::Closing },
    Kind { prefix: TAGGED, owner: Owner::Database, beside_latest: false, step: Step::Closing },
];

pub static SCHEMA: Schema = Schema {
    lock: "leasedex:{v1}:token",
    commits: "leasedex:{v1}:commits",
    journal: "leasedex:{v1}:journal",
    begun: "leasedex:{v1}:journal-begun",
    finished: "leasedex:{v1}:journal-finished",
    stamp: "leasedex:v1:stamp:",
    expected_stamps: "leasedex:{v1}:expected-stamps",
    loss: "leasedex:{v1}:loss",
    on_cluster,
    from_cluster,
    step: |key| split(key).map_or(Step::First, |(kind, _)| kind.step),
    family,
};

/// The prefix of each kind of key that such an owner has.
pub fn prefixes(owner: Owner) -> Vec<&'static str> {
    KINDS.iter().filter(|kind| kind.owner == owner).map(|kind| kind.prefix).collect()
}

/// A key's kind, and what follows the prefix.
fn split(key: &str) -> Option<(&'static Kind, &str)> {
    KINDS.iter().find_map(|kind| Some((kind, key.strip_prefix(kind.prefix)?)))
}

fn on_cluster(key: &str) -> Cow<'_, str> {
    match split(key) {
        Some((kind, name)) if kind.beside_latest => format!("{}{{{LATEST}{name}}}", kind.prefix).into(),
        _ => key.into(),
    }
}

fn from_cluster(key: &str) -> Cow<'_, str> {
    let plain = |(kind, tag): (&Kind, &str)| {
        Some(of(kind.prefix, tag.strip_prefix('{')?.strip_prefix(LATEST)?.strip_suffix('}')?))
    };
    split(key).filter(|(kind, _)| kind.beside_latest).and_then(plain).map_or(key.into(), Cow::Owned)
}

fn family(key: &str) -> &str {
    split(key).map_or(key, |(kind, name)| if kind.owner == Owner::Database { kind.prefix } else { name })
}

pub fn of(kind: &str, name: &str) -> String {
    [kind, name].concat()
}

pub fn of_mac_bucket(number: usize) -> String {
    of(MAC_BUCKET, itoa::Buffer::new().format(number))
}

pub fn of_mac_queue(number: usize) -> String {
    of(MAC_QUEUE, itoa::Buffer::new().format(number))
}

pub fn counter(member: &str) -> String {
    of(COUNTER, member)
}
