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
use read::NAMED;
pub use read::{COLUMNS, Dialect, Export, ReadOptions};
