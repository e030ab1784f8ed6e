//! The settings that several commands share. An argument with a `LEASEDEX_` variable is a setting,
//! and can also stand in the settings file under its long name.

use super::output::Format;
use crate::coverage::{self, Pools};
use crate::index::{self, Feed};
use crate::query;
use crate::source::{Formats, LeaseTime, LeaseTimes, Pattern, RadiusSettings, Wanted};
use crate::store::{CounterSettings, Endpoint, KnownMasters, Store, Writer};
use crate::syslog::{OwnZone, Zones};
use crate::time::{Time, typed};
use crate::upkeep::CleanupOptions;
use anyhow::{Context, Result, ensure};
use clap::builder::BoolishValueParser;
use clap::{Args, value_parser};
use ipnet::IpNet;
use jiff::tz::TimeZone;
use std::path::PathBuf;

const DEFAULT_REDIS: &str = "redis://127.0.0.1:6379";

#[derive(Args)]
#[command(next_help_heading = "Common options")]
pub struct Global {
    /// The settings file [default: /etc/leasedex/leasedex.toml, if it exists]
    #[arg(long, global = true, env = "LEASEDEX_CONFIG", value_name = "FILE")]
    config: Option<PathBuf>,
    /// redis://[USER:PASSWORD@]HOST[:PORT][/DB], rediss://…, redis+sentinel://HOST,…/NAME or unix:///PATH
    /// [default: redis://127.0.0.1:6379]
    #[arg(
        long,
        global = true,
        env = "LEASEDEX_REDIS",
        value_name = "URL",
        hide_env_values = true,
        hide_default_value = true
    )]
    redis: Option<String>,
    /// A file whose first line is the Redis password
    #[arg(long, global = true, env = "LEASEDEX_REDIS_PASSWORD_FILE", value_name = "FILE")]
    redis_password_file: Option<PathBuf>,
    /// The same for the Sentinels, if they have a password of their own
    #[arg(long, global = true, env = "LEASEDEX_REDIS_SENTINEL_PASSWORD_FILE", value_name = "FILE")]
    redis_sentinel_password_file: Option<PathBuf>,
    /// The ACL user for the Sentinels, if they have one of their own
    #[arg(long, global = true, env = "LEASEDEX_REDIS_SENTINEL_USER", value_name = "USER")]
    redis_sentinel_user: Option<String>,
    /// The CA that signed Redis's TLS certificate, in PEM form [default: the system's CAs]
    #[arg(long, global = true, env = "LEASEDEX_REDIS_CA_FILE", value_name = "FILE")]
    redis_ca_file: Option<PathBuf>,
    /// A TLS client certificate, in PEM form
    #[arg(long, global = true, env = "LEASEDEX_REDIS_CERT_FILE", value_name = "FILE")]
    redis_cert_file: Option<PathBuf>,
    /// Its private key [default: in the certificate's file]
    #[arg(long, global = true, env = "LEASEDEX_REDIS_KEY_FILE", value_name = "FILE")]
    redis_key_file: Option<PathBuf>,
    /// The zone of stamps and typed times that have no offset [default: the system's]
    #[arg(long, global = true, env = "LEASEDEX_TIMEZONE", value_name = "ZONE", value_parser = typed::zone, allow_hyphen_values = true)]
    timezone: Option<TimeZone>,
    /// The zones of sources that stamp in another, as in bng2=Europe/London. A name with a slash is a glob of files
    #[arg(long, global = true, env = "LEASEDEX_ZONES", value_name = "NAME=ZONE", value_delimiter = ',', value_parser = own_zone)]
    zones: Vec<OwnZone>,
    /// How results are written
    #[arg(long, global = true, env = "LEASEDEX_FORMAT", value_enum)]
    format: Option<Format>,
    #[arg(skip)]
    known_masters: KnownMasters,
}

impl Global {
    pub fn endpoint(&self) -> Result<Endpoint> {
        let (certificate, key) = (self.redis_cert_file.as_deref(), self.redis_key_file.as_deref());
        ensure!(certificate.is_some() || key.is_none(), "--redis-key-file needs --redis-cert-file");
        Endpoint::new(self.redis.as_deref().unwrap_or(DEFAULT_REDIS), self.redis_password_file.as_deref())?
            .with_known_masters(&self.known_masters)
            .with_sentinel_login(self.redis_sentinel_user.as_deref(), self.redis_sentinel_password_file.as_deref())?
            .with_certificates(self.redis_ca_file.as_deref(), certificate.zip(key.or(certificate)))
    }

    pub async fn store(&self) -> Result<Store> {
        Store::connect(&self.endpoint()?).await
    }

    /// A dry run prints to standard output, and makes no connection unless a Redis is named.
    pub async fn writer(&self, is_dry_run: bool) -> Result<Writer> {
        if !is_dry_run {
            return Writer::connect(&self.endpoint()?).await;
        }
        let base = if self.redis.is_some() { Some(self.store().await?) } else { None };
        match &base {
            Some(store) => {
                tracing::info!("dry run, starting from Redis at {}. Nothing is written there", store.endpoint())
            }
            None => tracing::info!("dry run, starting from nothing, as no Redis is named"),
        }
        Writer::dry_run(base, Box::new(std::io::stdout())).await
    }

    /// A dry run starts from Redis and prints no writes, for a command that reports what it would do.
    pub async fn quiet_writer(&self, is_dry_run: bool) -> Result<Writer> {
        match is_dry_run {
            true => Writer::dry_run(Some(self.store().await?), Box::new(std::io::sink())).await,
            false => self.writer(false).await,
        }
    }

    pub fn zone(&self) -> Result<TimeZone> {
        match &self.timezone {
            Some(zone) => Ok(zone.clone()),
            // With neither, the C library and so the syslog daemon use UTC.
            None if std::env::var_os("TZ").is_none() && !std::path::Path::new("/etc/localtime").exists() => {
                Ok(TimeZone::UTC)
            }
            None => TimeZone::try_system().context("cannot tell the system's zone. Name one with --timezone"),
        }
    }

    /// For reading logs.
    pub fn zones(&self) -> Result<Zones> {
        Ok(Zones { usual: self.zone()?, is_guess: self.timezone.is_none(), own: self.zones.as_slice().into() })
    }

    pub fn format_or(&self, default: Format) -> Format {
        self.format.unwrap_or(default)
    }

    pub fn format(&self) -> Format {
        self.format_or(Format::Table)
    }
}

fn own_zone(text: &str) -> Result<OwnZone> {
    let parts = text.rsplit_once('=').filter(|(name, _)| !name.trim().is_empty());
    let (name, zone) = parts.context("write a source and its zone, as in bng2=Europe/London")?;
    OwnZone::new(name.trim(), typed::zone(zone)?)
}

#[derive(Args)]
pub struct Silence {
    /// A longer time without any line is a hole in the logs
    #[arg(long, env = "LEASEDEX_SILENCE", value_name = "LENGTH", default_value = "15m", value_parser = positive)]
    pub silence: Time,
}

#[derive(Args)]
pub struct Year {
    /// The year of each file's first line, where stamps have none
    #[arg(long, env = "LEASEDEX_YEAR", value_parser = value_parser!(i16).range(1970..=9998))]
    pub year: Option<i16>,
}

#[derive(Args)]
pub struct NoCircuit {
    /// Circuits that stand for no circuit
    #[arg(long, env = "LEASEDEX_NO_CIRCUIT", value_name = "NAME", value_delimiter = ',', default_values = ["unknown", "none"])]
    pub no_circuit: Vec<String>,
}

#[derive(Args)]
pub struct Wanting {
    /// Take lease lines from these programs only
    #[arg(long, env = "LEASEDEX_PROGRAM", value_name = "NAME", value_delimiter = ',')]
    program: Vec<String>,
    #[command(flatten)]
    no_circuit: NoCircuit,
    /// For logs that do not say it: `1h`, or for a subnet, a host or a glob of files, `198.51.100.0/24=1h`
    #[arg(long, env = "LEASEDEX_LEASE_TIME", value_name = "[WHERE=]LENGTH", value_delimiter = ',')]
    lease_time: Vec<LeaseTime>,
    /// A format of your own, as a TOML table with a name, an action and a regex
    #[arg(long, env = "LEASEDEX_PATTERN", value_name = "TABLE", hide_default_value = true)]
    pattern: Vec<Pattern>,
    /// The RADIUS attributes that may have the circuit. The first that a record has counts
    #[arg(long, env = "LEASEDEX_RADIUS_CIRCUIT", value_name = "NAME", value_delimiter = ',', default_values = RadiusSettings::CIRCUIT, hide_short_help = true)]
    radius_circuit: Vec<String>,
    /// The same for the node, which is otherwise the NAS
    #[arg(long, env = "LEASEDEX_RADIUS_NODE", value_name = "NAME", value_delimiter = ',', default_values = RadiusSettings::NODE, hide_short_help = true)]
    radius_node: Vec<String>,
    /// The same for the MAC
    #[arg(long, env = "LEASEDEX_RADIUS_MAC", value_name = "NAME", value_delimiter = ',', default_values = RadiusSettings::MAC, hide_short_help = true)]
    radius_mac: Vec<String>,
}

impl Wanting {
    pub fn wanted(&self) -> Result<Wanted> {
        let programs = self.program.iter().filter(|name| !name.is_empty()).cloned().collect();
        let [circuit, node, mac] = [&self.radius_circuit, &self.radius_node, &self.radius_mac].map(Vec::clone);
        Ok(Wanted {
            programs,
            no_circuit: self.no_circuit.no_circuit.clone(),
            lease_times: LeaseTimes(self.lease_time.clone()),
            radius: RadiusSettings { circuit, node, mac },
            formats: Formats::with(&self.pattern)?,
        })
    }
}

#[derive(Args)]
pub struct Answering {
    /// Call a verdict ambiguous if another circuit held the address this near the time
    #[arg(long, env = "LEASEDEX_TOLERANCE", value_name = "LENGTH", default_value = "0", value_parser = typed::length)]
    tolerance: Time,
    #[command(flatten)]
    pools: PoolNames,
}

#[derive(Args)]
pub struct PoolNames {
    /// Subnets that the same servers hand out, where those are wider than a /24 or a /40
    #[arg(long, env = "LEASEDEX_POOLS", value_name = "SUBNET", value_delimiter = ',', value_parser = pool)]
    pools: Vec<IpNet>,
}

fn pool(text: &str) -> Result<IpNet> {
    let pool = text.trim().parse::<IpNet>().context("write a subnet, such as 198.51.96.0/20")?.trunc();
    let widest = coverage::pool_of(pool.addr()).prefix_len() - Pools::MOST_BITS;
    ensure!(pool.prefix_len() >= widest, "a pool may be no wider than a /{widest}");
    Ok(pool)
}

impl PoolNames {
    pub fn pools(&self) -> Pools {
        Pools(self.pools.clone())
    }
}

impl Answering {
    pub fn options(&self, silence: &Silence, limit: usize) -> query::Options {
        query::Options { pools: self.pools.pools(), tolerance: self.tolerance, silence: silence.silence, limit }
    }
}

#[derive(Args)]
pub struct Indexing {
    #[command(flatten)]
    pub year: Year,
    #[command(flatten)]
    wanting: Wanting,
    /// Also send an event for each renewal
    #[arg(long, env = "LEASEDEX_FEED_RENEWALS", value_parser = BoolishValueParser::new())]
    feed_renewals: bool,
    /// Print the writes as redis-cli commands, and make none
    #[arg(long)]
    pub dry_run: bool,
    /// Say on standard error what fetch latest found for each line, and which step followed
    #[arg(long)]
    explain: bool,
    #[command(flatten)]
    pub silence: Silence,
    #[command(flatten)]
    pub keeping: Keeping,
}

impl Indexing {
    pub fn options(&self, sends_events: bool) -> Result<index::Options> {
        let feed = match (sends_events, self.feed_renewals) {
            (false, _) => Feed::Off,
            (true, false) => Feed::Changes,
            (true, true) => Feed::WithRenewals,
        };
        Ok(index::Options {
            wanted: self.wanting.wanted()?,
            silence: self.silence.silence,
            counters: self.keeping.counting.settings(),
            feed,
            explain: self.explain,
        })
    }
}

#[derive(Args)]
pub struct Keeping {
    /// Remove leases that stopped longer ago than this [default: keep them for ever]
    #[arg(long, env = "LEASEDEX_RETENTION", value_name = "LENGTH", value_parser = with_unit)]
    pub retention: Option<Time>,
    /// How long the feed keeps an event
    #[arg(long, env = "LEASEDEX_FEED_KEEP", value_name = "LENGTH", default_value = "24h", value_parser = positive)]
    pub feed_keep: Time,
    #[command(flatten)]
    pub counting: Counting,
}

impl Keeping {
    pub fn options(&self, silence: &Silence) -> CleanupOptions {
        let (counters, silence) = (self.counting.settings(), silence.silence);
        CleanupOptions {
            retention: self.retention,
            counters,
            silence,
            feed_keep: self.feed_keep,
            believes_jumps: false,
        }
    }
}

#[derive(Args)]
pub struct Counting {
    /// The lengths of the counters' time slices
    #[arg(long, env = "LEASEDEX_COUNTER_PRECISIONS", value_name = "LENGTH", value_delimiter = ',', value_parser = positive)]
    #[arg(default_values = ["1s", "5s", "1m", "5m", "1h", "5h", "1d"])]
    counter_precisions: Vec<Time>,
    /// How many slices of each precision are kept; 0 counts nothing
    #[arg(long, env = "LEASEDEX_COUNTER_SAMPLES", value_name = "N", default_value_t = 120, value_parser = value_parser!(i64).range(0..=100_000))]
    counter_samples: Time,
    /// How many sending hosts get a counter of their own
    #[arg(long, env = "LEASEDEX_COUNTER_HOSTS", value_name = "N", default_value_t = 100)]
    counter_hosts: usize,
}

impl Counting {
    pub fn settings(&self) -> CounterSettings {
        let mut precisions = self.counter_precisions.clone();
        precisions.sort_unstable();
        precisions.dedup();
        CounterSettings { precisions, samples: self.counter_samples, hosts: self.counter_hosts }
    }
}

pub fn positive(text: &str) -> Result<Time> {
    let length = typed::length(text)?;
    ensure!(length > 0, "it must be at least a second");
    Ok(length)
}

/// `--retention 365` is meant as days, and would be read as seconds.
fn with_unit(text: &str) -> Result<Time> {
    ensure!(text.trim().parse::<u64>().is_err(), "add a unit, as in {}d", text.trim());
    positive(text)
}
