//! What a streak has done to the circuits' histories, which are the only keys that its turns both share
//! and read.

use super::AHEAD;
use crate::store::command::{Found, Write};
use crate::store::keys;
use crate::store::lists::ListEdits;
use hashbrown::HashMap;
use std::hash::BuildHasher;

/// About 12 MiB.
const MOST_LISTS: usize = 440_000;

#[derive(Default)]
pub(super) struct Written {
    /// By a hash of the name. If two ever shared one, a history would be read again for nothing, or
    /// start with an empty line, which changes no answer.
    lists: HashMap<u64, LastWrite>,
    hasher: foldhash::quality::RandomState,
    /// What the last few turns have set lists to, and which turn it was.
    values: HashMap<String, (usize, Vec<u8>)>,
}

struct LastWrite {
    turn: usize,
    is_filled: bool,
}

impl Written {
    pub fn is_full(&self) -> bool {
        self.lists.len() >= MOST_LISTS
    }

    pub fn note(&mut self, writes: &[Write], turn: usize) {
        if turn.is_multiple_of(AHEAD) {
            self.values.retain(|_, (set_in, _)| *set_in + AHEAD >= turn);
        }
        for write in writes.iter().filter(|write| write.key().starts_with(keys::CIRCUIT_HISTORY)) {
            let is_filled = !matches!(write, Write::Delete(_));
            self.lists.insert(self.hasher.hash_one(write.key()), LastWrite { turn, is_filled });
            if let Write::Set(key, value) = write {
                self.values.insert(key.clone(), (turn, value.clone()));
            }
        }
    }

    /// Brings up to date what was found of lists when `committed` turns were in, and says whether all are known.
    pub fn update(&self, lists: &mut ListEdits, committed: usize, was_blank: bool) -> bool {
        for (key, edit) in &mut lists.edits {
            match self.lists.get(&self.hasher.hash_one(key.as_str())) {
                Some(last) if last.is_filled && edit.removed.is_empty() => edit.found = Some(Found::Length(1)),
                Some(last) if last.turn >= committed => {
                    let value = self.values.get(key).filter(|(set_in, _)| *set_in == last.turn);
                    edit.found = value.map(|(_, value)| Found::Bytes(value.clone()));
                }
                None if was_blank => edit.found = Some(Found::Missing),
                _ => {}
            }
        }
        lists.edits.iter().all(|(_, edit)| edit.found.is_some())
    }
}
