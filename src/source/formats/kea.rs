//! Kea's log, from 1.6 to 3. Its pattern can be changed, so a line is known by its message id.

use super::format::{Format, Sayings};
use super::values::{Words, by_duid, client_id};
use crate::lease::{Action, FOREVER, Fields, Mac};
use crate::syslog::Rejection;
use std::borrow::Cow;

pub(super) const FORMAT: Format = Format {
    kinds: ["kea", "kea6"],
    markers: &["_LEASE_ALLOC ", "_LEASE_RENEW ", "_LEASE_REUSE ", " was released properly", "_DECLINE_LEASE "],
    read,
};

/// So many words of the pattern may stand before the message id.
const MOST_WORDS_BEFORE: usize = 8;

enum Kind {
    Allocation,
    Renewal,
    Reuse,
    Release,
}

fn read(text: &[u8], out: &mut Sayings) -> Result<(), Rejection> {
    let Some((id, mut words)) = message_id(Words(text)) else { return Ok(()) };
    // Kea's own file has one time in each line. A second is that of a line which is joined to a cut one.
    let is_clock = |word: &[u8]| matches!(word, [_, _, b':', _, _, b':', ..]);
    if !out.is_wrapped && text[..text.len() - words.0.len()].split(|&byte| byte == b' ').any(is_clock) {
        return Err(Rejection::Joined);
    }
    let kind = match id.strip_prefix(b"PD_").unwrap_or(id) {
        b"LEASE_ALLOC" => Kind::Allocation,
        b"LEASE_RENEW" => Kind::Renewal,
        b"LEASE_REUSE" => Kind::Reuse,
        b"RELEASE" | b"RELEASE_NA" | b"RELEASE_PD" => Kind::Release,
        b"DECLINE_LEASE" => return decline(words, out),
        _ => return Ok(()),
    };
    let label = Label::read(&mut words)?;
    transaction(&mut words)?;
    ["lease ", "binding ", "for ", "address ", "prefix "].iter().for_each(|word| _ = words.skip(word));
    let resource = out.resource(&mut words)?;
    let fields = label.fields()?;
    let verb = if let Kind::Release = kind { "was released" } else { "has been " };
    if !words.skip_past(verb) {
        return Err(Rejection::MissingKeyword(verb.trim()));
    }
    let duration = match (words.word(), words.skip("for ")) {
        (b"allocated" | b"reused", true) if words.skip("infinity") => Some(FOREVER),
        (b"allocated" | b"reused", true) => Some(words.seconds().and_then(|it| words.expect("seconds").map(|()| it))?),
        (b"allocated" | b"", false) => None,
        _ => return Err(Rejection::Duration),
    };
    let action = match (kind, duration) {
        (Kind::Release, _) => Action::Release,
        (Kind::Reuse, left) => Action::Reuse(left.ok_or(Rejection::Duration)?.max(1)),
        (_, Some(duration)) => Action::for_seconds(duration),
        (Kind::Renewal, None) => Action::Extend(FOREVER),
        (Kind::Allocation, None) => return Err(Rejection::Duration),
    };
    out.event(resource, fields, action)
}

/// What is left of the label. Any other text would be that of a second line, with another's address.
fn transaction(words: &mut Words) -> Result<(), Rejection> {
    if words.skip(", [") {
        words.take_while(|byte| !matches!(byte, b'[' | b']'));
        words.expect("]")?;
    }
    words.expect(", tid=0x")?;
    words.take_while(|byte| byte.is_ascii_hexdigit());
    words.skip(" (malformed client-id)");
    words.expect(": ")
}

/// What follows `DHCP4_` or `DHCP6_`, if no more than a time, a level and a logger stand before it.
#[inline]
fn message_id(mut words: Words<'_>) -> Option<(&[u8], Words<'_>)> {
    for _ in 0..MOST_WORDS_BEFORE {
        if words.skip("DHCP4_") || words.skip("DHCP6_") {
            return Some((words.word(), words));
        }
        match words.word() {
            [] | [b'0'..=b'9' | b'[', ..] | [b'k', b'e', b'a', ..] | b"INFO" | b"WARN" | b"DEBUG" => {}
            _ => break,
        }
    }
    None
}

/// `Received DHCPDECLINE for addr ADDRESS from client LABEL.`, or `Client LABEL sent DECLINE for address ADDRESS and …`.
fn decline(mut words: Words, out: &mut Sayings) -> Result<(), Rejection> {
    let (resource, label) = if words.skip("Client ") {
        let label = Label::read(&mut words)?;
        words.skip_past(" for address ");
        (out.resource(&mut words)?, label)
    } else {
        words.expect("Received DHCPDECLINE for addr ")?;
        let resource = out.resource(&mut words)?;
        words.expect("from client ")?;
        (resource, Label::read(&mut words)?)
    };
    out.event(resource, label.fields()?, Action::Decline)
}

/// `[hwtype=1 MAC], cid=[ID]` or `duid=[DUID]`. The MAC that may follow a DUID can be the last holder's.
enum Label<'a> {
    V4(Option<Mac>, Cow<'a, [u8]>),
    V6(Cow<'a, [u8]>),
}

impl<'a> Label<'a> {
    fn read(words: &mut Words<'a>) -> Result<Self, Rejection> {
        let id = |words: &mut Words<'a>| {
            let id = if words.skip("no info") { &[][..] } else { words.hex() };
            words.expect("]").and_then(|()| client_id(id))
        };
        if words.skip("duid=[") {
            return Ok(Label::V6(id(words)?));
        }
        words.expect("[")?;
        let is_ethernet = words.take_while(|byte| !matches!(byte, b' ' | b']')) == b"hwtype=1";
        let address = words.take_while(|byte| byte != b']').trim_ascii();
        let mac = Mac::parse(address);
        if mac.is_none() && is_ethernet && !address.is_empty() {
            return Err(Rejection::Mac);
        }
        words.expect("], cid=[")?;
        Ok(Label::V4(mac, id(words)?))
    }

    fn fields(&self) -> Result<Fields<'_>, Rejection> {
        match self {
            Label::V4(mac, client) => Ok(Fields { mac: *mac, client, ..Fields::default() }),
            Label::V6(duid) => by_duid(duid),
        }
    }
}
