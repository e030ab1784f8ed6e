//! `ip`, `circuit`, `mac` and `user`.

use super::Exit;
use super::output::{self, Format};
use super::settings::{Answering, Global, Silence};
use crate::query::{self, Answer, Question, Subject, Verdict, When};
use crate::time;
use anyhow::Result;
use clap::Args;
use jiff::tz::TimeZone;
use std::ffi::OsString;
use std::os::unix::ffi::OsStrExt;

#[derive(Args)]
pub struct IpArgs {
    /// An address, with or without a port or brackets, or a subnet such as 198.51.100.0/24
    address: String,
    /// The source port, for an address that is shared
    #[arg(long)]
    port: Option<u16>,
    /// tcp, udp or icmp, where each has its own blocks of ports
    #[arg(long)]
    protocol: Option<String>,
    #[command(flatten)]
    asking: Asking,
}

#[derive(Args)]
pub struct CircuitArgs {
    /// The circuit as it is logged
    circuit: OsString,
    /// Only on this node, where several have a circuit of that name
    #[arg(long)]
    node: Option<OsString>,
    #[command(flatten)]
    asking: Asking,
}

#[derive(Args)]
pub struct MacArgs {
    /// In any usual spelling
    mac: String,
    #[command(flatten)]
    asking: Asking,
}

#[derive(Args)]
pub struct UserArgs {
    /// The user name as it is logged
    name: OsString,
    #[command(flatten)]
    asking: Asking,
}

#[derive(Args)]
struct Asking {
    /// At this time: `2011-06-17 08:25 +0200`, RFC 3339, Unix seconds, a mail or web log date, `2h ago` [default: now]
    #[arg(long, value_name = "TIME", conflicts_with_all = ["from", "to", "history"])]
    at: Option<String>,
    /// The leases that stop at or after this time, or the start of this date
    #[arg(long, value_name = "TIME")]
    from: Option<String>,
    /// The leases that start at or before this time, or the end of this date
    #[arg(long, value_name = "TIME")]
    to: Option<String>,
    /// Every lease
    #[arg(long)]
    history: bool,
    #[command(flatten)]
    answering: Answering,
    #[command(flatten)]
    silence: Silence,
}

pub async fn ip(args: IpArgs, global: &Global) -> Result<Exit> {
    ask(Subject::ip(&args.address)?.with(args.port, args.protocol.as_deref())?, &args.asking, global).await
}

pub async fn circuit(args: CircuitArgs, global: &Global) -> Result<Exit> {
    ask(Subject::circuit(args.circuit.as_bytes(), args.node.as_deref().map(OsStrExt::as_bytes))?, &args.asking, global)
        .await
}

pub async fn user(args: UserArgs, global: &Global) -> Result<Exit> {
    ask(Subject::user(args.name.as_bytes())?, &args.asking, global).await
}

pub async fn mac(args: MacArgs, global: &Global) -> Result<Exit> {
    ask(Subject::mac(&args.mac)?, &args.asking, global).await
}

async fn ask(subject: Subject, asking: &Asking, global: &Global) -> Result<Exit> {
    let zone = global.zone()?;
    let when = When::parse(asking.at.as_deref(), asking.from.as_deref(), asking.to.as_deref(), asking.history, &zone)?;
    let question = Question { subject, when };
    let options = asking.answering.options(&asking.silence, usize::MAX);
    let answer = query::ask(&global.store().await?, &question, &options).await?;
    answer.warning.inspect(|warning| tracing::warn!("{warning}"));
    match global.format() {
        Format::Json => output::json(&answer)?,
        Format::Csv => {
            output::remark(in_words(&question, &answer, &zone));
            output::leases(Format::Csv, &answer.leases, &zone)?;
        }
        Format::Table => {
            output::line(in_words(&question, &answer, &zone))?;
            output::leases(Format::Table, &answer.leases, &zone)?;
        }
    }
    let names_anyone = answer.finding.as_ref().map_or(!answer.blocks.is_empty(), |it| it.verdict == Verdict::Ambiguous);
    Ok(Exit::success_if(names_anyone || !answer.leases.is_empty()))
}

/// The answer in a sentence or two, with the time as it was understood.
fn in_words(Question { subject, when }: &Question, answer: &Answer, zone: &TimeZone) -> String {
    let subject = match subject {
        Subject::Address(target) if answer.port_used == Some(false) => target.address.to_string(),
        subject => subject.to_string(),
    };
    let has_time = *when != When::Between(None, None);
    let when = when.described(zone) + &if has_time { format!(" ({})", time::zone_name(zone)) } else { String::new() };
    let blocks = answer.blocks.iter().map(|block| format!("\nBlock: {}", block.described(|at| time::local(at, zone))));
    let unused =
        (answer.port_used == Some(false)).then(|| "\nPort: It was not needed, as the address was not shared.".into());
    let ports: String = blocks.chain(unused).collect();
    if let Some(finding) = &answer.finding {
        let warning = finding.warning().map_or(String::new(), |warning| format!("\nWarning: {warning}"));
        let details: String = finding.details(zone).iter().map(|(label, text)| format!("\n{label}: {text}")).collect();
        let customer = answer.customer_in_words().map_or(String::new(), |customer| format!("\nCustomer: {customer}"));
        return format!(
            "{}: {}{customer}{warning}{ports}{details}",
            finding.verdict.name(),
            finding.sentence(&subject, &when)
        );
    }
    let count = match answer.leases.len() {
        0 => "No lease".into(),
        1 => "1 lease".into(),
        count => format!("{count} leases"),
    };
    let holes = match answer.may_be_incomplete {
        false => "",
        true if answer.at.is_some() => " The logs do not cover that time, so this may be incomplete.",
        true => " The logs have holes in that span, so this may be incomplete.",
    };
    format!("{count} for {subject} {when}.{holes}{ports}")
}
