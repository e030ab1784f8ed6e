//! Every limit of the server. The manual lists them.

use std::time::Duration;

/// Leases in one answer.
pub const LEASES: usize = 10_000;
/// Holes in one list of the status.
pub const HOLES: usize = 500;
pub const URL_BYTES: usize = 4096;
pub const HEADER_BYTES: usize = 32 << 10;
pub const CASE_BYTES: usize = 200;
pub const UPLOAD_BYTES: usize = 16 << 20;
pub const UPLOAD_ROWS: u64 = 100_000;
pub const UPLOAD_ANSWER_BYTES: usize = 128 << 20;

/// Below the usual limit of 1,024 open files, so that the indexer can still open its logs.
pub const CONNECTIONS: usize = 768;
/// Uploads and questions about large subnets that run at once. More wait their turn.
pub const WIDE_QUESTIONS: usize = 4;

/// For a request's headers to arrive, and so also for an idle connection.
pub const HEADER_TIME: Duration = Duration::from_secs(30);
/// From a request's headers to its answer.
pub const REQUEST_TIME: Duration = Duration::from_secs(60);
/// For a client to make room for more of its answer.
pub const WRITE_TIME: Duration = Duration::from_secs(30);
/// For requests to finish once the server is told to stop.
pub const STOP_TIME: Duration = Duration::from_secs(3);
