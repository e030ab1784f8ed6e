//! Parsed messages, packed while they wait to be folded.

use super::slots::Slots;
use crate::lease::Mac;
use crate::syslog::Fields;
use foldhash::fast::RandomState;
use std::hash::BuildHasher;
use std::net::IpAddr;

/// Room is made in small steps, as a window's many lists all grow alike.
const STEP: usize = 1024;

/// The place of its address, the number of its terms, its MAC and its circuit.
type Packed<'a> = (u8, u32, Option<[u8; 6]>, &'a [u8]);

/// The messages of one group of addresses.
#[derive(Default)]
pub(super) struct Messages {
    bytes: Vec<u8>,
    count: usize,
}

impl Messages {
    pub fn count(&self) -> usize {
        self.count
    }

    /// Returns the memory that it took.
    pub fn push(&mut self, place: u8, fields: &Fields<&[u8]>, terms: &mut Terms) -> usize {
        let (&Fields { names: [circuit, service, access], duration, mac, .. }, before) =
            (fields, self.bytes.capacity());
        if self.bytes.len() + size_of::<Packed>() + circuit.len() > before {
            self.bytes.reserve_exact(STEP.max(before / 4));
        }
        let packed: Packed = (place, terms.number(service, access, duration), mac.map(|mac| mac.0), circuit);
        postcard::to_io(&packed, &mut self.bytes).expect("a vector takes anything");
        self.count += 1;
        self.bytes.capacity() - before
    }

    /// Each message, and the place of its address among `addresses`.
    pub fn fields<'a>(
        &'a self,
        addresses: &[IpAddr],
        terms: &'a Terms,
    ) -> impl Iterator<Item = (Fields<&'a [u8]>, u8)> {
        let mut rest = &self.bytes[..];
        (0..self.count).map(move |_| {
            let (place, number, mac, circuit): Packed;
            ((place, number, mac, circuit), rest) = postcard::take_from_bytes(rest).expect("they were packed here");
            let (address, (service, access, duration)) = (addresses[usize::from(place)], terms.get(number));
            (Fields { address, names: [circuit, service, access], duration, mac: mac.map(Mac) }, place)
        })
    }
}

/// Service type, access type and duration. Few of those differ, so each set is kept once.
#[derive(Default)]
pub(super) struct Terms {
    numbers: Slots,
    all: Vec<([Box<[u8]>; 2], u32)>,
    bytes: usize,
    hasher: RandomState,
}

impl Terms {
    fn get(&self, number: u32) -> (&[u8], &[u8], u32) {
        let ([service, access], duration) = &self.all[number as usize];
        (service, access, *duration)
    }

    fn number(&mut self, service: &[u8], access: &[u8], duration: u32) -> u32 {
        let hash = self.hasher.hash_one((service, access, duration)) as u32;
        self.numbers.find(hash, |number, ()| self.get(number) == (service, access, duration)).unwrap_or_else(|| {
            self.numbers.insert(hash, self.all.len() as u32, ());
            self.all.push(([service.into(), access.into()], duration));
            self.bytes += service.len() + access.len() + 3 * size_of_val(&self.all[0]);
            self.all.len() as u32 - 1
        })
    }

    /// Roughly the memory in use.
    #[inline]
    pub fn bytes(&self) -> usize {
        self.bytes + self.numbers.bytes()
    }
}
