//! Turns on a Cluster, where no transaction can span the keys of a lease.
//!
//! A turn commits by storing its writes as a numbered journal, and then applies them slot by slot.
//! Each slot has a *stamp*: the number of the last step that was applied to it. A script makes a
//! step's writes and raises the stamp in one go, and does nothing if the stamp is there already. So
//! anyone may finish a journal, and a writer that wakes up late changes nothing.
//!
//! The same script stores the journal, against the stamp `BEGUN`, and ends it, against `FINISHED`,
//! with the writes to the `{v1}` keys: events, tally, coverage and positions are never ahead of the data.

use super::loss::{self, Audit};
use super::{give_token, take_token};
use crate::store::address::Damage;
use crate::store::command::{Found, Read, Write, words};
use crate::store::connection::cluster::{Cluster, SLOTS, slot_of};
use crate::store::connection::{RESPONSE_TIMEOUT, Unavailable};
use crate::store::keys;
use anyhow::{Context, Result};
use hashbrown::HashSet;
use redis::{Cmd, FromRedisValue, Pipeline, Value};
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;
use std::sync::LazyLock;
use std::time::{Duration, Instant};
use tokio::sync::{Mutex, OnceCell};

/// Arguments: the new stamp, the one that it must follow or "", and commands, each after its length.
/// It returns the stamp that it found, and the damaged keys. A script is not rolled back, so after any
/// other refusal it notes how far it got.
const SCRIPT: &str = "
local found = redis.call('HMGET', KEYS[1], 'stamp', ARGV[1])
local result = {found[1] or '0'}
if tonumber(result[1]) >= tonumber(ARGV[1]) or (ARGV[2] ~= '' and ARGV[2] ~= result[1]) then return result end
local at = tonumber(found[2] or 3)
while at <= #ARGV do
  local last = at + ARGV[at]
  local reply = redis.pcall(unpack(ARGV, at + 1, last))
  if type(reply) == 'table' and reply.err then
    if not (reply.err:find('WRONGTYPE') or reply.err:find('not an integer') or reply.err:find('overflow')) then
      if at > 3 then redis.call('HSET', KEYS[1], ARGV[1], at) end
      return reply
    end
    result[#result + 1] = ARGV[at + 2]
  end
  at = last + 1
end
redis.call('HSET', KEYS[1], 'stamp', ARGV[1])
if found[2] then redis.call('HDEL', KEYS[1], ARGV[1]) end
return result";
/// Lua can pass on only some thousand arguments to a command.
const ITEMS_PER_COMMAND: usize = 1000;
/// A journal's steps. The first has its number less one for a stamp, and the second its number.
pub(super) const STEPS: u64 = 2;
/// How long a reader waits for a journal before it takes the writer for dead.
const PATIENCE: Duration = Duration::from_secs(1);
const READ_PAUSE: Duration = Duration::from_millis(1);

/// What a connection to a Cluster keeps for this module.
#[derive(Default)]
pub struct Memory {
    script: OnceCell<String>,
    pub(super) audit: Mutex<Option<Audit>>,
}

pub fn load_script() -> Cmd {
    redis::cmd("SCRIPT").arg("LOAD").arg(SCRIPT).clone()
}

/// A command's name, its key or channel, and the rest.
type Words = Vec<Vec<u8>>;

#[derive(Default, Serialize, Deserialize)]
struct Journal {
    number: u64,
    /// By slot. The history comes first, so that an outside reader never misses a lease that is moving there.
    steps: [BTreeMap<u16, Vec<Words>>; STEPS as usize],
    closing: Vec<Words>,
}

impl Journal {
    fn new(number: u64, writes: &[Write]) -> Self {
        let mut journal = Journal { number, ..Journal::default() };
        for write in writes {
            let key = &*keys::on_cluster(write.key());
            let list = if matches!(write, Write::Publish(..)) || keys::is_tagged(key) {
                &mut journal.closing
            } else {
                // A set's writes stay in one step, and so in their order.
                let is_latest =
                    [keys::LATEST, keys::TIP, keys::RUNS, keys::CIRCUIT].iter().any(|&kind| key.starts_with(kind));
                journal.steps[usize::from(is_latest)].entry(slot_of(key.as_bytes())).or_default()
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

fn words_for(key: &str, command: &Cmd) -> Words {
    let mut words = words(command);
    words[1] = key.into();
    words
}

/// A key in `slot`: its hash tag is the first number that falls there.
fn stamp_key(slot: u16) -> String {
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
    format!("{}{{{}}}", keys::STAMP, TAGS[usize::from(slot)])
}

fn stamp(reply: Option<Value>) -> Result<u64> {
    let stamp = Option::<u64>::from_redis_value(reply.unwrap_or(Value::Nil));
    Ok(stamp.context("a stamp of the Cluster's journal is damaged")?.unwrap_or(0))
}

fn read_stamp(key: &str) -> Cmd {
    Read::Field(key.into(), "stamp".into()).command()
}

/// A turn that has begun.
#[derive(Clone, Copy)]
pub(super) struct Opening {
    /// The number of the last journal. The turn commits only if it still is.
    last: u64,
    pub number: u64,
}

impl Cluster {
    /// Waits for the token, and finishes a journal that was left over.
    pub(super) async fn begin(&self, damage: &mut Vec<Damage>) -> Result<Opening> {
        let mut commands = Pipeline::new();
        take_token(&mut commands);
        self.send(&commands).await?;
        commands.clear();
        commands.add_command(read_stamp(keys::BEGUN)).add_command(read_stamp(keys::FINISHED)).cmd("TIME");
        let mut replies = self.send(&commands).await?.into_iter();
        let (last, finished) = (stamp(replies.next())?, stamp(replies.next())?);
        if finished < last {
            self.finish_left_over(damage).await?;
        }
        // By the clock, so that no number comes twice, even if the shard that counts them loses writes.
        let (seconds, micros) = <(u64, u64)>::from_redis_value(replies.next().unwrap_or(Value::Nil))?;
        Ok(Opening { last, number: (last + STEPS).max(seconds * 1_000_000 + micros) })
    }

    pub(super) async fn commit(&self, opening: Opening, writes: &[Write], damage: &mut Vec<Damage>) -> Result<bool> {
        let journal = Journal::new(opening.number, writes);
        let last = if writes.is_empty() {
            self.stamp_of(keys::BEGUN).await?
        } else {
            let store = [words(&Write::Set(keys::JOURNAL.into(), postcard::to_stdvec(&journal)?).command())];
            let call = self.call(keys::BEGUN, journal.number, Some(opening.last), &store).await?;
            self.run(Pipeline::new().add_command(call), damage).await?[0]
        };
        if last == opening.last && !writes.is_empty() {
            self.finish(journal, true, damage).await?;
        } else {
            self.send(give_token(&mut Pipeline::new())).await?;
        }
        Ok(last == opening.last)
    }

    async fn finish_left_over(&self, damage: &mut Vec<Damage>) -> Result<()> {
        match self.read(&[&Read::Get(keys::JOURNAL.into())]).await?.pop() {
            Some(Found::Bytes(bytes)) => {
                let journal = postcard::from_bytes(&bytes).map_err(|_| Damage::unreadable(keys::JOURNAL))?;
                self.finish(journal, false, damage).await
            }
            _ => Ok(()),
        }
    }

    async fn finish(&self, mut journal: Journal, has_token: bool, damage: &mut Vec<Damage>) -> Result<()> {
        let slots: Vec<u16> = journal.steps.iter().flat_map(BTreeMap::keys).copied().collect();
        let mut stamps: BTreeMap<u16, u64> = slots.iter().copied().zip(self.expected(&slots).await?).collect();
        for (step, stamp) in journal.steps.iter().zip(journal.number - (STEPS - 1)..) {
            let mut calls = Pipeline::with_capacity(step.len());
            for (slot, commands) in step {
                calls.add_command(self.call(&stamp_key(*slot), stamp, Some(stamps[slot]), commands).await?);
            }
            let found = self.run(&calls, damage).await?;
            calls.clear();
            for ((slot, commands), found) in step.iter().zip(found) {
                if stamps.insert(*slot, stamp) != Some(found) && found < stamp {
                    calls.add_command(self.call(&stamp_key(*slot), stamp, None, commands).await?);
                }
            }
            if !calls.is_empty() {
                // A new stamp would hide the loss, so it is noted first.
                let noted = self.send(Pipeline::new().add_command(loss::note())).await?;
                if noted != [Value::Int(0)] {
                    tracing::warn!("{}", loss::NEEDS_BOTH);
                }
                self.run(&calls, damage).await?;
            }
        }
        for stamps in Vec::from_iter(stamps).chunks(ITEMS_PER_COMMAND) {
            let mut expect = redis::cmd("BITFIELD");
            expect.arg(keys::EXPECTED_STAMPS);
            stamps.iter().for_each(|(slot, stamp)| _ = expect.arg("SET").arg("i64").arg(format!("#{slot}")).arg(stamp));
            journal.closing.push(words(&expect));
        }
        journal.closing.push(words(redis::cmd("INCR").arg(keys::COMMITS)));
        journal.closing.push(words(&Write::Delete(keys::JOURNAL.into()).command()));
        let mut calls = Pipeline::new();
        calls.add_command(self.call(keys::FINISHED, journal.number, None, &journal.closing).await?);
        self.run(&calls, damage).await?;
        if has_token {
            self.send(give_token(&mut Pipeline::new())).await?;
        }
        Ok(())
    }

    async fn call(&self, stamp_key: &str, stamp: u64, follows: Option<u64>, commands: &[Words]) -> Result<Cmd> {
        let script = self.memory.script.get_or_try_init(|| self.script_name()).await?;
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

    async fn script_name(&self) -> Result<String> {
        let reply = self.send(Pipeline::new().add_command(load_script())).await?.remove(0);
        Ok(String::from_redis_value(reply)?)
    }

    /// Runs calls of the script, and returns the stamp that each found.
    async fn run(&self, calls: &Pipeline, damage: &mut Vec<Damage>) -> Result<Vec<u64>> {
        let result = |reply: Value| {
            let result =
                Vec::<String>::from_redis_value(reply).context("a stamp of the Cluster's journal is damaged")?;
            damage.extend(result[1..].iter().map(|key| Damage::wrong_type(key)));
            Ok(result[0].parse()?)
        };
        self.send(calls).await?.into_iter().map(result).collect()
    }

    /// The stamps that the finished journals have left in these slots.
    async fn expected(&self, slots: &[u16]) -> Result<Vec<u64>> {
        if slots.is_empty() {
            return Ok(Vec::new());
        }
        let mut command = redis::cmd("BITFIELD");
        command.arg(keys::EXPECTED_STAMPS);
        slots.iter().for_each(|slot| _ = command.arg("GET").arg("i64").arg(format!("#{slot}")));
        let reply = self.send(Pipeline::new().add_command(command)).await?.remove(0);
        Ok(Vec::from_redis_value(reply).map_err(|_| Damage::wrong_type(keys::EXPECTED_STAMPS))?)
    }

    pub(super) async fn stamp_of(&self, key: &str) -> Result<u64> {
        stamp(self.send(Pipeline::new().add_command(read_stamp(key))).await?.pop())
    }

    pub(super) async fn stamps(&self, slots: &[u16]) -> Result<Vec<u64>> {
        let mut commands = Pipeline::with_capacity(slots.len());
        slots.iter().for_each(|&slot| _ = commands.add_command(read_stamp(&stamp_key(slot))));
        self.send(&commands).await?.into_iter().map(|reply| stamp(Some(reply))).collect()
    }

    /// Reads with no regard for journals, as a turn may: it commits only if there was none.
    pub(super) async fn read(&self, reads: &[&Read]) -> Result<Vec<Found>> {
        let mut commands = Pipeline::with_capacity(reads.len());
        for read in reads {
            commands.add_command(Cmd::new().arg(words_for(&keys::on_cluster(read.key()), &read.command())).clone());
        }
        Ok(self.send(&commands).await?.into_iter().map(Found::of).collect())
    }

    /// Reads the `{v1}` keys, and then the keys of each address or circuit as they were between two turns.
    pub async fn fetch(&self, reads: &[Read]) -> Result<Vec<Found>> {
        let mut found = vec![Found::Missing; reads.len()];
        let (tagged, mut open): (Vec<usize>, Vec<usize>) =
            (0..reads.len()).partition(|&place| keys::is_tagged(reads[place].key()));
        let (began, mut stuck) = (Instant::now(), None);
        loop {
            let is_untouched = tagged.len() + open.len() == reads.len();
            let finished = if open.is_empty() { 0 } else { self.stamp_of(keys::FINISHED).await? };
            for places in [if is_untouched { &tagged[..] } else { &[] }, &open] {
                let values = self.read(&Vec::from_iter(places.iter().map(|&place| &reads[place]))).await?;
                places.iter().zip(values).for_each(|(&place, value)| found[place] = value);
            }
            if open.is_empty() || self.stamp_of(keys::BEGUN).await? == finished {
                return Ok(found);
            }
            let slots: Vec<u16> =
                open.iter().map(|&place| slot_of(keys::on_cluster(reads[place].key()).as_bytes())).collect();
            let stamps = self.stamps(&slots).await?;
            // A stamp beyond every journal is from one that was lost, and waiting will not end it.
            let changing = finished + 1..=self.stamp_of(keys::BEGUN).await?;
            let family = |place: &usize| keys::family(reads[*place].key());
            let changed = open.iter().zip(stamps).filter(|(_, stamp)| changing.contains(stamp));
            let changed: HashSet<&str> = changed.map(|(place, _)| family(place)).collect();
            open.retain(|place| changed.contains(family(place)));
            if open.is_empty() {
                return Ok(found);
            }
            let since = stuck.filter(|&(at, _)| at == finished).map_or_else(Instant::now, |(_, since)| since);
            stuck = Some((finished, since));
            if began.elapsed() > RESPONSE_TIMEOUT {
                return Err(Unavailable::because("the Cluster is too busy to read a whole address. Try again".into()));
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
