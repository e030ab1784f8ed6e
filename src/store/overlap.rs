//! Many turns in a row, overlapped so that Redis and the writer work at the same time.
//!
//! In each round, Redis commits one turn and fetches the addresses of the turn after next, while the
//! writer works on the turn between. Only one commit is ever on its way, and the next is sent only
//! when the reply shows that no other writer has come between. Otherwise the work in hand is done again.

use super::address::{Depth, Fetched};
use super::filing::{MOST_QUEUED, Queues};
use super::load::{Loaded, decode};
use super::turn::Turn;
use super::writer::Writer;
use crate::database::{Next, Outcome, Wait};
use crate::lease::Resource;
use anyhow::Result;
use futures_util::future::{OptionFuture, join3};
use std::collections::VecDeque;
use std::iter::Fuse;

/// The jobs that are not yet committed, of which the first few are at hand.
struct Jobs<I: Iterator> {
    open: VecDeque<I::Item>,
    rest: Fuse<I>,
}

impl<I: Iterator> Jobs<I> {
    fn has(&mut self, index: usize) -> bool {
        self.open.extend(self.rest.by_ref().take((index + 1).saturating_sub(self.open.len())));
        index < self.open.len()
    }
}

impl Writer {
    /// Does `work` on each job in a turn, with the job's addresses loaded, and gives what it last returned
    /// to `done`, in order.
    ///
    /// No two jobs may share an address, as a job's are fetched before the job ahead of it is committed.
    /// What `work` reads for itself does show all earlier jobs, but makes it wait for Redis.
    pub async fn take_turns<J, T>(
        &mut self,
        jobs: impl Iterator<Item = J>,
        resources_of: impl Fn(&J) -> (Vec<Resource>, Depth),
        work: impl AsyncFn(&J, Vec<Loaded>, &mut Turn) -> Result<T>,
        mut done: impl FnMut(T),
    ) -> Result<()> {
        let mut jobs = Jobs { open: VecDeque::new(), rest: jobs.fuse() };
        while jobs.has(0) {
            self.overlap(&mut jobs, &resources_of, &work, &mut done).await?;
            if self.notes.queued_macs >= MOST_QUEUED {
                self.file_macs(Queues::All).await?;
            }
        }
        Ok(())
    }

    /// Goes on until the jobs end, another writer comes, or MACs are to be filed. On a Cluster and in a
    /// dry run, that is one turn.
    async fn overlap<J, T>(
        &mut self,
        jobs: &mut Jobs<impl Iterator<Item = J>>,
        resources_of: &impl Fn(&J) -> (Vec<Resource>, Depth),
        work: &impl AsyncFn(&J, Vec<Loaded>, &mut Turn) -> Result<T>,
        done: &mut impl FnMut(T),
    ) -> Result<()> {
        let session = &self.session;
        let fetch = async |job: &J| {
            let (resources, depth) = resources_of(job);
            Turn::new(session).fetch_resources(&resources, depth).await
        };
        let draft = async |job: &J, fetched: Vec<Fetched>| {
            // Without the yield, the round's commit and fetch would not be sent until the work is over.
            tokio::task::yield_now().await;
            let mut turn = Turn::new(session);
            let loaded = decode(fetched);
            let result = work(job, loaded, &mut turn).await?;
            turn.seal().await.map(|(commit, notes)| (commit, (notes, result)))
        };
        session.begin(Wait::ForLock).await?;
        let (mut fetched, mut drafted) = (Some(fetch(&jobs.open[0]).await?), None);
        loop {
            let index = usize::from(drafted.is_some());
            let next = if fetched.is_some() { Next::GoOn } else { Next::Stop };
            let fetches = next == Next::GoOn
                && session.can_go_on()
                && self.notes.queued_macs < MOST_QUEUED
                && jobs.has(index + 1);
            let (commit, waiting) = drafted.unzip();
            // The commit must come first: the draft reads lists that it may write.
            let (outcome, now_fetched, now_drafted) = join3(
                OptionFuture::from(commit.map(|commit| session.commit(commit, next))),
                OptionFuture::from(fetches.then(|| fetch(&jobs.open[index + 1]))),
                OptionFuture::from(fetched.map(|fetched| draft(&jobs.open[index], fetched))),
            )
            .await;
            if let Some((outcome, (notes, result))) = outcome.transpose()?.zip(waiting) {
                if outcome != Outcome::Overtaken {
                    jobs.open.pop_front();
                    self.notes.add(notes);
                    done(result);
                }
                if outcome != Outcome::MadeAndGoingOn {
                    return Ok(());
                }
            }
            (fetched, drafted) = (now_fetched.transpose()?, now_drafted.transpose()?);
        }
    }
}
