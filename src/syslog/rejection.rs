//! Why a line was not indexed.

use std::fmt;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Rejection {
    LongLine,
    NoHeader,
    NoSuchDate,
    SkippedTime,
    Future,
    Address,
    Duration,
    Mac,
    MissingKeyword(&'static str),
    RepeatedKeyword(&'static str),
    LongValue(&'static str),
    NoNewline,
    CrEndings,
    /// The part of a line that has this name.
    Unreadable(&'static str),
    Joined,
    Disguised,
    TornRecord,
}

impl fmt::Display for Rejection {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::LongLine => write!(out, "the line is longer than 64 KiB"),
            Self::NoHeader => write!(out, "a lease line without a readable syslog header"),
            Self::NoSuchDate => write!(out, "no such date or time in that year (see --year)"),
            Self::SkippedTime => write!(out, "the zone's clocks skipped that time (see --timezone)"),
            Self::Future => write!(out, "the time is over 24 hours ahead of the clock"),
            Self::Address => write!(out, "the address is not IPv4 or IPv6"),
            Self::Duration => write!(out, "the duration is not a number from 0 to 4294967295"),
            Self::Mac => write!(out, "the MAC is not readable, so the line may be cut"),
            Self::MissingKeyword(word) => write!(out, "the keyword `{word}` is missing or out of place"),
            Self::RepeatedKeyword(word) => write!(out, "the keyword `{word}` occurs twice, so the line is ambiguous"),
            Self::LongValue(word) => write!(out, "the value after `{word}` is longer than 255 bytes"),
            Self::Unreadable(part) => write!(out, "the {part} cannot be read"),
            Self::Joined => write!(out, "a lease line is joined to the cut end of another line"),
            Self::Disguised => write!(out, "a lease line has a no-break space or colour codes: use the original log"),
            Self::TornRecord => write!(out, "the record is cut or damaged"),
            Self::CrEndings => write!(out, "lines end in CR alone: save the file with LF or CRLF"),
            Self::NoNewline => write!(out, "the last line has no newline and no sure end, so it may be cut"),
        }
    }
}
