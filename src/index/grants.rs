//! The distinct messages of a window, by address.
//!
//! A subscriber's renewals repeat one message byte for byte, so each message is kept and checked
//! once, and a line is then no more than its number and a time.

use super::numbers::Numbers;
use super::texts::{LABEL_BITS, Texts};
use crate::syslog::{self, Grant, Rejection};
use std::net::IpAddr;
use std::ops::Range;

/// A turn has at most so many addresses, and about so many messages. That is some thousand commands,
/// so that other writers and readers never wait long.
const GROUP: usize = 192;
const MESSAGES_PER_TURN: usize = 640;
/// Of a text's label, so many bits are for its place. A window is full long before they run out.
const PLACE_BITS: u32 = LABEL_BITS / 2;
/// How many messages ahead a text is fetched into the processor's cache.
const AHEAD: usize = 8;

#[derive(Clone, Copy)]
pub(super) struct GrantId {
    pub group: u32,
    /// Its place among the group's messages.
    pub place: u32,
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
    /// The offset of each message, and its address's place.
    messages: Vec<(u32, u8)>,
}

#[derive(Default)]
pub(super) struct Grants {
    texts: Texts,
    groups: Vec<Members>,
    numbers: Numbers,
}

impl Grants {
    /// Prepares to find the message of this `line`, and that of a later one.
    #[inline]
    pub fn look_ahead(&mut self, line: usize, body: &[u8], hash: u32, later_hash: u32) {
        if !self.texts.look_ahead(line, hash, later_hash)
            && let Some(address) = syslog::first_address(body)
        {
            self.numbers.prefetch(address);
        }
    }

    /// `line` is the number that [`Grants::look_ahead`] was given for it.
    #[inline]
    pub fn find_or_parse(&mut self, line: usize, body: &[u8], hash: u32) -> Result<GrantId, Rejection> {
        match self.texts.find(line, body, hash) {
            Some(label) => Ok(GrantId { group: (label >> PLACE_BITS) as u32, place: label as u32 % (1 << PLACE_BITS) }),
            None => self.parse(body, hash),
        }
    }

    fn number(&mut self, address: IpAddr) -> usize {
        let count = self.numbers.count();
        let number = self.numbers.of(address, |number| self.groups[number / GROUP].addresses[number % GROUP]);
        if number == count {
            let members =
                || Members { addresses: Vec::with_capacity(GROUP), messages: Vec::with_capacity(GROUP + GROUP / 6) };
            self.groups.resize_with(number / GROUP + 1, members);
            self.groups[number / GROUP].addresses.push(address);
        }
        number
    }

    #[inline(never)]
    fn parse(&mut self, body: &[u8], hash: u32) -> Result<GrantId, Rejection> {
        let (address, terms) = syslog::address_and_terms(body)?;
        let number = self.number(address);
        let messages = &mut self.groups[number / GROUP].messages;
        let id = GrantId { group: (number / GROUP) as u32, place: messages.len() as u32 };
        let offset = self.texts.insert(body, hash, terms, u64::from(id.group) << PLACE_BITS | u64::from(id.place));
        messages.push((offset, (number % GROUP) as u8));
        Ok(id)
    }

    #[inline]
    pub fn address_count(&self) -> usize {
        self.numbers.count()
    }

    pub fn parts(&self, group: usize) -> impl Iterator<Item = Part> {
        let (addresses, messages) = (self.groups[group].addresses.len(), self.groups[group].messages.len());
        let count = messages.div_ceil(MESSAGES_PER_TURN).min(addresses);
        (0..count).map(move |part| Part { group, places: addresses * part / count..addresses * (part + 1) / count })
    }

    pub fn addresses(&self, group: usize) -> &[IpAddr] {
        self.groups.get(group).map_or(&[], |members| &members.addresses)
    }

    /// A group's messages, and the place of each one's address.
    pub fn of_group(&self, group: usize, no_circuit: &[String]) -> (Vec<Grant>, Vec<u8>) {
        let messages = self.groups.get(group).map_or(&[][..], |members| &members.messages);
        let mut body = Vec::new();
        let grant = |(place, &(offset, address)): (usize, &(u32, u8))| {
            if let Some(&(later, _)) = messages.get(place + AHEAD) {
                self.texts.prefetch(later);
            }
            body.clear();
            self.texts.at(offset).1.iter().for_each(|part| body.extend_from_slice(part));
            (syslog::grant(&body, no_circuit).expect("it was checked when it was read"), address)
        };
        messages.iter().enumerate().map(grant).unzip()
    }

    /// Roughly the memory in use.
    #[inline]
    pub fn bytes(&self) -> usize {
        self.texts.bytes() + self.texts.count() * 12 + self.numbers.bytes() + self.address_count() * size_of::<IpAddr>()
    }
}
