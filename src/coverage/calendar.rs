//! The days on which any source has logged, and how far they can be believed.

use super::spans::Coverage;
use crate::time::{DAY, Span, Time};
use serde::{Deserialize, Serialize};

/// Time after a jump of over a day counts once the logs have gone on for so long.
const AFTER_A_JUMP: Time = 7 * DAY;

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
        self.confirmed().or(self.0.spans().first().map(|span| span.to))
    }

    /// The same, unless the logs are too short to rule out that all of them follow a jump.
    pub fn confirmed(&self) -> Option<Time> {
        let mut length = 0;
        // Days are measured and not counted, or a few stray lines would vouch for each other.
        let is_confirmed = |span: &&Span| {
            length += span.to - span.from;
            length >= AFTER_A_JUMP
        };
        self.0.spans().iter().rev().find(is_confirmed).map(|span| span.to)
    }
}
