//! The second pass over a block of lines: dating them, and giving what they say to a sink.

use super::dhcpuser;
use super::scan::{Oddity, Scanned, Stretch};
use super::senders::Senders;
use super::sink::{Message, Sign, Sink, Stamped};
use crate::input;
use crate::syslog::{Dater, Rejection};
use crate::time::{self, Span, Time};
use std::os::unix::ffi::OsStrExt;
use std::path::Path;

/// Why a reader stopped.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Pause {
    /// Its next event has this time, which is after the limit.
    Before(Time),
    /// The sink is full.
    Full,
    /// No whole line is left, for now.
    End,
}

/// What a reader knows of the lines behind it.
pub struct Progress {
    /// The file, as messages name it.
    pub name: String,
    /// The source of lines that name no host.
    folder: Vec<u8>,
    /// How many lines have been read.
    pub number: u64,
    pub dater: Dater,
    pub senders: Senders,
}

impl Progress {
    /// `-` is standard input.
    pub fn new(path: &Path, dater: Dater) -> Self {
        let whole = std::path::absolute(path).ok().filter(|_| path != "-");
        let folder = whole.as_deref().and_then(Path::parent).map(|folder| folder.as_os_str().as_bytes().to_vec());
        let (name, senders) = (input::shown_name(path), Senders::default());
        Progress { name, folder: folder.unwrap_or_default(), number: 0, dater, senders }
    }

    /// For a live log, of which a reader may see only a part.
    pub fn followed(mut self) -> Self {
        self.senders.is_followed = true;
        self
    }

    /// Takes what is left of `scanned`, up to and with the events of the second `until`.
    /// Returns how many bytes of `block` that was, and why it stopped if it did not reach the end.
    pub(super) fn take(
        &mut self,
        block: &[u8],
        scanned: &mut Scanned,
        sink: &mut impl Sink,
        until: Time,
    ) -> (usize, Option<Pause>) {
        let now = time::now();
        let (mut bytes, mut dated) = (0, None);
        while let Some(stretch) = scanned.stretches.get(scanned.taken) {
            if sink.is_full() {
                return (bytes, Some(Pause::Full));
            }
            let host = &scanned.hosts[stretch.host.start as usize..stretch.host.end as usize];
            let time = stretch.stamp.map(|stamp| match dated {
                Some((last, time)) if last == stamp && self.dater.zones.own.is_empty() => time,
                _ => dated.insert((stamp, self.dater.date_of(host, &stamp, now))).1,
            });
            if let Some(Ok(time)) = time
                && time > until
                && !stretch.bodies.is_empty()
            {
                return (bytes, Some(Pause::Before(time)));
            }
            self.take_stretch(block, scanned, stretch, time, sink);
            self.number += u64::from(stretch.lines);
            bytes += stretch.bytes as usize;
            scanned.taken += 1;
        }
        (bytes, None)
    }

    fn take_stretch(
        &mut self,
        block: &[u8],
        scanned: &Scanned,
        stretch: &Stretch,
        time: Option<Result<Time, Rejection>>,
        sink: &mut impl Sink,
    ) {
        let bodies = &scanned.bodies[stretch.bodies.start as usize..stretch.bodies.end as usize];
        let host = &scanned.hosts[stretch.host.start as usize..stretch.host.end as usize];
        let source = if host.is_empty() { &self.folder } else { host };
        let label = |line: u32| format!("{}:{}", self.name, self.number + u64::from(line) + 1);
        // A line whose own stamp is of no use stands just after the last readable one.
        let last = self.dater.state.previous;
        let reject = |sink: &mut _, why, line| Sink::reject(sink, last.unwrap_or_else(time::now), why, || label(line));
        if let Some(Oddity::Rejected(why)) = stretch.oddity {
            sink.count(1, 0);
            self.senders.lost_from = self.senders.lost_from.or(last);
            return reject(sink, why, 0);
        }
        sink.count(stretch.lines, stretch.lines - bodies.len() as u32);
        let Some(dated) = time else { return };
        let Some(time) = last.filter(|_| dated.is_ok() || !bodies.is_empty()) else {
            return bodies.iter().for_each(|body| dated.err().into_iter().for_each(|why| reject(sink, why, body.line)));
        };
        sink.begin(Stamped { source, time, has_offset: stretch.stamp.is_some_and(|stamp| stamp.offset.is_some()) });
        let mut has_event = false;
        for body in bodies {
            let (text, fingerprint) = (body.text(block), body.fingerprint);
            let message = Message { fingerprint, text, format: dhcpuser::read };
            let Err(why) = dated.and_then(|_| sink.event(message, || label(body.line))) else {
                has_event = true;
                continue;
            };
            reject(sink, why, body.line);
            match dhcpuser::address(text) {
                Some(address) => sink.unreadable(address),
                None => sink.sign(time, Sign::Lost(Span::at(time))),
            }
        }
        match stretch.oddity {
            Some(Oddity::Notice(notice)) => self.senders.notice(source, time, notice, sink),
            // Neither this nor a rejected line is a sign that the log is whole.
            Some(_) => {}
            None if has_event || (dated.is_ok() && bodies.is_empty()) => {
                self.senders.hear(source, time, has_event, sink);
            }
            None => {}
        }
    }
}

/// Of logs whose next lines have these times, which goes first, and up to which second it may
/// go on. Within a second, the log that comes earlier here goes first.
pub fn next_in_time(heads: impl Iterator<Item = Option<Time>> + Clone) -> Option<(usize, Time)> {
    let heads = heads.enumerate().filter_map(|(index, head)| Some((head?, index)));
    let (_, first) = heads.clone().min()?;
    let others = heads.filter(|&(_, index)| index != first);
    let until = others.map(|(head, index)| if index < first { head.saturating_sub(1) } else { head }).min();
    Some((first, until.unwrap_or(Time::MAX)))
}
