//! `lookup`.

use super::output::{self, Format};
use super::settings::{Answering, Global, Silence};
use super::{Exit, tables};
use crate::lookup::{self, Lookup};
use crate::table::BadTable;
use anyhow::{Context, Result, ensure};
use std::path::PathBuf;

#[derive(clap::Args)]
pub struct Args {
    /// A table of addresses and times, as a spreadsheet saves it; `-` is standard input
    #[arg(value_name = "FILE")]
    table: PathBuf,
    #[command(flatten)]
    reading: lookup::Options,
    /// The separator of the CSV that is written: , ; | or tab
    #[arg(long, value_name = "CHARACTER", default_value = ",", value_parser = tables::separator)]
    separator: u8,
    /// Exit with 1 if any row has an error
    #[arg(long)]
    strict: bool,
    #[command(flatten)]
    answering: Answering,
    #[command(flatten)]
    silence: Silence,
}

pub async fn run(args: Args, global: &Global) -> Result<Exit> {
    let (name, file) = tables::open(&args.table)?;
    let lookup = Lookup::open(file, args.reading).context(name.clone())?;
    let store = global.store().await?;
    output::remark(format_args!("Reading {}", lookup.described()));
    let mut out = tables::sink(global.format_or(Format::Csv), args.separator);
    let answering = args.answering.options(&args.silence, usize::MAX);
    let answered = lookup.answer(&store, &answering, &mut *out, |_| Ok(())).await;
    let summary = answered.map_err(|error| if error.is::<BadTable>() { error.context(name) } else { error })?;
    output::remark(&summary);
    store.warn_of_loss().await?;
    ensure!(summary.damaged == 0, "damaged keys kept {} rows from being answered", summary.damaged);
    ensure!(summary.rows == 0 || summary.errors < summary.rows, "no row could be read");
    let has_lease = summary.held + summary.unconfirmed + summary.ambiguous > 0;
    Ok(Exit::success_if(has_lease && !(args.strict && summary.errors > 0)))
}
