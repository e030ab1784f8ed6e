//! The writes that save changed addresses.

use super::address::Stored;
use super::lists::ListEdits;
use super::mac_entries::MacEdits;
use super::{keys, packed, record};
use crate::database::Write;
use crate::lease::{Lease, Ledger, Mac};

#[derive(Default)]
pub(super) struct Changes {
    pub writes: Vec<Write>,
    pub lists: ListEdits,
    pub macs: MacEdits,
}

impl Changes {
    /// Writes what differs between the ledger and the keys that it came from. The ledger must be settled.
    pub fn save(&mut self, mut stored: Stored) {
        let (old_history, old_latest) = stored.leases.split_at(stored.history);
        let leases = stored.ledger.leases();
        let (history, latest) = leases.split_at(leases.len().saturating_sub(1));
        self.save_history(&stored.name, stored.sealed.is_some(), old_history, history);
        self.save_macs(&stored, leases);

        let (latest, old_latest) = (latest.first().cloned(), old_latest.first());
        let latest_record = record::join(latest.as_slice());
        let circuit = latest.as_ref().and_then(|lease| lease.holder.circuit());
        let old_circuit = old_latest.and_then(|lease| lease.holder.circuit());
        if let Some(old) = old_circuit.filter(|_| old_circuit != circuit) {
            self.writes.push(Write::SetRemove(keys::of(keys::CIRCUIT, old), stored.name.clone()));
        }
        if let Some(new) = circuit.filter(|_| old_circuit != circuit || stored.is_foreign) {
            self.writes.push(Write::SetAdd(keys::of(keys::CIRCUIT, new), stored.name.clone()));
        }

        let runs = stored.ledger.runs();
        let (sealed, tip) = runs.split_at(Ledger::tip_start(runs));
        let (sealed, tip) = (packed::pack(sealed), packed::pack_tip(latest.as_ref(), &latest_record, tip));
        let is_same = latest.as_ref().zip(old_latest).is_some_and(|(new, old)| new.same_record(old));
        if !is_same && (latest.is_some() || old_latest.is_some()) {
            self.writes.push(Write::replace(keys::of(keys::LATEST, &stored.name), latest_record));
        }
        if tip != stored.tip {
            self.writes.push(Write::replace(keys::of(keys::TIP, &stored.name), tip));
        }
        let key = || keys::of(keys::RUNS, &stored.name);
        match sealed.strip_prefix(stored.sealed.as_deref().unwrap_or_default()) {
            Some([]) => {}
            Some(added) if stored.sealed.as_ref().is_none_or(|old| !old.is_empty()) => {
                self.writes.push(Write::Append(key(), added.to_vec()));
            }
            _ => self.writes.push(Write::replace(key(), sealed)),
        }
    }

    fn save_history(&mut self, name: &str, is_whole: bool, old: &[Lease], new: &[Lease]) {
        let same = old.iter().zip(new).take_while(|(old, new)| old.same_record(new)).count();
        if same < old.len() || (is_whole && same == 0 && !new.is_empty()) {
            self.writes.push(Write::replace(keys::of(keys::HISTORY, name), record::join(new)));
        } else if same < new.len() {
            self.lists.of(keys::of(keys::HISTORY, name)).added = record::join(&new[same..]);
        }
        let (old, new) = (&old[same..], &new[same..]);
        for lease in Lease::lacking(old, new) {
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

    fn save_macs(&mut self, stored: &Stored, leases: &[Lease]) {
        let old = &stored.leases;
        let are_same = old.len() == leases.len() && old.iter().zip(leases).all(|(old, new)| old.holder == new.holder);
        if are_same && !stored.is_foreign {
            return;
        }
        let macs = |leases: &[Lease]| {
            let mut macs: Vec<Mac> = leases.iter().filter_map(|lease| lease.holder.mac()).collect();
            macs.sort_unstable();
            macs.dedup();
            macs
        };
        let (before, after) = (macs(&stored.leases), macs(leases));
        for &mac in after.iter().filter(|mac| stored.is_foreign || before.binary_search(mac).is_err()) {
            self.macs.note(((mac, stored.address), true));
        }
        for &mac in before.iter().filter(|mac| stored.sealed.is_some() && after.binary_search(mac).is_err()) {
            self.macs.note(((mac, stored.address), false));
        }
    }
}
