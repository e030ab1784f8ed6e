//! From an address's events, in time order, to its leases.

use super::event::{Action, FOREVER, Moment, Phase, Record, Row, Statement, Unlisted, Word};
use super::holder::Holder;
use super::rule::{self, Lease, Step};
use super::sessions::{Said, Sessions};
use crate::time::Time;

/// Two parties that get an address this near each other may have got it in the other order, as clocks differ.
pub const CLOSE_CALL: Time = 10;

/// What a moment's lines did.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Outcome {
    pub step: Step,
    /// For how long they gave it.
    pub duration: u32,
    /// They were the last word on a lease: its release, or the start of the next.
    pub ends: bool,
    /// They gave the address to one party while another seems to have it still.
    pub is_conflict: bool,
}

/// A row, or unlisted renewals, whose stop has not been reached.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Claim {
    pub holder: Holder,
    pub stop: Time,
    /// Its holder's lines after this time know better than it does.
    pub as_of: Option<Time>,
    /// Its lease's stop. That is later than its own where the end is not known.
    pub bound: Time,
}

/// All that later events need to know of earlier ones.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Derivation {
    /// In order of start. Only the last matters to later events.
    pub leases: Vec<Lease>,
    /// The party before the latest lease's, and when its lease was to run out.
    pub previous: Option<(Holder, Time)>,
    /// Oldest first.
    pub claims: Vec<Claim>,
    pub sessions: Sessions,
    /// The duration of the latest lease's last full grant, or 0.
    pub term: u32,
}

impl Derivation {
    /// The same, less the leases that no later event can change.
    pub fn carried_over(&self) -> Derivation {
        let leases = Vec::from_iter(self.leases.last().cloned());
        let (previous, claims, sessions) = (self.previous.clone(), self.claims.clone(), self.sessions.clone());
        Derivation { leases, previous, claims, sessions, term: self.term }
    }

    /// Takes the next moment, and says what its lines did if it has any.
    #[inline]
    pub fn take(&mut self, moment: Moment) -> Option<Outcome> {
        if let ([event], []) = (moment.events, &self.claims[..])
            && let Action::Grant(duration) = moment.statements[event.statement].action
        {
            self.term = duration;
            return Some(self.take_line(moment.holder(), event.time, duration));
        }
        self.take_any(moment)
    }

    pub fn finish(mut self) -> Vec<Lease> {
        self.catch_up(Time::MAX);
        self.leases
    }

    /// Whether a claim waits for the latest lease to end, and will then open a lease without an event of its own.
    pub fn is_waiting(&self) -> bool {
        self.leases.last().is_some_and(|latest| self.claims.iter().any(|claim| claim.stop > latest.stop))
    }

    /// Where the latest lease ends before `time` and within a claim, that claim's holder has the address again.
    pub fn catch_up(&mut self, time: Time) {
        while let Some(end) = self.leases.last().map(|latest| latest.stop).filter(|&end| end < time)
            && let Some(Claim { holder, bound, .. }) = self.claims.iter().rfind(|claim| claim.stop > end).cloned()
        {
            self.insert(Lease { holder, start: end, stop: bound, last_seen: None });
        }
        self.claims.retain(|claim| claim.stop >= time);
    }

    #[inline]
    fn take_line(&mut self, holder: &Holder, time: Time, duration: u32) -> Outcome {
        let due = self.leases.last().map(|latest| latest.stop);
        let step = rule::apply(&mut self.leases, holder, time, duration);
        if matches!(step, Step::Insert { .. } | Step::Release { .. }) {
            let has_ended = duration == 0;
            self.sessions.drop_running(|it| has_ended || !it.holder.is_same_party(holder));
        }
        self.outcome(step, holder, time, duration, due)
    }

    /// The lease that was the latest before the step was `due` to run until then.
    #[inline]
    fn outcome(&mut self, step: Step, holder: &Holder, time: Time, duration: u32, due: Option<Time>) -> Outcome {
        let (ends, is_conflict) = match (step, &self.leases[..]) {
            (Step::Insert { cut }, [.., before, _]) => (cut || !before.was_released(), self.hand_over(due)),
            (Step::Ignore, _) => {
                self.previous.iter_mut().filter(|(previous, _)| holder.matches(previous)).for_each(|it| it.1 = time);
                (false, false)
            }
            _ => (matches!(step, Step::Release { .. }), false),
        };
        Outcome { step, duration, ends, is_conflict }
    }

    /// For how long the lines of a moment, other than records, give the resource.
    fn duration_of(&mut self, moment: Moment) -> Option<u32> {
        let is_holder = self.leases.last().is_some_and(|latest| moment.holder().matches(&latest.holder));
        let (mut longest, mut reused, mut term) = (None, None, None);
        for said in moment.said() {
            match said.action {
                Action::Record(_) => {}
                Action::Reuse(left) => reused = reused.max(Some(left)),
                Action::Extend(_) if is_holder && self.term > 0 => longest = longest.max(Some(self.term)),
                Action::Grant(duration) => term = term.max(Some(duration)),
                other => longest = longest.max(other.duration()),
            }
        }
        let duration = reused.or(term).max(longest);
        self.term = term.unwrap_or(if is_holder || duration.unwrap_or(0) == 0 { self.term } else { 0 });
        duration
    }

    /// Whether a word that is `said` at `time` would end anything.
    pub(super) fn is_ended_by(&self, word: Word, said: &Statement, time: Time) -> bool {
        let Some(latest) = self.leases.last().filter(|latest| latest.stop > time) else { return false };
        let mut running = self.sessions.running();
        match word {
            Word::Restart | Word::Shutdown if self.sessions.running().next().is_none() => latest.is_open(),
            Word::Restart | Word::Shutdown => running.any(|session| session.source == said.source),
            Word::Stop(id) => running.any(|it| it.id == id && !it.holder.differs_from(&said.holder)),
            Word::Release(length) => {
                // After a redial, the old session's end may be logged when the new one has begun.
                let is_newer =
                    |length| latest.last_seen.unwrap_or(latest.start) > time - Time::from(length) + CLOSE_CALL;
                said.holder.matches(&latest.holder) && !length.is_some_and(is_newer)
            }
            Word::Start(_) => false,
        }
    }

    /// Takes the words of a moment that are `wanted`, and gives the outcome of the last that ended anything.
    fn take_words(&mut self, moment: Moment, wanted: impl Fn(Word) -> bool) -> Option<Outcome> {
        let (time, mut outcome) = (moment.time(), None);
        for said in moment.said() {
            let Action::Word(word) = said.action else { continue };
            if !wanted(word) || !self.is_ended_by(word, said, time) {
                continue;
            }
            let step = match word {
                Word::Stop(session) => {
                    let record = Record { phase: Phase::Stop, session, since: None };
                    self.sessions
                        .apply(&mut self.leases, Said { record, holder: &said.holder, source: said.source, time })
                }
                _ => {
                    self.sessions.drop_running(|it| matches!(word, Word::Release(_)) || it.source == said.source);
                    match self.leases.last_mut().filter(|_| self.sessions.running().next().is_none()) {
                        Some(latest) => {
                            latest.last_seen = Some(time);
                            rule::end(latest, time)
                        }
                        None => continue,
                    }
                }
            };
            outcome = Some(self.outcome(step, &said.holder, time, 0, None));
        }
        outcome
    }

    fn take_records(&mut self, moment: Moment) -> Option<Outcome> {
        let (holder, time, mut all) = (moment.holder(), moment.time(), None);
        for said in moment.said() {
            let Action::Record(mut record) = said.action else { continue };
            record.since.take_if(|_| moment.said().any(|it| it.action == Action::Word(Word::Start(record.session))));
            let due = self.leases.last().map(|latest| latest.stop);
            let step = self.sessions.apply(&mut self.leases, Said { record, holder, source: said.source, time });
            let duration = if record.phase == Phase::Stop && step != Step::Renew { 0 } else { FOREVER };
            if step != Step::Ignore {
                self.claims.retain(|claim| duration > 0 && holder.is_same_party(&claim.holder));
            }
            all = joined(all, Some(self.outcome(step, holder, time, duration, due)));
        }
        all
    }

    fn take_any(&mut self, moment: Moment) -> Option<Outcome> {
        let (holder, time) = (moment.holder(), moment.time());
        self.catch_up(time);
        // A source's first sessions may start in the second in which it comes back.
        let restarted = self.take_words(moment, |word| word == Word::Restart);
        let outcome = self.duration_of(moment).map(|duration| {
            let is_holder = self.leases.last().is_some_and(|latest| latest.is_renewed_by(holder, time));
            self.claims.retain(|claim| match duration {
                // A home that gives the address up does so for its earlier router too, whose row would else resume.
                0 => !(holder.matches(&claim.holder) || (is_holder && holder.is_same_party(&claim.holder))),
                _ => holder.is_same_party(&claim.holder) && claim.as_of.is_none_or(|as_of| time <= as_of),
            });
            self.take_line(holder, time, duration)
        });
        let mut outcome = joined(restarted, joined(outcome, self.take_records(moment)));
        if moment.said().any(|said| said.action == Action::Decline)
            && let Some(latest) = rule::fetch_latest(&mut self.leases).filter(|it| it.is_renewed_by(holder, time))
        {
            let step = rule::end(latest, time);
            outcome = joined(outcome, Some(Outcome { step, duration: 0, ends: true, is_conflict: false }));
        }
        // As with any release, a grant of the same second outweighs it.
        let is_granted = outcome.is_some_and(|outcome| outcome.duration > 0);
        let is_wanted = |word| word != Word::Restart && !(matches!(word, Word::Release(_)) && is_granted);
        let outcome = joined(outcome, self.take_words(moment, is_wanted));
        for said in moment.said() {
            // The time up to which the latest lease must last for this to carry it on.
            let (reach, stop, as_of, last_seen) = match said.action {
                // Two rows that only touch stay two leases.
                Action::Row(Row { stop, as_of, .. }) => {
                    self.end_unvouched(time);
                    (time + 1, stop, as_of, None)
                }
                // What moved on to a release must not open the lease again.
                Action::Unlisted(Unlisted { last, stop, has_first, .. })
                    if has_first || moment.duration() != Some(0) =>
                {
                    (time, stop, Some(last), has_first.then_some(time))
                }
                _ => continue,
            };
            match rule::fetch_latest(&mut self.leases).filter(|latest| latest.is_renewed_by(holder, reach)) {
                Some(latest) if last_seen.or(latest.last_seen).is_none() => latest.stop = latest.stop.max(stop),
                Some(latest) => latest.last_seen = last_seen.or(latest.last_seen),
                None => self.insert(Lease { holder: holder.clone(), start: time, stop, last_seen }),
            }
            let known_to = as_of.filter(|_| matches!(said.action, Action::Row(Row { is_logged: true, .. })));
            self.claims.push(Claim { holder: holder.clone(), stop: known_to.unwrap_or(stop), as_of, bound: stop });
        }
        // A claim says nothing of the order of its lines, so a renewal that ends within it may be an old one.
        if let Some(latest) = rule::fetch_latest(&mut self.leases) {
            let own = self.claims.iter().filter(|claim| claim.holder.matches(&latest.holder));
            latest.stop = own.map(|claim| claim.stop).fold(latest.stop, Time::max);
        }
        outcome
    }

    /// A row that starts at `time` ends a row that has outlasted its last update, or a rule, whoever holds it.
    fn end_unvouched(&mut self, time: Time) {
        let is_rule = |latest: &Lease| latest.is_open() && latest.holder.inside().is_some();
        if let Some(latest) = rule::fetch_latest(&mut self.leases)
            && latest.start < time
            && (latest.last_seen.is_none() || is_rule(latest))
            && self.claims.iter().all(|claim| claim.stop <= time)
            && self.sessions.running().next().is_none()
        {
            rule::end(latest, time);
        }
    }

    fn insert(&mut self, lease: Lease) {
        let due = self.leases.last().map(|latest| latest.stop);
        rule::insert(&mut self.leases, lease);
        self.hand_over(due);
    }

    /// Notes the party that the latest lease follows, whose lease was `due` to run until then. Says whether the two
    /// are in conflict.
    fn hand_over(&mut self, due: Option<Time>) -> bool {
        let ([.., before, latest], Some(due)) = (&self.leases[..], due) else { return false };
        if latest.holder.is_same_party(&before.holder) {
            return false;
        }
        let (time, was_live) = (latest.start, due > latest.start);
        let is_close = was_live && before.last_seen.is_some_and(|seen| time - seen <= CLOSE_CALL);
        let comes_back = self.previous.replace((before.holder.clone(), due)).is_some_and(|(previous, own_due)| {
            latest.holder.is_same_party(&previous) && (was_live || (time < own_due && !before.was_released()))
        });
        is_close || comes_back
    }
}

/// What two steps of one moment did together.
fn joined(first: Option<Outcome>, second: Option<Outcome>) -> Option<Outcome> {
    let Some((first, second)) = first.zip(second) else { return first.or(second) };
    let (step, duration) = match (first.step, second.step) {
        (_, Step::Ignore) => (first.step, first.duration),
        (Step::Insert { .. }, _) => (first.step, second.duration),
        _ => (second.step, second.duration),
    };
    Some(Outcome {
        step,
        duration,
        ends: first.ends || second.ends,
        is_conflict: first.is_conflict || second.is_conflict,
    })
}
