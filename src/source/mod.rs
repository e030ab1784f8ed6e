//! From lines to events. Nothing after this stage knows a format.
//!
//! A [`Reader`] or an [`ArchiveReader`] scans blocks of lines, dates them, and gives what they say to a [`Sink`].

mod archive_reader;
mod dhcpuser;
mod fingerprint;
mod inspect;
mod notice;
mod progress;
mod reader;
mod scan;
mod senders;
mod sink;

pub use archive_reader::ArchiveReader;
pub use fingerprint::Fingerprint;
pub use inspect::{Seen, inspect};
pub use progress::{Pause, Progress, next_in_time};
pub use reader::Reader;
pub use senders::Senders;
pub use sink::{Logged, Message, Sign, Sink, Stamped, Wanted};
