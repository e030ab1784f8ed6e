//! Six bytes that stand for a name by which resources are looked up.

use super::mac::Mac;
use serde::{Deserialize, Serialize};
use std::fmt;

/// A MAC stands for itself, and any other name is hashed. Two names may share one, so what it finds is checked.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Tag(pub [u8; 6]);

#[derive(Clone, Copy)]
pub enum Named {
    Circuit,
    User,
    Client,
    Session,
    Source,
}

impl Tag {
    pub fn of(kind: Named, name: &[u8]) -> Tag {
        let [bytes @ .., _, _] = xxhash_rust::xxh3::xxh3_64_with_seed(name, kind as u64).to_le_bytes();
        Tag(bytes)
    }

    pub(super) fn read(text: &str) -> Option<Tag> {
        Mac::parse(text.as_bytes()).map(Tag::from)
    }
}

impl From<Mac> for Tag {
    fn from(mac: Mac) -> Tag {
        Tag(mac.0)
    }
}

impl fmt::Display for Tag {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        self.0.iter().try_for_each(|byte| write!(out, "{byte:02x}"))
    }
}
