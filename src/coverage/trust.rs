//! The holes that an address has: those of the sources that serve its pool.

use super::holes::{Cause, Hole};
use super::pool::Pool;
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
}

/// Some sources, with their holes in the span of time that questions are about.
pub struct Trust {
    sources: HashMap<SourceId, Known>,
    /// What lies before this has been removed.
    kept_from: Option<Time>,
}

impl Trust {
    pub fn new(kept_from: Option<Time>) -> Trust {
        Trust { sources: HashMap::new(), kept_from }
    }

    /// `holes` are [all](Source::all_holes) that matter.
    pub fn add(&mut self, id: SourceId, source: Source, mut holes: Vec<Hole>) {
        holes.sort_by_key(|hole| hole.span);
        let reach = holes.into_iter().scan(Time::MIN, |reach, hole| {
            *reach = hole.span.to.max(*reach);
            Some((hole, *reach))
        });
        self.sources.insert(id, Known { source, holes: reach.collect() });
    }

    pub fn name(&self, id: SourceId) -> Option<&str> {
        self.sources.get(&id).map(|known| &*known.source.name)
    }

    /// The holes that reach into `span`, for an address of `pool` whose latest line came from `own`.
    pub fn doubts(&self, pool: &Pool, own: Option<SourceId>, span: Span) -> Vec<Doubt> {
        let (mut doubts, mut covered) = (Vec::new(), Coverage::default());
        let known = || pool.sources.keys().filter_map(|id| Some((*id, self.sources.get(id)?)));
        for (id, Known { source, holes }) in known() {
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
            // One that turns up beside another, with clients of its own, was serving before its logs begin.
            let is_beside = |first: Time, other: &Source| {
                other.span.is_some_and(|other| other.from < first && first + source.interval < other.to)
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
}
