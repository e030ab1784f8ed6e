//! Whether each source is logging, with a right clock, and often enough for a loss to show.

use super::findings::{Findings, length};
use crate::query::{Overview, SourceReport};
use crate::time::{self, DAY, Time};

/// With fewer lines than this in the time of `silence`, a source's own pauses can come near it.
const FEW_LINES: f64 = 25.0;

pub(super) fn examine(overview: &Overview, silence: Time, findings: &mut Findings) {
    for report in overview.reports().filter(|report| report.retired.is_none()) {
        let SourceReport { host, newest_line: Some(newest), .. } = &report else { continue };
        let (age, now) = (length(report.lag_seconds.unwrap_or(0).max(0)), time::now());
        let holes = report.closed_holes().filter(|hole| hole.to > now - DAY).count();
        if let Some(error) = report.clock_error_seconds.filter(|_| report.has_wrong_clock()) {
            let finding = format!("the stamps of {host} lie {} the time they arrive", time::apart(error));
            let advice = "Correct its clock or give its zone in `zones`, then forget its lines and replay them";
            findings.problem("source", finding, advice);
        } else if report.is_silent {
            let advice = "Check that it logs and that `leasedex run` reads that. If it no longer serves, use `leasedex sources retire`";
            findings.warning("source", format!("{host} has been silent for {age}, so its pools are in doubt"), advice);
        } else if holes > 0 {
            let advice = "`leasedex sources --holes` lists them. Replay the logs of those times";
            findings.warning("source", format!("{host} has had {holes} holes in the last day"), advice);
        } else {
            findings.ok("source", format!("the newest line of {host} is {age} old"));
        }
        let is_quiet = report.lines_a_second.is_none_or(|rate| rate * (silence as f64) < FEW_LINES);
        // A new source has had no time for its first.
        if is_quiet && report.heartbeat.or(report.oldest_line).is_some_and(|last| newest.0 - last.0 > silence) {
            let finding = format!("{host} logs few leases and no heartbeat, so each long pause is a hole");
            findings.warning("heartbeat", finding, "Install the shipped rsyslog settings there, which write one");
        }
    }
}
