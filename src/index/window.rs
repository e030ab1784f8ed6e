//! Events that are read but not yet indexed, gathered by address so that each key is written once.

use super::group::{Group, LineId, PackedLines};
use super::messages::{MessageId, Messages};
use super::options::Options;
use crate::coverage::{Clock, Reading, Tick};
use crate::lease::{Action, Fields, Resource, SourceId, text};
use crate::source::{Fingerprint, Logged, Message, Sign, Sink, Stamped, Untimed};
use crate::syslog::Rejection;
use crate::time::{HOUR, Span, Time};
use hashbrown::HashMap;
use std::collections::BTreeMap;

/// A day of renewals for leases of 30 minutes, and a sixth to spare. More would be faster, but let memory grow.
const LINES_PER_ADDRESS: usize = 112;
const FEWEST_LINES: usize = 1 << 18;
/// Roughly, with what is made of them at the commit.
const BYTES_PER_SECOND: usize = 128;
const BYTES_PER_LABEL: usize = 1024;
const BYTES_PER_SOURCE: usize = 512;

#[derive(Clone, Copy, Debug)]
pub struct Limits {
    pub bytes: usize,
}

impl Limits {
    pub const DAEMON: Limits = Limits { bytes: 6 << 20 };

    /// What the buffers of so many open files leave of a replay's memory, down to what a useful window needs.
    pub fn replay(open_files: usize) -> Limits {
        Limits { bytes: 206_usize.saturating_sub(2 * open_files).max(48) << 20 }
    }
}

/// What the lines that one source sent in one second have in common.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(super) struct Origin {
    pub time: Time,
    /// Into [`Window::sources`].
    pub source: u32,
}

pub(super) struct Heard {
    /// In its stored form.
    pub name: String,
    pub id: SourceId,
    pub reading: Reading,
    pub clock: Option<Clock>,
}

/// What has been read, over all windows.
#[derive(Clone, Debug, Default)]
pub struct ReadTotals {
    pub read: u64,
    pub passed_over: u64,
    pub rejected: u64,
    /// Of the events that were taken.
    pub span: Option<Span>,
    /// How many of those fall in the hour that starts at each time.
    pub by_hour: BTreeMap<Time, u64>,
}

pub struct Window {
    pub(super) options: Options,
    pub limits: Limits,
    pub(super) messages: Messages,
    /// The lines of each group of addresses, in the order in which they were read.
    groups: Vec<PackedLines>,
    lines: usize,
    /// Roughly what the lines, and all that is known of their sources, take.
    bytes: usize,
    pub(super) origins: Vec<Origin>,
    /// Of the lines that come now.
    origin: Origin,
    pub(super) sources: Vec<Heard>,
    source_indexes: HashMap<Vec<u8>, u32>,
    /// Those that have something to store.
    pub(super) active: Vec<u32>,
    /// Time and count.
    pub(super) rejected: Vec<(Time, i32)>,
    /// When explaining, each line has an origin of its own, and this is its file and number.
    pub(super) labels: Vec<String>,
    /// The events of this window, by the hour.
    hours: Vec<(Span, u64)>,
    pub untimed: Untimed,
    pub totals: ReadTotals,
}

impl Window {
    pub fn new(options: Options, limits: Limits) -> Self {
        let (messages, groups, lines, bytes, origins, origin) = Default::default();
        let (sources, source_indexes, active, rejected, labels, hours, totals) = Default::default();
        Window {
            options,
            limits,
            messages,
            groups,
            lines,
            bytes,
            origins,
            origin,
            sources,
            source_indexes,
            active,
            rejected,
            labels,
            hours,
            untimed: Untimed::default(),
            totals,
        }
    }

    pub fn is_empty(&self) -> bool {
        self.rejected.is_empty() && self.active.is_empty()
    }

    pub fn has_events(&self) -> bool {
        !self.hours.is_empty()
    }

    /// From its oldest line to its newest, of any kind.
    pub(super) fn span(&self) -> Option<Span> {
        self.active_sources().flat_map(|source| source.reading.read.spans()).copied().reduce(Span::joined)
    }

    pub(super) fn active_sources(&self) -> impl Iterator<Item = &Heard> {
        self.active.iter().map(|&index| &self.sources[index as usize])
    }

    /// Has `check` say of each source, by its name and its newest event here, whether its clock is right.
    pub fn check_clocks(&mut self, mut check: impl FnMut(&str, Time) -> Clock) {
        for &index in &self.active {
            let source = &mut self.sources[index as usize];
            let events =
                source.reading.ticks.iter().filter(|tick| tick.lines > 0 && source.reading.read.covers(tick.span()));
            source.clock = events.map(|tick| tick.time).max().map(|newest| check(&source.name, newest));
        }
    }

    /// Empties the window once its lines are indexed.
    pub fn clear(&mut self) {
        for (span, events) in self.hours.drain(..) {
            self.totals.span = Some(self.totals.span.map_or(span, |all| all.joined(span)));
            *self.totals.by_hour.entry(span.from / HOUR * HOUR).or_default() += events;
        }
        (self.messages, self.groups, self.lines, self.bytes) = Default::default();
        (self.origins, self.rejected, self.labels, self.untimed) = Default::default();
        self.active.drain(..).for_each(|index| self.sources[index as usize].reading.carry_over());
        if self.sources.len() * BYTES_PER_SOURCE > self.limits.bytes / 2 {
            (self.sources, self.source_indexes, self.origin) = Default::default();
        }
    }

    /// A group's lines by address, given whether the window's lines came in time order.
    pub(super) fn group(&self, number: usize, is_in_order: bool) -> Group {
        let wanted = &self.options.wanted;
        let unpacked = self.messages.of_group(number).map(|(index, it)| ((wanted.holder(&it), it.action), index));
        let (messages, indexes): (Vec<_>, Vec<u8>) = unpacked.unzip();
        let (packed, addresses, mut lines) = (&self.groups[number], self.messages.addresses(number).len(), Vec::new());
        lines.resize_with(addresses, || Vec::with_capacity(packed.words() / addresses * 5 / 4));
        packed
            .for_each(|message, origin| lines[usize::from(indexes[message as usize])].push(LineId { message, origin }));
        if !is_in_order {
            lines.iter_mut().for_each(|lines| lines.sort_by_key(|line| self.origins[line.origin as usize].time));
        }
        let awaits_words = messages.iter().any(|(holder, action)| action.is_open() || holder.client().is_some());
        Group { number, messages, awaits_words, lines }
    }

    fn source_index(&mut self, logged: &[u8]) -> u32 {
        *self.source_indexes.entry_ref(logged).or_insert_with(|| {
            let name = text::escape(logged);
            self.sources.push(Heard { id: SourceId::of(&name), name, reading: Reading::default(), clock: None });
            self.sources.len() as u32 - 1
        })
    }

    #[inline]
    fn add(&mut self, message: MessageId) {
        if self.origins.last() != Some(&self.origin) || self.options.explain {
            self.origins.push(self.origin);
            self.bytes += size_of::<Origin>();
        }
        if message.group() == self.groups.len() {
            self.groups.push(PackedLines::default());
        }
        self.bytes += self.groups[message.group()].push(message.index(), self.origins.len() as u32 - 1);
        self.lines += 1;
    }

    fn count_events(&mut self, time: Time, events: u32) {
        match self.hours.last_mut().filter(|(span, _)| span.from / HOUR == time / HOUR) {
            Some((span, count)) => (*span, *count) = (span.joined(Span::at(time)), *count + u64::from(events)),
            None => self.hours.push((Span::at(time), events.into())),
        }
    }
}

impl Sink for Window {
    #[inline]
    fn is_full(&self) -> bool {
        let labels = self.labels.len() * BYTES_PER_LABEL;
        self.bytes + self.messages.bytes() + labels + self.sources.len() * BYTES_PER_SOURCE >= self.limits.bytes
            || self.messages.lacks_ids()
            || self.lines >= FEWEST_LINES.max(self.messages.address_count() * LINES_PER_ADDRESS)
    }

    #[inline]
    fn begin(&mut self, stamped: Stamped) {
        self.origin = Origin { time: stamped.time, source: self.source_index(&stamped.source()) };
    }

    /// In a loop of their own, the searches wait for memory all at once and not one after another.
    #[inline]
    fn expect(&self, messages: impl Iterator<Item = Fingerprint>) {
        std::hint::black_box(messages.filter_map(|message| self.messages.find(message)).count());
    }

    #[inline]
    fn event(&mut self, message: Message, label: impl FnOnce() -> String) -> Result<(), Rejection> {
        let id = match self.messages.find(message.fingerprint) {
            Some(id) => id,
            None => message.read(|logged| self.messages.add(message.fingerprint, logged))?,
        };
        self.labels.extend(self.options.explain.then(label));
        self.add(id);
        Ok(())
    }

    #[cold]
    fn unreadable(&mut self, resource: Resource) {
        // No other message begins with a newline.
        let fingerprint = Fingerprint::of(format!("\n{resource}").as_bytes());
        let logged = Logged { resource, fields: Fields::default(), action: Action::Unreadable };
        let id = self.messages.find(fingerprint).unwrap_or_else(|| self.messages.add(fingerprint, &logged));
        self.labels.extend(self.options.explain.then(String::new));
        self.add(id);
    }

    #[cold]
    fn untimed(&mut self, resource: Resource, fields: &Fields, is_alone: bool, label: impl FnOnce() -> String) {
        self.untimed.note(resource, fields, self.origin.time, label);
        self.untimed.is_alone |= is_alone;
        (self.bytes, self.totals.rejected) = (self.bytes + BYTES_PER_SECOND, self.totals.rejected + 1);
        self.unreadable(resource);
    }

    #[inline]
    fn sign(&mut self, time: Time, sign: Sign) {
        let (index, silence) = (self.origin.source, self.options.silence);
        let reading = &mut self.sources[index as usize].reading;
        let before = reading.ticks.len() + reading.losses.len();
        if !std::mem::replace(&mut reading.is_new, true) {
            self.active.push(index);
        }
        match sign {
            Sign::Alive { since, lines } => {
                match reading.ticks.last_mut().filter(|last| last.time == time) {
                    _ if lines == 0 => {}
                    Some(last) => last.lines = last.lines.saturating_add(lines),
                    None => reading.ticks.push(Tick::with_lines(time, lines)),
                }
                reading.hear(time, since, lines > 0, silence);
            }
            Sign::Lost(span) => reading.losses.push((span, false)),
            Sign::Dropped(from) => {
                let to = if from.is_some() { time } else { time - 1 };
                reading.losses.push((Span { from: from.unwrap_or(time), to }, true));
            }
        }
        self.bytes += (reading.ticks.len() + reading.losses.len() - before) * BYTES_PER_SECOND;
        if let Sign::Alive { lines: lines @ 1.., .. } = sign {
            self.count_events(time, lines);
        }
    }

    #[cold]
    fn reject(&mut self, time: Time, why: Rejection, label: impl FnOnce() -> String) {
        tracing::warn!("{}: line rejected: {why}", label());
        self.totals.rejected += 1;
        match self.rejected.last_mut() {
            Some((last, count)) if *last == time && *count < i32::MAX => *count += 1,
            _ => (_, self.bytes) = (self.rejected.push((time, 1)), self.bytes + BYTES_PER_SECOND),
        }
    }

    #[inline]
    fn count(&mut self, lines: u32, passed_over: u32) {
        self.totals.read += u64::from(lines);
        self.totals.passed_over += u64::from(passed_over);
    }
}
