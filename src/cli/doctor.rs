//! `doctor`.

use super::Exit;
use super::output::{self, Format};
use super::settings::{Global, Keeping, Silence, Wanting};
use crate::checks::doctor::{self, Finding, Setup, State};
use anyhow::Result;

#[derive(clap::Args)]
pub struct Args {
    /// The paths and globs that `run` follows
    #[arg(env = "LEASEDEX_FILES", value_name = "FILE")]
    files: Vec<String>,
    /// Exit with 1 for a warning too, and not only for a problem
    #[arg(long)]
    strict: bool,
    #[command(flatten)]
    wanting: Wanting,
    #[command(flatten)]
    silence: Silence,
    #[command(flatten)]
    keeping: Keeping,
}

pub async fn run(args: Args, global: &Global) -> Result<Exit> {
    let setup = Setup {
        files: args.files,
        zones: global.zones()?,
        wanted: args.wanting.wanted()?,
        silence: args.silence.silence,
        retention: args.keeping.retention,
    };
    let findings = doctor::examine(&setup, global.store().await).await;
    match global.format() {
        Format::Json => output::json(&findings)?,
        Format::Csv => {
            let row = |it: &Finding| {
                [Some(it.state.name().into()), Some(it.check.into()), Some(it.finding.clone()), it.advice.clone()]
            };
            output::rows(Format::Csv, &["state", "check", "finding", "advice"], findings.iter().map(row))?;
        }
        Format::Table => {
            for Finding { state, check, finding, advice } in &findings {
                output::line(format_args!("{:8} {check:12} {finding}", state.name()))?;
                advice.iter().try_for_each(|advice| output::line(format_args!("{:21} {advice}.", "")))?;
            }
        }
    }
    let failing = if args.strict { State::Warning } else { State::Problem };
    Ok(Exit::success_if(findings.iter().all(|finding| finding.state < failing)))
}
