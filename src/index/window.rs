//! Lines that are read but not yet indexed, gathered by address so that each key is written once.

use super::Options;
use super::grants::Grants;
use crate::lease::{Coverage, HostId, Line, MAX_VALUE, Origin, text};
use crate::store::Covered;
use crate::syslog::Rejection;
use crate::time::{HOUR, Span, Time};
use hashbrown::HashMap;
use std::collections::BTreeMap;
use std::net::IpAddr;

/// The addresses of one turn: about a thousand commands, so that other writers never wait long.
pub(super) const GROUP: usize = 192;
/// With this many lines for each address, more would save next to nothing.
const LINES_PER_ADDRESS: usize = 128;
const FEWEST_LINES: usize = 1 << 18;
/// Roughly, with the slack of their vectors and tables.
const BYTES_PER_LINE: usize = 10;
const BYTES_PER_TICK: usize = 128;
const BYTES_PER_HOST: usize = 512;

#[derive(Clone, Copy, Debug)]
pub struct Limits {
    pub bytes: usize,
}

impl Limits {
    pub const REPLAY: Limits = Limits { bytes: 176 << 20 };
    pub const DAEMON: Limits = Limits { bytes: 8 << 20 };
}

#[derive(Clone, Copy, Default)]
pub(super) struct LineId {
    pub terms: u32,
    pub tick: u32,
}

/// What the lines that one host sent in one second have in common.
pub(super) struct Tick {
    pub time: Time,
    pub origin: Origin,
    pub host: u32,
    lines: u32,
}

pub(super) struct Host {
    /// In its stored form.
    pub name: String,
    id: HostId,
    /// What this window's lines cover.
    pub covered: Coverage,
    /// The same, going back into earlier windows.
    heard: Coverage,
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
    limits: Limits,
    pub(super) grants: Grants,
    /// The lines of each [`GROUP`] of addresses, in the order in which they were read.
    pub(super) groups: Vec<Vec<LineId>>,
    lines: usize,
    pub(super) ticks: Vec<Tick>,
    pub(super) hosts: Vec<Host>,
    host_ids: HashMap<Vec<u8>, u32>,
    /// Time and count.
    pub(super) rejected: Vec<(Time, u32)>,
    /// When explaining, each line has a tick of its own, and this is its file and number.
    pub(super) labels: Vec<String>,
    pub totals: ReadTotals,
}

impl Window {
    pub fn new(options: Options, limits: Limits) -> Self {
        Window {
            options,
            limits,
            grants: Grants::default(),
            groups: Vec::new(),
            lines: 0,
            ticks: Vec::new(),
            hosts: Vec::new(),
            host_ids: HashMap::new(),
            rejected: Vec::new(),
            labels: Vec::new(),
            totals: ReadTotals::default(),
        }
    }

    /// Lets each host's lines carry on from those that are already indexed.
    pub fn carry_on_from(&mut self, covered: &Covered) {
        for name in covered.hosts() {
            let host = self.host(&text::raw(name));
            self.hosts[host as usize].heard = covered.host(name).spans().last().copied().into_iter().collect();
        }
    }

    #[inline]
    pub fn is_full(&self) -> bool {
        let bytes = self.grants.bytes()
            + self.lines * BYTES_PER_LINE
            + (self.ticks.len() + self.rejected.len()) * BYTES_PER_TICK
            + self.hosts.len() * BYTES_PER_HOST;
        bytes >= self.limits.bytes || self.lines >= FEWEST_LINES.max(self.grants.addresses.len() * LINES_PER_ADDRESS)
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
        for tick in self.ticks.drain(..).filter(|tick| tick.lines > 0) {
            let at = Span::at(tick.time);
            self.totals.span = Some(self.totals.span.map_or(at, |span| span.joined(at)));
            *self.totals.by_hour.entry(tick.time / HOUR * HOUR).or_default() += u64::from(tick.lines);
        }
        (self.grants, self.groups, self.lines) = Default::default();
        self.rejected.clear();
        self.labels.clear();
        if self.hosts.len() * BYTES_PER_HOST > self.limits.bytes / 2 {
            (self.hosts, self.host_ids) = Default::default();
        }
        for host in &mut self.hosts {
            host.heard = host.heard.spans().iter().rev().take(4).copied().collect();
            (host.covered, host.tick) = Default::default();
        }
    }

    /// The number of the host that a header names.
    pub(super) fn host(&mut self, logged: &[u8]) -> u32 {
        let logged = &logged[..logged.len().min(MAX_VALUE)];
        *self.host_ids.entry_ref(logged).or_insert_with(|| {
            let name = text::escape(logged);
            let (id, covered, heard) = (HostId::of(&name), Coverage::default(), Coverage::default());
            self.hosts.push(Host { name, id, covered, heard, tick: None });
            self.hosts.len() as u32 - 1
        })
    }

    /// Notes that a host was logging at `time`, and returns since when it has been.
    pub(super) fn hear(&mut self, host: u32, time: Time) -> Time {
        let host = &mut self.hosts[host as usize];
        host.covered.add(Span::at(time), self.options.silence);
        host.heard.add(Span::at(time), self.options.silence).from
    }

    /// Adds a DHCPUSER line, given what follows that word.
    #[inline]
    pub(super) fn add(&mut self, body: &[u8], host: u32, time: Time, read_since: Time) -> Result<(), Rejection> {
        let grant = self.grants.find_or_parse(body, &self.options.no_circuit)?;
        let fits = |&tick: &u32| {
            // Not once another second has begun, so that the ticks show whether lines came in order.
            let (tick, newest) = (&self.ticks[tick as usize], &self.ticks[self.ticks.len() - 1]);
            tick.time == time && newest.time == time && tick.origin.read_since == read_since && !self.options.explain
        };
        let tick = self.hosts[host as usize].tick.filter(fits).unwrap_or_else(|| self.new_tick(host, time, read_since));
        self.ticks[tick as usize].lines += 1;
        let group = grant.address as usize / GROUP;
        if group == self.groups.len() {
            self.groups.push(Vec::new());
        }
        self.groups[group].push(LineId { terms: grant.terms, tick });
        self.lines += 1;
        Ok(())
    }

    #[cold]
    fn new_tick(&mut self, host: u32, time: Time, read_since: Time) -> u32 {
        let origin = Origin { heard_since: self.hear(host, time), host: self.hosts[host as usize].id, read_since };
        self.ticks.push(Tick { time, origin, host, lines: 0 });
        *self.hosts[host as usize].tick.insert(self.ticks.len() as u32 - 1)
    }

    pub(super) fn reject(&mut self, time: Time) {
        self.totals.rejected += 1;
        match self.rejected.last_mut() {
            Some((last, count)) if *last == time && *count < u32::MAX => *count += 1,
            _ => self.rejected.push((time, 1)),
        }
    }

    #[inline]
    pub(super) fn line(&self, id: LineId) -> Line<'_> {
        let (terms, tick) = (&self.grants.terms[id.terms as usize], &self.ticks[id.tick as usize]);
        Line { holder: &terms.holder, duration: terms.duration, time: tick.time, origin: tick.origin }
    }

    pub(super) fn addresses(&self, group: usize) -> &[IpAddr] {
        self.grants.addresses.chunks(GROUP).nth(group).unwrap_or_default()
    }

    /// The lines of each of a group's addresses, as they were read or `by_time`.
    pub(super) fn lines_by_address(&self, group: usize, by_time: bool) -> Vec<Vec<LineId>> {
        let lines = self.groups.get(group).map_or(&[][..], Vec::as_slice);
        let count = self.addresses(group).len();
        let mut split: Vec<Vec<LineId>> = (0..count).map(|_| Vec::with_capacity(lines.len() / count * 5 / 4)).collect();
        for &line in lines {
            split[self.grants.terms[line.terms as usize].address as usize % GROUP].push(line);
        }
        if by_time {
            split.iter_mut().for_each(|lines| lines.sort_by_key(|line| self.ticks[line.tick as usize].time));
        }
        split
    }

    /// Whether no line was read after a newer one.
    pub(super) fn is_in_time_order(&self) -> bool {
        self.ticks.is_sorted_by_key(|tick| tick.time)
    }
}
