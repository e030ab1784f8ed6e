//! A database that holds leasedex's keys.

use crate::database::Database;
use std::ops::Deref;

/// A [`Database`] whose format has been checked. Clones share the connection.
#[derive(Clone)]
pub struct Store(pub(super) Database);

impl Deref for Store {
    type Target = Database;

    fn deref(&self) -> &Database {
        &self.0
    }
}
