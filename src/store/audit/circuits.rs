//! `cn:` against `ip:`, and `hcn:` against `hip:`.
//!
//! The leases do not fit in memory, so a circuit's entries are compared by the sum of their hashes.

use super::findings::{Audit, BATCH, Fault};
use super::last_copies::LastCopies;
use crate::database::{Found, Read, Write};
use crate::lease::{Lease, MISSING};
use crate::store::circuit::{circuit_histories, incomplete_circuits};
use crate::store::load::Fetch;
use crate::store::scan::in_order;
use crate::store::{Damage, Turn, keys, record};
use anyhow::Result;
use foldhash::quality::FixedState;
use hashbrown::HashMap;
use std::hash::BuildHasher;
use std::net::IpAddr;

/// One more walk finds the addresses of suspects that have this many entries.
const ENTRIES_PER_WALK: usize = 4 << 20;

#[derive(Clone, Copy, PartialEq, Eq)]
enum Kind {
    /// `cn:`, whose entries are addresses.
    Latest,
    /// `hcn:`, whose entries are records.
    History,
}

#[derive(Clone, Copy, Default, PartialEq, Eq)]
struct Sum {
    entries: usize,
    hashes: u64,
}

impl Sum {
    fn plus(self, entry: &[u8]) -> Sum {
        Sum { entries: self.entries + 1, hashes: self.hashes.wrapping_add(FixedState::default().hash_one(entry)) }
    }
}

/// By kind, and then circuit.
#[derive(Default)]
pub(super) struct Expected([HashMap<String, Sum>; 2]);

impl Expected {
    pub fn add(&mut self, name: &str, leases: &[Lease]) {
        for (index, lease) in leases.iter().enumerate() {
            let kind = if index + 1 == leases.len() { Kind::Latest } else { Kind::History };
            if let Some(circuit) = lease.holder.circuit() {
                let sum = self.0[kind as usize].entry_ref(circuit).or_default();
                *sum = sum.plus(&kind.entry(name, lease));
            }
        }
    }
}

impl Kind {
    /// The kind of key, and that from which it follows.
    fn keys(self) -> (&'static str, &'static str) {
        match self {
            Kind::Latest => (keys::CIRCUIT, keys::LATEST),
            Kind::History => (keys::CIRCUIT_HISTORY, keys::HISTORY),
        }
    }

    fn entry(self, name: &str, lease: &Lease) -> Vec<u8> {
        let mut entry = Vec::new();
        match self {
            Kind::Latest => entry.extend(name.as_bytes()),
            Kind::History => record::push(&mut entry, name, lease),
        }
        entry
    }

    fn key(self, circuit: &str) -> String {
        keys::of(self.keys().0, circuit)
    }

    /// The entries of each circuit's key.
    async fn fetch(self, from: &mut impl Fetch, circuits: &[String]) -> Result<Vec<Result<Vec<Vec<u8>>, Damage>>> {
        let found = match self {
            Kind::Latest => from.fetch_all(&Vec::from_iter(circuits.iter().map(|it| Read::Set(self.key(it))))).await?,
            Kind::History => circuit_histories(from, circuits).await?,
        };
        Ok(circuits.iter().zip(found).map(|(circuit, found)| self.entries(circuit, found)).collect())
    }

    /// The circuits whose key has to be written anew, whatever its entries.
    async fn incomplete(self, from: &mut impl Fetch) -> Result<Vec<String>> {
        if self == Kind::History { incomplete_circuits(from).await } else { Ok(Vec::new()) }
    }

    fn source_reads(self, names: &[String]) -> Vec<Read> {
        names.iter().map(|name| Read::Get(keys::of(self.keys().1, name))).collect()
    }

    fn entries(self, circuit: &str, found: Found) -> Result<Vec<Vec<u8>>, Damage> {
        match (self, found) {
            (_, Found::Missing) => Ok(Vec::new()),
            (Kind::Latest, Found::List(members)) => Ok(members),
            (Kind::History, Found::Bytes(list)) if record::split(&list).is_some() => {
                Ok(list.split(|&byte| byte == b'\n').map(Vec::from).collect())
            }
            (Kind::History, Found::Bytes(_)) => Err(Damage::unreadable(&self.key(circuit))),
            _ => Err(Damage::wrong_type(&self.key(circuit))),
        }
    }
}

/// The address in an entry.
fn name_in(entry: &[u8]) -> String {
    String::from_utf8_lossy(entry.split(|&byte| byte == b' ').next().unwrap_or_default()).into_owned()
}

impl Audit<'_> {
    /// `names` are those of all addresses.
    pub(super) async fn circuits(&mut self, names: &[String], expected: Expected) -> Result<()> {
        let found = self.store.names_of([keys::CIRCUIT, keys::CIRCUIT_HISTORY]).await?;
        for ((kind, expected), found) in [Kind::Latest, Kind::History].into_iter().zip(expected.0).zip(found) {
            let mut suspects = self.suspects(kind, found, expected).await?.into_iter().peekable();
            while suspects.peek().is_some() {
                let (mut holders, mut entries) = (HashMap::new(), 0);
                while let Some((circuit, count)) = suspects.next_if(|_| entries < ENTRIES_PER_WALK) {
                    holders.insert(circuit, Vec::new());
                    entries += count;
                }
                self.find_addresses(kind, names, &mut holders).await?;
                let mut holders = in_order(holders.into_iter().collect()).into_iter().peekable();
                while holders.peek().is_some() {
                    let (mut circuits, mut wanted) = (Vec::new(), Vec::new());
                    while let Some((circuit, indexes)) =
                        holders.next_if(|_| circuits.len().max(wanted.len()) < 2 * BATCH)
                    {
                        circuits.push(circuit);
                        wanted.extend(indexes.into_iter().map(|index: u32| names[index as usize].clone()));
                    }
                    // What a loss left behind may be stale, and the replay that must follow has those leases.
                    let keeps = kind == Kind::History && !self.after_loss;
                    if keeps {
                        self.confirm(async |turn, repairs| {
                            Ok(LastCopies::of(turn, &circuits).await?.restore(turn, repairs))
                        })
                        .await?;
                    }
                    self.confirm(async |turn, repairs| {
                        let kept = if keeps { LastCopies::of(turn, &circuits).await? } else { LastCopies::default() };
                        examine(turn, kind, &circuits, &wanted, &kept, repairs).await
                    })
                    .await?;
                }
            }
        }
        Ok(())
    }

    /// The circuits whose key is not as expected, with the number of entries that it should have.
    /// `found` are those that have a key.
    async fn suspects(
        &self,
        kind: Kind,
        found: Vec<String>,
        mut expected: HashMap<String, Sum>,
    ) -> Result<Vec<(String, usize)>> {
        let mut store = self.store;
        let incomplete = kind.incomplete(&mut store).await?;
        incomplete.iter().for_each(|circuit| _ = expected.entry_ref(circuit).or_default());
        for circuits in found.chunks(2 * BATCH) {
            for (circuit, entries) in circuits.iter().zip(kind.fetch(&mut store, circuits).await?) {
                let sum = entries.map(|all| all.iter().fold(Sum::default(), |sum, entry| sum.plus(entry)));
                if sum == Ok(*expected.entry_ref(circuit).or_default()) && !incomplete.contains(circuit) {
                    expected.remove(circuit);
                }
            }
        }
        Ok(in_order(expected.into_iter().map(|(circuit, sum)| (circuit, sum.entries)).collect()))
    }

    /// Gives each of `circuits` the indexes among `names` of the addresses that name it.
    async fn find_addresses(
        &self,
        kind: Kind,
        names: &[String],
        circuits: &mut HashMap<String, Vec<u32>>,
    ) -> Result<()> {
        let mut indexes = 0..;
        for names in names.chunks(2 * BATCH) {
            for (found, index) in self.store.fetch(&kind.source_reads(names)).await?.into_iter().zip(&mut indexes) {
                for record in record::split(&found.bytes().unwrap_or_default()).unwrap_or_default() {
                    if let Some(indexes) =
                        circuits.get_mut(record.name).filter(|indexes| indexes.last() != Some(&index))
                    {
                        indexes.push(index);
                    }
                }
            }
        }
        Ok(())
    }
}

/// `wanted` are the addresses that named the circuits during the walk. Whichever has come to since
/// is in the circuit's key, where its writer put it.
async fn examine(
    turn: &mut Turn<'_>,
    kind: Kind,
    circuits: &[String],
    wanted: &[String],
    kept: &LastCopies,
    repairs: bool,
) -> Result<Vec<Fault>> {
    let (actual, incomplete) = (kind.fetch(turn, circuits).await?, kind.incomplete(turn).await?);
    let listed = actual.iter().flatten().flatten().map(|entry| name_in(entry));
    let mut names = in_order(listed.chain(wanted.iter().cloned()).collect());
    names.retain(|name| name.parse::<IpAddr>().is_ok());

    let mut due: HashMap<&str, Vec<Vec<u8>>> = circuits.iter().map(|circuit| (&**circuit, Vec::new())).collect();
    let mut readable = Vec::new();
    for (name, found) in names.iter().zip(turn.fetch(&kind.source_reads(&names)).await?) {
        let value = found.bytes();
        let Some(records) = value.as_deref().and_then(record::split) else { continue };
        readable.push(name);
        for record in records.iter().filter(|record| record.name != MISSING) {
            if let Some(entries) = due.get_mut(record.name) {
                entries.push(kind.entry(name, &record.lease(record.name)));
            }
        }
    }

    let mut faults = Vec::new();
    for (circuit, actual) in circuits.iter().zip(actual) {
        let (key, mut due) = (kind.key(circuit), due.remove(&**circuit).unwrap_or_default());
        let actual = match actual {
            Ok(actual) => actual,
            Err(damage) => {
                faults.push(damage.into());
                continue;
            }
        };
        // Nothing says what is right for an address with a damaged key, or for what is no address.
        let is_unknown = |entry: &&Vec<u8>| !entry.is_empty() && readable.binary_search(&&name_in(entry)).is_err();
        due.extend(actual.iter().filter(is_unknown).cloned());
        let last_copies = less(&actual, &due).into_iter().filter(|entry| kept.has(circuit, entry));
        due.extend(last_copies.cloned().collect::<Vec<_>>());
        let (lacking, surplus) = (less(&due, &actual), less(&actual, &due));
        let said = [("lacks", &lacking), ("should not have", &surplus)].map(|(what, entries)| {
            let more = if entries.len() > 1 { format!(" and {} more", entries.len() - 1) } else { String::new() };
            Some(format!("it {what} `{}`{more}", String::from_utf8_lossy(entries.first()?)))
        });
        let problem = match Vec::from_iter(said.into_iter().flatten()).join("; ") {
            said if !said.is_empty() => said,
            _ if incomplete.contains(circuit) => "it once lacked records, so questions do not rely on it".into(),
            _ => continue,
        };
        faults.push(Fault::repairable(key.clone(), problem));
        if repairs && kind == Kind::History {
            turn.replace_circuit_history(circuit, due.join(&b'\n'));
        } else if repairs {
            lacking.iter().for_each(|entry| turn.write(Write::SetAdd(key.clone(), name_in(entry))));
            surplus.iter().for_each(|entry| turn.write(Write::SetRemove(key.clone(), name_in(entry))));
        }
    }
    Ok(faults)
}

/// What is left of `entries` when each of `others` takes one equal to it.
fn less<'a>(entries: &'a [Vec<u8>], others: &[Vec<u8>]) -> Vec<&'a Vec<u8>> {
    let mut counts: HashMap<&[u8], usize> = HashMap::new();
    others.iter().for_each(|other| *counts.entry(other).or_default() += 1);
    let is_left =
        |entry: &&Vec<u8>| counts.get_mut(&entry[..]).filter(|count| **count > 0).map(|count| *count -= 1).is_none();
    entries.iter().filter(is_left).collect()
}
