//! A hash table of offsets. Unlike a library's, it can say where a lookup will read, so that the
//! processor fetches that memory while it works on earlier lines.

use foldhash::fast::RandomState;
use std::hash::{BuildHasher, Hasher};
use std::hint::select_unpredictable;
use std::sync::LazyLock;

#[inline]
pub(super) fn hash(bytes: &[u8]) -> u32 {
    static HASHER: LazyLock<RandomState> = LazyLock::new(RandomState::default);
    let mut hasher = HASHER.build_hasher();
    hasher.write(bytes);
    (hasher.finish() >> 16) as u32
}

#[derive(Clone, Copy, Default)]
struct Slot {
    hash: u32,
    /// One more than the offset, or 0 for an empty slot.
    value: u32,
}

pub(super) struct Slots {
    /// Their number is a power of two.
    slots: Vec<Slot>,
    used: usize,
}

impl Default for Slots {
    fn default() -> Self {
        Slots { slots: vec![Slot::default(); 4], used: 0 }
    }
}

impl Slots {
    #[inline]
    pub fn prefetch(&self, hash: u32) {
        prefetch(&self.slots, self.place(hash as usize));
    }

    /// An offset with this hash, if one is near its place. It has no branch for the processor to guess wrong.
    #[inline]
    pub fn guess(&self, hash: u32) -> Option<u32> {
        let near = self.slots[self.place(hash as usize)..].first_chunk::<4>()?;
        near.iter().fold(0, |found, slot| select_unpredictable(slot.hash == hash, slot.value, found)).checked_sub(1)
    }

    /// The first offset with this hash that `is_it`.
    #[inline]
    pub fn find(&self, hash: u32, mut is_it: impl FnMut(u32) -> bool) -> Option<u32> {
        let mut place = hash as usize;
        loop {
            let slot = self.slots[self.place(place)];
            let offset = slot.value.checked_sub(1)?;
            if slot.hash == hash && is_it(offset) {
                return Some(offset);
            }
            place += 1;
        }
    }

    pub fn insert(&mut self, hash: u32, offset: u32) {
        self.used += 1;
        if self.used * 8 > self.slots.len() * 5 {
            let larger = vec![Slot::default(); self.slots.len() * 2];
            let old = std::mem::replace(&mut self.slots, larger);
            old.into_iter().filter(|slot| slot.value > 0).for_each(|slot| self.put(slot));
        }
        self.put(Slot { hash, value: offset + 1 });
    }

    fn put(&mut self, slot: Slot) {
        let mut place = self.place(slot.hash as usize);
        while self.slots[place].value > 0 {
            place = self.place(place + 1);
        }
        self.slots[place] = slot;
    }

    #[inline]
    fn place(&self, number: usize) -> usize {
        number & (self.slots.len() - 1)
    }

    #[inline]
    pub fn used(&self) -> usize {
        self.used
    }

    /// It counts twice, as the room that it grew out of is seldom given back.
    #[inline]
    pub fn bytes(&self) -> usize {
        2 * size_of_val(&self.slots[..])
    }
}

pub(super) const CACHE_LINE: usize = 64;

/// Starts to bring an item into the processor's cache. One past the end does no harm.
#[inline]
pub(super) fn prefetch<T>(items: &[T], index: usize) {
    branches::prefetch_read_data::<T, 0>(items.as_ptr().wrapping_add(index));
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_offset_is_found_among_equal_hashes() {
        let hash = |offset: u32| (offset % 700).wrapping_mul(u32::MAX / 3);
        let mut slots = Slots::default();
        for offset in 0..3000 {
            assert_eq!(slots.find(hash(offset), |found| found == offset), None);
            slots.insert(hash(offset), offset);
        }
        for offset in 0..3000 {
            assert_eq!(slots.find(hash(offset), |found| found == offset), Some(offset));
        }
    }
}
