//! An answer, as JSON and as a sentence.

use super::When;
use crate::lease::MISSING;
use crate::shown::{ShownLease, Utc};
use crate::time::{self, Span};
use serde::Serialize;
use utoipa::ToSchema;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, ToSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Verdict {
    /// One circuit held the address.
    Held,
    /// One circuit's lease reaches the time, but the logs have a hole between its last line and then.
    Unconfirmed,
    /// More than one circuit held it within the tolerance of the time.
    Ambiguous,
    /// Nobody held it, and the logs cover the time.
    Free,
    /// No lease is known, and the reason says why that proves nothing.
    NoData,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, ToSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Reason {
    NeverSeen,
    Hole,
    /// A lease that began in a hole could reach this time without a line to show for it.
    AfterHole,
    PastRetention,
}

/// What is known of one address at one time. Other answers lack all these fields.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, ToSchema)]
pub struct Finding {
    #[schema(required = false)]
    pub verdict: Verdict,
    /// Why the verdict is `no-data`.
    pub reason: Option<Reason>,
    /// Whether another circuit held the address within five minutes, plus the tolerance, of the time.
    #[schema(required = false)]
    pub near_handover: bool,
    /// The circuits that held it or may have. A MAC stands for a lease without one.
    #[schema(required = false)]
    pub candidates: Vec<String>,
}

/// A stretch of time that the logs do not cover. A null end is open.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, ToSchema)]
pub struct Hole {
    pub from: Option<Utc>,
    pub to: Option<Utc>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, ToSchema)]
pub struct Answer {
    /// For one address at one time.
    #[serde(flatten)]
    #[schema(value_type = Finding)]
    pub finding: Option<Finding>,
    /// In order of start.
    pub leases: Vec<ShownLease>,
    /// Whether there were more leases than one answer may have. The latest are kept.
    pub truncated: bool,
    /// The times of the question, as they were understood.
    pub at: Option<Utc>,
    pub from: Option<Utc>,
    pub to: Option<Utc>,
    /// The holes in the logs within those times, where there is no verdict to speak of them.
    pub holes: Vec<Hole>,
    /// Whether one of them is worth a warning.
    pub may_be_incomplete: bool,
    /// Only while a Redis Cluster lacks writes that it had acknowledged: what to do about it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub warning: Option<&'static str>,
}

impl Hole {
    pub(super) fn all(holes: &[Span]) -> Vec<Hole> {
        let end = |time, open| (time != open).then_some(Utc(time));
        holes.iter().map(|hole| Hole { from: end(hole.from, Span::ALL.from), to: end(hole.to, Span::ALL.to) }).collect()
    }
}

impl Answer {
    pub(super) fn new(when: When) -> Self {
        let (at, from, to) = when.times();
        Answer {
            finding: None,
            leases: Vec::new(),
            truncated: false,
            at,
            from,
            to,
            holes: Vec::new(),
            may_be_incomplete: false,
            warning: None,
        }
    }

    pub(super) fn set_holes(&mut self, holes: &[Span]) {
        self.holes = Hole::all(holes);
        // An open span always reaches past the logs. That is news only if they end before now in a span
        // "from then on", or begin after the whole of a span "up to then".
        self.may_be_incomplete = self.holes.iter().any(|hole| match (hole.from, hole.to) {
            (Some(from), to) => from.0 <= time::now() && (to.is_some() || self.from.is_some()),
            (None, to) => to == self.to,
        });
    }

    pub(super) fn sort_and_cut(&mut self, limit: usize) {
        self.leases.sort_by_key(|lease| (lease.start, lease.ip));
        self.truncated |= self.leases.len() > limit;
        self.leases.drain(..self.leases.len().saturating_sub(limit));
    }
}

impl Verdict {
    pub fn name(self) -> &'static str {
        match self {
            Verdict::Held => "held",
            Verdict::Unconfirmed => "unconfirmed",
            Verdict::Ambiguous => "ambiguous",
            Verdict::Free => "free",
            Verdict::NoData => "no-data",
        }
    }
}

impl Finding {
    /// The verdict for a person. `when` is "at" and a time.
    pub fn sentence(&self, address: &str, when: &str) -> String {
        let named = |party| if party == MISSING { "A holder without circuit or MAC" } else { party };
        let who = self.candidates.iter().map(String::as_str).map(named).collect::<Vec<_>>().join(" and ");
        match (self.verdict, self.reason) {
            (Verdict::Held, _) => format!("{who} held {address} {when}."),
            (Verdict::Unconfirmed, _) => format!(
                "{who} had a lease on {address} {when}, but the logs have a hole between its last line and then, \
                 so another may have taken over."
            ),
            (Verdict::Ambiguous, _) => format!("More than one held {address} {when} or close to it: {who}."),
            (Verdict::Free, _) => format!("Nobody held {address} {when}, and the logs cover that time."),
            (Verdict::NoData, reason) => {
                let why = match reason {
                    Some(Reason::Hole) => "the logs do not cover that time",
                    Some(Reason::AfterHole) => {
                        "a lease that began in a hole in the logs shortly before could reach that time"
                    }
                    Some(Reason::PastRetention) => "leases that old have been removed",
                    Some(Reason::NeverSeen) | None => "this address has no lease on record at any time",
                };
                format!("It is not known who held {address} {when}: {why}.")
            }
        }
    }

    pub fn warning(&self) -> Option<&'static str> {
        (self.near_handover && self.verdict != Verdict::Ambiguous).then_some(
            "This address changed hands close to that time. \
             Check the clock and zone of whoever gave you the time.",
        )
    }
}
