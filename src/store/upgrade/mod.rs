//! Upgrading a database of format 1 in place. Nothing outside this folder knows that format.
//!
//! Format 1 kept *runs*: the first and last of a holder's lines, without those between. The public keys, the
//! counters, the index of MACs, the feed and the read positions are the same in both formats.

mod addresses;
mod checks;
mod convert;
mod covered;
mod keys;
mod runs;
mod steps;

pub use steps::{UpgradeOptions, Upgraded, upgrade};
