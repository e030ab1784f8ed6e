//! From an address's runs to its leases.

use super::rule::{self, Lease};
use super::{Holder, Run, Source};
use crate::time::Time;

#[derive(Debug, Default)]
pub struct Derived {
    /// In order of start.
    pub leases: Vec<Lease>,
    /// For each lease, the index of the run that opened it.
    pub openers: Vec<usize>,
    /// For each run, the holder that it spoke for: its own, with missing fields filled in from
    /// the lease that it renewed.
    pub holders: Vec<Holder>,
    /// The runs whose last line filled in more, with the holder that each spoke for until then.
    pub filled_late: Vec<(usize, Holder)>,
}

/// Folds the two ends of every run by the lease rule. `runs` are in order of `first`.
pub fn derive(runs: &[Run]) -> Derived {
    let mut ends = Vec::with_capacity(runs.len() * 2);
    for (index, run) in runs.iter().enumerate() {
        ends.push((run.first, index));
        if run.last > run.first {
            ends.push((run.last, index));
        }
    }
    ends.sort();

    let mut derived = Derived { holders: runs.iter().map(|run| run.holder.clone()).collect(), ..Derived::default() };
    let mut open: Vec<usize> = Vec::new();
    for (time, index) in ends {
        let run = &runs[index];
        if let Some(&around) = open.last() {
            derived.resume(around, runs[around].last, time);
        }
        derived.fold(runs, index, time);
        if time < run.last {
            open.push(index);
        } else if let Some(place) = open.iter().rposition(|&other| other == index) {
            open.remove(place);
        }
    }
    derived
}

impl Derived {
    /// Where the latest lease ends before `time` and inside a run, that run's holder has the
    /// address again, up to the run's `last` line.
    fn resume(&mut self, index: usize, last: Time, time: Time) {
        let Some(latest) = rule::fetch_latest(&mut self.leases).filter(|latest| latest.stop < time) else { return };
        if self.holders[index].matches(&latest.holder) {
            latest.stop = last;
        } else {
            let start = latest.stop;
            self.insert(index, start, last, None);
        }
    }

    fn fold(&mut self, runs: &[Run], index: usize, time: Time) {
        let run = &runs[index];
        let latest_is_imported = self.openers.last().is_some_and(|&opener| runs[opener].source == Source::Import);
        let stop = if time == run.last { run.due } else { run.last };
        let seen = match run.source {
            Source::Log => Some(time),
            Source::CutLog => Some(time.min(run.resumed)),
            Source::Import => None,
        };
        let holder = &self.holders[index];
        let latest = rule::fetch_latest(&mut self.leases).filter(|latest| latest.is_renewed_by(holder, time));
        match (latest, run.source) {
            // Two imported rows that only touch stay two leases.
            (Some(latest), Source::Import) if time == run.first && time == latest.stop => {
                self.insert(index, time, stop, None);
            }
            // A row says nothing of the order of lines, so it never shortens a lease.
            (Some(latest), Source::Import) => latest.stop = latest.stop.max(stop),
            (Some(latest), _) => {
                let filled = latest.holder.clone();
                rule::apply(&mut self.leases, holder, time, stop);
                let before = std::mem::replace(&mut self.holders[index], filled);
                if time > run.first && before != self.holders[index] {
                    self.filled_late.push((index, before));
                }
                if let Some(latest) = rule::fetch_latest(&mut self.leases) {
                    latest.last_seen = seen;
                }
            }
            // Where rows overlap, the later one has the address to its own stop.
            (None, Source::Import) if time > run.first && latest_is_imported => {}
            // The run has no line here, and the lease that it carried on from is gone.
            (None, _) if time < run.resumed => {}
            // A release opens nothing, unless it ends a run that another holder broke into.
            (None, Source::Log | Source::CutLog) if stop == run.first => {}
            (None, _) => self.insert(index, time, stop, seen),
        }
    }

    fn insert(&mut self, index: usize, start: Time, stop: Time, last_seen: Option<Time>) {
        rule::insert(&mut self.leases, Lease { holder: self.holders[index].clone(), start, stop, last_seen });
        self.openers.push(index);
    }
}
