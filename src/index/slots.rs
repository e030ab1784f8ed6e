//! A hash table of numbers. Unlike a library's, it can say where a lookup will read, so that the
//! processor fetches that memory while it works on earlier lines.

/// One cache line. What does not fit goes on to the next row.
#[derive(Clone, Copy)]
#[repr(align(64))]
struct Row<T, const WIDTH: usize> {
    hashes: [u32; WIDTH],
    /// One more than each number, and then zeros.
    values: [u32; WIDTH],
    tags: [T; WIDTH],
}

impl<T: Copy + Default, const WIDTH: usize> Default for Row<T, WIDTH> {
    fn default() -> Self {
        const { assert!(size_of::<Self>() == CACHE_LINE) };
        Row { hashes: [0; WIDTH], values: [0; WIDTH], tags: [T::default(); WIDTH] }
    }
}

/// Each number has a hash, and may have a tag that tells it from others with that hash.
pub(super) struct Slots<T = (), const WIDTH: usize = 8> {
    /// Their number is a power of two.
    rows: Vec<Row<T, WIDTH>>,
    used: usize,
}

impl<T: Copy + Default, const WIDTH: usize> Default for Slots<T, WIDTH> {
    fn default() -> Self {
        Slots { rows: vec![Row::default()], used: 0 }
    }
}

/// A bit for each of `items` that is `wanted`. It has no branch for the processor to guess wrong.
#[inline]
fn matches<const WIDTH: usize>(items: &[u32; WIDTH], wanted: u32) -> u32 {
    (0..WIDTH).fold(0, |bits, place| bits | u32::from(items[place] == wanted) << place)
}

impl<T: Copy + Default, const WIDTH: usize> Slots<T, WIDTH> {
    #[inline]
    pub fn prefetch(&self, hash: u32) {
        prefetch(&self.rows, self.place(hash));
    }

    #[inline]
    pub fn prefetch_overflow(&self, hash: u32) {
        self.prefetch(hash.wrapping_add(1));
    }

    /// Whether the hash is in its own row, as nearly all are that the table has.
    #[inline]
    pub fn seems_to_have(&self, hash: u32) -> bool {
        matches(&self.rows[self.place(hash)].hashes, hash) != 0
    }

    /// The first number with this hash that, with its tag, `is_it`.
    #[inline]
    pub fn find(&self, hash: u32, mut is_it: impl FnMut(u32, T) -> bool) -> Option<u32> {
        let mut place = self.place(hash);
        loop {
            let (row, mut bits) = (&self.rows[place], matches(&self.rows[place].hashes, hash));
            while let slot = bits.trailing_zeros() as usize
                && slot < WIDTH
            {
                let number = row.values[slot].checked_sub(1)?;
                if is_it(number, row.tags[slot]) {
                    return Some(number);
                }
                bits &= bits - 1;
            }
            row.values[WIDTH - 1].checked_sub(1)?;
            place = self.place(place as u32 + 1);
        }
    }

    pub fn insert(&mut self, hash: u32, number: u32, tag: T) {
        self.used += 1;
        if self.used > self.room() {
            let larger = vec![Row::default(); self.rows.len() * 2];
            for row in std::mem::replace(&mut self.rows, larger) {
                let used = (0..WIDTH).take_while(|&slot| row.values[slot] > 0);
                used.for_each(|slot| self.put(row.hashes[slot], row.values[slot], row.tags[slot]));
            }
        }
        self.put(hash, number + 1, tag);
    }

    #[inline]
    fn put(&mut self, hash: u32, value: u32, tag: T) {
        let mut place = self.place(hash);
        while self.rows[place].values[WIDTH - 1] > 0 {
            place = self.place(place as u32 + 1);
        }
        let row = &mut self.rows[place];
        let free = matches(&row.values, 0).trailing_zeros() as usize;
        (row.hashes[free], row.values[free], row.tags[free]) = (hash, value, tag);
    }

    #[inline]
    fn place(&self, number: u32) -> usize {
        number as usize & (self.rows.len() - 1)
    }

    #[inline]
    pub fn used(&self) -> usize {
        self.used
    }

    #[inline]
    fn room(&self) -> usize {
        self.rows.len() * WIDTH * 3 / 4
    }

    /// It counts twice, as the room that it grew out of is seldom given back. One that is about to grow counts
    /// as grown, so that a window can end first.
    #[inline]
    pub fn bytes(&self) -> usize {
        let times = if self.used + self.used / 64 > self.room() { 4 } else { 2 };
        times * size_of_val(&self.rows[..])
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
    fn growth_is_counted_some_thousand_numbers_before_it_comes() {
        let (mut slots, mut counted) = (Slots::<u64, 4>::default(), Vec::new());
        for number in 0..400_000u32 {
            counted.push(slots.bytes());
            slots.insert(number.wrapping_mul(0x9e37_79b1), number, 0);
            if number > 300_000 {
                assert!(counted[counted.len() - 4000] >= 2 * size_of_val(&slots.rows[..]), "{number}");
            }
        }
    }

    #[test]
    fn every_number_is_found_among_equal_hashes() {
        let hash = |number: u32| (number % 700).wrapping_mul(u32::MAX / 3);
        let (mut slots, tag) = (Slots::<u64, 4>::default(), |number| u64::from(number) << 32);
        for number in 0..3000 {
            assert_eq!(slots.find(hash(number), |found, _| found == number), None);
            slots.insert(hash(number), number, tag(number));
        }
        for number in 0..3000 {
            assert_eq!(slots.find(hash(number), |_, found| found == tag(number)), Some(number));
        }
    }
}
