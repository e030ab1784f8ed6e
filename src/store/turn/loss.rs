//! Noticing that a shard of a Cluster has lost writes, and keeping count of what is then left to do.
//!
//! A journal ends by recording the stamp that it left in each slot. A slot with another stamp shows a
//! loss: on its own shard if it is older, and on the shard with the record if it is newer.

use super::journal::STEPS;
use super::{Alone, Turn, Way};
use crate::store::command::{Read, Write};
use crate::store::connection::Store;
use crate::store::connection::cluster::{Cluster, SLOTS};
use crate::store::{Writer, keys};
use anyhow::Result;
use redis::Cmd;
use std::sync::Arc;
use std::time::{Duration, Instant};

/// The members of [`keys::LOSS`].
const REPAIR: &str = "repair";
const REPAIRING: &str = "repairing";
const REPLAY: &str = "replay";

pub(super) const NEEDS_BOTH: &str = "A shard of the Redis Cluster has lost writes, so answers may be wrong. \
    Run `leasedex verify --repair`, and then replay the logs from before the loss on";
const NEEDS_REPLAY: &str = "A shard of the Redis Cluster has lost writes, so answers may be wrong. \
    The keys have been repaired: now replay the logs from before the loss on";

/// A restart or a failover ends the connection. Time is for any other kind of loss.
const AUDIT_LASTS: Duration = Duration::from_secs(10);

/// The last look at every slot's stamp.
pub(super) struct Audit {
    at: Instant,
    found_loss: bool,
}

pub(super) fn note() -> Cmd {
    redis::cmd("SADD").arg(keys::LOSS).arg(REPAIR).arg(REPLAY).clone()
}

impl Cluster {
    async fn all_stamps(&self) -> Result<Vec<u64>> {
        self.stamps(&Vec::from_iter(0..SLOTS)).await
    }

    async fn all_expected(&self) -> Result<Vec<u64>> {
        let table = self.read(&[&Read::Get(keys::EXPECTED_STAMPS.into())]).await?.remove(0);
        let mut table = table.bytes().unwrap_or_default();
        table.resize(usize::from(SLOTS) * size_of::<u64>(), 0);
        Ok(table.as_chunks().0.iter().copied().map(u64::from_be_bytes).collect())
    }

    /// Writers may be at work, so a stamp can be anything from what was expected before to what is after.
    async fn has_odd_stamp(&self) -> Result<bool> {
        let before = self.all_expected().await?;
        let stamps = self.all_stamps().await?;
        let begun = self.stamp_of(keys::BEGUN).await?;
        let after = self.all_expected().await?;
        let is_under_way = |stamp: u64| stamp <= begun && begun - stamp < STEPS;
        let mut slots = stamps.into_iter().zip(before.into_iter().zip(after));
        Ok(slots.any(|(stamp, (before, after))| stamp < before || (stamp > after && !is_under_way(stamp))))
    }

    async fn chores(&self) -> Result<Vec<String>> {
        Ok(self.read(&[&Read::Set(keys::LOSS.into())]).await?.remove(0).list().unwrap_or_default())
    }
}

impl Store {
    /// What every answer must say after a shard of a Cluster has lost writes. Ask after reading the answer.
    pub async fn loss_warning(&self) -> Result<Option<&'static str>> {
        let Some(cluster) = self.cluster() else { return Ok(None) };
        // This fails if a master has restarted or been replaced, also one that had no part in the answer.
        cluster.stamps(&cluster.layout().await.a_slot_of_each_master()).await?;
        let mut audit = cluster.memory.audit.lock().await;
        if audit.as_ref().is_none_or(|audit| audit.at.elapsed() > AUDIT_LASTS) {
            *audit = Some(Audit { found_loss: cluster.has_odd_stamp().await?, at: Instant::now() });
        }
        let found_loss = audit.as_ref().is_some_and(|audit| audit.found_loss);
        drop(audit);
        // After the audit, because a writer notes a loss before it overwrites the stamp.
        Ok(match &cluster.chores().await?[..] {
            [] if !found_loss => None,
            [only] if only == REPLAY && !found_loss => Some(NEEDS_REPLAY),
            _ => Some(NEEDS_BOTH),
        })
    }

    /// Logs that warning, after a fresh look, and says whether there is one.
    pub async fn warn_of_loss(&self) -> Result<bool> {
        if let Some(cluster) = self.cluster() {
            *cluster.memory.audit.lock().await = None;
        }
        Ok(self.loss_warning().await?.inspect(|warning| tracing::warn!("{warning}")).is_some())
    }
}

impl Writer {
    fn cluster(&self) -> Option<Arc<Cluster>> {
        self.store().filter(|_| !self.is_dry_run())?.cluster().cloned()
    }

    /// Takes the shards as they are now, so that a further loss during the repair calls for another.
    pub async fn begin_repair(&mut self) -> Result<()> {
        let Some(cluster) = self.cluster() else { return Ok(()) };
        if cluster.has_odd_stamp().await? || !cluster.chores().await?.is_empty() {
            loop {
                let mut alone = Alone::new(self, true);
                let opening = alone.open(&cluster).await?;
                let stamps = cluster.all_stamps().await?;
                if let Some(newest) = stamps.iter().max() {
                    opening.number = opening.number.max(newest + STEPS);
                }
                let mut turn = Turn::new(Way::Alone(alone));
                let table = stamps.into_iter().flat_map(u64::to_be_bytes).collect();
                turn.write(Write::Set(keys::EXPECTED_STAMPS.into(), table));
                turn.write(Write::SetAdd(keys::LOSS.into(), REPAIRING.into()));
                turn.write(Write::SetAdd(keys::LOSS.into(), REPLAY.into()));
                turn.write(Write::SetRemove(keys::LOSS.into(), REPAIR.into()));
                if turn.commit().await? {
                    break;
                }
            }
        }
        Ok(())
    }

    pub async fn end_repair(&mut self) -> Result<()> {
        self.strike_off(REPAIRING).await
    }

    /// Whether a repair is over, so that a replay which starts now can end the warning.
    pub async fn awaits_replay(&self) -> Result<bool> {
        let Some(cluster) = self.cluster() else { return Ok(false) };
        Ok(cluster.chores().await? == [REPLAY])
    }

    pub async fn end_replay(&mut self) -> Result<()> {
        if self.awaits_replay().await? { self.strike_off(REPLAY).await } else { Ok(()) }
    }

    async fn strike_off(&self, chore: &str) -> Result<()> {
        if let Some(cluster) = self.cluster() {
            cluster.send(redis::pipe().cmd("SREM").arg(keys::LOSS).arg(chore)).await?;
        }
        Ok(())
    }
}
