//! A set of seconds.

use crate::time::{Span, Time};
use serde::{Deserialize, Serialize};

/// Spans in order, none touching another.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Coverage(Vec<Span>);

impl Coverage {
    pub fn spans(&self) -> &[Span] {
        &self.0
    }

    pub fn end(&self) -> Option<Time> {
        self.0.last().map(|span| span.to)
    }

    /// Adds `span`, joining it with its neighbours if at most `bridged` away.
    #[inline]
    pub fn add(&mut self, span: Span, bridged: Time) {
        let reach = span.widened(bridged.max(1));
        let from = self.0.partition_point(|other| other.to < reach.from);
        let to = self.0.partition_point(|other| other.from <= reach.to);
        let joined = self.0[from..to].iter().fold(span, |joined, &other| joined.joined(other));
        if to == from + 1 {
            self.0[from] = joined;
        } else {
            self.0.splice(from..to, [joined]);
        }
    }

    pub fn add_all(&mut self, other: &Coverage) {
        for &span in &other.0 {
            self.add(span, 0);
        }
    }

    pub fn remove(&mut self, gone: Span) {
        let rests = |span: &Span| {
            [Span { to: span.to.min(gone.from - 1), ..*span }, Span { from: span.from.max(gone.to + 1), ..*span }]
        };
        self.0 = self.0.iter().flat_map(rests).filter(|rest| rest.from <= rest.to).collect();
    }

    pub fn covers(&self, span: Span) -> bool {
        let index = self.0.partition_point(|other| other.to < span.to);
        self.0.get(index).is_some_and(|other| other.from <= span.from)
    }

    /// The parts of `span` that are not covered.
    pub fn holes(&self, span: Span) -> Vec<Span> {
        let mut holes = Vec::new();
        let mut from = span.from;
        let later = &self.0[self.0.partition_point(|covered| covered.to < span.from)..];
        for covered in later.iter().take_while(|covered| covered.from <= span.to) {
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

#[cfg(test)]
mod tests {
    use super::*;

    fn span(from: Time, to: Time) -> Span {
        Span { from, to }
    }

    #[test]
    fn only_spans_that_are_near_enough_are_joined() {
        let mut coverage = Coverage::default();
        for time in [0, 900, 1801, 5000] {
            coverage.add(Span::at(time), 900);
        }
        assert_eq!(coverage.holes(span(-5, 6000)), [span(-5, -1), span(901, 1800), span(1802, 4999), span(5001, 6000)]);
        coverage.add(Span::at(1000), 900);
        assert!(coverage.covers(span(0, 1801)) && !coverage.covers(span(0, 1802)));
    }
}
