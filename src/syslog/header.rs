//! Everything before the message: priority, time stamp, host and program.

use super::stamp::{self, Parsed, Stamp};
use memchr::memmem::Finder;
use nom::Parser;
use nom::branch::alt;
use nom::bytes::complete::{tag, take, take_till, take_till1, take_while, take_while_m_n, take_while1};
use nom::character::complete::{char, digit1};
use nom::combinator::{eof, not, opt, peek, recognize, value};
use nom::multi::{many0_count, many1_count};
use nom::sequence::{delimited, preceded, terminated};
use std::net::IpAddr;
use std::sync::LazyLock;

pub const WORD: &[u8] = b"DHCPUSER";
const LEVELS: [&[u8]; 11] =
    [b"emerg", b"panic", b"alert", b"crit", b"err", b"error", b"warn", b"warning", b"notice", b"info", b"debug"];
pub const BOM: &[u8] = "\u{feff}".as_bytes();

/// Drops what files add around a line: NUL bytes and a BOM before it, a CR and blanks after it.
#[inline]
pub fn trim(line: &[u8]) -> &[u8] {
    let line = &line[line.iter().position(|&byte| byte != 0).unwrap_or(line.len())..];
    line.strip_prefix(BOM).unwrap_or(line).trim_ascii()
}

/// A message without what may be wrapped around it: a BOM, or rsyslog's summary of repeats.
#[inline]
pub fn said(message: &[u8]) -> &[u8] {
    let message = message.trim_ascii_start();
    let message = message.strip_prefix(BOM).map_or(message, <[u8]>::trim_ascii_start);
    let summary: Parsed<_> = (tag("message repeated "), digit1, tag(" times: [")).parse(message);
    summary.map_or(message, |(repeated, _)| repeated.strip_suffix(b"]").unwrap_or(repeated).trim_ascii())
}

pub fn has_word(line: &[u8]) -> bool {
    static FINDER: LazyLock<Finder> = LazyLock::new(|| Finder::new(WORD));
    FINDER.find(line).is_some()
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Sender {
    /// Empty where the header has none.
    pub host: Vec<u8>,
    pub program: Vec<u8>,
}

/// The header of the line that was read last. A line mostly starts as the one before it did, so
/// the two halves are parsed only when their bytes change.
#[derive(Debug, Default)]
pub struct Header {
    stamp: Option<Stamp>,
    stamp_text: Vec<u8>,
    is_rfc5424: bool,
    sender: Sender,
    /// Empty where the sender was not followed by a sure sign of its end.
    sender_text: Vec<u8>,
}

/// The stamp of one line on its own.
pub fn header(line: &[u8]) -> Option<Stamp> {
    Header::default().read_stamp(trim(line)).map(|(stamp, _)| stamp)
}

/// The host of one line on its own, or nothing.
pub fn host(line: &[u8]) -> Vec<u8> {
    let mut header = Header::default();
    header.read_stamp(trim(line)).inspect(|(_, rest)| _ = header.read_sender(rest));
    header.sender.host
}

impl Header {
    /// Returns the stamp, and the rest of the line for [`Header::read_sender`].
    #[inline]
    pub fn read_stamp<'a>(&mut self, line: &'a [u8]) -> Option<(Stamp, &'a [u8])> {
        let (stamp, rest) = match self.stamp.zip(line.strip_prefix(&self.stamp_text[..])) {
            Some(same) => same,
            None => {
                let (rest, (is_rfc5424, stamp)) = (priority, stamp::to_seconds).parse(line).ok()?;
                if is_rfc5424 != self.is_rfc5424 {
                    self.sender_text.clear();
                }
                (self.stamp, self.is_rfc5424) = (Some(stamp), is_rfc5424);
                line[..line.len() - rest.len()].clone_into(&mut self.stamp_text);
                (stamp, rest)
            }
        };
        let (rest, stamp) = stamp::after_seconds(rest, stamp).ok()?;
        let rest = rest.strip_prefix(b" ").or_else(|| rest.strip_prefix(b": "))?;
        // With only a year left, the line is a date and no more, as at the start of a record.
        (rest.len() != 4 || !rest.iter().all(u8::is_ascii_digit)).then_some((stamp, rest))
    }

    /// The digits of the fraction of a second, in the line whose stamp was read last.
    pub fn fraction<'a>(&self, line: &'a [u8]) -> &'a [u8] {
        stamp::fraction(&line[self.stamp_text.len()..]).map_or(&[], |(_, digits)| digits)
    }

    /// Returns whether [`Header::sender`] changed, and the message if there is a sure start to it.
    #[inline]
    pub fn read_sender<'a>(&mut self, rest: &'a [u8]) -> (bool, Option<&'a [u8]>) {
        let mut changed = false;
        let same = rest.strip_prefix(&self.sender_text[..]).filter(|_| !self.sender_text.is_empty());
        let message = same.or_else(|| {
            let parsed = if self.is_rfc5424 { rfc5424_sender(rest) } else { rfc3164_sender(rest) };
            let (message, (host, program)) = match parsed {
                Ok((message, names)) => (Some(message), names),
                // A program that writes its own file has a level there, and no host.
                Err(_) if label(rest).is_ok() && !rest[1].is_ascii_lowercase() => (Some(rest), Names::default()),
                Err(_) => (None, (word(rest).map_or(&[][..], |(_, host)| host), &[][..])),
            };
            changed = self.sender.host != host || self.sender.program != program;
            host.clone_into(&mut self.sender.host);
            program.clone_into(&mut self.sender.program);
            let text = &rest[..message.map_or(0, |message| rest.len() - message.len())];
            let is_sure = self.is_rfc5424 || (!program.is_empty() && text.ends_with(b": "));
            text[..if is_sure { text.len() } else { 0 }].clone_into(&mut self.sender_text);
            message
        });
        // A relay that got a message with no tag takes its first word for one.
        let message = message.filter(|_| self.sender.program != WORD);
        if self.is_rfc5424 {
            return (changed, message.and_then(|rest| structured_data(rest).ok()).map(|(message, ())| message));
        }
        (changed, message.map(|message| label(message).map_or(message, |(rest, ())| rest)))
    }

    pub fn sender(&self) -> &Sender {
        &self.sender
    }
}

/// `<13>`, or RFC 5424's `<13>1 `. Says which.
fn priority(input: &[u8]) -> Parsed<'_, bool> {
    let number = take_while_m_n(1, 3, |byte: u8| byte.is_ascii_digit());
    preceded(opt(delimited(char('<'), number, char('>'))), opt(tag("1 "))).map(|version| version.is_some()).parse(input)
}

type Names<'a> = (&'a [u8], &'a [u8]);

/// `host program pid msgid `
fn rfc5424_sender(input: &[u8]) -> Parsed<'_, Names<'_>> {
    let field = || terminated(word, char(' ')).map(|field| if field == b"-" { &[][..] } else { field });
    terminated((field(), field()), (field(), field())).parse(input)
}

/// `-`, or `[id name="value"]…` where a value may hold `\]` and `\"`.
#[inline]
fn structured_data(input: &[u8]) -> Parsed<'_, ()> {
    let escaped = recognize((char('\\'), take(1usize)));
    let quoted = (char('"'), many0_count(alt((take_till1(|byte| matches!(byte, b'"' | b'\\')), escaped))), char('"'));
    let inside = alt((take_till1(|byte| matches!(byte, b'"' | b']')), recognize(quoted)));
    let elements = many1_count((char('['), many0_count(inside), char(']')));
    value((), (alt((value(0, char('-')), elements)), alt((tag(" "), eof)))).parse(input)
}

/// `host address facility.level program[pid]: `, where any part may be left out.
fn rfc3164_sender(input: &[u8]) -> Parsed<'_, Names<'_>> {
    let none = &[][..];
    let untagged = || value(none, peek((tag(WORD), alt((tag(" "), eof)))));
    let after_host = || preceded(opt(facility_and_level), alt((program, untagged())));
    let address = word.map_opt(|word| str::from_utf8(word).ok()?.parse::<IpAddr>().ok());
    let with_host = (terminated(word, spaces), alt((after_host(), preceded((address, spaces), after_host()))));
    // A container's log names the stream in the sender's stead.
    let stream = value((none, none), (alt((tag("stdout"), tag("stderr"))), tag(" F ")));
    preceded(take_while(|byte| byte == b' '), alt((stream, after_host().map(|program| (none, program)), with_host)))
        .parse(input)
}

/// `radiusd: `, `radiusd[12345]: ` or `radiusd[12345] `.
fn program(input: &[u8]) -> Parsed<'_, &[u8]> {
    let name = take_till1(|byte| matches!(byte, b' ' | b':' | b'['));
    let pid = (char('['), take_till(|byte| matches!(byte, b' ' | b']')), char(']'));
    let with_pid = recognize((pid, alt((tag(": "), tag(":"), tag(" ")))));
    // A colon alone could be part of an IPv6 host.
    let without = alt((tag(": "), terminated(tag(":"), peek(alt((tag(WORD), eof))))));
    terminated(name, alt((with_pid, without))).parse(input)
}

/// What some systems put between the program and its message: `[ID 702911 daemon.info] `, `[info] `, `<info> ` or `INFO `.
#[inline]
fn label(input: &[u8]) -> Parsed<'_, ()> {
    let level = || {
        let is_level = |name: &[u8]| LEVELS.iter().any(|level| level.eq_ignore_ascii_case(name)).then_some(());
        take_while_m_n(3, 7, |byte: u8| byte.is_ascii_alphabetic()).map_opt(is_level)
    };
    let id = value((), (tag("[ID "), digit1, char(' '), take_till1(|byte| matches!(byte, b' ' | b']')), char(']')));
    let levels = (delimited(char('['), level(), char(']')), delimited(char('<'), level(), char('>')));
    terminated(alt((id, levels.0, levels.1, terminated(level(), opt(char(':'))))), spaces).parse(input)
}

/// BusyBox's `user.notice `.
fn facility_and_level(input: &[u8]) -> Parsed<'_, ()> {
    const FACILITIES: [&[u8]; 14] = [
        b"auth",
        b"authpriv",
        b"cron",
        b"daemon",
        b"ftp",
        b"kern",
        b"local",
        b"lpr",
        b"mail",
        b"news",
        b"security",
        b"syslog",
        b"user",
        b"uucp",
    ];
    let one_of = |names: &'static [&'static [u8]]| {
        take_while1(|byte: u8| byte.is_ascii_lowercase()).map_opt(move |name| names.contains(&name).then_some(()))
    };
    let number = take_while(|byte: u8| byte.is_ascii_digit());
    value((), (one_of(&FACILITIES), number, char('.'), one_of(&LEVELS), spaces, not(eof))).parse(input)
}

fn word(input: &[u8]) -> Parsed<'_, &[u8]> {
    take_till1(|byte| byte == b' ').parse(input)
}

fn spaces(input: &[u8]) -> Parsed<'_, &[u8]> {
    take_while1(|byte| byte == b' ').parse(input)
}
