//! Redis: reaching it, reading from it, and making a list of writes all at once or not at all.
//!
//! It knows nothing of leases. What it has to know of keys is handed in as a [`Schema`].
//!
//! - Readers use a [`Database`]: one server, a master behind Sentinels, or a Cluster.
//! - A writer has a [`Session`]: it begins, fetches and commits. A commit is a transaction on one
//!   server, a journal on a Cluster, and printed text in a dry run.

mod advised;
mod cluster;
mod command;
mod connection;
mod damage;
mod dry_run;
mod endpoint;
mod health;
mod journal;
mod link;
mod lock;
mod loss;
mod reader;
mod rights;
mod schema;
mod sentinel;
mod server;
mod session;
mod shards;
mod transaction;
mod unavailable;

pub use advised::Advised;
pub use command::{Found, LONGEST_VALUE, Read, Write};
pub use connection::KeyScan;
pub use damage::Damage;
pub use endpoint::{Endpoint, KnownMasters};
pub use health::{Health, ServerHealth};
pub use lock::{Next, Outcome, Wait};
pub use loss::Losses;
pub use reader::Database;
pub use schema::{Schema, Step};
pub use session::{Commit, Session};
pub use unavailable::Unavailable;
