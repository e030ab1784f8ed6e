//! The lines of one group of addresses: packed while they wait, and laid out by address to be folded.

use super::slots::{CACHE_LINE, prefetch};
use crate::lease::{Heard, Line, Origin};
use crate::syslog::Grant;
use crate::time::Time;

/// In words. Pages are never copied to make room.
const PAGE: usize = 256;
/// Stands before a message and a tick that do not fit in one word.
const WIDE: u32 = u32::MAX;

/// For each line, the place of its message and the step from the last line's tick: mostly four bytes.
pub(super) struct PackedLines {
    page: Vec<u32>,
    last_tick: u32,
    full: Vec<Vec<u32>>,
}

impl Default for PackedLines {
    fn default() -> Self {
        PackedLines { page: Vec::with_capacity(PAGE), last_tick: 0, full: Vec::new() }
    }
}

impl PackedLines {
    /// Returns the bytes that it took.
    #[inline]
    pub fn push(&mut self, message: u32, tick: u32) -> usize {
        if self.page.len() + 3 > PAGE {
            self.full.push(std::mem::replace(&mut self.page, Vec::with_capacity(PAGE)));
        }
        let step = tick.wrapping_sub(std::mem::replace(&mut self.last_tick, tick)) as i32;
        match i16::try_from(step) {
            Ok(step) if message < 0xffff => {
                self.page.push(message << 16 | u32::from(step as u16));
                4
            }
            _ => {
                self.page.extend([WIDE, message, tick]);
                12
            }
        }
    }

    pub fn words(&self) -> usize {
        self.full.len() * PAGE + self.page.len()
    }

    /// Gives each line's message and tick.
    #[inline]
    pub fn for_each(&self, mut take: impl FnMut(u32, u32)) {
        let mut tick = 0u32;
        for (number, page) in self.full.iter().chain([&self.page]).enumerate() {
            let next = self.full.get(number + 1).unwrap_or(&self.page);
            (0..PAGE).step_by(CACHE_LINE / size_of::<u32>()).for_each(|word| prefetch(next, word));
            let mut words = page.iter().copied();
            while let Some(word) = words.next() {
                let mut message = word >> 16;
                tick = tick.wrapping_add_signed((word as i16).into());
                if word == WIDE {
                    (message, tick) = words.next().zip(words.next()).unwrap_or_default();
                }
                take(message, tick);
            }
        }
    }
}

#[derive(Clone, Copy)]
pub(super) struct LineId {
    pub time: Time,
    pub message: u32,
    pub tick: u32,
    pub origin: u32,
    /// Where it is counted.
    pub cell: u32,
}

pub(super) struct Group<'a> {
    pub messages: Vec<Grant>,
    pub origins: &'a [(Origin, u32)],
    pub heard: &'a Heard,
    /// For each address.
    pub lines: Vec<Vec<LineId>>,
}

impl Group<'_> {
    #[inline]
    pub fn line(&self, id: LineId) -> Line<'_> {
        let Grant { holder, duration, .. } = &self.messages[id.message as usize];
        Line {
            holder,
            duration: *duration,
            time: id.time,
            origin: self.origins[id.origin as usize].0,
            heard: self.heard,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn any_message_and_tick_come_back() {
        let mut rng = fastrand::Rng::with_seed(1);
        let mut number =
            || [0, 1, 0xfffe, 0xffff, 0x10000, 32767, 32768, rng.u32(..40_000), rng.u32(..)][rng.usize(..9)];
        let lines: Vec<(u32, u32)> = (0..10_000).map(|_| (number(), number())).collect();
        let (mut packed, mut unpacked) = (PackedLines::default(), Vec::new());
        lines.iter().for_each(|&(message, tick)| _ = packed.push(message, tick));
        packed.for_each(|message, tick| unpacked.push((message, tick)));
        assert_eq!(unpacked, lines);
    }
}
