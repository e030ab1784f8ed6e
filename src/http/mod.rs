//! The HTTP API and the page.
//!
//! A request passes [`routes`] (limits, headers) and [`sign_in`] (the token). Its handler writes to
//! the [`audit`] log, and asks the [`database`].

mod app;
mod audit;
mod connections;
mod counters;
mod database;
mod download;
mod failure;
mod gather;
mod limits;
mod metrics;
mod page;
mod parameters;
mod questions;
mod request_metrics;
mod routes;
mod server;
mod sign_in;
mod status;
mod tokens;
mod upload;
mod write_timeout;

use app::App;
pub use app::Options;
pub use audit::AuditLog;
pub use server::Server;
pub use tokens::Tokens;
