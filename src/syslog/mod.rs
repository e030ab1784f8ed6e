//! From the bytes of a syslog line to its time, its sender and its message.

mod dater;
mod header;
mod rejection;
mod stamp;
mod zones;

pub use dater::{Dater, Dating, MOST_STRAYS, YearCounter, YearHint};
pub use header::{BOM, Header, Sender, WORD, has_word, header, host, said, trim};
pub use rejection::Rejection;
pub use stamp::{Parsed, Stamp, stamp};
pub use zones::{OwnZone, Zones};

/// The longest line, in bytes.
pub const MAX_LINE: usize = 64 * 1024;

/// Whether a line is over the limit, not counting NUL bytes before it or its line ending.
pub fn is_too_long(line: &[u8]) -> bool {
    line.len() > MAX_LINE && {
        let line = line.strip_suffix(b"\n").unwrap_or(line);
        let line = line.strip_suffix(b"\r").unwrap_or(line);
        line.iter().skip_while(|&&byte| byte == 0).count() > MAX_LINE
    }
}
