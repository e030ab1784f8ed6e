//! What this module has to be told about the keys.

use std::borrow::Cow;

/// When a Cluster's journal writes a key.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Step {
    First,
    Second,
    /// With the end of the journal. Such a key must share the slot of [`Schema::lock`].
    Closing,
}

/// The keys that commits need for themselves, and how all others are treated on a Cluster.
/// Those named here must share a slot, apart from the stamps.
pub struct Schema {
    /// A list with one item while no writer has the lock.
    pub lock: &'static str,
    /// Counts the commits.
    pub commits: &'static str,
    /// On a Cluster: the writes that are being applied, and the numbers of the last journals to begin and to end.
    pub journal: &'static str,
    pub begun: &'static str,
    pub finished: &'static str,
    /// The last step of a journal that was applied to a slot, before a hash tag for that slot.
    pub stamp: &'static str,
    /// What those should be: eight bytes a slot.
    pub expected_stamps: &'static str,
    /// The losses of writes that are not yet repaired.
    pub loss: &'static str,

    /// A key's name on a Cluster, and the way back.
    pub on_cluster: fn(&str) -> Cow<'_, str>,
    pub from_cluster: fn(&str) -> Cow<'_, str>,
    pub step: fn(&str) -> Step,
    /// What the keys that must be read at one instant have in common.
    pub family: fn(&str) -> &str,
}
