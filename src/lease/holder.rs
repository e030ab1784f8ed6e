//! Who holds a lease.

use super::mac::Mac;
use super::tag::{Named, Tag};
use super::text;
use serde::{Deserialize, Serialize};
use std::net::IpAddr;
use std::sync::Arc;

/// The stored form of a field that the line lacked.
pub const MISSING: &str = "-";
/// The longest value of a field, in bytes as logged.
pub const MAX_VALUE: usize = 255;

/// The public keys have so many of the fields.
const PUBLIC: usize = 4;
const CIRCUIT: usize = 0;
const MAC: usize = 3;
const USER: usize = 4;
const NODE: usize = 5;
const CLIENT: usize = 6;
const INSIDE: usize = 7;

/// A holder's fields as they were logged. An empty one is missing.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub struct Fields<'a> {
    pub circuit: &'a [u8],
    pub service: &'a [u8],
    pub access: &'a [u8],
    pub mac: Option<Mac>,
    pub user: &'a [u8],
    /// The device on which the circuit's name is unique.
    pub node: &'a [u8],
    /// A client id or DUID, as hex bytes with colons.
    pub client: &'a [u8],
    /// The address behind a block of ports.
    pub inside: Option<IpAddr>,
}

/// [`Fields`], kept as one string in their stored form. Missing ones after the MAC are left off its end.
#[derive(Clone, Debug, Eq)]
pub struct Holder(Arc<str>);

impl PartialEq for Holder {
    #[inline]
    fn eq(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.0, &other.0) || self.0 == other.0
    }
}

impl Holder {
    pub fn new(circuit: &[u8], service: &[u8], access: &[u8], mac: Option<Mac>) -> Self {
        Holder::of(Fields { circuit, service, access, mac, ..Fields::default() })
    }

    pub fn of(Fields { circuit, service, access, mac, user, node, client, inside }: Fields) -> Self {
        let (mac, inside) = (mac.map(Mac::spelled), inside.map(|inside| inside.to_string()).unwrap_or_default());
        let values =
            [circuit, service, access, mac.as_ref().map_or(&[], |mac| mac), user, node, client, inside.as_bytes()];
        let is_there = |value: &&[u8]| !value.is_empty() && *value != MISSING.as_bytes();
        let mut stored = String::with_capacity(64);
        for value in &values[..values.iter().rposition(is_there).map_or(0, |last| last + 1).max(PUBLIC)] {
            text::escape_into(&mut stored, if value.is_empty() { MISSING.as_bytes() } else { value });
            stored.push(' ');
        }
        Holder(stored.trim_end_matches(' ').into())
    }

    /// From the four fields that the public keys have.
    pub fn from_stored(fields: [&str; PUBLIC]) -> Self {
        Holder(fields.join(" ").into())
    }

    /// From what [`Holder::text`] gave.
    pub fn from_text(text: &str) -> Self {
        Holder(text.into())
    }

    /// The stored fields, joined by spaces.
    pub fn text(&self) -> &str {
        &self.0
    }

    /// The same of those that the public keys have.
    pub fn public_text(&self) -> &str {
        memchr::memchr_iter(b' ', self.0.as_bytes()).nth(PUBLIC - 1).map_or(&self.0, |end| &self.0[..end])
    }

    /// Circuit, service type, access type and MAC, as they are stored.
    pub fn fields(&self) -> [&str; PUBLIC] {
        self.split()
    }

    /// User, node and client id, likewise.
    pub fn private_fields(&self) -> [&str; 3] {
        let [.., user, node, client] = self.split::<{ CLIENT + 1 }>();
        [user, node, client]
    }

    fn split<const N: usize>(&self) -> [&str; N] {
        let mut rest = &*self.0;
        [(); N].map(|()| {
            let field;
            (field, rest) = first_field(rest);
            if field.is_empty() { MISSING } else { field }
        })
    }

    fn all(&self) -> [Option<&str>; INSIDE + 1] {
        self.split().map(|field| Some(field).filter(|&field| field != MISSING))
    }

    /// The stored circuit, and the other three public fields joined by spaces.
    pub fn circuit_and_rest(&self) -> (&str, &str) {
        first_field(self.public_text())
    }

    pub fn circuit(&self) -> Option<&str> {
        Some(first_field(&self.0).0).filter(|&circuit| circuit != MISSING)
    }

    pub fn mac(&self) -> Option<Mac> {
        Mac::parse(self.fields()[MAC].as_bytes())
    }

    pub fn user(&self) -> Option<&str> {
        self.all()[USER]
    }

    pub fn node(&self) -> Option<&str> {
        self.all()[NODE]
    }

    pub fn client(&self) -> Option<&str> {
        self.all()[CLIENT]
    }

    pub fn inside(&self) -> Option<IpAddr> {
        self.all()[INSIDE]?.parse().ok()
    }

    /// What people know its party by.
    pub fn name(&self) -> &str {
        let all = self.all();
        [CIRCUIT, USER, MAC, CLIENT, INSIDE].into_iter().find_map(|field| all[field]).unwrap_or(MISSING)
    }

    /// Those of its user, its client id and its MAC, the surest first.
    pub fn tags(&self) -> impl Iterator<Item = Tag> + use<> {
        let all = self.all();
        let of = |kind, field: usize| all[field].map(|name| Tag::of(kind, name.as_bytes()));
        let mac = all[MAC].and_then(|mac| Mac::parse(mac.as_bytes()));
        [of(Named::User, USER), of(Named::Client, CLIENT), mac.map(Tag::from)].into_iter().flatten()
    }

    /// Whether a line of this holder speaks of `lease`'s holder. A field that the line lacks matches anything, and so
    /// does a private one that the lease lacks, provided that the two have a name in common.
    #[inline]
    pub fn matches(&self, lease: &Holder) -> bool {
        self == lease || self.matches_in_part(lease)
    }

    fn matches_in_part(&self, lease: &Holder) -> bool {
        let pair = Pair::of(self, lease);
        (0..PUBLIC).all(|field| pair.0[field].is_none() || pair.agrees(field) == Some(true))
            && !pair.differs()
            && [CIRCUIT, MAC, USER, CLIENT, INSIDE].into_iter().any(|field| pair.agrees(field).is_some())
    }

    /// Whether a field that both have shows two holders. The types say nothing of that.
    pub fn differs_from(&self, other: &Holder) -> bool {
        self != other && Pair::of(self, other).differs()
    }

    /// Whether the two are one home: by each of user, circuit and inside address that both have or, with none in
    /// common, by client id or MAC.
    pub fn is_same_party(&self, other: &Holder) -> bool {
        self == other || {
            let pair = Pair::of(self, other);
            let homes = [CIRCUIT, USER, INSIDE].into_iter().filter_map(|field| pair.agrees(field));
            homes.reduce(|a, b| a && b).unwrap_or_else(|| [CLIENT, MAC].map(|it| pair.agrees(it)).contains(&Some(true)))
        }
    }

    /// Takes the private fields that it lacks from a matching line.
    pub(super) fn complete_from(&mut self, line: &Holder) {
        let (mut own, theirs) = (self.all(), line.all());
        if (PUBLIC..own.len()).any(|field| own[field].is_none() && theirs[field].is_some()) {
            (PUBLIC..own.len()).for_each(|field| own[field] = own[field].or(theirs[field]));
            let count = own.iter().rposition(Option::is_some).unwrap_or(0) + 1;
            *self = Holder(own.map(|field| field.unwrap_or(MISSING))[..count].join(" ").into());
        }
    }
}

/// The fields of two holders.
struct Pair<'a>([Option<&'a str>; INSIDE + 1], [Option<&'a str>; INSIDE + 1]);

impl<'a> Pair<'a> {
    fn of(ours: &'a Holder, theirs: &'a Holder) -> Self {
        Pair(ours.all(), theirs.all())
    }

    /// `None` unless both have the field.
    fn agrees(&self, field: usize) -> Option<bool> {
        let (ours, theirs) = self.0[field].zip(self.1[field])?;
        let mac = |text: &str| Mac::parse(text.as_bytes());
        Some(match field {
            // One MAC on one circuit may come through redundant relays.
            CIRCUIT => ours == theirs && (self.agrees(NODE) != Some(false) || self.agrees(MAC) == Some(true)),
            // Another indexer may have stored the MAC in another spelling.
            MAC => ours == theirs || mac(ours).is_some_and(|ours| Some(ours) == mac(theirs)),
            _ => ours == theirs,
        })
    }

    fn differs(&self) -> bool {
        [CIRCUIT, MAC, USER, CLIENT, INSIDE].into_iter().any(|field| self.agrees(field) == Some(false))
    }
}

/// What stands before the first space, and after it.
#[inline]
fn first_field(text: &str) -> (&str, &str) {
    memchr::memchr(b' ', text.as_bytes()).map_or((text, ""), |end| (&text[..end], &text[end + 1..]))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn who_is_one_party_and_whose_lease_a_line_renews() {
        let (a, b) = ("02:00:00:00:00:0a", "02:00:00:00:00:0b");
        let cases = [
            ("c - - - - n1".into(), "c - - - - n2".into(), false, false),
            (format!("c - - {a} - n1"), format!("c - - {a} - n2"), true, true),
            ("c - - - u1".into(), "c - - - u2".into(), false, false),
            ("c1 - - - u".into(), "c2 - - - u".into(), false, false),
            (format!("c - - {a} u"), format!("c - - {b} u"), true, false),
            ("c - - - u n".into(), "c - - -".into(), true, true),
            ("- - - - u".into(), format!("- - - {a}"), false, false),
            ("- - - - u n1".into(), "- - - - u n2".into(), true, true),
            (format!("- - - {a} - - 01"), format!("- - - {a} - - 02"), true, false),
            ("- - - - - - 01".into(), "c - - - - - 01".into(), true, true),
        ];
        for (line, lease, is_party, renews) in cases as [(String, String, _, _); _] {
            let (line, lease) = (Holder::from_text(&line), Holder::from_text(&lease));
            assert_eq!((line.is_same_party(&lease), line.matches(&lease)), (is_party, renews), "{line:?} {lease:?}");
        }
    }
}
