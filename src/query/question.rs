//! What can be asked, and reading it as people paste it.

use crate::coverage::Pools;
use crate::lease::{MAX_VALUE, Mac, Protocol, text};
use crate::shown::Utc;
use crate::time::{self, Span, Time, typed};
use anyhow::{Result, anyhow, bail, ensure};
use ipnet::IpNet;
use jiff::tz::TimeZone;
use std::fmt;
use std::net::{IpAddr, SocketAddr};

#[derive(Clone, Debug)]
pub struct Question {
    pub subject: Subject,
    pub when: When,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Options {
    pub pools: Pools,
    /// Another holder this near the time makes a verdict ambiguous.
    pub tolerance: Time,
    /// A longer time without a line is a hole.
    pub silence: Time,
    /// The most leases in one answer.
    pub limit: usize,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Subject {
    Address(Target),
    Subnet(IpNet),
    /// As it was typed, and perhaps its node.
    Circuit(Vec<u8>, Option<Vec<u8>>),
    Mac(Mac),
    User(Vec<u8>),
}

/// An address, with what tells apart those who share it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Target {
    pub address: IpAddr,
    pub port: Option<u16>,
    pub protocol: Option<Protocol>,
}

impl From<IpAddr> for Target {
    fn from(address: IpAddr) -> Target {
        Target { address, port: None, protocol: None }
    }
}

impl fmt::Display for Target {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        match self.port {
            Some(port) => SocketAddr::new(self.address, port).fmt(out)?,
            None => self.address.fmt(out)?,
        }
        self.protocol.map_or(Ok(()), |protocol| write!(out, "/{}", protocol.name()))
    }
}

impl Subject {
    /// An address or a subnet.
    pub fn ip(typed: &str) -> Result<Subject> {
        match typed.trim().parse::<IpNet>() {
            Ok(subnet) if subnet.prefix_len() < subnet.max_prefix_len() => Ok(Subject::Subnet(subnet.trunc())),
            _ => Subject::address(typed).map(Subject::Address),
        }
    }

    /// One address, perhaps with a port, brackets, or the `[.]` with which abuse reports defuse it.
    pub fn address(typed: &str) -> Result<Target> {
        let text = typed.trim().replace("[.]", ".");
        let bare = text.trim_start_matches(['[', '(', '<']).trim_end_matches([']', ')', '>']);
        let single = || bare.parse::<IpNet>().ok().filter(|net| net.prefix_len() == net.max_prefix_len());
        let with_port = || {
            let unbracketed = text.replace(['[', ']'], "").parse::<SocketAddr>().ok().filter(SocketAddr::is_ipv4);
            text.parse::<SocketAddr>().ok().or(unbracketed)
        };
        let address = bare.trim_start_matches("IPv6:").parse::<IpAddr>().ok();
        let socket = address.is_none().then(with_port).flatten();
        let address = address.or(socket.map(|socket| socket.ip())).or_else(|| single().map(|net| net.addr()));
        let port = socket.map(|socket| socket.port());
        address.map(|address| Target { port, ..address.to_canonical().into() }).ok_or_else(|| {
            let padded = |part: &str| part.len() > 1 && part.starts_with('0') && part.parse::<u8>().is_ok();
            let why =
                if text.split('.').any(padded) { ": a leading zero could mean octal, so leave it out" } else { "" };
            anyhow!("`{}` is not an IPv4 or IPv6 address{why}", text::excerpt(typed))
        })
    }

    /// With a port and a protocol that were given apart.
    pub fn with(self, port: Option<u16>, protocol: Option<&str>) -> Result<Subject> {
        let unknown = |name| anyhow!("`{}` is not tcp, udp or icmp", text::excerpt(name));
        let protocol =
            protocol.map(|name| Protocol::read(name.trim().as_bytes()).ok_or_else(|| unknown(name))).transpose()?;
        match self {
            Subject::Address(Target { port: Some(own), .. }) if port.is_some_and(|port| port != own) => {
                bail!("the address has the port {own}, and another is given too")
            }
            Subject::Address(target) => Ok(Subject::Address(Target { port: port.or(target.port), protocol, ..target })),
            _ if port.is_some() || protocol.is_some() => bail!("a port or a protocol goes only with one address"),
            other => Ok(other),
        }
    }

    pub fn circuit(typed: &[u8], node: Option<&[u8]>) -> Result<Subject> {
        Ok(Subject::Circuit(name(typed, "circuit")?, node.map(|node| name(node, "node")).transpose()?))
    }

    pub fn user(typed: &[u8]) -> Result<Subject> {
        name(typed, "user").map(Subject::User)
    }

    pub fn mac(typed: &str) -> Result<Subject> {
        let mac = Mac::parse(typed.trim().replace(' ', ":").as_bytes());
        let error =
            || anyhow!("`{}` is not a MAC address, such as 02:00:0a:04:05:06 or 0200.0a04.0506", text::excerpt(typed));
        mac.map(Subject::Mac).ok_or_else(error)
    }
}

fn name(typed: &[u8], what: &str) -> Result<Vec<u8>> {
    let typed = typed.trim_ascii();
    ensure!(!typed.is_empty(), "the {what} is empty");
    ensure!(typed.len() <= 3 * MAX_VALUE, "the {what} is longer than {MAX_VALUE} bytes");
    Ok(typed.to_vec())
}

impl fmt::Display for Subject {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Subject::Address(address) => address.fmt(out),
            Subject::Subnet(subnet) => subnet.fmt(out),
            Subject::Circuit(typed, None) | Subject::User(typed) => text::shown_bytes(typed).fmt(out),
            Subject::Circuit(typed, Some(node)) => {
                write!(out, "{} on {}", text::shown_bytes(typed), text::shown_bytes(node))
            }
            Subject::Mac(mac) => mac.fmt(out),
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum When {
    At(Time),
    /// From and to, both included. A missing end is open.
    Between(Option<Time>, Option<Time>),
}

impl When {
    /// With no time and no `history`, the question is about now.
    pub fn parse(
        at: Option<&str>,
        from: Option<&str>,
        to: Option<&str>,
        history: bool,
        zone: &TimeZone,
    ) -> Result<When> {
        let now = time::now();
        let is_span = history || from.is_some() || to.is_some();
        match at {
            Some(_) if is_span => bail!("ask either about one time or about a span of time, not both"),
            Some(at) => Ok(When::At(typed::instant(at, Some(zone), now)?)),
            None if is_span => {
                let from = from.map(|from| typed::span(from, Some(zone), now)).transpose()?.map(|span| span.from);
                let to = to.map(|to| typed::span(to, Some(zone), now)).transpose()?.map(|span| span.to);
                if let Some((from, to)) = from.zip(to).filter(|(from, to)| from > to) {
                    bail!(
                        "the span ends at {}, before it starts at {}",
                        time::local(to, zone),
                        time::local(from, zone)
                    );
                }
                Ok(When::Between(from, to))
            }
            None => Ok(When::At(now)),
        }
    }

    pub fn span(self) -> Span {
        match self {
            When::At(time) => Span::at(time),
            When::Between(from, to) => Span::between(from, to),
        }
    }

    /// At, from and to.
    pub fn times(self) -> (Option<Utc>, Option<Utc>, Option<Utc>) {
        match self {
            When::At(time) => (Some(Utc(time)), None, None),
            When::Between(from, to) => (None, from.map(Utc), to.map(Utc)),
        }
    }

    /// The time as it was understood: "at 2011-06-17 08:25:00 +02:00".
    pub fn described(self, zone: &TimeZone) -> String {
        let local = |time| time::local(time, zone);
        match self {
            When::At(time) => format!("at {}", local(time)),
            When::Between(Some(from), Some(to)) => format!("from {} to {}", local(from), local(to)),
            When::Between(Some(from), None) => format!("from {} on", local(from)),
            When::Between(None, Some(to)) => format!("up to {}", local(to)),
            When::Between(None, None) => "at any time".into(),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn addresses_as_they_are_pasted() {
        let v4 = [" 198.51.100.44 ", "198.51.100.44:443", "[198.51.100.44]", "[198.51.100.44]:80", "198.51.100[.]44"];
        for typed in v4.into_iter().chain(["198.51.100.44/32", "::ffff:198.51.100.44"]) {
            assert_eq!(Subject::address(typed).unwrap().address.to_string(), "198.51.100.44", "{typed}");
        }
        for typed in ["2001:DB8:0::1", "[2001:db8::1]", "[2001:db8::1]:443", "[IPv6:2001:db8::1]"] {
            assert_eq!(Subject::address(typed).unwrap().address.to_string(), "2001:db8::1", "{typed}");
        }
        assert_eq!(Subject::ip("[198.51.100.44]:80").unwrap().to_string(), "198.51.100.44:80");
        assert!(Subject::ip("198.51.100.44:80").unwrap().with(Some(81), None).is_err());
        assert_eq!(Subject::ip("198.51.100.44/24").unwrap().to_string(), "198.51.100.0/24");
        assert!(Subject::ip("198.051.100.44").unwrap_err().to_string().contains("octal"));
        assert!(Subject::ip("198.51.100").is_err());
    }
}
