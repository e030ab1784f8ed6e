//! What a row says, whatever its table.

use super::columns::Column;
use super::layout::Layout;
use crate::lease::{self, Action, FOREVER, Fields, Mac, Resource};
use crate::table::Row;
use crate::time::Time;
use anyhow::Result;
use std::borrow::Cow;
use std::net::IpAddr;

/// One event, for each resource that its row names.
pub(super) struct Entry<'a> {
    pub start: Time,
    pub action: Action,
    /// Circuit, service type, access type, user, node and client id, as they were logged.
    names: [Cow<'a, [u8]>; 6],
    pub mac: Option<Mac>,
    pub inside: Option<IpAddr>,
}

impl<'a> Entry<'a> {
    /// With the names of the row's holder.
    pub fn named(layout: &Layout, row: &'a Row, start: Time, action: Action) -> Result<Entry<'a>> {
        let mut entry = Entry::bare(start, action);
        let columns = [Column::Circuit, Column::Service, Column::Access, Column::User, Column::Node, Column::Client];
        for (name, column) in entry.names.iter_mut().zip(columns) {
            *name = layout.name(row, column)?;
        }
        Ok(entry)
    }

    pub fn bare(start: Time, action: Action) -> Entry<'a> {
        Entry { start, action, names: Default::default(), mac: None, inside: None }
    }

    pub fn fields(&self) -> Fields<'_> {
        let [circuit, service, access, user, node, client] = self.names.each_ref().map(|name| &**name);
        Fields { circuit, service, access, mac: self.mac, user, node, client, inside: self.inside }
    }
}

/// A row that sums up lines, the last of which was `confirmed` then. Without a `stop`, it is open.
pub(super) fn logged(start: Time, confirmed: Time, stop: Option<Time>) -> Action {
    let stop = stop.unwrap_or(start.max(confirmed) + Time::from(FOREVER));
    Action::Row(lease::Row { stop, as_of: Some(confirmed).filter(|&confirmed| confirmed < stop), is_logged: true })
}

/// A row that is held from its start to its stop.
pub(super) fn whole(stop: Time) -> Action {
    Action::Row(lease::Row { stop, as_of: None, is_logged: false })
}

/// What a cell names, or why it cannot be read. A row with such a cell still leaves its doubt on the others.
pub(super) type Named = Result<Resource>;
