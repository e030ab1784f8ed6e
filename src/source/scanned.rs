//! What the first pass has found in a block of lines.

use super::fingerprint::Fingerprint;
use super::formats::Sayings;
use super::notice::Notice;
use crate::lease::Resource;
use crate::syslog::{Rejection, Stamp};
use crate::time::Time;
use std::ops::Range;

/// Lines in a row that have the same stamp and host, and events of at most one voice.
#[derive(Clone, Debug)]
pub(super) struct Stretch {
    pub stamp: Option<Stamp>,
    /// Into [`Scanned::hosts`].
    pub host: Range<u32>,
    pub voice: Option<Voice>,
    /// Into [`Scanned::bodies`].
    pub bodies: Range<u32>,
    pub lines: u32,
    /// Its length in the text.
    pub bytes: u32,
    /// Set where it is one record: how long before its stamp its events happened.
    pub delay: Option<Time>,
    /// Set where it is one line that stands for no event.
    pub oddity: Option<Oddity>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Voice {
    /// The kind of log. That of DHCPUSER lines has no name.
    pub kind: &'static str,
    /// The server, for one family of addresses.
    pub speaker: u64,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Oddity {
    /// Not even its stamp and host can be trusted.
    Rejected(Rejection),
    /// With what it names.
    Unreadable(Rejection, Option<Resource>),
    Notice(Notice),
    /// Another message that has the word DHCPUSER. The server's lines may have changed their form.
    Lookalike,
    /// No line, but NUL bytes where some have been.
    Gap,
}

/// What follows the word in a DHCPUSER line, or one thing that another line has said.
#[derive(Clone, Copy, Debug)]
pub(super) struct Body {
    start: u32,
    end: u32,
    /// Only for a DHCPUSER line.
    pub fingerprint: Fingerprint,
    /// Its line's index in the stretch.
    pub line: u32,
}

impl Body {
    /// In the block or, for what was said, in [`Scanned::sayings`].
    pub fn range(&self) -> Range<u32> {
        self.start..self.end
    }

    #[inline]
    pub fn text<'a>(&self, block: &'a [u8]) -> &'a [u8] {
        &block[self.start as usize..self.end as usize]
    }
}

#[derive(Debug, Default)]
pub(super) struct Scanned {
    pub stretches: Vec<Stretch>,
    bodies: Vec<Body>,
    hosts: Vec<u8>,
    pub sayings: Sayings,
    /// How many of the stretches have been taken.
    pub taken: usize,
}

impl Scanned {
    pub fn is_done(&self) -> bool {
        self.taken == self.stretches.len()
    }

    #[inline]
    pub fn host(&self, stretch: &Stretch) -> &[u8] {
        &self.hosts[stretch.host.start as usize..stretch.host.end as usize]
    }

    #[inline]
    pub fn bodies(&self, stretch: &Stretch) -> &[Body] {
        &self.bodies[stretch.bodies.start as usize..stretch.bodies.end as usize]
    }

    pub fn clear(&mut self) {
        self.stretches.clear();
        self.bodies.clear();
        self.hosts.clear();
        self.sayings.clear();
        self.taken = 0;
    }

    /// Makes it stand for a line that was too long to be held.
    pub fn set_too_long(&mut self) {
        self.clear();
        self.open(None, b"", None, Some(Oddity::Rejected(Rejection::LongLine))).lines = 1;
    }

    /// Makes the last stretch one that such a line can be added to.
    #[inline]
    pub fn open(
        &mut self,
        stamp: Option<Stamp>,
        host: &[u8],
        voice: Option<Voice>,
        oddity: Option<Oddity>,
    ) -> &mut Stretch {
        let last = self.stretches.last();
        let same_host = last.filter(|last| self.host(last) == host).map(|last| last.host.clone());
        let is_plain = |last: &Stretch| oddity.is_none() && last.oddity.is_none() && last.delay.is_none();
        let joins =
            |last: &Stretch| last.stamp == stamp && is_plain(last) && last.voice.zip(voice).is_none_or(|(a, b)| a == b);
        if same_host.is_none() || !last.is_some_and(joins) {
            let host = same_host.unwrap_or_else(|| {
                self.hosts.extend_from_slice(host);
                (self.hosts.len() - host.len()) as u32..self.hosts.len() as u32
            });
            let bodies = self.bodies.len() as u32..self.bodies.len() as u32;
            self.stretches.push(Stretch { stamp, host, voice, bodies, lines: 0, bytes: 0, delay: None, oddity });
        }
        let last = self.stretches.last_mut().expect("there is one now");
        last.voice = last.voice.or(voice);
        last
    }

    /// Adds lines to the last stretch, given the length and body of each. Returns how long they are together.
    #[inline(always)]
    pub fn add<'a>(&mut self, block: &[u8], lines: impl Iterator<Item = (usize, Option<&'a [u8]>)>) -> usize {
        let Some(stretch) = self.stretches.last_mut() else { return 0 };
        let (mut line, mut bytes) = (stretch.lines, 0);
        for (length, body) in lines {
            if let Some(body) = body {
                let (Range { start, end }, fingerprint) = (range_in(block, body), Fingerprint::of(body));
                self.bodies.push(Body { start, end, fingerprint, line });
            }
            (line, bytes) = (line + 1, bytes + length);
        }
        (stretch.lines, stretch.bodies.end) = (line, self.bodies.len() as u32);
        stretch.bytes += bytes as u32;
        bytes
    }

    /// Gives the last stretch's next line what has been said since the line before.
    pub fn add_sayings(&mut self) {
        let Some(stretch) = self.stretches.last_mut() else { return };
        let body = |Range { start, end }| Body { start, end, fingerprint: Fingerprint::NONE, line: stretch.lines };
        self.bodies.extend(self.sayings.ranges().map(body));
        stretch.bodies.end = self.bodies.len() as u32;
    }
}

#[inline(always)]
pub(super) fn range_in(block: &[u8], part: &[u8]) -> Range<u32> {
    let start = (part.as_ptr().addr() - block.as_ptr().addr()) as u32;
    start..start + part.len() as u32
}
