//! Leases and times as answers and the feed show them, in JSON and in the OpenAPI document.

use crate::lease::{Lease, MISSING, Resource, text};
use crate::time::{self, Time};
use serde::{Serialize, Serializer};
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
    pub const COLUMNS: [&str; 11] =
        ["ip", "circuit", "start", "stop", "last_seen", "service_type", "access_type", "mac", "user", "node", "client_id"];

    pub fn new(ip: impl Into<Resource>, lease: &Lease) -> Self {
        let shown = |field: &str| (field != MISSING).then(|| text::shown(field).into_owned());
        let [circuit, service_type, access_type, mac] = lease.holder.fields().map(shown);
        let (start, stop, last_seen) = (Utc(lease.start), Utc(lease.stop), lease.last_seen.map(Utc));
        let ([user, node, client_id], ip, open) = (lease.holder.private_fields().map(shown), ip.into(), lease.is_open());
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
