//! `run`.

use super::serve::{self, Serving};
use super::settings::{Global, Indexing};
use super::{Exit, upgrade};
use crate::daemon::{self, Daemon, Status};
use crate::follow::{self, Follower};
use crate::http::Server;
use crate::time;
use anyhow::Result;
use clap::builder::BoolishValueParser;
use std::sync::Arc;

#[derive(clap::Args)]
pub struct Args {
    /// Paths and globs, which need not exist yet; `-` is standard input
    #[arg(env = "LEASEDEX_FILES", value_name = "FILE")]
    files: Vec<String>,
    /// Trust stamps even where they lie a zone's distance from when they were written
    #[arg(long, env = "LEASEDEX_NO_ZONE_CHECK", value_parser = BoolishValueParser::new())]
    no_zone_check: bool,
    /// Also serve the HTTP API and the page here, except in a dry run. A port alone is on loopback
    #[arg(long, env = "LEASEDEX_LISTEN", value_name = "HOST:PORT", value_parser = serve::address)]
    listen: Option<String>,
    #[command(flatten)]
    serving: Serving,
    #[command(flatten)]
    indexing: Indexing,
}

pub async fn run(args: Args, global: &Global) -> Result<Exit> {
    let (stop, indexing) = (daemon::stop_signal()?, &args.indexing);
    let index_options = indexing.options(true)?;
    let options = follow::Options {
        wanted: index_options.wanted.clone(),
        zones: global.zones()?,
        year: indexing.year.year,
        check_zone: !args.no_zone_check,
        is_dry_run: indexing.dry_run,
        started: time::now(),
    };
    let follower = Follower::new(&args.files, options)?;
    let status = Arc::new(Status::default());
    let listen = args.listen.as_deref().filter(|_| !indexing.dry_run);
    let serve = |listen| {
        args.serving.start(listen, &indexing.silence, &indexing.keeping.counting, Some(status.clone()), global)
    };
    let server = listen.map(serve).transpose()?;
    let cleanup = indexing.keeping.options(&indexing.silence);
    let daemon = Daemon::new(follower, index_options, cleanup, !args.no_zone_check, status, stop);
    let followed = daemon
        .run(async || upgrade::writer(global, indexing.dry_run, &indexing.silence, &indexing.keeping).await)
        .await;
    server.map(Server::stop).transpose()?;
    followed.map(|()| Exit::Success)
}
