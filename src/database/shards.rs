//! A Cluster's keys and stamps as they are just now.
//!
//! Each slot has a *stamp*: the number of the last step of a journal that was applied to it.

use super::cluster::{Cluster, SLOTS, slot_of};
use super::command::{Found, Read, words};
use super::damage::Damage;
use super::schema::Schema;
use anyhow::{Context, Result};
use redis::{Cmd, FromRedisValue, Pipeline, Value};
use std::sync::{Arc, LazyLock};

/// A journal's steps. The first has its number less one for a stamp, and the second its number.
pub(super) const STEPS: u64 = 2;

/// A command's name, its key or channel, and the rest.
pub(super) type Words = Vec<Vec<u8>>;

pub(super) struct Shards {
    pub cluster: Arc<Cluster>,
    pub schema: &'static Schema,
}

impl Shards {
    /// The stamps that the finished journals have left in these slots.
    pub async fn expected(&self, slots: &[u16]) -> Result<Vec<u64>> {
        if slots.is_empty() {
            return Ok(Vec::new());
        }
        let mut command = redis::cmd("BITFIELD");
        command.arg(self.schema.expected_stamps);
        slots.iter().for_each(|slot| _ = command.arg("GET").arg("i64").arg(format!("#{slot}")));
        let reply = self.cluster.send(Pipeline::new().add_command(command)).await?.remove(0);
        Ok(Vec::from_redis_value(reply).map_err(|_| Damage::wrong_type(self.schema.expected_stamps))?)
    }

    pub async fn stamp_of(&self, key: &str) -> Result<u64> {
        stamp(self.cluster.send(Pipeline::new().add_command(read_stamp(key))).await?.pop())
    }

    pub async fn stamps(&self, slots: &[u16]) -> Result<Vec<u64>> {
        let mut commands = Pipeline::with_capacity(slots.len());
        slots.iter().for_each(|&slot| _ = commands.add_command(read_stamp(&stamp_key(self.schema, slot))));
        self.cluster.send(&commands).await?.into_iter().map(|reply| stamp(Some(reply))).collect()
    }

    /// Reads with no regard for journals, as a turn may: it commits only if there was none.
    pub async fn read(&self, reads: &[&Read]) -> Result<Vec<Found>> {
        let mut commands = Pipeline::with_capacity(reads.len());
        for read in reads {
            commands
                .add_command(Cmd::new().arg(words_for(&(self.schema.on_cluster)(read.key()), &read.command())).clone());
        }
        Ok(self.cluster.send(&commands).await?.into_iter().map(Found::of).collect())
    }
}

/// The command with another name for its key.
pub(super) fn words_for(key: &str, command: &Cmd) -> Words {
    let mut words = words(command);
    words[1] = key.into();
    words
}

/// A key in `slot`: its hash tag is the first number that falls there.
pub(super) fn stamp_key(schema: &Schema, slot: u16) -> String {
    static TAGS: LazyLock<Vec<u32>> = LazyLock::new(|| {
        let (mut tags, mut lacking, mut tag) = (vec![0; SLOTS.into()], SLOTS, 0);
        while lacking > 0 {
            tag += 1;
            let first = &mut tags[usize::from(slot_of(itoa::Buffer::new().format(tag).as_bytes()))];
            if *first == 0 {
                (*first, lacking) = (tag, lacking - 1);
            }
        }
        tags
    });
    format!("{}{{{}}}", schema.stamp, TAGS[usize::from(slot)])
}

pub(super) fn stamp(reply: Option<Value>) -> Result<u64> {
    let stamp = Option::<u64>::from_redis_value(reply.unwrap_or(Value::Nil));
    Ok(stamp.context("a stamp of the Cluster's journal is damaged")?.unwrap_or(0))
}

pub(super) fn read_stamp(key: &str) -> Cmd {
    Read::Field(key.into(), "stamp".into()).command()
}
