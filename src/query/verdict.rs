//! Verdicts. `held` and `free` are claims that stand only where none of a list of doubts applies.

use super::answer::{Basis, Finding, HoleFound, Reason, Verdict};
use super::case::Case;
use super::holding::{Holding, Term};
use crate::coverage::{Cause, Doubt, Pool, Trust};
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

/// It leaves who is named, and who was near, to the [ruling](super::ruling).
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
    Finding {
        verdict,
        reason: objection.map(|(reason, ..)| reason),
        near_handover: false,
        candidates: Vec::new(),
        basis: holding.filter(|_| verdict == Verdict::Held).map(|holding| logs.basis(holding)),
        line_before: holding.and_then(|holding| holding.before).map(Utc),
        line_after: holding.and_then(|holding| holding.after).map(Utc),
        hole: objection.and_then(|(_, doubt, _)| doubt).map(|doubt| HoleFound::new(doubt, trust)),
        doubtful_line: objection.and_then(|(.., line)| line).map(Utc),
        advice: objection.map(|(reason, doubt, _)| reason.advice(doubt)),
    }
}

impl Logs<'_> {
    /// The first that applies.
    fn against_held(&self, holding: &Holding) -> Option<Objection> {
        let time = self.case.time;
        let clock = self.holes(holding.before.unwrap_or(time)).into_iter().find(|it| it.hole.cause == Cause::Clock);
        let by_lines = || {
            let before = match (holding.before, holding.term) {
                (_, Term::StartLost) => return Some((Reason::StartLost, None, holding.after)),
                (None, _) => return Some((Reason::PastImport, None, None)),
                (Some(before), _) => before,
            };
            let is_safe = holding.is_unbroken || before == time;
            let is_overdue =
                |own: Option<Time>| own.or(self.trust.interval(self.case.source?)).filter(|it| time - before > 2 * it);
            let unvouched = match holding.term {
                Term::Update(own) => is_overdue(own).map(|_| Reason::UpdateOverdue),
                Term::EndLost => Some(Reason::EndLost),
                Term::Unknown => Some(Reason::NoLeaseTime),
                Term::Sure | Term::StartLost => None,
            };
            let doubts = [
                when(holding.may_be_released, (Reason::SameSecondRelease, None, Some(before))),
                self.hole(before + 1, Reason::Hole).filter(|_| !is_safe),
                unvouched.map(|reason| (reason, None, Some(before))),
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
        let since = (time - self.pool.lease_time(time))
            .min(self.open_since())
            .max(tables.map_or(Time::MIN, |table| table.to.min(time)));
        let now = self.hole(time, Reason::Hole);
        let is_past = now.is_some_and(|(_, doubt, _)| doubt.is_some_and(|it| it.hole.cause == Cause::Retention));
        let doubts = [
            self.future(),
            now.filter(|_| is_past).map(|(_, doubt, _)| (Reason::PastRetention, doubt, None)),
            self.odd_line(),
            when(!has_leases, (Reason::NeverSeen, None, None)),
            when(is_contested, (Reason::Contested, None, None)),
            now,
            self.case.unknown_start.map(|line| (Reason::StartLost, None, Some(line))),
            self.hole(since, Reason::AfterHole),
        ];
        doubts.into_iter().flatten().next()
    }

    /// How far back a lease without an end of its own may have begun unseen, and have left no line by the time.
    fn open_since(&self) -> Time {
        let Case { resource, time, source, last_line, fresh_start, .. } = *self.case;
        let is_whole = |to| self.trust.doubts(self.pool, source, Span { from: time, to }).is_empty();
        if self.pool.open.is_empty() || fresh_start.is_some_and(is_whole) {
            return time;
        }
        let interval = |&source| self.trust.interval(source).filter(|_| resource.is_leased());
        let longest = self.pool.open.iter().map(interval).try_fold(0, |longest, own| Some(own?.max(longest)));
        longest.map_or(Span::ALL.from, |longest| time - 2 * longest).max(last_line.unwrap_or(Span::ALL.from))
    }

    fn basis(&self, holding: &Holding) -> Basis {
        let is_whole = |before: Time| holding.is_unbroken || self.holes(before + 1).is_empty();
        match holding.before {
            _ if holding.is_unlisted => Basis::BetweenLines,
            Some(before) if holding.is_imported && !is_whole(before) => Basis::Imported,
            Some(before) if before < self.case.time && matches!(holding.term, Term::Update(_)) => Basis::LeaseTime,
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
        let Case { time, unreadable, doubtful_row, unknown_release, .. } = *self.case;
        let may_run = |&line: &Time| self.pool.lease_time(time) == 0 || time - line <= self.pool.lease_time(time);
        let unreadable = unreadable.filter(may_run).map(|line| (Reason::UnreadableLine, None, Some(line)));
        let row = doubtful_row.map(|start| (Reason::UnreadableLine, None, Some(start).filter(|&start| start > 0)));
        unreadable.or(row).or(unknown_release.map(|line| (Reason::UnknownRelease, None, Some(line))))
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
