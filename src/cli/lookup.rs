//! `lookup`.

use super::output::{self, Format};
use super::settings::{Answering, Global, Silence};
use super::{Exit, tables};
use crate::lookup::{self, Choice, DateOrder, Lookup, PerColumn};
use crate::table::{self, BadTable, Xlsx};
use crate::time::typed;
use anyhow::{Context, Result, ensure};
use clap::builder::PossibleValue;
use jiff::tz::TimeZone;
use std::path::PathBuf;

#[derive(clap::Args)]
pub struct Args {
    /// A table of addresses and times (CSV or .xlsx), a mail, a mailbox, a notice, or a zip of those; `-` is standard input
    #[arg(value_name = "FILE")]
    table: PathBuf,
    #[command(flatten)]
    reading: Reading,
    /// The separator of the CSV that is written: , ; | or tab
    #[arg(long, value_name = "CHARACTER", default_value = ",", value_parser = table::separator)]
    separator: u8,
    /// Write the answers to this workbook, and not to standard output
    #[arg(long, value_name = "FILE.xlsx")]
    xlsx: Option<PathBuf>,
    /// Write a row for each customer, with the number of rows that name them
    #[arg(long)]
    by_customer: bool,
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
    /// The column with the addresses: its name, or its number from 1
    #[arg(long, value_name = "COLUMN")]
    ip_column: Option<Choice>,
    /// The column with the times
    #[arg(long, value_name = "COLUMN")]
    time_column: Option<Choice>,
    /// The column with the dates, if they stand apart from the times, or `none`
    #[arg(long, value_name = "COLUMN")]
    date_column: Option<Choice>,
    /// The column with the zones or offsets, or `none`
    #[arg(long, value_name = "COLUMN")]
    zone_column: Option<Choice>,
    /// The column with the ports on those addresses, or `none`
    #[arg(long, value_name = "COLUMN")]
    port_column: Option<Choice>,
    /// The column that says TCP or UDP, or `none`
    #[arg(long, value_name = "COLUMN")]
    protocol_column: Option<Choice>,
    /// The sheet or attachment, where several hold a table: its name, or its number from 1
    #[arg(long)]
    sheet: Option<Choice>,
}

impl Reading {
    fn options(self) -> lookup::Options {
        let Reading { ip_column, time_column, date_column, zone_column, port_column, protocol_column, .. } = self;
        let columns = PerColumn { ip_column, time_column, date_column, zone_column, port_column, protocol_column };
        let Reading { input_zone, date_order, sheet, .. } = self;
        lookup::Options { input_zone, date_order, columns, sheet, ..Default::default() }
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
    let options = lookup::Options { by_customer: args.by_customer, ..args.reading.options() };
    let lookup = Lookup::open(file, &options).context(name.clone())?;
    let store = global.store().await?;
    output::remark(format_args!("Reading {}", lookup.described()));
    let mut workbook = Vec::new();
    let mut out = match args.xlsx {
        Some(_) => Box::new(Xlsx::new(&mut workbook)),
        None => tables::sink(global.format_or(Format::Csv), args.separator) as Box<dyn table::Sink + '_>,
    };
    let answering = args.answering.options(&args.silence, usize::MAX);
    let answered = lookup.answer(&store, &answering, &mut *out, |_| Ok(())).await;
    let summary = answered.map_err(|error| if error.is::<BadTable>() { error.context(name) } else { error })?;
    drop(out);
    // Only now, so that a failure leaves an earlier file of that name as it was.
    if let Some(path) = &args.xlsx {
        std::fs::write(path, workbook).with_context(|| format!("cannot write {}", crate::input::shown_name(path)))?;
    }
    output::remark(&summary);
    store.warn_of_loss().await?;
    ensure!(summary.damaged == 0, "damaged keys kept {} rows from being answered", summary.damaged);
    ensure!(summary.rows == 0 || summary.errors < summary.rows, "no row could be read");
    let has_lease = summary.held + summary.unconfirmed + summary.ambiguous > 0;
    Ok(Exit::success_if(has_lease && !(args.strict && summary.errors > 0)))
}
