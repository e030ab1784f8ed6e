//! Gathering rows by address, in any order and past the size of memory.
//!
//! Rows go into buckets by their address. When those grow large they are moved to a temporary file,
//! from which a few buckets at a time are read back. So each address is met once, with all its rows.

use crate::lease::{Holder, Lease, Mac};
use crate::time::{Span, Time};
use anyhow::{Context, Result};
use std::borrow::Cow;
use std::fs::File;
use std::io::{BufWriter, Write};
use std::net::IpAddr;
use std::ops::Range;
use std::os::unix::fs::FileExt;

const BUCKETS: usize = 4096;
const HELD_BYTES: usize = 48 << 20;
/// A batch takes about four times this much memory once it is unpacked.
const BATCH_BYTES: usize = 4 << 20;

/// A row less its address.
pub(super) struct Fields<'a> {
    pub span: Span,
    /// Circuit, service type and access type, as they were logged.
    pub names: [Cow<'a, [u8]>; 3],
    pub mac: Option<Mac>,
}

type Packed<'a> = (IpAddr, Time, Time, [&'a [u8]; 3], Option<[u8; 6]>);

/// Addresses in order, each with its rows in order of start and stop.
pub(super) type AddressRows = Vec<(IpAddr, Vec<Lease>)>;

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

    pub fn add(&mut self, address: IpAddr, Fields { span, names, mac }: &Fields) -> Result<()> {
        let hash = match address {
            IpAddr::V4(address) => crc32fast::hash(&address.octets()),
            IpAddr::V6(address) => crc32fast::hash(&address.octets()),
        };
        let held = &mut self.buckets[hash as usize % BUCKETS].held;
        let before = held.len();
        let packed: Packed = (address, span.from, span.to, names.each_ref().map(|name| &**name), mac.map(|mac| mac.0));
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
        rows.sort_unstable();
        let lease = |&(_, start, stop, [circuit, service, access], mac): &Packed| Lease {
            holder: Holder::new(circuit, service, access, mac.map(Mac)),
            start,
            stop,
            last_seen: None,
        };
        let batch = rows.chunk_by(|a, b| a.0 == b.0).map(|rows| (rows[0].0, rows.iter().map(lease).collect()));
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
                let names = [Cow::from(&circuit[..]), Cow::default(), Cow::default()];
                rows.add(IpAddr::V4(host.into()), &Fields { span: Span::at(start), names, mac: None }).unwrap();
            }
        }
        assert!(rows.held <= 10_000);
        let batches: Vec<AddressRows> = std::iter::from_fn(|| rows.next_batch().unwrap()).collect();
        assert_eq!((batches.len(), batches.iter().map(Vec::len).sum()), (2, 300));
        assert!(batches.iter().flatten().all(|(_, leases)| leases.iter().map(|lease| lease.start).eq(0..60)));
    }
}
