//! The distinct messages of a window, by address.
//!
//! A subscriber's renewals repeat one message byte for byte, so each message is kept and checked
//! once, and a line is then no more than its number and a time.

use super::slots::{Slots, prefetch};
use crate::syslog::{self, Grant, Rejection};
use foldhash::fast::RandomState;
use hashbrown::HashTable;
use std::hash::{BuildHasher, Hasher};
use std::net::IpAddr;
use std::ops::Range;
use std::sync::LazyLock;

/// A turn has at most so many addresses, and about so many messages. That is some thousand commands,
/// so that other writers and readers never wait long.
const GROUP: usize = 192;
const MESSAGES_PER_TURN: usize = 640;
/// Text is kept in pages, so that little is copied to make room. The allocator rounds smaller ones up.
const PAGE: usize = 1 << 22;
/// Before each text stand its length and its [`GrantId`].
const HEAD: usize = 8;
/// Of those bits, so many are for the length and for the place. A window is full long before either runs out.
const LENGTH_BITS: u32 = 17;
const PLACE_BITS: u32 = 25;

static HASHER: LazyLock<RandomState> = LazyLock::new(RandomState::default);

#[inline]
pub(super) fn hash(bytes: &[u8]) -> u32 {
    let mut hasher = HASHER.build_hasher();
    hasher.write(bytes);
    (hasher.finish() >> 16) as u32
}

#[derive(Clone, Copy)]
pub(super) struct GrantId {
    pub group: u32,
    /// Its place among the group's messages.
    pub place: u32,
}

/// Some of a group's addresses, by their places in it.
pub(super) struct Part {
    pub group: usize,
    pub places: Range<usize>,
}

struct Members {
    /// In the order in which they were first met.
    addresses: Vec<IpAddr>,
    /// The offset of each message, and its address's place.
    messages: Vec<(u32, u8)>,
}

#[derive(Default)]
pub(super) struct Grants {
    /// Offsets into the pages.
    table: Slots,
    pages: Vec<Vec<u8>>,
    groups: Vec<Members>,
    address_numbers: HashTable<u32>,
}

impl Grants {
    /// Prepares to find the messages with these hashes: one that comes `soon`, and one `later`.
    #[inline]
    pub fn look_ahead(&self, soon: u32, later: u32) {
        self.table.prefetch(later);
        if let Some(offset) = self.table.find(soon, |_| true) {
            self.prefetch_text(offset);
        }
    }

    #[inline]
    fn prefetch_text(&self, offset: u32) {
        let (page, start) = (&self.pages[offset as usize / PAGE], offset as usize % PAGE);
        [0, 64, 112].into_iter().for_each(|at| prefetch(page, start + at));
    }

    #[inline]
    pub fn find_or_parse(&mut self, body: &[u8], hash: u32) -> Result<GrantId, Rejection> {
        match self.table.find(hash, |offset| self.at(offset).1 == body) {
            Some(offset) => Ok(self.at(offset).0),
            None => self.parse(body, hash),
        }
    }

    #[inline]
    fn at(&self, offset: u32) -> (GrantId, &[u8]) {
        let (head, text) = self.pages[offset as usize / PAGE][offset as usize % PAGE..].split_at(HEAD);
        let head = u64::from_le_bytes(head.as_chunks().0[0]);
        let (id, length) = (head >> LENGTH_BITS, head as usize % (1 << LENGTH_BITS));
        (GrantId { group: (id >> PLACE_BITS) as u32, place: id as u32 % (1 << PLACE_BITS) }, &text[..length])
    }

    /// Numbers addresses in the order in which they are first met.
    fn number(&mut self, address: IpAddr) -> usize {
        let count = self.address_count();
        let address_of = |&number: &u32| self.groups[number as usize / GROUP].addresses[number as usize % GROUP];
        let (is_it, hash_of) =
            (|number: &u32| address_of(number) == address, |number: &u32| HASHER.hash_one(address_of(number)));
        let number = *self.address_numbers.entry(HASHER.hash_one(address), is_it, hash_of).or_insert(count as u32).get()
            as usize;
        if number == count {
            let members =
                || Members { addresses: Vec::with_capacity(GROUP), messages: Vec::with_capacity(GROUP + GROUP / 6) };
            self.groups.resize_with(number / GROUP + 1, members);
            self.groups[number / GROUP].addresses.push(address);
        }
        number
    }

    fn parse(&mut self, body: &[u8], hash: u32) -> Result<GrantId, Rejection> {
        let number = self.number(syslog::address_of(body)?);
        if self.pages.last().is_none_or(|page| page.len() + HEAD + body.len() > PAGE) {
            self.pages.push(Vec::with_capacity(if self.pages.is_empty() { 0 } else { PAGE }));
        }
        let (last, group) = (self.pages.len() - 1, &mut self.groups[number / GROUP].messages);
        let id = GrantId { group: (number / GROUP) as u32, place: group.len() as u32 };
        let offset = (last * PAGE + self.pages[last].len()) as u32;
        let head = (u64::from(id.group) << PLACE_BITS | u64::from(id.place)) << LENGTH_BITS | body.len() as u64;
        self.pages[last].extend_from_slice(&head.to_le_bytes());
        self.pages[last].extend_from_slice(body);
        group.push((offset, (number % GROUP) as u8));
        self.table.insert(hash, offset);
        Ok(id)
    }

    pub fn address_count(&self) -> usize {
        self.address_numbers.len()
    }

    pub fn address_count_of(&self, group: usize) -> usize {
        self.groups.get(group).map_or(0, |members| members.addresses.len())
    }

    pub fn parts(&self, group: usize) -> impl Iterator<Item = Part> {
        let (addresses, messages) = (self.address_count_of(group), self.messages(group).len());
        let count = messages.div_ceil(MESSAGES_PER_TURN).min(addresses).max(1);
        (0..count).map(move |part| Part { group, places: addresses * part / count..addresses * (part + 1) / count })
    }

    pub fn addresses(&self, part: &Part) -> &[IpAddr] {
        self.groups.get(part.group).map_or(&[], |members| &members.addresses[part.places.clone()])
    }

    fn messages(&self, group: usize) -> &[(u32, u8)] {
        self.groups.get(group).map_or(&[], |members| &members.messages)
    }

    /// A part's messages. Also, for each of its group's messages that is among them, the places of its
    /// address and of itself in the part.
    pub fn of_part(&self, part: &Part, no_circuit: &[String]) -> (Vec<Grant>, Vec<Option<(u8, u32)>>) {
        let mut offsets = Vec::new();
        let place = |&(offset, address): &(u32, u8)| {
            part.places.contains(&address.into()).then(|| {
                self.prefetch_text(offset);
                offsets.push(offset);
                (address - part.places.start as u8, offsets.len() as u32 - 1)
            })
        };
        let places = self.messages(part.group).iter().map(place).collect();
        let grant = |offset| syslog::grant(self.at(offset).1, no_circuit).expect("it was checked when it was read");
        (offsets.into_iter().map(grant).collect(), places)
    }

    /// Roughly the memory in use. The tables count twice, as the room that they grew out of is seldom given back.
    #[inline]
    pub fn bytes(&self) -> usize {
        self.pages.last().map_or(0, |last| (self.pages.len() - 1) * PAGE + last.len())
            + self.table.bytes() * 2
            + self.table.used() * 12
            + self.address_numbers.capacity() * 12
            + self.address_count() * size_of::<IpAddr>()
    }
}
