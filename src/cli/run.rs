//! `run`.

use super::Exit;
use super::settings::{Global, Indexing};
use crate::daemon::{self, Daemon, Status};
use crate::follow::{self, Follower};
use crate::time;
use anyhow::Result;
use clap::builder::BoolishValueParser;
use std::sync::Arc;

#[derive(clap::Args)]
pub struct Args {
    /// Paths and globs, which need not exist yet; `-` is standard input
    #[arg(env = "LEASEDEX_FILES", value_name = "FILE")]
    files: Vec<String>,
    /// Index stamps even where they lie a zone's distance from when they were written
    #[arg(long, env = "LEASEDEX_NO_ZONE_CHECK", value_parser = BoolishValueParser::new())]
    no_zone_check: bool,
    #[command(flatten)]
    indexing: Indexing,
}

pub async fn run(args: Args, global: &Global) -> Result<Exit> {
    let (stop, indexing) = (daemon::stop_signal()?, &args.indexing);
    let options = follow::Options {
        zone: global.zone()?,
        year: indexing.year,
        check_zone: !args.no_zone_check,
        is_dry_run: indexing.dry_run,
        started: time::now(),
    };
    let follower = Follower::new(&args.files, options)?;
    let status = Arc::new(Status::default());
    let daemon = Daemon::new(follower, indexing.options(true), indexing.keeping.options(), status, stop);
    daemon.run(async || global.writer(indexing.dry_run).await).await?;
    Ok(Exit::Success)
}
