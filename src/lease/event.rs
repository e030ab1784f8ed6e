//! Events: what the logs and imports say of one address. Leases follow from them, and never the other way round.

use super::holder::Holder;
use crate::time::{Span, Time};
use serde::{Deserialize, Serialize};

/// A source, by a hash of its name, so that writers need no table to agree on.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
pub struct SourceId([u8; 8]);

impl SourceId {
    /// Stands for every import, and for another indexer.
    pub const IMPORT: SourceId = SourceId([0; 8]);

    pub fn of(name: &str) -> Self {
        SourceId(xxhash_rust::xxh3::xxh3_64(name.as_bytes()).to_le_bytes())
    }
}

impl std::fmt::Display for SourceId {
    fn fmt(&self, out: &mut std::fmt::Formatter) -> std::fmt::Result {
        write!(out, "{:016x}", u64::from_be_bytes(self.0))
    }
}

/// The store keeps a variant by its number, so a new one goes last.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Action {
    /// For so many seconds, at least one.
    Grant(u32),
    Release,
    /// A line named the address, and could not be read any further.
    Unreadable,
    Row(Row),
    Unlisted(Unlisted),
}

/// A whole lease from an import or another indexer, whose lines are unknown.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Row {
    pub stop: Time,
    /// When its table was taken, if that is known and the lease was still running then.
    pub as_of: Option<Time>,
}

/// Renewals that were indexed, but whose seconds are not on record. Reading them again puts them in its place.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Unlisted {
    /// They lie from the event's time up to this one.
    pub last: Time,
    /// They hold the address at least up to this time.
    pub stop: Time,
    /// The longest of their durations.
    pub lease_time: u32,
    /// Whether the first of them is at the event's own time, and has not been read again.
    pub has_first: bool,
}

impl Unlisted {
    /// What is left on each side of `span` of those that begin at `time`. Nothing says where their lines lie,
    /// so the lease is taken to reach into the span and out of it. A replay of the span then joins up with both.
    pub(super) fn without(self, time: Time, span: Span) -> impl Iterator<Item = (Time, Unlisted)> {
        let (last, stop) = (span.from - 1, span.from - 1 + Time::from(self.lease_time));
        let before = (time < span.from).then_some((time, Unlisted { last, stop: stop.min(self.stop), ..self }));
        before.into_iter().chain((self.last > span.to).then_some((span.to + 1, Unlisted { has_first: false, ..self })))
    }
}

impl Action {
    /// A grant for no time is a release.
    pub fn for_seconds(duration: u32) -> Action {
        if duration == 0 { Action::Release } else { Action::Grant(duration) }
    }

    /// For how long a line gives the address. Anything else has no duration.
    #[inline]
    pub fn duration(self) -> Option<u32> {
        match self {
            Action::Grant(duration) => Some(duration),
            Action::Release => Some(0),
            Action::Unreadable | Action::Row(_) | Action::Unlisted(_) => None,
        }
    }
}

/// All of an event but its time. A holder's renewals share one.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Statement {
    pub holder: Holder,
    pub source: SourceId,
    pub action: Action,
}

#[derive(Clone, Copy, Debug)]
pub struct Event {
    pub time: Time,
    /// Its index in the list of statements that goes with it.
    pub statement: usize,
}

/// The events of one holder in one second. The rule takes their lines as one, with the longest duration.
#[derive(Clone, Copy, Debug)]
pub struct Moment<'a> {
    pub events: &'a [Event],
    pub statements: &'a [Statement],
}

impl<'a> Moment<'a> {
    #[inline]
    pub fn time(self) -> Time {
        self.events[0].time
    }

    #[inline]
    pub fn holder(self) -> &'a Holder {
        &self.statements[self.events[0].statement].holder
    }

    #[inline]
    pub fn said(self) -> impl Iterator<Item = &'a Statement> {
        self.events.iter().map(move |event| &self.statements[event.statement])
    }

    /// `None` where it has no line.
    #[inline]
    pub fn duration(self) -> Option<u32> {
        self.said().filter_map(|said| said.action.duration()).max()
    }
}

impl PartialEq for Moment<'_> {
    #[inline]
    fn eq(&self, other: &Self) -> bool {
        self.time() == other.time() && self.said().eq(other.said())
    }
}
