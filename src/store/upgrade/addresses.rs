//! Converting addresses, each together with what it shows of its pool.

use super::convert;
use super::covered::Covered;
use super::keys::{BATON, RUNS};
use super::runs::{self, Kind, Run};
use crate::coverage::{Pool, PoolDay, pool_of};
use crate::database::{Damage, Found, Read, Write};
use crate::lease::SourceId;
use crate::store::address::{Depth, Fetched, Head, Stored, checksum};
use crate::store::changes::Changes;
use crate::store::keys::{self, HISTORY, LATEST, TIP};
use crate::store::{Scan, Store, Turn, record};
use crate::time::{DAY, Span, Time};
use anyhow::Result;
use ipnet::IpNet;
use std::collections::BTreeMap;
use std::net::IpAddr;

/// A whole /24, so that its lines are added up in one turn.
pub const ADDRESSES_PER_TURN: usize = 256;
const KINDS: [&str; 4] = [TIP, RUNS, LATEST, HISTORY];

pub struct Converted {
    pub writes: Vec<Write>,
    /// The length of the values that those replace.
    pub replaced: usize,
    runs: Vec<Run>,
}

/// Every address that may need converting, in order. Another indexer's has no runs, and needs nothing.
pub async fn list(store: &Store, progress: &impl Fn()) -> Result<Vec<IpAddr>> {
    let (mut scan, mut addresses) = (Scan::of(&[TIP, RUNS]), Vec::new());
    while let Some(found) = store.scan(&mut scan).await? {
        addresses.extend(found.into_iter().filter_map(|resource| resource.single()));
        progress();
    }
    Ok(crate::store::scan::in_order(addresses))
}

/// Cuts a list into turns, where it can between pools.
pub fn in_turns(mut addresses: &[IpAddr]) -> impl Iterator<Item = &[IpAddr]> {
    std::iter::from_fn(move || {
        let most = &addresses[..addresses.len().min(ADDRESSES_PER_TURN)];
        let next = addresses.get(most.len()).map(|&next| pool_of(next));
        let whole = most.partition_point(|&address| Some(pool_of(address)) != next);
        addresses.split_off(..if whole == 0 { most.len() } else { whole }).filter(|turn| !turn.is_empty())
    })
}

pub fn reads(addresses: &[IpAddr]) -> Vec<Read> {
    let names = addresses.iter().map(IpAddr::to_string);
    names.flat_map(|name| KINDS.map(|kind| Read::Get(keys::of(kind, &name)))).collect()
}

/// Takes an address's values from what [`reads`] found. Gives `None` where it is converted already.
pub fn convert(
    address: IpAddr,
    found: &mut impl Iterator<Item = Found>,
    covered: &Covered,
) -> Result<Option<Converted>, Damage> {
    let [tip, earlier, latest, history] = KINDS.map(|_| found.next().unwrap_or_default().bytes());
    let name = address.to_string();
    let key = |kind| keys::of(kind, &name);
    let tip = tip.ok_or_else(|| Damage::wrong_type(&key(TIP)))?;
    if Head::read(&tip).is_some() {
        return Ok(None);
    }
    let earlier = earlier.ok_or_else(|| Damage::wrong_type(&key(RUNS)))?;
    let mut runs = runs::unpack(&earlier).ok_or_else(|| Damage::unreadable(&key(RUNS)))?;
    let mut left = None;
    if !tip.is_empty() {
        let newest = runs::split_tip(&tip).and_then(|(latest, packed)| Some((latest, runs::unpack(packed)?)));
        let (latest, mut newest) = newest.ok_or_else(|| Damage::unreadable(&key(TIP)))?;
        runs.append(&mut newest);
        left = Some(latest);
    }

    let ours =
        latest.zip(history).filter(|(latest, _)| left == Some(checksum(latest))).and_then(|(latest, history)| {
            let stored = [record::leases(&history)?, record::leases(&latest)?].concat();
            let head = Head { history: checksum(&history), history_length: history.len(), ..Head::default() };
            Some((convert::giving(&stored, &runs, covered)?, head))
        });
    // Public keys that another program has changed keep a tip that does not go with them. So they are taken in
    // when the address is next loaded, as they would have been.
    let (ledger, head) = ours.unwrap_or_else(|| (convert::of_runs(&runs, covered), Head::default()));
    let head = Head { latest: left.unwrap_or_default(), format: Head::FORMAT, ..head };

    let (mut changes, replaced) = (Changes::default(), tip.len() + earlier.len());
    changes.writes.extend((!earlier.is_empty()).then(|| Write::Delete(key(RUNS))));
    changes.save_events(&Stored { ledger, tip, ..without_keys(address, name)? }, head);
    Ok(Some(Converted { writes: changes.writes, replaced, runs }))
}

fn without_keys(address: IpAddr, name: String) -> Result<Stored, Damage> {
    let (latest, tip, history, sealed) = Default::default();
    Stored::decode(Fetched { resource: address.into(), name, depth: Depth::Whole, latest, tip, history, sealed })
}

/// Returns how many were still to be converted.
pub async fn convert_all(turn: &mut Turn<'_>, addresses: &[IpAddr], covered: &Covered) -> Result<usize> {
    let mut found = turn.fetch(&reads(addresses)).await?.into_iter();
    let (mut pools, mut count) = (BTreeMap::<IpNet, Served>::new(), 0);
    for &address in addresses {
        let converted = convert(address, &mut found, covered).map_err(|damage| turn.report(damage));
        let Ok(Some(Converted { writes, runs, .. })) = converted else { continue };
        writes.into_iter().for_each(|write| turn.write(write));
        let served = pools.entry(pool_of(address)).or_default();
        runs.iter().for_each(|run| served.take(run, covered));
        count += 1;
    }
    if count > 0 {
        turn.write(Write::Delete(BATON.into()));
    }
    // In the same turn, as nothing would lead back to a converted address after a crash.
    let (names, served): (Vec<_>, Vec<_>) = pools.into_iter().unzip();
    turn.change_pools(&names, |index, pool| served[index].note_in(pool, covered)).await?;
    Ok(count)
}

/// What the runs of one pool show.
#[derive(Default)]
struct Served {
    /// For a source and a day: about how many lines, and all else that the pool keeps of it.
    days: BTreeMap<(SourceId, Time), (u64, PoolDay)>,
    has_rows: bool,
}

impl Served {
    fn take(&mut self, run: &Run, covered: &Covered) {
        self.has_rows |= run.kind == Kind::Import;
        let Some(host) = covered.hosts.get(&run.host) else { return };
        // A run names only its last host, which may have begun to log long after the run's first line.
        let spans = host.logged.spans();
        let spans = spans[spans.partition_point(|span| span.to < run.lines.from)..].iter();
        for span in spans.take_while(|span| span.from <= run.lines.to) {
            let Span { from, to } = Span { from: span.from.max(run.lines.from), to: span.to.min(run.lines.to) };
            for day in from / DAY..=to / DAY {
                let part = Span { from: from.max(day * DAY), to: to.min((day + 1) * DAY - 1) };
                let (lines, shown) = self.days.entry((host.id, day)).or_default();
                // Clients renew at half their lease time.
                *lines += 1 + (part.to - part.from).max(0) as u64 / u64::from(run.longest / 2).max(1);
                let longest = if run.longest < u32::MAX { run.longest } else { 0 };
                *shown = shown.joined(PoolDay { bits: 0, longest, slots: PoolDay::slots_of(part) });
            }
        }
    }

    fn note_in(&self, pool: &mut Pool, covered: &Covered) {
        for (&(source, day), &(lines, shown)) in &self.days {
            pool.note(source, day, PoolDay { bits: lines.ilog2() as u8 + 1, ..shown });
        }
        if self.has_rows {
            pool.imports.add_all(&covered.imports);
        }
    }
}
