//! Many turns in a row, on addresses of their own. They are fetched, folded and sent while the earlier
//! ones are still on their way, so that Redis and the writer never wait for each other.
//!
//! Redis itself checks that no other writer has come between. Each commit leaves the number of the next
//! in the *baton*, a set that every other writer deletes. The next one watches that set and adds its own
//! number. If that was missing, the set changes and the transaction fails, and so do all behind it.

mod lists;

use super::{Sealed, Turn, Way, give_token, take_token, transaction};
use crate::store::command::{Found, Read};
use crate::store::connection::Store;
use crate::store::writer::{Target, Writer};
use crate::store::{Queues, keys, macs};
use anyhow::Result;
use futures_util::stream::{FuturesOrdered, StreamExt};
use lists::Written;
use redis::Pipeline;
use std::cell::{Cell, RefCell};
use std::collections::VecDeque;
use std::rc::Rc;

/// How many turns are under way at once. Another writer's turn wastes the work on them.
const AHEAD: usize = 8;
/// With fewer jobs, a streak saves no round trips.
const FEWEST_JOBS: usize = 3;

pub(super) struct Streak {
    store: Store,
    /// Whether the database had no leases when it began.
    pub is_blank: bool,
    /// The baton of its first turn. The others count up from this random number.
    first: u64,
    /// How many of its turns are known to be committed.
    committed: Cell<usize>,
    written: RefCell<Written>,
    /// How many turns have their replies, and wait to go on.
    waiting: Cell<usize>,
}

/// A turn whose work is done.
struct Drafted<'a, T> {
    turn: Turn<'a>,
    result: T,
    /// How many turns were committed when it read its lists.
    read_after: usize,
}

/// Jobs, of which the first few are at hand.
struct Jobs<J, I> {
    open: VecDeque<Rc<J>>,
    rest: I,
}

impl<J, I: Iterator<Item = J>> Jobs<J, I> {
    fn get(&mut self, place: usize) -> Option<Rc<J>> {
        self.open.extend(self.rest.by_ref().take((place + 1).saturating_sub(self.open.len())).map(Rc::new));
        self.open.get(place).cloned()
    }
}

impl Writer {
    /// Does `work` on each job in a turn, and gives what it last returned to `done`, in order.
    /// A job must read nothing that another writes, except by loading and saving addresses of its own.
    pub async fn take_turns<J, T>(
        &mut self,
        jobs: impl Iterator<Item = J>,
        work: impl AsyncFn(&J, &mut Turn) -> Result<T>,
        mut done: impl FnMut(T),
    ) -> Result<()> {
        let mut jobs = Jobs { open: VecDeque::new(), rest: jobs.fuse() };
        loop {
            if jobs.get(FEWEST_JOBS - 1).is_some()
                && let Some(streak) = self.begin_streak().await?
            {
                self.run(&streak, &mut jobs, &work, &mut done).await?;
            }
            if self.queued_macs >= macs::MOST_QUEUED {
                self.file_macs(Queues::All).await?;
            }
            // Alone, a turn has the token, so two busy writers both get on.
            let Some(job) = jobs.get(0) else { return Ok(()) };
            done(self.take_turn(async |turn| work(&job, turn).await).await?);
            jobs.open.pop_front();
        }
    }

    async fn begin_streak(&mut self) -> Result<Option<Streak>> {
        let store = match &self.target {
            Target::Redis(store) if store.cluster().is_none() => store.clone(),
            _ => return Ok(None),
        };
        store.send(take_token(&mut Pipeline::new())).await?;
        let (first, mut commands) = (getrandom::u64()?, Pipeline::new());
        pass_baton(commands.cmd("MULTI"), first);
        store.send(give_token(&mut commands).cmd("EXEC")).await?;
        self.may_be_blank = self.may_be_blank && store.is_blank().await?;
        let (committed, written, waiting) = Default::default();
        Ok(Some(Streak { store, is_blank: self.may_be_blank, first, committed, written, waiting }))
    }

    /// Ends with the jobs, at the first turn that fails, or when there is too much to remember.
    async fn run<J, T>(
        &mut self,
        streak: &Streak,
        jobs: &mut Jobs<J, impl Iterator<Item = J>>,
        work: &impl AsyncFn(&J, &mut Turn) -> Result<T>,
        done: &mut impl FnMut(T),
    ) -> Result<()> {
        let (mut drafting, mut sent) = (FuturesOrdered::new(), FuturesOrdered::new());
        let mut next: Option<Drafted<T>> = None;
        loop {
            let under_way = drafting.len() + usize::from(next.is_some()) + sent.len();
            if under_way < AHEAD
                && self.queued_macs < macs::MOST_QUEUED
                && !streak.written.borrow().is_full()
                && let Some(job) = jobs.get(under_way)
            {
                drafting.push_back(streak.draft(job, work));
                continue;
            }
            // A list that is no longer known is read again, once the turns before are in.
            if let Some(mut drafted) = next.take_if(|drafted| streak.knows_lists(drafted) || sent.is_empty()) {
                drafted.turn.fetch_lists().await?;
                let (number, turn) = (streak.committed.get() + sent.len(), drafted.turn.seal());
                streak.written.borrow_mut().note(&turn.writes, number);
                sent.push_back(streak.commit(number, turn, drafted.result));
            }
            tokio::select! {
                biased;
                Some(committed) = sent.next() => {
                    let Some((turn, result)) = committed? else { return Ok(()) };
                    streak.committed.update(|count| count + 1);
                    jobs.open.pop_front();
                    self.note(turn);
                    done(result);
                }
                // The yield lets the connection send and receive.
                Some(drafted) = async { tokio::task::yield_now().await; drafting.next().await }, if next.is_none() => {
                    next = Some(drafted?);
                }
                else => return Ok(()),
            }
        }
    }
}

impl Streak {
    pub async fn fetch(&self, reads: &[&Read]) -> Result<Vec<Found>> {
        let found = self.store.fetch_after(Pipeline::new(), reads).await?;
        // Replies come in bursts. Redis would idle unless what each turn asks next is sent before another goes on.
        for _ in 0..=self.waiting.replace(self.waiting.get() + 1) {
            tokio::task::yield_now().await;
        }
        self.waiting.update(|count| count - 1);
        Ok(found)
    }

    async fn draft<J, T>(&self, job: Rc<J>, work: &impl AsyncFn(&J, &mut Turn) -> Result<T>) -> Result<Drafted<'_, T>> {
        let mut turn = Turn::new(Way::InStreak(self));
        let result = work(&job, &mut turn).await?;
        let mut drafted = Drafted { turn, result, read_after: self.committed.get() };
        if !self.knows_lists(&mut drafted) {
            drafted.turn.fetch_lists().await?;
        }
        Ok(drafted)
    }

    fn knows_lists<T>(&self, drafted: &mut Drafted<T>) -> bool {
        self.written.borrow().update(&mut drafted.turn.changes.lists, drafted.read_after, self.is_blank)
    }

    /// Gives back the turn and its result, unless another writer came between.
    async fn commit<T>(&self, number: usize, mut turn: Sealed, result: T) -> Result<Option<(Sealed, T)>> {
        let (baton, mut commands) = (self.first.wrapping_add(number as u64), Pipeline::new());
        commands.cmd("WATCH").arg(keys::BATON).cmd("SADD").arg(keys::BATON).arg(baton);
        // A Redis that is out of memory refuses that, but not this.
        commands.cmd("SREM").arg(keys::BATON).arg(stop(baton));
        let pass = |commands: &mut Pipeline| pass_baton(commands, baton.wrapping_add(1));
        Ok(transaction::commit(&self.store, commands, &mut turn, pass).await?.then_some((turn, result)))
    }
}

/// Lets one turn commit, and stops all that may be behind it.
fn pass_baton(commands: &mut Pipeline, to: u64) {
    let stops: Vec<String> = (1..=AHEAD as u64).map(|later| stop(to.wrapping_add(later))).collect();
    commands.cmd("DEL").arg(keys::BATON).cmd("SADD").arg(keys::BATON).arg(to).arg(stops);
}

fn stop(baton: u64) -> String {
    format!("not {baton}")
}
