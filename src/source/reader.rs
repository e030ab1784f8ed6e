//! Reading a file that may still grow, with its position known to the byte.

use super::formats::dhcpuser;
use super::progress::{Pause, Progress};
use super::scan::Scanner;
use super::scanned::Scanned;
use super::sink::Sink;
use crate::input::{Lines, Next};
use crate::time::Time;
use std::io::{self, Read};
use std::time::{Duration, Instant};

/// A hook logs within this time of its server.
const HOOK_DELAY: Duration = Duration::from_millis(400);

pub struct Reader<R> {
    pub lines: Lines<R>,
    pub progress: Progress,
    scanner: Scanner,
    /// Of the block that `lines` gave last.
    scanned: Scanned,
    /// Since when it has waited for a hook's line.
    waiting: Option<Instant>,
}

impl<R: Read> Reader<R> {
    pub fn new(text: R, progress: Progress) -> Self {
        Reader {
            lines: Lines::new(text),
            progress,
            scanner: Scanner::default(),
            scanned: Scanned::default(),
            waiting: None,
        }
    }

    /// Reads lines into `sink`, up to and with the events of the second `until`.
    pub fn pump(&mut self, sink: &mut impl Sink, until: Time) -> io::Result<Pause> {
        loop {
            if self.waiting.is_some() {
                self.lines.read_more()?;
                self.scanned.clear();
            }
            if self.scanned.is_done() {
                match self.lines.peek_block()? {
                    Next::Line(block) => self.scanner.scan(block, &self.progress.wanted, &mut self.scanned),
                    Next::TooLong => self.scanned.set_too_long(),
                    Next::End => {
                        // A glob can keep hundreds of finished files open.
                        if self.lines.shrink() {
                            self.scanned = Scanned::default();
                        }
                        return Ok(Pause::End);
                    }
                }
            }
            let is_live = self.progress.senders.is_followed;
            let may_wait = self.waiting.is_none_or(|since| is_live && since.elapsed() < HOOK_DELAY);
            let (bytes, pause) = self.progress.take(self.lines.block(), &mut self.scanned, sink, until, may_wait);
            self.lines.consume_bytes(bytes);
            let since = self.waiting.filter(|_| bytes == 0);
            self.waiting = (pause == Some(Pause::Wait)).then(|| since.unwrap_or_else(Instant::now));
            if let Some(pause) = pause.filter(|&pause| pause != Pause::Wait || since.is_some()) {
                return Ok(pause);
            }
        }
    }

    /// At the very end of a file, reads a last line that has no newline.
    pub fn finish(&mut self, sink: &mut impl Sink, until: Time) -> Pause {
        self.take_rest(b"", sink, until)
    }

    /// Whether the line that waits for its newline shows that it lacks nothing else.
    pub fn rest_is_whole(&self) -> bool {
        dhcpuser::ends_in_whole_mac(self.lines.rest())
    }

    /// Reads a last line that has no newline, with its end taken from another file.
    pub fn finish_with(&mut self, end: &[u8], sink: &mut impl Sink) {
        self.take_rest(&[end, b"\n"].concat(), sink, Time::MAX);
    }

    fn take_rest(&mut self, end: &[u8], sink: &mut impl Sink, until: Time) -> Pause {
        if self.lines.rest().is_empty() {
            return Pause::End;
        }
        let (block, mut scanned) = ([self.lines.rest(), end].concat(), Scanned::default());
        self.scanner.scan(&block, &self.progress.wanted, &mut scanned);
        let (_, pause) = self.progress.take(&block, &mut scanned, sink, until, false);
        pause.unwrap_or_else(|| {
            self.lines.consume_rest();
            Pause::End
        })
    }
}
