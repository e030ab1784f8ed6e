//! The distinct messages of a window.
//!
//! A subscriber's renewals repeat one message byte for byte, so each message is parsed once, and a
//! line is then no more than its number and a time.

use crate::lease::Holder;
use crate::syslog::{self, Rejection};
use hashbrown::{HashMap, HashTable};
use std::hash::{BuildHasher, Hasher};
use std::net::IpAddr;

/// Roughly what a message and an address cost beside their text, with the slack of their tables.
const BYTES_PER_GRANT: usize = 128;
const BYTES_PER_ADDRESS: usize = 64;

#[derive(Clone, Copy)]
pub(super) struct GrantId {
    /// Into [`Grants::terms`].
    pub terms: u32,
    /// Into [`Grants::addresses`].
    pub address: u32,
}

pub(super) struct Terms {
    pub holder: Holder,
    pub duration: u32,
    pub address: u32,
}

#[derive(Clone, Copy)]
struct Entry {
    text: (u32, u32),
    id: GrantId,
}

#[derive(Default)]
pub(super) struct Grants {
    table: HashTable<Entry>,
    hasher: foldhash::fast::RandomState,
    text: Vec<u8>,
    pub terms: Vec<Terms>,
    /// In the order in which they were first met.
    pub addresses: Vec<IpAddr>,
    address_ids: HashMap<IpAddr, u32>,
}

impl Grants {
    #[inline]
    pub fn find_or_parse(&mut self, body: &[u8], no_circuit: &[String]) -> Result<GrantId, Rejection> {
        let hash = hash(&self.hasher, body);
        match self.table.find(hash, |entry| entry.text(&self.text) == body) {
            Some(entry) => Ok(entry.id),
            None => self.parse(hash, body, no_circuit),
        }
    }

    fn parse(&mut self, hashed: u64, body: &[u8], no_circuit: &[String]) -> Result<GrantId, Rejection> {
        let grant = syslog::grant(body, no_circuit)?;
        let address = *self.address_ids.entry(grant.address).or_insert_with(|| {
            self.addresses.push(grant.address);
            self.addresses.len() as u32 - 1
        });
        let id = GrantId { terms: self.terms.len() as u32, address };
        self.terms.push(Terms { holder: grant.holder, duration: grant.duration, address });
        let start = self.text.len() as u32;
        self.text.extend_from_slice(body);
        let entry = Entry { text: (start, self.text.len() as u32), id };
        self.table.insert_unique(hashed, entry, |entry| hash(&self.hasher, entry.text(&self.text)));
        Ok(id)
    }

    #[inline]
    pub fn bytes(&self) -> usize {
        self.text.len() + self.terms.len() * BYTES_PER_GRANT + self.addresses.len() * BYTES_PER_ADDRESS
    }
}

impl Entry {
    #[inline]
    fn text<'a>(&self, all: &'a [u8]) -> &'a [u8] {
        &all[self.text.0 as usize..self.text.1 as usize]
    }
}

#[inline]
fn hash(hasher: &impl BuildHasher, bytes: &[u8]) -> u64 {
    let mut hasher = hasher.build_hasher();
    hasher.write(bytes);
    hasher.finish()
}
