//! Where each daemon has got to in its logs. A position is written with the data that it follows.

use super::address::Damage;
use super::command::{Read, Write};
use super::connection::Store;
use super::keys;
use super::turn::Turn;
use anyhow::Result;

/// One machine's positions: a hash with a field for each log, and one for each daemon's last commit.
#[derive(Clone, Debug)]
pub struct PositionKey(String);

impl PositionKey {
    pub fn of_machine(name: &str) -> Self {
        PositionKey(keys::of(keys::POSITIONS, name))
    }
}

impl Store {
    pub async fn position(&self, key: &PositionKey, field: &str) -> Result<String> {
        let [found] = self.fetch_array([Read::Field(key.0.clone(), field.into())]).await?;
        Ok(found.text().ok_or_else(|| Damage::wrong_type(&key.0))?)
    }

    pub async fn positions(&self, key: &PositionKey) -> Result<Vec<(String, String)>> {
        let [found] = self.fetch_array([Read::Hash(key.0.clone())]).await?;
        Ok(found.pairs().ok_or_else(|| Damage::wrong_type(&key.0))?)
    }
}

impl Turn<'_> {
    /// Has the next fetch bring what [`Turn::position`] will ask for.
    pub fn prefetch_position(&mut self, key: &PositionKey, field: &str) {
        self.prefetch(Read::Field(key.0.clone(), field.into()));
    }

    /// A missing position is an empty one.
    pub async fn position(&mut self, key: &PositionKey, field: &str) -> Result<String> {
        let [found] = self.fetch_array([Read::Field(key.0.clone(), field.into())]).await?;
        Ok(found.text().ok_or_else(|| Damage::wrong_type(&key.0))?)
    }

    /// An empty position is removed.
    pub fn set_position(&mut self, key: &PositionKey, field: &str, value: &str) {
        self.write(match value {
            "" => Write::HashRemove(key.0.clone(), vec![field.into()]),
            _ => Write::HashSet(key.0.clone(), field.into(), value.into()),
        });
    }
}
