//! From events to writes. `run`, `replay` and their dry runs all come this way.
//!
//! A [`Window`] gathers events by address. The [`Indexer`] then takes turns at the store: it fetches a group of
//! addresses, folds their events in, and commits what changed. Last, it records what the logs cover.

mod closing;
mod counting;
mod explain;
mod feed;
mod findings;
mod fold;
mod group;
mod indexer;
mod job;
mod messages;
mod options;
mod window;
mod words;

pub use counting::{Cells, Counter, Totals};
pub use feed::{Change, changes};
pub use indexer::Indexer;
pub use job::{Checkpoint, Committed};
pub use options::{Feed, Options};
pub use window::{Limits, ReadTotals, Window};
pub use words::Words;
