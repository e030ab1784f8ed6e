//! Lines that are read but not yet indexed, gathered by address so that each key is written once.

use super::Options;
use super::grants::{GrantId, Grants, Part};
use super::group::{Group, LineId, PackedLines};
use crate::lease::{Coverage, Heard, HostId, MAX_VALUE, Origin, text};
use crate::store::Covered;
use crate::time::{HOUR, Span, Time};
use hashbrown::HashMap;
use std::collections::BTreeMap;

/// A day of renewals for leases of 30 minutes, and a sixth to spare. More would be faster, but let memory grow.
const LINES_PER_ADDRESS: usize = 112;
const FEWEST_LINES: usize = 1 << 18;
/// Roughly, with what is made of them at the commit.
const BYTES_PER_TICK: usize = 48;
const BYTES_PER_LABEL: usize = 1024;
const BYTES_PER_HOST: usize = 512;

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

/// What the lines that one host sent in one second have in common.
pub(super) struct Tick {
    pub time: Time,
    /// Into [`Window::origins`].
    pub origin: u32,
    lines: u32,
}

pub(super) struct Host {
    /// In its stored form.
    pub name: String,
    id: HostId,
    /// What this window's lines cover.
    pub covered: Coverage,
    /// Where lines of its log are gone. These are holes, however short.
    pub gaps: Vec<Span>,
    /// Its newest tick in this window, if it sent DHCPUSER lines.
    pub tick: Option<u32>,
}

/// What has been read, over all windows.
#[derive(Clone, Debug, Default)]
pub struct ReadTotals {
    pub read: u64,
    pub passed_over: u64,
    pub rejected: u64,
    /// Of the DHCPUSER lines that were taken.
    pub span: Option<Span>,
    /// How many of those fall in the hour that starts at each time.
    pub by_hour: BTreeMap<Time, u64>,
}

pub struct Window {
    pub(super) options: Options,
    pub limits: Limits,
    pub(super) grants: Grants,
    /// The lines of each group of addresses, in the order in which they were read.
    groups: Vec<PackedLines>,
    lines: usize,
    line_bytes: usize,
    pub(super) ticks: Vec<Tick>,
    /// Each with the number of its host.
    pub(super) origins: Vec<(Origin, u32)>,
    pub(super) hosts: Vec<Host>,
    host_numbers: HashMap<Vec<u8>, u32>,
    /// What the hosts' lines cover, going back into earlier windows.
    heard: Heard,
    /// Time and count.
    pub(super) rejected: Vec<(Time, u32)>,
    /// When explaining, each line has a tick of its own, and this is its file and number.
    pub(super) labels: Vec<String>,
    /// The time of the first line since [`Window::break_off`], once there is one.
    last_break: Option<Time>,
    pub totals: ReadTotals,
}

impl Window {
    pub fn new(options: Options, limits: Limits) -> Self {
        Window {
            heard: Heard { silence: options.silence, ..Heard::default() },
            options,
            limits,
            grants: Grants::default(),
            groups: Vec::new(),
            lines: 0,
            line_bytes: 0,
            ticks: Vec::new(),
            origins: Vec::new(),
            hosts: Vec::new(),
            host_numbers: HashMap::new(),
            rejected: Vec::new(),
            labels: Vec::new(),
            last_break: Some(Time::MIN),
            totals: ReadTotals::default(),
        }
    }

    /// Lets each host's lines carry on from those that are already indexed.
    pub fn carry_on_from(&mut self, covered: &Covered) {
        for name in covered.hosts() {
            let host = self.host(&text::raw(name));
            let latest = covered.host(name).spans().last().copied().into_iter().collect();
            self.heard.hosts.insert(self.hosts[host as usize].id, latest);
        }
    }

    /// Keeps the lines to come from carrying on runs, as the lines just before them may have been lost.
    pub fn break_off(&mut self) {
        self.last_break = None;
    }

    #[inline]
    pub fn is_full(&self) -> bool {
        let bytes = self.grants.bytes()
            + self.line_bytes
            + (self.ticks.len() + self.origins.len() + self.rejected.len()) * BYTES_PER_TICK
            + self.labels.len() * BYTES_PER_LABEL
            + self.hosts.len() * BYTES_PER_HOST;
        bytes >= self.limits.bytes
            || self.grants.lacks_ids()
            || self.lines >= FEWEST_LINES.max(self.grants.address_count() * LINES_PER_ADDRESS)
    }

    pub fn is_empty(&self) -> bool {
        self.rejected.is_empty() && self.newest().is_none()
    }

    /// The time of the newest line, of any kind.
    pub fn newest(&self) -> Option<Time> {
        self.hosts.iter().filter_map(|host| host.covered.end()).max()
    }

    /// Empties the window once its lines are indexed.
    pub fn clear(&mut self) {
        for tick in self.ticks.drain(..) {
            let at = Span::at(tick.time);
            self.totals.span = Some(self.totals.span.map_or(at, |span| span.joined(at)));
            *self.totals.by_hour.entry(tick.time / HOUR * HOUR).or_default() += u64::from(tick.lines);
        }
        (self.grants, self.groups, self.lines, self.line_bytes) = Default::default();
        (self.origins, self.rejected, self.labels) = Default::default();
        if self.hosts.len() * BYTES_PER_HOST > self.limits.bytes / 2 {
            (self.hosts, self.host_numbers, self.heard.hosts) = Default::default();
        }
        for heard in self.heard.hosts.values_mut() {
            *heard = heard.spans().iter().rev().take(4).copied().collect();
        }
        for host in &mut self.hosts {
            (host.covered, host.gaps, host.tick) = Default::default();
        }
    }

    /// The number of the host that a header names.
    pub(super) fn host(&mut self, logged: &[u8]) -> u32 {
        let logged = &logged[..logged.len().min(MAX_VALUE)];
        *self.host_numbers.entry_ref(logged).or_insert_with(|| {
            let name = text::escape(logged);
            self.hosts.push(Host {
                id: HostId::of(&name),
                name,
                covered: Coverage::default(),
                gaps: Vec::new(),
                tick: None,
            });
            self.hosts.len() as u32 - 1
        })
    }

    /// Notes that a host was logging at `time`, and returns since when it has been.
    pub(super) fn hear(&mut self, host: u32, time: Time) -> Time {
        let host = &mut self.hosts[host as usize];
        host.covered.add(Span::at(time), self.options.silence);
        self.heard.hosts.entry(host.id).or_default().add(Span::at(time), self.options.silence).from
    }

    /// The tick for a host's DHCPUSER lines at `time`.
    pub(super) fn tick(&mut self, host: u32, time: Time, read_since: Time) -> u32 {
        let read_since = read_since.max(*self.last_break.get_or_insert(time));
        let last = self.hosts[host as usize].tick.map(|tick| (tick, &self.ticks[tick as usize]));
        let last = last.map(|(number, tick)| (number, tick.time, tick.origin, self.origins[tick.origin as usize].0));
        // Not once another second has begun, so that the ticks show whether lines came in order.
        let is_current = self.ticks.last().is_some_and(|newest| newest.time == time) && !self.options.explain;
        if let Some((number, ..)) = last.filter(|last| is_current && (last.1, last.3.read_since) == (time, read_since))
        {
            return number;
        }
        let origin = Origin { heard_since: self.hear(host, time), host: self.hosts[host as usize].id, read_since };
        let origin = last.filter(|last| last.3 == origin).map(|last| last.2).unwrap_or_else(|| {
            self.origins.push((origin, host));
            self.origins.len() as u32 - 1
        });
        self.ticks.push(Tick { time, origin, lines: 0 });
        *self.hosts[host as usize].tick.insert(self.ticks.len() as u32 - 1)
    }

    #[inline]
    pub(super) fn add(&mut self, grant: GrantId, tick: u32) {
        if grant.group() == self.groups.len() {
            self.groups.push(PackedLines::default());
        }
        self.line_bytes += self.groups[grant.group()].push(grant.place(), tick);
        self.lines += 1;
        self.ticks[tick as usize].lines += 1;
    }

    pub(super) fn reject(&mut self, time: Time) {
        self.totals.rejected += 1;
        match self.rejected.last_mut() {
            Some((last, count)) if *last == time && *count < u32::MAX => *count += 1,
            _ => self.rejected.push((time, 1)),
        }
    }

    /// The addresses of each turn but the last, and of that. There is one even with no address, for the
    /// sake of the coverage and the positions.
    pub(super) fn parts(&self) -> (Vec<Part>, Part) {
        let mut parts: Vec<Part> = (0..self.groups.len()).flat_map(|group| self.grants.parts(group)).collect();
        let last = parts.pop().unwrap_or_default();
        (parts, last)
    }

    /// A group's lines by address, as they were read or `by_time`.
    pub(super) fn group(&self, number: usize, by_time: bool) -> Group<'_> {
        let (messages, places) = self.grants.of_group(number, &self.options.wanted.no_circuit);
        let (mut lines, addresses) = (Vec::new(), self.grants.addresses(number).len());
        if let Some(packed) = self.groups.get(number) {
            lines.resize_with(addresses, || Vec::with_capacity(packed.words() / addresses * 5 / 4));
            packed
                .for_each(|message, tick| lines[usize::from(places[message as usize])].push(LineId { message, tick }));
        }
        if by_time {
            lines.iter_mut().for_each(|lines| lines.sort_by_key(|line| self.ticks[line.tick as usize].time));
        }
        Group { messages, ticks: &self.ticks, origins: &self.origins, heard: &self.heard, lines }
    }

    /// Whether no line was read after a newer one.
    pub(super) fn is_in_time_order(&self) -> bool {
        self.ticks.is_sorted_by_key(|tick| tick.time)
    }
}
