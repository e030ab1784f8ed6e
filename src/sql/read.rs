//! Reading a whole table, and gathering what its rows say by resource.

use super::by_address::ByAddress;
use super::columns::{Column, Kind};
use super::entry::{Entry, Named};
use super::layout::{Layout, REAL_TIME, ReadOptions};
use super::{leases, radacct};
use crate::coverage::Pools;
use crate::lease::{Action, Resource, Shape};
use crate::table::Row;
use crate::time::{DAY, Span, Time};
use anyhow::{Context, Result, anyhow, ensure};
use ipnet::IpNet;
use std::collections::{BTreeMap, BTreeSet};
use std::io::Read;

/// A summary names this many rejected rows or conflicts, and counts the rest.
pub(super) const NAMED: u64 = 20;

/// A whole file, gathered by resource.
pub struct Export {
    pub(super) rows: ByAddress,
    pub(super) kind: Kind,
    pub(super) has_users: bool,
    /// How its rows cut each pool.
    pub(super) shapes: BTreeMap<IpNet, BTreeSet<Shape>>,
    pub taken: u64,
    pub rejected: u64,
    /// Of those taken: sessions that held no address, and those whose times are in doubt.
    pub unaddressed: u64,
    pub undated: u64,
    /// From the first start to the last time that a row vouches for.
    pub span: Option<Span>,
    pub newest_start: Option<Time>,
}

impl Export {
    /// Warns of each bad row, and goes on. A circuit among `no_circuit` counts as missing.
    pub fn read(
        name: &str,
        file: impl Read + Send + 'static,
        options: &ReadOptions,
        no_circuit: &[String],
    ) -> Result<Export> {
        let (mut table, layout) = Layout::find(file, options, no_circuit).context(name.to_owned())?;
        let (kind, has_users) = (layout.columns.kind, layout.columns.place(Column::User).is_some());
        let (shapes, taken, rejected, unaddressed, undated, span, newest_start) = Default::default();
        let rows = ByAddress::new();
        let mut export =
            Export { rows, kind, has_users, shapes, taken, rejected, unaddressed, undated, span, newest_start };
        let (mut row, mut named) = (Row::default(), Vec::new());
        while table.next(&mut row).with_context(|| name.to_owned())? {
            layout.join_escaped(&mut row);
            named.clear();
            match kind {
                Kind::Radacct => radacct::resources(&layout, &row, &mut named),
                _ => leases::resources(&layout, &row, &mut named),
            }
            let entry = match entry(&layout, &row, &named) {
                Ok(entry) => entry.inspect(|entry| export.count(entry)),
                Err(cause) => {
                    export.rejected += 1;
                    if export.rejected <= NAMED {
                        tracing::warn!("{name}:{}: {cause}", row.line);
                    }
                    Some(rejected_entry(&layout, &row))
                }
            };
            match entry {
                Some(entry) => named.iter().flatten().try_for_each(|&resource| export.add(resource, &entry))?,
                None => (export.taken, export.unaddressed) = (export.taken + 1, export.unaddressed + 1),
            }
        }
        let has_leases = export.taken > export.unaddressed + export.undated;
        ensure!(has_leases || export.rejected == 0, "{name}: all {} rows were rejected", export.rejected);
        Ok(export)
    }

    fn count(&mut self, &Entry { start, action, .. }: &Entry) {
        self.taken += 1;
        let last = match action {
            Action::Undated(_) => return self.undated += 1,
            Action::Row(row) => row.as_of.unwrap_or(row.stop),
            _ => start,
        };
        let span = Span { from: start, to: last.max(start) };
        self.span = Some(self.span.map_or(span, |all| all.joined(span)));
        self.newest_start = self.newest_start.max(Some(start));
    }

    fn add(&mut self, resource: Resource, entry: &Entry) -> Result<()> {
        if let Some((shape, net)) = resource.shape().zip(resource.net()) {
            Pools::parts(net).for_each(|pool| _ = self.shapes.entry(pool).or_default().insert(shape));
        }
        self.rows.add(resource, entry.start, entry.action, entry.fields())
    }
}

/// `None` for a session that held nothing.
fn entry<'r>(layout: &Layout, row: &'r Row, named: &[Named]) -> Result<Option<Entry<'r>>> {
    layout.check_width(row)?;
    if let Some(why) = named.iter().find_map(|named| named.as_ref().err()) {
        return Err(anyhow!("{why}"));
    }
    let read = |&resource| match layout.columns.kind {
        Kind::Radacct => radacct::entry(layout, row),
        _ => leases::entry(layout, row, resource),
    };
    named.iter().flatten().next().map(read).transpose()
}

/// The doubt that a rejected row leaves, between those of its times that can be believed.
fn rejected_entry(layout: &Layout, row: &Row) -> Entry<'static> {
    let time = |column| layout.check_width(row).and_then(|()| layout.time(row, column)).ok().flatten();
    let start = time(Column::Start).filter(|start| (REAL_TIME..=layout.now + DAY).contains(start));
    match (start, time(Column::Stop).filter(|&stop| stop >= REAL_TIME)) {
        (Some(start), Some(stop)) => Entry::bare(start.min(stop), Action::Rejected(Some(start.max(stop)))),
        (start, stop) => Entry::bare(start.unwrap_or(0), Action::Rejected(stop)),
    }
}
