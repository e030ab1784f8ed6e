//! The lines of one group of addresses: packed while they wait, and laid out by address to be folded.

use crate::lease::{Action, Holder};

/// In words. Pages are never copied to make room.
const PAGE: usize = 512;
/// A word below this holds a message and a step. One from here up holds a message, and the next its step.
const LONG: u16 = 1 << 15;
const STEP_BITS: u32 = 6;
/// Stands before a message and a origin of two words each.
const WIDE: u16 = u16::MAX;

/// For each line, the index of its message and the step from the last line's origin: mostly two bytes.
pub(super) struct PackedLines {
    page: Vec<u16>,
    last_origin: u32,
    full: Vec<Vec<u16>>,
}

impl Default for PackedLines {
    fn default() -> Self {
        PackedLines { page: Vec::with_capacity(PAGE), last_origin: 0, full: Vec::new() }
    }
}

impl PackedLines {
    /// Returns the bytes that it took.
    #[inline]
    pub fn push(&mut self, message: u32, origin: u32) -> usize {
        if self.page.len() + 5 > PAGE {
            self.full.push(std::mem::replace(&mut self.page, Vec::with_capacity(PAGE)));
        }
        let (before, step) = (self.page.len(), origin.wrapping_sub(std::mem::replace(&mut self.last_origin, origin)));
        if message < u32::from(LONG) >> STEP_BITS && step < 1 << STEP_BITS {
            self.page.push((message << STEP_BITS | step) as u16);
        } else if message < u32::from(WIDE - LONG) && i16::try_from(step as i32).is_ok() {
            self.page.extend([LONG + message as u16, step as u16]);
        } else {
            self.page.extend([WIDE, (message >> 16) as u16, message as u16, (origin >> 16) as u16, origin as u16]);
        }
        (self.page.len() - before) * size_of::<u16>()
    }

    pub fn words(&self) -> usize {
        self.full.len() * PAGE + self.page.len()
    }

    /// Gives each line's message and origin.
    #[inline]
    pub fn for_each(&self, mut take: impl FnMut(u32, u32)) {
        let mut origin = 0u32;
        for page in self.full.iter().chain([&self.page]) {
            let mut words = page.iter().copied();
            while let Some(word) = words.next() {
                let mut next = || u32::from(words.next().unwrap_or_default());
                let message;
                (message, origin) = match word {
                    ..LONG => (u32::from(word >> STEP_BITS), origin.wrapping_add(u32::from(word) % (1 << STEP_BITS))),
                    LONG..WIDE => (u32::from(word - LONG), origin.wrapping_add_signed((next() as i16).into())),
                    WIDE => (next() << 16 | next(), next() << 16 | next()),
                };
                take(message, origin);
            }
        }
    }
}

#[derive(Clone, Copy)]
pub(super) struct LineId {
    pub message: u32,
    pub origin: u32,
}

pub(super) struct Group {
    pub number: usize,
    pub messages: Vec<(Holder, Action)>,
    /// Whether a line that names no resource could bear on any of them.
    pub awaits_words: bool,
    /// For each address, in time order.
    pub lines: Vec<Vec<LineId>>,
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn any_message_and_origin_come_back() {
        let mut rng = fastrand::Rng::with_seed(1);
        let mut number =
            || [0, 63, 64, 511, 512, 0x7ffe, 0x7fff, 0x8000, 0x10000, rng.u32(..600), rng.u32(..)][rng.usize(..11)];
        let lines: Vec<(u32, u32)> = (0..10_000).map(|_| (number(), number())).collect();
        let (mut packed, mut unpacked) = (PackedLines::default(), Vec::new());
        lines.iter().for_each(|&(message, origin)| _ = packed.push(message, origin));
        packed.for_each(|message, origin| unpacked.push((message, origin)));
        assert_eq!(unpacked, lines);
    }
}
