//! Splitting a stream into lines, in bounded memory.

use super::records;
use crate::syslog::is_too_long;
use std::io::{self, Read};
use std::ops::Range;

const SMALLEST_BUFFER: usize = 8 * 1024;
/// No block is longer.
pub const LARGEST_BUFFER: usize = 256 * 1024;

/// So many NUL bytes before a line stand where a crash has lost others. No more than these are given.
pub const NULS_OF_A_GAP: usize = 16;

#[derive(Debug, PartialEq, Eq)]
pub enum Next<'a> {
    /// Without its newline. It comes again until it is consumed.
    Line(&'a [u8]),
    /// A line over the limit, which is given once and then skipped.
    TooLong,
    /// No whole line is left, for now.
    End,
}

pub struct Lines<R> {
    pub source: R,
    buffer: Vec<u8>,
    /// The bytes not yet consumed are `buffer[start..end]`.
    start: usize,
    end: usize,
    /// The length, newline included, of the line that was given last.
    given: usize,
    /// The lines that [`Lines::peek_block`] gave last.
    block: Range<usize>,
    /// How many bytes have been read from the source.
    read: u64,
    /// Set while the rest of a line over the limit is still to come.
    pub skipping: bool,
}

impl<R: Read> Lines<R> {
    pub fn new(source: R) -> Self {
        Lines { source, buffer: Vec::new(), start: 0, end: 0, given: 0, block: 0..0, read: 0, skipping: false }
    }

    #[inline]
    pub fn peek(&mut self) -> io::Result<Next<'_>> {
        loop {
            // A truncated file can start with gigabytes of NUL bytes, which are no part of any line.
            if self.buffer.get(self.start) == Some(&0) {
                self.start += self.rest().iter().take_while(|&&byte| byte == 0).count().saturating_sub(NULS_OF_A_GAP);
            }
            match memchr::memchr(b'\n', self.rest()) {
                Some(length) if !self.skipping && !is_too_long(&self.rest()[..length]) => {
                    self.given = length + 1;
                    return Ok(Next::Line(&self.buffer[self.start..self.start + length]));
                }
                Some(length) => {
                    self.start += length + 1;
                    if !std::mem::take(&mut self.skipping) {
                        return Ok(Next::TooLong);
                    }
                }
                None if !self.skipping && is_too_long(self.rest()) => {
                    (self.start, self.skipping) = (self.end, true);
                    return Ok(Next::TooLong);
                }
                None => {
                    if self.skipping {
                        self.start = self.end;
                    }
                    if !self.read_more()? {
                        return Ok(Next::End);
                    }
                }
            }
        }
    }

    #[inline]
    pub fn consume(&mut self) {
        self.start += std::mem::take(&mut self.given);
    }

    /// As [`Lines::peek`], but gives all the whole lines and records at hand, with their newlines. Only the first
    /// line is sure not to be too long.
    pub fn peek_block(&mut self) -> io::Result<Next<'_>> {
        loop {
            let other = match self.peek()? {
                Next::Line(_) => None,
                Next::TooLong => Some(Next::TooLong),
                Next::End => Some(Next::End),
            };
            let lines =
                memchr::memrchr(b'\n', self.rest()).filter(|_| other.is_none()).map_or(0, |newline| newline + 1);
            self.block = self.start..self.start + records::without_open_record(&self.rest()[..lines]);
            if other.is_some() || !self.block.is_empty() {
                return Ok(other.unwrap_or(Next::Line(self.block())));
            } else if !self.read_more()? {
                return Ok(Next::End);
            }
        }
    }

    /// The last block again, whole, until the next peek.
    pub fn block(&self) -> &[u8] {
        &self.buffer[self.block.clone()]
    }

    pub fn consume_bytes(&mut self, count: usize) {
        self.start += count;
    }

    /// Consumes the last block by trading buffers, and returns where it stands in `other`.
    pub fn swap_block(&mut self, other: &mut Vec<u8>) -> Range<usize> {
        let (rest, was_full) = (self.block.end..self.end, self.end == self.buffer.len());
        other.resize(if was_full { LARGEST_BUFFER } else { self.buffer.len() }, 0);
        other[..rest.len()].copy_from_slice(&self.buffer[rest.clone()]);
        std::mem::swap(&mut self.buffer, other);
        (self.start, self.end) = (0, rest.len());
        std::mem::take(&mut self.block)
    }

    /// How many bytes of the source have been consumed.
    pub fn consumed(&self) -> u64 {
        self.read - self.rest().len() as u64
    }

    /// The bytes read and not consumed. After [`Next::End`], that is a line or record without its end.
    #[inline]
    pub fn rest(&self) -> &[u8] {
        &self.buffer[self.start..self.end]
    }

    pub fn consume_rest(&mut self) {
        self.start = self.end;
    }

    /// Gives back a buffer that has grown and is empty, and says whether it did.
    pub fn shrink(&mut self) -> bool {
        let is_idle = self.buffer.len() > SMALLEST_BUFFER && self.rest().is_empty();
        if is_idle {
            (self.buffer, self.start, self.end, self.block) = Default::default();
        }
        is_idle
    }

    /// Says whether there was any more, and room for it.
    #[cold]
    pub fn read_more(&mut self) -> io::Result<bool> {
        let was_full = self.end == self.buffer.len();
        self.buffer.copy_within(self.start..self.end, 0);
        (self.start, self.end, self.block) = (0, self.end - self.start, 0..0);
        if was_full {
            self.buffer.resize((self.buffer.len() * 4).clamp(SMALLEST_BUFFER, LARGEST_BUFFER), 0);
        }
        let count = loop {
            match self.source.read(&mut self.buffer[self.end..]) {
                Err(error) if error.kind() == io::ErrorKind::Interrupted => {}
                other => break other?,
            }
        };
        self.end += count;
        self.read += count as u64;
        Ok(count > 0)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::syslog::MAX_LINE;

    fn split(data: &[u8]) -> (Vec<Option<usize>>, Vec<u8>) {
        let mut lines = Lines::new(data);
        let mut lengths = Vec::new();
        loop {
            match lines.peek().unwrap() {
                Next::Line(line) => lengths.push(Some(line.len())),
                Next::TooLong => lengths.push(None),
                Next::End => return (lengths, lines.rest().to_vec()),
            }
            lines.consume();
        }
    }

    #[test]
    fn a_line_may_have_64_kib() {
        let line = |length, end: &[u8]| [&vec![b'x'; length], end].concat();
        let data =
            [line(MAX_LINE, b"\n"), line(MAX_LINE + 1, b"\n"), line(MAX_LINE, b"\r\n"), line(3 << 20, b"\na\nhalf")];
        let lengths = vec![Some(MAX_LINE), None, Some(MAX_LINE + 1), None, Some(1)];
        assert_eq!(split(&data.concat()), (lengths, b"half".to_vec()));
    }

    #[test]
    fn a_hole_of_nul_bytes_is_not_a_long_line() {
        assert_eq!(split(&[&vec![0; 1 << 20][..], b"abc\n"].concat()), (vec![Some(NULS_OF_A_GAP + 3)], vec![]));
    }
}
