//! What the CSV reader does not tell: where a row starts, and what a backslash stood before.

use std::collections::VecDeque;
use std::io::{self, Read};

/// Notes where lines start as their bytes pass. LF, CRLF and CR each end one line.
pub(super) struct Lines<R> {
    bytes: R,
    offset: u64,
    line: u64,
    last: u8,
    /// The offset and number of each line that is not empty.
    starts: VecDeque<(u64, u64)>,
}

impl<R> Lines<R> {
    pub fn new(bytes: R, line: u64) -> Self {
        Lines { bytes, offset: 0, line, last: b'\n', starts: VecDeque::new() }
    }

    /// The offset and line of the row that follows `offset`. Earlier ones are forgotten.
    pub fn row_after(&mut self, offset: u64) -> (u64, u64) {
        while self.starts.front().is_some_and(|&(start, _)| start < offset) {
            self.starts.pop_front();
        }
        self.starts.front().copied().unwrap_or((self.offset, self.line))
    }
}

impl<R: Read> Read for Lines<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let (count, mut at) = (self.bytes.read(buffer)?, 0);
        while at < count {
            let length = memchr::memchr2(b'\r', b'\n', &buffer[at..count]).unwrap_or(count - at);
            if length == 0 {
                self.line += u64::from((self.last, buffer[at]) != (b'\r', b'\n'));
            } else if matches!(self.last, b'\r' | b'\n') {
                self.starts.push_back((self.offset + at as u64, self.line));
            }
            at += length.max(1);
            self.last = buffer[at - 1];
        }
        self.offset += count as u64;
        Ok(count)
    }
}

/// Puts a NUL byte for the digit in MariaDB's `\0`, since the CSV reader only drops the backslash.
pub(super) struct EscapedNul<R> {
    pub bytes: R,
    pub is_escaped: bool,
}

impl<R: Read> Read for EscapedNul<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let count = self.bytes.read(buffer)?;
        for byte in &mut buffer[..count] {
            if self.is_escaped && *byte == b'0' {
                *byte = 0;
            }
            self.is_escaped = !self.is_escaped && *byte == b'\\';
        }
        Ok(count)
    }
}
