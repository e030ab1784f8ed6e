//! The stay of each session on a resource. Between two of its records, a session has held it.

use crate::lease::{Action, Holder, Moment, Phase, SLACK, SessionId};
use crate::time::{MINUTE, Span, Time};
use hashbrown::HashMap;

/// So many of a session's last intervals give its usual one.
const INTERVALS: usize = 5;

pub(super) struct Visit {
    pub holder: Holder,
    /// From its first record to its last.
    pub span: Span,
    /// The index of the lease that it began under.
    pub lease: usize,
    is_stopped: bool,
    intervals: Vec<Time>,
}

impl Visit {
    /// The usual time between its updates.
    pub fn interval(&self) -> Option<Time> {
        let mut last = self.intervals.clone();
        last.sort_unstable();
        last.get(last.len() / 2).copied()
    }
}

#[derive(Default)]
pub(super) struct Visits {
    /// In order of start, and so of lease.
    pub all: Vec<Visit>,
    latest: HashMap<SessionId, usize>,
}

impl Visits {
    /// Takes the records of a moment, which belong to this `lease` if it is one's own. Returns the last one's visit.
    pub fn take(&mut self, moment: Moment, lease: Option<usize>) -> Option<usize> {
        let (time, mut found) = (moment.time(), None);
        for said in moment.said() {
            let Action::Record(record) = said.action else { continue };
            let is_its = |&index: &usize| {
                let visit: &Visit = &self.all[index];
                // A NAS may use an id again, and then counts the session's time anew.
                let is_again = (record.phase == Phase::Start && time > visit.span.from + SLACK)
                    || record.since.is_some_and(|since| since > visit.span.to + SLACK);
                let is_over = visit.is_stopped || is_again;
                !visit.holder.differs_from(&said.holder) && (lease.is_none() || !is_over || time == visit.span.to)
            };
            let index = match (self.latest.get(&record.session).copied().filter(is_its), lease) {
                (Some(index), _) => index,
                (None, Some(lease)) => {
                    let (holder, span) = (said.holder.clone(), Span::at(time));
                    self.all.push(Visit { holder, span, lease, is_stopped: false, intervals: Vec::new() });
                    *self.latest.entry(record.session).insert(self.all.len() - 1).get()
                }
                (None, None) => continue,
            };
            let visit = &mut self.all[index];
            if !visit.is_stopped {
                // An update soon after the Start only brings the address.
                let least = if visit.span.from == visit.span.to { MINUTE } else { SLACK };
                visit
                    .intervals
                    .extend(Some(time - visit.span.to).filter(|&it| record.phase == Phase::Update && it >= least));
                visit.intervals.drain(..visit.intervals.len().saturating_sub(INTERVALS));
                (visit.span.to, visit.is_stopped) = (time, record.phase == Phase::Stop);
            }
            found = Some(index);
        }
        found
    }
}
