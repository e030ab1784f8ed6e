//! Why a text is not a time.

use anyhow::anyhow;
use std::fmt;

pub(super) const EXAMPLES: &str = "Write it as 2011-06-17 08:25:00 +0200, as Unix seconds, or as `2h ago`";

/// A way in which a text could mean several times, for callers that know how to settle it.
#[derive(Debug, PartialEq, Eq)]
pub enum Ambiguity {
    NoZone,
    /// As in `03/04/2026`, with the day and month of both readings.
    DateOrder([(i16, &'static str); 2]),
    /// Such as `IST`, which is India's, Ireland's and Israel's.
    SharedAbbreviation(String),
}

impl Ambiguity {
    /// The one that kept a time or a zone from being read, if that was the cause.
    pub fn of(error: &anyhow::Error) -> Option<&Ambiguity> {
        error.downcast_ref::<BadText>()?.why.downcast_ref()
    }
}

impl fmt::Display for Ambiguity {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Ambiguity::NoZone => write!(out, "has no offset or zone"),
            Ambiguity::DateOrder([(day, month), (other_day, other_month)]) => {
                write!(out, "could be {day} {month} or {other_day} {other_month}. Write the date as YYYY-MM-DD")
            }
            Ambiguity::SharedAbbreviation(name) => {
                write!(out, "says {name}, which stands for more than one zone. Write the offset")
            }
        }
    }
}

impl std::error::Error for Ambiguity {}

#[derive(Debug)]
struct BadText {
    quoted: String,
    why: anyhow::Error,
}

impl fmt::Display for BadText {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        write!(out, "`{}` {}", self.quoted, self.why)
    }
}

impl std::error::Error for BadText {}

/// Makes a sentence of `text` and a cause such as "has no year".
pub(super) fn about(text: &str, why: anyhow::Error) -> anyhow::Error {
    BadText { quoted: quoted(text), why }.into()
}

pub(super) fn unreadable() -> anyhow::Error {
    anyhow!("is not a time that can be read. {EXAMPLES}")
}

pub(super) fn quoted(text: &str) -> String {
    text.trim().chars().take(60).collect::<String>().escape_debug().to_string()
}
