//! Reading again lines that a ledger has only as [`Unlisted`] renewals. In both steps, `lines` are in time order.

use super::event::{Action, Event, Statement, Unlisted};
use super::holder::Holder;
use super::ledger::Ledger;
use crate::time::Time;

impl Ledger {
    pub fn has_unlisted(&self) -> bool {
        self.statements.iter().any(|said| matches!(said.action, Action::Unlisted(_)))
    }

    /// Those of `lines` that were indexed before, though their seconds are not on record.
    pub fn unlisted_among(&self, lines: &[Event]) -> Vec<Event> {
        let mut is_unlisted = vec![false; lines.len()];
        for (time, said) in self.iter() {
            let Action::Unlisted(unlisted) = said.action else { continue };
            for index in self.own_lines(lines, said, time, unlisted.last) {
                // A release would have ended the renewals, so one among them was never indexed.
                is_unlisted[index] |= self.statements[lines[index].statement].action != Action::Release;
            }
        }
        lines.iter().zip(is_unlisted).filter(|(_, is_unlisted)| *is_unlisted).map(|(line, _)| *line).collect()
    }

    /// Once `lines` are added, takes from the unlisted renewals the start that those now account for.
    pub fn give_way_to(&mut self, lines: &[Event]) {
        let (mut kept, mut moved) = (Vec::with_capacity(self.events.len()), Vec::new());
        for &event in &self.events {
            let said = &self.statements[event.statement];
            let Action::Unlisted(before) = said.action else {
                kept.push(event);
                continue;
            };
            let (mut time, mut left, step) = (event.time, before, Time::from(before.lease_time));
            // Renewals that resume a lease have all that lease's fields, which their lines may lack.
            let is_own =
                |holder: &Holder| *holder == said.holder || (!before.has_first && holder.matches(&said.holder));
            for index in self.lines_of(lines, is_own, time, before.last + step) {
                // Only a line that the one before reaches moves the start, or the lease would lapse between the two.
                let reach = if left.has_first { 0 } else { self.granted(said, time).unwrap_or(step) };
                if lines[index].time <= time + reach {
                    (time, left) = (lines[index].time, Unlisted { has_first: false, ..left });
                }
            }
            if (time, left) == (event.time, before) {
                kept.push(event);
            } else if time < left.last {
                moved.push((time, Statement { action: Action::Unlisted(left), ..said.clone() }));
            }
        }
        self.events = kept;
        let moved: Vec<Event> = moved.into_iter().map(|(time, said)| self.event(time, said)).collect();
        self.add(&moved);
    }

    /// For how long the holder of `said` got the address at `time`, if a line says so.
    fn granted(&self, said: &Statement, time: Time) -> Option<Time> {
        let own = self.own_lines(&self.events, said, time, time);
        let durations = own.filter_map(|index| self.statements[self.events[index].statement].action.duration());
        durations.max().filter(|&duration| duration > 0).map(Time::from)
    }

    /// The indexes of the lines from `from` to `to` that have the holder of `said`.
    fn own_lines(&self, lines: &[Event], said: &Statement, from: Time, to: Time) -> impl Iterator<Item = usize> {
        self.lines_of(lines, move |holder| *holder == said.holder, from, to)
    }

    fn lines_of(
        &self,
        lines: &[Event],
        is_own: impl Fn(&Holder) -> bool,
        from: Time,
        to: Time,
    ) -> impl Iterator<Item = usize> {
        let within = lines.partition_point(|line| line.time < from)..lines.partition_point(|line| line.time <= to);
        within.filter(move |&index| is_own(&self.statements[lines[index].statement].holder))
    }
}
