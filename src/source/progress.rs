//! The second pass over a block of lines: dating them, and giving what they say to a sink.

use super::fingerprint::Fingerprint;
use super::formats::{Said, Stranger, dhcpuser};
use super::hints::{Hints, Meant};
use super::hooks::{Hooks, Own, Unmatched};
use super::lease_times::LeaseTimes;
use super::scanned::{Body, Oddity, Scanned, Stretch, Voice};
use super::senders::Senders;
use super::sink::{Logged, Message, Sign, Sink, Stamped};
use super::wanted::Wanted;
use crate::input;
use crate::lease::{Action, Resource};
use crate::syslog::{Dater, Rejection};
use crate::time::{self, Span, Time};
use serde::{Deserialize, Serialize};
use std::os::unix::ffi::OsStrExt;
use std::path::Path;
use std::sync::Arc;

/// So much of a file's start is kept, to say what it is if it gives no event.
const SAMPLE: usize = 32 << 10;

/// Why a reader stopped.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Pause {
    /// Its next event has this time, which is after the limit.
    Before(Time),
    /// The sink is full.
    Full,
    /// Its next line is a server's first, and a hook's line about the same grant may be on its way.
    Wait,
    /// No whole line is left, for now.
    End,
}

/// What the earlier parts of a followed log have shown.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Known {
    kinds: Vec<String>,
    hooked: Vec<u64>,
}

/// What a reader knows of the lines behind it.
pub struct Progress {
    /// The file, as messages name it.
    pub name: String,
    /// The host of lines that name none.
    folder: Arc<[u8]>,
    /// How many lines have been read.
    pub number: u64,
    pub dater: Dater,
    pub senders: Senders,
    pub(super) wanted: Wanted,
    lease_times: LeaseTimes,
    hints: Hints,
    hooks: Hooks,
    /// Until a line has said anything.
    sample: Option<Vec<u8>>,
    /// An event of any format but DHCPUSER, packed.
    packed: Vec<u8>,
}

impl Progress {
    /// `-` is standard input.
    pub fn new(path: &Path, dater: Dater, wanted: &Wanted) -> Self {
        let whole = std::path::absolute(path).ok().filter(|_| path != "-").unwrap_or_default();
        let folder = whole.parent().map_or(&[][..], |folder| folder.as_os_str().as_bytes()).into();
        let (name, lease_times) = (input::shown_name(path), wanted.lease_times.in_file(&whole));
        let (senders, hints, hooks, packed) = Default::default();
        let (wanted, sample) = (wanted.clone(), Some(Vec::new()));
        Progress { name, folder, number: 0, dater, senders, wanted, lease_times, hints, hooks, sample, packed }
    }

    /// For a live log, of which a reader may see only a part.
    pub fn followed(mut self) -> Self {
        (self.senders.is_followed, self.sample) = (true, None);
        self
    }

    pub fn known(&self) -> Known {
        Known { kinds: self.senders.kinds.clone(), hooked: self.hooks.hooked() }
    }

    pub fn recall(&mut self, Known { kinds, hooked }: &Known) {
        let new = Vec::from_iter(kinds.iter().filter(|kind| !self.senders.kinds.contains(kind)).cloned());
        self.senders.kinds.extend(new);
        hooked.iter().for_each(|&speaker| self.hooks.set(speaker, true));
    }

    /// What the file seems to be, if it has had no lease line.
    pub fn stranger(&self) -> Option<Stranger> {
        self.sample.as_deref().map(Stranger::of)
    }

    /// Takes what is left of `scanned`, up to and with the events of the second `until`. Unless it `may_wait`, no more
    /// lines are to be had. Returns how many bytes of `block` that was, and why it stopped if it did not reach the end.
    pub(super) fn take(
        &mut self,
        block: &[u8],
        scanned: &mut Scanned,
        sink: &mut impl Sink,
        until: Time,
        may_wait: bool,
    ) -> (usize, Option<Pause>) {
        if let Some(sample) = self.sample.as_mut().filter(|_| scanned.taken == 0) {
            sample.extend(block.iter().take(SAMPLE - sample.len()));
        }
        let now = time::now();
        let (mut bytes, mut dated) = (0, None);
        while let Some(stretch) = scanned.stretches.get(scanned.taken) {
            if sink.is_full() {
                return (bytes, Some(Pause::Full));
            }
            let host = scanned.host(stretch);
            let time = stretch.stamp.map(|stamp| match dated {
                Some((last, time)) if last == stamp && self.dater.zones.own.is_empty() => time,
                _ => dated.insert((stamp, self.dater.date_of(host, &stamp, now))).1,
            });
            if let (Some(Ok(time)), Some(voice)) = (time, stretch.voice) {
                if time > until {
                    return (bytes, Some(Pause::Before(time)));
                } else if !voice.kind.is_empty() && voice.speaker > 1 && !self.hooks.knows(voice.speaker) {
                    match self.finds_hook(&scanned.stretches[scanned.taken..], voice.speaker) {
                        None if may_wait => return (bytes, Some(Pause::Wait)),
                        found => self.hooks.set(voice.speaker, found.unwrap_or(false)),
                    }
                }
            }
            self.take_stretch(block, scanned, stretch, time, sink);
            self.number += u64::from(stretch.lines);
            bytes += stretch.bytes as usize;
            scanned.taken += 1;
        }
        (bytes, None)
    }

    /// Whether a server has a hook, if the stretches `ahead` show that.
    fn finds_hook(&self, ahead: &[Stretch], speaker: u64) -> Option<bool> {
        let (mut dater, mut unmatched, now) = (self.dater.clone(), Unmatched::default(), time::now());
        ahead.iter().find_map(|stretch| {
            let voice = stretch.voice.filter(|voice| voice.speaker == speaker)?;
            let time = dater.date(&stretch.stamp?, now).ok()?;
            if voice.kind.is_empty() { Some(true) } else { unmatched.add(time, 1).then_some(false) }
        })
    }

    fn take_stretch(
        &mut self,
        block: &[u8],
        scanned: &Scanned,
        stretch: &Stretch,
        dated: Option<Result<Time, Rejection>>,
        sink: &mut impl Sink,
    ) {
        let (bodies, folder) = (scanned.bodies(stretch), self.folder.clone());
        let host = Some(scanned.host(stretch)).filter(|host| !host.is_empty()).unwrap_or(&folder);
        // A line whose own stamp is of no use stands just after the last readable one.
        let last = self.dater.state.previous;
        match stretch.oddity {
            Some(Oddity::Gap) if self.number == 0 => return,
            Some(Oddity::Gap) => return self.senders.lost_from = self.senders.lost_from.or(last),
            Some(Oddity::Rejected(why)) => {
                sink.count(1, 0);
                self.senders.lost_from = self.senders.lost_from.or(last);
                return self.reject(why, 0, sink);
            }
            _ => {}
        }
        let lines = if stretch.delay.is_some() { 1 } else { stretch.lines };
        let time = last.filter(|_| dated.is_some_and(|dated| dated.is_ok() || stretch.voice.is_some()));
        let (Some(time), Some(dated)) = (time, dated) else {
            let lease_lines = || bodies.chunk_by(|a, b| a.line == b.line).map(|same| same[0].line);
            dated.and_then(Result::err).inspect(|&why| lease_lines().for_each(|line| self.reject(why, line, sink)));
            return sink.count(lines, lines - lease_lines().count() as u32);
        };
        let has_offset = stretch.stamp.is_some_and(|stamp| stamp.offset.is_some());
        let stamped = Stamped { host, kind: stretch.voice.map_or("", |voice| voice.kind), time, has_offset };
        sink.begin(Stamped { time: (time - stretch.delay.unwrap_or(0)).max(0), ..stamped });
        let taken = match stretch.voice {
            Some(Voice { kind: "", speaker }) => {
                self.hooks.set(speaker, true);
                self.take_hook_lines(block, bodies, dated.map(drop), stamped, sink)
            }
            Some(Voice { speaker, .. }) => match self.hooks.judge(speaker, time, 1) {
                Own::Repeats => Taken::default(),
                own => {
                    if let Own::CountsAgain(from) = own {
                        sink.sign(time, Sign::Lost(Span { from, to: time }));
                    }
                    self.take_sayings(scanned, stretch, dated.map(drop), (stamped, speaker), sink)
                }
            },
            None => Taken::default(),
        };
        sink.count(lines, lines - taken.lines);
        self.sample.take_if(|_| taken.lines > 0);
        if let Some(Oddity::Notice(notice)) = stretch.oddity {
            // A notice is often in another file than the lines that it is about.
            let sign = self.senders.notice(host, time, notice);
            for kind in self.wanted.formats.kinds().into_iter().chain([""]) {
                sink.begin(Stamped { kind, ..stamped });
                sink.sign(time, sign);
            }
        } else if stretch.oddity.is_none() && (taken.events > 0 || (dated.is_ok() && taken.lines == 0)) {
            // Neither a lookalike nor a rejected line is a sign that the log is whole.
            self.senders.hear(stamped, taken.events, sink);
        }
    }

    fn take_hook_lines(
        &mut self,
        block: &[u8],
        bodies: &[Body],
        dated: Result<(), Rejection>,
        stamped: Stamped,
        sink: &mut impl Sink,
    ) -> Taken {
        let mut events = 0;
        sink.expect(bodies.iter().map(|body| body.fingerprint));
        for body in bodies {
            let (text, fingerprint) = (body.text(block), body.fingerprint);
            let message = Message { fingerprint, text, format: dhcpuser::read, is_escaped: true };
            match dated.and_then(|()| sink.event(message, || self.label(body.line))) {
                Ok(()) => events += 1,
                Err(why) => {
                    self.doubt(why, dhcpuser::resource(text), (stamped, body.line), sink);
                    if dhcpuser::is_joined_to(text) || text.contains(&0) {
                        self.senders.lost_from = self.senders.lost_from.or(Some(stamped.time));
                    }
                }
            }
        }
        Taken { lines: bodies.len() as u32, events }
    }

    fn take_sayings(
        &mut self,
        scanned: &Scanned,
        stretch: &Stretch,
        dated: Result<(), Rejection>,
        (stamped, speaker): (Stamped, u64),
        sink: &mut impl Sink,
    ) -> Taken {
        if let Some(Oddity::Unreadable(why, named)) = stretch.oddity {
            self.doubt(why, named, (stamped, 0), sink);
            return Taken { lines: 1, events: 0 };
        }
        let (mut taken, mut has_rules, mut is_paused) = (Taken::default(), false, false);
        let (mut hints, mut packed) = (std::mem::take(&mut self.hints), std::mem::take(&mut self.packed));
        for bodies in scanned.bodies(stretch).chunk_by(|a, b| a.line == b.line) {
            let (line, mut is_taken, mut has_event) = (bodies[0].line, false, false);
            for said in bodies.iter().map(|body| scanned.sayings.get(body.range())) {
                if let Said::Pause = said {
                    (is_paused, is_taken) = (true, true);
                }
                let lease_time = |resource| self.lease_times.of(resource, stamped.host);
                match (hints.apply(said, (speaker, stamped.time), lease_time), dated) {
                    (Meant::Nothing, _) => continue,
                    (Meant::Event(Logged { resource, .. }) | Meant::Untimed(resource, _), Err(why)) => {
                        self.doubt(why, resource.net().map(|_| resource), (stamped, line), sink)
                    }
                    (Meant::Untimed(resource, fields), _) => {
                        sink.untimed(resource, &fields, self.senders.kinds.is_empty(), || self.label(line));
                    }
                    (Meant::Event(mut logged), _) => {
                        if logged.resource == Resource::SOURCE {
                            logged.resource = Resource::Name(stamped.source_id().tag());
                        }
                        has_rules |= logged.action == Action::Fixed;
                        has_event |= sink.event(pack(&logged, &mut packed), || self.label(line)).is_ok();
                    }
                }
                is_taken = true;
            }
            taken = Taken { lines: taken.lines + u32::from(is_taken), events: taken.events + u32::from(has_event) };
        }
        (self.hints, self.packed) = (hints, packed);
        if is_paused {
            self.senders.lost_from = self.senders.lost_from.or(Some(stamped.time));
            return Taken { events: 0, ..taken };
        }
        // Rules are logged all at once, which does not make their source a busy one.
        Taken { events: if has_rules { 1 } else { taken.events }, ..taken }
    }

    /// Rejects a line that has a stamp and a host, and perhaps has `named` something.
    fn doubt(
        &mut self,
        why: Rejection,
        named: Option<Resource>,
        (stamped, line): (Stamped, u32),
        sink: &mut impl Sink,
    ) {
        self.reject(why, line, sink);
        match named {
            Some(resource) => sink.unreadable(resource),
            None => sink.sign(stamped.time, Sign::Lost(Span::at(stamped.time))),
        }
        // Its host's name may be damaged too, and without an address, its kind is not sure.
        if named.is_none() && !(stamped.kind.is_empty() && self.senders.knows(stamped.host)) {
            self.senders.lose(Span::at(stamped.time));
        }
    }

    fn reject(&mut self, why: Rejection, line: u32, sink: &mut impl Sink) {
        self.sample.take_if(|_| why != Rejection::LongLine);
        sink.reject(self.dater.state.previous.unwrap_or_else(time::now), why, || self.label(line));
    }

    fn label(&self, line: u32) -> String {
        format!("{}:{}", self.name, self.number + u64::from(line) + 1)
    }
}

/// Of a stretch's lines: how many were lease lines, and how many of those gave events.
#[derive(Clone, Copy, Default)]
struct Taken {
    lines: u32,
    events: u32,
}

/// A holder's lines differ in their transaction ids, so it is known by what they say.
fn pack<'a>(logged: &Logged, packed: &'a mut Vec<u8>) -> Message<'a> {
    packed.clear();
    // No DHCPUSER message begins with this byte.
    packed.push(0);
    *packed = postcard::to_extend(logged, std::mem::take(packed)).expect("a vector takes any value");
    let format: fn(&[u8]) -> Result<Logged, _> =
        |text| Ok(postcard::from_bytes(&text[1..]).expect("it was packed here"));
    Message { fingerprint: Fingerprint::of(packed), text: packed, format, is_escaped: false }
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
