//! Noticing that a shard of a Cluster has lost writes, and keeping count of what is then left to do.
//!
//! A journal ends by recording the stamp that it left in each slot. A slot with another stamp shows a
//! loss: on its own shard if it is older, and on the shard with the record if it is newer.

use super::cluster::SLOTS;
use super::command::{Read, Write};
use super::schema::Schema;
use super::shards::{STEPS, Shards};
use anyhow::Result;
use redis::Cmd;
use std::time::{Duration, Instant};
use tokio::sync::Mutex;

/// The members of [`Schema::loss`].
const REPAIR: &str = "repair";
const REPAIRING: &str = "repairing";
const REPLAY: &str = "replay";

pub(super) const NEEDS_BOTH: &str = "A shard of the Redis Cluster has lost writes, so answers may be wrong. \
    Run `leasedex verify --repair`, and then replay the logs from before the loss on";
const NEEDS_REPLAY: &str = "A shard of the Redis Cluster has lost writes, so answers may be wrong. \
    The keys have been repaired: now replay the logs from before the loss on";

/// A restart or a failover ends the connection. Time is for any other kind of loss.
const LOOK_LASTS: Duration = Duration::from_secs(10);

/// The last look at every slot's stamp.
#[derive(Default)]
pub(super) struct LastLook(Mutex<Option<Look>>);

struct Look {
    at: Instant,
    found_loss: bool,
}

pub(super) fn note(schema: &Schema) -> Cmd {
    redis::cmd("SADD").arg(schema.loss).arg(REPAIR).arg(REPLAY).clone()
}

impl Shards {
    async fn all_stamps(&self) -> Result<Vec<u64>> {
        self.stamps(&Vec::from_iter(0..SLOTS)).await
    }

    async fn all_expected(&self) -> Result<Vec<u64>> {
        let table = self.read(&[&Read::Get(self.schema.expected_stamps.into())]).await?.remove(0);
        let mut table = table.bytes().unwrap_or_default();
        table.resize(usize::from(SLOTS) * size_of::<u64>(), 0);
        Ok(table.as_chunks().0.iter().copied().map(u64::from_be_bytes).collect())
    }

    /// Writers may be at work, so a stamp can be anything from what was expected before to what is after.
    async fn has_odd_stamp(&self) -> Result<bool> {
        let before = self.all_expected().await?;
        let stamps = self.all_stamps().await?;
        let begun = self.stamp_of(self.schema.begun).await?;
        let after = self.all_expected().await?;
        let is_under_way = |stamp: u64| stamp <= begun && begun - stamp < STEPS;
        let mut slots = stamps.into_iter().zip(before.into_iter().zip(after));
        Ok(slots.any(|(stamp, (before, after))| stamp < before || (stamp > after && !is_under_way(stamp))))
    }

    async fn chores(&self) -> Result<Vec<String>> {
        Ok(self.read(&[&Read::Set(self.schema.loss.into())]).await?.remove(0).list().unwrap_or_default())
    }

    pub async fn has_loss(&self) -> Result<bool> {
        Ok(self.has_odd_stamp().await? || !self.chores().await?.is_empty())
    }

    /// The writes that take the stamps as they are now for right, and the least number for their journal.
    pub async fn accept_stamps(&self) -> Result<(Vec<Write>, u64)> {
        let (stamps, loss) = (self.all_stamps().await?, self.schema.loss);
        let least_number = stamps.iter().max().map_or(0, |newest| newest + STEPS);
        let writes = vec![
            Write::Set(self.schema.expected_stamps.into(), stamps.into_iter().flat_map(u64::to_be_bytes).collect()),
            Write::SetAdd(loss.into(), REPAIRING.into()),
            Write::SetAdd(loss.into(), REPLAY.into()),
            Write::SetRemove(loss.into(), REPAIR.into()),
        ];
        Ok((writes, least_number))
    }

    pub async fn end_repair(&self) -> Result<()> {
        self.strike_off(REPAIRING).await
    }

    pub async fn awaits_replay(&self) -> Result<bool> {
        Ok(self.chores().await? == [REPLAY])
    }

    pub async fn end_replay(&self) -> Result<()> {
        if self.awaits_replay().await? { self.strike_off(REPLAY).await } else { Ok(()) }
    }

    async fn strike_off(&self, chore: &str) -> Result<()> {
        self.cluster.send(redis::pipe().cmd("SREM").arg(self.schema.loss).arg(chore)).await.map(drop)
    }
}

impl LastLook {
    pub async fn warning(&self, shards: &Shards) -> Result<Option<&'static str>> {
        // This fails if a master has restarted or been replaced, also one that had no part in the answer.
        shards.stamps(&shards.cluster.layout().await.a_slot_of_each_master()).await?;
        let mut look = self.0.lock().await;
        if look.as_ref().is_none_or(|look| look.at.elapsed() > LOOK_LASTS) {
            *look = Some(Look { found_loss: shards.has_odd_stamp().await?, at: Instant::now() });
        }
        let found_loss = look.as_ref().is_some_and(|look| look.found_loss);
        drop(look);
        // After the look, because a writer notes a loss before it overwrites the stamp.
        Ok(match &shards.chores().await?[..] {
            [] if !found_loss => None,
            [only] if only == REPLAY && !found_loss => Some(NEEDS_REPLAY),
            _ => Some(NEEDS_BOTH),
        })
    }

    pub async fn forget(&self) {
        *self.0.lock().await = None;
    }
}
