//! The distinct messages of a window, in groups of addresses.
//!
//! A subscriber's renewals repeat one message byte for byte, so each message is kept once,
//! parsed, and a line is then no more than its number and a time.

use crate::input::LARGEST_BUFFER;
use crate::lease::Resource;
use crate::source::{Fingerprint, Logged};
use crate::store::append;
use hashbrown::{HashMap, HashTable};
use std::ops::Range;

/// A turn has at most so many addresses, and about so many messages. That is some thousand commands,
/// so that other writers and readers never wait long.
const GROUP: usize = 192;
const MESSAGES_PER_TURN: usize = 640;
/// So many bits of a [`MessageId`] are for its index in its group, and the others for the group.
const INDEX_BITS: u32 = 18;
/// More than the messages of a block, all of which may be taken before the window is seen to be full.
const SPARE: usize = LARGEST_BUFFER / 16;
/// Room is made in small steps. A window's many groups all grow alike, so doubling would double the whole.
const STEP: usize = 1024;

#[derive(Clone, Copy)]
pub(super) struct MessageId(u32);

impl MessageId {
    #[inline]
    pub fn group(self) -> usize {
        (self.0 >> INDEX_BITS) as usize
    }

    #[inline]
    pub fn index(self) -> u32 {
        self.0 % (1 << INDEX_BITS)
    }
}

/// The addresses of one turn, by their indexes in a group.
pub(super) struct Part {
    pub group: usize,
    pub indexes: Range<usize>,
}

#[derive(Default)]
struct Members {
    /// In the order in which they were first met.
    addresses: Vec<Resource>,
    /// A group has either only names or none, as those are stored first.
    has_names: bool,
    /// Each after the index of its address.
    packed: Vec<u8>,
    count: usize,
}

#[derive(Default)]
pub(super) struct Messages {
    ids: HashTable<(Fingerprint, MessageId)>,
    /// For each resource, [`GROUP`] times its group, and its index there.
    numbers: HashMap<Resource, u32>,
    groups: Vec<Members>,
    /// The groups that are being filled: with resources, and with names.
    filling: [Option<usize>; 2],
    packed_bytes: usize,
    /// Of any one group.
    most_messages: usize,
}

impl Messages {
    #[inline]
    pub fn find(&self, message: Fingerprint) -> Option<MessageId> {
        self.ids.find(message.hash(), |(other, _)| *other == message).map(|&(_, id)| id)
    }

    #[inline(never)]
    pub fn add(&mut self, message: Fingerprint, logged: &Logged) -> MessageId {
        let number = *self.numbers.entry(logged.resource).or_insert_with(|| {
            let has_names = matches!(logged.resource, Resource::Name(_));
            let filling = &mut self.filling[usize::from(has_names)];
            filling.take_if(|group| self.groups[*group].addresses.len() == GROUP);
            let group = *filling.get_or_insert_with(|| {
                self.groups.push(Members { has_names, ..Members::default() });
                self.groups.len() - 1
            });
            self.groups[group].addresses.push(logged.resource);
            (group * GROUP + self.groups[group].addresses.len() - 1) as u32
        }) as usize;
        let group = &mut self.groups[number / GROUP];
        let (id, before) = (MessageId(((number / GROUP) << INDEX_BITS | group.count) as u32), group.packed.capacity());
        if group.packed.len() + logged.most_bytes() > before {
            group.packed.reserve_exact(STEP.max(before / 4));
        }
        append(&mut group.packed, &((number % GROUP) as u8, logged));
        group.count += 1;
        self.packed_bytes += group.packed.capacity() - before;
        self.most_messages = self.most_messages.max(group.count);
        self.ids.insert_unique(message.hash(), (message, id), |(message, _)| message.hash());
        id
    }

    #[inline]
    pub fn address_count(&self) -> usize {
        self.numbers.len()
    }

    /// Those that have names, or else the others.
    pub fn parts(&self, of_names: bool) -> impl Iterator<Item = Part> {
        self.groups.iter().enumerate().filter(move |(_, members)| members.has_names == of_names).flat_map(
            |(group, members)| {
                let addresses = members.addresses.len();
                let count = members.count.div_ceil(MESSAGES_PER_TURN).min(addresses);
                (0..count)
                    .map(move |part| Part { group, indexes: addresses * part / count..addresses * (part + 1) / count })
            },
        )
    }

    pub fn addresses(&self, group: usize) -> &[Resource] {
        &self.groups[group].addresses
    }

    /// A group's messages, each after the index of its address.
    pub fn of_group(&self, group: usize) -> impl Iterator<Item = (u8, Logged<'_>)> {
        let mut rest = &self.groups[group].packed[..];
        (0..self.groups[group].count).map(move |_| {
            let message;
            (message, rest) = postcard::take_from_bytes(rest).expect("they were packed here");
            message
        })
    }

    /// Whether another block of lines may need more ids than are left.
    #[inline]
    pub fn lacks_ids(&self) -> bool {
        self.most_messages + SPARE >= 1 << INDEX_BITS || self.address_count() + SPARE >= GROUP << (32 - INDEX_BITS)
    }

    /// Roughly the memory in use. A table counts half as much again, as the room that it grew out of is seldom
    /// given back. One that is about to grow counts as grown, so that the window can end first.
    #[inline]
    pub fn bytes(&self) -> usize {
        let table = |used: usize, room: usize, bytes: usize| bytes * if used + used / 64 > room { 3 } else { 1 };
        table(self.ids.len(), self.ids.capacity(), self.ids.allocation_size() * 3 / 2)
            + table(self.numbers.len(), self.numbers.capacity(), self.numbers.allocation_size() * 3 / 2)
            + self.packed_bytes
            + self.address_count() * size_of::<Resource>()
    }
}
