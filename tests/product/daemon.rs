//! The daemon.

pub mod fault;
mod outages;
mod running;
mod signals;
