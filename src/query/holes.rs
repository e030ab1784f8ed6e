//! The holes that a list of leases may be incomplete for.

use super::answer::Hole;
use crate::coverage::{Coverage, Pool, Trust};
use crate::lease::{Ledger, SourceId};
use crate::store::Surroundings;
use crate::time::Span;
use ipnet::IpNet;
use std::collections::BTreeMap;

/// For a pool, and the sender of an address's latest line there, the time in which their holes matter.
#[derive(Default)]
pub(super) struct Stretches(pub BTreeMap<(IpNet, Option<SourceId>), Span>);

impl Stretches {
    pub fn add(&mut self, pool: IpNet, source: Option<SourceId>, span: Span) {
        self.0.entry((pool, source)).and_modify(|all| *all = all.joined(span)).or_insert(span);
    }

    /// All the time, for an address with this ledger.
    pub fn add_address(&mut self, pool: IpNet, ledger: &Ledger) {
        self.add(pool, None, Span::ALL);
        let source = |index: usize| ledger.statements[ledger.events[index].statement].source;
        let mut from = 0;
        for index in (1..=ledger.events.len()).filter(|&at| at == ledger.events.len() || source(at) != source(at - 1)) {
            let to = ledger.events.get(index).map_or(Span::ALL.to, |next| next.time - 1);
            self.add(pool, Some(source(from)), Span { from: ledger.events[from].time.min(to), to });
            from = index;
        }
    }

    pub fn holes(&self, span: Span, around: &Surroundings, trust: &Trust) -> Coverage {
        let (mut holes, none) = (Coverage::default(), Pool::default());
        for (&(pool, source), own) in &self.0 {
            let Some(span) = own.within(span) else { continue };
            let doubts = trust.doubts(around.pools.get(&pool).unwrap_or(&none), source, span);
            doubts.iter().filter_map(|doubt| doubt.hole.span.within(span)).for_each(|hole| holes.add(hole, 0));
        }
        holes
    }
}

impl Hole {
    pub fn all(holes: &Coverage) -> Vec<Hole> {
        holes.spans().iter().copied().map(Hole::of).collect()
    }
}
