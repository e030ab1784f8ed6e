//! The distinct messages of a window, by address.
//!
//! A subscriber's renewals repeat one message byte for byte, so each message is kept once,
//! parsed, and a line is then no more than its number and a time.

use super::fingerprint::Fingerprint;
use super::messages::{Messages, Terms};
use super::numbers::Numbers;
use super::scan::{Batch, Body};
use super::slots::{CACHE_LINE, Slots, prefetch};
use crate::input::LARGEST_BUFFER;
use crate::syslog::{Fields, Grant, Rejection};
use std::net::IpAddr;
use std::ops::Range;

/// A turn has at most so many addresses, and about so many messages. That is some thousand commands,
/// so that other writers and readers never wait long.
const GROUP: usize = 192;
const MESSAGES_PER_TURN: usize = 640;
/// So many bits of a [`GrantId`] are for its place, and the others for its group.
const PLACE_BITS: u32 = 18;
/// More than the messages of a block, all of which may be taken before the window is seen to be full.
const SPARE: usize = LARGEST_BUFFER / 16;
/// How many lines ahead a lookup is prepared.
const AHEAD: usize = 32;

#[derive(Clone, Copy)]
pub(super) struct GrantId(u32);

impl GrantId {
    #[inline]
    pub fn group(self) -> usize {
        (self.0 >> PLACE_BITS) as usize
    }

    /// Its place among the group's messages.
    #[inline]
    pub fn place(self) -> u32 {
        self.0 % (1 << PLACE_BITS)
    }
}

/// Some of a group's addresses, by their places in it.
#[derive(Default)]
pub(super) struct Part {
    pub group: usize,
    pub places: Range<usize>,
}

struct Members {
    /// In the order in which they were first met.
    addresses: Vec<IpAddr>,
    messages: Messages,
}

#[derive(Default)]
pub(super) struct Grants {
    /// By fingerprint.
    ids: Slots<u64, 4>,
    groups: Vec<Members>,
    numbers: Numbers,
    terms: Terms,
    message_bytes: usize,
    /// Of any one group.
    most_messages: usize,
}

impl Grants {
    /// Has the processor fetch what the bodies some way after this one in `batch` will need.
    #[inline]
    pub fn look_ahead(&self, batch: &Batch, index: usize, block: &[u8]) {
        let Some([.., later]) = batch.bodies.get(index..=index + AHEAD) else { return };
        self.ids.prefetch(later.fingerprint.hash);
        let soon = &batch.bodies[index + AHEAD / 2];
        if !self.ids.seems_to_have(soon.fingerprint.hash) {
            self.ids.prefetch_overflow(soon.fingerprint.hash);
            // The thread that read it may have another core's cache.
            (0..3).for_each(|line| prefetch(soon.text(block), line * CACHE_LINE));
            batch.parsed(soon).inspect(|fields| self.numbers.prefetch(fields.address));
        }
    }

    #[inline]
    pub fn find_or_add(&mut self, batch: &Batch, body: &Body, block: &[u8]) -> Result<GrantId, Rejection> {
        let Fingerprint { hash, rest } = body.fingerprint;
        match self.ids.find(hash, |_, other| other == rest) {
            Some(id) => Ok(GrantId(id)),
            None => Ok(self.add(&batch.fields(body, block)?, body.fingerprint)),
        }
    }

    #[inline(never)]
    fn add(&mut self, fields: &Fields<&[u8]>, message: Fingerprint) -> GrantId {
        let number = self.number(fields.address);
        let messages = &mut self.groups[number / GROUP].messages;
        let id = GrantId(((number / GROUP) << PLACE_BITS | messages.count()) as u32);
        self.message_bytes += messages.push((number % GROUP) as u8, fields, &mut self.terms);
        self.most_messages = self.most_messages.max(messages.count());
        self.ids.insert(message.hash, id.0, message.rest);
        id
    }

    fn number(&mut self, address: IpAddr) -> usize {
        let count = self.numbers.count();
        let number = self.numbers.of(address, |number| self.groups[number / GROUP].addresses[number % GROUP]);
        if number == count {
            let members = || Members { addresses: Vec::with_capacity(GROUP), messages: Messages::default() };
            self.groups.resize_with(number / GROUP + 1, members);
            self.groups[number / GROUP].addresses.push(address);
        }
        number
    }

    #[inline]
    pub fn address_count(&self) -> usize {
        self.numbers.count()
    }

    pub fn parts(&self, group: usize) -> impl Iterator<Item = Part> {
        let (addresses, messages) = (self.groups[group].addresses.len(), self.groups[group].messages.count());
        let count = messages.div_ceil(MESSAGES_PER_TURN).min(addresses);
        (0..count).map(move |part| Part { group, places: addresses * part / count..addresses * (part + 1) / count })
    }

    pub fn addresses(&self, group: usize) -> &[IpAddr] {
        self.groups.get(group).map_or(&[], |members| &members.addresses)
    }

    /// A group's messages, and the place of each one's address.
    pub fn of_group(&self, group: usize, no_circuit: &[String]) -> (Vec<Grant>, Vec<u8>) {
        let Some(Members { addresses, messages }) = self.groups.get(group) else { return Default::default() };
        messages.fields(addresses, &self.terms).map(|(fields, place)| (fields.grant(no_circuit), place)).unzip()
    }

    /// Whether another block of lines may need more ids than are left.
    #[inline]
    pub fn lacks_ids(&self) -> bool {
        self.most_messages + SPARE >= 1 << PLACE_BITS || self.address_count() + SPARE >= GROUP << (32 - PLACE_BITS)
    }

    /// Roughly the memory in use.
    #[inline]
    pub fn bytes(&self) -> usize {
        let addresses = self.numbers.bytes() + self.address_count() * size_of::<IpAddr>();
        self.ids.bytes() + self.message_bytes + self.terms.bytes() + addresses
    }
}
