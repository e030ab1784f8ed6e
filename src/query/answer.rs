//! An answer, as JSON has it.

use super::When;
use crate::coverage::{Cause, Doubt, Trust};
use crate::lease::text;
use crate::shown::{ShownBlock, ShownLease, Utc};
use crate::time::{self, Span};
use serde::Serialize;
use utoipa::ToSchema;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, ToSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Verdict {
    /// One circuit held the address.
    Held,
    /// One circuit's lease reaches the time, but the reason says why another may have held it.
    Unconfirmed,
    /// More than one circuit held it within the tolerance of the time, or may have.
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
    /// The logs have a hole at the time, or between it and the holder's last line.
    Hole,
    /// A lease that began in a hole could reach this time without a line to show for it.
    AfterHole,
    PastRetention,
    Future,
    /// A line that names the address could not be read.
    UnreadableLine,
    /// The next line is a release by a party that has no lease there.
    UnknownRelease,
    /// The address changed hands within the tolerance of the time.
    Handover,
    /// Two parties' lines contradict each other.
    Contested,
    /// The holder's last grant shares its second with a release.
    SameSecondRelease,
    /// No line since a hole names the circuit.
    CircuitNotSeen,
    /// Only an imported row reaches the time, and its table was taken, or its session last updated, before.
    PastImport,
    /// The source's stamps lay a zone's distance from the clock.
    WrongClock,
    /// A shard of the Redis Cluster has lost writes, and has not been repaired.
    LostWrites,
    /// A later record shows a lease whose start is not on record.
    StartLost,
    /// The lease's end was not logged: another holder or a restart came after it.
    EndLost,
    /// The session has had no record for over twice its interval of updates.
    UpdateOverdue,
    /// No line says for how long the last renewal was.
    NoLeaseTime,
    /// Prefixes or blocks of ports that overlap belong to several parties.
    Overlap,
    /// The address is shared by blocks of ports, and the question has no port.
    NoPort,
    /// No lease of the block's inside address is known.
    InsideUnknown,
    /// The inside address has changed hands since its block was given.
    InsideChanged,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, ToSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Basis {
    /// The holder has a line on both sides of the time, within one lease.
    BetweenLines,
    /// Only its last line's duration vouches for the time.
    LeaseTime,
    /// A table or another indexer says so.
    Imported,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, ToSchema)]
#[serde(rename_all = "kebab-case")]
pub enum HoleCause {
    NoLogs,
    /// The source was silent for too long.
    Silence,
    /// Lines are known to be lost, or were forgotten.
    Loss,
    Retention,
    Clock,
}

/// A hole, with whose it is and why.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, ToSchema)]
pub struct HoleFound {
    #[serde(flatten)]
    pub hole: Hole,
    /// Null where no source covers the time.
    pub source: Option<String>,
    pub cause: HoleCause,
}

/// What is known of one address at one time. Other answers lack all these fields.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, ToSchema)]
pub struct Finding {
    #[schema(required = false)]
    pub verdict: Verdict,
    /// Why the verdict is neither `held` nor `free`.
    pub reason: Option<Reason>,
    /// Whether another circuit held the address within five minutes, plus the tolerance, of the time.
    #[schema(required = false)]
    pub near_handover: bool,
    /// The circuits that held it or may have. A user, MAC, client id or inside address stands for a lease without one.
    #[schema(required = false)]
    pub candidates: Vec<String>,
    /// What `held` rests on.
    pub basis: Option<Basis>,
    /// The holder's last line up to the time, and its next one in the same lease.
    pub line_before: Option<Utc>,
    pub line_after: Option<Utc>,
    /// The hole that the reason is about.
    pub hole: Option<HoleFound>,
    /// The time of the line that the reason is about.
    pub doubtful_line: Option<Utc>,
    /// What to do next, where there is a reason.
    pub advice: Option<&'static str>,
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
    /// The question's port.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub port: Option<u16>,
    /// Whether the answer depends on it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub port_used: Option<bool>,
    /// The blocks of ports that lead from a shared address to the leases.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    #[schema(required = false)]
    pub blocks: Vec<ShownBlock>,
    /// For `held`, where a table of customers has been imported: the customer of that time, or else why there is none.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub customer: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub customer_doubt: Option<CustomerDoubt>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, ToSchema)]
#[serde(rename_all = "kebab-case")]
pub enum CustomerDoubt {
    NotListed,
    /// Rows of several customers reach the time.
    Overlap,
    /// The table was imported too long before the time.
    PastImport,
    /// Its import is under way or was cut off, or its key is damaged.
    Incomplete,
}

impl Finding {
    /// Gives it another verdict, for a reason that has no hole or line of its own.
    pub(super) fn object(&mut self, verdict: Verdict, reason: Reason) {
        (self.verdict, self.reason, self.advice) = (verdict, Some(reason), Some(reason.advice(None)));
        (self.basis, self.hole, self.doubtful_line) = (None, None, None);
        if verdict != Verdict::Unconfirmed {
            (self.line_before, self.line_after) = (None, None);
        }
    }
}

impl Hole {
    pub fn of(span: Span) -> Hole {
        let end = |time, open| (time != open).then_some(Utc(time));
        Hole { from: end(span.from, Span::ALL.from), to: end(span.to, Span::ALL.to) }
    }
}

impl HoleCause {
    pub fn name(self) -> &'static str {
        match self {
            HoleCause::NoLogs => "no-logs",
            HoleCause::Silence => "silence",
            HoleCause::Loss => "loss",
            HoleCause::Retention => "retention",
            HoleCause::Clock => "clock",
        }
    }

    pub fn of(cause: Cause) -> HoleCause {
        match cause {
            Cause::NoLogs | Cause::Away => HoleCause::NoLogs,
            Cause::Silence | Cause::Pause(_) | Cause::Lull { .. } => HoleCause::Silence,
            Cause::Loss => HoleCause::Loss,
            Cause::Retention => HoleCause::Retention,
            Cause::Clock => HoleCause::Clock,
        }
    }
}

impl HoleFound {
    pub(super) fn new(Doubt { hole, source }: Doubt, trust: &Trust) -> HoleFound {
        let source = source.and_then(|source| trust.name(source)).map(|name| text::shown(name).into_owned());
        HoleFound { hole: Hole::of(hole.span), source, cause: HoleCause::of(hole.cause) }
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
            port: None,
            port_used: None,
            blocks: Vec::new(),
            customer: None,
            customer_doubt: None,
        }
    }

    pub(super) fn set_holes(&mut self, holes: Vec<Hole>) {
        self.holes = holes;
        // An open span always reaches past the logs. That is news only if they end before now in a span
        // "from then on", or begin after the whole of a span "up to then".
        self.may_be_incomplete = self.holes.iter().any(|hole| match (hole.from, hole.to) {
            (Some(from), to) => from.0 <= time::now() && (to.is_some() || self.from.is_some()),
            (None, to) => to == self.to,
        });
    }

    /// Until a repair, nobody knows which lines a Cluster has lost, so no claim stands.
    pub(super) fn after_loss(mut self, warning: &'static str) -> Answer {
        if let Some(finding) = self.finding.as_mut().filter(|finding| finding.reason.is_none()) {
            let verdict = if finding.verdict == Verdict::Held { Verdict::Unconfirmed } else { Verdict::NoData };
            finding.object(verdict, Reason::LostWrites);
        }
        Answer { warning: Some(warning), ..self }
    }

    pub(super) fn sort_and_cut(&mut self, limit: usize) {
        self.leases.sort_by_key(|lease| (lease.start, lease.ip));
        // Several blocks may lead to one lease.
        self.leases.dedup_by(|a, b| a == b && !self.blocks.is_empty());
        self.blocks.sort_by_key(|block| (block.start, block.first_port));
        self.truncated |= self.leases.len().max(self.blocks.len()) > limit;
        self.blocks.drain(..self.blocks.len().saturating_sub(limit));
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
