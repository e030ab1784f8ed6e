//! Records in `hcn:` of leases that their address's own keys have lost.

use super::findings::Fault;
use crate::lease::Lease;
use crate::store::circuit::circuit_histories;
use crate::store::{Depth, Stored, Turn, keys, record};
use anyhow::Result;
use hashbrown::HashSet;
use std::collections::BTreeMap;
use std::net::IpAddr;

/// A lease, with the circuit and the entry that it was read from.
struct Listed {
    circuit: String,
    entry: Vec<u8>,
    lease: Lease,
}

#[derive(Default)]
pub(super) struct LastCopies {
    addresses: Vec<(Stored, Vec<Listed>)>,
    /// Circuits and entries. These include all of an address whose keys cannot be read.
    entries: HashSet<(String, Vec<u8>)>,
}

impl LastCopies {
    pub async fn of(turn: &mut Turn<'_>, circuits: &[String]) -> Result<LastCopies> {
        let (mut found, mut listed) = (LastCopies::default(), BTreeMap::<IpAddr, Vec<Listed>>::new());
        for (circuit, list) in circuits.iter().zip(circuit_histories(turn, circuits).await?) {
            for entry in String::from_utf8_lossy(&list.bytes().unwrap_or_default()).split('\n') {
                let Some(record) = record::parse(entry) else { continue };
                let copy = Listed { circuit: circuit.clone(), entry: entry.into(), lease: record.lease(circuit) };
                match record
                    .name
                    .parse::<IpAddr>()
                    .ok()
                    .filter(|address| address.to_canonical().to_string() == record.name)
                {
                    Some(address) => listed.entry(address).or_default().push(copy),
                    None => found.keep(&[copy]),
                }
            }
        }
        let addresses: Vec<IpAddr> = listed.keys().copied().collect();
        for (mut copies, loaded) in listed.into_values().zip(turn.load(&addresses, Depth::Whole).await?) {
            let Ok(stored) = loaded else {
                found.keep(&copies);
                continue;
            };
            // One with the same start and holder is the same lease, from before it was renewed or cut.
            let derived = stored.ledger.leases();
            let is_known = |lease: &Lease| {
                let mut known = stored.stored_leases().iter().chain(&derived);
                known.any(|other| other.start == lease.start && other.holder.public_text() == lease.holder.text())
            };
            copies.retain(|copy| !is_known(&copy.lease));
            copies.sort_by(|a, b| (a.lease.start, &a.circuit, &a.entry).cmp(&(b.lease.start, &b.circuit, &b.entry)));
            copies.dedup_by(|a, b| a.lease.same_record(&b.lease));
            found.keep(&copies);
            found.addresses.extend((!copies.is_empty()).then_some((stored, copies)));
        }
        Ok(found)
    }

    fn keep(&mut self, copies: &[Listed]) {
        self.entries.extend(copies.iter().map(|copy| (copy.circuit.clone(), copy.entry.clone())));
    }

    pub fn has(&self, circuit: &str, entry: &[u8]) -> bool {
        self.entries.contains(&(circuit.to_owned(), entry.to_vec()))
    }

    /// Gives each address its leases back, as imported ones. One that would change another lease stays where it is.
    pub fn restore(self, turn: &mut Turn, repairs: bool) -> Vec<Fault> {
        let mut faults = Vec::new();
        for (mut stored, copies) in self.addresses {
            let overlaps = |lease: &Lease| {
                stored.stored_leases().iter().any(|other| other.start < lease.stop && lease.start < other.stop)
            };
            let (mut left, mut fitting): (Vec<_>, Vec<_>) = copies.into_iter().partition(|copy| overlaps(&copy.lease));
            if !fitting.is_empty() && !adopt_unchanged(&mut stored, &fitting) {
                left.append(&mut fitting);
            }
            faults.extend(left.iter().map(|copy| {
                let problem = format!(
                    "it has the only copy of `{}`, which does not fit the address's other leases. It was left as it is. \
                     Import that lease if it is right, or else remove its line",
                    String::from_utf8_lossy(&copy.entry)
                );
                Fault { key: keys::of(keys::CIRCUIT_HISTORY, &copy.circuit), problem, can_be_repaired: false }
            }));
            if fitting.is_empty() {
                continue;
            }
            let problem =
                format!("it lacks {} leases that only hcn: has, which a repair restores as imported", fitting.len());
            faults.push(Fault::repairable(keys::of(keys::HISTORY, &stored.name), problem));
            if repairs {
                // Saving the address lists them anew.
                for copy in fitting {
                    turn.changes.lists.of(keys::of(keys::CIRCUIT_HISTORY, &copy.circuit)).removed.push(copy.entry);
                }
                turn.save(&stored, &stored.ledger.leases());
            }
        }
        faults
    }
}

/// Adds `copies` to the ledger, and says whether it then has just those and the stored leases.
fn adopt_unchanged(stored: &mut Stored, copies: &[Listed]) -> bool {
    let mut due: Vec<Lease> = copies.iter().map(|copy| copy.lease.clone()).collect();
    stored.ledger.adopt(&due, None);
    due.extend_from_slice(stored.stored_leases());
    due.sort_by_key(|lease| lease.start);
    let derived = stored.ledger.leases();
    due.len() == derived.len() && Lease::lacking(&due, &derived).next().is_none()
}
