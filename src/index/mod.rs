//! From lines to writes. `run`, `replay` and their dry runs all come this way.
//!
//! A [`Reader`] gathers lines into a [`Window`], by address. The [`Indexer`] then takes turns at the
//! store: it fetches a group of addresses, folds their lines in, and commits what changed.

mod archive_reader;
mod counting;
mod draft;
mod events;
mod explain;
mod fingerprint;
mod fold;
mod gap;
mod grants;
mod group;
mod indexer;
mod inspect;
mod job;
mod messages;
mod numbers;
mod place;
mod reader;
mod scan;
mod sieve;
mod slots;
mod window;

pub use archive_reader::ArchiveReader;
pub use events::{Event, Feed, changes};
pub use gap::Gap;
pub use indexer::{Checkpoint, Committed, Indexer, Totals};
pub use inspect::{Seen, inspect};
pub use place::{Pause, next_in_time};
pub use reader::Reader;
pub use sieve::Sieve;
pub use window::{Limits, ReadTotals, Window};

use crate::store::CounterSettings;
use crate::time::Time;

/// What is taken from lines.
#[derive(Clone, Debug)]
pub struct Wanted {
    /// The only programs whose lines count, or none for all.
    pub programs: Vec<String>,
    /// Circuits that stand for no circuit.
    pub no_circuit: Vec<String>,
}

/// How lines are read and indexed.
#[derive(Clone, Debug)]
pub struct Options {
    pub wanted: Wanted,
    /// A longer time without a line is a hole.
    pub silence: Time,
    pub counters: CounterSettings,
    pub feed: Feed,
    /// Say on standard error what each line did.
    pub explain: bool,
}
