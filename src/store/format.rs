//! Connecting, which checks the format of the keys, and marks a new database with it.

use super::keys;
use super::reader::Store;
use super::writer::Writer;
use crate::database::{Advised, Database, Endpoint, Read, Session, Wait, Write};
use anyhow::{Result, bail};
use std::io;

/// The format of the `leasedex:` keys. A database that names a later one is refused.
const VERSION: u32 = 2;

impl Store {
    pub async fn connect(endpoint: &Endpoint) -> Result<Store> {
        let store = Store(Database::connect(endpoint, &keys::SCHEMA).await?);
        store.has_format().await?;
        Ok(store)
    }

    /// Whether leasedex has written here before. Fails if a later leasedex has.
    async fn has_format(&self) -> Result<bool> {
        let [found] = self.fetch_array([Read::Get(keys::FORMAT.into())]).await?;
        match found.text().as_deref() {
            Some("") => Ok(false),
            Some(version) if version.parse() == Ok(VERSION) => Ok(true),
            version => {
                let (at, version) = (self.endpoint(), version.unwrap_or("?").escape_debug());
                let cause = format!(
                    "Redis at {at} holds format version {version}, which is newer than this program's {VERSION}"
                );
                bail!(Advised::new(cause, "Upgrade leasedex"))
            }
        }
    }
}

impl Writer {
    pub async fn connect(endpoint: &Endpoint) -> Result<Writer> {
        let store = Store::connect(endpoint).await?;
        store.health().await?.refuse_eviction()?;
        Writer::new(Session::new(&store), Some(store)).reopen().await
    }

    /// A writer that prints its writes to `out`, and reads as if it had made them on top of `base`.
    pub async fn dry_run(base: Option<Store>, out: Box<dyn io::Write + Send>) -> Result<Writer> {
        Writer::new(Session::dry_run(base.as_deref().cloned(), out), base).reopen().await
    }

    /// Checks the format, as for a new connection.
    pub async fn reopen(mut self) -> Result<Writer> {
        loop {
            let is_empty = match self.store() {
                Some(store) if store.has_format().await? => return Ok(self),
                Some(store) => !store.has_addresses().await?,
                None => true,
            };
            let marked = self.try_turn(Wait::No, async |turn| {
                // Another first writer may have come since, and then what it found stands.
                let [format] = turn.fetch_array([Read::Get(keys::FORMAT.into())]).await?;
                let is_first = format.bytes().is_some_and(|format| format.is_empty());
                if is_first {
                    turn.write(Write::Set(keys::FORMAT.into(), VERSION.to_string().into()));
                }
                if is_first && is_empty {
                    turn.set_macs_indexed();
                }
                Ok(is_first)
            });
            if marked.await?.is_some_and(|is_first| is_first || self.is_dry_run()) {
                return Ok(self);
            }
        }
    }
}
