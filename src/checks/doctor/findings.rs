//! What `doctor` looks at, and what it has found.

use crate::source::Wanted;
use crate::syslog::Zones;
use crate::time::{self, MINUTE, Time};
use serde::Serialize;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum State {
    Ok,
    Warning,
    Problem,
}

impl State {
    pub fn name(self) -> &'static str {
        match self {
            State::Ok => "ok",
            State::Warning => "warning",
            State::Problem => "problem",
        }
    }
}

impl Serialize for State {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(self.name())
    }
}

#[derive(Clone, Debug, Serialize)]
pub struct Finding {
    pub state: State,
    pub check: &'static str,
    pub finding: String,
    pub advice: Option<String>,
}

/// The settings that are checked.
pub struct Setup {
    pub files: Vec<String>,
    pub zones: Zones,
    pub wanted: Wanted,
    pub silence: Time,
    pub retention: Option<Time>,
}

#[derive(Default)]
pub(super) struct Findings(pub Vec<Finding>);

impl Findings {
    pub fn ok(&mut self, check: &'static str, finding: impl Into<String>) {
        self.0.push(Finding { state: State::Ok, check, finding: finding.into(), advice: None });
    }

    pub fn warning(&mut self, check: &'static str, finding: impl Into<String>, advice: impl Into<String>) {
        self.0.push(Finding { state: State::Warning, check, finding: finding.into(), advice: Some(advice.into()) });
    }

    pub fn problem(&mut self, check: &'static str, finding: impl Into<String>, advice: impl Into<String>) {
        self.0.push(Finding { state: State::Problem, check, finding: finding.into(), advice: Some(advice.into()) });
    }
}

pub(super) fn length(seconds: Time) -> String {
    match seconds {
        ..120 => format!("{seconds} s"),
        120..7200 => format!("{} minutes", (seconds + 30) / MINUTE),
        7200..172_800 => format!("{:.1} hours", seconds as f64 / time::HOUR as f64),
        _ => format!("{} days", seconds / time::DAY),
    }
}
