//! The changes to leases that the feed tells of.

use super::options::Feed;
use crate::lease::{Lease, Resource, Step};
use crate::shown::{ShownBlock, ShownLease, Utc};
use crate::store::Turn;
use crate::time::Time;
use serde::Serialize;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Kind {
    Started,
    Renewed,
    Released,
    Replaced,
    Corrected,
    /// Sent as `corrected`: the lease is no longer one of its own.
    Withdrawn,
}

#[derive(Clone, Debug)]
pub struct Change {
    pub(super) kind: Kind,
    pub(super) time: Time,
    pub(super) lease: Lease,
}

#[derive(Serialize)]
struct Json<T> {
    event: &'static str,
    time: Utc,
    #[serde(flatten)]
    lease: T,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    withdrawn: bool,
}

impl Change {
    pub fn publish(&self, resource: Resource, turn: &mut Turn) -> serde_json::Result<()> {
        let event = match self.kind {
            Kind::Started => "started",
            Kind::Renewed => "renewed",
            Kind::Released => "released",
            Kind::Replaced => "replaced",
            Kind::Corrected | Kind::Withdrawn => "corrected",
        };
        let (time, withdrawn) = (Utc(self.time), self.kind == Kind::Withdrawn);
        let json = match ShownBlock::new(resource, &self.lease) {
            Some(lease) => serde_json::to_string(&Json { event, time, lease, withdrawn }),
            None => {
                serde_json::to_string(&Json { event, time, lease: ShownLease::new(resource, &self.lease), withdrawn })
            }
        };
        match resource.single() {
            Some(_) => turn.publish(event, json?),
            None => turn.publish_range(json?),
        }
        Ok(())
    }
}

impl Change {
    /// What a line in time order did, after which the address has `leases`.
    pub(super) fn of_step(step: Step, time: Time, leases: &[Lease], feed: Feed) -> impl Iterator<Item = Change> {
        let kinds: &[Kind] = match step {
            Step::Insert { cut: true } => &[Kind::Replaced, Kind::Started],
            Step::Insert { cut: false } => &[Kind::Started],
            Step::Release { early: true } => &[Kind::Released],
            Step::Renew if feed == Feed::WithRenewals => &[Kind::Renewed],
            Step::Renew | Step::Release { .. } | Step::Ignore => &[],
        };
        let leases = &leases[leases.len() - kinds.len()..];
        kinds.iter().zip(leases).map(move |(&kind, lease)| Change { kind, time, lease: lease.clone() })
    }
}

/// The changes that take a consumer from one history of an address to another, after news from `time`.
///
/// A consumer knows a lease by its address and start. So a lease whose start moved is withdrawn,
/// and sent again as corrected.
pub fn changes(before: &[Lease], after: &[Lease], time: Time) -> Vec<Change> {
    let gone: Vec<&Lease> = Lease::unlike(before, after).collect();
    let fresh: Vec<&Lease> = Lease::unlike(after, before).collect();
    let kin = |lease: &Lease, others: &[&Lease], is_kin: &dyn Fn(&Lease) -> bool| {
        let from = others.partition_point(|other| other.stop < lease.start);
        let mut around = others[from..].iter().take_while(|other| other.start <= lease.stop);
        around.any(|other| {
            other.holder.public_text() == lease.holder.public_text()
                && !other.holder.differs_from(&lease.holder)
                && is_kin(other)
        })
    };
    let change = |kind, time, lease: &Lease| Change { kind, time, lease: lease.clone() };
    let withdrawn = gone.iter().filter(|old| !kin(old, &fresh, &|new| new.start == old.start));
    let mut changes: Vec<Change> = withdrawn.map(|old| change(Kind::Withdrawn, time, old)).collect();
    changes.extend(fresh.iter().map(|new| match kin(new, &gone, &|_| true) {
        true => change(Kind::Corrected, time, new),
        false => change(Kind::Started, new.start, new),
    }));
    changes
}
