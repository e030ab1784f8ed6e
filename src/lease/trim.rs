//! Taking things out of a whole ledger: leases past retention, and lines that should not have been indexed.

use super::{Ledger, Run, Source, derive};
use crate::time::{Span, Time};

impl Ledger {
    /// Drops the leases that stopped before `cutoff`, and the runs that only they rest on.
    pub fn drop_before(&mut self, cutoff: Time) {
        self.leases.retain(|lease| lease.stop >= cutoff);
        let runs = self.take_runs();
        let mut derived = derive(&runs);
        derived.filled_late.drain(..).for_each(|(index, holder)| derived.holders[index] = holder);
        let kept = derived.leases.iter().position(|lease| lease.stop >= cutoff);
        let (start, opener) = kept.map_or((cutoff, 0), |kept| (derived.leases[kept].start, derived.openers[kept]));
        let runs = runs.into_iter().zip(derived.holders).enumerate().filter_map(|(index, (run, holder))| {
            if (run.last, index) < (start, opener) {
                // A release within retention stays, for a backfill may yet bring its lease.
                (run.first >= cutoff).then_some(run)
            } else if (run.first, index) < (start, opener) {
                // A run opens no lease before `resumed`, and only the first lease's own is to open one at the edge.
                let opens = index == opener && run.last > start;
                // A release that ended a lease which is gone must not come back as a lease of its own.
                let only_releases =
                    run.due == start && !kept.is_some_and(|kept| derived.openers[kept..].contains(&index));
                let (first, resumed) =
                    if opens || only_releases { (start, start) } else { (start - 1, run.resumed.max(start)) };
                Some(Run { holder, first, resumed, ..run })
            } else {
                Some(run)
            }
        });
        let mut runs: Vec<Run> = runs.collect();
        runs.sort_by_key(|run| run.first);
        self.set_runs(runs);
    }

    /// Takes out what lines in `span` put in, and says whether there was any.
    ///
    /// The times of the lines inside a run are not kept, so a run that crosses an end of the span
    /// is cut at that end, in such a way that a replay of the span joins up with it again.
    pub fn forget(&mut self, span: Span) -> bool {
        let before = self.take_runs();
        let mut runs = Vec::with_capacity(before.len());
        for run in &before {
            if run.source == Source::Import || !span.overlaps(Span { from: run.first, to: run.last }) {
                runs.push(run.clone());
                continue;
            }
            if run.resumed < span.from {
                let last = span.from - 1;
                let due = run.due.min(last + Time::from(run.longest));
                runs.push(Run { last, due, source: Source::CutLog, ..run.clone() });
            }
            if run.last > span.to {
                let first = run.resumed.max(span.to + 1);
                runs.push(Run { first, resumed: first, ..run.clone() });
            }
        }
        runs.sort_by_key(|run| run.first);
        let changed = runs != before;
        self.set_runs(runs);
        if changed {
            self.rederive();
        }
        changed
    }
}
