//! Runs as bytes in the side keys: postcard records, one after another.

use crate::lease::{Holder, HostId, Lease, Mac, Run, Source};
use crate::time::Time;
use serde::{Deserialize, Serialize};

#[derive(Serialize, Deserialize)]
struct PackedRun<'a> {
    #[serde(borrow)]
    names: [&'a str; 3],
    mac: PackedMac<'a>,
    first: Time,
    /// `resumed` and `last` count from `first`, and `due` from `last`.
    resumed: u32,
    last: u64,
    due: u64,
    longest: u32,
    host: [u8; 4],
    source: Source,
}

#[derive(Serialize, Deserialize)]
enum PackedMac<'a> {
    Bytes([u8; 6]),
    /// `-`, or another indexer's spelling.
    Text(&'a str),
}

/// What the tip holds before its runs.
#[derive(Serialize, Deserialize)]
pub struct TipHead {
    /// Of the `ip:` value that goes with these runs. Another value is another program's work.
    checksum: [u8; 4],
    /// Counted from the latest lease's start.
    last_seen: Option<Time>,
}

impl TipHead {
    pub fn goes_with(&self, latest_record: &[u8]) -> bool {
        self.checksum == crc32fast::hash(latest_record).to_le_bytes()
    }

    pub fn last_seen(&self, latest: &Lease) -> Option<Time> {
        self.last_seen.map(|after| latest.start.saturating_add(after))
    }
}

pub fn pack_tip(latest: Option<&Lease>, latest_record: &[u8], runs: &[Run]) -> Vec<u8> {
    if runs.is_empty() {
        return Vec::new();
    }
    let last_seen = latest.and_then(|lease| Some(lease.last_seen? - lease.start));
    let head = TipHead { checksum: crc32fast::hash(latest_record).to_le_bytes(), last_seen };
    let mut bytes = Vec::with_capacity(64);
    append(&mut bytes, &head);
    pack_after(bytes, runs)
}

pub fn unpack_tip(bytes: &[u8], runs: &mut Vec<Run>) -> Option<TipHead> {
    let (head, rest) = postcard::take_from_bytes(bytes).ok()?;
    unpack(rest, runs)?;
    Some(head)
}

pub fn pack(runs: &[Run]) -> Vec<u8> {
    pack_after(Vec::with_capacity(runs.len() * 56), runs)
}

fn pack_after(mut bytes: Vec<u8>, runs: &[Run]) -> Vec<u8> {
    for run in runs {
        let [circuit, service, access, mac] = run.holder.fields();
        let packed = PackedRun {
            names: [circuit, service, access],
            mac: Mac::parse_spelled(mac.as_bytes()).map_or(PackedMac::Text(mac), |mac| PackedMac::Bytes(mac.0)),
            first: run.first,
            resumed: (run.resumed - run.first) as u32,
            last: (run.last - run.first) as u64,
            due: (run.due - run.last) as u64,
            longest: run.longest,
            host: run.host.0.to_le_bytes(),
            source: run.source,
        };
        append(&mut bytes, &packed);
    }
    bytes
}

/// Adds to `runs`, or gives `None` where the bytes are not runs.
pub fn unpack(mut bytes: &[u8], runs: &mut Vec<Run>) -> Option<()> {
    while !bytes.is_empty() {
        let packed: PackedRun;
        (packed, bytes) = postcard::take_from_bytes(bytes).ok()?;
        let [circuit, service, access] = packed.names;
        let holder = match packed.mac {
            PackedMac::Text(mac) => Holder::from_stored([circuit, service, access, mac]),
            PackedMac::Bytes(mac) => {
                Holder::from_stored([circuit, service, access, str::from_utf8(&Mac(mac).spelled()).ok()?])
            }
        };
        let last = packed.first.checked_add_unsigned(packed.last)?;
        runs.push(Run {
            holder,
            first: packed.first,
            resumed: packed.first.checked_add(packed.resumed.into())?,
            last,
            due: last.checked_add_unsigned(packed.due)?,
            longest: packed.longest,
            host: HostId(u32::from_le_bytes(packed.host)),
            source: packed.source,
        });
    }
    Some(())
}

pub fn append(bytes: &mut Vec<u8>, value: &impl Serialize) {
    postcard::to_io(value, bytes).expect("a vector takes any value of known length");
}
