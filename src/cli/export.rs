//! `export`.

use super::Exit;
use super::output::{self, Format};
use super::settings::{Global, PoolNames, Silence};
use super::tables::{self, Within};
use crate::query;
use crate::sql::{self, ExportOptions, Exported};
use crate::table::Csv;
use anyhow::{Result, ensure};

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    within: Within,
    /// Write circuits and types byte for byte, for a database. A spreadsheet could run such a cell
    #[arg(long)]
    raw: bool,
    /// Also write prefixes, blocks of ports, users, nodes, client ids, and how far each lease is confirmed
    #[arg(long)]
    all: bool,
    #[command(flatten)]
    pools: PoolNames,
    #[command(flatten)]
    silence: Silence,
}

pub async fn run(args: Args, global: &Global) -> Result<Exit> {
    let span = args.within.span(global)?;
    let mut out = match global.format_or(Format::Csv) {
        Format::Csv if args.raw => Box::new(Csv::new(std::io::stdout(), b',').raw()),
        format => tables::sink(format, b','),
    };
    let store = global.store().await?;
    let asking = query::Options { pools: args.pools.pools(), tolerance: 0, silence: args.silence.silence, limit: 0 };
    let options = ExportOptions { span, is_raw: args.raw, is_all: args.all, asking };
    let Exported { rows, left_out, damaged } = sql::export(&store, &options, &mut *out).await?;
    if left_out > 0 {
        output::remark(format_args!("This table has no place for {left_out} prefixes and blocks. --all writes them"));
    }
    store.warn_of_loss().await?;
    ensure!(damaged == 0, "the export lacks {damaged} addresses with damaged keys");
    Ok(Exit::success_if(rows > 0))
}
