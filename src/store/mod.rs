//! The keys in Redis. No other module knows their names or their bytes.
//!
//! Readers use a [`Store`]. Writers take a [`Turn`]: fetch, decide, and commit a list of writes.

mod address;
pub mod audit;
mod changes;
mod chunks;
mod circuit;
pub mod consumer;
mod counters;
mod customers;
mod extent;
mod feed;
mod filing;
mod format;
mod keys;
mod list_edit;
mod lists;
mod load;
mod long_history;
mod mac_entries;
mod macs;
mod overlap;
mod packed;
mod pools;
mod position;
mod reader;
mod record;
mod scan;
pub mod series;
mod sources;
mod state;
mod timeline;
mod trust;
mod turn;
mod upgrade;
mod writer;
mod written;

pub use crate::database::{Damage, Endpoint, Health, KnownMasters, ServerHealth, Unavailable};
pub use address::{Depth, Stored};
pub use counters::{CounterSettings, Counts, Tally};
pub use customers::CustomerTable;
pub use filing::{Filing, Queues};
pub use format::Outdated;
pub use keys::Stream;
pub use load::Loaded;
pub use packed::append;
pub use pools::POOLS_PER_TURN;
pub use position::{PositionKey, Positions};
pub use reader::Store;
pub use scan::Scan;
pub use state::State;
pub use timeline::Update;
pub use trust::Surroundings;
pub use turn::Turn;
pub use upgrade::{UpgradeOptions, Upgraded, upgrade};
pub use writer::Writer;
