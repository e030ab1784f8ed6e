//! A verdict in words: what was found, why it is not sure, and what to do next.

use super::answer::{Basis, Finding, HoleCause, HoleFound, Reason, Verdict};
use crate::coverage::{Cause, Doubt};
use crate::lease::MISSING;
use crate::shown::Utc;
use crate::time;
use jiff::tz::TimeZone;

impl Reason {
    /// `doubt` is its hole.
    pub(super) fn advice(self, doubt: Option<Doubt>) -> &'static str {
        match (self, doubt.map(|doubt| doubt.hole.cause)) {
            (Reason::PastRetention, _) | (_, Some(Cause::Retention)) => {
                "Ask a backup, or replay that time's logs into another database."
            }
            (Reason::WrongClock, _) => {
                "Correct that source's clock or zone, forget its lines of that time, and replay them corrected."
            }
            (_, Some(Cause::Pause(_))) => {
                "Ask again once the source's clients have renewed, or replay any logs that are missing."
            }
            (_, Some(Cause::Silence)) => {
                "Replay that source's missing logs. If it no longer serves, retire it with `leasedex sources`."
            }
            (_, Some(Cause::NoLogs)) if doubt.is_some_and(|doubt| doubt.source.is_some()) => {
                "Replay that source's earlier logs. If it did not serve before, say so with `leasedex sources new`."
            }
            (Reason::Hole | Reason::AfterHole | Reason::CircuitNotSeen, _) => "Replay the logs of that hole.",
            (Reason::PastImport, _) => "Replay the logs since the table was taken, or import a later one.",
            (Reason::LostWrites, _) => "Run `leasedex verify --repair`, and ask again.",
            (Reason::NeverSeen, _) => "Check the address. It may be static, or another network's.",
            (Reason::Future, _) => "Check the date and the zone of the time.",
            (Reason::Handover, _) => "Get a more exact time.",
            (Reason::UnreadableLine, _) => "Correct that line or imported row, and replay or import it again.",
            (Reason::NoPort, _) => "Ask for the source port.",
            (Reason::Overlap, _) => {
                "Give the protocol if they are blocks of ports, or else read the lines of each in the logs."
            }
            (Reason::InsideUnknown, _) => "Replay the logs of the server that hands out the inside address.",
            (Reason::NoLeaseTime, _) => "Replay the log with the lease's first grant, or this one with --lease-time.",
            (Reason::UpdateOverdue, _) => "Replay any later accounting, or ask the NAS whether the session still runs.",
            (Reason::StartLost | Reason::EndLost, _) => "Replay any logs that are missing, or ask the device's own.",
            (Reason::UnknownRelease | Reason::Contested | Reason::SameSecondRelease | Reason::InsideChanged, _) => {
                "Read the address's lines in the logs."
            }
        }
    }
}

impl HoleFound {
    fn described(&self, zone: &TimeZone) -> String {
        let local = |Utc(time)| time::local(time, zone);
        let span = match (self.hole.from, self.hole.to) {
            (Some(from), Some(to)) => format!("from {} to {}", local(from), local(to)),
            (Some(from), None) => format!("since {}", local(from)),
            (None, Some(to)) => format!("up to {}", local(to)),
            (None, None) => "at any time".into(),
        };
        let source = match self.source.as_deref() {
            None => "this address's pool",
            Some("") => "the source without a name",
            Some(name) => name,
        };
        match self.cause {
            HoleCause::NoLogs => format!("No log of {source} has been read {span}."),
            HoleCause::Silence => format!("Nothing was heard from {source} {span}."),
            HoleCause::Loss => format!("Lines of {source} are lost {span}."),
            HoleCause::Retention => format!("Retention has removed what was known {span}."),
            HoleCause::Clock => format!("The clock of {source} was wrong in its lines {span}."),
        }
    }
}

impl Finding {
    /// The verdict for a person. `when` is "at" and a time.
    pub fn sentence(&self, address: &str, when: &str) -> String {
        let named = |party| if party == MISSING { "A holder without circuit or MAC" } else { party };
        let who = self.candidates.iter().map(String::as_str).map(named).collect::<Vec<_>>().join(" and ");
        let why = match (self.reason, self.verdict) {
            (Some(Reason::Hole), Verdict::NoData) => "the logs do not cover that time",
            (Some(Reason::Hole), _) => {
                "the logs have a hole between its last line and then, so another may have taken over"
            }
            (Some(Reason::AfterHole), _) => {
                "a lease that began in a hole in the logs shortly before could reach that time"
            }
            (Some(Reason::PastRetention), _) => "leases that old have been removed",
            (Some(Reason::Future), _) => "that time is in the future",
            (Some(Reason::UnreadableLine), _) => "a line that names the address could not be read",
            (Some(Reason::UnknownRelease), _) => "it was next released by someone whose lease is not on record",
            (Some(Reason::Contested), _) => "one who had lost it may have gone on using it",
            (Some(Reason::SameSecondRelease), _) => "it was granted and released in one second, in an unknown order",
            (Some(Reason::CircuitNotSeen), _) => "no line since a hole in the logs names that circuit",
            (Some(Reason::PastImport), _) => "only a table says so, whose last word on it is from before then",
            (Some(Reason::WrongClock), _) => "the lines of that time have stamps from a wrong clock",
            (Some(Reason::LostWrites), _) => "the Redis Cluster has lost writes",
            (Some(Reason::StartLost), Verdict::NoData) => "it was next held under a lease whose start is not on record",
            (Some(Reason::StartLost), _) => "only a later record says so, as the start was not logged",
            (Some(Reason::EndLost), _) => "its end was not logged, and may have come before then",
            (Some(Reason::UpdateOverdue), _) => "its session's update is overdue, so it may have ended",
            (Some(Reason::NoLeaseTime), _) => "no line says for how long it was last renewed",
            (Some(Reason::InsideUnknown), _) => "the port leads to an inside address that has no known lease then",
            (Some(Reason::InsideChanged), _) => "the inside address has changed hands since the block was given",
            (Some(Reason::NeverSeen | Reason::Handover | Reason::Overlap | Reason::NoPort) | None, _) => {
                "this address has no lease on record at any time"
            }
        };
        match self.verdict {
            Verdict::Held => format!("{who} held {address} {when}."),
            Verdict::Unconfirmed => format!("{who} had a lease on {address} {when}, but {why}."),
            Verdict::Ambiguous if self.reason == Some(Reason::Contested) => {
                format!("More than one may have held {address} {when}, as their lines contradict each other: {who}.")
            }
            Verdict::Ambiguous if self.reason == Some(Reason::NoPort) => {
                format!("{address} was shared by blocks of ports {when}, so only a port can tell who used it: {who}.")
            }
            Verdict::Ambiguous => format!("More than one held {address} {when} or close to it: {who}."),
            Verdict::Free => format!("Nobody held {address} {when}, and the logs cover that time."),
            Verdict::NoData => format!("It is not known who held {address} {when}: {why}."),
        }
    }

    /// What it rests on, or what speaks against it and what to do, each after a label.
    pub fn details(&self, zone: &TimeZone) -> Vec<(&'static str, String)> {
        let local = |Utc(time)| time::local(time, zone);
        let lines = match (self.line_before.map(local), self.line_after.map(local)) {
            (Some(before), Some(after)) => Some(format!("Its lines on both sides are of {before} and {after}.")),
            (Some(before), None) => Some(format!("Its last line is of {before}.")),
            (None, after) => after.map(|after| format!("Its next line is of {after}.")),
        };
        let basis = self.basis.map(|basis| match basis {
            Basis::BetweenLines => "between-lines.",
            Basis::LeaseTime => "lease-time: only the lease's duration vouches for that time.",
            Basis::Imported => "imported, from a table or another indexer.",
        });
        let grounds = Vec::from_iter(basis.map(String::from).into_iter().chain(lines)).join(" ");
        let details = [
            (if basis.is_some() { "Basis" } else { "Lines" }, Some(grounds).filter(|text| !text.is_empty())),
            ("Hole", self.hole.as_ref().map(|hole| hole.described(zone))),
            ("Doubt", self.doubtful_line.map(|line| format!("That line is of {}.", local(line)))),
            ("Next", self.advice.map(String::from)),
        ];
        details.into_iter().filter_map(|(label, text)| Some((label, text?))).collect()
    }

    pub fn warning(&self) -> Option<&'static str> {
        (self.near_handover && self.verdict != Verdict::Ambiguous).then_some(
            "This address changed hands close to that time. \
             Check the clock and zone of whoever gave you the time.",
        )
    }
}
