//! The writes that save changed addresses.

use super::address::{Head, Stored, checksum};
use super::lists::ListEdits;
use super::mac_entries::MacEdits;
use super::{chunks, keys, packed, record};
use crate::database::Write;
use crate::lease::{Lease, Tag};

#[derive(Default)]
pub(super) struct Changes {
    pub writes: Vec<Write>,
    pub lists: ListEdits,
    pub macs: MacEdits,
}

impl Changes {
    /// Writes what differs from the keys that it came from. `leases` take the place of those that were fetched.
    pub fn save(&mut self, stored: &Stored, leases: &[Lease]) {
        let mut head = stored.head;
        if stored.resource.single().is_some() {
            self.save_public(stored, leases, &mut head);
        }
        self.save_tags(stored);
        self.save_events(stored, head);
    }

    fn save_public(&mut self, stored: &Stored, leases: &[Lease], head: &mut Head) {
        let (history, latest) = leases.split_at(leases.len().saturating_sub(1));
        self.save_history(stored, history, head);

        let (latest_record, latest, old_latest) =
            (record::join(latest), latest.first(), stored.leases.get(stored.history));
        let circuit = latest.and_then(|lease| lease.holder.circuit());
        let old_circuit = old_latest.and_then(|lease| lease.holder.circuit());
        if let Some(old) = old_circuit.filter(|_| old_circuit != circuit) {
            self.writes.push(Write::SetRemove(keys::of(keys::CIRCUIT, old), stored.name.clone()));
        }
        if let Some(new) = circuit.filter(|_| old_circuit != circuit || stored.is_foreign) {
            self.writes.push(Write::SetAdd(keys::of(keys::CIRCUIT, new), stored.name.clone()));
        }
        let is_same = latest.zip(old_latest).is_some_and(|(new, old)| new.same_record(old));
        if !is_same && (latest.is_some() || old_latest.is_some()) {
            head.latest = checksum(&latest_record);
            self.writes.push(Write::replace(keys::of(keys::LATEST, &stored.name), latest_record));
        }
    }

    /// `head` has the checksums of the public keys.
    pub fn save_events(&mut self, stored: &Stored, mut head: Head) {
        let starts = Vec::from_iter(stored.sealed.iter().map(|old| old.first).chain(stored.tip_start));
        let mut chunks = chunks::pack(&stored.ledger, &starts);
        let (last, key) = (chunks.pop(), || keys::of(keys::EVENTS, &stored.name));
        let mut is_kept = vec![false; stored.sealed.len()];
        for (first, bytes) in chunks {
            match starts
                .binary_search(&first)
                .ok()
                .filter(|&at| stored.sealed.get(at).is_some_and(|old| old.bytes == bytes))
            {
                Some(at) => is_kept[at] = true,
                None => {
                    let member = packed::compress(&bytes);
                    head.sealed += Head::sum([&member]);
                    self.writes.push(Write::ScoredAdd(key(), first, member));
                }
            }
        }
        for (old, _) in stored.sealed.iter().zip(is_kept).filter(|(_, is_kept)| !is_kept) {
            head.sealed -= Head::sum([&old.member]);
            self.writes.push(Write::SortedRemove(key(), old.member.clone()));
        }
        let tip = last.map(|(_, chunk)| [packed::bytes(&head), chunk].concat()).unwrap_or_default();
        if tip != stored.tip {
            self.writes.push(Write::replace(keys::of(keys::TIP, &stored.name), tip));
        }
    }

    fn save_history(&mut self, stored: &Stored, new: &[Lease], head: &mut Head) {
        let (name, old) = (&stored.name, &stored.leases[..stored.history]);
        let same = old.iter().zip(new).take_while(|(old, new)| old.same_record(new)).count();
        if same < old.len() || (head.history_length == 0 && !new.is_empty()) {
            let records = record::join(new);
            (head.history, head.history_length) = (checksum(&records), records.len());
            self.writes.push(Write::replace(keys::of(keys::HISTORY, name), records));
        } else if same < new.len() {
            let added = [&b"\n"[..], &record::join(&new[same..])].concat();
            let mut sum = crc32fast::Hasher::new_with_initial(u32::from_le_bytes(head.history));
            sum.update(&added);
            (head.history, head.history_length) = (sum.finalize().to_le_bytes(), head.history_length + added.len());
            self.writes.push(Write::Append(keys::of(keys::HISTORY, name), added));
        }
        let (old, new) = (&old[same..], &new[same..]);
        // A circuit may still list what its address has lost, and must not get it twice.
        let may_be_listed = Lease::lacking(new, old).filter(|_| stored.is_foreign && !stored.tip.is_empty());
        for lease in Lease::lacking(old, new).chain(may_be_listed) {
            if let Some(circuit) = lease.holder.circuit() {
                let mut gone = Vec::new();
                record::push(&mut gone, name, lease);
                self.lists.of(keys::of(keys::CIRCUIT_HISTORY, circuit)).removed.push(gone);
            }
        }
        for lease in Lease::lacking(new, old) {
            if let Some(circuit) = lease.holder.circuit() {
                record::push(&mut self.lists.of(keys::of(keys::CIRCUIT_HISTORY, circuit)).added, name, lease);
            }
        }
    }

    pub fn save_tags(&mut self, stored: &Stored) {
        let Stored { resource, ledger, loaded: (statements, events), .. } = stored;
        let (old, new) = ledger.statements.split_at(*statements);
        let may_have_lost =
            stored.is_whole && ledger.events.iter().filter(|event| event.statement < *statements).count() < *events;
        if !stored.is_foreign && !may_have_lost && new.iter().all(|said| old.last() == Some(said)) {
            return;
        }
        // Another program's leases may have been indexed, though their rows were made only just now.
        let indexed = if stored.is_foreign { &ledger.statements[..] } else { old };
        let (before, after) = (Tag::of_all(indexed.iter(), *resource), ledger.names(*resource));
        for &tag in after.iter().filter(|tag| stored.is_foreign || before.binary_search(tag).is_err()) {
            self.macs.note(((tag, *resource), true));
        }
        for &tag in before.iter().filter(|tag| stored.is_whole && after.binary_search(tag).is_err()) {
            self.macs.note(((tag, *resource), false));
        }
    }
}
