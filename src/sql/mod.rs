//! The move from SQL: tables as files, read in, written out, and compared with Redis.

mod adopt;
mod by_address;
mod cell;
mod columns;
mod compare;
mod entry;
mod export;
mod import;
mod layout;
mod leases;
mod radacct;
mod read;

pub use compare::{Compared, compare};
pub use export::{ExportOptions, Exported, export};
pub use import::{ImportOptions, Imported, import};
pub use layout::{Dialect, ReadOptions};
pub use read::Export;
use read::NAMED;
