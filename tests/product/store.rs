//! What is stored beside the leases.

mod counters;
mod feed;
