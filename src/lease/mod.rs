//! What an event and a lease are, and how the one follows from the other. Nothing here does I/O or reads a clock.

mod compare;
mod derive;
mod event;
mod holder;
mod ledger;
mod mac;
mod rule;
pub mod text;
mod unlisted;

pub use compare::{Compared, Observer, compare, first_difference};
pub use derive::{CLOSE_CALL, Claim, Derivation, Outcome};
pub use event::{Action, Event, Moment, Row, SourceId, Statement, Unlisted};
pub use holder::{Holder, MAX_VALUE, MISSING};
pub use ledger::Ledger;
pub use mac::Mac;
pub use rule::{Lease, Step};
