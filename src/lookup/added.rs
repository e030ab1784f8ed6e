//! The columns that hold a row's answer.

use crate::query::{Answer, Verdict};
use crate::time;
use anyhow::Result;

/// The columns that follow the table's own.
pub const ADDED: [&str; 13] = [
    "time_utc",
    "verdict",
    "circuit",
    "start",
    "stop",
    "last_seen",
    "service_type",
    "access_type",
    "mac",
    "near_handover",
    "candidates",
    "reason",
    "error",
];

/// The values of [`ADDED`].
pub(super) fn added_cells(answer: Result<Answer>) -> [String; ADDED.len()] {
    let mut cells = [const { String::new() }; ADDED.len()];
    let [time_utc, verdict, lease @ .., near_handover, candidates, reason, error] = &mut cells;
    match answer {
        Ok(Answer { finding: Some(finding), leases, at, warning, .. }) => {
            *error = warning.unwrap_or_default().into();
            *time_utc = at.map(|at| time::utc(at.0)).unwrap_or_default();
            *verdict = finding.verdict.name().into();
            if let Some(held) = leases.last().filter(|_| finding.verdict == Verdict::Held) {
                let [_, fields @ ..] = held.cells(time::utc);
                *lease = fields.map(Option::unwrap_or_default);
            }
            *near_handover = finding.near_handover.to_string();
            *candidates = finding.candidates.join(" | ");
            if let Ok(serde_json::Value::String(name)) = serde_json::to_value(finding.reason) {
                *reason = name;
            }
        }
        Ok(_) => {}
        Err(cause) => *error = cause.to_string(),
    }
    cells
}
