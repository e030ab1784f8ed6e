//! The first pass over a block of lines: headers are parsed, and messages read or fingerprinted.
//! It needs nothing from earlier blocks, so it can run on a thread of its own.

use super::formats::{Detail, Formats, RADIUS, Sayings, dhcpuser};
use super::scanned::{Oddity, Scanned, Voice, range_in};
use super::wanted::Wanted;
use super::{hooks, notice};
use crate::input::{NULS_OF_A_GAP, records};
use crate::syslog::{self, Header, MAX_LINE, Rejection, Stamp};
use regex::bytes::{Captures, Regex};
use std::sync::LazyLock;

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

/// Whether a crash has cut the line, and left NUL bytes in the place of others.
#[inline]
fn has_gap(line: &[u8]) -> bool {
    memchr::memchr(0, line).is_some_and(|first| memchr::memmem::find(&line[first..], &[0; NULS_OF_A_GAP]).is_some())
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

/// What one line is.
#[derive(Default)]
struct Line<'a> {
    stamp: Option<Stamp>,
    /// Unset where what looks like a host is part of the message.
    has_host: bool,
    /// Set where it has said something, or is a DHCPUSER line.
    voice: Option<Voice>,
    body: Option<&'a [u8]>,
    oddity: Option<Oddity>,
}

#[derive(Default)]
pub(super) struct Scanner {
    header: Header,
    /// Of the header's sender, and whether its program counts.
    speaker: Option<(u64, bool)>,
}

impl Scanner {
    /// Fills `scanned` from `block`, whose last line may lack its newline.
    pub fn scan(&mut self, block: &[u8], wanted: &Wanted, scanned: &mut Scanned) {
        scanned.clear();
        let mut start = 0;
        while start < block.len() {
            let end = memchr::memchr(b'\n', &block[start..]).map_or(block.len(), |length| start + length + 1);
            let whole = &block[start..end];
            if whole.starts_with(&[0; NULS_OF_A_GAP]) {
                scanned.open(None, b"", None, Some(Oddity::Gap));
            }
            scanned.sayings.next_line();
            let mut line = self.read(whole, wanted, &mut scanned.sayings);
            if line.stamp.is_none()
                && (records::is_indented(whole) || records::header_at_end(whole).is_some())
                && let Some(record) = Detail::at(&block[start..])
            {
                start += add_record(record, wanted, scanned);
                continue;
            }
            if line.voice.is_none() && line.oddity.is_none() && is_disguised(whole, wanted) {
                line.oddity = Some(Oddity::Rejected(Rejection::Disguised));
            }
            if !whole.ends_with(b"\n") {
                line.doubt_end(whole);
            }
            let host = if line.has_host { &self.header.sender().host[..] } else { b"" };
            scanned.open(line.stamp, host, line.voice, line.oddity);
            let body = line.body.filter(|_| line.oddity.is_none());
            if line.voice.is_some() && line.oddity.is_none() {
                scanned.add_sayings();
            }
            let opening = body.and_then(|body| Opening::of(whole, body, self.header.fraction(syslog::trim(whole))));
            start += scanned.add(block, [(whole.len(), body)].into_iter());
            if let Some(opening) = opening {
                start += scanned.add(block, opening.lines(&block[start..]));
            }
        }
    }

    #[inline]
    fn read<'a>(&mut self, whole: &'a [u8], wanted: &Wanted, out: &mut Sayings) -> Line<'a> {
        let text = syslog::trim(whole);
        if syslog::is_too_long(whole) {
            return Line { oddity: Some(Oddity::Rejected(Rejection::LongLine)), ..Line::default() };
        }
        if has_gap(text) {
            return Line { oddity: Some(Oddity::Rejected(Rejection::Joined)), ..Line::default() };
        }
        let Some((stamp, rest)) = self.header.read_stamp(text) else {
            return match wanted.formats.read_bare(text, out) {
                Some(result) if out.stamp.is_some() => Line::said(result, 0, out),
                Some(Err(why)) => Line { oddity: Some(Oddity::Rejected(why)), ..Line::default() },
                _ => Line {
                    oddity: Formats::has_marker(text).then_some(Oddity::Rejected(Rejection::NoHeader)),
                    ..Line::default()
                },
            };
        };
        let (changed, message) = self.header.read_sender(rest);
        let (sender, message) = (self.header.sender(), message.map(syslog::said));
        self.speaker.take_if(|_| changed);
        let (speaker, counts) = *self.speaker.get_or_insert_with(|| {
            let is_named = |name: &String| name.as_bytes() == sender.program;
            (
                hooks::speaker(&sender.host, &sender.program),
                wanted.programs.is_empty() || wanted.programs.iter().any(is_named),
            )
        });
        let plain = Line { stamp: Some(stamp), has_host: true, ..Line::default() };
        if let Some(body) = message.and_then(dhcpuser::body).filter(|_| counts) {
            let voice = Voice { kind: "", speaker: hooks::in_family(speaker, dhcpuser::is_v6(body)) };
            return Line { voice: Some(voice), body: Some(body), ..plain };
        }
        // Devices write no tag, or begin their message with what looks like a tag or a host.
        let rest = rest.trim_ascii_start();
        let after_host = rest.strip_prefix(&sender.host[..]).filter(|_| !sender.host.is_empty());
        let texts = [
            (message.filter(|_| counts || sender.program.is_empty()), true),
            (after_host.map(<[u8]>::trim_ascii_start), true),
            ((message.is_none() || sender.host.is_empty()).then_some(rest), false),
        ];
        out.is_wrapped = stamp.offset.is_some() || !sender.program.is_empty();
        for (text, has_host) in texts {
            if let Some(result) = text.and_then(|text| wanted.formats.read(text, out)) {
                let said = Line::said(result, speaker, out);
                return Line { stamp: said.stamp.or(Some(stamp)), has_host, ..said };
            }
        }
        // A crash can leave the start of one line, perhaps NUL bytes, and then another line.
        let is_torn = || message.is_none() || memchr::memchr(0, text).is_some();
        let oddity = match message.and_then(|message| notice::read(&sender.program, message)) {
            Some(notice) => Some(Oddity::Notice(notice)),
            None if !syslog::has_word(text) => {
                (is_torn() && Formats::has_marker(text)).then_some(Oddity::Rejected(Rejection::NoHeader))
            }
            None if is_torn() => Some(Oddity::Rejected(Rejection::NoHeader)),
            None if message.is_some_and(dhcpuser::is_joined_to) => Some(Oddity::Rejected(Rejection::Joined)),
            None => counts.then_some(Oddity::Lookalike),
        };
        Line { oddity, ..plain }
    }
}

impl Line<'_> {
    fn said(result: Result<(), Rejection>, speaker: u64, out: &Sayings) -> Self {
        let voice = Some(Voice { kind: out.kind, speaker: hooks::in_family(speaker, out.is_v6) });
        Line {
            stamp: out.stamp,
            voice,
            oddity: result.err().map(|why| Oddity::Unreadable(why, out.named)),
            ..Line::default()
        }
    }

    /// For a last line without its newline. It may be cut anywhere, so it is believed only as far as it shows that it
    /// is not.
    fn doubt_end(&mut self, whole: &[u8]) {
        let why = match self.body {
            _ if matches!(self.oddity, Some(Oddity::Rejected(Rejection::LongLine))) => None,
            _ if whole.trim_ascii_end().contains(&b'\r') && Formats::has_marker(whole) => Some(Rejection::CrEndings),
            Some(body) if dhcpuser::ends_in_whole_mac(body) => return,
            _ => self.voice.map(|_| Rejection::NoNewline),
        };
        self.oddity = why.map(Oddity::Rejected).or(self.oddity);
        self.stamp.take_if(|_| self.voice.is_none());
    }
}

/// Whether it would be a lease line but for what a terminal or a web page has put into it.
#[inline]
fn is_disguised(line: &[u8], wanted: &Wanted) -> bool {
    static ADDED: LazyLock<Regex> = LazyLock::new(|| Regex::new(r"(?-u)\xC2\xA0|\x1B\[[0-9;]*m").expect("it is valid"));
    memchr::memchr2(0xa0, 0x1b, line).is_some() && {
        let plain = ADDED.replace_all(line, |found: &Captures| if found[0][0] == 0x1b { "" } else { " " });
        Scanner::default().read(&plain, wanted, &mut Sayings::default()).voice.is_some()
    }
}

/// Returns its length.
fn add_record(Detail { bytes, lines, follows_cut, packet }: Detail, wanted: &Wanted, scanned: &mut Scanned) -> usize {
    if follows_cut {
        scanned.open(None, b"", None, Some(Oddity::Rejected(Rejection::TornRecord)));
    }
    scanned.sayings.next_line();
    let stretch = match packet {
        Ok(packet) => {
            let time = packet.read(&wanted.radius, &mut scanned.sayings);
            let oddity = time.err().map(|why| Oddity::Unreadable(why, None));
            let voice = Some(Voice { kind: RADIUS, speaker: 0 });
            scanned.open(Some(Stamp::utc(packet.arrival)), packet.nas(), voice, oddity).delay =
                Some(packet.arrival - time.unwrap_or(packet.arrival));
            if time.is_ok() {
                scanned.add_sayings();
            }
            scanned.stretches.last_mut()
        }
        Err(why) => Some(scanned.open(None, b"", None, Some(Oddity::Rejected(why)))),
    };
    stretch.into_iter().for_each(|stretch| (stretch.lines, stretch.bytes) = (lines, bytes as u32));
    bytes
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::source::scanned::Stretch;

    /// For each line: its stamp, host, body and oddity.
    fn lines(block: &[u8]) -> Vec<String> {
        static WANTED: LazyLock<Wanted> = LazyLock::new(Wanted::default);
        let (mut scanned, mut lines) = (Scanned::default(), Vec::new());
        Scanner::default().scan(block, &WANTED, &mut scanned);
        for stretch @ Stretch { stamp, lines: count, oddity, .. } in &scanned.stretches {
            for line in 0..*count {
                let body = scanned.bodies(stretch).iter().find(|body| body.line == line);
                let host = body.map(|_| scanned.host(stretch));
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
