//! Leases and times as answers and the feed show them, in JSON and in the OpenAPI document.

use crate::lease::{Lease, MISSING, Resource, text};
use crate::time::{self, Time};
use serde::{Serialize, Serializer};
use std::net::IpAddr;
use utoipa::ToSchema;

/// A time that is written as `2011-06-17T06:25:18Z`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, ToSchema)]
#[schema(value_type = String, format = DateTime)]
pub struct Utc(pub Time);

impl Serialize for Utc {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(&time::timestamp(self.0))
    }
}

/// A lease. Both ends are inclusive, and what is missing is null.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, ToSchema)]
#[schema(as = Lease)]
pub struct ShownLease {
    /// An address or a prefix.
    #[schema(value_type = String)]
    #[serde(serialize_with = "as_text")]
    pub ip: Resource,
    pub circuit: Option<String>,
    pub start: Utc,
    /// Of an open lease, this is 4294967295 seconds after its last line.
    pub stop: Utc,
    /// The time of the lease's last line.
    pub last_seen: Option<Utc>,
    pub service_type: Option<String>,
    pub access_type: Option<String>,
    pub mac: Option<String>,
    pub user: Option<String>,
    /// The device on which the circuit's name is unique.
    pub node: Option<String>,
    /// A DHCP client id or DUID.
    pub client_id: Option<String>,
    /// Whether nothing has ended it, and it has no end of its own.
    pub open: bool,
}

fn as_text<S: Serializer>(resource: &Resource, serializer: S) -> Result<S::Ok, S::Error> {
    serializer.collect_str(resource)
}

impl ShownLease {
    pub const COLUMNS: [&str; 11] = [
        "ip",
        "circuit",
        "start",
        "stop",
        "last_seen",
        "service_type",
        "access_type",
        "mac",
        "user",
        "node",
        "client_id",
    ];

    pub fn new(ip: impl Into<Resource>, lease: &Lease) -> Self {
        let shown = |field: &str| (field != MISSING).then(|| text::shown(field).into_owned());
        let [circuit, service_type, access_type, mac] = lease.holder.fields().map(shown);
        let (start, stop, last_seen) = (Utc(lease.start), Utc(lease.stop), lease.last_seen.map(Utc));
        let ([user, node, client_id], ip, open) =
            (lease.holder.private_fields().map(shown), ip.into(), lease.is_open());
        ShownLease { ip, circuit, start, stop, last_seen, service_type, access_type, mac, user, node, client_id, open }
    }

    /// The values of [`ShownLease::COLUMNS`].
    pub fn cells(&self, show_time: impl Fn(Time) -> String) -> [Option<String>; 11] {
        let time = |time: Utc| show_time(time.0);
        [
            Some(self.ip.to_string()),
            self.circuit.clone(),
            Some(time(self.start)),
            Some(time(self.stop)),
            self.last_seen.map(time),
            self.service_type.clone(),
            self.access_type.clone(),
            self.mac.clone(),
            self.user.clone(),
            self.node.clone(),
            self.client_id.clone(),
        ]
    }
}

/// A block of ports on a shared address, and who it was given to.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, ToSchema)]
#[schema(as = Block)]
pub struct ShownBlock {
    #[schema(value_type = String)]
    pub ip: IpAddr,
    pub first_port: u16,
    pub last_port: u16,
    /// Null where it is for all.
    pub protocol: Option<&'static str>,
    #[schema(value_type = Option<String>)]
    pub inside: Option<IpAddr>,
    pub start: Utc,
    pub stop: Utc,
    pub last_seen: Option<Utc>,
    /// These three are known where it is a session's.
    pub circuit: Option<String>,
    pub user: Option<String>,
    pub node: Option<String>,
    pub open: bool,
}

impl ShownBlock {
    pub fn new(resource: Resource, lease: &Lease) -> Option<Self> {
        let Resource::Block(ip, ports) = resource else { return None };
        let ShownLease { circuit, start, stop, last_seen, user, node, open, .. } = ShownLease::new(resource, lease);
        let (first_port, last_port, protocol) =
            (ports.first, ports.last, ports.protocol.map(|protocol| protocol.name()));
        let inside = lease.holder.inside();
        Some(ShownBlock {
            ip,
            first_port,
            last_port,
            protocol,
            inside,
            start,
            stop,
            last_seen,
            circuit,
            user,
            node,
            open,
        })
    }

    /// In a sentence.
    pub fn described(&self, show_time: impl Fn(Time) -> String) -> String {
        let ShownBlock { ip, first_port, last_port, .. } = self;
        let protocol = self.protocol.map_or(String::new(), |protocol| format!(" ({protocol})"));
        let holder = self.inside.map(|inside| inside.to_string()).or(self.user.clone()).or(self.circuit.clone());
        let end = if self.open { "on".into() } else { format!("to {}", show_time(self.stop.0)) };
        let (holder, start) = (holder.unwrap_or("a session".into()), show_time(self.start.0));
        format!("Ports {first_port} to {last_port}{protocol} of {ip} belonged to {holder} from {start} {end}.")
    }
}
