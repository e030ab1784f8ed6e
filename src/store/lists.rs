//! Edits to strings that hold one record a line. Many addresses share a circuit's list, so a turn
//! gathers its edits and writes each list once.

use super::keys;
use super::list_edit::ListEdit;
use super::long_history::{LONG, LongHistory};
use crate::database::{Damage, Found, Read, Session, Write};
use anyhow::Result;
use hashbrown::HashTable;
use std::hash::BuildHasher;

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

    /// Adding to a list needs only to know whether it is empty. Of a long one, no more is read than shows that.
    pub fn reads(&self) -> Vec<Read> {
        let read = |(key, edit): &(String, ListEdit)| match edit.removed.is_empty() {
            true => Read::Length(key.clone()),
            false if key.starts_with(keys::CIRCUIT_HISTORY) => Read::Start(key.clone(), LONG),
            false => Read::Get(key.clone()),
        };
        self.edits.iter().map(read).collect()
    }

    /// `found` is what those reads found.
    pub async fn into_writes(
        self,
        found: Vec<Found>,
        session: &Session,
        damage: &mut Vec<Damage>,
    ) -> Result<Vec<Write>> {
        let (mut writes, mut long) = (Vec::with_capacity(self.edits.len()), Vec::new());
        for ((key, mut edit), found) in self.edits.into_iter().zip(found) {
            let is_long = found.length().is_some_and(|length| length + edit.added.len() >= LONG);
            match (found, key.strip_prefix(keys::CIRCUIT_HISTORY)) {
                (Found::WrongType, _) => damage.push(Damage::wrong_type(&key)),
                (_, Some(circuit)) if is_long => long.push((circuit.to_owned(), edit)),
                (Found::Length(1..), _) => {
                    edit.added.insert(0, b'\n');
                    writes.push(Write::Append(key, edit.added));
                }
                (Found::Bytes(list), _) => match edit.applied_to(&list) {
                    edited if edited == list => {}
                    edited => writes.push(Write::replace(key, edited)),
                },
                _ => writes.push(Write::replace(key, edit.added)),
            }
        }
        for history in LongHistory::fetch(session, long).await? {
            let is_due = history.has_long_queue();
            writes.extend(if is_due { history.rewrite(session, damage).await? } else { history.append() });
        }
        Ok(writes)
    }
}
