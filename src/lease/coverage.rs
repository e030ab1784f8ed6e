//! The spans of time that the logs cover. What lies between them is a hole.

use crate::time::{Span, Time};
use hashbrown::HashMap;

/// A sending host, by the checksum of its name: four bytes in each run, and no table to agree on.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct HostId(pub u32);

impl HostId {
    /// Stands for every import. Its coverage is what users stated for their tables.
    pub const IMPORT: HostId = HostId(u32::MAX);

    pub fn of(name: &str) -> Self {
        HostId(crc32fast::hash(name.as_bytes()).min(u32::MAX - 1))
    }
}

/// Spans in order, none touching another.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Coverage(Vec<Span>);

impl Coverage {
    pub fn spans(&self) -> &[Span] {
        &self.0
    }

    pub fn end(&self) -> Option<Time> {
        self.0.last().map(|span| span.to)
    }

    /// Adds `span`, joining it with its neighbours if at most `silence` away, and returns the span that
    /// holds it. A shorter hole, which [`Coverage::remove`] made, closes only if `span` reaches into it.
    pub fn add(&mut self, span: Span, silence: Time) -> Span {
        let reach = span.widened(silence.max(1));
        let before = self.0.partition_point(|other| other.from <= span.from).saturating_sub(1);
        let after = self.0.partition_point(|other| other.to < span.to);
        let from = self.0.partition_point(|other| other.to < reach.from).max(before);
        let to = self.0.partition_point(|other| other.from <= reach.to).min(after + 1);
        let joined = self.0[from..to].iter().fold(span, |joined, &other| joined.joined(other));
        if to == from + 1 {
            self.0[from] = joined;
        } else {
            self.0.splice(from..to, [joined]);
        }
        joined
    }

    pub fn add_all(&mut self, other: &Coverage, silence: Time) {
        for &span in &other.0 {
            self.add(span, silence);
        }
    }

    pub fn remove(&mut self, gone: Span) {
        let rests = |span: &Span| {
            [Span { to: span.to.min(gone.from - 1), ..*span }, Span { from: span.from.max(gone.to + 1), ..*span }]
        };
        self.0 = self.0.iter().flat_map(rests).filter(|rest| rest.from <= rest.to).collect();
    }

    pub fn covers(&self, span: Span) -> bool {
        let place = self.0.partition_point(|other| other.to < span.to);
        self.0.get(place).is_some_and(|other| other.from <= span.from)
    }

    /// The parts of `span` that are not covered.
    pub fn holes(&self, span: Span) -> Vec<Span> {
        let mut holes = Vec::new();
        let mut from = span.from;
        for covered in self.0.iter().filter(|covered| covered.overlaps(span)) {
            if covered.from > from {
                holes.push(Span { from, to: covered.from - 1 });
            }
            from = covered.to + 1;
        }
        if from <= span.to {
            holes.push(Span { from, ..span });
        }
        holes
    }
}

impl FromIterator<Span> for Coverage {
    fn from_iter<I: IntoIterator<Item = Span>>(spans: I) -> Self {
        let mut coverage = Coverage::default();
        for span in spans {
            coverage.add(span, 0);
        }
        coverage
    }
}

/// When each host has lately been logging.
#[derive(Debug, Default)]
pub struct Heard {
    pub hosts: HashMap<HostId, Coverage>,
    pub silence: Time,
}

impl Heard {
    /// Whether `host` logged at the start of `span`, and had not fallen silent by its end.
    pub(super) fn throughout(&self, host: HostId, span: Span) -> bool {
        let span = Span { to: span.from.max(span.to - self.silence), ..span };
        self.hosts.get(&host).is_some_and(|heard| heard.covers(span))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn span(from: Time, to: Time) -> Span {
        Span { from, to }
    }

    #[test]
    fn only_a_longer_silence_is_a_hole() {
        let mut coverage = Coverage::default();
        for time in [0, 900, 1801, 5000] {
            coverage.add(Span::at(time), 900);
        }
        assert_eq!(coverage.holes(span(-5, 6000)), [span(-5, -1), span(901, 1800), span(1802, 4999), span(5001, 6000)]);
        assert_eq!(coverage.add(Span::at(1000), 900), span(0, 1801));
        assert!(coverage.covers(span(0, 1801)) && !coverage.covers(span(0, 1802)));
    }

    #[test]
    fn a_removed_span_is_a_hole_however_short() {
        let mut coverage = Coverage::from_iter([span(0, 100)]);
        coverage.remove(span(10, 19));
        for time in [5, 9, 20, 101] {
            coverage.add(Span::at(time), 900);
        }
        assert_eq!(coverage.spans(), [span(0, 9), span(20, 101)]);
        assert_eq!(coverage.add(Span::at(15), 900), span(0, 101));
    }
}
