//! Making a hole of lines that are known to be gone, even where the silence alone would be too short.

use super::Window;
use crate::time::{Span, Time};

/// A log does not say whose lines it lost, so each host gets the hole when it is next heard there.
pub struct Gap {
    /// The time of the last line before it.
    pub after: Time,
    /// The time of the first line after it, once that is read.
    before: Option<Time>,
    heard: Vec<u32>,
}

impl Gap {
    pub fn after(after: Time) -> Self {
        Gap { after, before: None, heard: Vec::new() }
    }

    /// Notes a host's line, and says whether later ones matter. Past `silence`, the hole is there anyway.
    #[cold]
    pub(super) fn hear(&mut self, host: u32, time: Time, window: &mut Window) -> bool {
        let span = Span { from: self.after + 1, to: *self.before.get_or_insert(time) - 1 };
        let matters = span.from <= span.to && time - self.after <= window.options.silence;
        if matters && !self.heard.contains(&host) {
            self.heard.push(host);
            window.hosts[host as usize].gaps.push(span);
        }
        matters
    }
}
