//! `upgrade`, which the commands that add leases also do by themselves.

use super::Exit;
use super::output::{self, Format};
use super::settings::{Counting, Global, Keeping, Silence};
use crate::store::{self, Outdated, UpgradeOptions, Upgraded, Writer};
use anyhow::{Result, ensure};
use sd_notify::NotifyState;
use std::cell::Cell;
use std::time::{Duration, Instant};

const REPORT: Duration = Duration::from_secs(10);
/// How long systemd is asked to wait for the next step.
const STEP_MICROSECONDS: u32 = 120_000_000;

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    silence: Silence,
    #[command(flatten)]
    counting: Counting,
}

pub async fn run(args: Args, global: &Global) -> Result<Exit> {
    let upgraded = upgrade(global, &args.silence, &args.counting).await?;
    if upgraded.is_none() {
        output::remark("There is nothing to upgrade.");
    }
    let upgraded = upgraded.unwrap_or_default();
    if global.format() == Format::Json {
        output::json(&upgraded)?;
    }
    ensure!(upgraded.damaged_keys == 0, "all is upgraded but the damaged keys");
    Ok(Exit::success_if(!upgraded.has_old_writer))
}

/// A writer for a database that is upgraded first, if it needs that and this is no dry run.
pub async fn writer(global: &Global, is_dry_run: bool, silence: &Silence, keeping: &Keeping) -> Result<Writer> {
    match global.writer(is_dry_run).await {
        Err(error) if error.is::<Outdated>() && !is_dry_run => {
            upgrade(global, silence, &keeping.counting).await?;
            global.writer(false).await
        }
        writer => writer,
    }
}

async fn upgrade(global: &Global, silence: &Silence, counting: &Counting) -> Result<Option<Upgraded>> {
    let (endpoint, reported) = (global.endpoint()?, Cell::new(None::<Instant>));
    let progress = |done, all| {
        if all > 0 && reported.get().is_none_or(|last| last.elapsed() >= REPORT) {
            reported.set(Some(Instant::now()));
            tracing::info!("upgrading Redis at {endpoint}: {done} of {all} addresses");
        }
        // A long upgrade would look like a daemon that hangs. Outside systemd there is nobody to tell.
        let _ = sd_notify::notify(&[NotifyState::ExtendTimeoutUsec(STEP_MICROSECONDS), NotifyState::Watchdog]);
    };
    let options = UpgradeOptions { silence: silence.silence, counters: counting.settings() };
    let Some(upgraded) = store::upgrade(&endpoint, &options, progress).await? else { return Ok(None) };
    tracing::info!("upgraded Redis at {endpoint}: {} addresses converted", upgraded.addresses);
    for host in &upgraded.retired {
        tracing::info!("retired the source {host}, which has long been silent");
    }
    if upgraded.has_old_writer {
        tracing::warn!(
            "an earlier leasedex is still writing there, and most of its lines are lost. \
             Stop it, run `leasedex upgrade` again, and replay the logs since"
        );
    }
    Ok(Some(upgraded))
}
