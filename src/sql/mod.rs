//! The move from SQL: the table `leases` as a file, read in, written out, and compared with Redis.

mod adopt;
mod by_address;
mod cell;
mod compare;
mod export;
mod import;
mod read;

pub use compare::{Compared, compare};
pub use export::export;
pub use import::{ImportOptions, Imported, import};
pub use read::{Dialect, Export, ReadOptions};

pub const COLUMNS: [&str; 7] = ["ip", "circuit_number", "start", "stop", "service_type", "access_type", "mac"];

/// A summary names this many rejected rows or conflicts, and counts the rest.
const NAMED: u64 = 20;
