//! An address's events as bytes, in chunks that can each be read without those before.
//!
//! Renewals come at a steady interval, so an event is stored as how far it is off that: mostly one byte,
//! and less once its chunk is compressed.

use super::packed;
use crate::lease::{
    Action, Claim, Derivation, Event, Holder, Lease, Ledger, Session, SessionId, Sessions, SourceId, Statement,
};
use crate::time::{Span, Time};
use hashbrown::HashMap;
use serde::{Deserialize, Serialize};
use std::hash::Hash;

/// Longer chunks take less room, but a live line rewrites the last one.
pub const EVENTS_PER_CHUNK: usize = 1024;
/// The last chunk starts with so many, so that a line which is a little late needs no earlier one.
const FEWEST_IN_TIP: usize = 4;
/// So many intervals show a chunk's usual one.
const SAMPLE: usize = 9;

/// A holder or a source stands as its index.
#[derive(Serialize, Deserialize)]
struct Chunk<'a> {
    #[serde(borrow)]
    holders: Vec<&'a str>,
    sources: Vec<SourceId>,
    statements: Vec<(usize, usize, Action)>,
    /// What the earlier chunks have left: see [`Derivation`].
    latest: Option<(usize, Time, Time, Option<Time>)>,
    previous: Option<(usize, Time)>,
    claims: Vec<(usize, Time, Option<Time>, Time)>,
    sessions: Vec<(SessionId, usize, usize, Option<Time>, u8)>,
    term: u32,
    first: Time,
    /// The usual interval.
    pace: Time,
    /// For each event, twice what its interval differs from that. One more says that the index of another statement follows.
    #[serde(serialize_with = "as_bytes")]
    steps: &'a [u8],
}

/// In one piece, and not byte by byte.
fn as_bytes<S: serde::Serializer>(bytes: &[u8], serializer: S) -> Result<S::Ok, S::Error> {
    serializer.serialize_bytes(bytes)
}

/// Gives each distinct item an index.
struct Table<T>(Vec<T>, HashMap<T, usize>);

impl<T: Copy + Eq + Hash> Table<T> {
    fn new() -> Self {
        Table(Vec::new(), HashMap::new())
    }

    fn index(&mut self, item: T) -> usize {
        let index = *self.1.entry(item).or_insert(self.0.len());
        self.0.extend((index == self.0.len()).then_some(item));
        index
    }
}

/// The time of each chunk's first event, and its bytes. One begins at each of `starts` where it can, so that a change
/// to some leaves the others as they were.
pub fn pack(ledger: &Ledger, starts: &[Time]) -> Vec<(Time, Vec<u8>)> {
    let (mut chunks, mut rest, mut derivation) = (Vec::new(), &ledger.events[..], ledger.start.clone());
    while let Some(first) = rest.first().map(|event| event.time) {
        let next = starts.get(starts.partition_point(|&start| start <= first));
        let mut count = next.map_or(rest.len(), |&next| rest.partition_point(|event| event.time < next));
        if count >= EVENTS_PER_CHUNK + if count == rest.len() { FEWEST_IN_TIP } else { EVENTS_PER_CHUNK } {
            count = rest.partition_point(|event| event.time <= rest[EVENTS_PER_CHUNK - 1].time);
        }
        let events;
        (events, rest) = rest.split_at(count);
        chunks.push((first, pack_one(&derivation, events, &ledger.statements)));
        if !rest.is_empty() {
            ledger.moments_of(events).for_each(|moment| _ = derivation.take(moment));
            derivation = derivation.carried_over();
        }
    }
    chunks
}

/// For a chunk that is not the last.
pub fn compress(chunk: &[u8]) -> Vec<u8> {
    let (names, steps) = chunk.split_at(chunk.len().saturating_sub(EVENTS_PER_CHUNK));
    packed::compress(&[names, steps])
}

fn pack_one<'a>(start: &'a Derivation, events: &[Event], said: &'a [Statement]) -> Vec<u8> {
    let (mut holders, mut sources, mut statements) = (Table::new(), Table::new(), Table::new());
    let (first, mut steps) = (events[0].time, Vec::with_capacity(events.len() + 8));
    let mut intervals = Vec::from_iter(events.windows(2).take(SAMPLE).map(|pair| pair[1].time - pair[0].time));
    intervals.sort_unstable();
    let pace = intervals.get(intervals.len() / 2).copied().unwrap_or(0);
    let (mut time, mut own, mut stored) = (first - pace, usize::MAX, 0);
    for event in events {
        let step = 2 * (event.time - std::mem::replace(&mut time, event.time) - pace);
        if std::mem::replace(&mut own, event.statement) != own {
            let Statement { holder, source, action } = &said[own];
            let index = statements.index((holders.index(holder.text()), sources.index(*source), *action));
            if std::mem::replace(&mut stored, index) != index {
                packed::append(&mut steps, &(step + 1, index));
                continue;
            }
        }
        match step {
            // As postcard packs it, without the call.
            -64..64 => steps.push(((step << 1) ^ (step >> 63)) as u8),
            _ => packed::append(&mut steps, &step),
        }
    }
    let latest = start.leases.last().map(|it| (holders.index(it.holder.text()), it.start, it.stop, it.last_seen));
    let previous = start.previous.as_ref().map(|(holder, due)| (holders.index(holder.text()), *due));
    let claims = start.claims.iter().map(|it| (holders.index(it.holder.text()), it.stop, it.as_of, it.bound)).collect();
    let session =
        |it: &'a Session| (it.id, holders.index(it.holder.text()), sources.index(it.source), it.stopped, it.outlived);
    let (sessions, term) = (start.sessions.0.iter().map(session).collect(), start.term);
    let (holders, sources, statements) = (holders.0, sources.0, statements.0);
    let mut bytes = Vec::with_capacity(128 + steps.len());
    let chunk =
        Chunk { holders, sources, statements, latest, previous, claims, sessions, term, first, pace, steps: &steps };
    packed::append(&mut bytes, &chunk);
    bytes
}

/// Adds a chunk's events to the end of `ledger`, and returns what the earlier chunks had left.
/// `None` where the bytes are no chunk.
pub fn unpack(bytes: &[u8], ledger: &mut Ledger) -> Option<Derivation> {
    let chunk: Chunk = postcard::from_bytes(bytes).ok()?;
    let holders: Vec<Holder> = chunk.holders.into_iter().map(Holder::from_text).collect();
    let (holder, base) = (|index: usize| holders.get(index).cloned(), ledger.statements.len());
    for &(index, source, action) in &chunk.statements {
        ledger.statements.push(Statement { holder: holder(index)?, source: *chunk.sources.get(source)?, action });
    }
    ledger.events.reserve(chunk.steps.len());
    let (mut steps, mut time, mut index) = (chunk.steps, chunk.first.checked_sub(chunk.pace)?, 0);
    while !steps.is_empty() {
        let step: i64;
        (step, steps) = postcard::take_from_bytes(steps).ok()?;
        let interval = chunk.pace.checked_add(step >> 1).filter(|&interval| interval >= 0)?;
        time = time.checked_add(interval).filter(|&time| Span::ALL.contains(time))?;
        if step & 1 == 1 {
            (index, steps) = postcard::take_from_bytes(steps).ok()?;
        }
        ledger.events.push(Event { time, statement: (index < chunk.statements.len()).then(|| base + index)? });
    }
    let lease = |(index, start, stop, last_seen)| Some(Lease { holder: holder(index)?, start, stop, last_seen });
    let claim = |(index, stop, as_of, bound)| Some(Claim { holder: holder(index)?, stop, as_of, bound });
    let session = |(id, index, source, stopped, outlived): (_, _, usize, _, _)| {
        Some(Session { id, holder: holder(index)?, source: *chunk.sources.get(source)?, stopped, outlived })
    };
    Some(Derivation {
        sessions: Sessions(chunk.sessions.into_iter().map(session).collect::<Option<_>>()?),
        term: chunk.term,
        leases: chunk.latest.into_iter().map(lease).collect::<Option<_>>()?,
        previous: chunk.previous.and_then(|(index, due)| Some((holder(index)?, due))),
        claims: chunk.claims.into_iter().map(claim).collect::<Option<_>>()?,
    })
}
