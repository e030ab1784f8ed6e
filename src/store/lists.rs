//! Edits to strings that hold one record a line. Many addresses share a circuit's list, so a turn
//! gathers its edits and writes each list once.

use super::address::Damage;
use super::command::{Found, Read, Write};
use hashbrown::HashTable;
use std::hash::BuildHasher;

#[derive(Default)]
pub(super) struct ListEdit {
    /// Records joined by newlines.
    pub added: Vec<u8>,
    pub removed: Vec<Vec<u8>>,
    /// The list as it is, once that is known.
    pub found: Option<Found>,
}

/// In the order in which they were begun, so that a dry run prints the same thing twice.
#[derive(Default)]
pub(super) struct ListEdits {
    pub edits: Vec<(String, ListEdit)>,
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

    /// What is not yet known. A history can be long, so adding to it needs only to know whether it is empty.
    pub fn reads(&self) -> Vec<Read> {
        let read = |(key, edit): &(String, ListEdit)| match edit.removed.is_empty() {
            true => Read::Length(key.clone()),
            false => Read::Get(key.clone()),
        };
        self.edits.iter().filter(|(_, edit)| edit.found.is_none()).map(read).collect()
    }

    /// Takes what those reads found.
    pub fn learn(&mut self, found: Vec<Found>) {
        let unknown = self.edits.iter_mut().filter(|(_, edit)| edit.found.is_none());
        unknown.zip(found).for_each(|((_, edit), found)| edit.found = Some(found));
    }

    pub fn write(self, writes: &mut Vec<Write>, damage: &mut Vec<Damage>) {
        for (key, mut edit) in self.edits {
            match edit.found.take().expect("every list is read before it is written") {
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
