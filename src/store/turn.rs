//! Writers take turns.
//!
//! A turn waits for a token, watches the commit counter, fetches, and commits its writes in one
//! transaction that also raises the counter. The watch makes that safe. The token only makes it
//! fair, so a writer goes on without it after a while: its holder may have been killed.
//! Many turns in a row go as a [`streak`]. On a Cluster, a [`journal`] takes the place of the watch
//! and the transaction.

pub(super) mod journal;
mod loss;
mod streak;
mod transaction;

use super::address::Damage;
use super::changes::Changes;
use super::command::{Found, Read, Write};
use super::connection::cluster::Cluster;
use super::keys;
use super::writer::{Target, Writer};
use anyhow::Result;
use journal::Opening;
use redis::Pipeline;
use streak::Streak;

const TOKEN_WAIT_SECONDS: u32 = 1;

enum Way<'a> {
    Alone(Alone<'a>),
    InStreak(&'a Streak),
}

struct Alone<'a> {
    writer: &'a mut Writer,
    waits: bool,
    begun: bool,
    /// What a Cluster has in place of the watch.
    opening: Option<Opening>,
}

/// It must be committed, even with nothing to write, or the next writer has to wait for the token.
pub struct Turn<'a> {
    way: Way<'a>,
    /// Reads that go with the next fetch, and what they found, to save round trips.
    wanted: Vec<Read>,
    early: Vec<(Read, Found)>,
    writes: Vec<Write>,
    pub(super) changes: Changes,
    damage: Vec<Damage>,
}

/// A turn that has nothing more to read.
pub(super) struct Sealed {
    writes: Vec<Write>,
    pub damage: Vec<Damage>,
    pub queued_macs: usize,
}

impl<'a> Turn<'a> {
    pub(super) fn alone(writer: &'a mut Writer, waits: bool) -> Self {
        Turn::new(Way::Alone(Alone::new(writer, waits)))
    }

    fn new(way: Way<'a>) -> Self {
        let (wanted, early, writes, changes, damage) = Default::default();
        Turn { way, wanted, early, writes, changes, damage }
    }

    /// Whether its addresses are known to have no keys.
    pub(super) fn is_blank(&self) -> bool {
        matches!(self.way, Way::InStreak(streak) if streak.is_blank)
    }

    pub(super) fn prefetch(&mut self, read: Read) {
        self.wanted.push(read);
    }

    pub(super) async fn fetch(&mut self, reads: &[Read]) -> Result<Vec<Found>> {
        if let Some(place) = self.early.iter().position(|(early, _)| reads == std::slice::from_ref(early)) {
            return Ok(vec![self.early.swap_remove(place).1]);
        } else if reads.is_empty() {
            return Ok(Vec::new());
        }
        let wanted = std::mem::take(&mut self.wanted);
        let all: Vec<&Read> = reads.iter().chain(&wanted).collect();
        let mut found = match &mut self.way {
            Way::Alone(alone) => alone.fetch(&all).await?,
            Way::InStreak(streak) => streak.fetch(&all).await?,
        };
        self.early.extend(wanted.into_iter().zip(found.split_off(reads.len())));
        Ok(found)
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

    async fn fetch_lists(&mut self) -> Result<()> {
        let found = self.fetch(&self.changes.lists.reads()).await?;
        self.changes.lists.learn(found);
        Ok(())
    }

    /// The leases come first among its writes.
    fn seal(&mut self) -> Sealed {
        let Changes { mut writes, lists, macs } = std::mem::take(&mut self.changes);
        let (mut damage, queued_macs) = (std::mem::take(&mut self.damage), macs.bytes());
        lists.write(&mut writes, &mut damage);
        writes.extend(macs.into_writes());
        writes.append(&mut self.writes);
        Sealed { writes, damage, queued_macs }
    }

    /// Makes all the writes or none. `false` says that another writer came between: fetch again.
    pub(super) async fn commit(mut self) -> Result<bool> {
        self.fetch_lists().await?;
        let sealed = self.seal();
        let Way::Alone(alone) = self.way else { unreachable!("a streak commits its own turns") };
        alone.commit(sealed).await
    }
}

impl<'a> Alone<'a> {
    fn new(writer: &'a mut Writer, waits: bool) -> Self {
        Alone { writer, waits, begun: false, opening: None }
    }

    async fn fetch(&mut self, reads: &[&Read]) -> Result<Vec<Found>> {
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
            // A streak leaves the token lying, and would overtake this turn if it went on.
            first.cmd("DEL").arg(keys::BATON).cmd("WATCH").arg(keys::COMMITS);
        }
        store.fetch_after(first, reads).await
    }

    async fn open(&mut self, cluster: &Cluster) -> Result<&mut Opening> {
        let opening = match self.opening {
            Some(opening) => opening,
            None => cluster.begin(&mut self.writer.damage).await?,
        };
        Ok(self.opening.insert(opening))
    }

    async fn commit(mut self, mut turn: Sealed) -> Result<bool> {
        let committed = match &mut self.writer.target {
            Target::DryRun(dry_run) => dry_run.apply(std::mem::take(&mut turn.writes)).map(|()| true)?,
            Target::Redis(store) => match store.cluster().cloned() {
                None => transaction::commit(store, Pipeline::new(), &mut turn, |last| _ = give_token(last)).await?,
                Some(cluster) => cluster.commit(*self.open(&cluster).await?, &turn.writes, &mut turn.damage).await?,
            },
        };
        if committed {
            self.writer.note(turn);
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
