//! What an event and a lease are, and how the one follows from the other. Nothing here does I/O or reads a clock.

mod compare;
mod derive;
mod event;
mod holder;
mod ledger;
mod mac;
mod resource;
mod rule;
mod sessions;
mod tag;
pub mod text;
mod unlisted;
mod words;

pub use compare::{Compared, Observer, compare, first_difference};
pub use derive::{CLOSE_CALL, Claim, Derivation, Outcome};
pub use event::{Action, Event, FOREVER, Moment, Phase, Record, Row, SessionId, SourceId, Statement, Unlisted, Word};
pub use holder::{Fields, Holder, MAX_VALUE, MISSING};
pub use ledger::Ledger;
pub use mac::Mac;
pub use resource::{Ports, Protocol, Resource, Shape, WIDEST_PREFIX};
pub use rule::{Lease, Step};
pub use sessions::{SLACK, Session, Sessions};
pub use tag::{Named, Tag};
