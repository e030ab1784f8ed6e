//! Reading a circuit's keys, and replacing its history.

use super::reader::Store;
use super::scan::addresses;
use super::turn::Turn;
use super::{keys, record};
use crate::database::{Damage, Found, Read, Write};
use crate::time::Span;
use anyhow::Result;
use std::net::IpAddr;

impl Turn<'_> {
    /// What each circuit's `hcn:` holds.
    pub(super) async fn circuit_histories(&mut self, circuits: &[String]) -> Result<Vec<Found>> {
        let read = |circuit: &String| Read::Get(keys::of(keys::CIRCUIT_HISTORY, circuit));
        self.fetch(&Vec::from_iter(circuits.iter().map(read))).await
    }

    pub(super) fn replace_circuit_history(&mut self, circuit: &str, records: Vec<u8>) {
        self.write(Write::replace(keys::of(keys::CIRCUIT_HISTORY, circuit), records));
    }
}

impl Store {
    /// The addresses that a circuit, in its stored form, may have held within `span`.
    pub async fn addresses_of_circuit(&self, circuit: &str, span: Span) -> Result<Vec<IpAddr>> {
        let (set, list) = (keys::of(keys::CIRCUIT, circuit), keys::of(keys::CIRCUIT_HISTORY, circuit));
        // A lease mostly moves from the set to the list, but `forget` can move one back.
        let reads = [
            Read::Field(keys::LONG_HISTORIES.into(), circuit.into()),
            Read::Set(set.clone()),
            Read::Start(list.clone(), isize::MAX as usize),
            Read::Set(set.clone()),
        ];
        let [due, before, history, after] = self.fetch_array(reads).await?;
        let (before, after) = before.list().zip(after.list()).ok_or_else(|| Damage::wrong_type(&set))?;
        let history = history.bytes().ok_or_else(|| Damage::wrong_type(&list))?;
        if due.text().and_then(|due| due.parse().ok()) > Some(history.len()) {
            return self.leased_addresses().await;
        }
        let records = record::split(&history).ok_or_else(|| Damage::unreadable(&list))?;
        let earlier = records.iter().filter(|record| record.span.overlaps(span)).map(|record| record.name);
        Ok(addresses(before.iter().chain(&after).map(String::as_str).chain(earlier)))
    }
}
