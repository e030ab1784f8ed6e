//! Lease times for the logs that have none.

use crate::lease::{Fields, Mac, Resource};
use crate::time::{DAY, HOUR, MINUTE, Time, typed};
use anyhow::{Context, Result, ensure};
use hashbrown::HashMap;
use ipnet::IpNet;
use std::path::Path;
use std::str::FromStr;

#[derive(Clone, Debug)]
enum Scope {
    All,
    Subnet(IpNet),
    Host(String),
    Files(glob::Pattern),
}

/// `1h`, or with a subnet, a host or a glob of files: `198.51.100.0/24=1h`.
#[derive(Clone, Debug)]
pub struct LeaseTime(Scope, u32);

impl FromStr for LeaseTime {
    type Err = anyhow::Error;

    fn from_str(text: &str) -> Result<LeaseTime> {
        let (name, length) = text.rsplit_once('=').map_or(("", text), |(name, length)| (name.trim(), length));
        let seconds = u32::try_from(typed::length(length)?).ok().filter(|&seconds| seconds > 0);
        let is_net = |(address, _): (&str, &str)| address.parse::<std::net::IpAddr>().is_ok();
        let scope = match name.parse::<IpNet>() {
            _ if name.is_empty() => Scope::All,
            Ok(subnet) => Scope::Subnet(subnet.trunc()),
            Err(_) if name.contains('/') => {
                ensure!(!name.split_once('/').is_some_and(is_net), "`{name}` is not a subnet");
                Scope::Files(glob::Pattern::new(&std::path::absolute(name)?.to_string_lossy())?)
            }
            Err(_) => Scope::Host(name.into()),
        };
        Ok(LeaseTime(scope, seconds.context("a lease time lies between a second and 136 years")?))
    }
}

#[derive(Clone, Debug, Default)]
pub struct LeaseTimes(pub Vec<LeaseTime>);

impl LeaseTimes {
    /// The one for all.
    pub fn usual(&self) -> Option<u32> {
        self.0.iter().rfind(|it| matches!(it.0, Scope::All)).map(|it| it.1)
    }

    /// Less those of other files.
    pub(super) fn in_file(&self, path: &Path) -> LeaseTimes {
        let applies = |it: &&LeaseTime| !matches!(&it.0, Scope::Files(files) if !files.matches_path(path));
        LeaseTimes(self.0.iter().filter(applies).cloned().collect())
    }

    /// The narrowest subnet's goes first, then the host's, then the file's.
    pub(super) fn of(&self, resource: Resource, host: &[u8]) -> Option<u32> {
        let ranked = self.0.iter().filter_map(|LeaseTime(scope, seconds)| {
            let rank = match scope {
                Scope::All => 0,
                Scope::Files(_) => 1,
                Scope::Host(name) => name.as_bytes().eq_ignore_ascii_case(host).then_some(2)?,
                Scope::Subnet(subnet) => subnet.contains(&resource.net()?).then_some(3 + subnet.prefix_len())?,
            };
            Some((rank, *seconds))
        });
        ranked.max_by_key(|&(rank, _)| rank).map(|(_, seconds)| seconds)
    }
}

/// Grants that were left out for want of a lease time.
#[derive(Default)]
pub struct Untimed {
    /// The file and line of the first, and what it was for.
    first: Option<(String, Resource)>,
    /// Whether any was in a log that has had no events.
    pub is_alone: bool,
    last: HashMap<(Resource, Option<Mac>), Time>,
    intervals: Vec<Time>,
}

impl Untimed {
    pub fn note(&mut self, resource: Resource, fields: &Fields, time: Time, label: impl FnOnce() -> String) {
        self.first.get_or_insert_with(|| (label(), resource));
        let interval = self.last.insert((resource, fields.mac), time).map(|last| time - last);
        // Anything sooner is the same grant, as through a second relay.
        self.intervals.extend(interval.filter(|&interval| interval >= 10));
    }

    /// What is wrong and what to do, if there were any.
    pub fn complaint(&mut self) -> Option<String> {
        let ((label, resource), middle) = (self.first.as_ref()?, self.intervals.len() / 2);
        let advice = match self.intervals.is_empty() {
            true => "No client renews in these lines, so they suggest none".into(),
            false => {
                let interval = *self.intervals.select_nth_unstable(middle).1;
                format!("Clients renew about every {}, which suggests {}", rounded(interval), rounded(2 * interval))
            }
        };
        Some(format!(
            "{label}: this log does not say for how long {resource} is leased. Give the server's lease time with \
             --lease-time, as in `1h` or `198.51.100.0/24=1h`. {advice}"
        ))
    }
}

/// In the largest unit of which it is nearly a whole number.
fn rounded(length: Time) -> String {
    let near = |(unit, name): (Time, &str)| {
        let count = (length + unit / 2) / unit;
        ((count * unit - length).abs() * 20 <= length).then(|| format!("{count}{name}"))
    };
    [(DAY, "d"), (HOUR, "h"), (MINUTE, "m"), (1, "s")].into_iter().find_map(near).unwrap_or_default()
}
