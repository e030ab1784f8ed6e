//! FreeRADIUS's `detail` files. A record is a line with the local time, indented attributes, and an empty line.

use super::radius::Packet;
use super::values::{parse, spelled, unhex};
use crate::input::records;
use crate::syslog::{self, Rejection};
use crate::time::Time;
use std::borrow::Cow;

/// One record.
pub(crate) struct Detail<'a> {
    pub bytes: usize,
    pub lines: u32,
    /// Whether the start of another's first line stands before its own.
    pub follows_cut: bool,
    pub packet: Result<Packet<'a>, Rejection>,
}

impl<'a> Detail<'a> {
    /// The record at the start of `text`, or what is left of one that has lost its first line.
    pub fn at(text: &'a [u8]) -> Option<Detail<'a>> {
        let mut lines = text.split_inclusive(|&byte| byte == b'\n').peekable();
        let first = lines.next()?;
        let goes_on = |next: &&[u8]| records::is_indented(next) || records::is_header(next);
        let header = records::header_at_end(first).filter(|_| lines.peek().is_none_or(goes_on));
        let mut attributes = Vec::with_capacity(32);
        if header.is_none() {
            attributes.push(attribute(first).filter(|_| records::is_indented(first))?);
        }
        let (mut bytes, mut count, mut is_torn) = (first.len(), 1, header.is_none());
        // A writer that was killed within a line leaves the next record's first line joined to it.
        while let Some(line) =
            lines.next_if(|line| records::is_indented(line) && records::header_at_end(line).is_none())
        {
            (bytes, count) = (bytes + line.len(), count + 1);
            let found = attribute(line);
            is_torn |= found.is_none();
            attributes.extend(found);
        }
        if let Some(empty) = lines.next_if(|line| line.trim_ascii().is_empty()) {
            (bytes, count) = (bytes + empty.len(), count + 1);
        }
        let arrival = attributes.iter().rev().find(|(name, _)| matches!(*name, b"Timestamp" | b"Donestamp"));
        // With fewer digits, it is cut.
        let arrival = arrival.filter(|(_, value)| value.len() == 10).and_then(|(_, value)| parse::<Time>(value));
        let local = header.and_then(syslog::stamp).and_then(|stamp| stamp.as_if_utc());
        let packet = match (arrival, local) {
            (Some(arrival), Some(local)) if !is_torn && is_offset(local - arrival) => {
                Ok(Packet { attributes, arrival, offset: (local - arrival + 450).div_euclid(900) * 900 })
            }
            (Some(_), Some(_)) if !is_torn => Err(Rejection::Unreadable("record's time, as its two stamps differ,")),
            // Other programs indent their settings too.
            _ if header.is_none()
                && arrival.is_none()
                && !attributes.iter().any(|(name, _)| name.starts_with(b"Acct-")) =>
            {
                return None;
            }
            _ => Err(Rejection::TornRecord),
        };
        let follows_cut = !records::is_indented(first) && !records::is_header(first);
        Some(Detail { bytes, lines: count, follows_cut, packet })
    }
}

/// The first line is written a moment after the packet has come.
fn is_offset(seconds: Time) -> bool {
    seconds.abs() <= 15 * 3600 && (seconds + 60).rem_euclid(900) <= 120
}

/// `Name = value`, with the value as the bytes that it stands for.
fn attribute(line: &[u8]) -> Option<(&[u8], Cow<'_, [u8]>)> {
    let line = line.trim_ascii();
    let (name, value) = line.split_at(memchr::memchr(b' ', line)?);
    let value = value.strip_prefix(b" = ").or_else(|| value.strip_prefix(b" += "))?;
    let value = match value {
        [b'"', inside @ .., b'"'] => unescaped(inside)?,
        [b'"', ..] => return None,
        [b'0', b'x', hex @ ..] => spelled(&unhex(hex)?).into(),
        _ => value.into(),
    };
    // A tag, as in `ERX-Service-Session:1`, groups attributes and is no part of the name.
    let name = name.split(|&byte| byte == b':').next()?;
    name.iter().all(|byte| byte.is_ascii_alphanumeric() || b"-_./".contains(byte)).then_some((name, value))
}

fn unescaped(text: &[u8]) -> Option<Cow<'_, [u8]>> {
    if memchr::memchr2(b'\\', b'"', text).is_none() {
        return Some(text.into());
    }
    let (mut bytes, mut rest) = (Vec::new(), text);
    while !rest.is_empty() {
        let (byte, length) = match *rest {
            [b'\\', a @ b'0'..=b'3', b @ b'0'..=b'7', c @ b'0'..=b'7', ..] => {
                ((a - b'0') << 6 | (b - b'0') << 3 | (c - b'0'), 4)
            }
            [b'\\', b'n', ..] => (b'\n', 2),
            [b'\\', b'r', ..] => (b'\r', 2),
            [b'\\', b't', ..] => (b'\t', 2),
            [b'\\', other, ..] => (other, 2),
            [b'\\' | b'"', ..] | [] => return None,
            [other, ..] => (other, 1),
        };
        bytes.push(byte);
        rest = &rest[length..];
    }
    Some(bytes.into())
}
