//! `export`.

use super::Exit;
use super::output::Format;
use super::settings::Global;
use super::tables::{self, Within};
use crate::sql;
use crate::table::Csv;
use anyhow::{Result, ensure};

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    within: Within,
    /// Write circuits and types byte for byte, for a database. A spreadsheet could run such a cell
    #[arg(long)]
    raw: bool,
}

pub async fn run(args: Args, global: &Global) -> Result<Exit> {
    let span = args.within.span(global)?;
    let mut out = match global.format_or(Format::Csv) {
        Format::Csv if args.raw => Box::new(Csv::new(std::io::stdout(), b',').raw()),
        format => tables::sink(format, b','),
    };
    let store = global.store().await?;
    let (rows, damaged) = sql::export(&store, span, args.raw, &mut *out).await?;
    store.warn_of_loss().await?;
    ensure!(damaged == 0, "the export lacks {damaged} addresses with damaged keys");
    Ok(Exit::success_if(rows > 0))
}
