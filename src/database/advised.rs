//! An error that comes with advice.

use std::fmt;

#[derive(Clone, Debug)]
pub struct Advised {
    /// What is wrong, and what to do. Neither ends in a full stop.
    pub cause: String,
    pub advice: String,
}

impl Advised {
    pub fn new(cause: impl Into<String>, advice: impl Into<String>) -> Self {
        Advised { cause: cause.into(), advice: advice.into() }
    }
}

impl fmt::Display for Advised {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        write!(out, "{}. {}", self.cause, self.advice)
    }
}

impl std::error::Error for Advised {}
