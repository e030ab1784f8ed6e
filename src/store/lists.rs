//! Edits to strings that hold one record a line. Many addresses share a circuit's list, so a turn
//! gathers its edits and writes each list once.

use crate::database::{Damage, Found, Read, Write};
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
    indexes: HashTable<usize>,
    hasher: foldhash::fast::RandomState,
}

impl ListEdits {
    pub fn of(&mut self, key: String) -> &mut ListEdit {
        let hash_of = |&index: &usize| self.hasher.hash_one(&self.edits[index].0);
        let entry = self.indexes.entry(self.hasher.hash_one(&key), |&index| self.edits[index].0 == key, hash_of);
        let index = *entry.or_insert(self.edits.len()).get();
        if index == self.edits.len() {
            self.edits.push((key, ListEdit::default()));
        }
        &mut self.edits[index].1
    }

    /// A history can be long, so adding to it needs only to know whether it is empty.
    pub fn reads(&self) -> Vec<Read> {
        let read = |(key, edit): &(String, ListEdit)| match edit.removed.is_empty() {
            true => Read::Length(key.clone()),
            false => Read::Get(key.clone()),
        };
        self.edits.iter().map(read).collect()
    }

    /// `found` is what those reads found.
    pub fn into_writes(self, found: Vec<Found>, damage: &mut Vec<Damage>) -> Vec<Write> {
        let mut writes = Vec::with_capacity(self.edits.len());
        for ((key, mut edit), found) in self.edits.into_iter().zip(found) {
            match found {
                Found::WrongType => damage.push(Damage::wrong_type(&key)),
                Found::Length(1..) => {
                    edit.added.insert(0, b'\n');
                    writes.push(Write::Append(key, edit.added));
                }
                Found::Bytes(list) => match edit.applied_to(&list) {
                    edited if edited == list => {}
                    edited => writes.push(Write::replace(key, edited)),
                },
                _ => writes.push(Write::replace(key, edit.added)),
            }
        }
        writes
    }
}

impl ListEdit {
    fn applied_to(mut self, list: &[u8]) -> Vec<u8> {
        self.removed.sort_unstable();
        let mut taken = vec![false; self.removed.len()];
        let mut records: Vec<&[u8]> = list.split(|&byte| byte == b'\n').collect();
        records.retain(|&record| {
            let from = self.removed.partition_point(|other| other[..] < *record);
            let mut twins = (from..taken.len()).take_while(|&index| self.removed[index] == record);
            twins.find(|&index| !taken[index]).map(|index| taken[index] = true).is_none()
        });
        records.extend(self.added.split(|&byte| byte == b'\n'));
        records.retain(|record| !record.is_empty());
        records.join(&b'\n')
    }
}
