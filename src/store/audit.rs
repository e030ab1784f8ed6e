//! Checking the keys against each other, and rebuilding those that follow from others.
//!
//! A walk without any turn finds suspects. Writers may be busy meanwhile, so each suspect is then
//! looked at again, and repaired, in a turn.

mod addresses;
mod circuits;
mod findings;
pub mod footprint;
mod last_copies;
mod macs;

pub use findings::{Audited, Fault};

use super::{Queues, Store, Turn, Writer};
use crate::database::Losses;
use crate::time::Time;
use anyhow::Result;
use findings::Audit;

/// Checks every lease's keys, and tells `report` of each fault. With `repairs`, a fault that can be
/// repaired has been by then. A damaged key is never overwritten. What a shard of a Cluster has lost becomes
/// a hole.
pub async fn audit(
    store: &Store,
    repairs: bool,
    silence: Time,
    report: &mut dyn FnMut(&Fault) -> Result<()>,
) -> Result<Audited> {
    let writer = match repairs {
        true => Writer::connect(store.endpoint()).await?,
        false => Writer::dry_run(Some(store.clone()), Box::new(std::io::sink())).await?,
    };
    let after_loss = store.loss_warning().await?.is_some();
    let mut audit = Audit { store, writer, repairs, after_loss, report, counts: Audited::default() };
    let losses = if repairs { audit.writer.session.begin_repair().await? } else { Losses::default() };
    let (addresses, expected) = audit.addresses().await?;
    audit.circuits(&addresses, expected).await?;
    if repairs {
        // What the repairs have queued. Outside readers of `hcn:` do not know its queue of removals.
        audit.writer.file_macs(Queues::Long).await?;
    }
    if repairs && audit.counts.others == 0 {
        let finish = async |turn: &mut Turn| turn.state().await.map(|_| turn.set_macs_indexed());
        audit.writer.take_turn(finish).await?;
        if let Some(since) = losses.since() {
            audit.writer.doubt_commits(store, since, silence).await?;
        }
        audit.writer.session.end_repair(losses).await?;
    }
    audit.counts.others += audit.writer.report_damage();
    Ok(audit.counts)
}
