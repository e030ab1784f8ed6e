//! `verify FILE`: what the table and Redis say differently.
//!
//! An SQL indexer overwrites a row's MAC and types where leasedex starts a new lease. So the two are
//! compared by *holdings*: stretches in which one circuit had an address without a gap.

use super::Export;
use super::by_address::Rows;
use super::columns::Kind;
use super::export::each_resource;
use crate::lease::{FOREVER, Holder, Lease, MISSING, Resource, text};
use crate::query;
use crate::store::{Store, Stored};
use crate::table::Sink;
use crate::time::{self, Span, Time};
use anyhow::Result;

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
    let Export { kind, has_users, .. } = export;
    let mut leased = store.resources().await?;
    // What the table has no place for is not missing from it.
    leased.retain(|resource| match kind {
        Kind::Leases => resource.single().is_some(),
        Kind::Radacct => {
            resource.is_leased() && resource.net().is_some_and(|it| resource.single().is_some() || it.addr().is_ipv6())
        }
        Kind::Blocks => !resource.is_leased(),
        Kind::All => true,
    });
    let leases_of = |stored: Stored| {
        let mut leases = if kind == Kind::Leases { query::stated_leases(stored) } else { stored.ledger.leases() };
        if kind == Kind::Leases && !has_users {
            leases.iter_mut().for_each(|lease| lease.holder = Holder::from_text(lease.holder.public_text()));
        }
        leases
    };
    let mut is_in_file = vec![false; leased.len()];
    out.header(&COLUMNS.map(str::as_bytes))?;
    let (mut comparison, mut damaged) = (Comparison { span, tolerance, out, counts: Compared::default() }, 0);
    while let Some(batch) = export.rows.next_batch()? {
        let named = Vec::from_iter(batch.iter().map(|rows| rows.resource));
        named.iter().filter_map(|resource| leased.binary_search(resource).ok()).for_each(|at| is_in_file[at] = true);
        let visit = |at: usize, stored| comparison.address(named[at], &leases_in(&batch[at]), &leases_of(stored));
        damaged += each_resource(store, &named, visit).await?;
    }
    let others = Vec::from_iter(leased.into_iter().zip(is_in_file).filter(|(_, is)| !is).map(|(it, _)| it));
    damaged += each_resource(store, &others, |at, it| comparison.address(others[at], &[], &leases_of(it))).await?;
    comparison.out.finish()?;
    Ok(Compared { damaged, ..comparison.counts })
}

/// In order of start. A row whose end is not known lasts until the next one after its last update, as it does in Redis.
fn leases_in(rows: &Rows) -> Vec<Lease> {
    let logged = rows.leases.iter().map(|lease| (lease.clone(), rows.terms(lease, Time::MAX).as_of));
    let rules = rows.rules().map(|&(start, ref said)| {
        (Lease { holder: said.holder.clone(), start, stop: start + Time::from(FOREVER), last_seen: None }, Some(start))
    });
    let mut all = Vec::from_iter(logged.chain(rules));
    all.sort_by_key(|(lease, _)| lease.start);
    let cut = |(at, (lease, known_to)): (usize, &(Lease, Option<Time>))| {
        let next = known_to.and_then(|known_to| all[at + 1..].iter().find(|(next, _)| next.start >= known_to));
        Lease { stop: next.map_or(lease.stop, |(next, _)| next.start.min(lease.stop)), ..lease.clone() }
    };
    all.iter().enumerate().map(cut).collect()
}

impl Comparison<'_> {
    fn address(&mut self, address: Resource, rows: &[Lease], stored: &[Lease]) -> Result<()> {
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

    fn judge(&mut self, address: Resource, file: Option<&Holding>, redis: Option<&Holding>) -> Result<()> {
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
        let holder = &either.leases[0].holder;
        let circuit = holder.circuit().or(holder.user()).map(text::shown).unwrap_or_default();
        let cells = [kind, &address.to_string(), &circuit, &file_start, &file_stop, &redis_start, &redis_stop, &detail];
        self.out.row(&cells.map(str::as_bytes))
    }

    fn differences(&self, file: &Holding, redis: &Holding) -> Vec<String> {
        let within = |time: Time| time.clamp(self.span.from, self.span.to);
        let mut found = Vec::new();
        for (end, theirs, ours) in [("start", file.span.from, redis.span.from), ("stop", file.span.to, redis.span.to)] {
            let is_open = |holding: &Holding| holding.leases.iter().any(|lease| lease.is_open());
            if end == "stop" && is_open(file) && is_open(redis) {
                continue;
            }
            if (within(theirs) - within(ours)).abs() > self.tolerance {
                let side = if ours > theirs { "later" } else { "earlier" };
                found.push(format!("the {end} is {} s {side} in Redis", (theirs - ours).abs()));
            }
        }
        // A row has the MAC and types of one of our leases, unless it got them outside the span.
        let is_known = |row: &&&Lease| {
            !(self.span.contains(row.stop) || row.is_open())
                || redis.leases.iter().any(|lease| row.holder.matches(&lease.holder))
        };
        if let Some((row, ours)) = file.leases.iter().find(|row| !is_known(row)).zip(redis.leases.last()) {
            let [theirs, ours] =
                [row, ours].map(|lease| text::shown(lease.holder.text().split_once(' ').unwrap_or_default().1));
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

/// The circuit or, without one, what else it is known by.
fn party(lease: &Lease) -> (&str, &str) {
    lease.holder.circuit().map_or_else(|| (MISSING, lease.holder.name()), |circuit| (circuit, ""))
}
