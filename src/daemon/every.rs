//! Work that recurs.

use std::time::{Duration, Instant};

/// Something that is done now and then, with when it was last done. If never, it is due at once.
pub(super) struct Every(pub Duration, pub Option<Instant>);

impl Every {
    pub fn is_due(&mut self) -> bool {
        let is_due = self.1.is_none_or(|last| last.elapsed() >= self.0);
        if is_due {
            self.1 = Some(Instant::now());
        }
        is_due
    }
}
