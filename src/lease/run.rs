//! Runs: the facts from which leases are derived.
//!
//! A lease alone cannot say what a line from the past would have done to it. A run can: it is a
//! stretch of one holder's lines, each before the one before it ran out, that was read without a break.

use super::{Heard, Holder, HostId, Lease};
use crate::time::{DAY, Span, Time};

/// One DHCPUSER line, less its address.
#[derive(Clone, Copy, Debug)]
pub struct Line<'a> {
    pub holder: &'a Holder,
    pub duration: u32,
    pub time: Time,
    pub origin: Origin,
    pub heard: &'a Heard,
}

impl Line<'_> {
    pub fn due(&self) -> Time {
        self.time + Time::from(self.duration)
    }

    /// Whether its host, or that of `run`'s last line, was silent between that line and this one.
    #[inline]
    pub(super) fn follows_silence(&self, run: &Run) -> bool {
        let between = Span { from: run.last, to: self.time };
        self.origin.heard_since > run.last
            || (run.host != self.origin.host && !self.heard.throughout(run.host, between))
    }
}

/// Where a line came from.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Origin {
    pub host: HostId,
    /// The time from which its log has been read without a break.
    pub read_since: Time,
    /// The time from which its host has logged without a silence.
    pub heard_since: Time,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
pub enum Source {
    Log,
    /// Logged, but its last lines were forgotten: `last` is the edge of that cut, and no line.
    CutLog,
    /// A whole lease from an import or another indexer, whose lines are unknown.
    Import,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Run {
    pub holder: Holder,
    pub first: Time,
    /// Usually `first`. A run that carries on from the one before it, over a silence or with fewer
    /// fields, starts at that run's last line, and this is its own first.
    pub resumed: Time,
    pub last: Time,
    /// When the last line runs out.
    pub due: Time,
    /// The longest duration among its lines.
    pub longest: u32,
    /// The sender of the last line.
    pub host: HostId,
    pub source: Source,
}

impl Run {
    pub(super) fn of_line(line: &Line) -> Run {
        Run {
            holder: line.holder.clone(),
            first: line.time,
            resumed: line.time,
            last: line.time,
            due: line.due(),
            longest: line.duration,
            host: line.origin.host,
            source: Source::Log,
        }
    }

    pub(super) fn of_lease(lease: &Lease) -> Run {
        Run {
            holder: lease.holder.clone(),
            first: lease.start,
            resumed: lease.start,
            last: lease.stop,
            due: lease.stop,
            // Its lease time is unknown, and seldom more than a day.
            longest: (lease.stop - lease.start).clamp(0, DAY) as u32,
            host: HostId::IMPORT,
            source: Source::Import,
        }
    }

    /// Whether `line` comes before this run's last line runs out, with no break in the reading.
    #[inline]
    pub(super) fn is_followed_by(&self, line: &Line) -> bool {
        self.source == Source::Log
            && line.origin.read_since <= self.last
            && (self.last + 1..=self.due).contains(&line.time)
    }

    /// Whether a line that carries on from this run can be part of it.
    #[inline]
    pub(super) fn takes(&self, line: &Line) -> bool {
        self.holder == *line.holder && !line.follows_silence(self)
    }

    #[inline]
    pub(super) fn extend(&mut self, line: &Line) {
        (self.last, self.due) = (line.time, line.due());
        self.longest = self.longest.max(line.duration);
        (self.host, self.source) = (line.origin.host, Source::Log);
    }

    /// Whether `line`, which is not before `first`, is among those that this run stands for.
    /// `between` is the last other run that begins between the two.
    #[inline]
    pub(super) fn holds(&self, line: &Line, between: Option<&Run>) -> bool {
        if self.source == Source::Import {
            // Its last line is unknown, so a renewal that ends within it was probably counted.
            // So was a line in the second of a handover, which must not take the address back,
            // and a release in the second of a grant, which shortens nothing.
            let counted = match between {
                None if line.duration > 0 => line.time < self.last || line.due() <= self.due,
                // Earlier lines were kept, and would have the last word without this one.
                Some(other) if other.first < line.time => false,
                _ => line.time <= self.last,
            };
            counted && line.holder.matches(&self.holder)
        } else {
            line.time <= self.last && self.holder == *line.holder
        }
    }

    /// For two imported leases with one start. An SQL indexer overwrites a row's MAC and types.
    pub(super) fn is_later_copy_of(&self, old: &Run) -> bool {
        let same_circuit = self.holder.circuit().is_some() && self.holder.circuit() == old.holder.circuit();
        self.holder == old.holder || (same_circuit && self.first < self.due.min(old.due))
    }

    /// The latest time, up to `time`, at which the run shows its holder to have been there.
    pub fn confirmed_until(&self, time: Time) -> Option<Time> {
        match time {
            _ if time < self.first => None,
            _ if time < self.resumed => Some(self.first),
            _ => Some(time.min(self.last)),
        }
    }
}
