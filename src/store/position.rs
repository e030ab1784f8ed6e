//! Where each daemon has got to in its logs. A position is written with the data that it follows.

use super::keys;
use super::reader::Store;
use super::turn::Turn;
use crate::database::{Damage, Read, Write};
use crate::lease::text;
use anyhow::Result;

/// One machine's part of the positions: a field for each log, and one for each daemon's last commit.
#[derive(Clone, Debug)]
pub struct PositionKey(String);

/// As field and value.
#[derive(Default)]
pub struct Positions {
    pub own: Vec<(String, String)>,
    /// Those of other machines, one of which may be this one under an earlier name.
    pub others: Vec<(String, String)>,
}

impl PositionKey {
    pub fn of_machine(name: &str) -> Self {
        PositionKey(text::escape(name.as_bytes()))
    }

    fn field(&self, field: &str) -> String {
        format!("{} {field}", self.0)
    }

    fn read(&self, field: &str) -> Read {
        Read::Field(keys::POSITIONS.into(), self.field(field))
    }
}

impl Store {
    pub async fn position(&self, key: &PositionKey, field: &str) -> Result<String> {
        let [found] = self.fetch_array([key.read(field)]).await?;
        Ok(found.text().ok_or_else(|| Damage::wrong_type(keys::POSITIONS))?)
    }

    pub async fn positions(&self, key: &PositionKey) -> Result<Positions> {
        let [found] = self.fetch_array([Read::Hash(keys::POSITIONS.into())]).await?;
        let mut positions = Positions::default();
        for (field, value) in found.pairs().ok_or_else(|| Damage::wrong_type(keys::POSITIONS))? {
            let Some((machine, field)) = field.split_once(' ') else { continue };
            let list = if machine == key.0 { &mut positions.own } else { &mut positions.others };
            list.push((field.into(), value));
        }
        Ok(positions)
    }
}

impl Turn<'_> {
    /// Has the next fetch bring what [`Turn::position`] will ask for.
    pub fn prefetch_position(&mut self, key: &PositionKey, field: &str) {
        self.prefetch(key.read(field));
    }

    /// A missing position is an empty one.
    pub async fn position(&mut self, key: &PositionKey, field: &str) -> Result<String> {
        let [found] = self.fetch_array([key.read(field)]).await?;
        Ok(found.text().ok_or_else(|| Damage::wrong_type(keys::POSITIONS))?)
    }

    /// An empty position is removed.
    pub fn set_position(&mut self, key: &PositionKey, field: &str, value: &str) {
        self.write(match value {
            "" => Write::HashRemove(keys::POSITIONS.into(), vec![key.field(field)]),
            _ => Write::HashSet(keys::POSITIONS.into(), key.field(field), value.into()),
        });
    }
}
