//! A hash table of offsets. Unlike a library's, it can say where a lookup will read, so that the
//! processor fetches that memory while it works on earlier lines.

use foldhash::fast::RandomState;
use std::hash::{BuildHasher, Hasher};
use std::sync::LazyLock;

#[inline]
pub(super) fn hash(bytes: &[u8]) -> u32 {
    static HASHER: LazyLock<RandomState> = LazyLock::new(RandomState::default);
    let mut hasher = HASHER.build_hasher();
    hasher.write(bytes);
    (hasher.finish() >> 16) as u32
}

const WIDTH: usize = 8;

/// One cache line. What does not fit goes on to the next row.
#[derive(Clone, Copy, Default)]
#[repr(align(64))]
struct Row {
    hashes: [u32; WIDTH],
    /// One more than each offset, and then zeros.
    values: [u32; WIDTH],
}

pub(super) struct Slots {
    /// Their number is a power of two.
    rows: Vec<Row>,
    used: usize,
}

impl Default for Slots {
    fn default() -> Self {
        Slots { rows: vec![Row::default()], used: 0 }
    }
}

/// A bit for each of `items` that is `wanted`. It has no branch for the processor to guess wrong.
#[inline]
fn matches(items: &[u32; WIDTH], wanted: u32) -> u32 {
    (0..WIDTH).fold(0, |bits, place| bits | u32::from(items[place] == wanted) << place)
}

impl Slots {
    #[inline]
    pub fn prefetch(&self, hash: u32) {
        prefetch(&self.rows, self.place(hash as usize));
    }

    /// An offset with this hash, if its own row has one.
    #[inline]
    pub fn guess(&self, hash: u32) -> Option<u32> {
        let row = &self.rows[self.place(hash as usize)];
        row.values.get(matches(&row.hashes, hash).trailing_zeros() as usize)?.checked_sub(1)
    }

    /// The first offset with this hash that `is_it`.
    #[inline]
    pub fn find(&self, hash: u32, mut is_it: impl FnMut(u32) -> bool) -> Option<u32> {
        let mut place = self.place(hash as usize);
        loop {
            let (row, mut bits) = (&self.rows[place], matches(&self.rows[place].hashes, hash));
            while let Some(value) = row.values.get(bits.trailing_zeros() as usize) {
                let offset = value.checked_sub(1)?;
                if is_it(offset) {
                    return Some(offset);
                }
                bits &= bits - 1;
            }
            row.values[WIDTH - 1].checked_sub(1)?;
            place = self.place(place + 1);
        }
    }

    pub fn insert(&mut self, hash: u32, offset: u32) {
        self.used += 1;
        if self.used > self.rows.len() * WIDTH * 5 / 8 {
            let larger = vec![Row::default(); self.rows.len() * 2];
            for row in std::mem::replace(&mut self.rows, larger) {
                let used = row.hashes.into_iter().zip(row.values).take_while(|&(_, value)| value > 0);
                used.for_each(|(hash, value)| self.put(hash, value));
            }
        }
        self.put(hash, offset + 1);
    }

    fn put(&mut self, hash: u32, value: u32) {
        let mut place = self.place(hash as usize);
        while self.rows[place].values[WIDTH - 1] > 0 {
            place = self.place(place + 1);
        }
        let row = &mut self.rows[place];
        let free = matches(&row.values, 0).trailing_zeros() as usize;
        (row.hashes[free], row.values[free]) = (hash, value);
    }

    #[inline]
    fn place(&self, number: usize) -> usize {
        number & (self.rows.len() - 1)
    }

    #[inline]
    pub fn used(&self) -> usize {
        self.used
    }

    /// It counts twice, as the room that it grew out of is seldom given back.
    #[inline]
    pub fn bytes(&self) -> usize {
        2 * size_of_val(&self.rows[..])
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
