//! `cleanup`.

use super::Exit;
use super::output::{self, Format};
use super::settings::{Global, Keeping, Silence};
use crate::time;
use crate::upkeep::{ADDRESSES_AT_ONCE, Cleaned, Cleaner, CleanupOptions};
use anyhow::{Result, ensure};

#[derive(clap::Args)]
pub struct Args {
    /// Say what would go, and remove nothing
    #[arg(long)]
    dry_run: bool,
    /// Count back from the newest line even where the logs jump to it by over a day, as they do with a wrong clock
    #[arg(long)]
    yes: bool,
    #[command(flatten)]
    keeping: Keeping,
    #[command(flatten)]
    silence: Silence,
}

pub async fn run(args: Args, global: &Global) -> Result<Exit> {
    let mut writer = global.quiet_writer(args.dry_run).await?;
    let mut cleaner = Cleaner::new(CleanupOptions { believes_jumps: args.yes, ..args.keeping.options(&args.silence) });
    cleaner.clean_counters_and_feed(&mut writer).await?;
    let cutoff = cleaner.begin_pass(&mut writer).await?;
    while cleaner.has_steps() {
        cleaner.step(&mut writer, ADDRESSES_AT_ONCE).await?;
    }
    let Cleaned { leases, addresses, samples } = cleaner.cleaned;
    let removed = if args.dry_run { "Would remove" } else { "Removed" };
    match (global.format(), cutoff) {
        (Format::Json, _) => output::json(&cleaner.cleaned)?,
        (Format::Csv, _) => {
            let row = [leases, addresses, samples].map(|count| Some(count.to_string()));
            output::rows(Format::Csv, &["leases", "addresses", "samples"], [row])?;
        }
        (Format::Table, Some(cutoff)) => output::line(format_args!(
            "{removed} {leases} leases of {addresses} addresses that stopped before {}, and {samples} old counter samples.",
            time::local(cutoff, &global.zone()?)
        ))?,
        (Format::Table, None) => {
            let why = if args.keeping.retention.is_some() {
                "There are no leases"
            } else {
                "Without --retention every lease stays"
            };
            output::line(format_args!("{removed} {samples} old counter samples. {why}."))?;
        }
    }
    ensure!(writer.report_damage() == 0, "addresses with damaged keys were not cleaned");
    Ok(Exit::Success)
}
