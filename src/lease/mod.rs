//! What a lease is, and how lines become leases. Nothing here does I/O or reads a clock.

mod coverage;
mod derive;
mod holder;
mod ledger;
mod mac;
mod rule;
mod run;
pub mod text;
mod trim;

pub use coverage::{Coverage, Heard, HostId};
pub use derive::{Derived, derive};
pub use holder::{Holder, MAX_VALUE, MISSING};
pub use ledger::{Added, Ledger, NeedsHistory};
pub use mac::Mac;
pub use rule::{Lease, Step};
pub use run::{Line, Origin, Run, Source};
