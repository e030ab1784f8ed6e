//! Made-up lines, and the lease rule at its plainest: sort by time, then fold. It shares no code with the product.

use serde_json::{Value, json};
use std::collections::BTreeMap;

/// 2011-06-17T00:00:00Z
pub const START: i64 = 1_308_268_800;

/// Circuit, service type, access type and MAC. `-` is a missing one.
pub type Holder = [String; 4];

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Line {
    pub time: i64,
    pub host: String,
    pub ip: String,
    pub holder: Holder,
    pub duration: i64,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Lease {
    pub ip: String,
    pub holder: Holder,
    pub start: i64,
    pub stop: i64,
    pub last_seen: i64,
}

/// Subscriber `number`, on circuit `CN-<number>`.
pub fn holder(number: usize) -> Holder {
    [
        format!("CN-{number}"),
        "Internet".into(),
        "DSL".into(),
        format!("02:00:0a:00:{:02x}:{:02x}", number / 256, number % 256),
    ]
}

impl Line {
    pub fn new(time: i64, ip: &str, subscriber: usize, duration: i64) -> Self {
        Line { time, host: "bng1".into(), ip: ip.into(), holder: holder(subscriber), duration }
    }

    pub fn message(&self) -> String {
        let (Line { ip, duration, .. }, [circuit, service, access, mac]) = (self, &self.holder);
        format!("DHCPUSER {ip} on {circuit} duration {duration} service-type {service} access-type {access} mac {mac}")
    }

    /// With an RFC 3339 stamp and a newline.
    pub fn text(&self) -> String {
        format!("{} {} radiusd[7]: {}\n", utc(self.time), self.host, self.message())
    }
}

impl Lease {
    /// As [`super::keys::leases`] gives it.
    pub fn row(&self) -> String {
        let (Lease { ip, start, stop, .. }, [circuit, service, access, mac]) = (self, &self.holder);
        format!("{ip} {circuit} {start} {stop} {service} {access} {mac}")
    }
}

pub fn utc(time: i64) -> String {
    jiff::Timestamp::from_second(time).unwrap().to_string()
}

pub fn text(lines: &[Line]) -> String {
    lines.iter().map(Line::text).collect()
}

/// `count` lines in time order from `start`, about one a second, on `addresses` addresses in
/// `10.<net>.0.0/16`: renewals, handovers, releases, lapses and new routers.
pub fn random_lines(rng: &mut fastrand::Rng, start: i64, count: usize, net: u8, addresses: usize) -> Vec<Line> {
    let mut holders: Vec<Holder> = (0..addresses).map(holder).collect();
    let mut time = start;
    let line = |_| {
        time += rng.i64(0..=2);
        let address = rng.usize(..addresses);
        match rng.u8(..20) {
            0 | 1 => holders[address] = holder(rng.usize(..addresses * 2)),
            2 => holders[address][3] = holder(rng.usize(..addresses * 2))[3].clone(),
            _ => {}
        }
        let duration = [0, 1, 4, 4, 4, 4, 4, 4, 4, 20][rng.usize(..10)] * addresses as i64;
        let ip = format!("10.{net}.{}.{}", address / 256, address % 256);
        Line { time, host: "bng1".into(), ip, holder: holders[address].clone(), duration }
    };
    (0..count).map(line).collect()
}

/// In order of address, then start.
pub fn leases(lines: &[Line]) -> Vec<Lease> {
    let mut sorted: Vec<&Line> = lines.iter().collect();
    sorted.sort_by_key(|line| line.time);
    let mut longest = BTreeMap::new();
    for line in &sorted {
        let duration = longest.entry((line.time, &line.ip, &line.holder)).or_insert(0);
        *duration = line.duration.max(*duration);
    }
    let mut history: BTreeMap<&str, Vec<Lease>> = BTreeMap::new();
    for Line { time, ip, holder, .. } in sorted {
        let Some(duration) = longest.remove(&(*time, ip, holder)) else { continue };
        let (time, leases) = (*time, history.entry(ip).or_default());
        match leases.last_mut() {
            Some(latest) if matches(holder, &latest.holder) && time <= latest.stop => {
                latest.stop = if latest.last_seen == time { latest.stop.max(time + duration) } else { time + duration };
                latest.last_seen = time;
            }
            _ if duration == 0 => {}
            latest => {
                latest.into_iter().for_each(|latest| latest.stop = latest.stop.min(time));
                leases.push(Lease {
                    ip: ip.clone(),
                    holder: holder.clone(),
                    start: time,
                    stop: time + duration,
                    last_seen: time,
                });
            }
        }
    }
    history.into_values().flatten().collect()
}

/// The leases of `lines`, as [`super::keys::leases`] gives them.
pub fn rows(lines: &[Line]) -> Vec<String> {
    let mut rows: Vec<String> = leases(lines).iter().map(Lease::row).collect();
    rows.sort();
    rows
}

fn matches(line: &Holder, lease: &Holder) -> bool {
    let is_named = line[0] != "-" || line[3] != "-";
    line == lease || (is_named && line.iter().zip(lease).all(|(ours, theirs)| ours == "-" || ours == theirs))
}

/// A lease as answers show it.
pub fn as_json(Lease { ip, holder: [circuit, service, access, mac], start, stop, last_seen }: &Lease) -> Value {
    json!({"ip": ip, "circuit": circuit, "start": utc(*start), "stop": utc(*stop), "last_seen": utc(*last_seen),
        "service_type": service, "access_type": access, "mac": mac,
        "user": null, "node": null, "client_id": null, "open": false})
}
