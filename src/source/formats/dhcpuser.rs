//! The DHCPUSER format: `DHCPUSER <address> on <circuit> duration <n> service-type <s> access-type <a> mac <m>`,
//! and then perhaps `user <u>`, `node <n>` and `client-id <c>`.

use super::values::{by_duid, client_id};
use crate::lease::{Action, Fields, MAX_VALUE, MISSING, Mac, Resource};
use crate::source::sink::Logged;
use crate::syslog::{Parsed, Rejection, WORD};
use nom::Parser;
use nom::bytes::complete::{take_till1, take_while};
use nom::character::complete::u32;
use nom::combinator::all_consuming;
use nom::sequence::preceded;

const KEYWORDS: [&str; 5] = ["on", "duration", "service-type", "access-type", "mac"];

/// What follows `DHCPUSER`, if that is the first word of the message.
#[inline]
pub fn body(message: &[u8]) -> Option<&[u8]> {
    message.strip_prefix(WORD).filter(|body| body.first().is_none_or(u8::is_ascii_whitespace))
}

/// The user and the node are left with their `%XX` escapes.
pub fn read(body: &[u8]) -> Result<Logged<'_>, Rejection> {
    let [address, circuit, duration, service, access, after_mac] = values(body)?;
    let resource = Resource::read(address).ok_or(Rejection::Address)?;
    let (_, duration) = all_consuming(u32::<_, ()>).parse(duration).map_err(|_| Rejection::Duration)?;
    for (value, keyword) in [(circuit, KEYWORDS[0]), (service, KEYWORDS[2]), (access, KEYWORDS[3])] {
        if value.len() > MAX_VALUE {
            return Err(Rejection::LongValue(keyword));
        }
    }
    let ([mac, user, node, client], _) = last_words(after_mac);
    let mac =
        (!mac.is_empty() && mac != MISSING.as_bytes()).then(|| Mac::parse(mac).ok_or(Rejection::Mac)).transpose()?;
    for (value, keyword) in [(user, "user"), (node, "node")] {
        if value.len() > 3 * MAX_VALUE {
            return Err(Rejection::LongValue(keyword));
        }
    }
    if client.len() > 3 * MAX_VALUE || client_id(client)? != client {
        return Err(Rejection::Unreadable("client id"));
    }
    let mac = mac.or_else(|| by_duid(client).ok().filter(|_| is_v6(body))?.mac);
    let fields = Fields { circuit, service, access, mac, user, node, client, inside: None };
    Ok(Logged { resource, fields, action: Action::for_seconds(duration) })
}

/// The MAC, the user, the node and the client id, and what follows them.
fn last_words(after_mac: &[u8]) -> ([&[u8]; 4], &[u8]) {
    let named = |name: &[u8], text| match (word, word).parse(text) {
        Ok((rest, (first, value))) if first == name => (rest, value),
        _ => (text, &[][..]),
    };
    let (rest, mac) = word(after_mac)
        .ok()
        .filter(|(_, mac)| !matches!(*mac, b"user" | b"node" | b"client-id"))
        .unwrap_or((after_mac, &[]));
    let (rest, user) = named(b"user", rest);
    let (rest, node) = named(b"node", rest);
    let (rest, client) = named(b"client-id", rest);
    ([mac, user, node, client], rest)
}

/// What a body that cannot be read names, if what follows shows that this itself is not cut.
pub fn resource(body: &[u8]) -> Option<Resource> {
    word(body).ok().filter(|(rest, _)| !rest.is_empty()).and_then(|(_, address)| Resource::read(address))
}

pub fn is_v6(body: &[u8]) -> bool {
    word(body).is_ok_and(|(_, address)| address.contains(&b':') && !address.contains(&b'.'))
}

/// Whether a whole DHCPUSER line is joined to the end of `text`, as after a crash. A subscriber's text that only
/// looks like one has more after it.
pub fn is_joined_to(text: &[u8]) -> bool {
    let last = memchr::memmem::rfind(text, b": DHCPUSER ").and_then(|at| body(&text[at + 2..]));
    last.is_some_and(|body| read(body).is_ok() && values(body).is_ok_and(|[.., end]| last_words(end).1.is_empty()))
}

/// Whether a body that may have been cut can be trusted: only a MAC with all twelve digits shows its end.
pub fn ends_in_whole_mac(body: &[u8]) -> bool {
    let digits = |mac: &[u8]| mac.iter().filter(|byte| byte.is_ascii_hexdigit()).count();
    let is_whole = |([mac, names @ ..], _): ([&[u8]; 4], _)| digits(mac) == 12 && names.concat().is_empty();
    values(body).is_ok_and(|[.., after_mac]| is_whole(last_words(after_mac)))
}

/// The text before, between and after the keywords. Subscribers can choose part of it, so a keyword
/// that comes twice anywhere is never guessed at.
fn values(body: &[u8]) -> Result<[&[u8]; 6], Rejection> {
    let mut values = [&[][..]; 6];
    let (mut found, mut start, mut next_word) = (0, 0, 0);
    let (mut misplaced, mut precedes_name) = (None, false);
    for end in (0..body.len()).filter(|&at| is_blank(body[at])).chain([body.len()]) {
        let text = &body[std::mem::replace(&mut next_word, end + 1)..end];
        let is_name = std::mem::replace(&mut precedes_name, found == 5 && matches!(text, b"user" | b"node"));
        let Some(index) = KEYWORDS.iter().position(|keyword| keyword.as_bytes() == text).filter(|_| !is_name) else {
            continue;
        };
        if index < found || misplaced == Some(index) {
            return Err(Rejection::RepeatedKeyword(KEYWORDS[index]));
        } else if index > found {
            misplaced = misplaced.or(Some(index));
            continue;
        }
        values[found] = body[start..end - text.len()].trim_ascii();
        (found, start) = (found + 1, end);
    }
    if let Some(keyword) = KEYWORDS.get(found).or(misplaced.map(|index| &KEYWORDS[index])) {
        return Err(Rejection::MissingKeyword(keyword));
    }
    values[5] = &body[start..];
    Ok(values)
}

#[inline]
fn word(input: &[u8]) -> Parsed<'_, &[u8]> {
    preceded(take_while(is_blank), take_till1(is_blank)).parse(input)
}

#[inline]
fn is_blank(byte: u8) -> bool {
    matches!(byte, b' ' | b'\t')
}
