//! Gathering rows by address, in any order and past the size of memory.
//!
//! Rows go into buckets by their address. When those grow large they are moved to a temporary file,
//! from which a few buckets at a time are read back. So each address is met once, with all its rows.

use crate::lease::{Action, Fields, Holder, Lease, Resource, Row, SourceId, Statement};
use crate::time::Time;
use anyhow::{Context, Result};
use foldhash::quality::FixedState;
use std::fs::File;
use std::hash::BuildHasher;
use std::io::{BufWriter, Write};
use std::ops::Range;
use std::os::unix::fs::FileExt;

const BUCKETS: usize = 4096;
const HELD_BYTES: usize = 48 << 20;
/// A batch takes about four times this much memory once it is unpacked.
const BATCH_BYTES: usize = 4 << 20;

type Packed<'a> = (Resource, Time, Action, Fields<'a>);

/// What a table says of one resource, each kind in order of start.
pub(super) struct Rows {
    pub resource: Resource,
    /// Those with one start are in order of stop.
    pub leases: Vec<Lease>,
    /// One for each lease.
    terms: Vec<Row>,
    /// Rules, and the doubts that rows leave.
    pub others: Vec<(Time, Statement)>,
}

/// In order of resource.
pub(super) type AddressRows = Vec<Rows>;

impl Rows {
    fn of(packed: &[Packed]) -> Rows {
        let (mut leases, mut others) = (Vec::new(), Vec::new());
        for &(_, start, action, fields) in packed {
            let holder = Holder::of(fields);
            match action {
                Action::Row(row) => leases.push((Lease { holder, start, stop: row.stop, last_seen: None }, row)),
                _ => others.push((start, Statement { holder, source: SourceId::IMPORT, action })),
            }
        }
        leases.sort_by(|a, b| order(&a.0).cmp(&order(&b.0)));
        others.sort_by(|a, b| (a.0, a.1.action, a.1.holder.text()).cmp(&(b.0, b.1.action, b.1.holder.text())));
        others.dedup();
        let (leases, terms) = leases.into_iter().unzip();
        Rows { resource: packed[0].0, leases, terms, others }
    }

    /// Those of one of its leases, in a table that was `taken` then.
    pub fn terms(&self, lease: &Lease, taken: Time) -> Row {
        let row = self.terms[self.leases.partition_point(|other| order(other) < order(lease))];
        Row { as_of: Some(row.as_of.map_or(taken, |own| own.min(taken))).filter(|&as_of| as_of < row.stop), ..row }
    }

    pub fn rules(&self) -> impl Iterator<Item = &(Time, Statement)> {
        self.others.iter().filter(|(_, said)| said.action == Action::Fixed)
    }

    pub fn count(&self) -> usize {
        self.leases.len() + self.rules().count()
    }
}

fn order(lease: &Lease) -> (Time, Time, &str) {
    (lease.start, lease.stop, lease.holder.text())
}

#[derive(Clone, Default)]
struct Bucket {
    held: Vec<u8>,
    spilled: Vec<Range<u64>>,
}

pub(super) struct ByAddress {
    buckets: Vec<Bucket>,
    held: usize,
    most_held: usize,
    spill: Option<File>,
    spilled: u64,
}

impl ByAddress {
    pub fn new() -> Self {
        ByAddress { buckets: vec![Bucket::default(); BUCKETS], held: 0, most_held: HELD_BYTES, spill: None, spilled: 0 }
    }

    pub fn add(&mut self, resource: Resource, start: Time, action: Action, fields: Fields) -> Result<()> {
        let held = &mut self.buckets[FixedState::default().hash_one(resource) as usize % BUCKETS].held;
        let before = held.len();
        let packed: Packed = (resource, start, action, fields);
        *held = postcard::to_extend(&packed, std::mem::take(held))?;
        self.held += held.len() - before;
        if self.held > self.most_held {
            let folder = std::env::temp_dir();
            self.spill()
                .with_context(|| format!("cannot write to {}. Name another folder in TMPDIR", folder.display()))?;
        }
        Ok(())
    }

    fn spill(&mut self) -> Result<()> {
        let file = self.spill.take().map_or_else(tempfile::tempfile, Ok)?;
        let mut out = BufWriter::with_capacity(1 << 20, &*self.spill.insert(file));
        for bucket in self.buckets.iter_mut().filter(|bucket| !bucket.held.is_empty()) {
            let (held, from) = (std::mem::take(&mut bucket.held), self.spilled);
            out.write_all(&held)?;
            self.spilled += held.len() as u64;
            bucket.spilled.push(from..self.spilled);
        }
        self.held = 0;
        Ok(out.flush()?)
    }

    /// Takes out some addresses, or `None` when all are gone.
    pub fn next_batch(&mut self) -> Result<Option<AddressRows>> {
        let mut bytes = Vec::new();
        while let Some(bucket) = self.buckets.pop_if(|_| bytes.len() < BATCH_BYTES) {
            for (part, file) in bucket.spilled.iter().zip(self.spill.iter().cycle()) {
                let from = bytes.len();
                bytes.resize(from + (part.end - part.start) as usize, 0);
                file.read_exact_at(&mut bytes[from..], part.start).context("cannot read the temporary file")?;
            }
            bytes.extend(bucket.held);
        }
        let (mut rest, mut rows) = (&bytes[..], Vec::<Packed>::new());
        while !rest.is_empty() {
            let row;
            (row, rest) = postcard::take_from_bytes(rest)?;
            rows.push(row);
        }
        rows.sort_unstable_by_key(|&(resource, start, action, _)| (resource, start, action));
        let batch = rows.chunk_by(|a, b| a.0 == b.0).map(Rows::of);
        Ok((!rows.is_empty()).then(|| batch.collect()))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_address_comes_once_with_all_its_rows_after_many_spills() {
        let mut rows = ByAddress { most_held: 10_000, ..ByAddress::new() };
        let circuit = [b'c'; 250];
        for start in (0..60).rev() {
            for host in 0..300u32 {
                let (address, fields) =
                    (Resource::Address(host.to_be_bytes().into()), Fields { circuit: &circuit, ..Fields::default() });
                rows.add(address, start, Action::Row(Row { stop: start, as_of: None, is_logged: false }), fields)
                    .unwrap();
            }
        }
        assert!(rows.held <= 10_000);
        let batches: Vec<AddressRows> = std::iter::from_fn(|| rows.next_batch().unwrap()).collect();
        assert_eq!((batches.len(), batches.iter().map(Vec::len).sum()), (2, 300));
        assert!(batches.iter().flatten().all(|rows| rows.leases.iter().map(|lease| lease.start).eq(0..60)));
    }
}
