//! The last step of a `held` answer: from its holder to the customer of that time.

use super::answer::{Answer, CustomerDoubt, Verdict};
use crate::customers::{Names, Overlap, sole_customer};
use crate::shown::Utc;
use crate::store::{CustomerTable, Damage, Store};
use crate::time::{DAY, Span, Time};
use anyhow::Result;

/// A table cannot know who came after it was taken. This much is allowed, so that a nightly import is enough.
const TABLE_LASTS: Time = DAY + DAY / 2;

pub(super) async fn name_customers(
    store: &Store,
    answers: &mut [Result<Answer, Damage>],
    tolerance: Time,
) -> Result<()> {
    let is_held = |answer: &&mut Answer| answer.finding.as_ref().is_some_and(|it| it.verdict == Verdict::Held);
    let held = Vec::from_iter(answers.iter_mut().flatten().filter(is_held));
    if held.is_empty() {
        return Ok(());
    }
    let holders = Vec::from_iter(held.iter().map(|answer| holders_of(answer)));
    let table = store.customers(&holders).await?;
    for (answer, holders) in held.into_iter().zip(&holders) {
        let Some(Utc(time)) = answer.at else { continue };
        let named = match &table {
            CustomerTable::Missing => continue,
            CustomerTable::Incomplete => Err(CustomerDoubt::Incomplete),
            CustomerTable::Whole(_, imported) if time > imported + TABLE_LASTS => Err(CustomerDoubt::PastImport),
            CustomerTable::Whole(rows, _) => match sole_customer(holders, Span::at(time).widened(tolerance), rows) {
                Ok(customer) => customer.map(String::from).ok_or(CustomerDoubt::NotListed),
                Err(Overlap) => Err(CustomerDoubt::Overlap),
            },
        };
        (answer.customer_doubt, answer.customer) = (named.as_ref().err().copied(), named.ok());
    }
    Ok(())
}

/// They are all one party.
fn holders_of(Answer { leases, blocks, .. }: &Answer) -> Vec<Names> {
    let of_leases = leases.iter().map(|lease| [&lease.circuit, &lease.node, &lease.user]);
    let of_blocks = blocks.iter().map(|block| [&block.circuit, &block.node, &block.user]);
    let names = of_leases.chain(of_blocks).map(|names| names.map(Option::clone));
    names.map(|[circuit, node, user]| Names { circuit, node, user }).collect()
}

impl Answer {
    /// The customer, or why there is none, for a person.
    pub fn customer_in_words(&self) -> Option<&str> {
        self.customer.as_deref().or(self.customer_doubt.map(|doubt| match doubt {
            CustomerDoubt::NotListed => "Not known: the table of customers has no row for this holder at that time.",
            CustomerDoubt::Overlap => {
                "Not known: the table has rows of several customers for this holder at that time."
            }
            CustomerDoubt::PastImport => "Not known: the table of customers is too old for that time.",
            CustomerDoubt::Incomplete => "Not known: the import of the table of customers has not finished.",
        }))
    }
}
