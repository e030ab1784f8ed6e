//! Reading the runs of format 1: postcard records, one after another.

use crate::lease::{Holder, Mac};
use crate::time::{Span, Time};
use serde::Deserialize;

/// A stretch of one holder's lines, each before the one before it ran out.
pub struct Run {
    pub holder: Holder,
    /// The times of its own first and last lines.
    pub lines: Span,
    /// Its first line or, where it carries on from another run, the last of that.
    pub start: Time,
    /// When the last runs out.
    pub due: Time,
    /// The longest duration among them.
    pub longest: u32,
    /// The CRC-32 of the name of the last line's sender.
    pub host: u32,
    pub kind: Kind,
}

impl Run {
    /// Up to when its holder is known to have had the address.
    pub fn end(&self) -> Time {
        if self.kind == Kind::Import { self.due } else { self.lines.to }
    }
}

#[derive(Clone, Copy, PartialEq, Eq, Deserialize)]
pub enum Kind {
    Log,
    /// Its last lines were forgotten, so it ends at the edge of that cut, and not at a line.
    CutLog,
    /// A whole lease from an import or another indexer.
    Import,
}

#[derive(Deserialize)]
struct PackedRun<'a> {
    #[serde(borrow)]
    names: [&'a str; 3],
    mac: PackedMac<'a>,
    /// A run that carries on from another starts at that one's last line.
    start: Time,
    /// `first` and `last` count from `start`, and `due` from `last`.
    first: u32,
    last: u64,
    due: u64,
    longest: u32,
    host: [u8; 4],
    kind: Kind,
}

#[derive(Deserialize)]
enum PackedMac<'a> {
    Bytes([u8; 6]),
    Text(&'a str),
}

/// The checksum of the `ip:` value that goes with a tip, and its packed runs.
pub fn split_tip(tip: &[u8]) -> Option<([u8; 4], &[u8])> {
    let ((checksum, _last_seen), runs) = postcard::take_from_bytes::<([u8; 4], Option<Time>)>(tip).ok()?;
    Some((checksum, runs))
}

/// `None` where the bytes are not runs.
pub fn unpack(mut bytes: &[u8]) -> Option<Vec<Run>> {
    let mut runs = Vec::new();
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
        let after = |time: Time, more| time.checked_add_unsigned(more).filter(|&time| Span::ALL.contains(time));
        let (from, to) = (after(packed.start, packed.first.into())?, after(packed.start, packed.last)?);
        runs.push(Run {
            holder,
            lines: Span { from: from.min(to), to },
            start: packed.start,
            due: after(to, packed.due)?,
            longest: packed.longest,
            host: u32::from_le_bytes(packed.host),
            kind: packed.kind,
        });
    }
    Some(runs)
}
