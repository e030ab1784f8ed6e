//! From lines to events. Nothing after this stage knows a format.
//!
//! A [`Reader`] or an [`ArchiveReader`] scans blocks of lines, dates them, and gives what they say to a [`Sink`].

mod archive_reader;
mod fingerprint;
mod formats;
mod hints;
mod hooks;
mod inspect;
mod lease_times;
mod notice;
mod progress;
mod reader;
mod scan;
mod scanned;
mod senders;
mod sink;
mod wanted;

pub use archive_reader::ArchiveReader;
pub use fingerprint::Fingerprint;
pub use formats::{Formats, Pattern, RadiusSettings, Stranger};
pub use inspect::{Seen, inspect};
pub use lease_times::{LeaseTime, LeaseTimes, Untimed};
pub use progress::{Known, Pause, Progress, next_in_time};
pub use reader::Reader;
pub use senders::Senders;
pub use sink::{Logged, Message, Sign, Sink, Stamped};
pub use wanted::Wanted;
