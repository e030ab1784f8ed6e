//! The message: `DHCPUSER <address> on <circuit> duration <n> service-type <s> access-type <a> mac <m>`.

use super::Rejection;
use super::header::{BOM, WORD};
use super::stamp::Parsed;
use crate::lease::{Holder, MAX_VALUE, MISSING, Mac};
use nom::Parser;
use nom::bytes::complete::{tag, take_till1, take_while};
use nom::character::complete::{digit1, u32};
use nom::combinator::all_consuming;
use nom::sequence::preceded;
use std::net::IpAddr;

const KEYWORDS: [&str; 5] = ["on", "duration", "service-type", "access-type", "mac"];

/// What a DHCPUSER message says. Renewals repeat it byte for byte.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Grant {
    pub address: IpAddr,
    pub holder: Holder,
    pub duration: u32,
}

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

/// A body's values, as they were logged.
#[derive(Clone, Debug)]
pub struct Fields<Name> {
    pub address: IpAddr,
    /// Circuit, service type and access type.
    pub names: [Name; 3],
    pub duration: u32,
    pub mac: Option<Mac>,
}

impl<Name> Fields<Name> {
    pub fn map<T>(self, change: impl FnMut(Name) -> T) -> Fields<T> {
        Fields { address: self.address, names: self.names.map(change), duration: self.duration, mac: self.mac }
    }
}

impl Fields<&[u8]> {
    /// A circuit among `no_circuit` counts as missing.
    pub fn grant(&self, no_circuit: &[String]) -> Grant {
        let Fields { address, names: [circuit, service, access], duration, mac } = *self;
        let circuit = if no_circuit.iter().any(|name| name.as_bytes() == circuit) { b"" } else { circuit };
        Grant { address, holder: Holder::new(circuit, service, access, mac), duration }
    }
}

pub fn fields(body: &[u8]) -> Result<Fields<&[u8]>, Rejection> {
    let [address, circuit, duration, service, access, after_mac] = values(body)?;
    let address = str::from_utf8(address).ok().and_then(|text| text.parse::<IpAddr>().ok());
    let address = address.ok_or(Rejection::Address)?.to_canonical();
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
    Ok(Fields { address, names: [circuit, service, access], duration, mac })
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
        let Some(place) = KEYWORDS.iter().position(|keyword| keyword.as_bytes() == text) else { continue };
        if place < found || misplaced == Some(place) {
            return Err(Rejection::RepeatedKeyword(KEYWORDS[place]));
        } else if place > found {
            misplaced = misplaced.or(Some(place));
            continue;
        }
        values[found] = body[start..end - text.len()].trim_ascii();
        (found, start) = (found + 1, end);
    }
    if let Some(keyword) = KEYWORDS.get(found).or(misplaced.map(|place| &KEYWORDS[place])) {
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
