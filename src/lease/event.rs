//! Events: what the logs and imports say of one address. Leases follow from them, and never the other way round.

use super::holder::Holder;
use super::resource::Resource;
use super::tag::{Named, Tag};
use crate::time::{Span, Time};
use serde::{Deserialize, Serialize};

/// The duration of a grant that has no end.
pub const FOREVER: u32 = u32::MAX;

/// A source, by a hash of its name, so that writers need no table to agree on.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
pub struct SourceId([u8; 8]);

impl SourceId {
    /// Stands for every import.
    pub const IMPORT: SourceId = SourceId([0; 8]);
    /// Stands for whoever wrote leases to the public keys that no events account for.
    pub const FOREIGN: SourceId = SourceId([0, 0, 0, 0, 0, 0, 0, 1]);

    pub fn sends_lines(self) -> bool {
        !matches!(self, SourceId::IMPORT | SourceId::FOREIGN)
    }

    pub fn of(name: &str) -> Self {
        SourceId(xxhash_rust::xxh3::xxh3_64(name.as_bytes()).to_le_bytes())
    }

    pub fn tag(self) -> Tag {
        Tag::of(Named::Source, &self.0)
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
    /// The server reused a lease. This is what is left of it, whatever another line of that second says.
    Reuse(u32),
    /// For as long as the holder's last grant. Without one, for so many seconds, which may be [`FOREVER`].
    Extend(u32),
    /// The client found the address in use. Unlike a release, this also ends a grant of the same second.
    Decline,
    /// Until a line ends it.
    Open,
    /// A rule of deterministic NAT, which holds until another replaces it.
    Fixed,
    Record(Record),
    /// A line that names no resource. It stands in the ledger of the name that it has, and is copied to the
    /// ledgers that it bears on.
    Word(Word),
    /// As [`Action::Open`], from a line that says that it was held already.
    Ongoing,
    /// A table's row named the resource, and could not be read any further. It has the stop, if that could be.
    Rejected(Option<Time>),
    /// A row whose times are in doubt. Unlike a rejected one, it is known not to reach into other leases.
    Undated(Option<Time>),
}

/// A record of a session, which shows that the session holds the resource.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Record {
    pub phase: Phase,
    pub session: SessionId,
    /// When the session began, by its session time.
    pub since: Option<Time>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Phase {
    Start,
    Update,
    Stop,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
pub struct SessionId(pub Tag);

impl SessionId {
    pub fn of(nas: &[u8], id: &[u8]) -> SessionId {
        SessionId(Tag::of(Named::Session, &[nas, b"\n", id].concat()))
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Word {
    /// The source has come back, and so had lost all its sessions some time before.
    Restart,
    /// It ends them all now.
    Shutdown,
    /// The session started without an address.
    Start(SessionId),
    Stop(SessionId),
    /// The holder gives up all that it has from the source or, with a length, what it got so many seconds before.
    Release(Option<u32>),
}

/// A whole lease from an import or another indexer, whose lines are unknown.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Row {
    pub stop: Time,
    /// It vouches for no later time, if that lies before its stop: when its table was taken, or its last update.
    pub as_of: Option<Time>,
    /// Whether it only sums up lines, as a session's row does. It may then have ended at any time after `as_of`.
    pub is_logged: bool,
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

    /// For how long a line gives the resource, as far as it says by itself. Anything else has no duration.
    #[inline]
    pub fn duration(self) -> Option<u32> {
        match self {
            Action::Grant(duration) | Action::Reuse(duration) | Action::Extend(duration) => Some(duration),
            Action::Release | Action::Decline | Action::Record(Record { phase: Phase::Stop, .. }) => Some(0),
            Action::Open | Action::Ongoing | Action::Fixed | Action::Record(_) => Some(FOREVER),
            Action::Unreadable | Action::Row(_) | Action::Unlisted(_) | Action::Word(_) => None,
            Action::Rejected(_) | Action::Undated(_) => None,
        }
    }

    /// Whether it stands for a line that could be read.
    #[inline]
    pub fn is_line(self) -> bool {
        self.duration().is_some() || matches!(self, Action::Word(_))
    }

    /// Whether only another line ends what it gives.
    pub fn is_open(self) -> bool {
        matches!(self, Action::Open | Action::Ongoing | Action::Record(_) | Action::Extend(FOREVER))
    }

    pub fn session(self) -> Option<SessionId> {
        match self {
            Action::Record(Record { session, .. }) | Action::Word(Word::Start(session) | Word::Stop(session)) => {
                Some(session)
            }
            _ => None,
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

impl Statement {
    /// The names under which a [`Word`] about it would stand, if it is of `resource`.
    pub fn awaited_names(&self, resource: Resource) -> impl Iterator<Item = Tag> + use<> {
        let is_v6 = || resource.net().is_some_and(|net| net.addr().is_ipv6());
        let by_holder =
            matches!(self.action, Action::Open | Action::Ongoing) || (is_v6() && self.holder.client().is_some());
        let by_source =
            matches!(self.action, Action::Open | Action::Ongoing | Action::Record(_)).then(|| self.source.tag());
        let by_holder = by_holder.then(|| self.holder.tags()).into_iter().flatten();
        by_holder.chain(by_source).chain(self.action.session().map(|session| session.0))
    }

    /// The names by which questions and words must find `resource`.
    pub fn names(&self, resource: Resource) -> impl Iterator<Item = Tag> + use<> {
        let holder = &self.holder;
        let circuit = holder.circuit().filter(|_| matches!(resource, Resource::Prefix(..)));
        let asked = [(Named::Circuit, circuit), (Named::User, holder.user())];
        let asked = asked.map(|(kind, name)| Some(Tag::of(kind, name?.as_bytes())));
        let asked = resource.is_leased().then(|| asked.into_iter().chain([holder.mac().map(Tag::from)]).flatten());
        let awaited = resource.net().map(|_| self.awaited_names(resource));
        asked.into_iter().flatten().chain(awaited.into_iter().flatten())
    }
}

impl Tag {
    /// The [names](Statement::names) of some statements of `resource`, in order and each once.
    pub fn of_all<'a>(statements: impl Iterator<Item = &'a Statement>, resource: Resource) -> Vec<Tag> {
        let mut names = Vec::from_iter(statements.flat_map(|said| said.names(resource)));
        names.sort_unstable();
        names.dedup();
        names
    }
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
