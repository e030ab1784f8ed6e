//! Commits on a Cluster, where no transaction can span keys in different slots.
//!
//! A commit stores its writes as a numbered journal, and then applies them slot by slot. A script makes a
//! step's writes and raises the slot's stamp in one go, and does nothing if the stamp is there already. So
//! anyone may finish a journal, and a writer that wakes up late changes nothing.
//!
//! The same script stores the journal, against the stamp `begun`, and ends it, against `finished`,
//! with the writes of the closing step. So those are never ahead of the others.

use super::cluster::slot_of;
use super::command::{Found, LONGEST_VALUE, Read, Write, words};
use super::damage::Damage;
use super::endpoint::RESPONSE_TIMEOUT;
use super::lock::{self, Wait};
use super::loss::LastLook;
use super::schema::{Schema, Step};
use super::shards::{STEPS, Shards, Words, read_stamp, stamp, stamp_key, words_for};
use super::unavailable::Unavailable;
use anyhow::{Context, Result};
use hashbrown::HashSet;
use redis::{Cmd, FromRedisValue, Pipeline, Value};
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;
use std::time::{Duration, Instant};
use tokio::sync::OnceCell;

/// Arguments: the new stamp, the one that it must follow or "", and commands, each after its length.
/// It returns the stamp that it found, and each damaged key with its error. A script is not rolled back,
/// so after any other refusal it notes how far it got.
const SCRIPT: &str = "
local found = redis.call('HMGET', KEYS[1], 'stamp', ARGV[1])
local result = {found[1] or '0'}
if tonumber(result[1]) >= tonumber(ARGV[1]) or (ARGV[2] ~= '' and ARGV[2] ~= result[1]) then return result end
local at = tonumber(found[2] or 3)
while at <= #ARGV do
  local last = at + ARGV[at]
  local reply = redis.pcall(unpack(ARGV, at + 1, last))
  if type(reply) == 'table' and reply.err then
    if not (reply.err:find('WRONGTYPE') or reply.err:find('not an integer') or reply.err:find('overflow')
        or reply.err:find('maximum allowed size')) then
      if at > 3 then redis.call('HSET', KEYS[1], ARGV[1], at) end
      return reply
    end
    result[#result + 1] = ARGV[at + 2]
    result[#result + 1] = reply.err
  end
  at = last + 1
end
redis.call('HSET', KEYS[1], 'stamp', ARGV[1])
if found[2] then redis.call('HDEL', KEYS[1], ARGV[1]) end
return result";
/// Lua can pass on only some thousand arguments to a command.
const ITEMS_PER_COMMAND: usize = 1000;
/// How long a reader waits for a journal before it takes the writer for dead.
const PATIENCE: Duration = Duration::from_secs(1);
const READ_PAUSE: Duration = Duration::from_millis(1);

pub(super) struct Journals {
    pub shards: Shards,
    schema: &'static Schema,
    pub last_look: LastLook,
    script_name: OnceCell<String>,
}

fn load_script() -> Cmd {
    redis::cmd("SCRIPT").arg("LOAD").arg(SCRIPT).clone()
}

#[derive(Default, Serialize, Deserialize)]
struct Journal {
    number: u64,
    /// By slot.
    steps: [BTreeMap<u16, Vec<Words>>; STEPS as usize],
    closing: Vec<Words>,
    /// How many keys it is stored in.
    #[serde(skip)]
    parts: usize,
}

impl Journal {
    fn new(schema: &Schema, number: u64, writes: &[Write]) -> Self {
        let mut journal = Journal { number, ..Journal::default() };
        for write in writes {
            let key = &*(schema.on_cluster)(write.key());
            let list = match (write, (schema.step)(write.key())) {
                (Write::Publish(..), _) | (_, Step::Closing) => &mut journal.closing,
                (_, step) => journal.steps[step as usize].entry(slot_of(key.as_bytes())).or_default(),
            };
            let (items, part): (_, fn(_, _) -> Write) = match write {
                Write::HashRemove(_, fields) => (fields, Write::HashRemove),
                Write::SortedAdd(_, members) => (members, Write::SortedAdd),
                _ => {
                    list.push(words_for(key, &write.command()));
                    continue;
                }
            };
            list.extend(items.chunks(ITEMS_PER_COMMAND).map(|items| words(&part(key.into(), items.into()).command())));
        }
        journal
    }
}

/// A turn that has begun.
#[derive(Clone, Copy, Default)]
pub(super) struct Opening {
    /// The number of the last journal. The turn commits only if it still is.
    last: u64,
    number: u64,
}

impl Opening {
    pub fn number(self) -> u64 {
        self.number
    }

    pub fn numbered_from(self, least: u64) -> Opening {
        Opening { number: self.number.max(least), ..self }
    }
}

impl Journals {
    pub fn new(shards: Shards) -> Self {
        Journals { schema: shards.schema, shards, last_look: LastLook::default(), script_name: OnceCell::new() }
    }

    /// Waits for the lock, and finishes a journal that was left over.
    pub async fn begin(&self, wait: Wait, damage: &mut Vec<Damage>) -> Result<Opening> {
        if wait == Wait::ForLock {
            self.shards.cluster.send(&lock::take(self.schema.lock)).await?;
        }
        let mut commands = Pipeline::new();
        commands.add_command(read_stamp(self.schema.begun)).add_command(read_stamp(self.schema.finished)).cmd("TIME");
        let mut replies = self.shards.cluster.send(&commands).await?.into_iter();
        let (last, finished) = (stamp(replies.next())?, stamp(replies.next())?);
        if finished < last {
            self.finish_left_over(damage).await?;
        }
        // By the clock, so that no number comes twice, even if the shard that counts them loses writes.
        let (seconds, micros) = <(u64, u64)>::from_redis_value(replies.next().unwrap_or(Value::Nil))?;
        Ok(Opening { last, number: (last + STEPS).max(seconds * 1_000_000 + micros) })
    }

    pub async fn commit(&self, opening: Opening, writes: &[Write], damage: &mut Vec<Damage>) -> Result<bool> {
        let mut journal = Journal::new(self.schema, opening.number, writes);
        let last = if writes.is_empty() {
            self.shards.stamp_of(self.schema.begun).await?
        } else {
            let bytes = postcard::to_stdvec(&journal)?;
            let set = |(part, bytes): (usize, &[u8])| Write::Set(self.part_key(journal.number, part), bytes.into());
            let store: Vec<Words> =
                bytes.chunks(LONGEST_VALUE).enumerate().map(|part| words(&set(part).command())).collect();
            journal.parts = store.len();
            let call = self.call(self.schema.begun, journal.number, Some(opening.last), &store).await?;
            self.run(Pipeline::new().add_command(call), damage).await?[0]
        };
        if last == opening.last && !writes.is_empty() {
            self.finish(journal, true, damage).await?;
        } else {
            self.shards.cluster.send(lock::give(self.schema.lock, &mut Pipeline::new())).await?;
        }
        Ok(last == opening.last)
    }

    /// A journal may be longer than a string can be. Its later parts carry its number, so that no reader
    /// joins them to the start of another.
    fn part_key(&self, number: u64, part: usize) -> String {
        let first = self.schema.journal;
        if part == 0 { first.into() } else { format!("{first}:{number}:{part}") }
    }

    async fn read_part(&self, number: u64, part: usize) -> Result<Option<Vec<u8>>> {
        let found = self.shards.read(&[&Read::Get(self.part_key(number, part))]).await?.pop();
        Ok(if let Some(Found::Bytes(bytes)) = found { Some(bytes) } else { None })
    }

    async fn finish_left_over(&self, damage: &mut Vec<Damage>) -> Result<()> {
        let Some(mut bytes) = self.read_part(0, 0).await? else { return Ok(()) };
        let unreadable = || Damage::unreadable(self.schema.journal);
        let (number, mut parts) = (postcard::from_bytes(&bytes).map_err(|_| unreadable())?, 1);
        while let Some(more) = self.read_part(number, parts).await? {
            bytes.extend(more);
            parts += 1;
        }
        match postcard::from_bytes(&bytes) {
            Ok(journal) => self.finish(Journal { parts, ..journal }, false, damage).await,
            // Someone else has finished it meanwhile, and deleted its parts.
            Err(_) if self.read_part(0, 0).await?.is_none_or(|first| !bytes.starts_with(&first)) => Ok(()),
            Err(_) => Err(unreadable().into()),
        }
    }

    async fn finish(&self, mut journal: Journal, has_lock: bool, damage: &mut Vec<Damage>) -> Result<()> {
        let slots: Vec<u16> = journal.steps.iter().flat_map(BTreeMap::keys).copied().collect();
        let mut stamps: BTreeMap<u16, u64> = slots.iter().copied().zip(self.shards.expected(&slots).await?).collect();
        for (step, stamp) in journal.steps.iter().zip(journal.number - (STEPS - 1)..) {
            let mut calls = Pipeline::with_capacity(step.len());
            for (slot, commands) in step {
                calls
                    .add_command(self.call(&stamp_key(self.schema, *slot), stamp, Some(stamps[slot]), commands).await?);
            }
            let found = self.run(&calls, damage).await?;
            calls.clear();
            for ((slot, commands), found) in step.iter().zip(found) {
                if stamps.insert(*slot, stamp) != Some(found) && found < stamp {
                    calls.add_command(self.call(&stamp_key(self.schema, *slot), stamp, None, commands).await?);
                }
            }
            if !calls.is_empty() {
                self.shards.note_losses().await?;
                self.run(&calls, damage).await?;
            }
        }
        for stamps in Vec::from_iter(stamps).chunks(ITEMS_PER_COMMAND) {
            let mut expect = redis::cmd("BITFIELD");
            expect.arg(self.schema.expected_stamps);
            stamps.iter().for_each(|(slot, stamp)| _ = expect.arg("SET").arg("i64").arg(format!("#{slot}")).arg(stamp));
            journal.closing.push(words(&expect));
        }
        journal.closing.push(words(redis::cmd("INCR").arg(self.schema.commits)));
        let parts = (0..journal.parts).map(|part| Write::Delete(self.part_key(journal.number, part)));
        journal.closing.extend(parts.map(|delete| words(&delete.command())));
        let mut calls = Pipeline::new();
        calls.add_command(self.call(self.schema.finished, journal.number, None, &journal.closing).await?);
        self.run(&calls, damage).await?;
        if has_lock {
            self.shards.cluster.send(lock::give(self.schema.lock, &mut Pipeline::new())).await?;
        }
        Ok(())
    }

    async fn call(&self, stamp_key: &str, stamp: u64, follows: Option<u64>, commands: &[Words]) -> Result<Cmd> {
        let script = self.script_name.get_or_try_init(|| self.load_script()).await?;
        let keys = commands.iter().filter(|words| words[0] != b"PUBLISH").map(|words| &words[1]);
        let mut keys: Vec<&Vec<u8>> = keys.collect();
        keys.sort_unstable();
        keys.dedup();
        let mut call = redis::cmd("EVALSHA");
        call.arg(script).arg(keys.len() + 1).arg(stamp_key).arg(keys).arg(stamp);
        call.arg(follows.map(|stamp| stamp.to_string()).unwrap_or_default());
        commands.iter().for_each(|words| _ = call.arg(words.len()).arg(words));
        Ok(call)
    }

    async fn load_script(&self) -> Result<String> {
        let reply = self.shards.cluster.send(Pipeline::new().add_command(load_script())).await?.remove(0);
        Ok(String::from_redis_value(reply)?)
    }

    /// Runs calls of the script, and returns the stamp that each found.
    async fn run(&self, calls: &Pipeline, damage: &mut Vec<Damage>) -> Result<Vec<u64>> {
        let result = |reply: Value| {
            let result =
                Vec::<String>::from_redis_value(reply).context("a stamp of the Cluster's journal is damaged")?;
            damage.extend(result[1..].as_chunks().0.iter().map(|[key, said]| Damage::refused(key, said)));
            Ok(result[0].parse()?)
        };
        self.shards.cluster.send_or_load(calls, Some(&load_script())).await?.into_iter().map(result).collect()
    }

    /// Reads the keys of the closing step, and then those of each family as they were between two journals.
    pub async fn fetch(&self, reads: &[Read]) -> Result<Vec<Found>> {
        let mut found = vec![Found::Missing; reads.len()];
        let (closing, mut open): (Vec<usize>, Vec<usize>) =
            (0..reads.len()).partition(|&index| (self.schema.step)(reads[index].key()) == Step::Closing);
        let (began, mut stuck) = (Instant::now(), None);
        loop {
            let is_untouched = closing.len() + open.len() == reads.len();
            let finished = if open.is_empty() { 0 } else { self.shards.stamp_of(self.schema.finished).await? };
            for indexes in [if is_untouched { &closing[..] } else { &[] }, &open] {
                let values = self.shards.read(&Vec::from_iter(indexes.iter().map(|&index| &reads[index]))).await?;
                indexes.iter().zip(values).for_each(|(&index, value)| found[index] = value);
            }
            if open.is_empty() || self.shards.stamp_of(self.schema.begun).await? == finished {
                return Ok(found);
            }
            let slots: Vec<u16> =
                open.iter().map(|&index| slot_of((self.schema.on_cluster)(reads[index].key()).as_bytes())).collect();
            let stamps = self.shards.stamps(&slots).await?;
            // A stamp beyond every journal is from one that was lost, and waiting will not end it.
            let changing = finished + 1..=self.shards.stamp_of(self.schema.begun).await?;
            let family = |index: &usize| (self.schema.family)(reads[*index].key());
            let changed = open.iter().zip(stamps).filter(|(_, stamp)| changing.contains(stamp));
            let changed: HashSet<&str> = changed.map(|(index, _)| family(index)).collect();
            open.retain(|index| changed.contains(family(index)));
            if open.is_empty() {
                return Ok(found);
            }
            let since = stuck.filter(|&(at, _)| at == finished).map_or_else(Instant::now, |(_, since)| since);
            stuck = Some((finished, since));
            if began.elapsed() > RESPONSE_TIMEOUT {
                return Err(Unavailable::because("the Cluster is too busy to read a whole address", "Try again"));
            } else if since.elapsed() > PATIENCE {
                let mut damage = Vec::new();
                let what = "a writer stopped halfway through these keys. The next `run` or `replay` finishes its work";
                self.finish_left_over(&mut damage).await.context(what)?;
                damage.iter().for_each(|damage| tracing::warn!("{damage}"));
            }
            tokio::time::sleep(READ_PAUSE).await;
        }
    }
}
