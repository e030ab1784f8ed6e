//! The table from billing that says whose a circuit, a node or a user was, and when.

mod contract;
mod read;

pub use contract::{Contract, Customers, Key, Names, Overlap, sole_customer};
pub use read::{ReadOptions, Table, read};
