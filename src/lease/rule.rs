//! The lease rule: fetch latest, then update it, or expire it and insert a new lease.

use super::event::FOREVER;
use super::holder::Holder;
use crate::time::{Span, Time};

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Lease {
    pub holder: Holder,
    pub start: Time,
    pub stop: Time,
    /// The time of its last line. A lease that was imported, or that another indexer wrote, has none.
    pub last_seen: Option<Time>,
}

impl Lease {
    pub fn span(&self) -> Span {
        Span { from: self.start, to: self.stop }
    }

    /// Whether nothing has ended it, and it has no end of its own.
    pub fn is_open(&self) -> bool {
        self.stop - self.start >= Time::from(FOREVER)
    }

    /// Whether its last word was its holder's release.
    pub fn was_released(&self) -> bool {
        self.last_seen == Some(self.stop)
    }

    /// Whether the two are stored as the same record, which leaves out `last_seen` and the private fields.
    pub fn same_record(&self, other: &Lease) -> bool {
        (self.start, self.stop) == (other.start, other.stop)
            && (self.holder == other.holder || self.holder.public_text() == other.holder.public_text())
    }

    /// Those of `leases` that have no record of their own in `others`. Both are in order of start.
    pub fn lacking<'a>(leases: &'a [Lease], others: &'a [Lease]) -> impl Iterator<Item = &'a Lease> {
        Lease::without_twin(leases, others, Lease::same_record)
    }

    /// The same, where another user, client id or inside address also makes another lease.
    pub fn unlike<'a>(leases: &'a [Lease], others: &'a [Lease]) -> impl Iterator<Item = &'a Lease> {
        Lease::without_twin(leases, others, |a, b| a.same_record(b) && !a.holder.differs_from(&b.holder))
    }

    fn without_twin<'a>(
        leases: &'a [Lease],
        others: &'a [Lease],
        are_twins: impl Fn(&Lease, &Lease) -> bool,
    ) -> impl Iterator<Item = &'a Lease> {
        let mut taken = vec![false; others.len()];
        leases.iter().filter(move |lease| {
            let from = others.partition_point(|other| other.start < lease.start);
            let mut same_start = (from..others.len()).take_while(|&index| others[index].start == lease.start);
            let twin = same_start.find(|&index| !taken[index] && are_twins(&others[index], lease));
            twin.map(|index| taken[index] = true).is_none()
        })
    }

    /// Whether a line of `holder` at `time` updates this lease.
    #[inline]
    pub fn is_renewed_by(&self, holder: &Holder, time: Time) -> bool {
        time <= self.stop && holder.matches(&self.holder)
    }
}

/// What the rule did with a line.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Step {
    /// The latest lease got a new stop.
    Renew,
    /// The latest lease's holder gave it up. `early` is set where that ended it before its time.
    Release { early: bool },
    /// A lease was inserted. `cut` is set where the one before it had to be cut short for it.
    Insert { cut: bool },
    /// A release of something that its sender does not hold.
    Ignore,
}

/// Applies a line that gives `holder` the address at `time`. `leases` ends in the latest.
#[inline]
pub(super) fn apply(leases: &mut Vec<Lease>, holder: &Holder, time: Time, duration: u32) -> Step {
    let stop = time + Time::from(duration);
    match fetch_latest(leases) {
        Some(latest) if latest.is_renewed_by(holder, time) => update(latest, holder, time, stop),
        _ if duration == 0 => Step::Ignore,
        _ => insert(leases, Lease { holder: holder.clone(), start: time, stop, last_seen: Some(time) }),
    }
}

#[inline]
pub(super) fn fetch_latest(leases: &mut [Lease]) -> Option<&mut Lease> {
    leases.last_mut()
}

#[inline]
pub(super) fn update(latest: &mut Lease, holder: &Holder, time: Time, stop: Time) -> Step {
    let before = latest.stop;
    if latest.holder != *holder {
        latest.holder.complete_from(holder);
    }
    // Within one second the order of lines is chance, so none of them shortens the lease.
    latest.stop = if latest.last_seen.unwrap_or(latest.start) == time { stop.max(before) } else { stop };
    latest.last_seen = Some(time);
    if stop > time { Step::Renew } else { Step::Release { early: latest.stop < before } }
}

/// Ends the latest lease at `time`, even against a grant of that second.
pub(super) fn end(latest: &mut Lease, time: Time) -> Step {
    Step::Release { early: expire_latest(latest, time) }
}

pub(super) fn insert(leases: &mut Vec<Lease>, lease: Lease) -> Step {
    let cut = fetch_latest(leases).is_some_and(|latest| expire_latest(latest, lease.start));
    leases.push(lease);
    Step::Insert { cut }
}

/// Says whether the lease had to be cut.
fn expire_latest(latest: &mut Lease, time: Time) -> bool {
    let cut = latest.stop > time;
    latest.stop = latest.stop.min(time);
    cut
}
