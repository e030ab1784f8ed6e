//! Tests that drive the real binary against a real redis-server. One program, so that it links once.

mod architecture;
mod checks;
mod counters;
mod deployments;
mod feed;
mod http;
mod lookup;
mod manual;
mod parser;
mod questions;
mod replay;
mod rule;
mod service;
mod settings;
mod sql;
mod support;
