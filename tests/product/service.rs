//! The daemon and the upkeep.

mod expected;
pub mod fault;
pub mod process;
mod proxied;
mod syslog;
