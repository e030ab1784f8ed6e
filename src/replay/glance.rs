//! A look at an archive's first and last events, before any is indexed.

use crate::coverage::pool_of;
use crate::lease::{Resource, SourceId, Statement};
use crate::source::{self, Progress, Seen};
use crate::time::{Span, Time};
use std::collections::VecDeque;
use std::io::Read;

/// So many events are kept of each end.
const KEPT: usize = 32;

pub(super) struct Probe {
    pub address: Resource,
    pub time: Time,
    pub said: Statement,
    /// Whether it was dated in the system's zone, for want of another.
    pub is_zone_guessed: bool,
}

/// In the order of the file.
pub(super) struct Glance(pub Vec<Probe>);

impl Glance {
    pub fn at(text: impl Read, progress: Progress) -> Glance {
        let (zones, mut is_zone_guessed) = (progress.dater.zones.clone(), false);
        let (mut first, mut last) = (Vec::new(), VecDeque::new());
        // The replay itself reports a damaged file.
        let _ = source::inspect(text, progress, |seen| match seen {
            Seen::Stamp(stamped) => is_zone_guessed = !stamped.has_offset && zones.is_guess_for(stamped.host),
            Seen::Event(address, time, said) => {
                last.push_back(Probe { address, time, said, is_zone_guessed });
                first.extend((last.len() > KEPT).then(|| last.pop_front()).flatten().filter(|_| first.len() < KEPT));
            }
            Seen::Untimed(..) | Seen::Rejection(_) => {}
        });
        Glance(first.into_iter().chain(last).collect())
    }

    pub fn span(&self) -> Option<Span> {
        Some(Span { from: self.0.first()?.time, to: self.0.last()?.time })
    }

    /// Whether one source serves one pool in both.
    pub fn shares_a_pool_with(&self, other: &Glance) -> bool {
        let served = |probe: &Probe| Some((probe.said.source, pool_of(probe.address.net()?.addr())));
        let own = Vec::from_iter(self.0.iter().filter_map(served));
        other.0.iter().filter_map(served).any(|served| own.contains(&served))
    }

    pub fn shares_a_source_with(&self, other: &Glance) -> bool {
        let has = |source: SourceId| other.0.iter().any(|probe| probe.said.source == source);
        self.0.iter().any(|probe| has(probe.said.source))
    }
}
