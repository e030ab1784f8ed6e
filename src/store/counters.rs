//! Counters over time, in the layout of *Redis in Action*: a hash `count:<precision>:<name>` from
//! the start of a slice to its count, listed in `known:`.
//!
//! A count must be committed with the leases that it counts, but adding to every precision on every
//! turn would cost more than the leases do. So a turn appends its counts to the tally, and a later
//! turn, by any writer, settles the tally into the hashes.

use super::coverage::Covered;
use super::turn::Turn;
use super::{keys, packed};
use crate::database::{Damage, Read, Write};
use crate::lease::Coverage;
use crate::time::{self, Span, Time};
use anyhow::Result;
use hashbrown::HashMap;
use serde::{Deserialize, Serialize};
use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};

pub const LEASE_COUNTERS: [&str; 7] = ["lines", "started", "renewed", "released", "handovers", "conflicts", "rejected"];
const HOST_LINES: &str = "lines:";

/// In the order of [`LEASE_COUNTERS`].
pub type Counts = [u32; 7];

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

struct Sample {
    precision: Time,
    slice: Span,
    count: u64,
}

impl Sample {
    fn read(precision: Time, (start, count): &(String, String)) -> Option<Sample> {
        let from: Time = start.parse().ok()?;
        Some(Sample {
            precision,
            slice: Span { from, to: from.checked_add(precision - 1)? },
            count: count.parse().ok()?,
        })
    }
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
        let reads = [Read::Get(keys::TALLY.into()), Read::Hash(keys::COUNTED_HOSTS.into()), Covered::read()];
        let [bytes, counted, covered] = self.fetch_array(reads).await?;
        let Some(tally) = bytes.bytes().and_then(|bytes| summed(&bytes)) else {
            self.report(Damage::unreadable(keys::TALLY));
            return Ok(());
        };
        if tally.hosts.is_empty() {
            return Ok(());
        }
        let reference =
            CounterSettings::reference(Covered::decode(covered).unwrap_or_default().newest().max(tally.newest));
        let mut counted: BTreeSet<String> =
            counted.pairs().unwrap_or_default().into_iter().map(|(host, _)| host).collect();
        let mut sums: BTreeMap<(Time, &str), BTreeMap<Time, i64>> = BTreeMap::new();
        let host_names: Vec<String> = tally.hosts.iter().map(|(host, _)| keys::of(HOST_LINES, host)).collect();
        for ((host, cells), host_name) in tally.hosts.iter().zip(&host_names) {
            let is_new = !host.is_empty() && counted.len() < settings.hosts && counted.insert(host.clone());
            if is_new {
                self.write(Write::HashSet(keys::COUNTED_HOSTS.into(), host.clone(), "1".into()));
            }
            for (time, counts) in cells {
                let of_host = counted.contains(host).then_some((host_name.as_str(), &counts[0]));
                for (name, &count) in
                    LEASE_COUNTERS.into_iter().zip(counts).chain(of_host).filter(|(_, count)| **count > 0)
                {
                    for (precision, start) in settings.slices(*time, reference) {
                        *sums.entry((precision, name)).or_default().entry(start).or_default() += i64::from(count);
                    }
                }
            }
        }
        let mut members = Vec::new();
        for ((precision, name), slices) in sums {
            let member = format!("{precision}:{name}");
            for (start, count) in slices {
                self.write(Write::HashAdd(keys::counter(&member), start.to_string(), count));
            }
            members.push(member);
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
        let reference = CounterSettings::reference(self.covered().await?.newest());
        let kept = |sample: &Sample, _: &[Sample]| match sample.slice.from {
            start if start < settings.oldest_slice(sample.precision, reference) => 0,
            _ => sample.count,
        };
        self.lower_samples(due, kept).await
    }

    /// Takes the lines in `span` out of the counters. A slice that also has `logged` lines outside
    /// the span loses as many as the finer samples show to lie within it.
    pub async fn uncount(&mut self, span: Span, logged: &Coverage) -> Result<()> {
        let mut others = logged.clone();
        others.remove(span);
        let is_within = |inner: Span, outer: Span| outer.contains(inner.from) && outer.contains(inner.to);
        let goes = |slice: Span| slice.overlaps(span) && !others.spans().iter().any(|other| other.overlaps(slice));
        let kept = |sample: &Sample, all: &[Sample]| {
            if !sample.slice.overlaps(span) {
                return sample.count;
            }
            let mut gone: Vec<&Sample> = Vec::new();
            for part in all.iter().filter(|part| is_within(part.slice, sample.slice) && goes(part.slice)) {
                if !gone.iter().any(|coarser| coarser.slice.overlaps(part.slice)) {
                    gone.push(part);
                }
            }
            gone.iter().fold(sample.count, |left, part| left.saturating_sub(part.count))
        };
        self.lower_samples(|_| true, kept).await.map(drop)
    }

    /// Sets each sample to what `kept` makes of it and of all with its name, coarsest first. At 0 it goes.
    async fn lower_samples(
        &mut self,
        due: impl Fn(Time) -> bool,
        kept: impl Fn(&Sample, &[Sample]) -> u64,
    ) -> Result<(usize, Vec<Time>)> {
        let reads = [Read::SortedSet(keys::KNOWN_COUNTERS.into()), Read::Hash(keys::COUNTED_HOSTS.into())];
        let [known, counted] = self.fetch_array(reads).await?;
        let (known, counted) = (known.list().unwrap_or_default(), counted.pairs().unwrap_or_default());
        let mut ours = our_counters(&known, &counted);
        let visited: Vec<_> = ours.iter().copied().filter(|&(precision, _)| due(precision)).collect();
        let reads: Vec<_> =
            visited.iter().map(|(precision, name)| Read::Hash(keys::counter(&format!("{precision}:{name}")))).collect();
        let hashes = visited.iter().copied().zip(self.fetch(&reads).await?);
        let mut hashes: Vec<_> = hashes.filter_map(|(counter, found)| Some((counter, found.pairs()?))).collect();
        hashes.sort_by_key(|&((precision, _), _)| Reverse(precision));
        let mut by_name: HashMap<&str, Vec<Sample>> = HashMap::new();
        for &((precision, name), ref pairs) in &hashes {
            by_name.entry(name).or_default().extend(pairs.iter().filter_map(|pair| Sample::read(precision, pair)));
        }
        let mut dropped = 0;
        for ((precision, name), pairs) in hashes {
            let (member, all, mut old) = (format!("{precision}:{name}"), &by_name[name], Vec::new());
            for sample in all.iter().filter(|sample| sample.precision == precision) {
                let start = || sample.slice.from.to_string();
                match kept(sample, all) {
                    0 => old.push(start()),
                    count if count == sample.count => {}
                    count => self.write(Write::HashSet(keys::counter(&member), start(), count.to_string().into())),
                }
            }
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
