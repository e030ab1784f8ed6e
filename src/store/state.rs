//! What is known of the whole database.

use super::reader::Store;
use super::turn::Turn;
use super::{keys, packed};
use crate::coverage::Calendar;
use crate::database::{Damage, Found, Read, Write};
use crate::time::Time;
use anyhow::Result;

const CALENDAR: &str = "calendar";
const KEPT_FROM: &str = "kept-from";
const MACS_INDEXED: &str = "macs-indexed";

#[derive(Clone, Debug, Default)]
pub struct State {
    pub calendar: Calendar,
    /// Leases that stopped before this time have been removed.
    pub kept_from: Option<Time>,
    /// Whether every lease can be found through the index of MACs. Another indexer's cannot.
    pub macs_indexed: bool,
}

impl State {
    pub(super) fn read() -> Read {
        Read::Hash(keys::STATE.into())
    }

    pub(super) fn decode(found: Found) -> Result<State, Damage> {
        let (items, mut state) = (found.members().ok_or_else(|| Damage::wrong_type(keys::STATE))?, State::default());
        let unreadable = |_| Damage::unreadable(keys::STATE);
        for [field, value] in items.as_chunks().0 {
            match str::from_utf8(field) {
                Ok(CALENDAR) => state.calendar = postcard::from_bytes(value).map_err(unreadable)?,
                Ok(KEPT_FROM) => state.kept_from = postcard::from_bytes(value).map_err(unreadable)?,
                Ok(MACS_INDEXED) => state.macs_indexed = true,
                _ => {}
            }
        }
        Ok(state)
    }
}

impl Store {
    pub async fn state(&self) -> Result<State> {
        let [found] = self.fetch_array([State::read()]).await?;
        Ok(State::decode(found)?)
    }
}

impl Turn<'_> {
    /// Has the next fetch bring what [`Turn::state`] will ask for.
    pub fn prefetch_state(&mut self) {
        self.prefetch(State::read());
    }

    pub async fn state(&mut self) -> Result<State> {
        let [found] = self.fetch_array([State::read()]).await?;
        // If it has the wrong type, the writes to it fail and are reported, and leases are indexed all the same.
        Ok(State::decode(found).unwrap_or_default())
    }

    pub async fn change_calendar(&mut self, change: impl FnOnce(&mut Calendar)) -> Result<()> {
        let before = self.state().await?.calendar;
        let mut calendar = before.clone();
        change(&mut calendar);
        if calendar != before {
            self.write(Write::HashSet(keys::STATE.into(), CALENDAR.into(), packed::bytes(&calendar)));
        }
        Ok(())
    }

    /// Records that leases which stopped before `cutoff` are going.
    pub async fn keep_from(&mut self, cutoff: Time) -> Result<()> {
        if self.state().await?.kept_from < Some(cutoff) {
            self.write(Write::HashSet(keys::STATE.into(), KEPT_FROM.into(), packed::bytes(&Some(cutoff))));
        }
        Ok(())
    }

    /// Does nothing if a cleanup has moved it on `from` there meanwhile.
    pub async fn move_cutoff_back(&mut self, from: Time, to: Option<Time>) -> Result<()> {
        if self.state().await?.kept_from == Some(from) {
            self.write(Write::HashSet(keys::STATE.into(), KEPT_FROM.into(), packed::bytes(&to)));
        }
        Ok(())
    }

    pub fn set_macs_indexed(&mut self) {
        self.write(Write::HashSet(keys::STATE.into(), MACS_INDEXED.into(), "1".into()));
    }
}
