//! dnsmasq, for IPv4 and IPv6.

use super::format::{Format, Hint, Said, Sayings, name_of};
use super::values::{Words, by_duid, by_hardware, client_id};
use crate::lease::{Action, Fields, Resource};
use crate::syslog::Rejection;

pub(super) const FORMAT: Format = Format {
    kinds: ["dnsmasq", "dnsmasq6"],
    markers: &["DHCPACK(", "DHCPRELEASE(", "DHCPDECLINE(", "DHCPREPLY("],
    read,
};

fn read(text: &[u8], out: &mut Sayings) -> Result<(), Rejection> {
    let mut words = Words(text);
    // `log-dhcp` puts the transaction id first.
    if !words.take_while(|byte| byte.is_ascii_digit()).is_empty() {
        words.skip(" ");
    }
    let kind = words.take_while(|byte| byte.is_ascii_uppercase());
    if !(kind.starts_with(b"DHCP") || kind == b"BOOTP") || !words.skip("(") {
        return Ok(());
    } else if !words.word().ends_with(b")") {
        return Err(Rejection::Unreadable("interface"));
    }
    let mut after_first = words;
    let first = after_first.word();
    let is_v4 = first.contains(&b'.');
    let hint = match (kind, is_v4) {
        (b"DHCPINFORM", true) => {
            let resource = out.resource(&mut words)?;
            return out.say(Said::Hint(resource, Fields::default(), Hint::AsksForNoLease));
        }
        (b"DHCPACK", _) | (b"BOOTP" | b"DHCPRELEASE" | b"DHCPDECLINE", true) => return v4(kind, words, out),
        // A reply without an address begins with the DUID.
        (b"DHCPREPLY", _) if Resource::read(first).is_none() && client_id(first).is_ok() => return Ok(()),
        (b"DHCPREPLY", _) => {
            let resource = out.resource(&mut words)?;
            let duid = words.word();
            // A host name is one word, and a refusal has more.
            return match words.0.contains(&b' ') || !duid.contains(&b':') {
                true => Ok(()),
                false => out.say(Said::Untimed(resource, by_duid(&client_id(duid)?)?)),
            };
        }
        (b"DHCPRELEASE" | b"DHCPDECLINE", false) => return out.release_all(by_duid(&client_id(first)?)?, None),
        (b"DHCPCONFIRM", false) => Hint::AsksForNoLease,
        (b"DHCPSOLICIT" | b"DHCPREQUEST" | b"DHCPRENEW" | b"DHCPREBIND", false) => Hint::AsksForLease,
        _ => return Ok(()),
    };
    let name = client_id(first).ok().and_then(|duid| name_of(by_duid(&duid).ok()?));
    name.map_or(Ok(()), |name| out.say(Said::Hint(name, Fields::default(), hint)))
}

/// `ADDRESS MAC NAME`
fn v4(kind: &[u8], mut words: Words, out: &mut Sayings) -> Result<(), Rejection> {
    let resource = out.resource(&mut words)?;
    let fields = by_hardware(words.word())?;
    match kind {
        b"DHCPRELEASE" if words.0 == b"unknown lease" => Ok(()),
        b"DHCPRELEASE" => out.event(resource, fields, Action::Release),
        b"DHCPDECLINE" => out.event(resource, fields, Action::Decline),
        // A refusal has words in place of the name.
        b"BOOTP" if words.0.contains(&b' ') => Ok(()),
        _ => out.say(Said::Untimed(resource, fields)),
    }
}
