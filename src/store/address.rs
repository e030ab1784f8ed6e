//! A resource's keys, and the ledger that they hold. Only a single address has public keys beside its events.

use super::{chunks, keys, packed, record};
use crate::database::{Damage, Found};
use crate::lease::{Compared, Holder, Lease, Ledger, Resource, Tag};
use crate::time::Time;
use serde::{Deserialize, Serialize};
use std::collections::BTreeSet;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Depth {
    /// The latest lease and the newest events, which is enough for lines in time order.
    Tip,
    Whole,
    /// Also looks for earlier events of an address that has no other key left.
    Thorough,
}

/// What the tip holds before its chunk: checksums of the keys that go with it. Other values are another program's
/// work, or show a lost write.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub(super) struct Head {
    pub latest: [u8; 4],
    /// A program that knows only an earlier format cannot read past this, and so leaves the address alone.
    pub format: u8,
    pub history: [u8; 4],
    pub history_length: usize,
    /// The sum over the earlier chunks, or 0 without any.
    pub sealed: u64,
}

impl Head {
    pub const FORMAT: u8 = 2;

    pub fn read(tip: &[u8]) -> Option<(Head, &[u8])> {
        postcard::take_from_bytes::<Head>(tip).ok().filter(|(head, _)| head.format == Head::FORMAT)
    }

    pub fn sum<'a>(members: impl IntoIterator<Item = &'a Vec<u8>>) -> u64 {
        members.into_iter().map(|member| u64::from(crc32fast::hash(member)) + 1).sum()
    }
}

pub(super) fn checksum(bytes: &[u8]) -> [u8; 4] {
    crc32fast::hash(bytes).to_le_bytes()
}

/// A chunk before the tip's.
pub(super) struct Sealed {
    pub first: Time,
    pub bytes: Vec<u8>,
    /// The same compressed, as the sorted set has it.
    pub member: Vec<u8>,
}

/// What an address's keys held.
pub(super) struct Fetched {
    pub resource: Resource,
    pub name: String,
    pub depth: Depth,
    pub latest: Found,
    pub tip: Found,
    /// At [`Depth::Tip`], only its length.
    pub history: Found,
    pub sealed: Found,
}

impl Fetched {
    /// What its earlier chunks should sum up to, where it has a tip.
    pub fn sealed_sum(&self) -> Option<u64> {
        if let Found::Bytes(tip) = &self.tip { Head::read(tip).map(|(head, _)| head.sealed) } else { None }
    }

    /// Whether its keys, as far as they were fetched, fail to show that the tip tells the whole truth.
    pub fn needs_whole(&self) -> bool {
        let head = if let Found::Bytes(tip) = &self.tip { Head::read(tip).map(|(head, _)| head) } else { None };
        let latest = if let Found::Bytes(latest) = &self.latest { &latest[..] } else { &[] };
        self.depth == Depth::Tip
            && match head {
                Some(head) => head.latest != checksum(latest) || self.history != Found::Length(head.history_length),
                None => !latest.is_empty() || self.history != Found::Length(0),
            }
    }
}

/// A resource as it was fetched.
pub struct Stored {
    pub resource: Resource,
    /// Change this, then save it in a turn.
    pub ledger: Ledger,
    pub(super) name: String,
    /// The leases as the keys have them, or only the latest if it is not whole.
    pub(super) leases: Vec<Lease>,
    /// How many of those are in the history.
    pub(super) history: usize,
    /// How many of the ledger's statements and events came from the keys.
    pub(super) loaded: (usize, usize),
    /// For the keys as they are.
    pub(super) head: Head,
    pub(super) tip: Vec<u8>,
    /// The time of the tip's first event, where there are earlier chunks.
    pub(super) tip_start: Option<Time>,
    pub(super) sealed: Vec<Sealed>,
    pub(super) is_whole: bool,
    /// Set where the keys are not as leasedex left them, so those that point to the leases may be off too.
    pub(super) is_foreign: bool,
}

impl Stored {
    /// The leases as the `hip:` and `ip:` keys have them or, without such keys, as the events gave them.
    pub fn stored_leases(&self) -> &[Lease] {
        &self.leases
    }

    /// The same, unless another program has changed them since leasedex wrote them. Then the events decide.
    pub fn into_leases(self) -> Vec<Lease> {
        if self.is_foreign && !self.tip.is_empty() { self.ledger.leases() } else { self.leases }
    }

    /// The tags under which the index must have it. A MAC that has only sent a stray release need not be found.
    pub(super) fn tags(&self) -> impl Iterator<Item = Tag> {
        let macs = |holder: &Holder| holder.mac().map(Tag::from);
        let mut strays = Vec::from_iter(self.ledger.statements.iter().filter_map(|said| macs(&said.holder)));
        let held = BTreeSet::from_iter(self.leases.iter().filter_map(|lease| macs(&lease.holder)));
        strays.retain(|mac| !held.contains(mac));
        self.ledger.names(self.resource).into_iter().filter(move |tag| !strays.contains(tag))
    }

    pub fn is_foreign(&self) -> bool {
        self.is_foreign
    }

    /// Whether it has all the events that a line at `time` has to be held against.
    pub fn reaches(&self, time: Time) -> bool {
        // A claim may be unlisted renewals, which a line that is not the newest could be one of.
        let edge =
            if self.ledger.start.claims.is_empty() { self.ledger.events.first() } else { self.ledger.events.last() };
        self.is_whole || self.head.sealed == 0 || edge.is_some_and(|edge| edge.time <= time)
    }

    /// Whether enough was fetched to save a change to the events from `time` on.
    pub fn can_change(&self, time: Time) -> bool {
        self.is_whole || self.leases.last().is_none_or(|latest| latest.start < time)
    }

    /// Of the leases after a change to its ledger, those that take the place of the ones that were fetched.
    pub fn replacing(&self, Compared { before, mut after }: Compared) -> Vec<Lease> {
        after.drain(..if self.is_whole { 0 } else { before.len().saturating_sub(1) });
        after
    }

    pub(super) fn decode(
        Fetched { resource, name, depth, latest, tip, history, sealed }: Fetched,
    ) -> Result<Stored, Damage> {
        let bytes = |found: Found, kind| found.bytes().ok_or_else(|| Damage::wrong_type(&keys::of(kind, &name)));
        let unreadable = |kind| Damage::unreadable(&keys::of(kind, &name));
        let (latest, tip) = (bytes(latest, keys::LATEST)?, bytes(tip, keys::TIP)?);
        let history = if depth == Depth::Tip { Vec::new() } else { bytes(history, keys::HISTORY)? };
        let members = sealed.members().ok_or_else(|| Damage::wrong_type(&keys::of(keys::EVENTS, &name)))?;

        let mut leases = record::leases(&history).ok_or_else(|| unreadable(keys::HISTORY))?;
        let in_history = leases.len();
        leases.extend(record::leases(&latest).filter(|one| one.len() <= 1).ok_or_else(|| unreadable(keys::LATEST))?);
        let mut head = Head {
            latest: checksum(&latest),
            format: Head::FORMAT,
            history: checksum(&history),
            history_length: history.len(),
            sealed: Head::sum(&members),
        };
        let (mut ledger, mut sealed, mut left) = (Ledger::default(), Vec::new(), None);
        for member in members {
            let (count, bytes) = (ledger.events.len(), packed::decompress(&member).unwrap_or_default());
            let first = chunks::unpack(&bytes, &mut ledger).and_then(|_| ledger.events.get(count));
            sealed.push(Sealed { first: first.ok_or_else(|| unreadable(keys::EVENTS))?.time, bytes, member });
        }
        let before_tip = ledger.events.len();
        if !tip.is_empty() {
            let (written, chunk) = Head::read(&tip).ok_or_else(|| unreadable(keys::TIP))?;
            let start = chunks::unpack(chunk, &mut ledger).ok_or_else(|| unreadable(keys::TIP))?;
            left = Some(written);
            if depth == Depth::Tip {
                (head, ledger.start) = (written, start);
            }
        }
        let tip_start = ledger.events.get(before_tip).filter(|_| before_tip > 0).map(|event| event.time);
        let is_foreign = left.map_or(!leases.is_empty() || !sealed.is_empty(), |left| left != head);
        let loaded = (ledger.statements.len(), ledger.events.len());
        if resource.single().is_none() {
            if is_foreign {
                // Nothing else says what the missing events were.
                return Err(unreadable(keys::EVENTS));
            } else if depth != Depth::Tip {
                leases = ledger.leases();
            }
        } else if is_foreign {
            if left.is_none() {
                drop_overruled_grants(&mut ledger, &leases);
            }
            let is_ours = left.is_some_and(|left| (left.latest, left.sealed) == (head.latest, head.sealed));
            reconcile(&mut ledger, &leases, is_ours);
        }
        let is_whole = depth != Depth::Tip || (head.history_length, head.sealed) == (0, 0);
        let history = in_history;
        Ok(Stored {
            resource,
            ledger,
            name,
            leases,
            history,
            loaded,
            head,
            tip,
            tip_start,
            sealed,
            is_whole,
            is_foreign,
        })
    }
}

/// Takes in, as rows, the `stored` leases that no events account for. Where only the history is not `ours`, it may
/// be stale, so what it says against the events is left out.
fn reconcile(ledger: &mut Ledger, stored: &[Lease], is_ours: bool) {
    // Chunks that were left over from other times may overlap.
    let events = std::mem::take(&mut ledger.events);
    ledger.add(&events);
    let (derived, mut stored) = (ledger.leases(), stored.to_vec());
    stored.sort_by_key(|lease| lease.start);
    let fits = |lease: &&Lease| {
        let next = derived.get(derived.partition_point(|other| other.stop <= lease.start));
        !is_ours || next.is_none_or(|next| lease.stop <= next.start)
    };
    ledger.adopt(&Vec::from_iter(Lease::lacking(&stored, &derived).filter(fits).cloned()), None);
}

/// Where the tip is lost, so is the release or the shorter renewal that ended the last lease of the chunks before
/// it. That lease's grants would then hold the address for longer than the `stored` leases say.
fn drop_overruled_grants(ledger: &mut Ledger, stored: &[Lease]) {
    let Some(last) = ledger.leases().pop() else { return };
    let Some(ended) = stored.iter().rfind(|it| it.start == last.start && it.holder == last.holder) else { return };
    ledger.events.retain(|event| {
        let said = &ledger.statements[event.statement];
        let due = event.time + Time::from(said.action.duration().unwrap_or(0));
        event.time < last.start || due <= ended.stop || !said.holder.matches(&last.holder)
    });
}
