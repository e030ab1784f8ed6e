//! Leases and times as answers and the feed show them, in JSON and in the OpenAPI document.

use crate::lease::{Lease, MISSING, text};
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
    #[schema(value_type = String)]
    pub ip: IpAddr,
    pub circuit: Option<String>,
    pub start: Utc,
    pub stop: Utc,
    /// The time of the lease's last line.
    pub last_seen: Option<Utc>,
    pub service_type: Option<String>,
    pub access_type: Option<String>,
    pub mac: Option<String>,
}

impl ShownLease {
    pub const COLUMNS: [&str; 8] =
        ["ip", "circuit", "start", "stop", "last_seen", "service_type", "access_type", "mac"];

    pub fn new(ip: IpAddr, lease: &Lease) -> Self {
        let shown = |field: &str| (field != MISSING).then(|| text::shown(field).into_owned());
        let [circuit, service_type, access_type, mac] = lease.holder.fields().map(shown);
        let (start, stop, last_seen) = (Utc(lease.start), Utc(lease.stop), lease.last_seen.map(Utc));
        ShownLease { ip, circuit, start, stop, last_seen, service_type, access_type, mac }
    }

    /// The values of [`ShownLease::COLUMNS`].
    pub fn cells(&self, show_time: impl Fn(Time) -> String) -> [Option<String>; 8] {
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
        ]
    }
}
