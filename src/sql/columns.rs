//! The kinds of table, and the columns by which each is known.

use crate::table::BadTable;

/// Those of the table `leases`, and then what `export --all` adds.
pub const COLUMNS: [&str; 12] = [
    "ip",
    "circuit_number",
    "start",
    "stop",
    "service_type",
    "access_type",
    "mac",
    "user",
    "node",
    "client_id",
    "inside",
    "confirmed",
];
/// So many are those of `leases`.
pub(super) const PLAIN: usize = 7;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Kind {
    Leases,
    /// What `export --all` writes.
    All,
    Blocks,
    Radacct,
}

/// The first are in the order of [`COLUMNS`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Column {
    Ip,
    Circuit,
    Start,
    Stop,
    Service,
    Access,
    Mac,
    User,
    Node,
    Client,
    Inside,
    Confirmed,
    FirstPort,
    LastPort,
    Protocol,
    Length,
    Interval,
    Cause,
    Ipv6,
    FramedPrefix,
    DelegatedPrefix,
}

/// A column's name, and others that it goes by, with their words joined.
type Named = (Column, &'static str, &'static [&'static str]);

const IP: Named = (Column::Ip, "ip", &["ipaddress", "address"]);
const START: Named = (Column::Start, "start", &["starttime"]);
const STOP: Named = (Column::Stop, "stop", &["stoptime", "end", "endtime"]);
const INSIDE: Named = (Column::Inside, "inside", &["insideip", "insideaddress"]);

const LEASES: [Named; 12] = [
    IP,
    (Column::Circuit, "circuit_number", &["circuit", "circuitid"]),
    START,
    STOP,
    (Column::Service, "service_type", &["service"]),
    (Column::Access, "access_type", &["access"]),
    (Column::Mac, "mac", &["macaddress"]),
    (Column::User, "user", &[]),
    (Column::Node, "node", &[]),
    (Column::Client, "client_id", &[]),
    INSIDE,
    (Column::Confirmed, "confirmed", &[]),
];
const BLOCKS: [Named; 7] = [
    IP,
    (Column::FirstPort, "first_port", &[]),
    (Column::LastPort, "last_port", &[]),
    INSIDE,
    START,
    STOP,
    (Column::Protocol, "protocol", &[]),
];
const RADACCT: [Named; 16] = [
    (Column::Ip, "framedipaddress", &[]),
    (Column::User, "username", &[]),
    (Column::Node, "nasipaddress", &[]),
    (Column::Start, "acctstarttime", &[]),
    (Column::Stop, "acctstoptime", &[]),
    (Column::Cause, "acctterminatecause", &[]),
    (Column::Confirmed, "acctupdatetime", &[]),
    (Column::Length, "acctsessiontime", &[]),
    (Column::Interval, "acctinterval", &[]),
    (Column::Circuit, "nasportid", &[]),
    (Column::Service, "servicetype", &[]),
    (Column::Access, "nasporttype", &[]),
    (Column::Mac, "callingstationid", &[]),
    (Column::Ipv6, "framedipv6address", &[]),
    (Column::FramedPrefix, "framedipv6prefix", &[]),
    (Column::DelegatedPrefix, "delegatedipv6prefix", &[]),
];

/// Where a table has each column.
pub(super) struct Columns {
    pub kind: Kind,
    places: [Option<usize>; Column::DelegatedPrefix as usize + 1],
}

impl Columns {
    /// Of a table without a header.
    pub fn plain() -> Columns {
        Columns { kind: Kind::Leases, places: std::array::from_fn(|place| (place < PLAIN).then_some(place)) }
    }

    /// From a row's cells, each with its words joined. `None` where it is no header.
    pub fn of_header(names: &[String]) -> Result<Option<Columns>, BadTable> {
        let has = |wanted: &str| names.iter().any(|name| name == wanted);
        let kind = match () {
            () if has("acctstarttime") || has("acctstoptime") => Kind::Radacct,
            () if has("firstport") || has("lastport") => Kind::Blocks,
            () if has("clientid") && has("inside") && has("confirmed") => Kind::All,
            () => Kind::Leases,
        };
        let ((all, needed), mut places) = (kind.columns(), [None; _]);
        for &(column, name, others) in all {
            let name = name.replace('_', "");
            let mut known = [&*name].into_iter().chain(others.iter().copied());
            places[column as usize] = known.find_map(|known| names.iter().position(|name| name == known));
        }
        let is_twice = |&place: &usize| names[place + 1..].contains(&names[place]);
        match all[..needed].iter().find(|(column, ..)| places[*column as usize].is_none()) {
            _ if places.iter().flatten().count() < 3 => Ok(None),
            Some((_, name, _)) => Err(kind.refusal(&format!("the header has no column `{name}`"))),
            None if places.iter().flatten().any(is_twice) => Err(kind.refusal("the header names a column twice")),
            None => Ok(Some(Columns { kind, places })),
        }
    }

    #[inline]
    pub fn place(&self, column: Column) -> Option<usize> {
        self.places[column as usize]
    }

    pub fn name(&self, column: Column) -> &'static str {
        self.kind.columns().0.iter().find(|named| named.0 == column).map_or("cell", |named| named.1)
    }
}

impl Kind {
    /// Those that it may have, and how many of the first it must.
    fn columns(self) -> (&'static [Named], usize) {
        match self {
            Kind::Leases => (&LEASES[..=Column::Client as usize], PLAIN),
            Kind::All => (&LEASES, LEASES.len()),
            Kind::Blocks => (&BLOCKS, 6),
            Kind::Radacct => (&RADACCT, 6),
        }
    }

    pub fn refusal(self, what: &str) -> BadTable {
        let (all, needed) = self.columns();
        let names = Vec::from_iter(all[..needed].iter().map(|named| named.1));
        BadTable(format!("{what}. It needs the columns {}", names.join(", ")))
    }
}
