//! Telling messages apart without keeping or comparing their text.

use std::sync::LazyLock;
use xxhash_rust::xxh3::xxh3_128_with_secret;

/// 96 bits of a hash whose secret is drawn anew by each process, and never leaves it. Among the three million
/// messages that a window holds at most, two share one less than once in 10¹⁶ windows.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(C, packed(4))]
pub struct Fingerprint {
    high: u32,
    low: u64,
}

impl Fingerprint {
    pub(super) const NONE: Fingerprint = Fingerprint { high: 0, low: 0 };

    #[inline]
    pub fn of(text: &[u8]) -> Self {
        static SECRET: LazyLock<[u8; 192]> = LazyLock::new(|| {
            let mut secret = [0; _];
            getrandom::fill(&mut secret).expect("the system gives random bytes");
            secret
        });
        let bits = xxh3_128_with_secret(text, &*SECRET);
        Fingerprint { high: (bits >> 64) as u32, low: bits as u64 }
    }

    /// For a hash table, which so needs no hashing of its own.
    #[inline]
    pub fn hash(self) -> u64 {
        self.low
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use std::collections::HashSet;

    #[test]
    fn every_bit_and_the_length_count() {
        let (text, mut seen) = ([b' '; 300], HashSet::new());
        for length in 0..text.len() {
            assert!(seen.insert(Fingerprint::of(&text[..length]).hash()));
            for bit in 0..8 * length {
                let mut other = text;
                other[bit / 8] ^= 1 << (bit % 8);
                assert!(seen.insert(Fingerprint::of(&other[..length]).hash()));
            }
        }
    }
}
