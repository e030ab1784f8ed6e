//! `verify FILE`: what the table and Redis say differently.
//!
//! An SQL indexer overwrites a row's MAC and types where leasedex starts a new lease. So the two are
//! compared by *holdings*: stretches in which one circuit had an address without a gap.

use super::Export;
use super::export::each_address;
use crate::lease::{Lease, MISSING, text};
use crate::store::Store;
use crate::table::Sink;
use crate::time::{self, Span, Time};
use anyhow::Result;
use std::net::IpAddr;

const COLUMNS: [&str; 8] =
    ["difference", "ip", "circuit", "file_start", "file_stop", "redis_start", "redis_stop", "detail"];

#[derive(Clone, Copy, Debug, Default)]
pub struct Compared {
    pub same: u64,
    /// In the file only.
    pub missing: u64,
    /// In Redis only.
    pub extra: u64,
    pub different: u64,
    /// Rows of no length, in the file only: an SQL indexer opens one for a release of nothing.
    pub releases: u64,
    /// Addresses that were left out for a damaged key.
    pub damaged: u64,
}

struct Holding<'a> {
    span: Span,
    /// In order of start.
    leases: Vec<&'a Lease>,
}

struct Comparison<'a> {
    span: Span,
    tolerance: Time,
    out: &'a mut dyn Sink,
    counts: Compared,
}

/// Writes a row for each difference within `span`. Times that are at most `tolerance` apart agree.
pub async fn compare(
    mut export: Export,
    store: &Store,
    span: Span,
    tolerance: Time,
    out: &mut dyn Sink,
) -> Result<Compared> {
    let leased = store.leased_addresses().await?;
    let mut is_in_file = vec![false; leased.len()];
    out.header(&COLUMNS.map(str::as_bytes))?;
    let (mut comparison, mut damaged) = (Comparison { span, tolerance, out, counts: Compared::default() }, 0);
    while let Some(batch) = export.rows.next_batch()? {
        let addresses: Vec<IpAddr> = batch.iter().map(|(address, _)| *address).collect();
        addresses.iter().filter_map(|address| leased.binary_search(address).ok()).for_each(|at| is_in_file[at] = true);
        damaged +=
            each_address(store, &addresses, |at, stored| comparison.address(addresses[at], &batch[at].1, stored))
                .await?;
    }
    let others: Vec<IpAddr> =
        leased.into_iter().zip(is_in_file).filter(|(_, is)| !is).map(|(address, _)| address).collect();
    damaged += each_address(store, &others, |at, stored| comparison.address(others[at], &[], stored)).await?;
    comparison.out.finish()?;
    Ok(Compared { damaged, ..comparison.counts })
}

impl Comparison<'_> {
    fn address(&mut self, address: IpAddr, rows: &[Lease], stored: &[Lease]) -> Result<()> {
        let (mut file, mut redis) =
            (self.holdings(rows).into_iter().peekable(), self.holdings(stored).into_iter().peekable());
        let mut pairs = Vec::new();
        loop {
            pairs.push(match (file.peek(), redis.peek()) {
                (None, None) => break,
                (Some(a), Some(b)) if a.party() == b.party() && a.span.widened(self.tolerance).overlaps(b.span) => {
                    (file.next(), redis.next())
                }
                (Some(a), b) if b.is_none_or(|b| (a.party(), a.span) < (b.party(), b.span)) => (file.next(), None),
                _ => (None, redis.next()),
            });
        }
        pairs.sort_by_key(|(file, redis)| file.as_ref().or(redis.as_ref()).map(|holding| holding.span));
        pairs.iter().try_for_each(|(file, redis)| self.judge(address, file.as_ref(), redis.as_ref()))
    }

    /// The holdings that reach into the span, by party and then start.
    fn holdings<'a>(&self, leases: &'a [Lease]) -> Vec<Holding<'a>> {
        let mut leases: Vec<&Lease> = leases.iter().collect();
        leases.sort_by_key(|lease| party(lease));
        let mut holdings: Vec<Holding> = Vec::new();
        for lease in leases {
            match holdings.last_mut() {
                Some(last) if last.party() == party(lease) && lease.start <= last.span.to + self.tolerance => {
                    last.span = last.span.joined(lease.span());
                    last.leases.push(lease);
                }
                _ => holdings.push(Holding { span: lease.span(), leases: vec![lease] }),
            }
        }
        holdings.retain(|holding| holding.span.overlaps(self.span));
        holdings
    }

    fn judge(&mut self, address: IpAddr, file: Option<&Holding>, redis: Option<&Holding>) -> Result<()> {
        let Some(either) = file.or(redis) else { return Ok(()) };
        let (count, kind, detail) = match (file, redis) {
            (Some(file), Some(redis)) => match self.differences(file, redis).join("; ") {
                detail if detail.is_empty() => (&mut self.counts.same, None, detail),
                detail => (&mut self.counts.different, Some("different"), detail),
            },
            // Its counterpart may lie just outside the span.
            _ if !either.span.overlaps(self.span.widened(-self.tolerance)) => return Ok(()),
            (Some(file), None) if file.leases.iter().all(|row| row.start == row.stop) => {
                (&mut self.counts.releases, None, String::new())
            }
            (Some(_), None) => (&mut self.counts.missing, Some("missing"), "not in Redis".into()),
            (None, _) => (&mut self.counts.extra, Some("extra"), "not in the file".into()),
        };
        *count += 1;
        let Some(kind) = kind else { return Ok(()) };
        let times =
            |holding: Option<&Holding>| holding.map(|it| [it.span.from, it.span.to].map(time::utc)).unwrap_or_default();
        let ([file_start, file_stop], [redis_start, redis_stop]) = (times(file), times(redis));
        let circuit = either.leases[0].holder.circuit().map(text::shown).unwrap_or_default();
        let cells = [kind, &address.to_string(), &circuit, &file_start, &file_stop, &redis_start, &redis_stop, &detail];
        self.out.row(&cells.map(str::as_bytes))
    }

    fn differences(&self, file: &Holding, redis: &Holding) -> Vec<String> {
        let within = |time: Time| time.clamp(self.span.from, self.span.to);
        let mut found = Vec::new();
        for (end, theirs, ours) in [("start", file.span.from, redis.span.from), ("stop", file.span.to, redis.span.to)] {
            if (within(theirs) - within(ours)).abs() > self.tolerance {
                let side = if ours > theirs { "later" } else { "earlier" };
                found.push(format!("the {end} is {} s {side} in Redis", (theirs - ours).abs()));
            }
        }
        // A row has the MAC and types of one of our leases, unless it got them outside the span.
        let is_known = |row: &&&Lease| {
            !self.span.contains(row.stop) || redis.leases.iter().any(|lease| row.holder.matches(&lease.holder))
        };
        if let Some((row, ours)) = file.leases.iter().find(|row| !is_known(row)).zip(redis.leases.last()) {
            let [theirs, ours] = [row, ours].map(|lease| text::shown(lease.holder.circuit_and_rest().1));
            found.push(format!("the file has {theirs} and Redis {ours}"));
        }
        found
    }
}

impl<'a> Holding<'a> {
    fn party(&self) -> (&'a str, &'a str) {
        party(self.leases[0])
    }
}

/// The circuit or, without one, the MAC.
fn party(lease: &Lease) -> (&str, &str) {
    lease.holder.circuit().map_or_else(|| (MISSING, lease.holder.fields()[3]), |circuit| (circuit, ""))
}
