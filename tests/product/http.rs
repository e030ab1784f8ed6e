//! Verdicts, and the HTTP server that gives them.

mod access;
mod agreement;
mod api;
mod plain;
mod server;
mod verdicts;
