//! A lease as text in the `ip:`, `hip:` and `hcn:` keys.

use crate::lease::{Holder, Lease};
use crate::time::{Span, Time};

/// Appends `<name> <start> <stop> <service> <access> <mac>`, after a newline unless it comes first.
/// The name is the circuit or, in `hcn:`, the address.
pub fn push(records: &mut Vec<u8>, name: &str, lease: &Lease) {
    let rest = lease.holder.circuit_and_rest().1;
    records.reserve(name.len() + rest.len() + 32);
    if !records.is_empty() {
        records.push(b'\n');
    }
    records.extend(name.as_bytes());
    for time in [lease.start, lease.stop] {
        records.push(b' ');
        records.extend(itoa::Buffer::new().format(time).as_bytes());
    }
    records.push(b' ');
    records.extend(rest.as_bytes());
}

/// The value of an `ip:` or `hip:` key.
pub fn join(leases: &[Lease]) -> Vec<u8> {
    let mut records = Vec::with_capacity(leases.len() * 72);
    for lease in leases {
        push(&mut records, lease.holder.circuit_and_rest().0, lease);
    }
    records
}

/// One record, borrowed from its key's value.
pub struct Record<'a> {
    pub name: &'a str,
    pub span: Span,
    details: [&'a str; 3],
}

impl Record<'_> {
    pub fn lease(&self, circuit: &str) -> Lease {
        let [service, access, mac] = self.details;
        let holder = Holder::from_stored([circuit, service, access, mac]);
        Lease { holder, start: self.span.from, stop: self.span.to, last_seen: None }
    }
}

/// `None` where the value is not a list of records.
pub fn split(value: &[u8]) -> Option<Vec<Record<'_>>> {
    str::from_utf8(value).ok()?.split('\n').filter(|line| !line.is_empty()).map(parse).collect()
}

pub fn leases(value: &[u8]) -> Option<Vec<Lease>> {
    Some(split(value)?.iter().map(|record| record.lease(record.name)).collect())
}

pub fn parse(line: &str) -> Option<Record<'_>> {
    let mut fields = line.split(' ');
    let [name, start, stop, service, access, mac] = [(); 6].map(|()| fields.next());
    let time = |text: Option<&str>| text?.parse::<Time>().ok().filter(|&time| (0..Span::ALL.to).contains(&time));
    let span = Span { from: time(start)?, to: time(stop)? };
    let record = Record { name: name?, span, details: [service?, access?, mac?] };
    (fields.next().is_none() && span.from <= span.to).then_some(record)
}
