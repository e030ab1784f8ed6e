//! The DHCPUSER format: `DHCPUSER <address> on <circuit> duration <n> service-type <s> access-type <a> mac <m>`.

use super::sink::Logged;
use crate::lease::{Action, MAX_VALUE, MISSING, Mac};
use crate::syslog::{BOM, Parsed, Rejection, WORD};
use nom::Parser;
use nom::bytes::complete::{tag, take_till1, take_while};
use nom::character::complete::{digit1, u32};
use nom::combinator::all_consuming;
use nom::sequence::preceded;
use std::net::IpAddr;

const KEYWORDS: [&str; 5] = ["on", "duration", "service-type", "access-type", "mac"];

/// What follows `DHCPUSER`, if that is the first word of the message or of rsyslog's summary of repeats.
#[inline]
pub fn body(message: &[u8]) -> Option<&[u8]> {
    let message = message.trim_ascii_start();
    let mut message = message.strip_prefix(BOM).map_or(message, <[u8]>::trim_ascii_start);
    if let Ok((repeated, _)) = summary(message) {
        message = repeated.strip_suffix(b"]").unwrap_or(repeated).trim_ascii();
    }
    message.strip_prefix(WORD).filter(|body| body.first().is_none_or(u8::is_ascii_whitespace))
}

#[inline]
fn summary(input: &[u8]) -> Parsed<'_, &[u8]> {
    preceded((tag("message repeated "), digit1), tag(" times: [")).parse(input)
}

pub fn read(body: &[u8]) -> Result<Logged<'_>, Rejection> {
    let [address, circuit, duration, service, access, after_mac] = values(body)?;
    let address = parse_address(address).ok_or(Rejection::Address)?;
    let (_, duration) = all_consuming(u32::<_, ()>).parse(duration).map_err(|_| Rejection::Duration)?;
    for (value, keyword) in [(circuit, KEYWORDS[0]), (service, KEYWORDS[2]), (access, KEYWORDS[3])] {
        if value.len() > MAX_VALUE {
            return Err(Rejection::LongValue(keyword));
        }
    }
    let mac = match word(after_mac) {
        Ok((_, mac)) if mac != MISSING.as_bytes() => Some(Mac::parse(mac).ok_or(Rejection::Mac)?),
        _ => None,
    };
    Ok(Logged { address, names: [circuit, service, access], mac, action: Action::for_seconds(duration) })
}

/// The address of a body that cannot be read, if what follows shows that the address itself is not cut.
pub fn address(body: &[u8]) -> Option<IpAddr> {
    word(body).ok().filter(|(rest, _)| !rest.is_empty()).and_then(|(_, address)| parse_address(address))
}

fn parse_address(text: &[u8]) -> Option<IpAddr> {
    Some(str::from_utf8(text).ok()?.parse::<IpAddr>().ok()?.to_canonical())
}

/// Whether a body that may have been cut can be trusted: only a MAC with all twelve digits shows its end.
pub fn ends_in_whole_mac(body: &[u8]) -> bool {
    let digits = |mac: &[u8]| mac.iter().filter(|byte| byte.is_ascii_hexdigit()).count();
    values(body).is_ok_and(|[.., after_mac]| word(after_mac).is_ok_and(|(_, mac)| digits(mac) == 12))
}

/// The text before, between and after the keywords. Subscribers can choose part of it, so a keyword
/// that comes twice anywhere is never guessed at.
fn values(body: &[u8]) -> Result<[&[u8]; 6], Rejection> {
    let mut values = [&[][..]; 6];
    let (mut found, mut start, mut next_word) = (0, 0, 0);
    let mut misplaced = None;
    for end in (0..body.len()).filter(|&at| is_blank(body[at])).chain([body.len()]) {
        let text = &body[std::mem::replace(&mut next_word, end + 1)..end];
        let Some(index) = KEYWORDS.iter().position(|keyword| keyword.as_bytes() == text) else { continue };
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
