//! Edits to strings that hold one record a line. Many addresses share a circuit's list, so a turn
//! gathers its edits and writes each list once.

use super::address::Damage;
use super::command::{Found, Read, Write};
use super::turn::{Streak, Turn};
use anyhow::Result;
use hashbrown::HashTable;
use std::hash::BuildHasher;

#[derive(Default)]
pub(super) struct ListEdit {
    /// Records joined by newlines.
    pub added: Vec<u8>,
    pub removed: Vec<Vec<u8>>,
}

/// In the order in which they were begun, so that a dry run prints the same thing twice.
#[derive(Default)]
pub(super) struct ListEdits {
    edits: Vec<(String, ListEdit)>,
    places: HashTable<usize>,
    hasher: foldhash::fast::RandomState,
}

impl ListEdits {
    pub fn of(&mut self, key: String) -> &mut ListEdit {
        let hash_of = |&place: &usize| self.hasher.hash_one(&self.edits[place].0);
        let entry = self.places.entry(self.hasher.hash_one(&key), |&place| self.edits[place].0 == key, hash_of);
        let place = *entry.or_insert(self.edits.len()).get();
        if place == self.edits.len() {
            self.edits.push((key, ListEdit::default()));
        }
        &mut self.edits[place].1
    }

    /// A history can be long, so adding to it needs only to know whether it is empty.
    pub fn reads(&self, streak: Option<&Streak>) -> Vec<Read> {
        let read = |(key, edit): &(String, ListEdit)| match streak {
            _ if !edit.removed.is_empty() => Some(Read::Get(key.clone())),
            Some(streak) if streak.is_filled(key) => None,
            _ => Some(Read::Length(key.clone())),
        };
        self.edits.iter().filter_map(read).collect()
    }
}

impl ListEdit {
    fn applied_to(mut self, list: &[u8]) -> Vec<u8> {
        self.removed.sort_unstable();
        let mut taken = vec![false; self.removed.len()];
        let mut records: Vec<&[u8]> = list.split(|&byte| byte == b'\n').collect();
        records.retain(|&record| {
            let from = self.removed.partition_point(|other| other[..] < *record);
            let mut twins = (from..taken.len()).take_while(|&place| self.removed[place] == record);
            twins.find(|&place| !taken[place]).map(|place| taken[place] = true).is_none()
        });
        records.extend(self.added.split(|&byte| byte == b'\n'));
        records.retain(|record| !record.is_empty());
        records.join(&b'\n')
    }
}

impl Turn<'_> {
    pub(super) async fn write_lists(&mut self, lists: ListEdits) -> Result<()> {
        let reads = lists.reads(self.streak.as_ref());
        let mut fetched = reads.iter().zip(self.fetch(&reads).await?).peekable();
        for (key, mut edit) in lists.edits {
            let found = fetched.next_if(|(read, _)| read.key() == key).map(|(_, found)| found);
            if let Some((streak, found)) = self.streak.as_mut().zip(found.as_ref()) {
                streak.note(&key, matches!(found, Found::Length(_)));
            }
            match found {
                Some(Found::WrongType) => self.report(Damage::wrong_type(&key)),
                None | Some(Found::Length(1..)) => {
                    edit.added.insert(0, b'\n');
                    self.write(Write::Append(key, edit.added));
                }
                Some(Found::Bytes(list)) => match edit.applied_to(&list) {
                    edited if edited == list => {}
                    edited => self.write(Write::replace(key, edited)),
                },
                Some(_) => self.write(Write::replace(key, edit.added)),
            }
        }
        Ok(())
    }
}
