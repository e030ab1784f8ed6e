//! Keys that cannot be used.

use super::advised::Advised;
use std::fmt;

/// A key whose value is not what its name promises. It is never overwritten.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Damage {
    pub key: String,
    what: &'static str,
}

impl Damage {
    pub fn wrong_type(key: &str) -> Self {
        Damage { key: key.into(), what: "has the wrong type" }
    }

    pub fn unreadable(key: &str) -> Self {
        Damage { key: key.into(), what: "has a value that cannot be read" }
    }

    pub fn advised(&self) -> Advised {
        Advised::new(
            format!("the key {} is damaged: it {}. It was left as it is", self.key.escape_debug(), self.what),
            "Rename or delete it, run `leasedex verify --repair`, and replay the logs since",
        )
    }
}

impl fmt::Display for Damage {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        self.advised().fmt(out)
    }
}

impl std::error::Error for Damage {}
