//! One story, written in each format.

use super::truth::mac;
use crate::support::model::{START, utc};
use crate::support::seeds;
use crate::support::server::Redis;
use fastrand::Rng;
use jiff::Timestamp;
use jiff::tz::{TimeZone, offset};
use leasedex::lease::{Holder, Resource};
use leasedex::source::{LeaseTimes, Message, Progress, Reader, Sink, Stamped, Wanted};
use leasedex::syslog::{Dater, Rejection, YearHint};

const LEASE: i64 = 600;

#[derive(Clone, Copy, PartialEq)]
enum Deed {
    Gets,
    Renews,
    Releases,
    /// Only some formats have a line for this.
    Expires,
}

#[derive(Clone, Copy)]
enum Kind {
    V4,
    V6,
    Prefix,
}

struct Step {
    time: i64,
    deed: Deed,
    ip: String,
    mac: String,
    /// When its lease began.
    since: i64,
    kind: Kind,
}

/// Each lease as an address's number, a home, a start, how often it is renewed, and when it is released if it is.
const LEASES: [(usize, usize, i64, i64, Option<i64>); 6] = [
    (17, 0x11, 1, 1, Some(400)),
    (1, 0x21, 20, 2, None),
    (17, 0x31, 430, 0, None),
    (18, 0x11, 450, 3, Some(1400)),
    (17, 0x21, 1300, 0, Some(1301)),
    (1, 0x31, 1221, 1, Some(1700)),
];

fn ip(kind: Kind, number: usize) -> String {
    match kind {
        Kind::V4 => format!("198.51.100.{number}"),
        Kind::V6 => format!("2001:db8:1::{number}"),
        Kind::Prefix => format!("2001:db8:1:{number}00::/56"),
    }
}

/// The steps of so many leases, in order, and those leases as rows.
fn story(kind: Kind, count: usize) -> (Vec<Step>, Vec<String>) {
    let (mut steps, mut rows) = (Vec::new(), Vec::new());
    for &(number, home, start, renewals, release) in &LEASES[..count] {
        let grants = (0..=renewals).map(|it| (start + it * LEASE / 2, if it == 0 { Deed::Gets } else { Deed::Renews }));
        let end = release.map_or((start + renewals * LEASE / 2 + LEASE, Deed::Expires), |time| (time, Deed::Releases));
        let (ip, mac, since) = (ip(kind, number), mac(home), START + start);
        rows.push(format!("{ip} {mac} {} {}", utc(since), utc(START + end.0)));
        let step = |(time, deed)| Step { time: START + time, deed, ip: ip.clone(), mac: mac.clone(), since, kind };
        steps.extend(grants.chain([end]).map(step));
    }
    steps.sort_by_key(|step| step.time);
    rows.sort();
    (steps, rows)
}

impl Step {
    /// Two hours east.
    fn local(&self, format: &str) -> String {
        Timestamp::from_second(self.time)
            .unwrap()
            .to_zoned_datetime(TimeZone::fixed(offset(2)))
            .strftime(format)
            .to_string()
    }

    fn syslog(&self, tag: &str, message: String) -> Option<String> {
        Some(format!("{} srv1 {tag} {message}\n", self.local("%FT%T%:z")))
    }

    fn duid(&self) -> String {
        format!("00:03:00:01:{}", self.mac)
    }

    /// `None` at an expiry.
    fn is_grant(&self) -> Option<bool> {
        (self.deed != Deed::Expires).then_some(self.deed != Deed::Releases)
    }
}

fn dhcpuser(step @ Step { ip, mac, .. }: &Step) -> Option<String> {
    let duration = if step.is_grant()? { LEASE } else { 0 };
    step.syslog("hook:", format!("DHCPUSER {ip} on line duration {duration} service-type s access-type a mac {mac}"))
}

fn dhcpd(step @ Step { ip, mac, kind, .. }: &Step) -> Option<String> {
    let (duid, (ia, noun)) = (step.duid(), if let Kind::Prefix = kind { ("PD", "prefix") } else { ("NA", "address") });
    let message = match (kind, step.is_grant()?) {
        (Kind::V4, true) => format!("DHCPACK on {ip} to {mac} (cpe) via eth0"),
        (Kind::V4, false) => format!("DHCPRELEASE of {ip} from {mac} (cpe) via eth0 (found)"),
        (_, true) => format!("Reply {ia}: address {ip} to client with duid {duid} iaid = 7 valid for {LEASE} seconds"),
        (_, false) => format!("Client {duid} releases {noun} {ip}"),
    };
    step.syslog("dhcpd[9]:", message)
}

fn infoblox(step @ Step { ip, mac, .. }: &Step) -> Option<String> {
    let message = match step.is_grant() {
        Some(true) => format!("DHCPACK on {ip} to {mac} via eth1 relay 192.0.2.2 lease-duration {LEASE} uid 01:{mac}"),
        Some(false) => format!("DHCPRELEASE of {ip} from {mac} via eth1 (found) TransID 0a0b0c0d"),
        None => format!("DHCPEXPIRE on {ip} to {mac}"),
    };
    step.syslog("192.0.2.1 dhcpd[9]:", message)
}

fn kea(step @ Step { ip, mac, kind, .. }: &Step) -> Option<String> {
    let v4 = format!("[hwtype=1 {mac}], cid=[01:{mac}], tid={:#x}:", step.time);
    let v6 = format!("duid=[{}], [no hwaddr info], tid={:#x}:", step.duid(), step.time);
    let (pd, noun) = if let Kind::Prefix = kind { ("PD_", "prefix") } else { ("", "address") };
    let granted = format!("lease for {noun} {ip} and iaid=7 has been allocated");
    let message = match (kind, step.is_grant()?) {
        (Kind::V4, true) => format!("DHCP4_LEASE_ALLOC {v4} lease {ip} has been allocated for {LEASE} seconds"),
        (Kind::V4, false) => format!("DHCP4_RELEASE {v4} address {ip} was released properly."),
        (_, true) if step.deed == Deed::Gets => format!("DHCP6_{pd}LEASE_ALLOC {v6} {granted} for {LEASE} seconds"),
        (_, true) => format!("DHCP6_{pd}LEASE_RENEW {v6} {granted}"),
        (Kind::V6, false) => format!("DHCP6_RELEASE_NA {v6} binding for address {ip} and iaid=7 was released properly"),
        (Kind::Prefix, false) => format!("DHCP6_RELEASE_PD {v6} prefix {ip} for iaid=7 was released properly"),
    };
    Some(format!("{} INFO  [kea-dhcp.leases/9.1400] {message}\n", step.local("%F %T.123")))
}

fn kea_forensic(step @ Step { ip, mac, kind, .. }: &Step) -> Option<String> {
    let noun = if let Kind::Prefix = kind { "Prefix" } else { "Address" };
    let deed = if step.is_grant()? { "assigned for 0 hrs 10 mins 0 secs to" } else { "released from" };
    let device = match kind {
        Kind::V4 => format!("hardware address: hwtype=1 {mac}, client-id: 01:{mac}"),
        // Kea can log the last holder's MAC.
        _ => format!("DUID: {} and hardware address: hwtype=1 02:00:0a:00:00:99 (from Raw Socket)", step.duid()),
    };
    Some(format!("{} CEST {noun}: {ip} has been {deed} a device with {device}\n", step.local("%F %T")))
}

fn dnsmasq(step @ Step { ip, mac, kind, .. }: &Step) -> Option<String> {
    let message = match (kind, step.is_grant()?) {
        (Kind::V4, true) => format!("DHCPACK(eth0) {ip} {mac} cpe"),
        (Kind::V4, false) => format!("DHCPRELEASE(eth0) {ip} {mac} "),
        (_, true) => format!("DHCPREPLY(eth0) {ip} {} ", step.duid()),
        (_, false) => format!("DHCPRELEASE(eth0) {} ", step.duid()),
    };
    step.syslog("dnsmasq-dhcp[9]:", message)
}

fn detail(step @ Step { ip, mac, kind, time, since, .. }: &Step) -> Option<String> {
    let name = ["Framed-IP-Address", "Framed-IPv6-Address", "Delegated-IPv6-Prefix"][*kind as usize];
    let status = ["Start", "Interim-Update", "Stop", "Stop"][step.deed as usize];
    Some(format!(
        "{}\n\tAcct-Status-Type = {status}\n\tAcct-Session-Id = \"{since:X}\"\n\tNAS-IP-Address = 192.0.2.1\n\
         \tCalling-Station-Id = \"{mac}\"\n\t{name} = {ip}\n\tAcct-Session-Time = {}\n\tTimestamp = {time}\n\n",
        step.local("%a %b %e %T %Y"),
        time - since
    ))
}

fn mikrotik(step @ Step { ip, mac, deed, .. }: &Step) -> Option<String> {
    let verb = [Some("assigned"), None, Some("deassigned"), Some("deassigned")][*deed as usize]?;
    step.syslog("dhcp,info", format!("lan1 {verb} {ip} for {} cpe", mac.to_uppercase()))
}

fn windows(step @ Step { ip, kind, deed, .. }: &Step) -> Option<String> {
    let (time, hex) = (step.local("%m/%d/%y,%T"), |text: &str| text.replace(':', "").to_uppercase());
    let Kind::V4 = kind else {
        let id = [Some(11002), Some(11004), Some(11007), None][*deed as usize]?;
        return Some(format!("{id},{time},DHCPV6 Message,{ip},cpe,,10,{},,,,,\r\n", hex(&step.duid())));
    };
    let id = [10, 11, 12, 18][*deed as usize];
    Some(format!("{id},{time},Lease,{ip},cpe,{},,12345,0,,,,,,,,0x0104434E2D37,0\r\n", hex(&step.mac)))
}

type Writer = fn(&Step) -> Option<String>;

/// With how many kinds each has, and whether its stamps say their zone.
const FORMATS: [(&str, Writer, usize, bool); 9] = [
    ("DHCPUSER", dhcpuser, 3, true),
    ("dhcpd", dhcpd, 3, true),
    ("Infoblox", infoblox, 1, true),
    ("Kea", kea, 3, false),
    ("Kea's forensic log", kea_forensic, 3, false),
    ("dnsmasq", dnsmasq, 2, true),
    ("detail", detail, 3, true),
    ("MikroTik", mikrotik, 1, true),
    ("Windows", windows, 2, false),
];

fn each_format() -> impl Iterator<Item = (&'static str, Writer, Kind, &'static str)> {
    FORMATS.into_iter().flat_map(|(name, write, count, has_zone)| {
        let zone = if has_zone { "UTC" } else { "Europe/Berlin" };
        [Kind::V4, Kind::V6, Kind::Prefix].into_iter().take(count).map(move |kind| (name, write, kind, zone))
    })
}

#[test]
fn each_format_gives_the_same_leases() {
    let redis = Redis::start();
    for (name, write, kind, zone) in each_format() {
        let (steps, rows) = story(kind, LEASES.len());
        let log = redis.file("log", String::from_iter(steps.iter().filter_map(write)));
        redis.clear();
        redis.run(&["replay", "--strict", "--lease-time=10m", "--timezone", zone, &log]).exits(0);
        let subnet = if let Kind::V4 = kind { "198.51.100.0/24" } else { "2001:db8::/32" };
        let answer = redis.run(&["ip", subnet, "--history", "--format", "json"]).json();
        let row =
            |it: &serde_json::Value| ["ip", "mac", "start", "stop"].map(|name| it[name].as_str().unwrap()).join(" ");
        let mut found = Vec::from_iter(answer["leases"].as_array().unwrap().iter().map(row));
        found.sort();
        assert_eq!(found, rows, "{name}");
    }
}

#[derive(Default)]
struct Events(i64, Vec<(i64, Resource, Holder)>);

impl Sink for Events {
    fn begin(&mut self, stamped: Stamped) {
        self.0 = stamped.time;
    }

    fn event(&mut self, message: Message, _: impl FnOnce() -> String) -> Result<(), Rejection> {
        message.read(|logged| self.1.push((self.0, logged.resource, Holder::of(logged.fields))))
    }

    fn reject(&mut self, _: i64, _: Rejection, _: impl FnOnce() -> String) {}
}

#[test]
fn no_cut_and_no_changed_byte_names_a_stranger() {
    let wanted = Wanted { lease_times: LeaseTimes(vec!["10m".parse().unwrap()]), ..Wanted::default() };
    let mut faults = Vec::new();
    for (seed, (name, write, kind, zone)) in seeds().flat_map(|seed| each_format().map(move |format| (seed, format))) {
        let ((steps, _), zone, mut rng) = (story(kind, 2), TimeZone::get(zone).unwrap(), Rng::with_seed(seed));
        let read = |text: &[u8]| {
            let progress = Progress::new("/log".as_ref(), Dater::new(zone.clone(), YearHint::Given(2011)), &wanted);
            let (mut reader, mut events) = (Reader::new(text, progress), Events::default());
            while reader.pump(&mut events, i64::MAX).unwrap() != leasedex::source::Pause::End {}
            reader.finish(&mut events, i64::MAX);
            events.1
        };
        let is_true = |(time, resource, holder): &(i64, Resource, Holder)| {
            let is_its =
                |step: &&Step| step.time == *time && (resource.net().is_none() || step.ip == resource.to_string());
            steps.iter().find(is_its).is_some_and(|step| holder.mac().is_none_or(|mac| mac.to_string() == step.mac))
        };
        let lines = Vec::from_iter([0, 1, 2, 4].into_iter().filter_map(|index| write(&steps[index])));
        let text = lines.concat().into_bytes();
        assert!(read(&text).len() >= lines.len() && read(&text).iter().all(is_true), "{name}");
        for at in 0..text.len() {
            let with = |byte| [&text[..at], &[byte], &text[at + 1..]].concat();
            // These can make another stamp, address or MAC, in a line that is as valid as before.
            let is_plausible = |byte: &u8| byte.is_ascii_alphanumeric() || b":./+- \t\r\n".contains(byte);
            let (odd, any) = (std::iter::repeat_with(|| rng.u8(..)).find(|it| !is_plausible(it)).unwrap(), rng.u8(..));
            read(&with(any));
            // So can a line that ends early, in a format whose last word is an address or may lack leading zeros.
            let is_open_ended = name == "DHCPUSER" || (name == "dhcpd" && matches!(kind, Kind::V6 | Kind::Prefix));
            // After a crash, the next line or record follows the cut one.
            let ends = lines.iter().scan(0, |end, line| Some(std::mem::replace(end, *end + line.len()) + line.len()));
            let joined = [&text[..at], &text[ends.into_iter().find(|&end| end > at).unwrap()..]].concat();
            for changed in
                [text[..at].to_vec(), with(odd), joined].into_iter().chain((!is_open_ended).then(|| with(b'\n')))
            {
                if let Some(event) = read(&changed).into_iter().find(|event| !is_true(event)) {
                    let near = &changed[at.saturating_sub(60)..changed.len().min(at + 20)];
                    faults.push(format!("{name}: {} gives {event:?}", near.escape_ascii()));
                }
            }
        }
    }
    assert!(faults.is_empty(), "{}", faults[..faults.len().min(20)].join("\n"));
}
