//! `counters`.

mod chart;

use super::Exit;
use super::output::{self, Format};
use super::settings::{Counting, Global, positive};
use crate::store::series::{Counter, Sample, Series};
use crate::time::{self, DAY, HOUR, MINUTE, Time};
use anyhow::{Result, bail, ensure};
use jiff::tz::TimeZone;
use std::collections::BTreeSet;

#[derive(clap::Args)]
pub struct Args {
    /// The counter to chart, such as `lines`, `started` or `lines:HOST` [default: list them all]
    name: Option<String>,
    /// The length of a time slice [default: 1m, or the nearest that a counter has]
    #[arg(long, value_name = "LENGTH", value_parser = positive)]
    precision: Option<Time>,
    #[command(flatten)]
    counting: Counting,
}

pub async fn run(args: Args, global: &Global) -> Result<Exit> {
    let (store, zone) = (global.store().await?, global.zone()?);
    let mut counters = store.counters().await?;
    counters.retain(|counter| args.name.as_ref().is_none_or(|name| *name == counter.name()));
    check_precision(&counters, args.precision)?;
    let (mut all, mut damaged) = (Vec::new(), 0);
    for series in store.series(&counters, args.precision, &args.counting.settings()).await? {
        match series {
            Ok(series) => all.push(series),
            Err(damage) if args.name.is_some() => return Err(damage.into()),
            Err(damage) => {
                tracing::warn!("{damage}");
                damaged += 1;
            }
        }
    }
    match (global.format(), &args.name, all.first()) {
        (_, Some(name), None) => output::remark(format_args!("There is no counter {name:?}. `counters` lists them.")),
        (Format::Json, Some(_), Some(series)) => output::json(series)?,
        (Format::Json, None, _) => output::json(&serde_json::json!({ "counters": all }))?,
        (Format::Csv, ..) => output::rows(Format::Csv, &["name", "precision", "time", "count"], csv_rows(&all))?,
        (Format::Table, Some(_), Some(series)) => draw(series, &zone)?,
        (Format::Table, None, Some(_)) => list(&all, &zone)?,
        (Format::Table, None, None) => output::remark("There are no counters. `run` and `replay` write them."),
    }
    ensure!(damaged == 0, "counters with damaged keys were left out");
    Ok(Exit::success_if(!all.is_empty()))
}

fn check_precision(counters: &[Counter], wanted: Option<Time>) -> Result<()> {
    let kept: BTreeSet<Time> = counters.iter().flat_map(|counter| &counter.precisions).copied().collect();
    if let Some(wanted) = wanted.filter(|wanted| !kept.is_empty() && !kept.contains(wanted)) {
        let kept: Vec<String> = kept.into_iter().map(length).collect();
        bail!("there are no samples of {}. Give --precision one of {}", length(wanted), kept.join(", "));
    }
    Ok(())
}

fn csv_rows(all: &[Series]) -> impl Iterator<Item = [Option<String>; 4]> {
    all.iter().flat_map(|Series { name, precision, samples, .. }| {
        let row = |&Sample { time, count }| [name.clone(), precision.to_string(), time::utc(time.0), count.to_string()];
        samples.iter().map(move |sample| row(sample).map(Some))
    })
}

fn draw(series: &Series, zone: &TimeZone) -> Result<()> {
    let (shown, picture) = chart::chart(series, terminal_width(), zone);
    let [latest, peak, total] = figures(shown);
    output::line(format_args!("{} per {}, {}\n", series.name, length(series.precision), span(series, shown, zone)))?;
    output::line(picture)?;
    let filling = if series.is_current { " so far" } else { "" };
    output::line(format_args!("latest {latest}{filling}, peak {peak}, total {total}"))?;
    remark_if_old(series);
    Ok(())
}

/// Counters that share their slices share a table, so that their sparklines line up.
fn list(all: &[Series], zone: &TimeZone) -> Result<()> {
    const HEADER: [&str; 5] = ["name", "latest", "peak", "total", "trend"];
    let slices = |series: &Series| (series.precision, series.samples.last().map(|sample| sample.time));
    let cells = |series: &Series, shown| [series.name.clone()].into_iter().chain(figures(shown));
    for (index, group) in all.chunk_by(|a, b| slices(a) == slices(b)).enumerate() {
        let mut widths = HEADER.map(str::len);
        for series in group {
            let cells = cells(series, &series.samples);
            widths.iter_mut().zip(cells).for_each(|(width, cell)| *width = cell.chars().count().max(*width));
        }
        let taken: usize = widths[..4].iter().map(|width| width + 2).sum();
        let room = terminal_width().saturating_sub(taken).max(10);
        let (first, gap) = (&group[0], if index > 0 { "\n" } else { "" });
        let span = span(first, chart::newest(&first.samples, room), zone);
        output::line(format_args!("{gap}Per {}, {span}\n", length(first.precision)))?;
        let rows = group.iter().map(|series| {
            let shown = chart::newest(&series.samples, room);
            cells(series, shown).chain([chart::sparkline(shown)]).map(Some).collect::<Vec<_>>()
        });
        output::rows(Format::Table, &HEADER, rows)?;
        remark_if_old(first);
    }
    Ok(())
}

fn remark_if_old(series: &Series) {
    if !series.is_current {
        output::remark("This ends in the past: nothing has been counted since.");
    }
}

/// The latest count, the highest, and their sum.
fn figures(samples: &[Sample]) -> [String; 3] {
    let counts = || samples.iter().map(|sample| i128::from(sample.count));
    [counts().next_back(), counts().max(), Some(counts().sum())].map(|figure| figure.unwrap_or(0).to_string())
}

fn span(series: &Series, shown: &[Sample], zone: &TimeZone) -> String {
    let [from, last] = [shown.first(), shown.last()].map(|sample| sample.map_or(0, |sample| sample.time.0));
    let to = if series.is_current { "now".into() } else { time::local(last + series.precision, zone) };
    format!("from {} to {to}", time::local(from, zone))
}

/// In its largest whole unit, as `--precision` takes it.
fn length(seconds: Time) -> String {
    let unit = [(DAY, 'd'), (HOUR, 'h'), (MINUTE, 'm')].into_iter().find(|(unit, _)| seconds % unit == 0);
    let (unit, letter) = unit.unwrap_or((1, 's'));
    format!("{}{letter}", seconds / unit)
}

/// A file or a pipe has room for every sample.
fn terminal_width() -> usize {
    comfy_table::Table::new().width().filter(|&width| width > 0).map_or(usize::MAX, usize::from)
}
