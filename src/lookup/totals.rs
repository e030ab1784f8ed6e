//! A table's answers, summed by customer.

use super::question::Question;
use crate::query::Answer;
use crate::table::Sink;
use crate::time::{self, Span};
use anyhow::Result;
use hashbrown::{HashMap, HashSet};
use std::cmp::Reverse;
use std::net::IpAddr;

const COLUMNS: [&str; 5] = ["customer", "rows", "addresses", "first_time_utc", "last_time_utc"];

/// The rows without a customer are summed too, so that none goes missing unseen.
#[derive(Default)]
pub(super) struct Totals(HashMap<Option<String>, Total>);

#[derive(Default)]
struct Total {
    rows: u64,
    addresses: HashSet<IpAddr>,
    times: Option<Span>,
}

impl Totals {
    pub fn add(&mut self, question: Option<Question>, answer: Option<Answer>) {
        let total = self.0.entry(answer.and_then(|answer| answer.customer)).or_default();
        total.rows += 1;
        if let Some(Question { target, time }) = question {
            total.addresses.insert(target.address);
            total.times = Some(total.times.unwrap_or(Span::at(time)).joined(Span::at(time)));
        }
    }

    /// Those with the most rows come first, and the rows of nobody last.
    pub fn write(self, out: &mut dyn Sink) -> Result<()> {
        let mut totals = Vec::from_iter(self.0);
        totals.sort_by_cached_key(|(customer, total)| (customer.is_none(), Reverse(total.rows), customer.clone()));
        out.header(&COLUMNS.map(str::as_bytes))?;
        for (customer, Total { rows, addresses, times }) in totals {
            let [first, last] = times.map(|span| [span.from, span.to].map(time::utc)).unwrap_or_default();
            let cells = [customer.unwrap_or_default(), rows.to_string(), addresses.len().to_string(), first, last];
            out.row(&cells.each_ref().map(String::as_bytes))?;
        }
        Ok(())
    }
}
