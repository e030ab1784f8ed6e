//! An audit under way, and what it has found.

use crate::store::{Damage, Store, Turn, Writer};
use anyhow::Result;

/// How many addresses are fetched at once.
pub(super) const BATCH: usize = 128;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Fault {
    pub key: String,
    pub problem: String,
    pub can_be_repaired: bool,
}

impl Fault {
    pub(super) fn repairable(key: String, problem: impl Into<String>) -> Fault {
        Fault { key, problem: problem.into(), can_be_repaired: true }
    }
}

impl From<Damage> for Fault {
    fn from(damage: Damage) -> Fault {
        Fault { problem: damage.to_string(), key: damage.key, can_be_repaired: false }
    }
}

#[derive(Clone, Copy, Debug, Default)]
pub struct Audited {
    pub addresses: u64,
    pub leases: u64,
    pub repairable: u64,
    pub others: u64,
}

pub(super) struct Audit<'a> {
    pub store: &'a Store,
    /// A dry run, unless it repairs.
    pub writer: Writer,
    pub repairs: bool,
    /// Whether a shard of a Cluster has lost writes.
    pub after_loss: bool,
    pub report: &'a mut dyn FnMut(&Fault) -> Result<()>,
    pub counts: Audited,
}

impl Audit<'_> {
    /// Has `examine` look at suspects in a turn, telling it whether to repair them.
    pub async fn confirm(&mut self, examine: impl AsyncFn(&mut Turn, bool) -> Result<Vec<Fault>>) -> Result<()> {
        let repairs = self.repairs;
        let mut faults = self.writer.take_turn(async |turn| examine(turn, repairs).await).await?;
        // A dry run's turn holds nobody back. What a busy writer makes it see is gone the next time.
        for _ in 0..2 {
            if !repairs && !faults.is_empty() {
                let again = self.writer.take_turn(async |turn| examine(turn, false).await).await?;
                faults.retain(|fault| again.iter().any(|other| other.key == fault.key));
            }
        }
        faults.iter().try_for_each(|fault| self.note(fault))
    }

    pub fn note(&mut self, fault: &Fault) -> Result<()> {
        *(if fault.can_be_repaired { &mut self.counts.repairable } else { &mut self.counts.others }) += 1;
        (self.report)(fault)
    }
}
