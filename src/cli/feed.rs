//! `feed`.

mod delivery;

use super::Exit;
use super::output::{self, Format};
use super::settings::Global;
use crate::lease::text;
use crate::shown::Utc;
use crate::store::Stream;
use crate::store::consumer::{Feed, Lag};
use crate::time;
use anyhow::{Result, ensure};
use delivery::Delivery;
use serde::Serialize;

#[derive(clap::Args)]
#[command(after_help = "Without --consumer, it prints the events that are sent from now on.")]
pub struct Args {
    /// Print what this consumer has not yet seen, and exit. A new one starts at the oldest kept event
    #[arg(long, value_name = "NAME", value_parser = consumer_name)]
    consumer: Option<String>,
    /// Go on printing events as they come, and wait out faults of Redis
    #[arg(long, short)]
    follow: bool,
    /// Use the feed of prefixes and blocks of ports, which has its own consumers
    #[arg(long)]
    ranges: bool,
    /// List the consumers, and how far each is behind
    #[arg(long, conflicts_with_all = ["consumer", "follow", "remove"])]
    list: bool,
    /// Forget a consumer's place
    #[arg(long, value_name = "NAME", conflicts_with_all = ["consumer", "follow"])]
    remove: Option<String>,
}

pub async fn run(args: Args, global: &Global) -> Result<Exit> {
    let stream = if args.ranges { Stream::RANGES } else { Stream::ADDRESSES };
    let feed = async || global.store().await.map(|store| Feed { store, stream });
    if args.list {
        return list(&feed().await?, global).await;
    } else if let Some(consumer) = args.remove {
        let existed = feed().await?.remove_consumer(&consumer).await?;
        output::remark(match existed {
            true => format!("Removed consumer {consumer:?}."),
            false => format!("There is no consumer {consumer:?}. `feed --list` names them."),
        });
        return Ok(Exit::success_if(existed));
    }
    let follows = args.follow || args.consumer.is_none();
    let mut delivery = Delivery::new(args.consumer)?;
    if follows {
        delivery.follow(&global.endpoint()?, stream).await?;
    } else {
        delivery.catch_up(&feed().await?).await?;
        ensure!(!delivery.has_missed, "the events that are kept were printed, but not those before them");
    }
    Ok(Exit::Success)
}

fn consumer_name(name: &str) -> Result<String> {
    // An unset shell variable must not become a consumer that several scripts share.
    ensure!(!name.trim().is_empty(), "a consumer needs a name");
    ensure!(name.len() <= 255 && !name.contains(char::is_control), "use up to 255 bytes, and no control characters");
    Ok(name.into())
}

#[derive(Serialize)]
struct Listed {
    name: String,
    /// How many kept events it has not seen.
    lag: usize,
    /// When the first of them was sent.
    oldest_unseen: Option<Utc>,
    fell_behind: bool,
}

async fn list(feed: &Feed, global: &Global) -> Result<Exit> {
    let listed = |Lag { consumer, events, oldest_unseen, missed, .. }| Listed {
        name: consumer,
        lag: events,
        oldest_unseen: oldest_unseen.map(|id| Utc(id.sent())),
        fell_behind: missed.is_some(),
    };
    let consumers: Vec<Listed> = feed.consumer_lags().await?.into_iter().map(listed).collect();
    let (format, zone) = (global.format(), global.zone()?);
    let show_time = |Utc(at)| if format == Format::Csv { time::utc(at) } else { time::local(at, &zone) };
    let row = |Listed { name, lag, oldest_unseen, fell_behind }: &Listed| {
        let name = text::shown_bytes(name.as_bytes());
        [Some(name), Some(lag.to_string()), oldest_unseen.map(show_time), Some(fell_behind.to_string())]
    };
    match format {
        Format::Json => output::json(&serde_json::json!({ "consumers": consumers }))?,
        _ => output::rows(format, &["name", "lag", "oldest_unseen", "fell_behind"], consumers.iter().map(row))?,
    }
    if consumers.is_empty() {
        output::remark("There are no consumers. `feed --consumer NAME` makes one.");
    }
    Ok(Exit::success_if(!consumers.is_empty()))
}
