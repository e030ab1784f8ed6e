//! `forget`.

use super::Exit;
use super::output::{self, Format};
use super::settings::Global;
use crate::query::When;
use crate::upkeep::{self, Forgotten};
use anyhow::{Result, ensure};

#[derive(clap::Args)]
pub struct Args {
    /// The first second to forget, or the start of this date
    #[arg(long, value_name = "TIME")]
    from: String,
    /// The last second to forget, or the end of this date
    #[arg(long, value_name = "TIME")]
    to: String,
    /// Do it. Without this, only show what would go
    #[arg(long)]
    yes: bool,
}

pub async fn run(args: Args, global: &Global) -> Result<Exit> {
    let zone = global.zone()?;
    let when = When::parse(None, Some(&args.from), Some(&args.to), false, &zone)?;
    let mut writer = global.quiet_writer(!args.yes).await?;
    let forgotten = upkeep::forget(&mut writer, when.span()).await?;
    let Forgotten { addresses, leases, examples } = &forgotten;
    let verb = if args.yes { "Forgot" } else { "Would forget" };
    let among = if examples.len() < *leases { " Among them:" } else { "" };
    let said = format!(
        "{verb} the lines {}: {leases} leases of {addresses} addresses go or change.{among}",
        when.described(&zone)
    );
    match global.format() {
        Format::Json => output::json(&forgotten)?,
        Format::Csv => output::leases(Format::Csv, examples, &zone)?,
        Format::Table => output::line(said).and_then(|()| output::leases(Format::Table, examples, &zone))?,
    }
    let damaged = writer.report_damage();
    ensure!(args.yes, "nothing was changed. Add --yes to do it");
    ensure!(damaged == 0, "addresses with damaged keys were left as they are");
    Ok(Exit::Success)
}
