//! Guessing which messages a window has not met, so that the thread that scans them can parse them too.

use super::fingerprint::Fingerprint;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

const WORDS: usize = 1 << 16;

/// A bit for each message, by its fingerprint. Clones share the bits. A wrong guess only costs time.
#[derive(Clone)]
pub struct Sieve(Arc<[AtomicU64]>);

impl Default for Sieve {
    fn default() -> Self {
        Sieve((0..WORDS).map(|_| AtomicU64::new(0)).collect())
    }
}

impl Sieve {
    /// Notes a message, and says whether it seems new.
    #[inline]
    pub(super) fn admits(&self, message: Fingerprint) -> bool {
        let (word, bit) = (&self.0[(message.rest / 64) as usize % WORDS], 1 << (message.rest % 64));
        let bits = word.load(Relaxed);
        if bits & bit == 0 {
            word.store(bits | bit, Relaxed);
        }
        bits & bit == 0
    }

    /// For a new window.
    pub fn clear(&self) {
        self.0.iter().for_each(|word| word.store(0, Relaxed));
    }
}
