//! `estimate`.

use super::Exit;
use super::output::{self, Format};
use super::settings::{Global, Keeping, Wanting, Year};
use crate::checks::estimate::{Estimate, Sample, Workload};
use crate::checks::size;
use crate::replay;
use crate::time::{DAY, HOUR};
use anyhow::{Context, Result, anyhow, ensure};
use clap::value_parser;
use std::path::PathBuf;

#[derive(clap::Args)]
pub struct Args {
    /// Sample logs, best of a whole day; `-` is standard input. Without --retention, the estimate is for them alone
    #[arg(value_name = "FILE", required_unless_present = "addresses", conflicts_with_all = ["addresses", "churn"])]
    samples: Vec<PathBuf>,
    /// How many addresses are leased out
    #[arg(long, value_name = "N", requires = "churn", value_parser = value_parser!(u64).range(1..=u64::from(u32::MAX)))]
    addresses: Option<u64>,
    /// How many new leases an address gets in a day, renewals not counted, as in 0.5
    #[arg(long, value_name = "N", requires = "addresses", value_parser = churn)]
    churn: Option<f64>,
    /// The usual length of a circuit, with three for each space
    #[arg(long, value_name = "BYTES", default_value_t = 10, conflicts_with = "samples")]
    circuit_length: u8,
    #[command(flatten)]
    year: Year,
    #[command(flatten)]
    wanting: Wanting,
    #[command(flatten)]
    keeping: Keeping,
}

fn churn(text: &str) -> Result<f64> {
    let churn = text.parse().ok().filter(|churn| (0.0..=DAY as f64).contains(churn));
    churn.context("write a number from 0 to 86400, such as 0.5")
}

pub async fn run(args: Args, global: &Global) -> Result<Exit> {
    let keeping = &args.keeping;
    let workload = match args.addresses.zip(args.churn) {
        Some((addresses, churn)) => {
            ensure!(keeping.retention.is_some(), "say how long leases are kept, as in --retention 365d");
            // Each renewal is kept, and clients renew at half of it.
            let lease_time = args.wanting.wanted()?.lease_times.usual().unwrap_or(HOUR as u32).max(2);
            Workload::of_numbers(addresses, churn, lease_time, args.circuit_length.into())
        }
        None => sample(&args, global)?,
    };
    let estimate = workload.estimate(keeping.retention, keeping.feed_keep);
    let Estimate { addresses, leases, new_leases_a_day, seconds, bytes, running_bytes } = estimate;
    match global.format() {
        Format::Json => output::json(&estimate)?,
        Format::Csv => {
            let names = ["addresses", "leases", "new_leases_a_day", "seconds", "bytes", "running_bytes"];
            let row = [addresses, leases, new_leases_a_day, seconds as u64, bytes, running_bytes];
            output::rows(Format::Csv, &names, [row.map(|number| Some(number.to_string()))])?;
        }
        Format::Table => output::line(format_args!(
            "History: {leases} leases of {addresses} addresses in {:.1} days, at {new_leases_a_day} new leases a day\n\
             Memory:  {} after an import or a restart of Redis\n\
             Running: up to {}, with the feed and the room that growing histories reserve. Allow this in maxmemory",
            seconds as f64 / DAY as f64,
            size(bytes),
            size(running_bytes)
        ))?,
    }
    Ok(Exit::Success)
}

fn sample(args: &Args, global: &Global) -> Result<Workload> {
    // A year in doubt moves the sample, and changes nothing in it.
    let (archives, _) = replay::survey_all(&args.samples, args.year.year, &global.zones()?);
    ensure!(archives.len() == args.samples.len(), "not every sample could be read");
    let (mut sample, wanted) = (Sample::default(), args.wanting.wanted()?);
    for archive in archives {
        let (name, progress) = (archive.name.clone(), archive.progress(&wanted));
        let read = archive.open(&Default::default()).and_then(|text| sample.read(text, progress));
        read.with_context(|| format!("cannot read {name}"))?;
    }
    sample.untimed.complaint().map_or(Ok(()), |complaint| Err(anyhow!(complaint)))?;
    if sample.rejected > 0 {
        tracing::warn!("{} lines were rejected. `replay --dry-run` says why", sample.rejected);
    }
    sample.workload()
}
