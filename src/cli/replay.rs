//! `replay`.

use super::settings::{Global, Indexing};
use super::{Exit, output, upgrade};
use crate::replay;
use anyhow::{Result, bail, ensure};
use indicatif::{ProgressBar, ProgressStyle};
use std::io::IsTerminal;
use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Duration;

#[derive(clap::Args)]
pub struct Args {
    /// Plain, gzip, zstd, xz or bzip2, in any order; `-` is standard input
    #[arg(required = true, value_name = "FILE")]
    archives: Vec<PathBuf>,
    /// Exit with 1 if any line is rejected, or any file gives no event
    #[arg(long)]
    strict: bool,
    /// Send the lease changes to the feed
    #[arg(long)]
    feed: bool,
    /// The pass in which files start whose first line is in the hour that repeats, where nothing else shows it
    #[arg(long, value_name = "PASS")]
    repeated_hour: Option<Pass>,
    #[command(flatten)]
    indexing: Indexing,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Pass {
    First,
    Second,
}

pub async fn run(args: Args, global: &Global) -> Result<Exit> {
    let (zone, indexing) = (global.zone()?, &args.indexing);
    // The message for a missing file would show the URL's password.
    let is_url = |path: &PathBuf| path.to_string_lossy().contains("://") && !path.exists();
    ensure!(
        !args.archives.iter().any(is_url),
        "a URL is named as a file. Name Redis with --redis, and pipe a download into `replay -`"
    );
    let (mut archives, years) = replay::survey_all(&args.archives, indexing.year.year, &global.zones()?);
    let (unopened, options) = (args.archives.len() - archives.len(), indexing.options(args.feed)?);
    if archives.is_empty() {
        return Ok(Exit::Failure);
    }
    let stop_for = |doubts: Vec<String>, what: &str, advice: &str| {
        doubts.iter().for_each(|doubt| tracing::warn!("the {what} is in doubt: {doubt}"));
        if !doubts.is_empty() && indexing.dry_run {
            tracing::warn!("a real replay would stop here{advice}");
        }
        ensure!(doubts.is_empty() || indexing.dry_run, "nothing was written{advice}");
        Ok(())
    };
    let advice = ". Give the year of each file's first line with --year, in one command for each half year, \
                  or put each file's date in its name";
    stop_for(years, "year", advice)?;
    let pass = args.repeated_hour.map(|pass| pass as usize);
    stop_for(replay::settle_passes(&mut archives, pass, &options.wanted), "hour", "")?;
    let writer = upgrade::writer(global, indexing.dry_run, &indexing.silence, &indexing.keeping).await?;
    stop_for(replay::doubts_of_guesses(&archives, writer.store(), &options).await?, "year or zone", "")?;

    let progress = Arc::new(AtomicU64::new(0));
    let shares_terminal = indexing.dry_run && std::io::stdout().is_terminal();
    let bar =
        (!shares_terminal).then(|| progress_bar(archives.iter().map(|archive| archive.size).sum(), progress.clone()));
    let replayed = replay::replay(archives, writer, options, &zone, progress).await;
    bar.transpose()?.inspect(ProgressBar::finish_and_clear);

    let mut summary =
        replayed.map_err(|error| error.context("the replay did not finish, and can safely be run again"))?;
    summary.retention = indexing.keeping.retention;
    output::remark(&summary);
    if unopened + summary.failed_files > 0 {
        bail!("{} of {} files could not be read to the end", unopened + summary.failed_files, args.archives.len());
    } else if summary.refused_files > 0 {
        bail!("{} of {} files were refused", summary.refused_files, args.archives.len());
    } else if summary.all_rejected() {
        bail!("every lease line was rejected");
    } else if summary.indexed.damaged_keys > 0 {
        bail!("damaged keys kept some leases from being written");
    }
    Ok(Exit::success_if(!args.strict || (summary.read.rejected == 0 && summary.files_without_events == 0)))
}

/// Shows `progress` on a terminal, until the bar is finished.
fn progress_bar(total: Option<u64>, progress: Arc<AtomicU64>) -> Result<ProgressBar> {
    let (bar, template) = match total {
        Some(total) => (ProgressBar::new(total), "{wide_bar} {percent}% of {total_bytes}, {bytes_per_sec}, {eta} left"),
        None => (ProgressBar::no_length(), "{spinner} {bytes} read, {bytes_per_sec}"),
    };
    let bar = bar.with_style(ProgressStyle::with_template(template)?);
    let writing = ProgressStyle::with_template("{spinner} {total_bytes} read, writing the last leases")?;
    let shown = bar.clone();
    std::thread::spawn(move || {
        while !shown.is_finished() && !shown.is_hidden() {
            let read = progress.load(Ordering::Relaxed);
            // Bytes do not measure the last window's commit, so "0s left" would be untrue.
            if total.is_some_and(|total| read >= total) {
                shown.set_style(writing.clone());
            }
            shown.set_position(read);
            std::thread::sleep(Duration::from_millis(100));
        }
    });
    Ok(bar)
}
