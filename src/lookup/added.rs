//! The columns that hold a row's answer.

use crate::query::{Answer, Verdict};
use crate::shown::Utc;
use crate::time;
use anyhow::Result;
use serde::Serialize;

/// The columns that follow the table's own. New ones go last.
pub const ADDED: [&str; 30] = [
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
    "basis",
    "line_before",
    "line_after",
    "hole_from",
    "hole_to",
    "hole_source",
    "hole_cause",
    "doubtful_line",
    "advice",
    "user",
    "node",
    "client_id",
    "prefix",
    "inside",
    "port_used",
    "customer",
    "customer_doubt",
];

pub(super) const BOOLEANS: [&str; 2] = ["near_handover", "port_used"];

/// The answers of every release have at least so many of them.
pub(super) const FEWEST_ADDED: usize = 13;

/// The values of [`ADDED`].
pub(super) fn added_cells(answer: Result<Answer>) -> [String; ADDED.len()] {
    let mut cells = [const { String::new() }; ADDED.len()];
    let [time_utc, verdict, rest @ ..] = &mut cells;
    let [rest @ .., user, node, client_id, prefix, inside, port_used, customer, customer_doubt] = rest;
    let [rest @ .., hole_from, hole_to, hole_source, hole_cause, doubtful_line, advice] = rest;
    let [lease @ .., near_handover, candidates, reason, error, basis, line_before, line_after] = rest;
    match answer {
        Ok(Answer {
            finding: Some(finding),
            leases,
            at,
            warning,
            port_used: used,
            blocks,
            customer: whose,
            customer_doubt: doubt,
            ..
        }) => {
            (*customer, *customer_doubt) = (whose.unwrap_or_default(), name(doubt));
            *port_used = used.map(|used| used.to_string()).unwrap_or_default();
            let behind = blocks.iter().filter_map(|block| Some(block.inside.filter(|_| used.is_some())?.to_string()));
            *inside = Vec::from_iter(behind).join(" | ");
            *error = warning.unwrap_or_default().into();
            (*time_utc, *verdict) = (utc(at), finding.verdict.name().into());
            if let Some(held) = leases.last().filter(|_| finding.verdict == Verdict::Held) {
                let [ip, fields @ .., own_user, own_node, own_id] =
                    held.cells(time::utc).map(Option::unwrap_or_default);
                (*lease, *user, *node, *client_id) = (fields, own_user, own_node, own_id);
                *prefix = if held.ip.single().is_none() { ip } else { String::new() };
            } else if let Some(block) = blocks.last().filter(|_| finding.verdict == Verdict::Held) {
                // A session's block names its holder by itself.
                let [circuit, start, stop, last_seen, ..] = lease;
                (*start, *stop, *last_seen) = (utc(Some(block.start)), utc(Some(block.stop)), utc(block.last_seen));
                [*circuit, *user, *node] =
                    [&block.circuit, &block.user, &block.node].map(|name| name.clone().unwrap_or_default());
            }
            *near_handover = finding.near_handover.to_string();
            *candidates = finding.candidates.join(" | ");
            (*reason, *basis) = (name(finding.reason), name(finding.basis));
            (*line_before, *line_after) = (utc(finding.line_before), utc(finding.line_after));
            if let Some(found) = finding.hole {
                (*hole_from, *hole_to) = (utc(found.hole.from), utc(found.hole.to));
                (*hole_source, *hole_cause) = (found.source.unwrap_or_default(), name(found.cause));
            }
            (*doubtful_line, *advice) = (utc(finding.doubtful_line), finding.advice.unwrap_or_default().into());
        }
        Ok(_) => {}
        Err(cause) => *error = cause.to_string(),
    }
    cells
}

fn utc(time: Option<Utc>) -> String {
    time.map(|Utc(time)| time::utc(time)).unwrap_or_default()
}

/// As JSON has it.
fn name(variant: impl Serialize) -> String {
    if let Ok(serde_json::Value::String(name)) = serde_json::to_value(variant) { name } else { String::new() }
}
