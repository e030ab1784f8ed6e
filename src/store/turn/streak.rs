//! What a writer knows without asking, for as long as no other writer comes between its turns.

use super::Turn;
use crate::store::command::Read;
use crate::store::keys;
use anyhow::Result;
use hashbrown::HashSet;
use std::hash::BuildHasher;

/// About 2 MiB.
const MOST_FILLED: usize = 229_000;

#[derive(Default)]
pub(in crate::store) struct Streak {
    /// What the commit counter must be for the streak to go on.
    pub(super) commits: u64,
    /// Circuits' histories that have something in them, as hashes of their names. If two names ever
    /// shared one, a history would start with an empty line, which changes no answer.
    filled: HashSet<u64>,
    hasher: foldhash::quality::RandomState,
}

impl Streak {
    pub fn is_filled(&self, key: &str) -> bool {
        self.filled.contains(&self.hasher.hash_one(key))
    }

    pub fn note(&mut self, key: &str, is_filled: bool) {
        if !is_filled {
            self.filled.remove(&self.hasher.hash_one(key));
        } else if key.starts_with(keys::CIRCUIT_HISTORY) && self.filled.len() < MOST_FILLED {
            self.filled.insert(self.hasher.hash_one(key));
        }
    }
}

impl Turn<'_> {
    /// Has the next fetch bring what [`Turn::is_undisturbed`] will ask for.
    pub fn prefetch_commits(&mut self) {
        self.prefetch(read_commits());
    }

    /// Whether the last turn was this writer's, and asked the same. A turn asks once.
    pub async fn is_undisturbed(&mut self) -> Result<bool> {
        let [found] = self.fetch_array([read_commits()]).await?;
        let commits = found.text().and_then(|text| text.parse().ok());
        let last = self.last_streak.take().filter(|last| Some(last.commits) == commits);
        let is_undisturbed = last.is_some();
        self.streak = last.or(commits.map(|commits| Streak { commits, ..Streak::default() }));
        Ok(is_undisturbed)
    }
}

/// Not a [`Read::Get`], which would be counted among the addresses' keys that are found.
fn read_commits() -> Read {
    Read::Start(keys::COMMITS.into(), u64::MAX.ilog10() as usize + 1)
}
