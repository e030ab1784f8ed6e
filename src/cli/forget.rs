//! `forget`.

use super::Exit;
use super::output::{self, Format};
use super::settings::{Counting, Global, Silence};
use crate::lease::text;
use crate::query::When;
use crate::upkeep::{self, Forgetting, Forgotten};
use anyhow::{Result, ensure};

#[derive(clap::Args)]
pub struct Args {
    /// The first second to forget, or the start of this date
    #[arg(long, value_name = "TIME", required_unless_present_any = ["source", "imports"])]
    from: Option<String>,
    /// The last second to forget, or the end of this date
    #[arg(long, value_name = "TIME", required_unless_present_any = ["source", "imports"])]
    to: Option<String>,
    /// Only the lines of this source, as `sources` names it. It can be given again
    #[arg(long, value_name = "NAME")]
    source: Vec<String>,
    /// No lines, but the imported rows that start in the span, and what their tables were said to cover there
    #[arg(long, conflicts_with = "source")]
    imports: bool,
    /// Do it. Without this, only show what would go
    #[arg(long)]
    yes: bool,
    #[command(flatten)]
    silence: Silence,
    #[command(flatten)]
    counting: Counting,
}

pub async fn run(args: Args, global: &Global) -> Result<Exit> {
    let zone = global.zone()?;
    let when = When::parse(None, args.from.as_deref(), args.to.as_deref(), true, &zone)?;
    let mut writer = global.quiet_writer(!args.yes).await?;
    let what = match (&args.source[..], args.imports) {
        (_, true) => "imported rows".into(),
        ([], _) => "lines".into(),
        (sources, _) => format!("lines of {}", text::shown_bytes(sources.join(" and ").as_bytes())),
    };
    let (silence, counters) = (args.silence.silence, args.counting.settings());
    let forgetting = Forgetting { span: when.span(), sources: args.source, imports: args.imports, silence, counters };
    let forgotten = upkeep::forget(&mut writer, &forgetting).await?;
    let Forgotten { addresses, leases, examples } = &forgotten;
    let verb = if args.yes { "Forgot" } else { "Would forget" };
    let among = if examples.len() < *leases { " Among them:" } else { "" };
    let said = format!(
        "{verb} the {what} {}: {leases} leases of {addresses} addresses go or change.{among}",
        when.described(&zone)
    );
    match global.format() {
        Format::Json => output::json(&forgotten)?,
        Format::Csv => output::leases(Format::Csv, examples, &zone)?,
        Format::Table => output::line(said).and_then(|()| output::leases(Format::Table, examples, &zone))?,
    }
    let damaged = writer.report_damage();
    ensure!(args.yes, "nothing was changed. Add --yes to do it");
    ensure!(damaged == 0, "addresses with damaged keys were left as they are");
    Ok(Exit::Success)
}
