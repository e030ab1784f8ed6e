//! Writers take turns.
//!
//! A turn waits for a token, watches the commit counter, fetches, and commits its writes in one
//! transaction that also raises the counter. The watch makes that safe. The token only makes it
//! fair, so a writer goes on without it after a while: its holder may have been killed.
//! On a Cluster, a [`journal`] takes the place of the watch and the transaction.

pub(super) mod journal;
mod loss;
mod streak;
mod transaction;

pub(super) use streak::Streak;

use super::address::Damage;
use super::changes::Changes;
use super::command::{Found, Read, Write};
use super::connection::Store;
use super::connection::cluster::Cluster;
use super::dry_run::DryRun;
use super::keys;
use anyhow::Result;
use journal::Opening;
use redis::Pipeline;
use std::io;

const TOKEN_WAIT_SECONDS: u32 = 1;
/// Enough for one fetch to say what the next will find.
const MANY_STRINGS: usize = 64;

enum Target {
    Redis(Store),
    DryRun(DryRun),
}

/// Has a connection to itself, as `WATCH` requires.
pub struct Writer {
    target: Target,
    damage: Vec<Damage>,
    /// Whether the last large fetch found none of its strings, as when a database is first filled.
    found_nothing: bool,
    streak: Option<Streak>,
    /// Whether the last turn has waited for the next one's token.
    has_token: bool,
    pub(super) has_queued_macs: bool,
}

impl Writer {
    pub async fn connect(endpoint: &super::Endpoint) -> Result<Writer> {
        Writer::open(Target::Redis(Store::connect(endpoint).await?)).await
    }

    /// A writer that prints its writes to `out`, and reads as if it had made them on top of `base`.
    pub async fn dry_run(base: Option<Store>, out: Box<dyn io::Write + Send>) -> Result<Writer> {
        Writer::open(Target::DryRun(DryRun::new(base, out))).await
    }

    /// Checks the format again, as for a new connection.
    pub async fn reopen(self) -> Result<Writer> {
        Writer::open(self.target).await
    }

    async fn open(target: Target) -> Result<Writer> {
        let mut writer = Writer {
            target,
            damage: Vec::new(),
            found_nothing: false,
            streak: None,
            has_token: false,
            has_queued_macs: false,
        };
        loop {
            let is_empty = match writer.store() {
                Some(store) if store.has_format().await? => return Ok(writer),
                Some(store) => !store.has_leases().await?,
                None => true,
            };
            // A new database has no token to wait for.
            let mut turn = Turn { waits: false, ..writer.turn() };
            // Another first writer may have come since, and then what it found stands.
            let [format] = turn.fetch_array([Read::Get(keys::FORMAT.into())]).await?;
            let is_first = format.bytes().is_some_and(|format| format.is_empty());
            if is_first {
                turn.write(Write::Set(keys::FORMAT.into(), keys::FORMAT_VERSION.to_string().into()));
            }
            if is_first && is_empty {
                turn.set_macs_indexed();
            }
            if turn.commit().await? && (is_first || writer.is_dry_run()) {
                return Ok(writer);
            }
        }
    }

    /// For reading between turns. A dry run's own writes do not show there.
    pub fn store(&self) -> Option<&Store> {
        match &self.target {
            Target::Redis(store) => Some(store),
            Target::DryRun(dry_run) => dry_run.base.as_ref(),
        }
    }

    pub fn is_dry_run(&self) -> bool {
        matches!(self.target, Target::DryRun(_))
    }

    /// Does `work` in a turn, again if another writer comes between, and returns what it last gave.
    pub async fn take_turn<T>(&mut self, mut work: impl AsyncFnMut(&mut Turn) -> Result<T>) -> Result<T> {
        loop {
            let mut turn = self.turn();
            let result = work(&mut turn).await?;
            if turn.commit().await? {
                return Ok(result);
            }
        }
    }

    /// Warns of the damaged keys that were met since the last call, and returns how many.
    pub fn report_damage(&mut self) -> u64 {
        self.damage.dedup();
        self.damage.drain(..).inspect(|damage| tracing::warn!("{damage}")).count() as u64
    }

    pub fn turn(&mut self) -> Turn<'_> {
        Turn {
            last_streak: self.streak.take(),
            streak: None,
            waits: !std::mem::take(&mut self.has_token),
            is_followed: false,
            writer: self,
            begun: false,
            opening: None,
            wanted: Vec::new(),
            early: Vec::new(),
            writes: Vec::new(),
            changes: Changes::default(),
            damage: Vec::new(),
        }
    }
}

/// It must be committed, even with nothing to write, or the next writer has to wait for the token.
pub struct Turn<'a> {
    pub(super) writer: &'a mut Writer,
    waits: bool,
    is_followed: bool,
    begun: bool,
    /// What a Cluster has in place of the watch.
    opening: Option<Opening>,
    /// Reads that go with the next fetch, and what they found, to save round trips.
    wanted: Vec<Vec<Read>>,
    early: Vec<(Vec<Read>, Vec<Found>)>,
    writes: Vec<Write>,
    /// As the last turn left it, and once it is known to hold.
    pub(super) last_streak: Option<Streak>,
    pub(super) streak: Option<Streak>,
    pub(super) changes: Changes,
    pub(super) damage: Vec<Damage>,
}

impl Turn<'_> {
    pub(super) fn prefetch(&mut self, read: Read) {
        self.prefetch_all(vec![read]);
    }

    pub(super) fn prefetch_all(&mut self, reads: Vec<Read>) {
        self.wanted.push(reads);
    }

    pub(super) async fn fetch(&mut self, reads: &[Read]) -> Result<Vec<Found>> {
        if let Some(place) = self.early.iter().position(|(early, _)| reads == early) {
            return Ok(self.early.swap_remove(place).1);
        } else if reads.is_empty() {
            return Ok(Vec::new());
        }
        let wanted = std::mem::take(&mut self.wanted);
        let all: Vec<&Read> = reads.iter().chain(wanted.iter().flatten()).collect();
        let mut found = self.fetch_now(&all).await?;
        for reads in wanted.into_iter().rev() {
            let values = found.split_off(found.len() - reads.len());
            self.early.push((reads, values));
        }
        Ok(found)
    }

    async fn fetch_now(&mut self, reads: &[&Read]) -> Result<Vec<Found>> {
        let store = match &self.writer.target {
            Target::DryRun(dry_run) => {
                return dry_run.fetch(&Vec::from_iter(reads.iter().map(|&read| read.clone()))).await;
            }
            Target::Redis(store) => store,
        };
        if let Some(cluster) = store.cluster().cloned() {
            self.open(&cluster).await?;
            return cluster.read(reads).await;
        }
        let mut first = Pipeline::new();
        if !std::mem::replace(&mut self.begun, true) {
            if self.waits {
                store.send(take_token(&mut Pipeline::new())).await?;
            }
            first.cmd("WATCH").arg(keys::COMMITS);
        }
        let is_get = |read: &Read| matches!(read, Read::Get(_));
        let is_many = reads.iter().filter(|read| is_get(read)).count() >= MANY_STRINGS;
        let found = store.fetch_after(first, reads, is_many && self.writer.found_nothing).await?;
        if is_many {
            let mut strings = reads.iter().zip(&found).filter(|(read, _)| is_get(read));
            self.writer.found_nothing = strings.all(|(_, found)| *found == Found::Missing);
        }
        Ok(found)
    }

    async fn open(&mut self, cluster: &Cluster) -> Result<Opening> {
        match self.opening {
            Some(opening) => Ok(opening),
            None => Ok(*self.opening.insert(cluster.begin(&mut self.writer.damage).await?)),
        }
    }

    pub(super) async fn fetch_array<const N: usize>(&mut self, reads: [Read; N]) -> Result<[Found; N]> {
        let mut found = self.fetch(&reads).await?.into_iter();
        Ok([(); N].map(|()| found.next().unwrap_or_default()))
    }

    pub(super) fn write(&mut self, write: Write) {
        self.writes.push(write);
    }

    /// Notes a damaged key, to be reported once the turn is committed.
    pub fn report(&mut self, damage: Damage) {
        self.damage.push(damage);
    }

    /// Says that this writer's next turn comes at once, so that the commit can also queue for its token.
    pub fn will_be_followed(&mut self) {
        self.is_followed = true;
    }

    /// Makes all the writes or none. `false` says that another writer came between: fetch again.
    pub async fn commit(mut self) -> Result<bool> {
        self.write_changes().await?;
        if let Some(streak) = &mut self.streak {
            streak.commits += u64::from(!self.writes.is_empty());
        }
        let committed = match &mut self.writer.target {
            Target::DryRun(dry_run) => dry_run.apply(self.writes).map(|()| true)?,
            Target::Redis(store) => match store.cluster().cloned() {
                None => {
                    let committed = transaction::commit(store, self.writes, self.is_followed, &mut self.damage).await?;
                    self.writer.has_token = self.is_followed;
                    committed
                }
                Some(cluster) => cluster.commit(self.open(&cluster).await?, &self.writes, &mut self.damage).await?,
            },
        };
        if committed {
            self.writer.damage.append(&mut self.damage);
            self.writer.streak = self.streak;
        }
        Ok(committed)
    }
}

/// Nothing may follow it in a pipeline: Valkey 9 never answers a long command behind one that blocks.
fn take_token(commands: &mut Pipeline) -> &mut Pipeline {
    commands.cmd("BLPOP").arg(keys::TOKEN).arg(TOKEN_WAIT_SECONDS)
}

fn give_token(commands: &mut Pipeline) -> &mut Pipeline {
    commands.cmd("LTRIM").arg(keys::TOKEN).arg(1).arg(0).cmd("RPUSH").arg(keys::TOKEN).arg(1)
}
