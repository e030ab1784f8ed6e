//! Counting the verdicts of a table.

use crate::query::{Answer, Verdict};
use crate::table::Row;
use anyhow::Result;
use std::fmt;

/// How many rows came to what.
#[derive(Clone, Debug, Default, serde::Serialize)]
pub struct Summary {
    pub rows: u64,
    pub held: u64,
    pub unconfirmed: u64,
    pub ambiguous: u64,
    pub free: u64,
    pub no_data: u64,
    pub errors: u64,
    /// Those of the errors that a damaged key caused.
    pub damaged: u64,
    pub first_error: Option<String>,
}

impl Summary {
    pub(super) fn count(&mut self, row: &Row, answer: &Result<Answer>) {
        *match answer.as_ref().map(|answer| answer.finding.as_ref().map(|finding| finding.verdict)) {
            Ok(Some(Verdict::Held)) => &mut self.held,
            Ok(Some(Verdict::Unconfirmed)) => &mut self.unconfirmed,
            Ok(Some(Verdict::Ambiguous)) => &mut self.ambiguous,
            Ok(Some(Verdict::Free)) => &mut self.free,
            Ok(Some(Verdict::NoData) | None) => &mut self.no_data,
            Err(cause) => {
                self.first_error.get_or_insert_with(|| format!("line {}: {cause}", row.line));
                &mut self.errors
            }
        } += 1;
    }
}

impl fmt::Display for Summary {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        let Summary { rows, held, unconfirmed, ambiguous, free, no_data, errors, .. } = self;
        write!(out, "{rows} rows: {held} held, {unconfirmed} unconfirmed, {ambiguous} ambiguous, {free} free, ")?;
        write!(out, "{no_data} no-data, {errors} with an error")?;
        self.first_error.iter().try_for_each(|first| write!(out, "\nThe first error is on {first}"))
    }
}
