//! Noticing that a shard of a Cluster has lost writes, and since which journal.
//!
//! A journal ends by recording the stamp that it left in each slot. A slot with another stamp shows a
//! loss: on its own shard if it is older, and on the shard with the record if it is newer.

use super::cluster::SLOTS;
use super::command::{Read, Write};
use super::shards::{STEPS, Shards};
use anyhow::Result;
use redis::Value;
use std::time::{Duration, Instant};
use tokio::sync::Mutex;

const WARNING: &str = "A shard of the Redis Cluster has lost writes, so no answer is sure. \
    Run `leasedex verify --repair`, and then replay the logs of the hole that it names";

/// A restart or a failover ends the connection. Time is for any other kind of loss.
const LOOK_LASTS: Duration = Duration::from_secs(10);

/// The losses that a repair makes up for, as the members of [`super::Schema::loss`]: each is the number of the last
/// journal that its shard kept, and of one that it lost, which tells it from a later loss.
#[derive(Default)]
pub struct Losses(Vec<String>);

impl Losses {
    /// If there are any: the number of the first commit whose writes may be missing.
    pub fn since(&self) -> Option<u64> {
        self.0.iter().map(|loss| loss.split_once(' ').and_then(|(kept, _)| kept.parse().ok()).unwrap_or(0)).min()
    }
}

/// The last look at every slot's stamp.
#[derive(Default)]
pub(super) struct LastLook(Mutex<Option<Look>>);

struct Look {
    at: Instant,
    found_loss: bool,
}

/// A shard loses its last writes. So it has all up to the newest of its `stamps` that is older than the `lost` ones.
fn loss(stamps: impl Iterator<Item = u64>, lost: impl Iterator<Item = u64> + Clone) -> Option<String> {
    let (first, last) = (lost.clone().min()?, lost.max()?);
    Some(format!("{} {last}", stamps.filter(|&stamp| stamp < first).max().unwrap_or(0)))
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

    /// The stamps, and the losses that they show. Writers may be at work, so a stamp can be anything from what was
    /// expected before to what is after.
    async fn look(&self) -> Result<(Vec<u64>, Vec<String>)> {
        let before = self.all_expected().await?;
        let stamps = self.all_stamps().await?;
        let begun = self.stamp_of(self.schema.begun).await?;
        let after = self.all_expected().await?;
        let is_under_way = |stamp: u64| stamp <= begun && begun - stamp < STEPS;
        let unrecorded = stamps.iter().zip(&after).filter(|&(&stamp, &after)| stamp > after && !is_under_way(stamp));
        let mut losses = Vec::from_iter(loss(after.iter().copied(), unrecorded.map(|(&stamp, _)| stamp)));
        let layout = self.cluster.layout().await;
        for master in layout.masters() {
            let slots = layout.slots_of(&master).map(usize::from);
            let lost = slots.clone().filter(|&slot| stamps[slot] < before[slot]).map(|slot| before[slot]);
            losses.extend(loss(slots.map(|slot| stamps[slot]), lost));
        }
        Ok((stamps, losses))
    }

    /// Those that writers have noted, and that are not yet repaired.
    pub async fn noted_losses(&self) -> Result<Losses> {
        Ok(Losses(self.read(&[&Read::Set(self.schema.loss.into())]).await?.remove(0).list().unwrap_or_default()))
    }

    /// Notes the losses that the stamps show, which a new stamp would hide.
    pub async fn note_losses(&self) -> Result<()> {
        let (_, losses) = self.look().await?;
        if !losses.is_empty() {
            let mut commands = redis::pipe();
            commands.cmd("EXISTS").arg(self.schema.loss).cmd("SADD").arg(self.schema.loss).arg(losses);
            if self.cluster.send(&commands).await?[0] == Value::Int(0) {
                tracing::warn!("{WARNING}");
            }
        }
        Ok(())
    }

    /// If the stamps show a loss: the writes that note it and take them for right, and the least number for their
    /// journal. No other writer may come between.
    pub async fn accept_stamps(&self) -> Result<(Vec<Write>, u64)> {
        let (stamps, losses) = self.look().await?;
        let least_number = stamps.iter().max().map_or(0, |newest| newest + STEPS);
        let mut writes = Vec::from_iter(losses.into_iter().map(|loss| Write::SetAdd(self.schema.loss.into(), loss)));
        if !writes.is_empty() {
            let table = stamps.into_iter().flat_map(u64::to_be_bytes).collect();
            writes.push(Write::Set(self.schema.expected_stamps.into(), table));
        }
        Ok((writes, least_number))
    }

    pub async fn shows_loss(&self) -> Result<bool> {
        Ok(!self.look().await?.1.is_empty())
    }

    pub async fn strike_off(&self, Losses(losses): Losses) -> Result<()> {
        if !losses.is_empty() {
            self.cluster.send(redis::pipe().cmd("SREM").arg(self.schema.loss).arg(losses)).await?;
        }
        Ok(())
    }
}

impl LastLook {
    pub async fn warning(&self, shards: &Shards) -> Result<Option<&'static str>> {
        // This fails if a master has restarted or been replaced, also one that had no part in the answer.
        shards.stamps(&shards.cluster.layout().await.a_slot_of_each_master()).await?;
        let mut look = self.0.lock().await;
        if look.as_ref().is_none_or(|look| look.at.elapsed() > LOOK_LASTS) {
            *look = Some(Look { found_loss: shards.shows_loss().await?, at: Instant::now() });
        }
        let found_loss = look.as_ref().is_some_and(|look| look.found_loss);
        drop(look);
        // After the look, because a writer notes a loss before it overwrites the stamp.
        Ok((found_loss || shards.noted_losses().await?.since().is_some()).then_some(WARNING))
    }

    pub async fn forget(&self) {
        *self.0.lock().await = None;
    }
}
