//! The name of every key.
//!
//! Keys that writers change together on every turn share the hash tag `{v1}`.

use std::borrow::Cow;

/// The format of the `leasedex:` keys. A database that names a later one is refused.
pub const FORMAT_VERSION: u32 = 1;
pub const FORMAT: &str = "leasedex:format";

pub const LATEST: &str = "ip:";
pub const HISTORY: &str = "hip:";
pub const CIRCUIT: &str = "cn:";
pub const CIRCUIT_HISTORY: &str = "hcn:";
pub const KNOWN_COUNTERS: &str = "known:";

/// An address's newest runs.
pub const TIP: &str = "leasedex:v1:tip:";
/// Its earlier runs.
pub const RUNS: &str = "leasedex:v1:runs:";
/// Pairs of a MAC and an address that it has held.
const MAC_BUCKET: &str = "leasedex:v1:macs:";

/// Changes that are not yet in those buckets.
const MAC_QUEUE: &str = "leasedex:{v1}:mac-queue:";
pub const TOKEN: &str = "leasedex:{v1}:token";
pub const COMMITS: &str = "leasedex:{v1}:commits";
/// Names the turn of a streak that may commit next.
pub const BATON: &str = "leasedex:{v1}:baton";
/// The spans that the logs cover, and the other facts about the whole database.
pub const COVERAGE: &str = "leasedex:{v1}:coverage";
pub const POSITIONS: &str = "leasedex:{v1}:positions";
/// Counts that are committed, but not yet added to the counters.
pub const TALLY: &str = "leasedex:{v1}:tally";
pub const COUNTED_HOSTS: &str = "leasedex:{v1}:counted-hosts";
pub const FEED: &str = "leasedex:{v1}:feed";
/// The id of the newest event that was trimmed from the feed.
pub const FEED_TRIMMED: &str = "leasedex:{v1}:feed-trimmed";
/// Each consumer's place in the feed.
pub const FEED_CONSUMERS: &str = "leasedex:{v1}:feed-consumers";
pub const FEED_CHANNEL: &str = "leasedex:feed:";

/// On a Cluster: the writes of the turn that is being applied, and the numbers of the last that began and ended.
pub const JOURNAL: &str = "leasedex:{v1}:journal";
pub const BEGUN: &str = "leasedex:{v1}:journal-begun";
pub const FINISHED: &str = "leasedex:{v1}:journal-finished";
/// The last step of a journal that was applied to a slot, before a hash tag for that slot.
pub const STAMP: &str = "leasedex:v1:stamp:";
/// What those should be: eight bytes a slot.
pub const EXPECTED_STAMPS: &str = "leasedex:{v1}:expected-stamps";
/// What is left to do since a shard lost writes.
pub const LOSS: &str = "leasedex:{v1}:loss";

const COUNTER: &str = "count:";

pub fn is_tagged(key: &str) -> bool {
    key.starts_with("leasedex:{v1}:")
}

/// A key's name on a Cluster. There an address's runs share the slot of its latest lease, so that a
/// shard which loses writes leaves them older, but still true and in step.
pub fn on_cluster(key: &str) -> Cow<'_, str> {
    let beside_latest = |kind| Some(format!("{kind}{{{LATEST}{}}}", key.strip_prefix(kind)?).into());
    [TIP, RUNS].into_iter().find_map(beside_latest).unwrap_or(key.into())
}

/// The name that [`on_cluster`] was given.
pub fn from_cluster(key: &str) -> Cow<'_, str> {
    let name = |kind| key.strip_prefix(kind)?.strip_prefix('{')?.strip_prefix(LATEST)?.strip_suffix('}');
    [TIP, RUNS].into_iter().find_map(|kind| Some(of(kind, name(kind)?).into())).unwrap_or(key.into())
}

/// What the keys that must be read at one instant have in common.
pub fn family(key: &str) -> &str {
    let name = [LATEST, HISTORY, TIP, RUNS, CIRCUIT, CIRCUIT_HISTORY].iter().find_map(|kind| key.strip_prefix(kind));
    name.unwrap_or(if key.starts_with(COUNTER) { COUNTER } else { key })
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
