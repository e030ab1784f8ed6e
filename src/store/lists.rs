//! Edits to strings that hold one record a line. Many addresses share a circuit's or a MAC's
//! list, so a turn gathers its edits and writes each list once.

use super::address::Damage;
use super::command::{Found, Read, Write};
use super::keys;
use super::turn::Turn;
use crate::lease::Mac;
use anyhow::Result;
use hashbrown::HashMap;

#[derive(Default)]
pub(super) struct ListEdit {
    /// Records in the form that the list has.
    pub added: Vec<u8>,
    pub removed: Vec<Vec<u8>>,
    /// A MAC's list is a set with a newline after every record, so adding to it needs no look first.
    is_mac_list: bool,
}

#[derive(Default)]
pub(super) struct ListEdits(HashMap<String, ListEdit>);

impl ListEdits {
    pub fn of(&mut self, key: String) -> &mut ListEdit {
        self.0.entry(key).or_default()
    }

    pub fn of_mac(&mut self, mac: Mac) -> &mut ListEdit {
        self.0.entry(keys::of_mac(mac)).or_insert_with(|| ListEdit { is_mac_list: true, ..ListEdit::default() })
    }
}

impl ListEdit {
    fn read(&self, key: &str) -> Option<Read> {
        match (self.removed.is_empty(), self.is_mac_list) {
            (false, _) => Some(Read::Get(key.into())),
            (true, false) => Some(Read::Length(key.into())),
            (true, true) => None,
        }
    }

    fn applied_to(mut self, list: &[u8]) -> Vec<u8> {
        self.removed.sort_unstable();
        let mut taken = vec![false; self.removed.len()];
        let mut records: Vec<&[u8]> = list.split(|&byte| byte == b'\n').collect();
        records.retain(|&record| {
            let from = self.removed.partition_point(|other| other[..] < *record);
            let mut twins = (from..taken.len()).take_while(|&place| self.removed[place] == record);
            twins.find(|&place| self.is_mac_list || !taken[place]).map(|place| taken[place] = true).is_none()
        });
        records.extend(self.added.split(|&byte| byte == b'\n'));
        records.retain(|record| !record.is_empty());
        if self.is_mac_list {
            records.push(b"");
        }
        records.join(&b'\n')
    }
}

impl Turn<'_> {
    pub(super) async fn write_lists(&mut self) -> Result<()> {
        let mut edits: Vec<_> = self.lists.0.drain().collect();
        // So that a dry run prints the same thing twice.
        edits.sort_unstable_by(|a, b| a.0.cmp(&b.0));
        let reads: Vec<Read> = edits.iter().filter_map(|(key, edit)| edit.read(key)).collect();
        let mut found = self.fetch(&reads).await?.into_iter();
        for (key, mut edit) in edits {
            if edit.is_mac_list && edit.removed.is_empty() {
                self.write(Write::Append(key, edit.added));
                continue;
            }
            match found.next().unwrap_or_default() {
                Found::WrongType => self.report(Damage::wrong_type(&key)),
                Found::Length(1..) => {
                    edit.added.insert(0, b'\n');
                    self.write(Write::Append(key, edit.added));
                }
                Found::Bytes(list) => self.write(Write::replace(key, edit.applied_to(&list))),
                _ => self.write(Write::replace(key, edit.added)),
            }
        }
        Ok(())
    }
}
