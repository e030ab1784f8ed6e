//! Adding up counts in memory, as coarsely as the kept samples allow.

use crate::lease::{Moment, Observer, Outcome, SourceId, Step};
use crate::store::{CounterSettings, Counts, Tally};
use crate::time::{Span, Time};
use hashbrown::HashMap;

const SIGNPOSTS: Time = 4096;

/// What has been committed. A late line can take back what an earlier one was counted as.
#[derive(Clone, Copy, Debug, Default)]
pub struct Totals {
    pub indexed: u64,
    pub known: u64,
    /// Lines of an address with a damaged key.
    pub skipped: u64,
    pub started: i64,
    pub ended: i64,
    pub conflicts: i64,
    pub damaged_keys: u64,
}

impl Totals {
    pub(super) fn add(&mut self, other: Totals) {
        self.indexed += other.indexed;
        self.known += other.known;
        self.skipped += other.skipped;
        self.started += other.started;
        self.ended += other.ended;
        self.conflicts += other.conflicts;
    }
}

/// A span, cut into stretches that no kept sample divides.
pub struct Cells {
    newest: Option<Time>,
    starts: Vec<Time>,
    end: Time,
    /// The cell of every 2 to the power of `shift` seconds from the first start. A search for each line is slow.
    signposts: Vec<u32>,
    shift: u32,
    is_off: bool,
}

impl Cells {
    /// Most of what is counted should lie in `span`. `newest` is the newest line.
    pub fn new(settings: &CounterSettings, span: Span, newest: Option<Time>) -> Self {
        let reference = CounterSettings::reference(newest);
        let span = Span { from: span.from.max(0), to: span.to.min(reference) };
        let (starts, shift) = (settings.cells(span, reference), ((span.to - span.from) / SIGNPOSTS).max(1).ilog2());
        let cell = |time| starts.partition_point(|&start| start <= time) as u32 - 1;
        let signposts = (span.from..=span.to).step_by(1 << shift).map(cell).collect();
        Cells { newest, starts, end: span.to, signposts, shift, is_off: settings.samples == 0 }
    }

    #[inline]
    fn of(&self, time: Time) -> Option<usize> {
        let since = (self.starts[0]..=self.end).contains(&time).then(|| time - self.starts[0])?;
        let near = self.signposts[(since >> self.shift) as usize] as usize;
        Some(near + self.starts[near + 1..].iter().take_while(|&&start| start <= time).count())
    }
}

/// The counts of one turn.
pub struct Counter<'a> {
    cells: &'a Cells,
    /// For each source, by cell.
    within: Vec<(SourceId, Vec<Counts>)>,
    outside: HashMap<(SourceId, Time), Counts>,
    /// The index of the source that was counted last, which the next count mostly shares.
    last: usize,
    pub totals: Totals,
}

impl<'a> Counter<'a> {
    pub fn new(cells: &'a Cells) -> Self {
        Counter { cells, within: Vec::new(), outside: HashMap::new(), last: 0, totals: Totals::default() }
    }

    #[inline(always)]
    fn counts(&mut self, source: SourceId, time: Time) -> &mut Counts {
        let (starts, row) = (&self.cells.starts, &mut self.last);
        let Some(cell) = self.cells.of(time) else { return self.outside.entry((source, time)).or_default() };
        if self.within.get(*row).is_none_or(|(last, _)| *last != source) {
            *row = self.within.iter().position(|(other, _)| *other == source).unwrap_or_else(|| {
                self.within.push((source, vec![Counts::default(); starts.len()]));
                self.within.len() - 1
            });
        }
        &mut self.within[*row].1[cell]
    }

    /// The lines of a source that `name` does not know count for no host.
    pub fn tally<'b>(&self, name: impl Fn(SourceId) -> Option<&'b str>) -> Tally {
        let mut sources: HashMap<SourceId, Vec<(Time, Counts)>> = HashMap::new();
        let is_used = |(_, counts): &(Time, Counts)| *counts != Counts::default() && !self.cells.is_off;
        for (source, counts) in &self.within {
            let cells = self.cells.starts.iter().copied().zip(counts.iter().copied());
            sources.insert(*source, cells.filter(is_used).collect());
        }
        for (&(source, time), &counts) in &self.outside {
            sources.entry(source).or_default().extend(Some((time, counts)).filter(is_used));
        }
        let named = sources.into_iter().map(|(source, cells)| (name(source).unwrap_or_default().to_owned(), cells));
        let mut hosts = Vec::from_iter(named.filter(|(_, cells)| !cells.is_empty()));
        // So that a dry run prints the same thing twice.
        hosts.iter_mut().for_each(|(_, cells)| cells.sort_unstable());
        hosts.sort_unstable();
        Tally { newest: self.cells.newest, hosts }
    }
}

impl Observer for Counter<'_> {
    #[inline(always)]
    fn count(&mut self, moment: Moment, outcome: Outcome, sign: i32) {
        // An imported rule is no line.
        if moment.said().all(|said| said.source == SourceId::IMPORT) {
            return;
        }
        let ([event], Step::Renew) = (moment.events, outcome.step) else {
            return self.count_any(moment, outcome, sign);
        };
        let [lines, _, renewed, ..] = self.counts(moment.statements[event.statement].source, event.time);
        (*lines, *renewed) = (*lines + sign, *renewed + sign);
    }
}

impl Counter<'_> {
    #[inline(never)]
    fn count_any(&mut self, moment: Moment, Outcome { step, ends, is_conflict, .. }: Outcome, sign: i32) {
        let mut lines = moment.said().filter(|said| said.action.duration().is_some());
        let Some(first) = lines.next() else { return self.totals.ended += i64::from(sign) * i64::from(ends) };
        lines.for_each(|other| self.counts(other.source, moment.time())[0] += sign);
        let [lines, started, renewed, released, handovers, conflicts, _] = self.counts(first.source, moment.time());
        *lines += sign;
        match step {
            Step::Renew => return *renewed += sign,
            Step::Release { .. } => *released += sign,
            Step::Insert { cut } => {
                (*started, *handovers) = (*started + sign, *handovers + sign * i32::from(cut));
                *conflicts += sign * i32::from(is_conflict);
                self.totals.started += i64::from(sign);
            }
            Step::Ignore => {}
        }
        self.totals.ended += i64::from(sign) * i64::from(ends);
        self.totals.conflicts += i64::from(sign) * i64::from(is_conflict);
    }
}
