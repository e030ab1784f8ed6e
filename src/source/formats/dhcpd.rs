//! ISC dhcpd, for IPv4 and IPv6, and Infoblox's form of it.

use super::format::{Format, Hint, Said, Sayings};
use super::values::{Words, by_duid, by_hardware, client_id, spelled, unhex};
use crate::lease::{Action, FOREVER, Fields, Resource};
use crate::syslog::Rejection;

pub(super) const FORMAT: Format = Format {
    kinds: ["dhcpd", "dhcpd6"],
    markers: &["DHCPACK on ", "DHCPRELEASE of ", "DHCPDECLINE of ", "Reply NA: ", "Reply PD: ", " releases prefix "],
    read,
};

fn read(text: &[u8], out: &mut Sayings) -> Result<(), Rejection> {
    let mut words = Words(text);
    if words.skip("DHCPACK on ") || words.skip("BOOTREPLY on ") {
        grant(words, out)
    } else if words.skip("DHCPRELEASE of ") {
        // A reservation's release ends in "(not found)" too, so only the MAC tells whether it is the holder's.
        end(words, "from ", Action::Release, out)
    } else if words.skip("DHCPDECLINE of ") {
        end(words, "from ", Action::Decline, out)
    } else if words.skip("DHCPEXPIRE on ") || words.skip("RELEASE on ") {
        end(words, "to ", Action::Release, out)
    } else if words.skip("reuse_lease: lease age ") {
        let age = words.seconds()?;
        match words.skip_past("existing lease for ") {
            true => hint(out.resource(&mut words)?, Hint::Repeats(age), out),
            false => Ok(()),
        }
    } else if words.skip("Option 82: received a REQUEST DHCP packet from relay-agent ") {
        relayed(words, out).unwrap_or(Ok(()))
    } else if ["Reply NA: address ", "Reply PD: address ", "Reply TA: address "].iter().any(|it| words.skip(it)) {
        reply(words, out)
    } else if words.skip("Reusing lease for: ") {
        let resource = Resource::read(words.take_while(|byte| byte != b',')).ok_or(Rejection::Address)?;
        words.skip_past(", valid ");
        hint(resource, Hint::Corrects(words.seconds()?), out)
    } else if words.skip("Client ") {
        client(words, out)
    } else {
        Ok(())
    }
}

fn hint(resource: Resource, hint: Hint, out: &mut Sayings) -> Result<(), Rejection> {
    out.say(Said::Hint(resource, Fields::default(), hint))
}

/// `ADDRESS to MAC (NAME) via eth0`, to which Infoblox adds `relay R lease-duration N offered-duration N (RENEW) uid ID`.
fn grant(mut words: Words, out: &mut Sayings) -> Result<(), Rejection> {
    let resource = out.resource(&mut words)?;
    words.expect("to ")?;
    let fields = by_hardware(words.word())?;
    // The client chooses its name, so the rest is found from the right.
    if words.0.starts_with(b"(") {
        words.0 = memchr::memmem::rfind(words.0, b") via ").map_or(&[], |end| &words.0[end + 2..]);
    }
    words.expect("via ")?;
    let (mut duration, mut client) = (None, fields.client.into());
    while !words.0.is_empty() {
        match words.word() {
            // Nothing says which of the two the client got. The longer never calls an address free too soon.
            b"lease-duration" | b"offered-duration" => duration = duration.max(Some(words.seconds()?)),
            b"uid" => (client, words.0) = (client_id(words.word()).unwrap_or(client), &[]),
            _ => {}
        }
    }
    let fields = Fields { client: &client, ..fields };
    match duration {
        Some(duration) => out.event(resource, fields, Action::for_seconds(duration)),
        None => out.say(Said::Untimed(resource, fields)),
    }
}

fn end(mut words: Words, before_mac: &'static str, action: Action, out: &mut Sayings) -> Result<(), Rejection> {
    let resource = out.resource(&mut words)?;
    words.expect(before_mac)?;
    out.event(resource, by_hardware(words.word())?, action)
}

/// `RELAY with a circuit-id of "HEX", a remote-id of "HEX" for ADDRESS (MAC) …`. It grants nothing, so one that is
/// worded otherwise is passed over.
fn relayed(mut words: Words, out: &mut Sayings) -> Option<Result<(), Rejection>> {
    let relay = words.word();
    let mut id = |opening| words.skip(opening).then(|| unhex(words.hex()).map(|bytes| spelled(&bytes))).flatten();
    let (circuit, remote) = (id("with a circuit-id of \"")?, id("\", a remote-id of \"").unwrap_or_default());
    words.skip_past(" for ").then_some(())?;
    let resource = Resource::read(words.word())?;
    let fields = words.skip("(").then(|| by_hardware(words.hex()).ok())??;
    let node = if remote.is_empty() { relay } else { &remote };
    Some(out.say(Said::Hint(resource, Fields { circuit: &circuit, node, ..fields }, Hint::Circuit)))
}

/// `ADDRESS to client with duid DUID iaid = N valid for N seconds`, or `static` in place of the time.
fn reply(mut words: Words, out: &mut Sayings) -> Result<(), Rejection> {
    let resource = out.resource(&mut words)?;
    words.expect("to client with duid ")?;
    let duid = client_id(words.word())?;
    words.expect("iaid = ")?;
    words.word();
    if words.0 == b"static" {
        return out.event(resource, by_duid(&duid)?, Action::Extend(FOREVER));
    }
    words.expect("valid for ")?;
    // Some versions print a lease without end as signed.
    let duration = if words.skip("-1 ") { FOREVER } else { words.seconds()? };
    words.expect("seconds")?;
    out.event(resource, by_duid(&duid)?, Action::for_seconds(duration))
}

/// `DUID releases address ADDRESS`, and the like.
fn client(mut words: Words, out: &mut Sayings) -> Result<(), Rejection> {
    let duid = words.word();
    let action = match () {
        () if words.skip("releases address ") || words.skip("releases prefix ") => Action::Release,
        () if words.skip("reports address ") => Action::Decline,
        () => return Ok(()),
    };
    if words.0.ends_with(b"which is not leased to it.") || words.0.ends_with(b"which is not leased to it") {
        return Ok(());
    }
    let resource = out.resource(&mut words)?;
    out.event(resource, by_duid(&client_id(duid)?)?, action)
}
