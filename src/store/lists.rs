//! Edits to strings that hold one record a line. Many addresses share a circuit's or a MAC's
//! list, so a turn gathers its edits and writes each list once.

use super::address::Damage;
use super::command::{Found, Read, Write};
use super::keys;
use super::turn::Turn;
use crate::lease::Mac;
use anyhow::Result;
use hashbrown::HashTable;
use std::hash::BuildHasher;

#[derive(Default)]
pub(super) struct ListEdit {
    /// Records joined by newlines.
    pub added: Vec<u8>,
    pub removed: Vec<Vec<u8>>,
    /// Whether it holds each record once, as a MAC's list does.
    is_set: bool,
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

    pub fn of_mac(&mut self, mac: Mac) -> &mut ListEdit {
        let edit = self.of(keys::of_mac(mac));
        edit.is_set = true;
        edit
    }
}

impl ListEdit {
    pub fn add(&mut self, record: &str) {
        self.added.extend((!self.added.is_empty()).then_some(b'\n'));
        self.added.extend(record.as_bytes());
    }

    /// A history can be long, so adding to it needs only to know whether it is empty.
    fn read(&self, key: &str) -> Read {
        if self.is_set || !self.removed.is_empty() { Read::Get(key.into()) } else { Read::Length(key.into()) }
    }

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
        if self.is_set {
            records.sort_unstable();
            records.dedup();
        }
        records.join(&b'\n')
    }
}

impl Turn<'_> {
    /// Makes sure that a question about `mac` finds `address`.
    pub fn index_mac(&mut self, mac: Mac, address: &str) {
        self.changes.lists.of_mac(mac).add(address);
    }

    /// Turns the changes so far into writes.
    pub(super) async fn write_lists(&mut self) -> Result<()> {
        let changes = std::mem::take(&mut self.changes);
        changes.writes.into_iter().for_each(|write| self.write(write));
        let reads: Vec<Read> = changes.lists.edits.iter().map(|(key, edit)| edit.read(key)).collect();
        let found = self.fetch(&reads).await?;
        for ((key, mut edit), found) in changes.lists.edits.into_iter().zip(found) {
            match found {
                Found::WrongType => self.report(Damage::wrong_type(&key)),
                Found::Length(1..) => {
                    edit.added.insert(0, b'\n');
                    self.write(Write::Append(key, edit.added));
                }
                Found::Bytes(list) => match edit.applied_to(&list) {
                    edited if edited == list => {}
                    edited => self.write(Write::replace(key, edited)),
                },
                _ => self.write(Write::replace(key, edit.added)),
            }
        }
        Ok(())
    }
}
