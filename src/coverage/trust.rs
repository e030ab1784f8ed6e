//! The holes that an address has: those of the sources that serve its pool.

use super::holes::{Cause, Hole, MISSING_LINES};
use super::pool::{Pool, SLOT};
use super::source::Source;
use super::spans::Coverage;
use crate::lease::SourceId;
use crate::time::{Span, Time};
use hashbrown::HashMap;

/// A hole, and whose it is.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Doubt {
    pub hole: Hole,
    pub source: Option<SourceId>,
}

struct Known {
    source: Source,
    /// In order of start, each with the latest end so far.
    holes: Vec<(Hole, Time)>,
    /// In order and apart, each with the lines a second that it lacks.
    lulls: Vec<(Span, f64)>,
}

/// Some sources, with their holes in the span of time that questions are about, and for a [`SLOT`] on each side.
pub struct Trust {
    sources: HashMap<SourceId, Known>,
    /// What lies before this has been removed.
    kept_from: Option<Time>,
}

impl Trust {
    pub fn new(kept_from: Option<Time>) -> Trust {
        Trust { sources: HashMap::new(), kept_from }
    }

    /// With its `stored` holes in that span, and the time `until` which it [vouches](Source::vouches_until).
    pub fn add(&mut self, id: SourceId, source: Source, stored: &[Hole], until: Option<Time>) {
        let (mut holes, lulls) = (source.all_holes(stored, until), source.lulls(stored));
        holes.sort_by_key(|hole| hole.span);
        let reach = holes.into_iter().scan(Time::MIN, |reach, hole| {
            *reach = hole.span.to.max(*reach);
            Some((hole, *reach))
        });
        self.sources.insert(id, Known { source, holes: reach.collect(), lulls });
    }

    pub fn name(&self, id: SourceId) -> Option<&str> {
        self.sources.get(&id).map(|known| &*known.source.name)
    }

    /// The usual time between its holders' renewals or updates, if they have any.
    pub fn interval(&self, id: SourceId) -> Option<Time> {
        self.sources.get(&id).map(|known| known.source.habits.interval).filter(|&interval| interval > 0)
    }

    /// The holes that reach into `span`, for an address of `pool` whose latest line came from `own`.
    pub fn doubts(&self, pool: &Pool, own: Option<SourceId>, span: Span) -> Vec<Doubt> {
        let (mut doubts, mut covered, mut all_lulls) = (Vec::new(), Coverage::default(), Vec::new());
        let known = || pool.sources.keys().filter_map(|id| Some((*id, self.sources.get(id)?)));
        for (id, Known { source, holes, lulls }) in known() {
            let matters = |time| own == Some(id) || pool.depends_on(id, time);
            let mut vouched = pool.served_by(id, span);
            vouched.remove(Span { to: source.span.map_or(Span::ALL.to, |span| span.from - 1), ..Span::ALL });
            let reaching =
                holes[holes.partition_point(|&(_, reach)| reach < span.from)..].iter().map(|&(hole, _)| hole);
            for hole in reaching.take_while(|hole| hole.span.from <= span.to).filter(|hole| hole.span.overlaps(span)) {
                vouched.remove(hole.span);
                if hole.cause != Cause::Away && matters(hole.span.from) {
                    doubts.push(Doubt { hole, source: Some(id) });
                }
            }
            covered.add_all(&vouched);
            let lulls = lulls[lulls.partition_point(|(lull, _)| lull.to < span.from)..].iter();
            let lulls = lulls.take_while(|(lull, _)| lull.from <= span.to).filter(|(lull, _)| matters(lull.from));
            all_lulls.extend(lulls.map(|&(lull, rate)| (lull, rate, id)));
            // One that turns up beside another, with clients of its own, was serving before its logs begin.
            let is_beside = |first: Time, other: &Source| {
                other.span.is_some_and(|other| other.from < first && first + source.habits.interval < other.to)
            };
            if let Some(first) = source.span.map(|span| span.from).filter(|&first| span.from < first)
                && !source.took_over
                && pool.depends_on(id, first)
                && known().any(|(_, other)| is_beside(first - source.lead(), &other.source))
            {
                let before = source.retired.holes(Span { to: first - source.lead() - 1, ..Span::ALL });
                let before = before.into_iter().filter(|before| before.overlaps(span));
                doubts.extend(before.map(|span| Doubt { hole: Hole { span, cause: Cause::NoLogs }, source: Some(id) }));
            }
        }
        doubts.extend(shared_silences(all_lulls).into_iter().filter(|doubt| doubt.hole.span.overlaps(span)));
        doubts.extend(self.lapses(pool, span));
        covered.add_all(&doubts.iter().map(|doubt| doubt.hole.span).collect());
        let unlogged = covered.holes(span).into_iter().map(|span| Hole { span, cause: Cause::NoLogs });
        doubts.extend(unlogged.map(|hole| Doubt { hole, source: None }));
        // A table that has every lease fills any hole, but puts no clock right.
        let unfilled = |doubt: Doubt| match doubt.hole.cause {
            Cause::Clock => vec![doubt],
            cause => {
                let rests = pool.imports.holes(doubt.hole.span).into_iter().filter(|rest| rest.overlaps(span));
                rests.map(|span| Doubt { hole: Hole { span, cause }, ..doubt }).collect()
            }
        };
        let past = self.kept_from.filter(|&kept| span.from < kept).map(|kept| Span { to: kept - 1, ..Span::ALL });
        let past = past.map(|span| Doubt { hole: Hole { span, cause: Cause::Retention }, source: None });
        doubts.into_iter().flat_map(unfilled).chain(past).collect()
    }

    /// Where the pool had no lines though its source logged on. They may have stopped at any time in the slot before,
    /// and likewise have come back.
    fn lapses(&self, pool: &Pool, span: Span) -> impl Iterator<Item = Doubt> {
        let near = span.widened(SLOT);
        let lapses = pool.lapses(near, |id| self.sources.get(&id).map(|known| &known.source));
        lapses.into_iter().filter_map(move |(id, empty)| {
            let (Known { source, holes, .. }, near) = (&self.sources[&id], empty.within(near)?);
            let explained = Coverage::from_iter(holes.iter().map(|(hole, _)| hole.span).filter(|it| it.overlaps(near)));
            let hole = Hole { span: empty.widened(SLOT).within(source.span?)?, cause: Cause::Loss };
            (!explained.covers(near) && hole.span.overlaps(span)).then_some(Doubt { hole, source: Some(id) })
        })
    }
}

/// Where the lulls of several sources meet, and together lack as many lines as a hole does.
fn shared_silences(mut lulls: Vec<(Span, f64, SourceId)>) -> Vec<Doubt> {
    lulls.sort_by_key(|&(span, ..)| span);
    let mut doubts = Vec::new();
    for (index, &(mut span, mut rate, id)) in lulls.iter().enumerate() {
        for &(other, more, _) in &lulls[index + 1..] {
            let Some(shared) = span.within(other) else { break };
            (span, rate) = (shared, rate + more);
            if rate * (span.to - span.from + 1) as f64 >= MISSING_LINES {
                doubts.push(Doubt { hole: Hole { span, cause: Cause::Silence }, source: Some(id) });
                break;
            }
        }
    }
    doubts
}
