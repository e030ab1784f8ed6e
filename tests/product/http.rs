//! The HTTP server.

mod access;
mod agreement;
mod api;
mod connections;
pub mod plain;
pub mod server;
