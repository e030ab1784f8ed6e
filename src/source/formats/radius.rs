//! What a RADIUS accounting packet says: of which session, when, and what that holds.

use super::format::Sayings;
use super::values::{Words, parse};
use crate::lease::{Action, Fields, Mac, Phase, Ports, Protocol, Record, Resource, SessionId, Word};
use crate::syslog::{self, Rejection};
use crate::time::{DAY, MINUTE, Time};
use ipnet::IpNet;
use std::borrow::Cow;
use std::net::IpAddr;

/// What its sources' names end in.
pub(crate) const RADIUS: &str = "radius";

/// A longer delay or session comes from a NAS whose clock was set meanwhile.
const LONGEST_DELAY: Time = 30 * DAY;
const LONGEST_SESSION: Time = 10 * 365 * DAY;
/// A NAS's own time is believed if it lies no further before the one that follows from the delay. Where the packet has
/// no delay, it may have been sent again for the second length.
const LATE: [Time; 2] = [MINUTE, 5 * MINUTE];
const EARLY: Time = 2;
/// A wider `Framed-IP-Netmask` is a default that many subscribers are sent.
const WIDEST_MASK: u8 = 26;

const NAS: [&str; 3] = ["NAS-IP-Address", "NAS-IPv6-Address", "NAS-Identifier"];
/// Only a service's session has one of these. Its parent says all that is needed.
const OF_A_SERVICE: [&str; 2] = ["ERX-Service-Session", "Cisco-AVPair:parent-session-id"];
const HELD: [&str; 6] = [
    "Framed-IP-Address",
    "Framed-IPv6-Address",
    "Framed-IPv6-Prefix",
    "Delegated-IPv6-Prefix",
    "Framed-Route",
    "Framed-IPv6-Route",
];
/// A block's address, first port and last port.
const BLOCKS: [[&str; 3]; 4] = [
    ["Huawei-NAT-Public-Address", "Huawei-NAT-Start-Port", "Huawei-NAT-End-Port"],
    ["NetElastic-NAT-Public-Address", "NetElastic-NAT-Start-Port", "NetElastic-NAT-End-Port"],
    ["H3C-NAT-IP-Address", "H3C-NAT-Start-Port", "H3C-NAT-End-Port"],
    ["TP-NAT-IP-Address", "TP-NAT-Port-Start", "TP-NAT-Port-End"],
];

/// The attributes that a holder's fields come from. The first that a packet has counts. `Name:key` stands for what
/// follows `key=` in one.
#[derive(Clone, Debug)]
pub struct RadiusSettings {
    pub circuit: Vec<String>,
    pub node: Vec<String>,
    pub mac: Vec<String>,
}

impl RadiusSettings {
    pub const CIRCUIT: [&str; 5] =
        ["ADSL-Agent-Circuit-Id", "Agent-Circuit-Id", "Cisco-AVPair:circuit-id-tag", "Alc-Subsc-ID-Str", "NAS-Port-Id"];
    pub const NODE: [&str; 3] = ["ADSL-Agent-Remote-Id", "Agent-Remote-Id", "Cisco-AVPair:remote-id-tag"];
    pub const MAC: [&str; 5] = [
        "ERX-Dhcp-Mac-Addr",
        "Alc-Client-Hardware-Addr",
        "Huawei-User-Mac",
        "Cisco-AVPair:client-mac-address",
        "Calling-Station-Id",
    ];
}

impl Default for RadiusSettings {
    fn default() -> Self {
        let owned = |names: &[&str]| names.iter().map(|&name| name.into()).collect();
        RadiusSettings { circuit: owned(&Self::CIRCUIT), node: owned(&Self::NODE), mac: owned(&Self::MAC) }
    }
}

pub(crate) struct Packet<'a> {
    pub(super) attributes: Vec<(&'a [u8], Cow<'a, [u8]>)>,
    pub arrival: Time,
    /// The server's, in seconds east of UTC.
    pub(super) offset: Time,
}

/// A block of ports, and whether it is given back.
type Block = (Resource, bool);

impl Packet<'_> {
    fn all(&self, wanted: &str) -> impl Iterator<Item = &[u8]> {
        let (name, key) = wanted.split_once(':').map_or((wanted, None), |(name, key)| (name, Some(key.as_bytes())));
        let named = self.attributes.iter().filter(move |(other, _)| other.eq_ignore_ascii_case(name.as_bytes()));
        let values = named.filter_map(move |(_, value)| match key {
            Some(key) => value.strip_prefix(key)?.strip_prefix(b"="),
            None => Some(&**value),
        });
        values.filter(|value| !value.is_empty())
    }

    fn first(&self, names: &[impl AsRef<str>]) -> Option<&[u8]> {
        names.iter().find_map(|name| self.all(name.as_ref()).next())
    }

    /// Two values would be those of two records that have run together.
    fn only(&self, name: &str) -> Result<Option<&[u8]>, Rejection> {
        let mut values = self.all(name);
        let first = values.next();
        if values.any(|other| Some(other) != first) { Err(Rejection::TornRecord) } else { Ok(first) }
    }

    fn seconds(&self, name: &'static str, most: Time) -> Result<Option<Time>, Rejection> {
        let seconds = self.only(name)?.map(|text| parse::<u32>(text).ok_or(Rejection::Unreadable(name))).transpose()?;
        Ok(seconds.map(Time::from).filter(|&seconds| seconds <= most))
    }

    /// Empty where the packet does not say.
    pub fn nas(&self) -> &[u8] {
        let named = || NAS.iter().flat_map(|name| self.all(name)).filter(|name| !matches!(*name, b"0.0.0.0" | b"::"));
        // Many a NAS calls itself localhost.
        named().find(|name| !name.starts_with(b"127.")).or_else(|| named().next()).unwrap_or_default()
    }

    fn time(&self) -> Result<Time, Rejection> {
        let delay = self.seconds("Acct-Delay-Time", LONGEST_DELAY)?;
        let sent = self.arrival - delay.unwrap_or(0);
        let own = self.first(&["Event-Timestamp"]).and_then(|text| {
            let Some(stamp) = syslog::stamp(text) else { return parse(text) };
            Some(stamp.as_if_utc()? - stamp.offset.map_or(self.offset, Time::from))
        });
        let believed = sent - LATE[usize::from(delay.is_none())]..=sent + EARLY;
        Ok(own.filter(|own| believed.contains(own)).unwrap_or(sent))
    }

    /// Says its events, and returns when they happened.
    pub fn read(&self, settings: &RadiusSettings, out: &mut Sayings) -> Result<Time, Rejection> {
        let time = self.time()?;
        let of_source = |word, out: &mut Sayings| out.event(Resource::SOURCE, Fields::default(), Action::Word(word));
        let phase = match self.only("Acct-Status-Type")? {
            _ if self.first(&OF_A_SERVICE).is_some() => return Ok(time),
            Some(b"Start" | b"1") => Phase::Start,
            Some(b"Interim-Update" | b"Alive" | b"3") => Phase::Update,
            Some(b"Stop" | b"2") => Phase::Stop,
            Some(b"Accounting-On" | b"7") => return of_source(Word::Restart, out).map(|()| time),
            Some(b"Accounting-Off" | b"8") => return of_source(Word::Shutdown, out).map(|()| time),
            Some(other) if other == b"Failed" || other.starts_with(b"Tunnel-") => return Ok(time),
            None if self.first(&["Acct-Session-Time", "Acct-Delay-Time"]).is_none() => return Ok(time),
            _ => return Err(Rejection::Unreadable("Acct-Status-Type")),
        };
        let id = self.only("Acct-Session-Id")?.ok_or(Rejection::Unreadable("Acct-Session-Id"))?;
        let (session, circuit) = (SessionId::of(self.nas(), id), self.first(&settings.circuit).unwrap_or_default());
        let fields = Fields {
            circuit,
            service: self.first(&["Service-Type"]).unwrap_or_default(),
            access: self.first(&["NAS-Port-Type"]).unwrap_or_default(),
            mac: settings.mac.iter().flat_map(|name| self.all(name)).find_map(Mac::parse),
            user: self.only("User-Name")?.unwrap_or_default(),
            node: self.first(&settings.node).unwrap_or(self.nas()),
            ..Fields::default()
        };
        let length = self.seconds("Acct-Session-Time", LONGEST_SESSION)?.filter(|_| phase != Phase::Start);
        let record = Record { phase, session, since: length.map(|length| time - length).filter(|&since| since >= 0) };
        let held = self.held()?;
        held.iter().try_for_each(|&resource| out.event(resource, fields, Action::Record(record)))?;
        let inside = held.iter().find_map(|resource| resource.single().filter(IpAddr::is_ipv4));
        for (block, is_given_back) in self.blocks().ok_or(Rejection::Unreadable("block of ports"))? {
            // A block may be younger than its session.
            let action = if is_given_back { Action::Release } else { Action::Record(Record { since: None, ..record }) };
            out.event(block, Fields { inside, service: &[], access: &[], ..fields }, action)?;
        }
        let word = match phase {
            // It may hold more than its last record shows.
            Phase::Stop => Word::Stop(session),
            Phase::Start if inside.is_none() => Word::Start(session),
            _ => return Ok(time),
        };
        out.event(Resource::Name(session.0), Fields { user: fields.user, ..Fields::default() }, Action::Word(word))?;
        Ok(time)
    }

    fn held(&self) -> Result<Vec<Resource>, Rejection> {
        let mut held = Vec::new();
        for (name, value) in HELD.iter().flat_map(|name| self.all(name).map(move |value| (name, value))) {
            let mut words = Words(value);
            let first = words.word();
            match Resource::read(first) {
                // A route without a length has that of its class, or a mask after it.
                Some(Resource::Address(address)) if name.ends_with("Route") && !first.contains(&b'/') => {
                    let net = parse(words.word()).and_then(|mask| IpNet::with_netmask(address, mask).ok());
                    held.extend(net.and_then(Resource::prefix));
                }
                Some(resource) => held.push(resource),
                // A default route is nobody's.
                None if name.ends_with("Route") || parse::<IpNet>(first).is_some() => {}
                None => return Err(Rejection::Address),
            }
        }
        // On a shared link the mask is that of the link. Over PPP, a narrow one routes the subnet.
        if let (Some(b"PPP"), Some(&Resource::Address(address))) = (self.first(&["Framed-Protocol"]), held.first()) {
            let net =
                self.first(&["Framed-IP-Netmask"]).and_then(|mask| IpNet::with_netmask(address, parse(mask)?).ok());
            held.extend(net.filter(|net| (WIDEST_MASK..32).contains(&net.prefix_len())).and_then(Resource::prefix));
        }
        held.retain(|resource| resource.net().is_some_and(|net| Resource::can_be_held(net.addr())));
        Ok(held)
    }

    /// `None` where one cannot be read.
    fn blocks(&self) -> Option<Vec<Block>> {
        let block = |address: &[u8], first: &[u8], last: &[u8], protocol| {
            Some(Resource::Block(parse(address)?, Ports::new(parse(first)?, parse(last)?, protocol)?))
        };
        let mut blocks = Vec::new();
        for [address, first, last] in BLOCKS.iter().filter(|[_, first, _]| self.all(first).next().is_some()) {
            let (mut addresses, mut lasts, mut current) = (self.all(address), self.all(last), None);
            for first in self.all(first) {
                current = addresses.next().or(current);
                blocks.push((block(current?, first, lasts.next()?, None)?, false));
            }
        }
        // `ADDRESS FIRST-LAST, FIRST-LAST router NAME …`
        for text in self.all("Alc-Nat-Port-Range") {
            let mut words = text.split(|byte| b" ,".contains(byte)).filter(|word| !word.is_empty());
            let (address, count) = (words.next()?, blocks.len());
            for range in words.take_while(|word| word[0].is_ascii_digit()) {
                let (first, last) = range.split_at(range.iter().position(|&byte| byte == b'-')?);
                blocks.push((block(address, first, &last[1..], None)?, false));
            }
            (blocks.len() > count).then_some(())?;
        }
        for group in self.port_range_groups() {
            let part = |wanted: &[u8]| group.iter().find(|(name, _)| *name == wanted).map(|(_, value)| *value);
            let protocol = match part(b"Type") {
                Some(b"3") => Some(Protocol::Tcp),
                Some(b"4") => Some(Protocol::Udp),
                Some(b"5") => Some(Protocol::Icmp),
                _ => None,
            };
            let is_given_back = match part(b"Alloc")? {
                b"Allocation" | b"1" => false,
                b"Deallocation" | b"2" => true,
                _ => return None,
            };
            match (part(b"Range-Start"), part(b"Range-End")) {
                (Some(first), Some(last)) => {
                    blocks.push((block(part(b"Ext-IPv4-Addr")?, first, last, protocol)?, is_given_back))
                }
                _ => return None,
            }
        }
        blocks.retain(|(block, _)| block.net().is_some_and(|net| Resource::can_be_held(net.addr())));
        Some(blocks)
    }

    /// The groups of RFC 8045 are written flat, so a new one begins where a part comes round again.
    fn port_range_groups(&self) -> Vec<Vec<(&[u8], &[u8])>> {
        let mut groups: Vec<Vec<(&[u8], &[u8])>> = Vec::new();
        for (name, value) in &self.attributes {
            let Some(name) = name.strip_prefix(b"IP-Port-Range-") else { continue };
            match groups.last_mut().filter(|group| group.iter().all(|(other, _)| *other != name)) {
                Some(group) => group.push((name, value)),
                None => groups.push(vec![(name, value)]),
            }
        }
        groups
    }
}
