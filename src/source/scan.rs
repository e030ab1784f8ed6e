//! The first pass over a block of lines: headers are parsed, and messages found and fingerprinted.
//! It needs nothing from earlier blocks, so it can run on a thread of its own.

use super::dhcpuser;
use super::fingerprint::Fingerprint;
use super::notice::{self, Notice};
use crate::syslog::{self, Header, MAX_LINE, Rejection, Stamp};
use std::ops::Range;

/// Lines in a row that have the same stamp and host.
#[derive(Clone, Debug)]
pub(super) struct Stretch {
    pub stamp: Option<Stamp>,
    /// Into [`Scanned::hosts`].
    pub host: Range<u32>,
    /// Into [`Scanned::bodies`].
    pub bodies: Range<u32>,
    pub lines: u32,
    /// Its length in the text.
    pub bytes: u32,
    /// Set where it is one line that stands for no event.
    pub oddity: Option<Oddity>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Oddity {
    Rejected(Rejection),
    Notice(Notice),
    /// Another message that has the word DHCPUSER. The server's lines may have changed their form.
    Lookalike,
}

/// What follows the word in a DHCPUSER line.
#[derive(Clone, Copy, Debug)]
pub(super) struct Body {
    start: u32,
    end: u32,
    pub fingerprint: Fingerprint,
    /// Its line's index in the stretch.
    pub line: u32,
}

impl Body {
    #[inline]
    pub fn text<'a>(&self, block: &'a [u8]) -> &'a [u8] {
        &block[self.start as usize..self.end as usize]
    }
}

#[derive(Debug, Default)]
pub(super) struct Scanned {
    pub stretches: Vec<Stretch>,
    pub bodies: Vec<Body>,
    pub hosts: Vec<u8>,
    /// How many of the stretches have been taken.
    pub taken: usize,
}

impl Scanned {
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
        self.open(None, 0..0, Some(Oddity::Rejected(Rejection::LongLine)));
        self.stretches[0].lines = 1;
    }

    /// Adds lines to the last stretch, given the length and body of each. Returns how long they are together.
    #[inline(always)]
    fn add<'a>(&mut self, block: &[u8], lines: impl Iterator<Item = (usize, Option<&'a [u8]>)>) -> usize {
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

    fn open(&mut self, stamp: Option<Stamp>, host: Range<u32>, oddity: Option<Oddity>) {
        let bodies = self.bodies.len() as u32;
        self.stretches.push(Stretch { stamp, host, bodies: bodies..bodies, lines: 0, bytes: 0, oddity });
    }
}

#[inline(always)]
fn range_in(block: &[u8], part: &[u8]) -> Range<u32> {
    let start = (part.as_ptr().addr() - block.as_ptr().addr()) as u32;
    start..start + part.len() as u32
}

/// What stands before the body in a DHCPUSER line. The lines of one second and sender mostly have the same,
/// but for the digits of a fraction, and so need no parsing.
struct Opening<'a> {
    before: &'a [u8],
    digits: usize,
    after: &'a [u8],
}

impl<'a> Opening<'a> {
    /// A summary of repeats has none, as its body ends at a bracket.
    #[inline]
    fn of(line: &'a [u8], body: &[u8], fraction: &[u8]) -> Option<Self> {
        let offset = |part| range_in(line, part).start as usize;
        let text = &line[..offset(body)];
        let (before, after) = text.split_at(if fraction.is_empty() { text.len() } else { offset(fraction) });
        let is_plain = body.starts_with(b" ") && !text.strip_suffix(syslog::WORD)?.trim_ascii_end().ends_with(b"[");
        is_plain.then(|| Opening { before, digits: fraction.len(), after: &after[fraction.len()..] })
    }

    /// The length and the body of each line in `text`, for as long as they open the same way.
    #[inline(always)]
    fn lines<'b>(&self, mut text: &'b [u8]) -> impl Iterator<Item = (usize, Option<&'b [u8]>)> {
        std::iter::from_fn(move || {
            let (length, body) = self.read(text)?;
            text = &text[length..];
            Some((length, Some(body)))
        })
    }

    #[inline(always)]
    fn read<'b>(&self, text: &'b [u8]) -> Option<(usize, &'b [u8])> {
        let mut rest = strip(text, self.before)?;
        if self.digits > 0 {
            let (digits, after) = rest.split_at_checked(self.digits)?;
            rest = strip(after, self.after).filter(|_| digits.iter().all(u8::is_ascii_digit))?;
        }
        let body = &rest[..memchr::memchr(b'\n', rest)?];
        let length = text.len() - rest.len() + body.len() + 1;
        (body.first() == Some(&b' ') && length <= MAX_LINE).then(|| (length, body.trim_ascii_end()))
    }
}

/// `strip_prefix` without a call, which would cost more than comparing so few bytes.
#[inline(always)]
fn strip<'a>(text: &'a [u8], prefix: &[u8]) -> Option<&'a [u8]> {
    let (start, rest) = text.split_at_checked(prefix.len())?;
    let is_same = match (start.last_chunk::<16>(), prefix.last_chunk::<16>()) {
        (Some(ours), Some(theirs)) => {
            ours == theirs && start.as_chunks::<16>().0.iter().zip(prefix.as_chunks::<16>().0).all(|(a, b)| a == b)
        }
        _ => start == prefix,
    };
    is_same.then_some(rest)
}

#[derive(Default)]
pub(super) struct Scanner {
    header: Header,
}

impl Scanner {
    /// Fills `scanned` from `block`, whose last line may lack its newline. If there are `programs`,
    /// only their lines count.
    pub fn scan(&mut self, block: &[u8], programs: &[String], scanned: &mut Scanned) {
        scanned.clear();
        let mut sender = None;
        let mut start = 0;
        let unended = (!block.ends_with(b"\n")).then_some(block.len());
        while start < block.len() {
            let end = memchr::memchr(b'\n', &block[start..]).map_or(block.len(), |length| start + length + 1);
            let line = syslog::trim(&block[start..end]);
            let (mut stamp, mut body, mut rejection) = (None, None, None);
            let (mut is_readable, mut oddity) = (false, None);
            if end - start > MAX_LINE && syslog::is_too_long(&block[start..end]) {
                rejection = Some(Rejection::LongLine);
            } else if let Some((found, rest)) = self.header.read_stamp(line) {
                let (changed, message) = self.header.read_sender(rest);
                if changed || sender.is_none() {
                    sender = Some(self.note_sender(programs, sender, &mut scanned.hosts));
                }
                (stamp, is_readable) = (Some(found), message.is_some());
                let counts = sender.as_ref().is_some_and(|(_, counts)| *counts);
                body = message.and_then(dhcpuser::body).filter(|_| counts);
                if let Some(message) = message.filter(|_| body.is_none()) {
                    oddity = notice::read(&self.header.sender().program, message).map(Oddity::Notice);
                    oddity = oddity.or_else(|| (counts && syslog::has_word(message)).then_some(Oddity::Lookalike));
                }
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
                    rejection.or(body.filter(|body| !dhcpuser::ends_in_whole_mac(body)).map(|_| Rejection::NoNewline));
                stamp = stamp.filter(|_| body.is_some());
            }

            let host = sender.as_ref().map_or(0..0, |(host, _)| host.clone());
            let oddity = rejection.map(Oddity::Rejected).or(oddity);
            let joins = |last: &Stretch| last.stamp == stamp && last.host == host && last.oddity.is_none();
            if oddity.is_some() || !scanned.stretches.last().is_some_and(joins) {
                scanned.open(stamp, host, oddity);
            }
            let body = body.filter(|_| rejection.is_none());
            let opening = body.and_then(|body| Opening::of(&block[start..end], body, self.header.fraction(line)));
            start += scanned.add(block, [(end - start, body)].into_iter());
            if let Some(opening) = opening {
                start += scanned.add(block, opening.lines(&block[start..]));
            }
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

#[cfg(test)]
mod tests {
    use super::*;

    /// For each line: its stamp, host, body and oddity.
    fn lines(block: &[u8]) -> Vec<String> {
        let (mut scanned, mut lines) = (Scanned::default(), Vec::new());
        Scanner::default().scan(block, &[], &mut scanned);
        for Stretch { stamp, host, bodies, lines: count, oddity, .. } in &scanned.stretches {
            for line in 0..*count {
                let body =
                    scanned.bodies[bodies.start as usize..bodies.end as usize].iter().find(|body| body.line == line);
                let host = body.map(|_| &scanned.hosts[host.start as usize..host.end as usize]);
                lines.push(format!("{stamp:?} {host:?} {:?} {oddity:?}", body.map(|body| body.text(block))));
            }
        }
        assert_eq!(scanned.stretches.iter().map(|stretch| stretch.bytes as usize).sum::<usize>(), block.len());
        lines
    }

    #[test]
    fn a_line_reads_the_same_after_any_other() {
        let openings = [
            "Jun 17 06:25:18 bng1 radiusd[1]: ",
            "Jun 17 06:25:18 ",
            "Jun 17 06:25:18.123456 bng1 radiusd[1]: ",
            "2011-06-17T06:25:18.123+02:00 bng1 radiusd: ",
            "<30>1 2011-06-17T06:25:18.1Z bng1 radiusd 1 - [a b=\"c\"] ",
            "Jun 17 06:25:18 bng1 radiusd: message repeated 2 times: [ ",
        ];
        let mut rng = fastrand::Rng::with_seed(1);
        for _ in 0..20_000 {
            let whole = format!("{}DHCPUSER 10.0.0.1 on a mac 1]\n", rng.choice(openings).unwrap()).into_bytes();
            let mut line = || {
                let (mut line, at) = (whole.clone(), rng.usize(..whole.len() - 1));
                match rng.u8(..4) {
                    0 => line[at] = rng.choice(*b"07 \t\r\0:.[]x").unwrap(),
                    1 => _ = line.remove(at),
                    2 => _ = line.drain(at..whole.len() - 1),
                    _ => {}
                }
                line
            };
            let block = [line(), line(), line()];
            assert_eq!(lines(&block.concat()), block.iter().flat_map(|line| lines(line)).collect::<Vec<_>>());
        }
    }
}
