//! Formats that are no more than a regular expression with named groups, and an action.

use super::format::{Said, Sayings};
use super::values::{by_duid, by_hardware, client_id, parse, relay_information, unhex};
use crate::lease::{Action, Fields, Ports, Protocol, Resource, Word};
use crate::syslog::{self, Rejection, Stamp};
use anyhow::{Context, Result, bail, ensure};
use jiff::fmt::strtime;
use regex::bytes::{Captures, Regex, RegexBuilder, RegexSet, RegexSetBuilder};
use serde::Deserialize;
use std::net::IpAddr;
use std::str::FromStr;
use std::sync::{LazyLock, OnceLock};

const GROUPS: [&str; 15] = [
    "ip",
    "duration",
    "circuit",
    "service_type",
    "access_type",
    "mac",
    "user",
    "node",
    "client_id",
    "option_82",
    "inside",
    "first_port",
    "last_port",
    "protocol",
    "time",
];

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "kebab-case")]
enum Deed {
    Grant,
    /// Until a line ends it.
    Open,
    /// The same, of something that was held already.
    Ongoing,
    /// Until another replaces it.
    Fixed,
    Release,
    Decline,
    Restart,
    Pause,
    /// A lease line that no earlier pattern could read.
    Unreadable,
    Skip,
}

#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields, rename_all = "kebab-case")]
struct Written {
    name: String,
    action: Deed,
    regex: String,
    time_format: Option<String>,
    /// Whether the rest of the message may have more events.
    #[serde(default)]
    repeats: bool,
}

#[derive(Deserialize)]
struct File<T> {
    #[serde(default)]
    markers: Vec<String>,
    pattern: T,
}

#[derive(Clone, Debug)]
pub struct Pattern {
    kind: &'static str,
    written: Written,
    /// Most are never needed.
    regex: OnceLock<Regex>,
}

impl FromStr for Pattern {
    type Err = anyhow::Error;

    /// From a TOML table on one line.
    fn from_str(table: &str) -> Result<Pattern> {
        let file: File<Written> = match toml::from_str(&format!("pattern = {table}")) {
            Ok(file) => file,
            Err(error) => bail!("{}. A pattern has a `name`, an `action` and a `regex`", error.message()),
        };
        let (pattern, name) = (Pattern::new(file.pattern), |pattern: &Pattern| pattern.kind.escape_debug().to_string());
        match pattern.check() {
            Ok(()) => Ok(pattern),
            Err(error) => bail!("the pattern `{}`: {error:#}", name(&pattern)),
        }
    }
}

impl Pattern {
    fn new(written: Written) -> Pattern {
        Pattern { kind: written.name.clone().leak(), written, regex: OnceLock::new() }
    }

    /// It counts only from the start of a message, as what comes later may be a subscriber's own text.
    fn anchored(&self) -> String {
        format!("^(?:{})", self.written.regex)
    }

    fn check(&self) -> Result<()> {
        let is_plain = |letter: char| letter.is_ascii_alphanumeric() || "-_".contains(letter);
        ensure!(!self.kind.is_empty() && self.kind.chars().all(is_plain), "make its name of letters, digits and `-`");
        let regex = RegexBuilder::new(&self.written.regex).unicode(false).build()?;
        let anchored = RegexBuilder::new(&self.anchored()).unicode(false).build();
        anchored.ok().context("end its last comment with a newline")?;
        let groups = Vec::from_iter(regex.capture_names().flatten());
        if let Some(unknown) = groups.iter().find(|group| !GROUPS.contains(group)) {
            bail!("no group can be called `{unknown}`. The names are {}", GROUPS.join(", "));
        }
        let has = |wanted: &[&str]| wanted.iter().filter(|group| groups.contains(group)).count();
        let has_holder = has(&["circuit", "mac", "user", "client_id", "option_82", "inside"]) > 0;
        match self.written.action {
            Deed::Release if has(&["ip"]) == 0 => {
                ensure!(has(&["user", "client_id", "mac"]) > 0, "it needs a group `ip`, `user`, `client_id` or `mac`")
            }
            Deed::Grant | Deed::Open | Deed::Ongoing | Deed::Fixed | Deed::Release | Deed::Decline => {
                ensure!(has(&["ip"]) == 1, "it needs a group `ip`");
                ensure!(has_holder, "it needs a group that says who it is, such as `mac`, `circuit` or `user`");
            }
            Deed::Restart | Deed::Pause | Deed::Unreadable | Deed::Skip => {}
        }
        ensure!(has(&["first_port", "last_port"]) != 1, "a block needs both `first_port` and `last_port`");
        ensure!(self.written.time_format.is_none() || has(&["time"]) == 1, "`time-format` needs a group `time`");
        Ok(())
    }

    fn is_dated(&self) -> bool {
        self.written.regex.contains("<time>")
    }

    fn regex(&self) -> &Regex {
        self.regex.get_or_init(|| RegexBuilder::new(&self.anchored()).unicode(false).build().expect("it was checked"))
    }

    fn stamp(&self, text: &[u8]) -> Option<Stamp> {
        let Some(format) = &self.written.time_format else { return syslog::stamp(text) };
        let time = strtime::parse(format, text).ok()?;
        if let Some(absolute) = time.timestamp() {
            return Some(Stamp::utc(absolute.as_second()));
        }
        let (clock, offset) = (time.to_time().ok()?, time.offset().map(|offset| offset.seconds()));
        let clock = [clock.hour(), clock.minute(), clock.second()];
        Some(Stamp { year: time.year(), month: time.month()?, day: time.day()?, clock, offset })
    }

    fn read(&self, found: &Captures, out: &mut Sayings) -> Result<(), Rejection> {
        let group =
            |name| found.name(name).map(|it| it.as_bytes().trim_ascii()).filter(|it| !matches!(*it, b"" | b"-"));
        let text = |name| group(name).unwrap_or_default();
        if let Some(time) = found.name("time") {
            out.stamp = Some(self.stamp(time.as_bytes()).ok_or(Rejection::Unreadable("time"))?);
        }
        let mut resource = group("ip").map(|ip| Resource::read(ip).ok_or(Rejection::Address)).transpose()?;
        if found.name("first_port").is_some() {
            let ports = parse(text("first_port")).zip(parse(text("last_port")));
            let ports = ports.and_then(|(first, last)| Ports::new(first, last, Protocol::read(text("protocol"))));
            let address = resource.and_then(Resource::single).ok_or(Rejection::Address)?;
            resource = Some(Resource::Block(address, ports.ok_or(Rejection::Unreadable("range of ports"))?));
        }
        out.named = resource;
        let relayed = |hex: &[u8]| relay_information(&unhex(hex.strip_prefix(b"0x").unwrap_or(hex))?);
        let relayed = group("option_82").map(|hex| relayed(hex).ok_or(Rejection::Unreadable("option 82")));
        let [circuit, node] = relayed.transpose()?.unwrap_or_default();
        let is_v6 = resource.and_then(Resource::net).is_some_and(|net| net.addr().is_ipv6());
        let client = client_id(text("client_id"))?;
        let known = match group("mac") {
            Some(mac) => by_hardware(mac)?,
            None if is_v6 && !client.is_empty() => by_duid(&client)?,
            None => Fields::default(),
        };
        let inside = group("inside").map(|it| parse::<IpAddr>(it).ok_or(Rejection::Unreadable("inside address")));
        let fields = Fields {
            circuit: group("circuit").unwrap_or(&circuit),
            service: text("service_type"),
            access: text("access_type"),
            mac: known.mac,
            user: text("user"),
            node: group("node").unwrap_or(&node),
            client: if client.is_empty() { known.client } else { &client },
            inside: inside.transpose()?.map(|inside| inside.to_canonical()),
        };
        let action = match (self.written.action, resource) {
            (Deed::Skip, _) => return Ok(()),
            (Deed::Unreadable, _) => return Err(Rejection::Unreadable("lease line")),
            (Deed::Pause, _) => return out.say(Said::Pause),
            (Deed::Restart, _) => return out.event(Resource::SOURCE, Fields::default(), Action::Word(Word::Restart)),
            (Deed::Release, None) if found.name("ip").is_none() => {
                return out.release_all(fields, parse(text("duration")));
            }
            (_, None) => return Err(Rejection::Address),
            (_, Some(Resource::Address(address))) if address.is_unspecified() => return Ok(()),
            (Deed::Grant, Some(resource)) => match group("duration") {
                Some(duration) => Action::for_seconds(parse(duration).ok_or(Rejection::Duration)?),
                None => return out.say(Said::Untimed(resource, fields)),
            },
            (Deed::Open, _) => Action::Open,
            (Deed::Ongoing, _) => Action::Ongoing,
            (Deed::Fixed, _) => Action::Fixed,
            (Deed::Release, _) => Action::Release,
            (Deed::Decline, _) => Action::Decline,
        };
        out.event(resource.ok_or(Rejection::Address)?, fields, action)
    }
}

/// Patterns of which the first that matches counts.
#[derive(Debug)]
struct Set(Vec<Pattern>, OnceLock<RegexSet>);

type Read = Option<Result<(), Rejection>>;

impl Set {
    fn of<'a>(patterns: impl Iterator<Item = &'a Pattern>) -> Set {
        Set(patterns.cloned().collect(), OnceLock::new())
    }

    fn compile(&self) -> Result<RegexSet> {
        Ok(RegexSetBuilder::new(self.0.iter().map(Pattern::anchored)).unicode(false).build()?)
    }

    #[inline]
    fn read(&self, mut text: &[u8], out: &mut Sayings) -> Read {
        if self.0.is_empty() {
            return None;
        }
        let (all, mut result) = (self.1.get_or_init(|| self.compile().expect("they were checked")), None);
        while all.is_match(text) {
            let pattern = &self.0[all.matches(text).iter().next()?];
            let found = pattern.regex().captures(text)?;
            out.kind = pattern.kind;
            if let Err(why) = pattern.read(&found, out) {
                // A line of several events has lost more than the one that it named last.
                out.named.take_if(|_| pattern.written.repeats);
                return Some(Err(why));
            }
            (result, text) = (Some(Ok(())), &text[found.get_match().end()..]);
            if !pattern.written.repeats || found.get_match().is_empty() {
                break;
            }
        }
        result
    }
}

#[derive(Debug)]
pub(super) struct Patterns {
    own: Set,
    shipped: Set,
    /// Those of both that need no header.
    dated: Set,
}

static FILE: LazyLock<File<Vec<Written>>> =
    LazyLock::new(|| toml::from_str(include_str!("patterns.toml")).expect("it is tested"));
static SHIPPED: LazyLock<Vec<Pattern>> = LazyLock::new(|| FILE.pattern.iter().cloned().map(Pattern::new).collect());

impl Patterns {
    /// Those of the shipped ones.
    pub fn markers() -> impl Iterator<Item = &'static str> {
        FILE.markers.iter().map(String::as_str)
    }

    pub fn new(own: &[Pattern]) -> Result<Patterns> {
        let dated = Set::of(own.iter().chain(&*SHIPPED).filter(|pattern| pattern.is_dated()));
        let patterns = Patterns { own: Set::of(own.iter()), shipped: Set::of(SHIPPED.iter()), dated };
        if !own.is_empty() {
            patterns.own.compile().and(patterns.dated.compile()).context("the patterns are too large together")?;
        }
        Ok(patterns)
    }

    pub fn kinds(&self) -> impl Iterator<Item = &'static str> {
        self.own.0.iter().chain(&self.shipped.0).map(|pattern| pattern.kind)
    }

    #[inline]
    pub fn read_own(&self, text: &[u8], out: &mut Sayings) -> Read {
        self.own.read(text, out)
    }

    #[inline]
    pub fn read_shipped(&self, text: &[u8], out: &mut Sayings) -> Read {
        self.shipped.read(text, out)
    }

    pub fn read_dated(&self, text: &[u8], out: &mut Sayings) -> Read {
        self.dated.read(text, out)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_shipped_patterns_keep_the_rules() {
        SHIPPED.iter().for_each(|pattern| pattern.check().unwrap());
    }
}
