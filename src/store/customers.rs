//! The table of customers: a hash from each key of its rows to those rows.
//!
//! A large table takes many turns. So a mark says whether it is whole, and readers look at that before and after.

use super::keys::{CUSTOMERS, CUSTOMERS_MARK};
use super::reader::Store;
use super::turn::Turn;
use super::writer::Writer;
use crate::customers::{Contract, Customers, Key, Names};
use crate::database::{Found, LONGEST_VALUE, Read, Write};
use crate::lease::text;
use crate::time::Time;
use anyhow::{Result, ensure};
use std::collections::BTreeMap;

const FIELDS_PER_TURN: usize = 4096;
/// Holds a name that the import drew and, once that has finished, its time.
const MARK: &str = "import";

pub enum CustomerTable<'a> {
    Missing,
    /// An import is under way or was cut off, or a key is damaged.
    Incomplete,
    /// The rows that were asked for, and when they were imported.
    Whole(Customers<'a>, Time),
}

fn field(key: Key) -> String {
    let word = |name: &str| text::escape(name.as_bytes());
    match key {
        Key::Circuit(circuit, None) => format!("c {}", word(circuit)),
        Key::Circuit(circuit, Some(node)) => format!("c {} {}", word(circuit), word(node)),
        Key::User(user) => format!("u {}", word(user)),
        Key::Node(node) => format!("n {}", word(node)),
    }
}

fn mark() -> Read {
    Read::Field(CUSTOMERS_MARK.into(), MARK.into())
}

impl Store {
    /// The rows that may be about any of the `holders`.
    pub async fn customers<'a>(&self, holders: &'a [Vec<Names>]) -> Result<CustomerTable<'a>> {
        let [before] = self.fetch_array([mark()]).await?;
        if before == Found::Missing {
            return Ok(CustomerTable::Missing);
        }
        let keys = holders.iter().flatten().flat_map(Names::keys_to_search);
        let keys = Vec::from_iter(hashbrown::HashSet::<Key>::from_iter(keys));
        let reads = keys.iter().map(|&key| Read::Field(CUSTOMERS.into(), field(key)));
        let mut found = self.fetch(&Vec::from_iter(reads.chain([mark()]))).await?;
        let whole = || {
            let imported = found.pop().filter(|after| *after == before)?.text()?.split_once(' ')?.1.parse().ok()?;
            let filed = keys.into_iter().zip(found).filter(|(_, found)| *found != Found::Missing);
            let rows = filed.map(|(key, found)| Some((key, postcard::from_bytes(&found.bytes()?).ok()?)));
            Some(CustomerTable::Whole(rows.collect::<Option<_>>()?, imported))
        };
        Ok(whole().unwrap_or(CustomerTable::Incomplete))
    }
}

impl Writer {
    /// Puts the table in the place of the last one.
    pub async fn replace_customers(&mut self, contracts: &[Contract], now: Time) -> Result<()> {
        let (fields, own) = (filed(contracts)?, format!("{:016x}", getrandom::u64()?));
        let set_mark = |value: String| Write::HashSet(CUSTOMERS_MARK.into(), MARK.into(), value.into());
        self.take_turn(async |turn| {
            turn.write(set_mark(own.clone()));
            turn.write(Write::Delete(CUSTOMERS.into()));
            Ok(())
        })
        .await?;
        for fields in fields.chunks(FIELDS_PER_TURN) {
            let set = |(field, rows): &(String, Vec<u8>)| Write::HashSet(CUSTOMERS.into(), field.clone(), rows.clone());
            self.take_turn(async |turn| turn.write_customers(&own, fields.iter().map(set)).await).await?;
        }
        self.take_turn(async |turn| turn.write_customers(&own, [set_mark(format!("{own} {now}"))]).await).await
    }

    /// Says whether there was a table.
    pub async fn remove_customers(&mut self) -> Result<bool> {
        self.take_turn(async |turn| {
            let [found] = turn.fetch_array([mark()]).await?;
            for key in [CUSTOMERS_MARK, CUSTOMERS] {
                turn.write(Write::Delete(key.into()));
            }
            Ok(found != Found::Missing)
        })
        .await
    }
}

impl Turn<'_> {
    async fn write_customers(&mut self, own: &str, writes: impl IntoIterator<Item = Write>) -> Result<()> {
        let [found] = self.fetch_array([mark()]).await?;
        let damaged = "the table's key is damaged. Run `leasedex customers remove` first";
        ensure!(found != Found::WrongType, damaged);
        ensure!(found.text().as_deref() == Some(own), "another command has replaced or removed the table meanwhile");
        writes.into_iter().for_each(|write| self.write(write));
        Ok(())
    }
}

fn filed(contracts: &[Contract]) -> Result<Vec<(String, Vec<u8>)>> {
    let mut fields = BTreeMap::<String, Vec<&Contract>>::new();
    for contract in contracts {
        contract.names.own_keys().for_each(|key| fields.entry(field(key)).or_default().push(contract));
    }
    let packed = |(field, rows): (String, Vec<&Contract>)| {
        let bytes = postcard::to_extend(&rows, Vec::new())?;
        let (count, name) = (rows.len(), text::shown(&field[2..]));
        ensure!(bytes.len() <= LONGEST_VALUE, "{count} rows name `{name}`, which is too many to tell whose it is");
        Ok((field, bytes))
    };
    fields.into_iter().map(packed).collect()
}
