//! The lines of one group of addresses: packed while they wait, and laid out by address to be folded.

use super::slots::{CACHE_LINE, prefetch};
use super::window::Tick;
use crate::lease::{Heard, Line, Origin};
use crate::syslog::Grant;
use crate::time::Time;

/// In words. Pages are never copied to make room.
const PAGE: usize = 512;
/// A word below this holds a message and a step. One from here up holds a message, and the next its step.
const LONG: u16 = 1 << 15;
const STEP_BITS: u32 = 6;
/// Stands before a message and a tick of two words each.
const WIDE: u16 = u16::MAX;

/// For each line, the place of its message and the step from the last line's tick: mostly two bytes.
pub(super) struct PackedLines {
    page: Vec<u16>,
    last_tick: u32,
    full: Vec<Vec<u16>>,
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
        if self.page.len() + 5 > PAGE {
            self.full.push(std::mem::replace(&mut self.page, Vec::with_capacity(PAGE)));
        }
        let (before, step) = (self.page.len(), tick.wrapping_sub(std::mem::replace(&mut self.last_tick, tick)));
        if message < u32::from(LONG) >> STEP_BITS && step < 1 << STEP_BITS {
            self.page.push((message << STEP_BITS | step) as u16);
        } else if message < u32::from(WIDE - LONG) && i16::try_from(step as i32).is_ok() {
            self.page.extend([LONG + message as u16, step as u16]);
        } else {
            self.page.extend([WIDE, (message >> 16) as u16, message as u16, (tick >> 16) as u16, tick as u16]);
        }
        (self.page.len() - before) * size_of::<u16>()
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
            (0..PAGE).step_by(CACHE_LINE / size_of::<u16>()).for_each(|word| prefetch(next, word));
            let mut words = page.iter().copied();
            while let Some(word) = words.next() {
                let mut next = || u32::from(words.next().unwrap_or_default());
                let message;
                (message, tick) = match word {
                    ..LONG => (u32::from(word >> STEP_BITS), tick.wrapping_add(u32::from(word) % (1 << STEP_BITS))),
                    LONG..WIDE => (u32::from(word - LONG), tick.wrapping_add_signed((next() as i16).into())),
                    WIDE => (next() << 16 | next(), next() << 16 | next()),
                };
                take(message, tick);
            }
        }
    }
}

#[derive(Clone, Copy)]
pub(super) struct LineId {
    pub message: u32,
    pub tick: u32,
}

pub(super) struct Group<'a> {
    pub messages: Vec<Grant>,
    pub ticks: &'a [Tick],
    pub origins: &'a [(Origin, u32)],
    pub heard: &'a Heard,
    /// For each address.
    pub lines: Vec<Vec<LineId>>,
}

impl Group<'_> {
    #[inline]
    pub fn line(&self, id: LineId) -> Line<'_> {
        let (Grant { holder, duration, .. }, tick) =
            (&self.messages[id.message as usize], &self.ticks[id.tick as usize]);
        let origin = self.origins[tick.origin as usize].0;
        Line { holder, duration: *duration, time: tick.time, origin, heard: self.heard }
    }

    /// How many of `lines` are the first and its [renewals](crate::lease::Ledger::renew).
    #[inline]
    pub fn renewals(&self, lines: &[LineId]) -> usize {
        let (message, mut last) = (lines[0].message, &self.ticks[lines[0].tick as usize]);
        let duration = Time::from(self.messages[message as usize].duration);
        let renews = |line: &&LineId| {
            let (before, tick) = (last, &self.ticks[line.tick as usize]);
            last = tick;
            line.message == message
                && tick.origin == before.origin
                && (1..=duration).contains(&(tick.time - before.time))
        };
        1 + lines[1..].iter().take_while(renews).count()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn any_message_and_tick_come_back() {
        let mut rng = fastrand::Rng::with_seed(1);
        let mut number =
            || [0, 63, 64, 511, 512, 0x7ffe, 0x7fff, 0x8000, 0x10000, rng.u32(..600), rng.u32(..)][rng.usize(..11)];
        let lines: Vec<(u32, u32)> = (0..10_000).map(|_| (number(), number())).collect();
        let (mut packed, mut unpacked) = (PackedLines::default(), Vec::new());
        lines.iter().for_each(|&(message, tick)| _ = packed.push(message, tick));
        packed.for_each(|message, tick| unpacked.push((message, tick)));
        assert_eq!(unpacked, lines);
    }
}
