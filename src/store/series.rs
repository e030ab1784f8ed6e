//! Reading counters as time series: leasedex's own, and other programs' in the same layout.

use super::counters::{CounterSettings, LEASE_COUNTERS};
use super::keys;
use super::reader::Store;
use super::state::State;
use crate::database::{Damage, Found, Read};
use crate::lease::text;
use crate::shown::Utc;
use crate::time::{self, DAY, HOUR, MINUTE, Time};
use anyhow::Result;
use serde::Serialize;
use std::collections::{BTreeMap, BTreeSet};

const USUAL_PRECISION: Time = MINUTE;
/// A silence up to this long shows as zeros even where it pushes every sample out of the series.
const OUTAGE: Time = HOUR;

/// A counter at one precision.
#[derive(Clone, Debug, Serialize)]
pub struct Series {
    pub name: String,
    /// The length of a slice, in seconds.
    pub precision: i64,
    /// Every precision that this counter has.
    pub precisions: Vec<i64>,
    /// Whether the last slice is the present one, which is still filling. If not, the series ends
    /// at the newest line, which is too old for a series up to now to show anything.
    pub is_current: bool,
    /// One for each slice, oldest first. An empty slice has the count 0.
    pub samples: Vec<Sample>,
}

#[derive(Clone, Copy, Debug, Serialize)]
pub struct Sample {
    /// The start of the slice.
    pub time: Utc,
    pub count: i64,
}

/// A counter that can be read.
#[derive(Clone, Debug)]
pub struct Counter {
    stored_name: String,
    pub precisions: BTreeSet<Time>,
}

impl Counter {
    pub fn name(&self) -> String {
        text::shown(&self.stored_name).into_owned()
    }

    /// The precision to read: `wanted` if it has that, or with no wish its nearest to a minute.
    pub fn precision(&self, wanted: Option<Time>) -> Option<Time> {
        match wanted {
            Some(wanted) => self.precisions.get(&wanted).copied(),
            None => self.precisions.iter().copied().min_by_key(|precision| precision.abs_diff(USUAL_PRECISION)),
        }
    }

    /// Where it stands among the lease counters. A host's stands with `lines`.
    fn rank(&self) -> Option<usize> {
        let name = if self.stored_name.starts_with("lines:") { "lines" } else { &self.stored_name };
        LEASE_COUNTERS.iter().position(|&ours| ours == name)
    }

    /// `None` if the hash holds anything but times and whole numbers.
    fn series(&self, precision: Time, found: Found, length: Time, newest_line: Option<Time>) -> Option<Series> {
        let mut counts: BTreeMap<Time, i64> = BTreeMap::new();
        for (start, count) in found.pairs()? {
            // Some programs write a start as `1308291900.0`.
            let start: u64 = start.trim_end_matches(".0").parse().ok()?;
            let sum = counts.entry(Time::try_from(start).ok()? / precision).or_default();
            *sum = sum.saturating_add(count.parse().ok()?);
        }
        let newest_sample = counts.last_key_value().map(|(slice, _)| slice * precision);
        let now = time::now();
        let last = last_slice(self.rank().and(newest_line).or(newest_sample), now, precision, length);
        let sample = |slice| Sample { time: Utc(slice * precision), count: counts.get(&slice).copied().unwrap_or(0) };
        Some(Series {
            name: self.name(),
            precision,
            precisions: self.precisions.iter().copied().collect(),
            is_current: last == now / precision,
            samples: ((last - length + 1).max(0)..=last).map(sample).collect(),
        })
    }
}

/// The number of a series' last slice: the clock's, so that an outage shows, but for an old archive
/// that of its newest line.
fn last_slice(newest: Option<Time>, now: Time, precision: Time, length: Time) -> Time {
    let is_old = |&newest: &Time| now - newest > OUTAGE && now / precision - newest / precision >= length;
    newest.filter(is_old).unwrap_or(now) / precision
}

impl Store {
    /// The lease counters, then those of hosts and other programs by name. Once there is one lease
    /// counter, all are listed: no conflicts is a count too.
    pub async fn counters(&self) -> Result<Vec<Counter>> {
        let [known] = self.fetch_array([Read::SortedSet(keys::KNOWN_COUNTERS.into())]).await?;
        let known = known.list().ok_or_else(|| Damage::wrong_type(keys::KNOWN_COUNTERS))?;
        let mut by_name: BTreeMap<&str, BTreeSet<Time>> = BTreeMap::new();
        for (precision, name) in known.iter().filter_map(|member| member.split_once(':')) {
            if let Ok(precision) = precision.parse()
                && (1..=100 * 366 * DAY).contains(&precision)
            {
                by_name.entry(name).or_default().insert(precision);
            }
        }
        let shared: BTreeSet<Time> = LEASE_COUNTERS.iter().filter_map(|name| by_name.remove(name)).flatten().collect();
        let ours = LEASE_COUNTERS.into_iter().filter(|_| !shared.is_empty()).map(|name| (name, shared.clone()));
        Ok(ours.chain(by_name).map(|(name, precisions)| Counter { stored_name: name.into(), precisions }).collect())
    }

    /// The series of each of `counters` that has the precision. Without one, each comes at its
    /// nearest to a minute.
    pub async fn series(
        &self,
        counters: &[Counter],
        precision: Option<Time>,
        settings: &CounterSettings,
    ) -> Result<Vec<Result<Series, Damage>>> {
        let key = |counter: &Counter, precision| keys::counter(&format!("{precision}:{}", counter.stored_name));
        let chosen: Vec<_> =
            counters.iter().filter_map(|counter| Some((counter, counter.precision(precision)?))).collect();
        let hashes = chosen.iter().map(|&(counter, precision)| Read::Hash(key(counter, precision)));
        let mut found = self.fetch(&hashes.chain([State::read()]).collect::<Vec<_>>()).await?;
        let newest_line = State::decode(found.pop().unwrap_or_default())?.calendar.newest();
        let series = |((counter, precision), found): ((&Counter, Time), Found)| {
            let series = counter.series(precision, found, settings.samples.max(1), newest_line);
            series.ok_or_else(|| Damage::unreadable(&key(counter, precision)))
        };
        Ok(chosen.into_iter().zip(found).map(series).collect())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_series_ends_at_the_clock_unless_it_is_of_an_old_archive() {
        let now = 1000 * DAY;
        let end = |newest, precision| last_slice(newest, now, precision, 120) * precision;
        assert_eq!(end(None, 60), now);
        assert_eq!(end(Some(now + HOUR), 60), now);
        assert_eq!(end(Some(now - HOUR), 1), now);
        assert_eq!(end(Some(now - HOUR - 1), 1), now - HOUR - 1);
        assert_eq!(end(Some(now - 119 * MINUTE), 60), now);
        assert_eq!(end(Some(now - 120 * MINUTE), 60), now - 120 * MINUTE);
    }
}
