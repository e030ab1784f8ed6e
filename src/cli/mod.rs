//! The command line. Each command has a file with its arguments and its work.

mod ask;
mod cleanup;
mod counters;
mod customers;
mod doctor;
mod estimate;
mod exit;
mod export;
mod feed;
mod forget;
mod generate;
mod import;
mod logging;
mod lookup;
mod output;
mod replay;
mod run;
mod serve;
mod settings;
mod settings_file;
mod sources;
mod tables;
mod upgrade;
mod verify;

pub use exit::Exit;

use anyhow::Result;
use clap::{CommandFactory, FromArgMatches, Parser, Subcommand};
use settings::Global;
use std::io;

/// DHCP lease history in Redis: who held this address at this time?
#[derive(Parser)]
#[command(name = "leasedex", version, max_term_width = 100)]
#[command(after_help = "Exit status: 0 for success, 1 for nothing found or differences found, 2 for an error.")]
struct Cli {
    #[command(subcommand)]
    command: Command,
    #[command(flatten)]
    global: Global,
}

#[derive(Subcommand)]
enum Command {
    /// Follow live logs and index them
    Run(run::Args),
    /// Index archives or standard input, and exit
    Replay(replay::Args),
    /// Who holds or held an address, or the addresses of a subnet
    Ip(ask::IpArgs),
    /// What a circuit holds or held
    Circuit(ask::CircuitArgs),
    /// What a MAC address holds or held
    Mac(ask::MacArgs),
    /// What a user holds or held
    User(ask::UserArgs),
    /// Answer a table of addresses and times
    Lookup(lookup::Args),
    /// Import billing's table, so that answers name the customer
    #[command(subcommand)]
    Customers(customers::Change),
    /// Serve the HTTP API and the page, without indexing
    Serve(serve::Args),
    /// List the servers that send lease lines, with their holes, or retire one
    Sources(sources::Args),
    /// Show counts of lines and lease changes over time
    Counters(counters::Args),
    /// Print lease changes, one JSON object a line
    Feed(feed::Args),
    /// Remove leases past --retention, old samples and old events
    Cleanup(cleanup::Args),
    /// Take out what the lines of a span of time put in
    Forget(forget::Args),
    /// Index an SQL table's CSV or TSV export
    Import(import::Args),
    /// Write the leases as the SQL table
    Export(export::Args),
    /// Compare an SQL export with Redis, or check the keys against each other
    Verify(verify::Args),
    /// Work out how much memory Redis will need
    Estimate(estimate::Args),
    /// Check the settings, the logs and Redis
    Doctor(doctor::Args),
    /// Convert the database of an earlier version, in place
    Upgrade(upgrade::Args),
    /// Write man pages or shell completions
    #[command(subcommand)]
    Generate(generate::What),
}

pub fn main() -> Exit {
    let parsed = parse();
    logging::start(matches!(parsed, Ok(Cli { command: Command::Run(_) | Command::Serve(_), .. })));
    match parsed.and_then(dispatch) {
        Ok(exit) => exit,
        Err(error) if is_closed_pipe(&error) => Exit::Success,
        Err(error) => match error.downcast_ref::<clap::Error>() {
            Some(usage) => {
                let _ = usage.print();
                if usage.use_stderr() { Exit::Failure } else { Exit::Success }
            }
            None => {
                tracing::error!("{error:#}");
                Exit::Failure
            }
        },
    }
}

fn parse() -> Result<Cli> {
    let arguments: Vec<_> = std::env::args_os().collect();
    let matches = settings_file::with_defaults(Cli::command(), &arguments)?.try_get_matches_from(arguments);
    Ok(Cli::from_arg_matches(&matches.map_err(settings_file::without_secrets)?)?)
}

fn dispatch(Cli { command, global }: Cli) -> Result<Exit> {
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
    let exit = runtime.block_on(async {
        match command {
            Command::Run(args) => run::run(args, &global).await,
            Command::Replay(args) => replay::run(args, &global).await,
            Command::Ip(args) => ask::ip(args, &global).await,
            Command::Circuit(args) => ask::circuit(args, &global).await,
            Command::User(args) => ask::user(args, &global).await,
            Command::Mac(args) => ask::mac(args, &global).await,
            Command::Lookup(args) => lookup::run(args, &global).await,
            Command::Customers(change) => customers::run(change, &global).await,
            Command::Serve(args) => serve::run(args, &global).await,
            Command::Sources(args) => sources::run(args, &global).await,
            Command::Counters(args) => counters::run(args, &global).await,
            Command::Feed(args) => feed::run(args, &global).await,
            Command::Import(args) => import::run(args, &global).await,
            Command::Export(args) => export::run(args, &global).await,
            Command::Verify(args) => verify::run(args, &global).await,
            Command::Estimate(args) => estimate::run(args, &global).await,
            Command::Doctor(args) => doctor::run(args, &global).await,
            Command::Upgrade(args) => upgrade::run(args, &global).await,
            Command::Generate(what) => generate::run(what, Cli::command()),
            Command::Cleanup(args) => cleanup::run(args, &global).await,
            Command::Forget(args) => forget::run(args, &global).await,
        }
    });
    // A name lookup that hangs must not hold up the exit.
    runtime.shutdown_background();
    exit
}

/// Whether the reader of standard output has left, as `head` does.
fn is_closed_pipe(error: &anyhow::Error) -> bool {
    let kind = error.chain().find_map(|cause| {
        let csv = cause.downcast_ref::<csv::Error>().and_then(|error| match error.kind() {
            csv::ErrorKind::Io(error) => Some(error.kind()),
            _ => None,
        });
        let json = cause.downcast_ref::<serde_json::Error>().and_then(serde_json::Error::io_error_kind);
        cause.downcast_ref::<io::Error>().map(io::Error::kind).or(csv).or(json)
    });
    kind == Some(io::ErrorKind::BrokenPipe)
}
