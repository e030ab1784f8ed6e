//! The days on which any source has logged, and how far they can be believed.

use super::spans::Coverage;
use crate::time::{DAY, Span, Time};
use serde::{Deserialize, Serialize};

/// Time after a jump of over a day counts once so many more days have had lines.
const DAYS_AFTER_A_JUMP: Time = 7;

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Calendar(Coverage);

impl Calendar {
    pub fn add(&mut self, span: Span) {
        self.0.add(span, DAY);
    }

    pub fn remove(&mut self, span: Span) {
        self.0.remove(span);
    }

    /// The time of the newest line.
    pub fn newest(&self) -> Option<Time> {
        self.0.end()
    }

    /// The same, leaving out what a clock that runs ahead has stamped.
    pub fn newest_before(&self, now: Time) -> Option<Time> {
        self.0.spans().iter().rfind(|span| span.from <= now).map(|span| span.to)
    }

    /// The same, leaving out what follows a jump that may be a wrong clock's.
    pub fn believed(&self) -> Option<Time> {
        let (spans, mut days) = (self.0.spans(), 0);
        let is_confirmed = |span: &&Span| {
            days += span.to / DAY - span.from / DAY + 1;
            days > DAYS_AFTER_A_JUMP
        };
        spans.iter().rev().find(is_confirmed).or(spans.first()).map(|span| span.to)
    }
}
