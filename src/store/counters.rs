//! Counters over time, in the layout of *Redis in Action*: a hash `count:<precision>:<name>` from
//! the start of a slice to its count, listed in `known:`.
//!
//! A count must be committed with the leases that it counts, but adding to every precision on every
//! turn would cost more than the leases do. So a turn appends its counts to the tally, and a later
//! turn, by any writer, settles the tally into the hashes.

use super::state::State;
use super::turn::Turn;
use super::{keys, packed};
use crate::database::{Damage, Read, Write};
use crate::time::{self, Span, Time};
use anyhow::Result;
use hashbrown::HashMap;
use serde::{Deserialize, Serialize};
use std::collections::{BTreeMap, BTreeSet};

pub const LEASE_COUNTERS: [&str; 7] = ["lines", "started", "renewed", "released", "handovers", "conflicts", "rejected"];
const HOST_LINES: &str = "lines:";

/// In the order of [`LEASE_COUNTERS`]. A late or forgotten line can take a count back.
pub type Counts = [i32; 7];

#[derive(Clone, Debug)]
pub struct CounterSettings {
    /// In seconds.
    pub precisions: Vec<Time>,
    /// How many slices of each precision are kept. With 0, nothing is counted.
    pub samples: Time,
    /// How many sending hosts get a counter of their own.
    pub hosts: usize,
}

impl CounterSettings {
    /// Samples are kept back from the clock or the newest line, whichever is earlier.
    pub fn reference(newest: Option<Time>) -> Time {
        newest.unwrap_or(Time::MAX).min(time::now())
    }

    fn oldest_slice(&self, precision: Time, reference: Time) -> Time {
        (reference / precision - self.samples + 1) * precision
    }

    /// The precision and start of each kept slice that holds `time`.
    fn slices(&self, time: Time, reference: Time) -> impl Iterator<Item = (Time, Time)> {
        let kept = move |&precision: &Time| self.samples > 0 && time >= self.oldest_slice(precision, reference);
        self.precisions.iter().copied().filter(kept).map(move |precision| (precision, time / precision * precision))
    }

    /// The starts of the stretches within `span` that no kept slice divides, in order.
    pub fn cells(&self, span: Span, reference: Time) -> Vec<Time> {
        let starts = self.precisions.iter().filter(|_| self.samples > 0).flat_map(|&precision| {
            let first = (span.from / precision + 1) * precision;
            (first.max(self.oldest_slice(precision, reference))..=span.to.min(reference)).step_by(precision as usize)
        });
        let mut starts: Vec<Time> = starts.chain([span.from]).collect();
        starts.sort_unstable();
        starts.dedup();
        starts
    }

    /// The earliest time that falls in the same kept slices as `time`, or `None` if it falls in none.
    pub fn coarsen(&self, time: Time, reference: Time) -> Option<Time> {
        self.slices(time, reference).map(|(_, start)| start).max()
    }
}

/// Counts that are not yet in the hashes.
#[derive(Debug, Default, Serialize, Deserialize)]
pub struct Tally {
    /// The newest line that their writer had seen.
    pub newest: Option<Time>,
    /// For each host, the counts at each time.
    pub hosts: Vec<(String, Vec<(Time, Counts)>)>,
}

impl Turn<'_> {
    pub fn tally(&mut self, tally: &Tally) {
        if !tally.hosts.is_empty() {
            let mut bytes = Vec::new();
            packed::append(&mut bytes, tally);
            self.write(Write::Append(keys::TALLY.into(), bytes));
        }
    }

    /// Moves the tally into the counters.
    pub async fn settle_tally(&mut self, settings: &CounterSettings) -> Result<()> {
        let reads = [Read::Get(keys::TALLY.into()), Read::Hash(keys::COUNTED_HOSTS.into()), State::read()];
        let [bytes, counted, state] = self.fetch_array(reads).await?;
        let Some(tally) = bytes.bytes().and_then(|bytes| summed(&bytes)) else {
            self.report(Damage::unreadable(keys::TALLY));
            return Ok(());
        };
        if tally.hosts.is_empty() {
            return Ok(());
        }
        let reference =
            CounterSettings::reference(State::decode(state).unwrap_or_default().calendar.newest().max(tally.newest));
        let mut counted: BTreeSet<String> =
            counted.pairs().unwrap_or_default().into_iter().map(|(host, _)| host).collect();
        let mut sums: BTreeMap<(Time, &str), BTreeMap<Time, i64>> = BTreeMap::new();
        let host_names: Vec<String> = tally.hosts.iter().map(|(host, _)| keys::of(HOST_LINES, host)).collect();
        for ((host, cells), host_name) in tally.hosts.iter().zip(&host_names) {
            // The source of lines that name no host is their folder.
            let is_host = !host.is_empty() && !host.starts_with('/');
            let is_new = is_host && counted.len() < settings.hosts && counted.insert(host.clone());
            if is_new {
                self.write(Write::HashSet(keys::COUNTED_HOSTS.into(), host.clone(), "1".into()));
            }
            for (time, counts) in cells {
                let of_host = counted.contains(host).then_some((host_name.as_str(), &counts[0]));
                for (name, &count) in
                    LEASE_COUNTERS.into_iter().zip(counts).chain(of_host).filter(|(_, count)| **count != 0)
                {
                    for (precision, start) in settings.slices(*time, reference) {
                        *sums.entry((precision, name)).or_default().entry(start).or_default() += i64::from(count);
                    }
                }
            }
        }
        sums.values_mut().for_each(|slices| slices.retain(|_, count| *count != 0));
        sums.retain(|_, slices| !slices.is_empty());
        let member = |(precision, name): &(Time, &str)| format!("{precision}:{name}");
        let falling = Vec::from_iter(sums.iter().filter(|(_, slices)| slices.values().any(|&count| count < 0)));
        let reads = Vec::from_iter(falling.iter().map(|(counter, _)| Read::Hash(keys::counter(&member(counter)))));
        let found = self.fetch(&reads).await?.into_iter().map(|found| found.pairs().unwrap_or_default());
        let stored: HashMap<_, HashMap<_, _>> =
            falling.iter().zip(found).map(|((counter, _), pairs)| (*counter, pairs.into_iter().collect())).collect();
        let mut members = Vec::new();
        for (counter, slices) in &sums {
            let (key, stored, mut emptied) = (keys::counter(&member(counter)), stored.get(counter), Vec::new());
            let mut left = stored.map_or(1, HashMap::len);
            for (start, &count) in slices.iter().map(|(start, count)| (start.to_string(), count)) {
                let old = stored.and_then(|stored| stored.get(&start));
                // The cleaner may have dropped what is taken back, so no count goes below 0.
                if count < 0 && old.is_none_or(|old| old.parse::<i64>().is_ok_and(|old| old + count <= 0)) {
                    left -= usize::from(old.is_some());
                    emptied.push(start);
                } else {
                    left += usize::from(old.is_none());
                    self.write(Write::HashAdd(key.clone(), start, count));
                }
            }
            if !emptied.is_empty() {
                self.write(Write::HashRemove(key, emptied));
            }
            match left {
                0 => self.write(Write::SortedRemove(keys::KNOWN_COUNTERS.into(), member(counter).into())),
                _ => members.push(member(counter)),
            }
        }
        if !members.is_empty() {
            self.write(Write::SortedAdd(keys::KNOWN_COUNTERS.into(), members));
        }
        self.write(Write::Delete(keys::TALLY.into()));
        Ok(())
    }

    /// Drops the old samples of each counter whose precision is `due`, and returns how many, and
    /// the precisions that it visited.
    pub async fn drop_old_samples(
        &mut self,
        settings: &CounterSettings,
        due: impl Fn(Time) -> bool,
    ) -> Result<(usize, Vec<Time>)> {
        let reference = CounterSettings::reference(self.state().await?.calendar.newest());
        self.drop_samples(due, |precision, start| start < settings.oldest_slice(precision, reference)).await
    }

    /// Drops the samples that lie wholly within `span`.
    pub async fn empty_samples(&mut self, span: Span) -> Result<()> {
        let goes = |precision, start| span.contains(start) && span.contains(start + precision - 1);
        self.drop_samples(|_| true, goes).await.map(drop)
    }

    /// Drops each sample that `goes` by its precision and start.
    async fn drop_samples(
        &mut self,
        due: impl Fn(Time) -> bool,
        goes: impl Fn(Time, Time) -> bool,
    ) -> Result<(usize, Vec<Time>)> {
        let reads = [Read::SortedSet(keys::KNOWN_COUNTERS.into()), Read::Hash(keys::COUNTED_HOSTS.into())];
        let [known, counted] = self.fetch_array(reads).await?;
        let (known, counted) = (known.list().unwrap_or_default(), counted.pairs().unwrap_or_default());
        let mut ours = our_counters(&known, &counted);
        let visited: Vec<_> = ours.iter().copied().filter(|&(precision, _)| due(precision)).collect();
        let reads: Vec<_> =
            visited.iter().map(|(precision, name)| Read::Hash(keys::counter(&format!("{precision}:{name}")))).collect();
        let hashes = visited.iter().copied().zip(self.fetch(&reads).await?);
        let mut dropped = 0;
        for ((precision, name), pairs) in hashes.filter_map(|(counter, found)| Some((counter, found.pairs()?))) {
            let member = format!("{precision}:{name}");
            let is_old = |start: &&String| start.parse::<u32>().is_ok_and(|start| goes(precision, start.into()));
            let old: Vec<String> = pairs.iter().map(|(start, _)| start).filter(is_old).cloned().collect();
            dropped += old.len();
            let is_empty = old.len() == pairs.len();
            if !old.is_empty() {
                self.write(Write::HashRemove(keys::counter(&member), old));
            }
            if is_empty {
                self.write(Write::SortedRemove(keys::KNOWN_COUNTERS.into(), member.into()));
                ours.retain(|&other| other != (precision, name));
            }
        }
        let has_counter = |host: &str| ours.iter().any(|(_, name)| name.strip_prefix(HOST_LINES) == Some(host));
        let silent: Vec<String> =
            counted.iter().filter(|(host, _)| !has_counter(host)).map(|(host, _)| host.clone()).collect();
        if !silent.is_empty() {
            self.write(Write::HashRemove(keys::COUNTED_HOSTS.into(), silent));
        }
        Ok((dropped, visited.into_iter().map(|(precision, _)| precision).collect()))
    }
}

/// The precision and name of each member of `known:` that leasedex writes. Other programs share that set.
fn our_counters<'a>(known: &'a [String], counted_hosts: &[(String, String)]) -> Vec<(Time, &'a str)> {
    let is_ours = |name: &str| match name.strip_prefix(HOST_LINES) {
        Some(host) => counted_hosts.iter().any(|(counted, _)| counted == host),
        None => LEASE_COUNTERS.contains(&name),
    };
    let split = |member: &'a String| {
        let (precision, name) = member.split_once(':')?;
        Some((precision.parse().ok().filter(|&precision: &Time| precision > 0)?, name))
    };
    known.iter().filter_map(split).filter(|(_, name)| is_ours(name)).collect()
}

/// Adds up the tallies that turns have appended.
fn summed(mut bytes: &[u8]) -> Option<Tally> {
    let mut newest = None;
    let mut hosts: BTreeMap<String, HashMap<Time, Counts>> = BTreeMap::new();
    while !bytes.is_empty() {
        let tally: Tally;
        (tally, bytes) = postcard::take_from_bytes(bytes).ok()?;
        newest = newest.max(tally.newest);
        for (host, cells) in tally.hosts {
            let sums = hosts.entry(host).or_default();
            for (time, counts) in cells {
                sums.entry(time)
                    .or_default()
                    .iter_mut()
                    .zip(counts)
                    .for_each(|(sum, count)| *sum = sum.saturating_add(count));
            }
        }
    }
    Some(Tally { newest, hosts: hosts.into_iter().map(|(host, sums)| (host, sums.into_iter().collect())).collect() })
}
