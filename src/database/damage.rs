//! Keys that cannot be used.

use super::advised::Advised;
use std::fmt;

/// A key whose value is not what its name promises, or that can take no more. It is never overwritten.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Damage {
    pub key: String,
    kind: Kind,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Kind {
    WrongType,
    Unreadable,
    TooLong,
}

impl Damage {
    pub fn wrong_type(key: &str) -> Self {
        Damage { key: key.into(), kind: Kind::WrongType }
    }

    pub fn unreadable(key: &str) -> Self {
        Damage { key: key.into(), kind: Kind::Unreadable }
    }

    /// For a write that Redis answered with the error `said`.
    pub(super) fn refused(key: &str, said: &str) -> Self {
        Damage {
            key: key.into(),
            kind: if said.contains("maximum allowed size") { Kind::TooLong } else { Kind::WrongType },
        }
    }

    pub fn advised(&self) -> Advised {
        let key = self.key.escape_debug();
        let damaged = |what| {
            Advised::new(
                format!("the key {key} is damaged: it {what}. It was left as it is"),
                "Rename or delete it, run `leasedex verify --repair`, and replay the logs since",
            )
        };
        match self.kind {
            Kind::WrongType => damaged("has the wrong type"),
            Kind::Unreadable => damaged("has a value that cannot be read"),
            Kind::TooLong => Advised::new(
                format!("the key {key} is as long as Redis allows a string to be, so it lacks what was to be added"),
                "Raise proto-max-bulk-len there or shorten --retention, and run `leasedex verify --repair`",
            ),
        }
    }
}

impl fmt::Display for Damage {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        self.advised().fmt(out)
    }
}

impl std::error::Error for Damage {}
