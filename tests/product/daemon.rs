//! The daemon.

mod clocks;
pub mod fault;
mod outages;
mod running;
mod signals;
