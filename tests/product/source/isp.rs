//! A dual-stack ISP with CGNAT. Some homes have RADIUS sessions on two NASes, which give out the same inside addresses.
//! The others get theirs from Kea, and their ports from a Juniper.

use super::truth::{PORTS, Stay, Thing, Truth, mac};
use crate::support::model::utc;
use fastrand::Rng;
use std::net::{Ipv4Addr, Ipv6Addr};
use std::ops::Range;

pub const HOUR: i64 = 3600;
const INTERIM: i64 = 600;
const LEASE: i64 = 1800;

/// A line or a record.
#[derive(Clone)]
pub struct Entry {
    pub time: i64,
    pub text: String,
    /// What its loss could give wrong answers about.
    pub things: Vec<Thing>,
}

/// Things, each with the time at which it was last given back.
struct Pool(Vec<(Thing, i64)>);

impl Pool {
    fn of(count: usize, thing: impl Fn(usize) -> Thing) -> Pool {
        Pool(Vec::from_iter((0..count).map(|number| (thing(number), 0))))
    }

    fn addresses(net: u8, count: usize) -> Pool {
        Pool::of(count, |number| Thing::Address(Ipv4Addr::new(100, 64, net, 1 + number as u8)))
    }

    fn prefixes(net: u16, count: usize) -> Pool {
        Pool::of(count, |number| {
            Thing::Prefix(Ipv6Addr::new(0x2001, 0xdb8, net << 8, (number as u16) << 8, 0, 0, 0, 0))
        })
    }

    fn blocks([a, b, c, d]: [u8; 4], count: usize) -> Pool {
        let block =
            |it: usize| Thing::Block(Ipv4Addr::new(a, b, c, d + (it / 30) as u8), 1024 + it as u16 % 30 * PORTS);
        Pool::of(count, block)
    }

    /// Any that is free from `from` on, if one is.
    fn take(&mut self, from: i64, to: i64, rng: &mut Rng) -> Option<Thing> {
        let (thing, until) = rng.choice(Vec::from_iter(self.0.iter_mut().filter(|(_, until)| *until < from)))?;
        *until = to;
        Some(*thing)
    }
}

/// When each of some homes is online, in order of start. A tenth come straight back.
fn visits(homes: Range<usize>, times: &Range<i64>, rng: &mut Rng) -> Vec<Stay> {
    let mut visits = Vec::new();
    for home in homes {
        let mut from = times.start + rng.i64(0..INTERIM);
        while from < times.end {
            let to = from + rng.i64(120..2 * HOUR);
            visits.push(Stay { home, from, to });
            from = to + if rng.u8(..10) == 0 { rng.i64(1..10) } else { rng.i64(10..1200) };
        }
    }
    visits.sort_by_key(|visit| visit.from);
    visits
}

fn in_order(mut entries: Vec<Entry>, times: &Range<i64>) -> Vec<Entry> {
    entries.retain(|entry| entry.time < times.end);
    entries.sort_by_key(|entry| entry.time);
    entries
}

fn shown(thing: Thing) -> String {
    match thing {
        Thing::Address(address) => address.to_string(),
        Thing::Prefix(first) => format!("{first}/56"),
        Thing::Block(address, first) => format!("{address}:{first}-{}", first + PORTS - 1),
    }
}

pub fn port_range(block: Thing, is_given: bool) -> String {
    let Thing::Block(address, first) = block else { unreachable!() };
    format!(
        "IP-Port-Range-Type = 2\nIP-Port-Range-Alloc = {}\nIP-Port-Range-Range-Start = {first}\n\
         IP-Port-Range-Range-End = {}\nIP-Port-Range-Ext-IPv4-Addr = {address}\n",
        if is_given { "Allocation" } else { "Deallocation" },
        first + PORTS - 1
    )
}

/// The accounting packets of NAS 1 or 2, with an attribute on each line. The first repeats a session's blocks in each
/// packet, and the second names a block only when it comes or goes within the session.
pub fn sessions(nas: u8, homes: Range<usize>, times: &Range<i64>, truth: &mut Truth, rng: &mut Rng) -> Vec<Entry> {
    let (count, mut packets) = (homes.len() + 3, Vec::new());
    let (mut insides, mut prefixes) = (Pool::addresses(0, count), Pool::prefixes(nas.into(), count));
    let mut blocks = Pool::blocks([203, 0, 113, 10 * nas], count * 3 / 2);
    for (id, visit @ Stay { home, from, to }) in visits(homes, times, rng).into_iter().enumerate() {
        let [inside, prefix] = [&mut insides, &mut prefixes].map(|pool| pool.take(from, to, rng).unwrap());
        let more = Stay { from: rng.i64(from + 1..to - 60), ..visit };
        let more = Stay { to: rng.i64(more.from + 1..to), ..more };
        let own = [Some(visit), (rng.u8(..3) == 0).then_some(more)].into_iter().flatten();
        let own = Vec::from_iter(own.filter_map(|stay| Some((blocks.take(stay.from, stay.to, rng)?, stay))));
        own.iter().chain([&(prefix, visit)]).for_each(|&(thing, stay)| truth.add(thing, stay));
        let changes = own.iter().flat_map(|(_, stay)| [stay.from, stay.to]);
        for time in
            std::collections::BTreeSet::from_iter((from..to).step_by(INTERIM as usize).chain(changes).chain([to]))
        {
            let status = match time {
                _ if time == from => "Start".into(),
                _ if time == to => format!("Stop\nAcct-Session-Time = {}", to - from),
                _ => format!("Interim-Update\nAcct-Session-Time = {}", time - from),
            };
            let ranges = own.iter().filter_map(|&(block, stay)| match time {
                _ if time == stay.to => (nas == 1 || time < to).then(|| port_range(block, false)),
                _ if time == stay.from || (nas == 1 && (stay.from..stay.to).contains(&time)) => {
                    Some(port_range(block, true))
                }
                _ => None,
            });
            let text = format!(
                "NAS-IP-Address = 127.0.0.{nas}\nAcct-Status-Type = {status}\nAcct-Session-Id = \"{id:X}\"\n\
                 User-Name = \"home{home}\"\nCalling-Station-Id = \"{}\"\nNAS-Port-Id = \"port{}\"\n\
                 Framed-IP-Address = {}\nDelegated-IPv6-Prefix = {}\n{}",
                mac(home),
                home % (count - 3),
                shown(inside),
                shown(prefix),
                String::from_iter(ranges)
            );
            packets.push(Entry { time, text, things: own.iter().map(|it| it.0).chain([prefix]).collect() });
        }
    }
    in_order(packets, times)
}

/// As FreeRADIUS writes a packet that arrives at once.
pub fn record(packet: Entry) -> Entry {
    let header = jiff::Timestamp::from_second(packet.time).unwrap().strftime("%a %b %e %T %Y");
    let attributes = String::from_iter(packet.text.lines().map(|line| format!("\t{line}\n")));
    Entry { text: format!("{header}\n{attributes}\tTimestamp = {}\n\n", packet.time), ..packet }
}

/// Kea's log and the NAT's. A home that leaves without a release has its leases until they run out. Now and then its
/// block outlasts them, and is then of whoever has the inside address.
pub fn leases(homes: Range<usize>, times: &Range<i64>, truth: &mut Truth, rng: &mut Rng) -> [Vec<Entry>; 2] {
    let (count, mut dhcp, mut nat, mut inner) = (homes.len() * 2, Vec::new(), Vec::new(), Truth::default());
    let (mut insides, mut prefixes) = (Pool::addresses(9, count), Pool::prefixes(9, count));
    let (mut blocks, mut given) = (Pool::blocks([198, 51, 100, 1], count), Vec::new());
    for Stay { home, from, to: left } in visits(homes, times, rng) {
        let (grants, releases) = (Vec::from_iter((from..left).step_by(LEASE as usize / 2)), rng.bool());
        let stay = Stay { home, from, to: if releases { left } else { grants[grants.len() - 1] + LEASE } };
        let [inside, prefix] = [&mut insides, &mut prefixes].map(|pool| pool.take(from, stay.to, rng).unwrap());
        inner.add(inside, stay);
        truth.add(prefix, stay);
        let (mut things, mut start) = (vec![prefix], from + rng.i64(1..30));
        while start < left - 30 {
            let lingers = if rng.u8(..20) == 0 { 300 } else { 0 };
            let end = (start + rng.i64(60..2 * HOUR)).min(left - 1 + lingers);
            if let Some(block) = blocks.take(start, end, rng) {
                for (time, word) in [(start, "ALLOC"), (end, "RELEASE")] {
                    let (stamp, inside, ports) = (utc(time), shown(inside), shown(block));
                    let tag = "cgn1 {set1}[jservices-nat]: JSERVICES_NAT_PORT_BLOCK";
                    let text = format!("{stamp} {tag}_{word}: {inside} -> {ports} {time:#x}\n");
                    nat.push(Entry { time, text, things: vec![block] });
                }
                given.push((block, inside, start, end));
                things.push(block);
            }
            start = end + rng.i64(1..300);
        }
        let (v4, v6) =
            (format!("[hwtype=1 {}], cid=[no info]", mac(home)), format!("duid=[00:03:00:01:{}]", mac(home)));
        let (inside, prefix, granted) =
            (shown(inside), shown(prefix), format!("has been allocated for {LEASE} seconds"));
        let mut log = |time, family, id: &str, label: &str, rest: String| {
            let text = format!(
                "{} dhcp1 kea-dhcp{family}: INFO  DHCP{family}_{id} {label}, tid={time:#x}: {rest}\n",
                utc(time)
            );
            dhcp.push(Entry { time, text, things: things.clone() });
        };
        for time in grants {
            log(time, 4, "LEASE_ALLOC", &v4, format!("lease {inside} {granted}"));
            let (id, end) =
                if time == from { ("PD_LEASE_ALLOC", &*granted) } else { ("PD_LEASE_RENEW", "has been allocated") };
            log(time, 6, id, &v6, format!("lease for prefix {prefix} and iaid=1 {end}"));
        }
        if releases {
            log(left, 4, "RELEASE", &v4, format!("address {inside} was released properly."));
            log(left, 6, "RELEASE_PD", &v6, format!("prefix {prefix} for iaid=1 was released properly"));
        }
    }
    for (block, inside, from, to) in given {
        let within = inner.0[&inside].iter().map(|it| Stay { from: it.from.max(from), to: it.to.min(to), ..*it });
        within.filter(|stay| stay.from <= stay.to).for_each(|stay| truth.add(block, stay));
    }
    [dhcp, nat].map(|log| in_order(log, times))
}
