//! Tests that drive the real binary against a real redis-server, in modules named after those of `src/`.
//! One program, so that it links once.

mod architecture;
mod checks;
mod cli;
mod coverage;
mod customers;
mod daemon;
mod database;
mod follow;
mod http;
mod lease;
mod lookup;
mod manual;
mod query;
mod replay;
mod shipped;
mod source;
mod sql;
mod store;
mod support;
mod syslog;
mod upkeep;
