//! One second of a source's log.

use crate::time::{Span, Time};
use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Tick {
    pub time: Time,
    /// Its readable lease lines.
    pub lines: u32,
    /// Whether its host logged anything then.
    pub is_alive: bool,
    /// Renewals that were due then and did not come, though their holders came back later.
    pub missed: u16,
    /// Only in a reading: those that an earlier reading missed, and whose lines have now come.
    pub found: u16,
    /// Its lines whose holders next renewed on time at another source.
    pub left: u16,
    /// Its lines that were such renewals.
    pub joined: u16,
    pub mark: Option<Mark>,
}

/// What is known of a second or, with a length, of so many more after it in which the source has no lines.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Mark {
    /// The logs are whole, but their lines' seconds are not on record.
    Vouched(u32),
    /// What is left of a loss beside the lines that have since been found.
    Remainder(u32),
    /// Some of this second's lines are lost.
    Partial,
    Lost(u32),
}

impl Tick {
    pub fn at(time: Time) -> Tick {
        Tick { time, ..Tick::default() }
    }

    pub fn with_lines(time: Time, lines: u32) -> Tick {
        Tick { lines, is_alive: true, ..Tick::at(time) }
    }

    pub(super) fn marking(span: Span, mark: fn(u32) -> Mark) -> Tick {
        Tick { mark: Some(mark((span.to - span.from).try_into().unwrap_or(u32::MAX))), ..Tick::at(span.from) }
    }

    /// The seconds that its mark is about.
    pub fn span(&self) -> Span {
        match self.mark {
            Some(Mark::Vouched(more) | Mark::Remainder(more) | Mark::Lost(more)) => {
                Span { from: self.time, to: self.time + Time::from(more) }
            }
            _ => Span::at(self.time),
        }
    }

    /// Whether it says no more than that the host was logging.
    pub(super) fn is_heartbeat(&self) -> bool {
        *self == Tick { is_alive: true, ..Tick::at(self.time) }
    }

    /// Takes in a tick of the same second, whose counts are of other lines.
    pub(super) fn add(&mut self, other: &Tick) {
        let sum = Tick {
            lines: self.lines.saturating_add(other.lines),
            missed: self.missed.saturating_add(other.missed),
            found: self.found.saturating_add(other.found),
            left: self.left.saturating_add(other.left),
            joined: self.joined.saturating_add(other.joined),
            ..*other
        };
        self.join(&sum);
    }

    /// Takes in a tick of the same second, whose counts may be of the same lines.
    pub(super) fn join(&mut self, other: &Tick) {
        (self.lines, self.missed) = (self.lines.max(other.lines), self.missed.max(other.missed));
        self.found = self.found.max(other.found);
        (self.left, self.joined) = (self.left.max(other.left), self.joined.max(other.joined));
        (self.is_alive, self.mark) = (self.is_alive || other.is_alive, self.mark.max(other.mark));
    }
}

/// Sorts ticks, and makes one of those that share a second.
pub(super) fn merge(ticks: &mut Vec<Tick>, combine: fn(&mut Tick, &Tick)) {
    ticks.sort_by_key(|tick| tick.time);
    ticks.dedup_by(|next, kept| (next.time == kept.time).then(|| combine(kept, next)).is_some());
}
