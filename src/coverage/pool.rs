//! Pools: addresses that the same servers hand out.

use super::spans::Coverage;
use crate::lease::{Shape, SourceId};
use crate::time::{DAY, MINUTE, Span, Time};
use ipnet::IpNet;
use serde::{Deserialize, Serialize};
use std::collections::{BTreeMap, BTreeSet};
use std::net::IpAddr;

/// The steps in which a pool knows when it had lines.
pub const SLOT: Time = 15 * MINUTE;
/// In days.
const MONTH: Time = 31;
/// A source with less than one part in so many of a pool's lines is a standby.
const STANDBY: u64 = 20;
/// A source that logged about 2 to this power of lines for a pool in a day, and then none, has stopped serving it.
const BUSY: u8 = 6;

/// The /24 or /40 under which an address's pool is stored.
pub fn pool_of(address: IpAddr) -> IpNet {
    IpNet::new_assert(address, if address.is_ipv4() { 24 } else { 40 }).trunc()
}

/// The pools that the settings name. Each is made of whole stored pools.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Pools(pub Vec<IpNet>);

impl Pools {
    /// The most stored pools in a named one is 2 to this power.
    pub const MOST_BITS: u8 = 12;

    pub fn of(&self, address: IpAddr) -> IpNet {
        let named = self.0.iter().copied().filter(|named| named.contains(&address));
        named.chain([pool_of(address)]).min_by_key(IpNet::prefix_len).unwrap_or_default()
    }

    /// The stored pools that `net` lies on.
    pub fn parts(net: IpNet) -> impl Iterator<Item = IpNet> {
        let first = pool_of(net.addr());
        if net.contains(&first) { net } else { first }.subnets(first.prefix_len()).into_iter().flatten()
    }
}

/// What one source did for a pool on one day.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct PoolDay {
    /// The number of its lines has so many bits. That is enough to tell a standby by, and seldom changes.
    pub bits: u8,
    /// Its longest finite grant.
    pub longest: u32,
    /// A bit for each [`SLOT`] in which it had lines, from the lowest up.
    pub slots: u128,
}

impl PoolDay {
    /// For a span within one day.
    #[inline]
    pub fn slots_of(span: Span) -> u128 {
        (2 << (span.to.rem_euclid(DAY) / SLOT)) - (1 << (span.from.rem_euclid(DAY) / SLOT))
    }

    pub fn joined(self, other: PoolDay) -> PoolDay {
        let (bits, longest) = (self.bits.max(other.bits), self.longest.max(other.longest));
        PoolDay { bits, longest, slots: self.slots | other.slots }
    }

    /// It had at least so many.
    pub(super) fn lines(self) -> u64 {
        (1 << self.bits) / 2
    }
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Pool {
    /// Each source's days, counted from 1970.
    pub sources: BTreeMap<SourceId, BTreeMap<Time, PoolDay>>,
    /// The spans for which a table was said to have every lease.
    pub imports: Coverage,
    /// How it has been cut into prefixes and blocks of ports.
    pub shapes: BTreeSet<Shape>,
    /// The sources whose leases last until a line ends them.
    pub open: BTreeSet<SourceId>,
}

impl Pool {
    /// Noting the same again changes nothing.
    pub fn note(&mut self, source: SourceId, day: Time, new: PoolDay) {
        let old = self.sources.entry(source).or_default().entry(day).or_default();
        *old = old.joined(new);
    }

    /// Takes out the slots that lie within `span`. The lease time stays, as it says how long the hole matters.
    pub fn forget(&mut self, source: SourceId, span: Span) {
        let whole = Span {
            from: (span.from + SLOT - 1).div_euclid(SLOT) * SLOT,
            to: (span.to + 1).div_euclid(SLOT) * SLOT - 1,
        };
        for (day, it) in self.sources.get_mut(&source).into_iter().flatten() {
            let gone = whole.within(Span { from: day * DAY, to: (day + 1) * DAY - 1 });
            it.slots &= !gone.filter(|gone| gone.from <= gone.to).map_or(0, PoolDay::slots_of);
        }
    }

    pub fn drop_source(&mut self, source: SourceId) {
        self.sources.remove(&source);
        self.open.remove(&source);
    }

    pub fn join(&mut self, other: &Pool) {
        for (&source, days) in &other.sources {
            days.iter().for_each(|(&day, &new)| self.note(source, day, new));
        }
        self.imports.add_all(&other.imports);
        self.shapes.extend(&other.shapes);
        self.open.extend(&other.open);
    }

    /// Drops what no question from `time` on needs. A source's last day stays, as it may never have come back.
    pub fn keep_from(&mut self, time: Time) {
        for days in self.sources.values_mut() {
            let last = days.keys().next_back().copied();
            days.retain(|&day, _| day >= time / DAY - MONTH || Some(day) == last);
        }
    }

    /// The longest finite grant in the month around `time`. A lease from the last day that a source had before
    /// that may also still be running.
    pub fn lease_time(&self, time: Time) -> Time {
        let around = self.sources.values().flat_map(|days| {
            let (from, to) = (time / DAY - MONTH, time / DAY + MONTH);
            let earlier = days.range(..from).filter(move |(day, it)| (*day + 1) * DAY + Time::from(it.longest) >= time);
            earlier.chain(days.range(from..=to))
        });
        around.map(|(_, day)| Time::from(day.longest)).max().unwrap_or(0)
    }

    /// Whether a silence of `source` from `time` on is a hole for all addresses: it has served the pool in the month
    /// before, and not as a standby.
    pub(super) fn depends_on(&self, source: SourceId, time: Time) -> bool {
        let (Some(days), today) = (self.sources.get(&source), time / DAY) else { return false };
        // Its last day may have had but a few lines. The day after counts as well, at the start of a log.
        let mut own = days.range(today - MONTH..=today).rev().chain(days.range(today + 1..=today + 1)).take(2);
        own.any(|(day, &own)| {
            let all = || self.sources.values().filter_map(|days| days.get(day));
            // What the others logged while it was unheard says nothing of its share. But it is heard only through its
            // lines, so the first in each slot says nothing either.
            let shared = |it: &PoolDay| u64::from((it.slots & own.slots).count_ones());
            let meanwhile = |it: &PoolDay| it.lines() * shared(it) / u64::from(it.slots.count_ones().max(1));
            own.lines() * STANDBY >= all().map(|it| it.lines()).sum()
                || own.lines().saturating_sub(shared(&own)) * STANDBY > all().map(meanwhile).sum()
        })
    }

    /// The parts of `span` in which the silence of `source` about the pool says that nothing happened there.
    pub(super) fn served_by(&self, source: SourceId, span: Span) -> Coverage {
        let Some(days) = self.sources.get(&source) else { return Coverage::default() };
        let first = days.range(..=span.from.div_euclid(DAY)).next_back().map_or(Time::MIN, |(&day, _)| day);
        let from_each = days.range(first..).take_while(|(day, _)| *day * DAY <= span.to);
        let next = days.range(first..).skip(1).map(|(&day, _)| day * DAY).chain([Span::ALL.to]);
        let served = from_each.zip(next).map(|((&day, it), next)| Span {
            from: day * DAY,
            to: if it.bits > BUSY { next.min((day + 2) * DAY) } else { next },
        });
        served.collect()
    }
}
