//! The keys in Redis. No other module knows their names, their bytes or Redis's commands.
//!
//! Readers use a [`Store`]. Writers take a [`Turn`]: fetch, decide, and commit a list of writes.

mod address;
pub mod audit;
mod changes;
mod command;
mod connection;
pub mod consumer;
mod counters;
mod coverage;
mod dry_run;
mod feed;
mod index;
mod keys;
mod lists;
mod macs;
mod packed;
mod position;
mod record;
pub mod series;
mod server;
mod turn;
mod writer;

pub use address::{Damage, Depth, Stored};
pub use connection::{Endpoint, KnownMasters, Store, Unavailable};
pub use counters::{CounterSettings, Counts, Tally};
pub use coverage::Covered;
pub use index::Scan;
pub use macs::{Filing, Queues};
pub use position::{PositionKey, Positions};
pub use server::{Health, ServerHealth};
pub use turn::Turn;
pub use writer::Writer;
