//! `estimate`: from a sample log or a few numbers to what the database will hold.

use crate::index::{self, Seen, Wanted};
use crate::lease::{Holder, Lease, Mac};
use crate::store::audit::footprint::{Population, footprint};
use crate::syslog::{Dater, Grant};
use crate::time::{self, DAY, HOUR, Span, Time};
use anyhow::{Result, ensure};
use hashbrown::{HashMap, HashSet};
use serde::Serialize;
use std::io::Read;
use std::net::{IpAddr, Ipv4Addr};

/// How many leases stand for the lengths of all.
const EXAMPLES: usize = 64;
/// Past this many MACs, only a lease on a known address counts as a change.
const MOST_MACS: usize = 2 << 20;
/// A new lease sends `started`, and often `replaced` for the one before it.
const EVENTS_PER_LEASE: f64 = 2.0;

#[derive(Clone, Copy, Debug, Serialize)]
pub struct Estimate {
    pub addresses: u64,
    pub leases: u64,
    pub new_leases_a_day: u64,
    /// The length of the history that it is for.
    pub seconds: Time,
    /// Redis's `used_memory` after an import, a replay or a restart.
    pub bytes: u64,
    /// The most that it grows to while the daemon runs, with the feed.
    pub running_bytes: u64,
}

/// A network: what it has shown in `seconds`, and how fast that grows.
pub struct Workload {
    seen: Population,
    seconds: Time,
    /// Each second.
    new_leases: f64,
    examples: Vec<(IpAddr, Lease)>,
}

impl Workload {
    /// `churn` is the number of new leases on an address in a day. Each address has a circuit and a MAC.
    pub fn of_numbers(addresses: u64, churn: f64, circuit_length: usize) -> Workload {
        let holder = Holder::new(&vec![b'c'; circuit_length], b"Internet", b"DSL", Some(Mac([2; 6])));
        let lease = Lease { holder, start: time::now() - DAY, stop: time::now(), last_seen: Some(time::now()) };
        let all = addresses as f64;
        let seen = Population { addresses: all, leases: all, circuits: all, latest_circuits: all, events: 0.0 };
        let examples = vec![(Ipv4Addr::new(198, 51, 100, 44).into(), lease)];
        Workload { seen, seconds: 0, new_leases: all * churn / DAY as f64, examples }
    }

    /// For a history of `seconds`, or else for the sample as it is.
    pub fn estimate(&self, seconds: Option<Time>, feed_keep: Time) -> Estimate {
        let seconds = seconds.unwrap_or(self.seconds);
        let more = (self.new_leases * (seconds - self.seconds) as f64).max(self.seen.addresses - self.seen.leases);
        let all = Population {
            leases: self.seen.leases + more,
            events: self.new_leases * EVENTS_PER_LEASE * feed_keep as f64,
            ..self.seen
        };
        let memory = footprint(&all, &self.examples);
        Estimate {
            addresses: all.addresses as u64,
            leases: all.leases.round() as u64,
            new_leases_a_day: (self.new_leases * DAY as f64).round() as u64,
            seconds,
            bytes: memory.packed as u64,
            running_bytes: (memory.packed + memory.slack + memory.feed) as u64,
        }
    }
}

/// What sample logs have shown so far.
#[derive(Default)]
pub struct Sample {
    latest: HashMap<IpAddr, Lease>,
    circuits: HashSet<Box<str>>,
    macs: HashSet<Mac>,
    leases: u64,
    /// Leases of a MAC or on an address that had one before: the others only show who was there at the start.
    changes: u64,
    span: Option<Span>,
    pub rejected: u64,
}

impl Sample {
    /// Logs are given oldest first.
    pub fn read(&mut self, text: impl Read, dater: Dater, wanted: &Wanted) -> std::io::Result<()> {
        index::inspect(text, dater, wanted, |seen| match seen {
            Ok(Seen { time, grant: Some(grant), .. }) => self.add(time, grant),
            Ok(_) => {}
            Err(_) => self.rejected += 1,
        })
    }

    fn add(&mut self, time: Time, Grant { address, holder, duration }: Grant) {
        self.span = Some(self.span.map_or(Span::at(time), |span| span.joined(Span::at(time))));
        let stop = time + Time::from(duration);
        match self.latest.get_mut(&address) {
            Some(latest) if latest.is_renewed_by(&holder, time) => latest.stop = stop,
            _ if duration == 0 => {}
            _ => self.start(address, Lease { holder, start: time, stop, last_seen: Some(time) }),
        }
    }

    fn start(&mut self, address: IpAddr, lease: Lease) {
        let mac = lease.holder.mac();
        if let Some(circuit) = lease.holder.circuit() {
            self.circuits.get_or_insert_with(circuit, |circuit| circuit.into());
        }
        let is_change = self.latest.insert(address, lease).is_some() || mac.is_some_and(|mac| self.macs.contains(&mac));
        self.leases += 1;
        self.changes += u64::from(is_change);
        if self.macs.len() < MOST_MACS {
            self.macs.extend(mac);
        }
    }

    pub fn workload(self) -> Result<Workload> {
        ensure!(!self.latest.is_empty(), "the sample has no DHCPUSER line that opens a lease");
        let seconds = self.span.map_or(0, |span| span.to - span.from);
        if seconds < HOUR {
            tracing::warn!("the sample spans under an hour, so it may lack addresses, and says little of the churn");
        }
        let latest_circuits =
            self.latest.values().filter_map(|lease| lease.holder.circuit()).collect::<HashSet<_>>().len();
        let seen = Population {
            addresses: self.latest.len() as f64,
            leases: self.leases as f64,
            circuits: self.circuits.len() as f64,
            latest_circuits: latest_circuits as f64,
            events: 0.0,
        };
        let mut all: Vec<(IpAddr, Lease)> = self.latest.into_iter().collect();
        all.sort_unstable_by_key(|(address, _)| *address);
        let examples = all.iter().step_by(all.len().div_ceil(EXAMPLES)).cloned().collect();
        let new_leases = self.changes as f64 / seconds.max(1) as f64;
        Ok(Workload { seen, seconds, new_leases, examples })
    }
}
