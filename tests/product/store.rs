//! What is stored beside the leases.

mod counters;
mod feed;
mod format_1;
mod resources;
mod upgrade;
