//! The first pass over a block of lines: headers are parsed, and DHCPUSER messages found and hashed.
//! It needs nothing but the bytes, so it can run on a thread of its own.

use super::grants;
use crate::syslog::{self, Header, MAX_LINE, Rejection, Stamp};
use std::ops::Range;

/// Lines in a row that have the same stamp and host.
#[derive(Clone, Debug)]
pub(super) struct Stretch {
    pub stamp: Option<Stamp>,
    /// Into [`Batch::hosts`].
    pub host: Range<u32>,
    /// Into [`Batch::bodies`].
    pub bodies: Range<u32>,
    pub lines: u32,
    /// Its length in the text.
    pub bytes: u32,
    /// Set where it is one line, which is rejected for this.
    pub rejection: Option<Rejection>,
}

/// What follows the word in a DHCPUSER line.
#[derive(Clone, Copy, Debug)]
pub(super) struct Body {
    start: u32,
    end: u32,
    pub hash: u32,
    /// Its line's place in the stretch.
    pub line: u32,
}

impl Body {
    #[inline]
    pub fn text<'a>(&self, block: &'a [u8]) -> &'a [u8] {
        &block[self.start as usize..self.end as usize]
    }
}

#[derive(Debug, Default)]
pub(super) struct Batch {
    pub stretches: Vec<Stretch>,
    pub bodies: Vec<Body>,
    pub hosts: Vec<u8>,
    /// How many of the stretches have been taken into a window.
    pub taken: usize,
}

impl Batch {
    pub fn is_done(&self) -> bool {
        self.taken == self.stretches.len()
    }

    fn clear(&mut self) {
        self.stretches.clear();
        self.bodies.clear();
        self.hosts.clear();
        self.taken = 0;
    }

    /// Makes it stand for a line that was too long to be held.
    pub fn set_too_long(&mut self) {
        self.clear();
        self.open(None, 0..0, Some(Rejection::LongLine));
        self.stretches[0].lines = 1;
    }

    fn open(&mut self, stamp: Option<Stamp>, host: Range<u32>, rejection: Option<Rejection>) {
        let bodies = self.bodies.len() as u32;
        self.stretches.push(Stretch { stamp, host, bodies: bodies..bodies, lines: 0, bytes: 0, rejection });
    }
}

#[derive(Default)]
pub(super) struct Scanner {
    header: Header,
}

impl Scanner {
    /// Fills `batch` from `block`, whose last line may lack its newline. If there are `programs`,
    /// only their lines count.
    pub fn scan(&mut self, block: &[u8], programs: &[String], batch: &mut Batch) {
        batch.clear();
        let mut sender = None;
        let mut start = 0;
        let unended = (!block.ends_with(b"\n")).then_some(block.len());
        for end in memchr::memchr_iter(b'\n', block).map(|newline| newline + 1).chain(unended) {
            let line = syslog::trim(&block[start..end]);
            let (mut stamp, mut body, mut rejection) = (None, None, None);
            let mut is_readable = false;
            if end - start > MAX_LINE && syslog::is_too_long(&block[start..end]) {
                rejection = Some(Rejection::LongLine);
            } else if let Some((found, rest)) = self.header.read_stamp(line) {
                let (changed, message) = self.header.read_sender(rest);
                if changed || sender.is_none() {
                    sender = Some(self.note_sender(programs, sender, &mut batch.hosts));
                }
                (stamp, is_readable) = (Some(found), message.is_some());
                body = message.and_then(syslog::body).filter(|_| sender.as_ref().is_some_and(|(_, counts)| *counts));
            }
            // A crash can leave the start of one line, NUL bytes, and then another line.
            let is_torn = || body.is_none() && memchr::memchr(0, line).is_some();
            if rejection.is_none() && (!is_readable || is_torn()) && syslog::has_word(line) {
                rejection = Some(Rejection::NoHeader);
            } else if unended == Some(end) && line.contains(&b'\r') && syslog::has_word(line) {
                rejection = rejection.or(Some(Rejection::CrEndings));
            } else if unended == Some(end) {
                // It may be cut anywhere, so it is believed only as far as it shows that it is not.
                rejection =
                    rejection.or(body.filter(|body| !syslog::ends_in_whole_mac(body)).map(|_| Rejection::NoNewline));
                stamp = stamp.filter(|_| body.is_some());
            }

            let host = sender.as_ref().map_or(0..0, |(host, _)| host.clone());
            let joins = |last: &Stretch| last.stamp == stamp && last.host == host && last.rejection.is_none();
            if rejection.is_some() || !batch.stretches.last().is_some_and(joins) {
                batch.open(stamp, host, rejection);
            }
            let last = batch.stretches.len() - 1;
            let stretch = &mut batch.stretches[last];
            if let Some(body) = body.filter(|_| rejection.is_none()) {
                let start = (body.as_ptr().addr() - block.as_ptr().addr()) as u32;
                batch.bodies.push(Body {
                    start,
                    end: start + body.len() as u32,
                    hash: grants::hash(body),
                    line: stretch.lines,
                });
                stretch.bodies.end += 1;
            }
            stretch.lines += 1;
            stretch.bytes += (end - start) as u32;
            start = end;
        }
    }

    /// Where the host's name stands in `hosts`, and whether the program counts.
    fn note_sender(
        &self,
        programs: &[String],
        last: Option<(Range<u32>, bool)>,
        hosts: &mut Vec<u8>,
    ) -> (Range<u32>, bool) {
        let sender = self.header.sender();
        let counts = programs.is_empty() || programs.iter().any(|program| program.as_bytes() == sender.program);
        let same = last.map(|(host, _)| host).filter(|host| hosts[host.start as usize..] == sender.host);
        let host = same.unwrap_or_else(|| {
            let start = hosts.len() as u32;
            hosts.extend_from_slice(&sender.host);
            start..hosts.len() as u32
        });
        (host, counts)
    }
}
