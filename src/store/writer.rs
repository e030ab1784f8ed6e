//! One who takes [turns](super::turn), at Redis or at a dry run.

use super::address::Damage;
use super::command::{Read, Write};
use super::connection::{Endpoint, Store};
use super::dry_run::DryRun;
use super::keys;
use super::turn::{Sealed, Turn};
use anyhow::Result;
use std::io;

pub(super) enum Target {
    Redis(Store),
    DryRun(DryRun),
}

/// Has a connection to itself, as `WATCH` requires.
pub struct Writer {
    pub(super) target: Target,
    pub(super) damage: Vec<Damage>,
    /// The bytes that it has added to the queues of MACs since it last filed them.
    pub(super) queued_macs: usize,
    /// Until the database is seen to have leases.
    pub(super) may_be_blank: bool,
}

impl Writer {
    pub async fn connect(endpoint: &Endpoint) -> Result<Writer> {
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
        let mut writer = Writer { target, damage: Vec::new(), queued_macs: 0, may_be_blank: true };
        loop {
            let is_empty = match writer.store() {
                Some(store) if store.has_format().await? => return Ok(writer),
                Some(store) => !store.has_leases().await?,
                None => true,
            };
            // A new database has no token to wait for.
            let mut turn = Turn::alone(&mut writer, false);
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
            let mut turn = Turn::alone(self, true);
            let result = work(&mut turn).await?;
            if turn.commit().await? {
                return Ok(result);
            }
        }
    }

    /// Notes a turn that is committed.
    pub(super) fn note(&mut self, mut turn: Sealed) {
        self.damage.append(&mut turn.damage);
        self.queued_macs += turn.queued_macs;
    }

    /// Warns of the damaged keys that were met since the last call, and returns how many.
    pub fn report_damage(&mut self) -> u64 {
        self.damage.sort_by(|a, b| a.key.cmp(&b.key));
        self.damage.dedup();
        self.damage.drain(..).inspect(|damage| tracing::warn!("{damage}")).count() as u64
    }
}
