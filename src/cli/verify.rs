//! `verify`, with and without a file.

use super::settings::{Global, NoCircuit, Silence};
use super::tables::{self, SqlReading, Within};
use super::{Exit, output};
use crate::lease::text;
use crate::sql::{self, Compared, Export};
use crate::store::audit::{self, Audited, Fault};
use crate::time::{self, Time, typed};
use anyhow::{Result, ensure};
use std::path::{Path, PathBuf};

#[derive(clap::Args)]
pub struct Args {
    /// An export of the SQL table to compare with; `-` is standard input. Without it, the keys are checked
    #[arg(value_name = "FILE")]
    table: Option<PathBuf>,
    #[command(flatten)]
    within: Within,
    /// Times that lie this near each other agree [default: 0]
    #[arg(long, value_name = "LENGTH", value_parser = typed::length, requires = "table")]
    tolerance: Option<Time>,
    /// Rebuild the keys that follow from others. Safe beside the daemon
    #[arg(long, conflicts_with = "table")]
    repair: bool,
    #[command(flatten)]
    reading: SqlReading,
    #[command(flatten)]
    no_circuit: NoCircuit,
    #[command(flatten)]
    silence: Silence,
}

pub async fn run(args: Args, global: &Global) -> Result<Exit> {
    match &args.table {
        Some(path) => against_file(path, &args, global).await,
        None => {
            ensure!(args.within.span(global)? == time::Span::ALL, "--from and --to need a FILE to compare with");
            keys(args.repair, args.silence.silence, global).await
        }
    }
}

async fn against_file(path: &Path, args: &Args, global: &Global) -> Result<Exit> {
    let (mut span, store) = (args.within.span(global)?, global.store().await?);
    if let Some(kept) = store.state().await?.kept_from.filter(|&kept| kept > span.from) {
        let from = time::local(kept, &global.zone()?);
        ensure!(kept <= span.to, "that span is past retention: Redis has the leases from {from} on");
        output::remark(format_args!("Comparing from {from} on, as earlier leases are past retention"));
        span.from = kept;
    }
    let (name, file) = tables::open(path)?;
    let export = Export::read(&name, file, &args.reading.options(global)?, &args.no_circuit.no_circuit)?;
    let (rows, rejected) = (export.taken + export.rejected, export.rejected);
    let mut out = tables::sink(global.format(), b',');
    let compared = sql::compare(export, &store, span, args.tolerance.unwrap_or(0), &mut *out).await?;
    let Compared { same, missing, extra, different, releases, damaged } = compared;
    output::remark(format_args!("Rows:     {rows} read, {rejected} rejected"));
    output::remark(format_args!(
        "Holdings: {same} the same, {missing} missing from Redis, {extra} extra in Redis, {different} different"
    ));
    if releases > 0 {
        output::remark(format_args!("Ignored:  {releases} rows of no length, as a release opens no lease in Redis"));
    }
    store.warn_of_loss().await?;
    ensure!(damaged == 0, "{damaged} addresses with damaged keys were not compared");
    let (alike, unlike) = (same + releases, rejected + missing + extra + different);
    if alike + unlike == 0 {
        output::remark("Nothing was compared, as neither side has a lease in that span");
    }
    Ok(Exit::success_if(alike > 0 && unlike == 0))
}

async fn keys(repairs: bool, silence: Time, global: &Global) -> Result<Exit> {
    let (store, mut out) = (global.store().await?, tables::sink(global.format(), b','));
    out.header(&[b"key", b"state", b"problem"])?;
    let mut report = |fault: &Fault| {
        let state = match (fault.can_be_repaired, repairs) {
            (true, true) => "repaired",
            (true, false) => "repairable",
            (false, _) => "damaged",
        };
        // As they are stored, so that a key can be pasted into redis-cli.
        let [key, problem] = [&fault.key, &fault.problem].map(|stored| text::shown_bytes(stored.as_bytes()));
        out.row(&[key.as_bytes(), state.as_bytes(), problem.as_bytes()])
    };
    let audited = audit::audit(&store, repairs, silence, &mut report).await;
    out.finish()?;
    let Audited { addresses, leases, repairable, others } = audited?;
    let state = if repairs { "repaired" } else { "that --repair can mend" };
    output::remark(format_args!(
        "Checked {leases} leases of {addresses} addresses: {repairable} faults {state}, {others} damaged keys"
    ));
    let has_loss = store.warn_of_loss().await?;
    Ok(Exit::success_if(others == 0 && (repairs || (repairable == 0 && !has_loss))))
}
