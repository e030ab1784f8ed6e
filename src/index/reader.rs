//! Reading a file that may still grow into a window, with its place known to the byte.

use super::Window;
use super::place::{Pause, Place};
use super::scan::{Batch, Scanner};
use crate::input::{Lines, Next};
use crate::syslog::{self, Dater};
use crate::time::Time;
use std::io::{self, Read};

pub struct Reader<R> {
    pub lines: Lines<R>,
    pub place: Place,
    scanner: Scanner,
    /// Of the block that `lines` gave last.
    batch: Batch,
}

impl<R: Read> Reader<R> {
    pub fn new(source: R, name: String, dater: Dater) -> Self {
        Reader {
            lines: Lines::new(source),
            place: Place::new(name, dater),
            scanner: Scanner::default(),
            batch: Batch::default(),
        }
    }

    /// Reads lines into `window`, up to and with the DHCPUSER lines of the second `until`.
    pub fn pump(&mut self, window: &mut Window, until: Time) -> io::Result<Pause> {
        loop {
            if self.batch.is_done() {
                match self.lines.peek_block()? {
                    Next::Line(block) => self.scanner.scan(block, &window.options.wanted.programs, &mut self.batch),
                    Next::TooLong => self.batch.set_too_long(),
                    Next::End => {
                        // A glob can keep hundreds of finished files open.
                        if self.lines.shrink() {
                            self.batch = Batch::default();
                        }
                        return Ok(Pause::End);
                    }
                }
            }
            let (bytes, pause) = self.place.take(self.lines.block(), &mut self.batch, window, until);
            self.lines.consume_bytes(bytes);
            if let Some(pause) = pause {
                return Ok(pause);
            }
        }
    }

    /// At the very end of a file, reads a last line that has no newline.
    pub fn finish(&mut self, window: &mut Window, until: Time) -> Pause {
        self.take_rest(b"", window, until)
    }

    /// Whether the line that waits for its newline shows that it lacks nothing else.
    pub fn rest_is_whole(&self) -> bool {
        syslog::ends_in_whole_mac(self.lines.rest())
    }

    /// Reads a last line that has no newline, with its end taken from another file.
    pub fn finish_with(&mut self, end: &[u8], window: &mut Window) {
        self.take_rest(&[end, b"\n"].concat(), window, Time::MAX);
    }

    fn take_rest(&mut self, end: &[u8], window: &mut Window, until: Time) -> Pause {
        if self.lines.rest().is_empty() {
            return Pause::End;
        }
        let (block, mut batch) = ([self.lines.rest(), end].concat(), Batch::default());
        self.scanner.scan(&block, &window.options.wanted.programs, &mut batch);
        let (_, pause) = self.place.take(&block, &mut batch, window, until);
        pause.unwrap_or_else(|| {
            self.lines.consume_rest();
            Pause::End
        })
    }
}
