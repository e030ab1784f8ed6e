//! What a streak has done to the circuits' histories, which are the only keys that its turns both share
//! and read.

use crate::store::command::Found;
use crate::store::keys;
use crate::store::lists::ListEdits;
use hashbrown::HashMap;
use std::hash::BuildHasher;

/// About 8 MiB.
const MOST_LISTS: usize = 440_000;

/// Lists are known by a hash of their names. If two ever shared one, a history would be read again
/// for nothing, or start with an empty line, which changes no answer.
#[derive(Default)]
pub(super) struct Written {
    lists: HashMap<u64, LastWrite>,
    hasher: foldhash::quality::RandomState,
}

struct LastWrite {
    turn: usize,
    is_filled: bool,
}

impl Written {
    pub fn is_full(&self) -> bool {
        self.lists.len() >= MOST_LISTS
    }

    pub fn note(&mut self, lists: &ListEdits, turn: usize) {
        for (key, edit) in lists.edits.iter().filter(|(key, _)| key.starts_with(keys::CIRCUIT_HISTORY)) {
            let is_filled = !edit.added.is_empty() && edit.found != Some(Found::WrongType);
            self.lists.insert(self.hasher.hash_one(key), LastWrite { turn, is_filled });
        }
    }

    /// Brings up to date what was found of lists when `committed` turns were in, and says whether all are known.
    pub fn update(&self, lists: &mut ListEdits, committed: usize, was_blank: bool) -> bool {
        for (key, edit) in &mut lists.edits {
            match self.lists.get(&self.hasher.hash_one(&*key)) {
                Some(last) if last.is_filled && edit.removed.is_empty() => edit.found = Some(Found::Length(1)),
                Some(last) if last.turn >= committed => edit.found = None,
                None if was_blank => edit.found = Some(Found::Missing),
                _ => {}
            }
        }
        lists.edits.iter().all(|(_, edit)| edit.found.is_some())
    }
}
