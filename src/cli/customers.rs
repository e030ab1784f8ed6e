//! `customers`.

use super::settings::Global;
use super::{Exit, output, tables};
use crate::customers::{self, ReadOptions, Table};
use crate::lookup::DateOrder;
use crate::time::{self, typed};
use anyhow::{Context, Result};
use hashbrown::HashSet;
use jiff::tz::TimeZone;
use std::path::PathBuf;

#[derive(clap::Subcommand)]
pub enum Change {
    /// Take a table from billing, in the place of the last one
    Import {
        /// CSV or .xlsx with `customer`, `from`, `until`, and any of `circuit`, `node` and `user`; `-` is standard input
        #[arg(value_name = "FILE")]
        table: PathBuf,
        /// The zone of dates, and of times without an offset
        #[arg(long, value_name = "ZONE", value_parser = typed::zone, allow_hyphen_values = true)]
        input_zone: Option<TimeZone>,
        /// How to read a date such as 03/04/2026
        #[arg(long, value_enum, value_name = "ORDER")]
        date_order: Option<DateOrder>,
    },
    /// Take the table out of Redis, so that answers name no customer
    Remove,
}

pub async fn run(change: Change, global: &Global) -> Result<Exit> {
    let Change::Import { table, input_zone, date_order } = change else {
        let had_table = global.writer(false).await?.remove_customers().await?;
        output::remark(if had_table { "Removed the table of customers." } else { "There is no table of customers." });
        return Ok(Exit::success_if(had_table));
    };
    let (name, file) = tables::open(&table)?;
    let read = customers::read(file, &ReadOptions { input_zone, date_order });
    let Table { contracts, ignored } = read.context(name).context("nothing was written")?;
    if !ignored.is_empty() {
        output::remark(format_args!("These columns are not read: `{}`.", ignored.join("`, `")));
    }
    let written = global.writer(false).await?.replace_customers(&contracts, time::now()).await;
    written.context("the import did not finish")?;
    let customers = HashSet::<&str>::from_iter(contracts.iter().map(|contract| &*contract.customer)).len();
    output::remark(format_args!("Imported {} rows of {customers} customers.", contracts.len()));
    Ok(Exit::Success)
}
