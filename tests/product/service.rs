//! The daemon and the upkeep.

pub mod expected;
pub mod fault;
mod following;
mod gaps;
mod outages;
pub mod process;
mod proxied;
mod rig;
mod running;
mod shipped;
mod signals;
mod syslog;
mod upkeep;
