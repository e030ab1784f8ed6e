//! Who holds a lease.

use super::mac::Mac;
use super::text;
use std::sync::Arc;

/// The stored form of a field that the line lacked.
pub const MISSING: &str = "-";
/// The longest circuit, service type or access type, in bytes as logged.
pub const MAX_VALUE: usize = 255;

/// A circuit, service type, access type and MAC, kept as one string in their stored form.
#[derive(Clone, Debug, Eq)]
pub struct Holder(Arc<str>);

impl PartialEq for Holder {
    #[inline]
    fn eq(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.0, &other.0) || self.0 == other.0
    }
}

impl Holder {
    /// From text as it was logged. An empty value is a missing one.
    pub fn new(circuit: &[u8], service: &[u8], access: &[u8], mac: Option<Mac>) -> Self {
        let mac = mac.map(Mac::spelled);
        let mut stored = String::with_capacity(64);
        for value in [circuit, service, access, mac.as_ref().map_or(&[], |mac| mac)] {
            text::escape_into(&mut stored, if value.is_empty() { MISSING.as_bytes() } else { value });
            stored.push(' ');
        }
        Holder(stored.trim_end_matches(' ').into())
    }

    /// From the four fields as they are stored.
    pub fn from_stored(fields: [&str; 4]) -> Self {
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

    /// Circuit, service type, access type and MAC, as they are stored.
    pub fn fields(&self) -> [&str; 4] {
        let mut rest = &*self.0;
        [(); 4].map(|()| {
            let field;
            (field, rest) = first_field(rest);
            field
        })
    }

    /// The stored circuit, and the other three fields joined by spaces.
    pub fn circuit_and_rest(&self) -> (&str, &str) {
        first_field(&self.0)
    }

    pub fn circuit(&self) -> Option<&str> {
        Some(self.circuit_and_rest().0).filter(|&circuit| circuit != MISSING)
    }

    pub fn mac(&self) -> Option<Mac> {
        Mac::parse(&self.0.as_bytes()[memchr::memrchr(b' ', self.0.as_bytes())? + 1..])
    }

    /// Whether a line of this holder speaks of `lease`'s holder. A field that the line lacks
    /// matches anything, provided that it has a circuit or a MAC.
    #[inline]
    pub fn matches(&self, lease: &Holder) -> bool {
        self == lease || self.matches_in_part(lease)
    }

    /// Whether the two are one home: by their circuits or, where one lacks that, by their MACs.
    pub fn is_same_party(&self, other: &Holder) -> bool {
        match (self.circuit(), other.circuit()) {
            (Some(ours), Some(theirs)) => ours == theirs,
            _ => self == other || self.mac().is_some_and(|mac| Some(mac) == other.mac()),
        }
    }

    fn matches_in_part(&self, lease: &Holder) -> bool {
        let ([circuit, service, access, mac], theirs) = (self.fields(), lease.fields());
        let agrees = |ours: &str, theirs: &str| ours == MISSING || ours == theirs;
        (circuit != MISSING || mac != MISSING)
            && agrees(circuit, theirs[0])
            && agrees(service, theirs[1])
            && agrees(access, theirs[2])
            // Another indexer may have stored the MAC in another spelling.
            && (agrees(mac, theirs[3]) || self.mac().is_some_and(|mac| Some(mac) == lease.mac()))
    }
}

/// What stands before the first space, and after it.
#[inline]
fn first_field(text: &str) -> (&str, &str) {
    memchr::memchr(b' ', text.as_bytes()).map_or((text, ""), |end| (&text[..end], &text[end + 1..]))
}
