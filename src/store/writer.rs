//! One who takes turns, at Redis or in a dry run.

use super::reader::Store;
use super::turn::{Notes, Turn};
use crate::database::{Next, Outcome, Session, Wait};
use anyhow::Result;

pub struct Writer {
    pub(super) session: Session,
    store: Option<Store>,
    /// The damage since it was last reported, and the MACs since they were last filed.
    pub(super) notes: Notes,
}

impl Writer {
    pub(super) fn new(session: Session, store: Option<Store>) -> Writer {
        Writer { session, store, notes: Notes::default() }
    }

    /// For reading between turns. A dry run's own writes do not show there.
    pub fn store(&self) -> Option<&Store> {
        self.store.as_ref()
    }

    pub fn is_dry_run(&self) -> bool {
        self.session.is_dry_run()
    }

    /// Does `work` in a turn, again if another writer comes between, and returns what it last gave.
    pub async fn take_turn<T>(&mut self, mut work: impl AsyncFnMut(&mut Turn) -> Result<T>) -> Result<T> {
        loop {
            if let Some(result) = self.try_turn(Wait::ForLock, &mut work).await? {
                return Ok(result);
            }
        }
    }

    /// Gives `None` if another writer came between.
    pub(super) async fn try_turn<T>(
        &mut self,
        wait: Wait,
        work: impl AsyncFnOnce(&mut Turn) -> Result<T>,
    ) -> Result<Option<T>> {
        self.session.begin(wait).await?;
        let mut turn = Turn::new(&self.session);
        let result = work(&mut turn).await?;
        let (commit, notes) = turn.seal().await?;
        if self.session.commit(commit, Next::Stop).await? == Outcome::Overtaken {
            return Ok(None);
        }
        self.notes.add(notes);
        Ok(Some(result))
    }

    /// Warns of the damaged keys that were met since the last call, and returns how many.
    pub fn report_damage(&mut self) -> u64 {
        let damage = &mut self.notes.damage;
        damage.extend(self.session.take_damage());
        damage.sort_by(|a, b| a.key.cmp(&b.key));
        damage.dedup();
        damage.drain(..).inspect(|damage| tracing::warn!("{damage}")).count() as u64
    }
}
