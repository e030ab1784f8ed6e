//! An address's events in their order, and the ways in which they change.

use super::derive::{Claim, Derivation};
use super::event::{Action, Event, Moment, Row, SourceId, Statement};
use super::resource::Resource;
use super::rule::{Lease, Step};
use super::tag::Tag;
use crate::time::{Span, Time};
use hashbrown::HashMap;

/// Either all of an address's events, or those from some second on.
#[derive(Clone, Debug, Default)]
pub struct Ledger {
    /// What the events before these have left.
    pub start: Derivation,
    /// Equal ones may stand here more than once, and some may be unused.
    pub statements: Vec<Statement>,
    /// By time, and within a second by holder in the order in which they were first read. No two are equal.
    pub events: Vec<Event>,
}

impl Ledger {
    #[inline]
    pub fn moments(&self) -> impl Iterator<Item = Moment<'_>> {
        self.moments_of(&self.events)
    }

    /// For some whole seconds of its events.
    #[inline]
    pub fn moments_of<'a>(&'a self, mut events: &'a [Event]) -> impl Iterator<Item = Moment<'a>> {
        let holder = |event: &Event| &self.statements[event.statement].holder;
        // `chunk_by` is not inlined here, and this runs for each line.
        std::iter::from_fn(
            #[inline(always)]
            move || {
                let (first, rest) = events.split_first()?;
                let more =
                    rest.iter().take_while(|next| next.time == first.time && holder(next) == holder(first)).count();
                Some(Moment { events: events.split_off(..=more)?, statements: &self.statements })
            },
        )
    }

    /// Each event's time and statement.
    pub fn iter(&self) -> impl DoubleEndedIterator<Item = (Time, &Statement)> {
        self.events.iter().map(|event| (event.time, &self.statements[event.statement]))
    }

    /// The names by which `resource` must be found, in order, for the statements that its events use.
    pub fn names(&self, resource: Resource) -> Vec<Tag> {
        let mut is_used = vec![false; self.statements.len()];
        self.events.iter().for_each(|event| is_used[event.statement] = true);
        let used = self.statements.iter().zip(is_used).filter(|(_, is_used)| *is_used);
        Tag::of_all(used.map(|(said, _)| said), resource)
    }

    /// The source of the last event up to `time`.
    pub fn source_at(&self, time: Time) -> Option<SourceId> {
        let last = self.events[..self.events.partition_point(|event| event.time <= time)].last()?;
        Some(self.statements[last.statement].source)
    }

    /// In order of start.
    pub fn leases(&self) -> Vec<Lease> {
        let mut derivation = self.start.clone();
        self.moments().for_each(|moment| _ = derivation.take(moment));
        derivation.finish()
    }

    /// Makes an event that can be given to [`Ledger::add`].
    pub fn event(&mut self, time: Time, statement: Statement) -> Event {
        self.statements.push(statement);
        Event { time, statement: self.statements.len() - 1 }
    }

    /// Takes events in the order in which they were read, and returns how many were not there yet.
    pub fn add(&mut self, new: &[Event]) -> usize {
        let known = self.events.len();
        self.events.extend_from_slice(new);
        if !self.events[known.saturating_sub(1)..].is_sorted_by(|a, b| a.time < b.time) {
            self.events.sort_by_key(|event| event.time);
            let statements = &self.statements;
            let seconds = self.events.chunk_by_mut(|a, b| a.time == b.time);
            seconds.filter(|second| second.len() > 1).for_each(|second| order(second, statements));
            self.events.dedup_by(|a, b| a.time == b.time && statements[a.statement] == statements[b.statement]);
        }
        self.events.len() - known
    }

    /// The rows that were imported, in order of start.
    pub fn rows(&self) -> impl Iterator<Item = Lease> {
        self.iter().filter_map(|(start, said)| match said.action {
            Action::Row(Row { stop, .. }) => Some(Lease { holder: said.holder.clone(), start, stop, last_seen: None }),
            _ => None,
        })
    }

    /// Takes whole leases, in order of start, from a table that was taken `as_of` then, or else from the public keys.
    /// A later copy of a row replaces it.
    pub fn adopt(&mut self, rows: &[Lease], as_of: Option<Time>) {
        let row = |it: &Lease| Row { stop: it.stop, as_of: as_of.filter(|&as_of| as_of < it.stop), is_logged: false };
        self.adopt_as(rows, if as_of.is_some() { SourceId::IMPORT } else { SourceId::FOREIGN }, row);
    }

    /// The same, where each has terms of its own.
    pub fn adopt_as(&mut self, rows: &[Lease], source: SourceId, terms: impl Fn(&Lease) -> Row) {
        self.events.retain(|event| {
            let Statement { holder, action: Action::Row(old), .. } = &self.statements[event.statement] else {
                return true;
            };
            // An SQL indexer overwrites a row's MAC and types.
            let is_copy = |row: &Lease| {
                let is_same_circuit = holder.circuit().is_some() && holder.circuit() == row.holder.circuit();
                row.holder == *holder || (is_same_circuit && row.start < row.stop.min(old.stop))
            };
            let same_start = rows[rows.partition_point(|row| row.start < event.time)..].iter();
            !same_start.take_while(|row| row.start == event.time).any(is_copy)
        });
        let event = |row: &Lease| {
            let action = Action::Row(terms(row));
            self.event(row.start, Statement { holder: row.holder.clone(), source, action })
        };
        let events: Vec<Event> = rows.iter().map(event).collect();
        self.add(&events);
    }

    /// Gives those of `rows` that are here already, and not vouched for to their stop, the terms of a later table.
    pub fn confirm(&mut self, rows: &[Lease], terms: impl Fn(&Lease) -> Row) {
        for index in 0..self.events.len() {
            let (start, said) = (self.events[index].time, &self.statements[self.events[index].statement]);
            let Action::Row(Row { stop, as_of: Some(_), .. }) = said.action else { continue };
            let mut same_start =
                rows[rows.partition_point(|row| row.start < start)..].iter().take_while(|row| row.start == start);
            if let Some(row) = same_start.find(|row| row.stop == stop && row.holder == said.holder) {
                let action = Action::Row(terms(row));
                self.events[index] = self.event(start, Statement { action, ..said.clone() });
            }
        }
    }

    /// The rejected and undated rows that may reach `time`. One without a stop lasts until the next grant or, if its
    /// start is known, the next row.
    pub fn doubtful_rows(&self, time: Time) -> impl Iterator<Item = Event> {
        let stop_of = |said: &Statement| match said.action {
            Action::Rejected(stop) | Action::Undated(stop) => Some(stop),
            _ => None,
        };
        let has_any = self.statements.iter().any(|said| stop_of(said).is_some());
        let past = &self.events[..if has_any { self.events.partition_point(|event| event.time <= time) } else { 0 }];
        past.iter().copied().filter(move |row| {
            let follows = |later: &Event| {
                let Statement { source, action, .. } = self.statements[later.statement];
                let gives = action.duration() > Some(0) || matches!(action, Action::Row(_));
                gives && later.time > row.time && (row.time > 0 || source != SourceId::IMPORT)
            };
            let reaches = |stop: Option<Time>| stop.map_or_else(|| !past.iter().any(follows), |stop| time <= stop);
            stop_of(&self.statements[row.statement]).is_some_and(reaches)
        })
    }

    /// Takes out the lines within `span`, or the rows that start there, of the sources that are `wanted`.
    /// Says whether there were any.
    pub fn forget(&mut self, span: Span, wanted: impl Fn(SourceId) -> bool) -> bool {
        let (count, mut rests) = (self.events.len(), Vec::new());
        self.events.retain(|event| {
            let said = &self.statements[event.statement];
            match said.action {
                _ if !wanted(said.source) => true,
                Action::Unlisted(lines) if span.overlaps(Span { from: event.time, to: lines.last }) => {
                    let rest = |(time, lines)| (time, Statement { action: Action::Unlisted(lines), ..said.clone() });
                    rests.extend(lines.without(event.time, span).map(rest));
                    false
                }
                _ => !span.contains(event.time),
            }
        });
        let has_changed = self.events.len() < count;
        let rests: Vec<Event> = rests.into_iter().map(|(time, said)| self.event(time, said)).collect();
        self.add(&rests);
        has_changed
    }

    /// Drops, from a whole ledger, the events before those of the first lease that reaches `cutoff`.
    pub fn drop_before(&mut self, cutoff: Time) {
        let past = self.leases().iter().take_while(|lease| lease.stop < cutoff).count();
        let (mut derivation, mut index, mut cut) = (self.start.clone(), 0, 0);
        for moment in self.moments() {
            derivation.catch_up(moment.time());
            let count = derivation.leases.len();
            if count > past {
                break;
            }
            let outcome = derivation.take(moment);
            // A stray release within retention stays, for a backfill may yet bring its lease.
            let is_stray = moment.time() >= cutoff && outcome.is_none_or(|outcome| outcome.step == Step::Ignore);
            let is_own = |claim: &Claim| {
                let mut alone = Derivation::default();
                alone.take(moment);
                claim.stop <= moment.time() || alone.claims.contains(claim)
            };
            // Anywhere else, what is left would derive other leases than it did.
            if (is_stray || derivation.leases.len() > count) && derivation.claims.iter().all(is_own) {
                cut = index;
            }
            if moment.time() >= cutoff {
                break;
            }
            index += moment.events.len();
        }
        // A fixed block may have replaced a rule of other ports, which would else hold again.
        let is_fixed_block = self.iter().next_back().is_some_and(|(_, last)| {
            matches!(last.action, Action::Row(Row { is_logged: false, .. })) && last.holder.inside().is_some()
        });
        let is_all_past = index == self.events.len() && !is_fixed_block && derivation.finish().len() == past;
        let doubts = Vec::from_iter(self.doubtful_rows(cutoff));
        self.events.drain(..if is_all_past { index } else { cut });
        self.add(&doubts);
    }
}

/// Puts the events of one second in order: by holder, as they first came.
fn order(second: &mut [Event], statements: &[Statement]) {
    let said = |event: &Event| &statements[event.statement];
    let mut ranks = HashMap::new();
    let mut rows = Vec::new();
    for Statement { holder, action, .. } in second.iter().map(said) {
        let count = ranks.len();
        ranks.entry(holder.text()).or_insert(count);
        if let Action::Row(row) = action {
            rows.push((holder, row.stop));
        }
    }
    // A table has sorted this second out already: those who gave way come first, and the row that lasts goes last.
    // Otherwise the old holder's renewal in the second of a handover would take the address back.
    second.sort_by_cached_key(|event| {
        let Statement { holder, source, action } = said(event);
        let own = rows.iter().filter(|(row, _)| holder.matches(row));
        let row = own.map(|&(row, stop)| (stop, row.text(), holder != row)).max();
        (row, ranks[holder.text()], *action, *source)
    });
}
