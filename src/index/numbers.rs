//! Numbering a window's addresses in the order in which they are first met.

use super::fingerprint::Fingerprint;
use super::slots::Slots;
use std::net::IpAddr;

#[derive(Default)]
pub(super) struct Numbers {
    /// For IPv4, and for IPv6.
    tables: [Slots; 2],
}

/// An address's table, and its hash there.
fn key(address: IpAddr) -> (usize, u32) {
    // Each step can be undone, so no two IPv4 addresses share a hash.
    let mix = |bits: u32| (bits ^ bits >> 16).wrapping_mul(0x9e37_79b1);
    match address {
        IpAddr::V4(address) => (0, mix(mix(address.to_bits())).rotate_left(16)),
        IpAddr::V6(address) => (1, Fingerprint::of(&address.octets()).hash),
    }
}

impl Numbers {
    pub fn prefetch(&self, address: IpAddr) {
        let (table, hash) = key(address);
        self.tables[table].prefetch(hash);
    }

    /// A new address gets [`Numbers::count`]. `address_of` knows those that have a number.
    pub fn of(&mut self, address: IpAddr, address_of: impl Fn(usize) -> IpAddr) -> usize {
        let ((table, hash), count) = (key(address), self.count() as u32);
        let known =
            self.tables[table].find(hash, |number, ()| address.is_ipv4() || address_of(number as usize) == address);
        if known.is_none() {
            self.tables[table].insert(hash, count, ());
        }
        known.unwrap_or(count) as usize
    }

    #[inline]
    pub fn count(&self) -> usize {
        self.tables.iter().map(Slots::used).sum()
    }

    #[inline]
    pub fn bytes(&self) -> usize {
        self.tables.iter().map(Slots::bytes).sum()
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use std::net::{Ipv4Addr, Ipv6Addr};

    #[test]
    fn every_address_has_a_number_of_its_own() {
        // So many that some would share a 32-bit hash by chance.
        let bits = (0..200_000u32).map(|number| number.wrapping_mul(2_654_435_769));
        let both = |bits: u32| [IpAddr::V4(Ipv4Addr::from_bits(bits)), IpAddr::V6(Ipv6Addr::from_bits(bits.into()))];
        let (addresses, mut numbers) = (Vec::from_iter(bits.flat_map(both)), Numbers::default());
        for _ in 0..2 {
            assert!(
                addresses.iter().map(|&address| numbers.of(address, |number| addresses[number])).eq(0..addresses.len())
            );
        }
    }
}
