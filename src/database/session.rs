//! The one way to write: begin, fetch, commit.

use super::command::{Found, Read, Write};
use super::damage::Damage;
use super::dry_run::DryRun;
use super::journal::{Journals, Opening};
use super::lock::{Next, Outcome, Wait};
use super::loss::Losses;
use super::reader::{Database, Keeper};
use super::transaction::{Transaction, Transactions};
use anyhow::Result;
use std::cell::{Cell, RefCell};
use std::io;
use std::sync::Arc;

/// One writer's commits. Nobody else may write through its connection, as `WATCH` belongs to that.
pub struct Session {
    target: Target,
    /// The keys that have refused a write.
    damage: RefCell<Vec<Damage>>,
}

enum Target {
    Server(Transactions),
    Cluster(Arc<Journals>, Cell<Opening>),
    DryRun(DryRun),
}

/// The writes of one commit, from [`Session::prepare`].
pub struct Commit {
    /// Only for a single server, where each write is turned into its command as it comes.
    transaction: Option<Transaction>,
    writes: Vec<Write>,
}

impl Extend<Write> for Commit {
    fn extend<I: IntoIterator<Item = Write>>(&mut self, writes: I) {
        match &mut self.transaction {
            Some(transaction) => writes.into_iter().for_each(|write| transaction.add(&write)),
            None => self.writes.extend(writes),
        }
    }
}

impl Session {
    pub fn new(database: &Database) -> Session {
        let target = match database.keeper.clone() {
            Keeper::Server(server) => Target::Server(Transactions::new(server, database.schema)),
            Keeper::Journals(journals) => Target::Cluster(journals, Cell::default()),
        };
        Session { target, damage: RefCell::default() }
    }

    /// Prints its writes to `out`, and reads as if it had made them on top of `base`.
    pub fn dry_run(base: Option<Database>, out: Box<dyn io::Write + Send>) -> Session {
        Session { target: Target::DryRun(DryRun::new(base, out)), damage: RefCell::default() }
    }

    pub fn is_dry_run(&self) -> bool {
        matches!(self.target, Target::DryRun(_))
    }

    /// Whether [`Next::GoOn`] can be granted. Then a fetch may be made while a commit is on its way, and
    /// sees that commit's writes if it is first polled after it.
    pub fn can_go_on(&self) -> bool {
        matches!(self.target, Target::Server(_))
    }

    /// A commit must follow, even of nothing, or the next writer has to wait for the lock.
    pub async fn begin(&self, wait: Wait) -> Result<()> {
        let mut damage = Vec::new();
        match &self.target {
            Target::Server(transactions) => transactions.begin(wait).await?,
            Target::Cluster(journals, opening) => opening.set(journals.begin(wait, &mut damage).await?),
            Target::DryRun(_) => {}
        }
        self.damage.borrow_mut().append(&mut damage);
        Ok(())
    }

    /// What it finds holds if the next commit is made.
    pub async fn fetch(&self, reads: &[&Read]) -> Result<Vec<Found>> {
        match &self.target {
            _ if reads.is_empty() => Ok(Vec::new()),
            Target::Server(transactions) => transactions.fetch(reads).await,
            Target::Cluster(journals, _) => journals.shards.read(reads).await,
            Target::DryRun(dry_run) => dry_run.fetch(reads).await,
        }
    }

    pub fn prepare(&self) -> Commit {
        Commit { transaction: matches!(self.target, Target::Server(_)).then(Transaction::new), writes: Vec::new() }
    }

    /// Makes all the writes or none.
    pub async fn commit(&self, commit: Commit, next: Next) -> Result<Outcome> {
        let mut damage = Vec::new();
        let outcome = match &self.target {
            Target::Server(transactions) => {
                let transaction = commit.transaction.expect("a session commits what it has prepared");
                transactions.commit(transaction, next, &mut damage).await?
            }
            Target::Cluster(journals, opening) => {
                let is_made = journals.commit(opening.get(), &commit.writes, &mut damage).await?;
                if is_made { Outcome::Made } else { Outcome::Overtaken }
            }
            Target::DryRun(dry_run) => dry_run.apply(commit.writes).map(|()| Outcome::Made)?,
        };
        self.damage.borrow_mut().append(&mut damage);
        Ok(outcome)
    }

    /// The keys that have refused a write since the last call.
    pub fn take_damage(&self) -> Vec<Damage> {
        self.damage.take()
    }
}

/// Making up for the writes that a shard of a Cluster has lost.
impl Session {
    /// Only on a Cluster: the number of the commit that has begun. Numbers rise.
    pub fn commit_number(&self) -> Option<u64> {
        if let Target::Cluster(_, opening) = &self.target { Some(opening.get().number()) } else { None }
    }

    /// Takes the shards as they are now, so that a further loss during the repair calls for another.
    pub async fn begin_repair(&self) -> Result<Losses> {
        let Target::Cluster(journals, opening) = &self.target else { return Ok(Losses::default()) };
        let mut is_due = journals.shards.shows_loss().await?;
        while is_due {
            self.begin(Wait::ForLock).await?;
            let (writes, least_number) = journals.shards.accept_stamps().await?;
            opening.update(|opening| opening.numbered_from(least_number));
            is_due = self.commit(Commit { transaction: None, writes }, Next::Stop).await? == Outcome::Overtaken;
        }
        journals.shards.noted_losses().await
    }

    /// Ends the warning of these losses.
    pub async fn end_repair(&self, losses: Losses) -> Result<()> {
        if let Target::Cluster(journals, _) = &self.target { journals.shards.strike_off(losses).await } else { Ok(()) }
    }
}
