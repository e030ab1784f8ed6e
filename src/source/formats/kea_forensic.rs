//! Kea's forensic log, in its default wording.

use super::format::{Format, Sayings};
use super::values::{Words, by_duid, client_id, is_text, parse, spelled, unhex};
use crate::lease::{Action, FOREVER, Fields, Mac};
use crate::syslog::Rejection;

pub(super) const FORMAT: Format = Format {
    kinds: ["kea-forensic", "kea-forensic6"],
    markers: &[" has been assigned for ", " has been renewed for ", " has been released from a device"],
    read,
};

fn read(text: &[u8], out: &mut Sayings) -> Result<(), Rejection> {
    let mut words = Words(text);
    if !(words.skip("Address:") || words.skip("Prefix:")) || !{ words }.skip_past(" has been ") {
        return Ok(());
    }
    words.skip(" ");
    let resource = out.resource(&mut words)?;
    words.expect("has been ")?;
    let action = match words.word() {
        b"assigned" | b"renewed" => Action::for_seconds(duration(&mut words)?),
        b"released" => words.expect("from ").map(|()| Action::Release)?,
        _ => return Err(Rejection::MissingKeyword("assigned")),
    };
    words.expect("a device with ")?;
    if words.skip("DUID: ") {
        let duid = words.hex();
        skip_text(&mut words, &unhex(duid).unwrap_or_default());
        let duid = client_id(duid)?;
        let relay = relay(&mut words)?;
        // A relay's own number for its interface is the same for all its clients, and is not text.
        let circuit = id_after("interface-id: ", words).filter(|id| is_text(id)).unwrap_or_default();
        let remote = id_after("remote-id: ", words).map(|id| spelled(&id));
        let node = if circuit.is_empty() { &[] } else { remote.as_deref().unwrap_or(relay) };
        return out.event(resource, Fields { circuit: &circuit, node, ..by_duid(&duid)? }, action);
    }
    words.expect("hardware address: ")?;
    let is_ethernet = words.word() == b"hwtype=1";
    let address = words.hex();
    let mac = Mac::parse(address);
    if mac.is_none() && is_ethernet && !address.is_empty() {
        return Err(Rejection::Mac);
    }
    let client = if words.skip(", client-id: ") { words.hex() } else { &[] };
    skip_text(&mut words, &unhex(client).unwrap_or_default());
    let client = client_id(client)?;
    let relay = relay(&mut words)?;
    let [circuit, remote] = ["circuit-id: ", "remote-id: "].map(|name| id_after(name, words).map(|id| spelled(&id)));
    let node = remote.as_deref().unwrap_or(if circuit.is_some() { relay } else { &[] });
    let circuit = circuit.as_deref().unwrap_or_default();
    out.event(resource, Fields { circuit, node, mac, client: &client, ..Fields::default() }, action)
}

/// `for 1 days 2 hrs 0 mins 0 secs to `
fn duration(words: &mut Words) -> Result<u32, Rejection> {
    words.expect("for ")?;
    if words.skip("infinite duration to ") {
        return Ok(FOREVER);
    }
    let mut sum = 0u32;
    while !words.skip("to ") {
        let count: u32 = parse(words.word()).ok_or(Rejection::Duration)?;
        let unit = match words.word() {
            b"days" | b"day" => 86400,
            b"hrs" | b"hr" => 3600,
            b"mins" | b"min" => 60,
            b"secs" | b"sec" => 1,
            _ => return Err(Rejection::Duration),
        };
        sum = count.checked_mul(unit).and_then(|more| more.checked_add(sum)).ok_or(Rejection::Duration)?;
    }
    Ok(sum)
}

/// The relay's address or, in IPv6, its link's. Without one, nothing is left of the `words`.
fn relay<'a>(words: &mut Words<'a>) -> Result<&'a [u8], Rejection> {
    if has_second_line(*words) {
        return Err(Rejection::Joined);
    } else if !words.skip_past(" connected via relay at address: ") {
        words.0 = &[];
    }
    let address = words.take_while(|byte| !matches!(byte, b' ' | b','));
    Ok(if words.skip(" for client on link address: ") { words.take_while(|byte| byte != b',') } else { address })
}

/// Whether one is joined on, whose circuit would pass for this one's. The text of an id does not count.
fn has_second_line(mut words: Words) -> bool {
    loop {
        let before = words.0;
        let has_id = words.skip_past("-id: ");
        let between = &before[..before.len() - if has_id { words.0.len() } else { 0 }];
        let is_found = Words(between).skip_past(" has been ");
        if is_found || !has_id {
            return is_found;
        }
        let id = unhex(words.hex()).unwrap_or_default();
        skip_text(&mut words, &id);
    }
}

/// The bytes of the id with this `name`. Each id is hex, and then perhaps the same bytes as text in brackets. That
/// text comes from outside, and so is stepped over by its length.
fn id_after(name: &str, mut words: Words) -> Option<Vec<u8>> {
    loop {
        let before = words.0;
        words.skip_past("-id: ").then_some(())?;
        let is_wanted = before[..before.len() - words.0.len()].ends_with(name.as_bytes());
        let id = unhex(words.hex())?;
        if is_wanted {
            return Some(id).filter(|id| !id.is_empty());
        }
        skip_text(&mut words, &id);
    }
}

fn skip_text(words: &mut Words, id: &[u8]) {
    let rest = words.0.strip_prefix(b" (").and_then(|rest| rest.strip_prefix(id)?.strip_prefix(b")"));
    words.0 = rest.unwrap_or(words.0);
}
