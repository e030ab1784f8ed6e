//! One address's leases with the runs behind them.

use crate::lease::{Holder, Lease, Run, derive};
use crate::store::Stored;
use crate::time::{Span, Time};
use std::net::IpAddr;
use std::ops::Range;

pub(super) struct History {
    pub address: IpAddr,
    /// As the public keys have them, with `last_seen` from the runs.
    pub leases: Vec<Lease>,
    /// In order of `first`.
    pub runs: Vec<Run>,
    /// For each run, the holder that it spoke for.
    holders: Vec<Holder>,
    /// The longest duration of any line.
    pub lease_time: Time,
    lease_bounds: Bounds,
    run_bounds: Bounds,
}

impl History {
    pub fn of(stored: Stored) -> History {
        let address = stored.address;
        let (mut leases, runs) = stored.into_leases_and_runs();
        let derived = derive(&runs);
        for lease in &mut leases {
            let from = derived.leases.partition_point(|other| other.start < lease.start);
            let mut same_start = derived.leases[from..].iter().take_while(|other| other.start == lease.start);
            lease.last_seen = same_start.find(|other| other.same_record(lease)).and_then(|twin| twin.last_seen);
        }
        History {
            address,
            lease_time: runs.iter().map(|run| Time::from(run.longest)).max().unwrap_or(0),
            lease_bounds: Bounds::of(leases.iter().map(Lease::span)),
            run_bounds: Bounds::of(runs.iter().map(extent)),
            leases,
            runs,
            holders: derived.holders,
        }
    }

    pub fn within(&self, span: Span) -> impl Iterator<Item = &Lease> {
        self.leases[self.lease_bounds.around(span)].iter().filter(move |lease| lease.span().overlaps(span))
    }

    /// Each run that reaches into `span`, with the holder that it spoke for.
    pub fn claims(&self, span: Span) -> impl Iterator<Item = (&Run, &Holder)> {
        let claims = self.run_bounds.around(span).map(|index| (&self.runs[index], &self.holders[index]));
        claims.filter(move |(run, _)| extent(run).overlaps(span))
    }
}

fn extent(run: &Run) -> Span {
    Span { from: run.first, to: run.due.max(run.last) }
}

/// Spares each of many questions a walk through a long history. For each place in a list of spans,
/// it has the earliest start from there on, and the latest end up to there.
struct Bounds(Vec<Span>);

impl Bounds {
    fn of(spans: impl Iterator<Item = Span>) -> Bounds {
        let mut bounds: Vec<Span> = spans.collect();
        (1..bounds.len()).for_each(|place| bounds[place].to = bounds[place].to.max(bounds[place - 1].to));
        (1..bounds.len())
            .rev()
            .for_each(|place| bounds[place - 1].from = bounds[place - 1].from.min(bounds[place].from));
        Bounds(bounds)
    }

    /// No span outside these places overlaps `span`.
    fn around(&self, span: Span) -> Range<usize> {
        let end = self.0.partition_point(|bound| bound.from <= span.to);
        self.0[..end].partition_point(|bound| bound.to < span.from)..end
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn bounds_hide_no_span_in_any_order() {
        let mut rng = fastrand::Rng::with_seed(1);
        let mut random = || Span::at(rng.i64(0..60)).widened(rng.i64(0..5));
        for count in (0..500).map(|round| round % 9) {
            let (spans, asked) = (Vec::from_iter((0..count).map(|_| random())), random());
            let overlapping = |spans: &[Span]| spans.iter().filter(|span| span.overlaps(asked)).count();
            assert_eq!(overlapping(&spans[Bounds::of(spans.iter().copied()).around(asked)]), overlapping(&spans));
        }
    }
}
