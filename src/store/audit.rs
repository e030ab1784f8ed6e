//! Checking the keys against each other, and rebuilding those that follow from others.
//!
//! A walk without any turn finds suspects. Writers may be busy meanwhile, so each suspect is then
//! looked at again, and repaired, in a turn.

mod addresses;
mod circuits;
pub mod footprint;
mod last_copies;
mod macs;

use super::{Damage, Scan, Store, Turn, Writer, keys};
use anyhow::Result;
use std::net::IpAddr;

/// How many addresses are fetched at once.
const BATCH: usize = 128;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Fault {
    pub key: String,
    pub problem: String,
    pub can_be_repaired: bool,
}

impl Fault {
    fn repairable(key: String, problem: impl Into<String>) -> Fault {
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

struct Audit<'a> {
    store: &'a Store,
    /// A dry run, unless it repairs.
    writer: Writer,
    repairs: bool,
    /// Whether a shard of a Cluster has lost writes.
    after_loss: bool,
    report: &'a mut dyn FnMut(&Fault) -> Result<()>,
    counts: Audited,
}

/// Checks every lease's keys, and tells `report` of each fault. With `repairs`, a fault that can be
/// repaired has been by then. A damaged key is never overwritten.
pub async fn audit(store: &Store, repairs: bool, report: &mut dyn FnMut(&Fault) -> Result<()>) -> Result<Audited> {
    let writer = match repairs {
        true => Writer::connect(store.endpoint()).await?,
        false => Writer::dry_run(Some(store.clone()), Box::new(std::io::sink())).await?,
    };
    let after_loss = store.loss_warning().await?.is_some();
    let mut audit = Audit { store, writer, repairs, after_loss, report, counts: Audited::default() };
    if repairs {
        audit.writer.begin_repair().await?;
    }
    let (addresses, expected) = audit.addresses().await?;
    audit.circuits(&addresses, expected).await?;
    if repairs && audit.counts.others == 0 {
        let finish = async |turn: &mut Turn| turn.covered().await.map(|_| turn.set_macs_indexed());
        audit.writer.take_turn(finish).await?;
        audit.writer.end_repair().await?;
    }
    audit.counts.others += audit.writer.report_damage();
    Ok(audit.counts)
}

impl Audit<'_> {
    /// Has `examine` look at suspects in a turn, telling it whether to repair them.
    async fn confirm(&mut self, examine: impl AsyncFn(&mut Turn, bool) -> Result<Vec<Fault>>) -> Result<()> {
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

    fn note(&mut self, fault: &Fault) -> Result<()> {
        *(if fault.can_be_repaired { &mut self.counts.repairable } else { &mut self.counts.others }) += 1;
        (self.report)(fault)
    }
}

impl Store {
    /// For each of [`kinds`](Scan::of), what follows it in the names of all its keys, in order.
    async fn names_of<const N: usize>(&self, kinds: [&'static str; N]) -> Result<[Vec<String>; N]> {
        let (mut scan, mut names) = (Scan::of(&kinds), kinds.map(|_| Vec::new()));
        while let Some(found) = self.scan_names(&mut scan).await? {
            for (kind, name) in found {
                names[kinds.iter().position(|&other| other == kind).unwrap_or_default()].push(name);
            }
        }
        Ok(names.map(in_order))
    }

    /// Every address that has a lease, in order. Another indexer may have left one with only a history.
    pub async fn leased_addresses(&self) -> Result<Vec<IpAddr>> {
        let names = self.names_of([keys::LATEST, keys::HISTORY]).await?;
        Ok(in_order(names.iter().flatten().filter_map(|name| name.parse().ok()).collect()))
    }
}

fn in_order<T: Ord>(mut items: Vec<T>) -> Vec<T> {
    items.sort_unstable();
    items.dedup();
    items
}
