//! `estimate`: from a sample log or a few numbers to what the database will hold.

use crate::lease::{
    Action, Derivation, Event, Holder, Lease, Ledger, Mac, Moment, Resource, SourceId, Statement, Step, Tag,
};
use crate::source::{self, Progress, Seen, Untimed};
use crate::store::audit::footprint::{Population, footprint};
use crate::time::{self, DAY, HOUR, Span, Time};
use anyhow::{Result, ensure};
use hashbrown::{HashMap, HashSet};
use serde::Serialize;
use std::collections::BTreeMap;
use std::io::Read;
use std::net::IpAddr;

/// How many leases stand for the lengths of all.
const EXAMPLES: usize = 64;
/// So many events of an address that is an example are enough to show their size.
const EXAMPLE_EVENTS: usize = 2048;
/// Past this many MACs, only a lease on a known address counts as a change.
const MOST_MACS: usize = 2 << 20;
/// A new lease sends `started`, and often `replaced` for the one before it.
const FEED_ENTRIES_PER_LEASE: f64 = 2.0;

#[derive(Clone, Copy, Debug, Serialize)]
pub struct Estimate {
    pub addresses: u64,
    pub leases: u64,
    pub new_leases_a_day: u64,
    /// The length of the history that it is for.
    pub seconds: Time,
    /// Redis's `used_memory` after an import or a restart.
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
    new_events: f64,
    new_ticks: f64,
    examples: Vec<(Resource, Lease)>,
    /// Events as they come to one address.
    usual: Ledger,
}

impl Workload {
    /// `churn` is the number of new leases on an address in a day. Each address has a circuit and a MAC.
    pub fn of_numbers(addresses: u64, churn: f64, lease_time: u32, circuit_length: usize) -> Workload {
        let noise = |number: usize| xxhash_rust::xxh3::xxh3_64(&number.to_le_bytes()).to_le_bytes();
        let holder = |number: usize| {
            let [a, b, c, d, e, f, ..] = noise(number);
            let circuit =
                Vec::from_iter(format!("{:04}", u16::from_le_bytes([a, f])).bytes().cycle().take(circuit_length));
            Holder::new(&circuit, b"Internet", b"DSL", Some(Mac([a, b, c, d, e, f])))
        };
        // Clients renew at half their lease time, give or take a second or two.
        let events_a_day = DAY as f64 * 2.0 / f64::from(lease_time) + churn;
        let (mut usual, mut time) = (Ledger::default(), time::now());
        for number in 0..EXAMPLE_EVENTS {
            let (holder, action) = (holder((number as f64 * churn / events_a_day) as usize), Action::Grant(lease_time));
            let event = usual.event(time, Statement { holder, source: SourceId::of(""), action });
            usual.events.push(event);
            time += Time::from(lease_time / 2) + 1 + Time::from(noise(number)[0] % 4);
        }
        let lease = Lease { holder: holder(0), start: time::now() - DAY, stop: time::now(), last_seen: None };
        let (all, examples) = (addresses as f64, vec![(IpAddr::from([198, 51, 100, 44]).into(), lease)]);
        let seen =
            Population { addresses: all, leases: all, circuits: all, latest_circuits: all, ..Default::default() };
        let (new_leases, new_events) = (all * churn / DAY as f64, all * events_a_day / DAY as f64);
        Workload { seen, seconds: 0, new_leases, new_events, new_ticks: 1.0 - (-new_events).exp(), examples, usual }
    }

    /// For a history of `seconds`, or else for the sample as it is.
    pub fn estimate(&self, seconds: Option<Time>, feed_keep: Time) -> Estimate {
        let seconds = seconds.unwrap_or(self.seconds);
        let added = (seconds - self.seconds) as f64;
        let more = (self.new_leases * added).max(self.seen.addresses - self.seen.leases);
        let all = Population {
            leases: self.seen.leases + more,
            events: (self.seen.events + self.new_events * added).max(self.seen.addresses),
            ticks: self.seen.ticks + self.new_ticks * added,
            feed_entries: self.new_leases * FEED_ENTRIES_PER_LEASE * feed_keep as f64,
            ..self.seen
        };
        let memory = footprint(&all, &self.examples, &self.usual);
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
    addresses: HashMap<Resource, Derivation>,
    /// The events of the first few.
    examples: BTreeMap<Resource, Vec<(Time, Statement)>>,
    circuits: HashSet<Box<str>>,
    macs: HashSet<Mac>,
    leases: u64,
    /// Leases of a MAC or on an address that had one before: the others only show who was there at the start.
    changes: u64,
    /// The names that the leases are indexed under, besides their MACs.
    tags: u64,
    events: u64,
    /// Each source's last second with an event, and how many such seconds there have been.
    seconds: HashMap<SourceId, Time>,
    ticks: u64,
    span: Option<Span>,
    pub rejected: u64,
    pub untimed: Untimed,
}

impl Sample {
    /// Logs are given oldest first.
    pub fn read(&mut self, text: impl Read, progress: Progress) -> std::io::Result<()> {
        source::inspect(text, progress, |seen| match seen {
            Seen::Event(address, time, statement) => self.add(address, time, statement),
            Seen::Untimed(resource, fields, time, label) => self.untimed.note(resource, fields, time, || label.into()),
            Seen::Stamp(_) => {}
            Seen::Rejection(_) => self.rejected += 1,
        })
    }

    fn add(&mut self, address: Resource, time: Time, statement: Statement) {
        self.span = Some(self.span.map_or(Span::at(time), |span| span.joined(Span::at(time))));
        self.events += u64::from(address.net().is_some());
        self.ticks += u64::from(self.seconds.insert(statement.source, time) != Some(time));
        let derivation = self.addresses.entry(address).or_default();
        let moment = Moment { events: &[Event { time, statement: 0 }], statements: std::slice::from_ref(&statement) };
        if derivation.take(moment).is_some_and(|outcome| matches!(outcome.step, Step::Insert { .. })) {
            let had_lease = derivation.leases.drain(..derivation.leases.len() - 1).count() > 0;
            self.start(&statement.holder, had_lease);
            let mac = statement.holder.mac().map(Tag::from);
            self.tags += statement.names(address).filter(|&tag| Some(tag) != mac).count() as u64;
        }
        if address.net().is_some() && (self.examples.len() < EXAMPLES || self.examples.contains_key(&address)) {
            let events = self.examples.entry(address).or_default();
            events.extend((events.len() < EXAMPLE_EVENTS).then_some((time, statement)));
        }
    }

    fn start(&mut self, holder: &Holder, had_lease: bool) {
        if let Some(circuit) = holder.circuit() {
            self.circuits.get_or_insert_with(circuit, |circuit| circuit.into());
        }
        self.leases += 1;
        self.changes += u64::from(had_lease || holder.mac().is_some_and(|mac| self.macs.contains(&mac)));
        if self.macs.len() < MOST_MACS {
            self.macs.extend(holder.mac());
        }
    }

    pub fn workload(self) -> Result<Workload> {
        let names = self.addresses.keys().filter(|resource| resource.net().is_none()).count();
        let mut latest =
            Vec::from_iter(self.addresses.into_iter().filter_map(|(ip, mut it)| Some((ip, it.leases.pop()?))));
        ensure!(!latest.is_empty(), "the sample has no line that opens a lease");
        let seconds = self.span.map_or(0, |span| span.to - span.from);
        if seconds < HOUR {
            tracing::warn!("the sample spans under an hour, so it may lack addresses, and says little of the churn");
        }
        let latest_circuits =
            latest.iter().filter_map(|(_, lease)| lease.holder.circuit()).collect::<HashSet<_>>().len();
        let seen = Population {
            addresses: latest.len() as f64,
            leases: self.leases as f64,
            circuits: self.circuits.len() as f64,
            latest_circuits: latest_circuits as f64,
            events: self.events as f64,
            ticks: self.ticks as f64,
            feed_entries: 0.0,
            names_per_lease: names as f64 / self.leases as f64,
            tags_per_lease: self.tags as f64 / self.leases as f64,
        };
        latest.sort_unstable_by_key(|(address, _)| *address);
        let examples = latest.iter().step_by(latest.len().div_ceil(EXAMPLES)).cloned().collect();
        let [new_leases, new_events, new_ticks] =
            [self.changes, self.events, self.ticks].map(|count| count as f64 / seconds.max(1) as f64);
        Ok(Workload { seen, seconds, new_leases, new_events, new_ticks, examples, usual: end_to_end(self.examples) })
    }
}

/// The events of several addresses as if they had come to one, so that a short sample still fills some chunks.
fn end_to_end(examples: BTreeMap<Resource, Vec<(Time, Statement)>>) -> Ledger {
    let mut ledger = Ledger::default();
    for mut events in examples.into_values() {
        events.sort_by_key(|(time, _)| *time);
        let ((start, first), last) = (events[0].clone(), ledger.iter().next_back().map(|(at, it)| (at, it.clone())));
        let (end, last) = last.unwrap_or((start, first.clone()));
        for (time, said) in events {
            // The seam is no change of holder.
            let holder = if said.holder == first.holder { last.holder.clone() } else { said.holder };
            let event = ledger.event(end + 1 + time - start, Statement { holder, ..said });
            ledger.events.push(event);
        }
    }
    ledger
}
