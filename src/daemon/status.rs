//! What a running daemon shows of itself to its HTTP server.

use std::sync::atomic::AtomicU64;

/// Counts are since the daemon started, except `gaps`, which is stored with the positions.
#[derive(Debug, Default)]
pub struct Status {
    pub unread_bytes: AtomicU64,
    pub lines_indexed: AtomicU64,
    pub lines_rejected: AtomicU64,
    pub conflicts: AtomicU64,
    /// How many times lines were found to be gone.
    pub gaps: AtomicU64,
}
