//! What can be held: an address, a prefix, or a block of ports on an address.

use super::tag::Tag;
use ipnet::IpNet;
use serde::{Deserialize, Serialize};
use std::fmt;
use std::net::{IpAddr, SocketAddr};
use std::str::FromStr;

/// Anything wider is a route to the world, and no subscriber's. For IPv4, and for IPv6.
pub const WIDEST_PREFIX: [u8; 2] = [12, 28];

/// Each has a ledger of its own.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Resource {
    Address(IpAddr),
    /// Its first address and its length.
    Prefix(IpAddr, u8),
    Block(IpAddr, Ports),
    /// Nothing that is held: its ledger has the lines that name only a holder, a session or a source.
    Name(Tag),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Ports {
    pub first: u16,
    pub last: u16,
    /// Without one, the block is for all.
    pub protocol: Option<Protocol>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Protocol {
    Tcp,
    Udp,
    Icmp,
}

/// How a pool has been cut. The resources that contain an address or a port follow from this, with no search.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Shape {
    Prefix(u8),
    /// The lowest block of a row of equal ones.
    Blocks(Ports),
}

impl Resource {
    /// Stands for the name of a line's own source, until that is known.
    pub const SOURCE: Resource = Resource::Name(Tag([0; 6]));

    /// Not so the addresses that RADIUS has for "none yet".
    pub fn can_be_held(address: IpAddr) -> bool {
        !address.is_unspecified() && !matches!(address, IpAddr::V4(v4) if v4.to_bits() >= u32::MAX - 1)
    }

    /// A prefix of full length is an address. `None` where it is too wide.
    pub fn prefix(net: IpNet) -> Option<Resource> {
        match net.prefix_len() {
            length if length == net.max_prefix_len() => Some(net.addr().into()),
            length if length < WIDEST_PREFIX[usize::from(net.addr().is_ipv6())] => None,
            length => Some(Resource::Prefix(net.network(), length)),
        }
    }

    /// An address or a prefix, as logs write them.
    pub fn read(text: &[u8]) -> Option<Resource> {
        let text = str::from_utf8(text).ok()?;
        text.parse::<IpAddr>().map(Resource::from).ok().or_else(|| Resource::prefix(text.parse().ok()?))
    }

    /// Only a single address has public keys.
    #[inline]
    pub fn single(self) -> Option<IpAddr> {
        if let Resource::Address(address) = self { Some(address) } else { None }
    }

    /// The addresses that it lies on.
    pub fn net(self) -> Option<IpNet> {
        match self {
            Resource::Address(address) | Resource::Block(address, _) => Some(address.into()),
            Resource::Prefix(address, length) => IpNet::new(address, length).ok(),
            Resource::Name(_) => None,
        }
    }

    pub fn ports(self) -> Option<Ports> {
        if let Resource::Block(_, ports) = self { Some(ports) } else { None }
    }

    /// Whether its holders are subscribers. Those of a block are inside addresses.
    pub fn is_leased(self) -> bool {
        matches!(self, Resource::Address(_) | Resource::Prefix(..))
    }

    pub fn shape(self) -> Option<Shape> {
        match self {
            Resource::Prefix(_, length) => Some(Shape::Prefix(length)),
            Resource::Block(_, ports) => {
                let first = (u32::from(ports.first) % ports.count()) as u16;
                Some(Shape::Blocks(Ports { first, last: first + (ports.last - ports.first), ..ports }))
            }
            Resource::Address(_) | Resource::Name(_) => None,
        }
    }
}

impl Ports {
    pub fn new(first: u16, last: u16, protocol: Option<Protocol>) -> Option<Ports> {
        (first <= last).then_some(Ports { first, last, protocol })
    }

    fn count(self) -> u32 {
        u32::from(self.last - self.first) + 1
    }
}

impl Shape {
    /// Those of this shape that contain `address`, and the port and protocol as far as they are given.
    pub fn around(self, address: IpAddr, port: Option<u16>, protocol: Option<Protocol>) -> Vec<Resource> {
        match self {
            Shape::Prefix(length) => Vec::from_iter(IpNet::new(address, length).ok().and_then(Resource::prefix)),
            Shape::Blocks(lowest) if lowest.protocol.zip(protocol).is_some_and(|(own, asked)| own != asked) => vec![],
            Shape::Blocks(lowest) => {
                let steps = match port.map(|port| port.checked_sub(lowest.first)) {
                    Some(Some(above)) => u32::from(above) / lowest.count()..u32::from(above) / lowest.count() + 1,
                    Some(None) => 0..0,
                    None => 0..u32::MAX,
                };
                let block = |step: u32| {
                    let last = u16::try_from(u32::from(lowest.last) + step * lowest.count()).ok()?;
                    Some(Resource::Block(address, Ports { first: last - (lowest.last - lowest.first), last, ..lowest }))
                };
                steps.map_while(block).collect()
            }
        }
    }
}

impl Protocol {
    pub fn name(self) -> &'static str {
        match self {
            Protocol::Tcp => "tcp",
            Protocol::Udp => "udp",
            Protocol::Icmp => "icmp",
        }
    }

    /// By its name or its number.
    pub fn read(text: &[u8]) -> Option<Protocol> {
        let all = [(Protocol::Tcp, "6"), (Protocol::Udp, "17"), (Protocol::Icmp, "1")];
        let is_it = |(it, number): &(Protocol, &str)| {
            text.eq_ignore_ascii_case(it.name().as_bytes()) || text == number.as_bytes()
        };
        all.into_iter().find(is_it).map(|(protocol, _)| protocol)
    }
}

impl From<IpAddr> for Resource {
    #[inline]
    fn from(address: IpAddr) -> Resource {
        Resource::Address(address.to_canonical())
    }
}

/// As in the names of keys: `192.0.2.1`, `2001:db8::/56`, `192.0.2.1:1024-2047/tcp`.
impl fmt::Display for Resource {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        match *self {
            Resource::Address(address) => address.fmt(out),
            Resource::Prefix(address, length) => write!(out, "{address}/{length}"),
            Resource::Block(address, Ports { first, last, protocol }) => {
                write!(out, "{}-{last}", SocketAddr::new(address, first))?;
                protocol.map_or(Ok(()), |protocol| write!(out, "/{}", protocol.name()))
            }
            Resource::Name(tag) => write!(out, "@{tag}"),
        }
    }
}

impl FromStr for Resource {
    type Err = ();

    fn from_str(name: &str) -> Result<Resource, ()> {
        let block = || {
            let (start, end) = name.split_once('-')?;
            let (last, protocol) = match end.split_once('/') {
                Some((last, protocol)) => (last, Some(Protocol::read(protocol.as_bytes())?)),
                None => (end, None),
            };
            let start: SocketAddr = start.parse().ok()?;
            Some(Resource::Block(start.ip(), Ports::new(start.port(), last.parse().ok()?, protocol)?))
        };
        let tag = || Tag::read(name.strip_prefix('@')?).map(Resource::Name);
        Resource::read(name.as_bytes()).or_else(block).or_else(tag).ok_or(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_name_gives_its_resource_back() {
        for name in ["192.0.2.1", "2001:db8::/56", "192.0.2.1:1024-2047", "[2001:db8::1]:0-65535/udp", "@0123456789ab"]
        {
            assert_eq!(name.parse::<Resource>().unwrap().to_string(), name);
        }
        assert_eq!(Resource::read(b"192.0.2.9/29").unwrap().to_string(), "192.0.2.8/29");
        assert_eq!(Resource::read(b"192.0.2.9/32").unwrap().to_string(), "192.0.2.9");
        assert_eq!(Resource::read(b"0.0.0.0/0"), None);
    }

    #[test]
    fn a_block_is_found_from_its_shape_and_any_of_its_ports() {
        let (mut rng, address) = (fastrand::Rng::with_seed(1), IpAddr::from([192, 0, 2, 1]));
        for _ in 0..1000 {
            let first = rng.u16(..);
            let last = rng.choice([first, u16::MAX, first.saturating_add(511)]).unwrap();
            let block = Resource::Block(address, Ports { first, last, protocol: Some(Protocol::Tcp) });
            let shape = block.shape().unwrap();
            assert_eq!(shape.around(address, Some(rng.u16(first..=last)), None), [block]);
            assert_eq!(shape.around(address, Some(first), Some(Protocol::Udp)), []);
            assert!(first == last || shape.around(address, None, None).contains(&block));
        }
    }
}
