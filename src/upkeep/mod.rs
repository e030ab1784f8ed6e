//! Looking after the database: retention, old samples and events, and undoing a bad replay.

mod cleanup;
mod forget;
mod revise;
mod sources;

pub use cleanup::{Cleaned, Cleaner, CleanupOptions, cutoff};
pub use forget::{Forgetting, Forgotten, forget};
pub use revise::{ADDRESSES_AT_ONCE, ADDRESSES_PER_TURN};
pub use sources::{Absence, note_absence};
