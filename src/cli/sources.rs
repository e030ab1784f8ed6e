//! `sources`.

use super::Exit;
use super::output::{self, Format};
use super::settings::{Global, Silence};
use crate::query::{HoleFound, Overview, SourceReport};
use crate::shown::Utc;
use crate::time::{self, typed};
use crate::upkeep::{Absence, note_absence};
use anyhow::Result;
use clap::Subcommand;

const COLUMNS: [&str; 7] = ["source", "state", "lines_a_second", "first_line", "last_line", "clock_error", "holes"];

#[derive(clap::Args)]
#[command(args_conflicts_with_subcommands = true)]
pub struct Args {
    #[command(subcommand)]
    change: Option<Change>,
    /// List the holes themselves
    #[arg(long)]
    holes: bool,
    #[command(flatten)]
    silence: Silence,
}

#[derive(Subcommand)]
enum Change {
    /// Say that a source no longer serves, so that its silence is no hole. Its next line ends that
    Retire {
        /// As `sources` names it
        name: String,
        /// When it stopped serving [default: now]
        #[arg(long, value_name = "TIME")]
        at: Option<String>,
    },
    /// Say that a source did not serve before its first line, so that the time before is no hole
    New { name: String },
    /// Take back that a source was new or retired
    Reinstate { name: String },
}

pub async fn run(args: Args, global: &Global) -> Result<Exit> {
    let zone = global.zone()?;
    match args.change {
        Some(Change::Retire { name, at }) => {
            let now = time::now();
            let from = at.map_or(Ok(now), |at| typed::instant(&at, Some(&zone), now))?;
            let source = note_absence(&mut global.writer(false).await?, &name, Absence::From(from)).await?;
            output::remark(format_args!("Retired {source} from {}.", time::local(from, &zone)));
            return Ok(Exit::Success);
        }
        Some(Change::New { name }) => {
            let source = note_absence(&mut global.writer(false).await?, &name, Absence::BeforeItsLogs).await?;
            output::remark(format_args!("The time before the first line of {source} is no hole for its pools."));
            return Ok(Exit::Success);
        }
        Some(Change::Reinstate { name }) => {
            let source = note_absence(&mut global.writer(false).await?, &name, Absence::Never).await?;
            output::remark(format_args!("The silences of {source} are holes again."));
            return Ok(Exit::Success);
        }
        None => {}
    }
    let overview = Overview::read(&global.store().await?, args.silence.silence, usize::MAX).await?;
    let (reports, format) = (Vec::from_iter(overview.reports()), global.format());
    let shown =
        |at: Option<Utc>| at.map(|Utc(at)| if format == Format::Csv { time::utc(at) } else { time::local(at, &zone) });
    let hole = |found: &HoleFound| {
        [found.source.clone(), shown(found.hole.from), shown(found.hole.to), Some(found.cause.name().into())]
    };
    let source = |report: &SourceReport| {
        [
            Some(report.host.clone()),
            Some(report.state().into()),
            report.lines_a_second.map(|rate| format!("{rate:.*}", if rate < 1.0 { 4 } else { 1 })),
            shown(report.oldest_line),
            shown(report.newest_line),
            report
                .clock_error_seconds
                .map(|seconds| if format == Format::Csv { seconds.to_string() } else { format!("{seconds:+} s") }),
            Some(report.closed_holes().count().to_string()),
        ]
    };
    match format {
        Format::Json => output::json(&reports)?,
        _ if args.holes => {
            let holes = reports.iter().flat_map(|report| &report.holes).map(hole);
            output::rows(format, &["source", "from", "to", "cause"], holes)?;
        }
        _ => output::rows(format, &COLUMNS, reports.iter().map(source))?,
    }
    if reports.is_empty() {
        output::remark("No source has sent a lease line yet.");
    }
    Ok(Exit::success_if(!reports.is_empty()))
}
