//! Verdicts. `held` and `free` are claims that stand only where none of a list of doubts applies.

use super::answer::{Basis, Finding, HoleFound, Reason, Verdict};
use super::case::{Case, Holding};
use crate::coverage::{Cause, Doubt, Pool, Trust};
use crate::lease::{Holder, text};
use crate::shown::Utc;
use crate::time::{Span, Time};

/// A time this far ahead of the clock may only be that of another clock.
const SKEW: Time = 2;

/// Why a claim may be wrong, with the hole or the line that shows it.
type Objection = (Reason, Option<Doubt>, Option<Time>);

/// The logs around one address at one time.
struct Logs<'a> {
    case: &'a Case,
    pool: &'a Pool,
    trust: &'a Trust,
    now: Time,
}

pub(super) fn judge(case: &Case, pool: &Pool, trust: &Trust, now: Time) -> Finding {
    let logs = Logs { case, pool, trust, now };
    let (verdict, objection) = match &case.holding {
        _ if case.parties.len() > 1 => (
            Verdict::Ambiguous,
            Some((if case.is_contested { Reason::Contested } else { Reason::Handover }, None, None)),
        ),
        Some(holding) => {
            logs.against_held(holding).map_or((Verdict::Held, None), |it| (Verdict::Unconfirmed, Some(it)))
        }
        None => logs.against_free().map_or((Verdict::Free, None), |it| (Verdict::NoData, Some(it))),
    };
    let holding = case.holding.as_ref().filter(|_| verdict != Verdict::Ambiguous);
    let named = if verdict == Verdict::Ambiguous || holding.is_some() { &case.parties[..] } else { &[] };
    Finding {
        verdict,
        reason: objection.map(|(reason, ..)| reason),
        near_handover: case.near_handover,
        candidates: named.iter().map(|party| text::shown(name(party)).into_owned()).collect(),
        basis: holding.filter(|_| verdict == Verdict::Held).map(|holding| logs.basis(holding)),
        line_before: holding.and_then(|holding| holding.before).map(Utc),
        line_after: holding.and_then(|holding| holding.after).map(Utc),
        hole: objection.and_then(|(_, doubt, _)| doubt).map(|doubt| HoleFound::new(doubt, trust)),
        doubtful_line: objection.and_then(|(.., line)| line).map(Utc),
        advice: objection.map(|(reason, doubt, _)| reason.advice(doubt)),
    }
}

/// Who is answerable for a lease: its circuit or, without one, its MAC.
fn name(holder: &Holder) -> &str {
    holder.circuit().unwrap_or_else(|| holder.fields()[3])
}

impl Logs<'_> {
    /// The first that applies.
    fn against_held(&self, holding: &Holding) -> Option<Objection> {
        let time = self.case.time;
        let clock = self.holes(holding.before.unwrap_or(time)).into_iter().find(|it| it.hole.cause == Cause::Clock);
        let by_lines = || {
            let Some(before) = holding.before else { return Some((Reason::PastImport, None, None)) };
            let is_safe = holding.is_punctual || before == time;
            let doubts = [
                when(holding.may_be_released, (Reason::SameSecondRelease, None, Some(before))),
                self.hole(before + 1, Reason::Hole).filter(|_| !is_safe),
                holding.circuit_seen.and_then(|seen| self.hole(seen + 1, Reason::CircuitNotSeen)),
            ];
            doubts.into_iter().flatten().next()
        };
        let doubts = [
            self.future(),
            clock.filter(|_| holding.before.is_some()).map(|doubt| (Reason::WrongClock, Some(doubt), None)),
            self.odd_line(),
            if holding.is_imported { None } else { by_lines() },
        ];
        doubts.into_iter().flatten().next()
    }

    fn against_free(&self) -> Option<Objection> {
        let Case { time, has_leases, is_contested, .. } = *self.case;
        // A table that has every lease of its span has those that began in an earlier hole too.
        let tables = self.pool.imports.spans().iter().rev().find(|table| table.from <= time);
        let since = (time - self.pool.lease_time(time)).max(tables.map_or(Time::MIN, |table| table.to.min(time)));
        let now = self.hole(time, Reason::Hole);
        let is_past = now.is_some_and(|(_, doubt, _)| doubt.is_some_and(|it| it.hole.cause == Cause::Retention));
        let doubts = [
            self.future(),
            now.filter(|_| is_past).map(|(_, doubt, _)| (Reason::PastRetention, doubt, None)),
            self.odd_line(),
            when(!has_leases, (Reason::NeverSeen, None, None)),
            when(is_contested, (Reason::Contested, None, None)),
            now,
            self.hole(since, Reason::AfterHole),
        ];
        doubts.into_iter().flatten().next()
    }

    fn basis(&self, holding: &Holding) -> Basis {
        let is_whole = |before: Time| holding.is_punctual || self.holes(before + 1).is_empty();
        match holding.before {
            _ if holding.is_unlisted => Basis::BetweenLines,
            Some(before) if holding.is_imported && !is_whole(before) => Basis::Imported,
            Some(before) if holding.after.is_some() || before == self.case.time => Basis::BetweenLines,
            Some(_) => Basis::LeaseTime,
            None => Basis::Imported,
        }
    }

    fn future(&self) -> Option<Objection> {
        when(self.case.time > self.now + SKEW, (Reason::Future, None, None))
    }

    /// A line that shows some other holder, of whom nothing more is known.
    fn odd_line(&self) -> Option<Objection> {
        let Case { time, unreadable, unknown_release, .. } = *self.case;
        let may_run = |&line: &Time| self.pool.lease_time(time) == 0 || time - line <= self.pool.lease_time(time);
        let unreadable = unreadable.filter(may_run).map(|line| (Reason::UnreadableLine, None, Some(line)));
        unreadable.or(unknown_release.map(|line| (Reason::UnknownRelease, None, Some(line))))
    }

    /// The holes from then up to the time.
    fn holes(&self, from: Time) -> Vec<Doubt> {
        let span = Span { from, to: self.case.time };
        if span.from > span.to { Vec::new() } else { self.trust.doubts(self.pool, self.case.source, span) }
    }

    /// The most telling of them.
    fn hole(&self, from: Time, reason: Reason) -> Option<Objection> {
        let doubt = self.holes(from).into_iter().max_by_key(|doubt| (doubt.hole.cause, doubt.hole.span))?;
        Some((if doubt.hole.cause == Cause::Clock { Reason::WrongClock } else { reason }, Some(doubt), None))
    }
}

fn when(applies: bool, objection: Objection) -> Option<Objection> {
    applies.then_some(objection)
}
