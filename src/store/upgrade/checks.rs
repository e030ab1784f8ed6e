//! What is checked before the first write. From then on the old version refuses the database, so an upgrade that
//! could not finish would leave it to neither.

use super::addresses::{self, ADDRESSES_PER_TURN};
use super::covered::Covered;
use super::keys::{RUNS, SAVED_COVERAGE};
use crate::database::{Advised, Read, ServerHealth, Write};
use crate::store::{Store, keys};
use anyhow::{Result, bail};
use std::net::IpAddr;

/// So many addresses are converted in memory, to see how much all will grow.
const SAMPLE: usize = 1024;
const MEGABYTE: u64 = 1 << 20;
/// What Redis takes for a key or a member, beside its value.
const OVERHEAD: usize = 96;

pub async fn rights(store: &Store) -> Result<()> {
    let key = |kind| keys::of(kind, "192.0.2.1");
    let (hash, counter) = (|| SAVED_COVERAGE.to_owned(), || keys::counter("1:lines"));
    let reads = [
        Read::Get(key(keys::LATEST)),
        Read::Length(key(keys::HISTORY)),
        Read::Field(hash(), String::new()),
        Read::Range(key(keys::EVENTS), [0, 0], 1),
    ];
    let writes = [
        Write::Set(keys::FORMAT.into(), Vec::new()),
        Write::Set(key(keys::TIP), Vec::new()),
        Write::Delete(key(RUNS)),
        Write::Append(keys::TALLY.into(), Vec::new()),
        Write::HashSet(hash(), String::new(), Vec::new()),
        Write::HashRemove(hash(), vec![String::new()]),
        Write::HashAdd(counter(), String::new(), 1),
        Write::SortedAdd(keys::KNOWN_COUNTERS.into(), vec![String::new()]),
        Write::ScoredAdd(key(keys::EVENTS), 0, Vec::new()),
        Write::SortedRemove(key(keys::EVENTS), Vec::new()),
    ];
    store.check_rights(&reads, &writes).await
}

pub async fn room(store: &Store, all: &[IpAddr], covered: &Covered) -> Result<()> {
    let health = store.health().await?;
    health.refuse_eviction()?;
    let (growth, in_flight) = needs(store, all, covered).await?;
    let number = |server: &ServerHealth, field| server.get(field)?.parse::<u64>().ok().filter(|&number| number > 0);
    let all_used: u64 = health.0.iter().filter_map(|server| number(server, "used_memory")).sum();
    for server in &health.0 {
        let maxmemory = number(server, "maxmemory").map(|limit| (limit, "Raise its maxmemory"));
        let machine = number(server, "total_system_memory").map(|limit| (limit, "Give its machine more memory"));
        let Some((used, (limit, advice))) = number(server, "used_memory").zip(maxmemory.or(machine)) else { continue };
        // A master of a Cluster grows by its share.
        let needed = (growth as f64 * used as f64 / all_used as f64) as u64 + in_flight;
        if used + needed > limit {
            let (needed, free) = (needed.div_ceil(MEGABYTE), limit.saturating_sub(used) / MEGABYTE);
            let at = &server.address;
            bail!(Advised::new(format!("Redis at {at} has {free} MB free, and needs about {needed} MB"), advice));
        }
    }
    Ok(())
}

/// In bytes: how much more the keys will take, and how much a turn takes while it is on its way.
async fn needs(store: &Store, all: &[IpAddr], covered: &Covered) -> Result<(u64, u64)> {
    let sample = Vec::from_iter(all.iter().copied().step_by(all.len().div_ceil(SAMPLE).max(1)));
    let (mut before, mut after) = (0, 0);
    for some in sample.chunks(ADDRESSES_PER_TURN) {
        let mut found = store.fetch(&addresses::reads(some)).await?.into_iter();
        for converted in some.iter().filter_map(|&address| addresses::convert(address, &mut found, covered).ok()?) {
            before += converted.replaced;
            after += converted.writes.iter().map(size).sum::<usize>();
        }
    }
    let of = |bytes: usize, count: usize| bytes as u64 * count as u64 / sample.len().max(1) as u64;
    // The allocator rounds up. A turn is in Redis as a request, as a queue or a journal, and as the reply before.
    let growth = of((after + after / 8).saturating_sub(before), all.len());
    Ok((growth, 3 * of(after, all.len().min(ADDRESSES_PER_TURN)) + MEGABYTE))
}

fn size(write: &Write) -> usize {
    match write {
        Write::Set(_, value) => value.len(),
        Write::ScoredAdd(.., member) => member.len() + OVERHEAD,
        _ => 0,
    }
}
