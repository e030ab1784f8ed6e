//! `import`.

use super::output::{self, Format};
use super::settings::{Global, Keeping, NoCircuit, Silence};
use super::tables::{self, SqlReading};
use super::{Exit, upgrade};
use crate::query::When;
use crate::sql::{self, Export, ImportOptions, Imported};
use crate::store::Outdated;
use crate::time::{self, Span};
use anyhow::{Context, Result, ensure};
use std::path::PathBuf;

#[derive(clap::Args)]
pub struct Args {
    /// Leases, radacct or fixed blocks, as psql, mysql, sqlite3 or `export` writes them; `-` is standard input
    #[arg(value_name = "FILE")]
    table: PathBuf,
    /// The table has every lease from this time, so an address without one was free [default: no such promise]
    #[arg(long, value_name = "TIME", requires = "covers_to")]
    covers_from: Option<String>,
    /// And up to this time
    #[arg(long, value_name = "TIME", requires = "covers_from")]
    covers_to: Option<String>,
    /// Exit with 1 if any row is rejected or in conflict
    #[arg(long)]
    strict: bool,
    /// Send the lease changes to the feed
    #[arg(long)]
    feed: bool,
    /// Print the writes as redis-cli commands, and make none
    #[arg(long)]
    dry_run: bool,
    #[command(flatten)]
    reading: SqlReading,
    #[command(flatten)]
    no_circuit: NoCircuit,
    #[command(flatten)]
    silence: Silence,
    #[command(flatten)]
    keeping: Keeping,
}

pub async fn run(args: Args, global: &Global) -> Result<Exit> {
    let zone = global.zone()?;
    let covers = When::parse(None, args.covers_from.as_deref(), args.covers_to.as_deref(), true, &zone)?.span();
    let covers = (covers != Span::ALL).then_some(covers);
    ensure!(covers.is_none_or(|span| span.to <= time::now()), "--covers-to lies in the future, which no table covers");
    let (name, file) = tables::open(&args.table)?;
    // Before a long read, so that a wrong --redis shows at once.
    if !args.dry_run
        && let Err(error) = global.store().await
        && !error.is::<Outdated>()
    {
        return Err(error);
    }
    let export = Export::read(&name, file, &args.reading.options(global)?, &args.no_circuit.no_circuit)
        .context("nothing was written")?;
    let (dates, read) = (export.span, export.taken + export.rejected);
    let modified = args.table.metadata().ok().filter(|file| file.is_file()).and_then(|file| file.modified().ok());
    let written = modified.and_then(|at| jiff::Timestamp::try_from(at).ok()).map(|at| at.as_second());
    let counters = args.keeping.counting.settings();
    let options = ImportOptions { counters, covers, written, retention: args.keeping.retention, feed: args.feed };
    let mut writer = upgrade::writer(global, args.dry_run, &args.silence, &args.keeping).await?;
    let done = sql::import(export, &mut writer, options).await;
    let done = done.context("the import did not finish, and can safely be run again")?;

    let Imported { imported, known, replaced, rejected, skipped, conflicts, past_retention, .. } = done;
    let spelled = |span: Span| format!("{} to {}", time::local(span.from, &zone), time::local(span.to, &zone));
    let left_out = if skipped > 0 { format!(", {skipped} left out for a damaged key") } else { String::new() };
    output::remark(format_args!(
        "Rows:      {read} read, {imported} imported, {known} already known, {rejected} rejected{left_out}"
    ));
    output::remark(format_args!("Dates:     {}", dates.map_or("none".into(), spelled)));
    output::remark(match covers {
        Some(span) if done.covered => format!("Covers:    {}", spelled(span)),
        Some(_) => "Covers:    no span, as a row that was left out would make its address look free".into(),
        None => "Covers:    no span, so a time without a row has no-data (see --covers-from)".into(),
    });
    if done.unaddressed > 0 {
        output::remark(format_args!("Ignored:   {} sessions that held no address", done.unaddressed));
    }
    if done.undated > 0 {
        output::remark(format_args!(
            "Undated:   {} sessions, from a clock that was not set or the repeated hour. They only leave a doubt",
            done.undated
        ));
    }
    if replaced > 0 {
        output::remark(format_args!(
            "Replaced:  {replaced} rows of an earlier import. If this export is the older one, import the newer again"
        ));
    }
    if conflicts > 0 {
        output::remark(format_args!(
            "Conflicts: {conflicts} overlaps between holders. Between circuits, the verdict is ambiguous"
        ));
    }
    if past_retention > 0 {
        output::remark(format_args!(
            "Retention: {past_retention} rows are already past it, and the next cleanup removes them"
        ));
    }
    if global.format() == Format::Json && !args.dry_run {
        output::json(&done)?;
    }
    ensure!(done.damaged_keys == 0, "damaged keys kept some leases from being written");
    ensure!(
        done.covered || covers.is_none(),
        "the span was not recorded. Correct or remove the rejected rows, and import again"
    );
    Ok(Exit::success_if(!args.strict || rejected + conflicts == 0))
}
