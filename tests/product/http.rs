//! Verdicts, and the HTTP server that gives them.

mod access;
mod agreement;
mod api;
mod connections;
mod plain;
pub mod server;
mod verdicts;
