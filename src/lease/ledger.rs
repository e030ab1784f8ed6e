//! All that is known of one address: its runs, and the leases that follow from them.

use super::rule::{self, Lease, Step};
use super::{Line, Run, Source, derive};
use crate::time::Time;

/// What a line did to a ledger.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Added {
    /// Nothing: it was indexed before.
    Known,
    /// It is the newest line, and the rule took this step.
    InOrder(Step),
    /// It repeats the newest line's second and holder with a longer duration, and the rule took this step.
    Longer(Step),
    /// It is older than other lines, so the leases wait for [`Ledger::settle`].
    /// `conflict` is set where it breaks into another holder's run.
    Late { conflict: bool },
    /// It repeats an older line's second and holder with a longer duration, and waits likewise.
    LateLonger,
}

/// The line reaches further back than the ledger's tip.
#[derive(Debug)]
pub struct NeedsHistory;

/// Either the whole of an address's past, or its tip: the latest lease and the newest runs, which is
/// all that lines in time order need.
#[derive(Clone, Debug)]
pub struct Ledger {
    /// The runs that begin at or before the last line added, in order of `first`.
    behind: Vec<Run>,
    /// For each of those, the latest `last` among the runs before it.
    reach: Vec<Time>,
    /// The other runs, in reverse. With this gap, a backfill inserts in constant time.
    ahead: Vec<Run>,
    /// The latest `last` of any run.
    newest: Time,
    pub(super) leases: Vec<Lease>,
    whole: bool,
    unsettled: bool,
}

impl Ledger {
    pub fn whole(runs: Vec<Run>, leases: Vec<Lease>) -> Self {
        let mut ledger = Ledger {
            behind: Vec::new(),
            reach: Vec::new(),
            ahead: Vec::new(),
            newest: Time::MIN,
            leases,
            whole: true,
            unsettled: false,
        };
        ledger.set_runs(runs);
        ledger
    }

    /// `runs` are those that [`Ledger::tip_start`] set apart.
    pub fn tip(runs: Vec<Run>, latest: Option<Lease>) -> Self {
        Ledger { whole: false, ..Ledger::whole(runs, Vec::from_iter(latest)) }
    }

    /// Where the tip of `runs` starts: at the first one that has the newest line.
    pub fn tip_start(runs: &[Run]) -> usize {
        let newest = runs.iter().map(|run| run.last).max();
        runs.iter().position(|run| Some(run.last) == newest).unwrap_or(0)
    }

    /// In order of start. After a late line they are out of date until [`Ledger::settle`].
    pub fn leases(&self) -> &[Lease] {
        &self.leases
    }

    pub fn runs(&mut self) -> &[Run] {
        self.seek(Time::MAX);
        &self.behind
    }

    pub fn take_runs(&mut self) -> Vec<Run> {
        self.seek(Time::MAX);
        self.reach.clear();
        std::mem::take(&mut self.behind)
    }

    pub(super) fn set_runs(&mut self, mut runs: Vec<Run>) {
        self.newest = runs.iter().map(|run| run.last).max().unwrap_or(Time::MIN);
        runs.reverse();
        self.ahead = runs;
    }

    /// Whether it has lines, and all are before `time`. If so, its tip is enough from there on.
    pub fn is_all_before(&self, time: Time) -> bool {
        (Time::MIN + 1..time).contains(&self.newest)
    }

    /// Whether a line at `time` can take a plain step only once the late lines before it are settled.
    pub fn must_settle_before(&self, time: Time) -> bool {
        self.unsettled && time > self.newest
    }

    /// Derives the leases afresh if late lines were added, and returns what they were before.
    pub fn settle(&mut self) -> Option<Vec<Lease>> {
        std::mem::take(&mut self.unsettled).then(|| self.rederive())
    }

    /// Derives the leases of a whole ledger afresh, and returns what they were before.
    pub fn rederive(&mut self) -> Vec<Lease> {
        let leases = derive(self.runs()).leases;
        std::mem::replace(&mut self.leases, leases)
    }

    /// Takes at once the renewals that follow `line`, which was added last. They are the same message from
    /// the same origin, each in a later second than the one before but before that runs out, up to `until`.
    /// Says whether they are new, or gives `None` where other runs are so near that each must be added.
    pub fn renew(&mut self, line: &Line, until: Time) -> Option<bool> {
        let (is_last, reach) = (self.ahead.is_empty(), *self.reach.last()?);
        let run = self.behind.last_mut().filter(|run| run.source == Source::Log && run.holder == *line.holder)?;
        if self.ahead.last().is_some_and(|next| next.first <= until) {
            return None;
        } else if until < run.last {
            return Some(false);
        }
        let (next, last) = (Line { time: line.due(), ..*line }, Line { time: until, ..*line });
        let is_alone = run.last == line.time && reach < run.last && run.is_followed_by(&next) && run.takes(&next);
        if !is_alone || is_last == self.unsettled {
            return None;
        } else if is_last {
            let latest =
                rule::fetch_latest(&mut self.leases).filter(|latest| latest.is_renewed_by(line.holder, next.time));
            rule::update(latest?, until, last.due());
            self.newest = until;
        }
        run.extend(&last);
        Some(true)
    }

    /// Takes one line. After an error the ledger is of no more use.
    pub fn add(&mut self, line: &Line) -> Result<Added, NeedsHistory> {
        self.seek(line.time);
        let holds = |&index: &usize| self.behind[index].holds(line, self.behind[index + 1..].last());
        let known = self.reaching(line.time).find(holds);
        if let Some(index) = known {
            return self.repeat(index, line);
        }
        let in_order = line.time >= self.newest && !self.unsettled;
        if !in_order && !self.whole {
            return Err(NeedsHistory);
        }
        self.record(line);
        if in_order {
            return Ok(Added::InOrder(rule::apply(&mut self.leases, line.holder, line.time, line.due())));
        }
        self.unsettled = true;
        let run = &self.behind[self.behind.len() - 1];
        let breaks_into = |other: &Run| {
            line.time < other.last && !line.holder.matches(&other.holder) && !other.holder.matches(line.holder)
        };
        let opens = run.first == line.time && line.duration > 0;
        Ok(Added::Late { conflict: opens && self.reaching(line.time).any(|index| breaks_into(&self.behind[index])) })
    }

    /// Lines of one holder in one second count as one, with the longest duration.
    fn repeat(&mut self, index: usize, line: &Line) -> Result<Added, NeedsHistory> {
        let in_order = index + 1 == self.behind.len() && line.time == self.newest && !self.unsettled;
        let run = &mut self.behind[index];
        if run.source == Source::Import && line.time > self.newest {
            // The row's lines reach at least this far, so a release in this second was counted too.
            (run.last, self.newest) = (line.time, line.time);
        }
        if run.source == Source::Import || line.time < run.last || line.due() <= run.due {
            return Ok(Added::Known);
        }
        run.extend(line);
        if in_order {
            Ok(Added::Longer(rule::apply(&mut self.leases, line.holder, line.time, line.due())))
        } else if self.whole {
            self.unsettled = true;
            Ok(Added::LateLonger)
        } else {
            Err(NeedsHistory)
        }
    }

    #[inline]
    fn record(&mut self, line: &Line) {
        self.newest = self.newest.max(line.time);
        let carries_on = self.carries_on(line);
        match self.behind.last_mut().filter(|_| carries_on) {
            Some(before) if before.takes(line) => before.extend(line),
            Some(before) if line.holder.matches(&before.holder) => {
                let first = before.last;
                self.push(Run { first, ..Run::of_line(line) });
            }
            _ => self.push(Run::of_line(line)),
        }
    }

    /// Whether `line` follows the run before it in time, with no break in the reading and no other
    /// run's end between them.
    #[inline]
    fn carries_on(&self, line: &Line) -> bool {
        let Some(before) = self.behind.last() else { return false };
        let between = |other: &Run| other.last > before.first && (before.last..=line.time).contains(&other.last);
        before.is_followed_by(line) && !self.reaching(before.last).skip(1).any(|index| between(&self.behind[index]))
    }

    /// Indexes into `behind`, from the last down to the first run that may reach `time`.
    #[inline]
    fn reaching(&self, time: Time) -> impl Iterator<Item = usize> {
        (0..self.behind.len()).rev().take_while(move |&index| self.reach.get(index + 1).is_none_or(|&end| end >= time))
    }

    /// Moves the gap to just after the last run that begins at or before `time`.
    #[inline]
    fn seek(&mut self, time: Time) {
        while let Some(run) = self.behind.pop_if(|run| run.first > time) {
            self.reach.pop();
            self.ahead.push(run);
        }
        while let Some(run) = self.ahead.pop_if(|run| run.first <= time) {
            self.push(run);
        }
    }

    fn push(&mut self, run: Run) {
        let reach = self.behind.last().zip(self.reach.last()).map_or(Time::MIN, |(run, &reach)| run.last.max(reach));
        self.reach.push(reach);
        self.behind.push(run);
    }

    /// Takes whole leases whose lines are unknown, in any order, into a whole ledger. A later copy
    /// of an earlier import replaces it. The leases are left as they were.
    pub fn adopt(&mut self, leases: &[Lease]) {
        let (mut imported, mut runs): (Vec<_>, Vec<_>) =
            self.take_runs().into_iter().partition(|run| run.source == Source::Import);
        let mut fresh: Vec<Run> = leases.iter().map(Run::of_lease).collect();
        fresh.sort_by_key(|run| run.first);
        imported.retain(|old| {
            let same_start = fresh[fresh.partition_point(|run| run.first < old.first)..].iter();
            !same_start.take_while(|run| run.first == old.first).any(|run| run.is_later_copy_of(old))
        });
        imported.append(&mut fresh);
        imported.sort_by(|a, b| {
            (a.first, a.due).cmp(&(b.first, b.due)).then_with(|| a.holder.fields().cmp(&b.holder.fields()))
        });
        imported.dedup_by(|a, b| (a.first, a.due, &a.holder) == (b.first, b.due, &b.holder));
        // The others were held to their stops. The latest is only known to have begun: a handover may yet cut it.
        let count = imported.len();
        for (index, run) in imported.iter_mut().enumerate() {
            // One that was the latest before, and that the logs have gone on from, may have been cut since.
            let is_overtaken = || runs.iter().any(|logged| logged.last > run.first && logged.first < run.due);
            if index + 1 == count {
                run.last = run.first;
            } else if run.last < run.due && !is_overtaken() {
                run.last = run.due;
            }
        }
        imported.append(&mut runs);
        imported.sort_by_key(|run| run.first);
        self.set_runs(imported);
    }
}
