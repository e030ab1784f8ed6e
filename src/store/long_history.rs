//! The history of a circuit that many share, such as a relay's interface name.
//!
//! Taking a record out of a string means sending all the others again. So for a long history the records
//! go to a *queue of removals*, in the same commit as the change to their leases. It is applied in one
//! rewrite: when it has half the history's length, or else when the queues are filed. Until then the
//! history names too many addresses, which changes no answer, as each is then looked at.
//!
//! A history can also outgrow Redis's limit on a string, and Redis says so only after the commit is made.
//! So each commit notes the length that the history should then have. One that is shorter lacks records.

use super::keys;
use super::list_edit::ListEdit;
use crate::database::{Damage, Found, LONGEST_VALUE, Read, Session, Write};
use anyhow::Result;

/// About a thousand records.
pub(super) const LONG: usize = 64 << 10;
/// The length noted for a history that has lacked records, so that no later write hides it. A repair ends that.
const NEVER_REACHED: usize = isize::MAX as usize;

pub(super) struct LongHistory {
    circuit: String,
    edit: ListEdit,
    length: usize,
    /// The length of the queue, or `None` if its key is damaged.
    queued: Option<usize>,
    is_whole: bool,
}

impl LongHistory {
    pub async fn fetch(session: &Session, edits: Vec<(String, ListEdit)>) -> Result<Vec<LongHistory>> {
        let reads = |(circuit, _): &(String, _)| {
            [Read::Length(history_key(circuit)), Read::Length(queue_key(circuit)), read_due_length(circuit)]
        };
        let reads: Vec<Read> = edits.iter().flat_map(reads).collect();
        let found = session.fetch(&Vec::from_iter(&reads)).await?;
        let history = |((circuit, edit), [history, queue, due]): ((String, ListEdit), &[Found; 3])| {
            let length = history.length().unwrap_or(0);
            LongHistory { circuit, edit, length, queued: queue.length(), is_whole: is_whole(length, due.clone()) }
        };
        Ok(edits.into_iter().zip(found.as_chunks().0).map(history).collect())
    }

    /// Whether a rewrite is due. It then sends no more than it removes, and the queue never outgrows a string.
    pub fn has_long_queue(&self) -> bool {
        let more: usize = self.edit.removed.iter().map(|record| record.len() + 1).sum();
        self.queued.is_none_or(|queued| 2 * (queued + more) > self.length)
    }

    /// Adds to the history and to its queue.
    pub fn append(self) -> Vec<Write> {
        let LongHistory { circuit, edit: ListEdit { mut added, removed }, length, is_whole, .. } = self;
        if length > 0 && !added.is_empty() {
            added.insert(0, b'\n');
        }
        let removed: Vec<u8> = removed.iter().flat_map(|record| b"\n".iter().chain(record)).copied().collect();
        let due = note_length(&circuit, if is_whole { length + added.len() } else { NEVER_REACHED });
        appends(history_key(&circuit), &added).chain(appends(queue_key(&circuit), &removed)).chain([due]).collect()
    }

    /// Applies the edit and the queue.
    pub async fn rewrite(self, session: &Session, damage: &mut Vec<Damage>) -> Result<Vec<Write>> {
        let (key, queue_key) = (history_key(&self.circuit), queue_key(&self.circuit));
        let mut found = session.fetch(&[&Read::Get(key.clone()), &Read::Get(queue_key.clone())]).await?.into_iter();
        let [history, queue] = [(); 2].map(|()| found.next().and_then(Found::bytes));
        let Some(history) = history else {
            damage.push(Damage::wrong_type(&key));
            return Ok(Vec::new());
        };
        let records = with_queue(self.edit, queue.as_deref().unwrap_or_default()).applied_to(&history);
        let mut writes = replace(&self.circuit, records, self.is_whole);
        match queue {
            Some(_) => writes.push(Write::Delete(queue_key)),
            None => damage.push(Damage::wrong_type(&queue_key)),
        }
        Ok(writes)
    }
}

pub(super) fn history_key(circuit: &str) -> String {
    keys::of(keys::CIRCUIT_HISTORY, circuit)
}

pub(super) fn queue_key(circuit: &str) -> String {
    keys::of(keys::CIRCUIT_REMOVALS, circuit)
}

pub(super) fn read_due_length(circuit: &str) -> Read {
    Read::Field(keys::LONG_HISTORIES.into(), circuit.into())
}

/// Whether a history of this length has every record. `due` is what [`read_due_length`] found.
pub(super) fn is_whole(length: usize, due: Found) -> bool {
    due.text().and_then(|due| due.parse().ok()) <= Some(length)
}

/// The edit that also removes what a queue lists.
pub(super) fn with_queue(mut edit: ListEdit, queue: &[u8]) -> ListEdit {
    edit.removed.extend(queue.split(|&byte| byte == b'\n').skip(1).map(Vec::from));
    edit
}

/// The writes that set a history, of any length, to `records`.
pub(super) fn replace(circuit: &str, records: Vec<u8>, is_whole: bool) -> Vec<Write> {
    let due = note_length(circuit, if is_whole { records.len() } else { NEVER_REACHED });
    let key = history_key(circuit);
    [Write::Delete(key.clone())].into_iter().chain(appends(key, &records)).chain([due]).collect()
}

fn note_length(circuit: &str, length: usize) -> Write {
    match length {
        0..LONG => Write::HashRemove(keys::LONG_HISTORIES.into(), vec![circuit.into()]),
        _ => Write::HashSet(keys::LONG_HISTORIES.into(), circuit.into(), length.to_string().into()),
    }
}

/// Appends in pieces that any Redis reads. Each later one starts with a newline, so that one which Redis
/// refuses leaves no half of a record.
fn appends(key: String, mut records: &[u8]) -> impl Iterator<Item = Write> {
    std::iter::from_fn(move || {
        let end = records.get(1..LONGEST_VALUE).and_then(|most| memchr::memrchr(b'\n', most));
        let piece;
        (piece, records) = records.split_at(end.map_or(records.len(), |end| end + 1));
        (!piece.is_empty()).then(|| Write::Append(key.clone(), piece.into()))
    })
}
