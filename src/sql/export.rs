//! `export`.

use super::cell;
use super::columns::{COLUMNS, PLAIN};
use crate::lease::{Lease, MISSING, Resource, text};
use crate::query::{self, Vouched};
use crate::store::{Damage, Depth, Store, Stored};
use crate::table::Sink;
use crate::time::{Span, Time};
use anyhow::Result;
use std::borrow::Cow;

/// Whole histories are large, so few are fetched at once.
const BATCH: usize = 128;

pub struct ExportOptions {
    pub span: Span,
    /// Whether odd text is written as it is, and not guarded.
    pub is_raw: bool,
    /// Whether to write more than the table `leases` has a place for.
    pub is_all: bool,
    pub asking: query::Options,
}

#[derive(Clone, Copy, Debug, Default)]
pub struct Exported {
    pub rows: u64,
    /// Prefixes and blocks that the table has no place for.
    pub left_out: u64,
    /// Those that were left out for a damaged key.
    pub damaged: u64,
}

/// Writes the leases that overlap the span, by resource and then start.
pub async fn export(store: &Store, options: &ExportOptions, out: &mut dyn Sink) -> Result<Exported> {
    let (mut resources, mut done) = (store.resources().await?, Exported::default());
    done.left_out = resources.extract_if(.., |it| !options.is_all && it.single().is_none()).count() as u64;
    let width = if options.is_all { COLUMNS.len() } else { PLAIN };
    out.header(&COLUMNS.map(str::as_bytes)[..width])?;
    let mut write = |name: &str, lease: &Lease, stop: Option<Time>, confirmed: Option<Time>| {
        if !lease.span().overlaps(options.span) {
            return Ok(());
        }
        let cell = |field| match text::raw(field) {
            _ if field == MISSING => Cow::default(),
            raw if options.is_raw => raw,
            Cow::Borrowed(raw) => cell::guarded(raw),
            raw => cell::guarded(&raw).into_owned().into(),
        };
        let [circuit, service, access, mac] = lease.holder.fields().map(cell);
        let mut digits = [itoa::Buffer::new(); 3];
        let [a, b, c] = &mut digits;
        let [start, stop, confirmed] = [(a, Some(lease.start)), (b, stop), (c, confirmed)]
            .map(|(digits, time)| time.map_or("", |time| digits.format(time)).as_bytes());
        let plain = [name.as_bytes(), &circuit, start, stop, &service, &access, &mac];
        done.rows += 1;
        if !options.is_all {
            return out.row(&plain);
        }
        let [user, node, client] = lease.holder.private_fields().map(cell);
        let inside = lease.holder.inside().map(|inside| inside.to_string()).unwrap_or_default();
        out.row(&[&plain[..], &[&user, &node, &client, inside.as_bytes(), confirmed]].concat())
    };
    let mut damaged = 0;
    if options.is_all {
        for some in resources.chunks(BATCH) {
            for (resource, leases) in some.iter().zip(query::vouched_leases(store, some, &options.asking).await?) {
                let (name, leases) = (resource.to_string(), unless_damaged(leases, &mut damaged));
                for Vouched { lease, confirmed, is_rule } in leases.iter().flatten() {
                    let stop = (!lease.is_open() && !is_rule).then_some(lease.stop);
                    write(&name, lease, stop, confirmed.map(|time| time.max(0)))?;
                }
            }
        }
    } else {
        damaged = each_resource(store, &resources, |_, stored| {
            let name = stored.resource.to_string();
            query::stated_leases(stored).iter().try_for_each(|lease| write(&name, lease, Some(lease.stop), None))
        })
        .await?;
    }
    out.finish()?;
    Ok(Exported { damaged, ..done })
}

/// Shows `visit` each resource, with its index in `resources`. Warns of those with a damaged key, and returns how
/// many they are.
pub(super) async fn each_resource(
    store: &Store,
    resources: &[Resource],
    mut visit: impl FnMut(usize, Stored) -> Result<()>,
) -> Result<u64> {
    let mut damaged = 0;
    for (batch, some) in resources.chunks(BATCH).enumerate() {
        for (index, loaded) in store.load(some, Depth::Whole).await?.enumerate() {
            unless_damaged(loaded, &mut damaged).map_or(Ok(()), |stored| visit(batch * BATCH + index, stored))?;
        }
    }
    Ok(damaged)
}

fn unless_damaged<T>(loaded: Result<T, Damage>, count: &mut u64) -> Option<T> {
    *count += u64::from(loaded.is_err());
    loaded.inspect_err(|damage| tracing::warn!("{damage}")).ok()
}
