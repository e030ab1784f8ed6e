//! `lookup`.

use super::output::{self, Format};
use super::settings::{Answering, Global, Silence};
use super::{Exit, tables};
use crate::lookup::{self, DateOrder, Lookup};
use crate::table::BadTable;
use crate::time::typed;
use anyhow::{Context, Result, ensure};
use clap::builder::PossibleValue;
use jiff::tz::TimeZone;
use std::path::PathBuf;

#[derive(clap::Args)]
pub struct Args {
    /// A table of addresses and times, as a spreadsheet saves it; `-` is standard input
    #[arg(value_name = "FILE")]
    table: PathBuf,
    #[command(flatten)]
    reading: Reading,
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

#[derive(clap::Args)]
struct Reading {
    /// The zone of times that have no offset and no zone column
    #[arg(long, value_name = "ZONE", value_parser = typed::zone, allow_hyphen_values = true)]
    input_zone: Option<TimeZone>,
    /// How to read a date such as 03/04/2026
    #[arg(long, value_enum, value_name = "ORDER")]
    date_order: Option<DateOrder>,
    /// The column with the addresses, where its name does not tell
    #[arg(long, value_name = "NAME")]
    ip_column: Option<String>,
    /// The column with the times
    #[arg(long, value_name = "NAME")]
    time_column: Option<String>,
    /// The column with the dates, if they stand apart from the times
    #[arg(long, value_name = "NAME")]
    date_column: Option<String>,
    /// The column with the zones or offsets
    #[arg(long, value_name = "NAME")]
    zone_column: Option<String>,
}

impl Reading {
    fn options(self) -> lookup::Options {
        let Reading { input_zone, date_order, ip_column, time_column, date_column, zone_column } = self;
        lookup::Options {
            input_zone,
            date_order,
            ip_column,
            time_column,
            date_column,
            zone_column,
            ..Default::default()
        }
    }
}

impl clap::ValueEnum for DateOrder {
    fn value_variants<'a>() -> &'a [Self] {
        &[DateOrder::Dmy, DateOrder::Mdy]
    }

    fn to_possible_value(&self) -> Option<PossibleValue> {
        Some(match self {
            DateOrder::Dmy => PossibleValue::new("dmy").help("03/04/2026 is 3 April"),
            DateOrder::Mdy => PossibleValue::new("mdy").help("03/04/2026 is 4 March"),
        })
    }
}

pub async fn run(args: Args, global: &Global) -> Result<Exit> {
    let (name, file) = tables::open(&args.table)?;
    let lookup = Lookup::open(file, args.reading.options()).context(name.clone())?;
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
