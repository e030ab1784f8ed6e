//! Following logs as they grow and rotate.

mod following;
mod gaps;
