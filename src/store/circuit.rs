//! Reading a circuit's keys, and rewriting its history.

use super::list_edit::ListEdit;
use super::load::Fetch;
use super::long_history::{self, LongHistory, history_key, queue_key};
use super::reader::Store;
use super::scan::addresses;
use super::turn::Turn;
use super::{keys, record};
use crate::database::{Damage, Found, Read, Write};
use crate::time::Span;
use anyhow::Result;
use std::net::IpAddr;

/// What each circuit's `hcn:` holds, less what is queued for removal.
pub(super) async fn circuit_histories(from: &mut impl Fetch, circuits: &[String]) -> Result<Vec<Found>> {
    let reads = |circuit: &String| [Read::Get(history_key(circuit)), Read::Get(queue_key(circuit))];
    let mut found = from.fetch_all(&Vec::from_iter(circuits.iter().flat_map(reads))).await?.into_iter();
    let less_queue = |pair| match pair {
        (Found::Bytes(history), Found::Bytes(queue)) if !queue.is_empty() => {
            let left = long_history::with_queue(ListEdit::default(), &queue).applied_to(&history);
            if left.is_empty() { Found::Missing } else { Found::Bytes(left) }
        }
        (history, _) => history,
    };
    Ok(std::iter::from_fn(|| found.next().zip(found.next())).map(less_queue).collect())
}

/// The circuits whose `hcn:` is shorter than it was noted to be, so that questions about them walk every address.
pub(super) async fn incomplete_circuits(from: &mut impl Fetch) -> Result<Vec<String>> {
    let noted = from.fetch_all(&[Read::Hash(keys::LONG_HISTORIES.into())]).await?.remove(0).pairs().unwrap_or_default();
    let reads = Vec::from_iter(noted.iter().map(|(circuit, _)| Read::Length(history_key(circuit))));
    let incomplete = |((circuit, due), found): ((String, String), Found)| {
        (!long_history::is_whole(found.length()?, Found::Bytes(due.into()))).then_some(circuit)
    };
    Ok(noted.into_iter().zip(from.fetch_all(&reads).await?).filter_map(incomplete).collect())
}

impl Turn<'_> {
    /// `records` must be all that the circuit should have.
    pub(super) fn replace_circuit_history(&mut self, circuit: &str, records: Vec<u8>) {
        long_history::replace(circuit, records, true).into_iter().for_each(|write| self.write(write));
        self.write(Write::Delete(queue_key(circuit)));
    }

    pub(super) async fn circuits_with_removals(&mut self) -> Result<Vec<String>> {
        let [long] = self.fetch_array([Read::Hash(keys::LONG_HISTORIES.into())]).await?;
        let long = long.pairs().unwrap_or_default();
        let queues =
            self.fetch(&Vec::from_iter(long.iter().map(|(circuit, _)| Read::Length(queue_key(circuit))))).await?;
        let pending = long.into_iter().zip(queues).filter(|(_, queue)| queue.length() > Some(0));
        Ok(pending.map(|((circuit, _), _)| circuit).collect())
    }

    pub(super) async fn apply_removals(&mut self, circuit: &str) -> Result<()> {
        let mut damage = Vec::new();
        for history in LongHistory::fetch(self.session, vec![(circuit.into(), ListEdit::default())]).await? {
            history.rewrite(self.session, &mut damage).await?.into_iter().for_each(|write| self.write(write));
        }
        damage.into_iter().for_each(|damage| self.report(damage));
        Ok(())
    }
}

impl Store {
    /// The addresses that a circuit, in its stored form, may have held within `span`.
    pub async fn addresses_of_circuit(&self, circuit: &str, span: Span) -> Result<Vec<IpAddr>> {
        let (set, list) = (keys::of(keys::CIRCUIT, circuit), history_key(circuit));
        // A lease mostly moves from the set to the list, but `forget` can move one back.
        let reads = [
            long_history::read_due_length(circuit),
            Read::Set(set.clone()),
            Read::Start(list.clone(), isize::MAX as usize),
            Read::Set(set.clone()),
        ];
        let [due, before, history, after] = self.fetch_array(reads).await?;
        let (before, after) = before.list().zip(after.list()).ok_or_else(|| Damage::wrong_type(&set))?;
        let history = history.bytes().ok_or_else(|| Damage::wrong_type(&list))?;
        // Only a walk finds the leases that Redis had no room to list.
        if !long_history::is_whole(history.len(), due) {
            return self.leased_addresses().await;
        }
        let records = record::split(&history).ok_or_else(|| Damage::unreadable(&list))?;
        let earlier = records.iter().filter(|record| record.span.overlaps(span)).map(|record| record.name);
        Ok(addresses(before.iter().chain(&after).map(String::as_str).chain(earlier)))
    }
}
