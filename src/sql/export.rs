//! `export`.

use super::{COLUMNS, cell};
use crate::lease::{Lease, MISSING, text};
use crate::store::{Depth, Store};
use crate::table::Sink;
use crate::time::Span;
use anyhow::Result;
use std::borrow::Cow;
use std::net::IpAddr;

/// Whole histories are large, so few are fetched at once.
const BATCH: usize = 128;

/// Writes the leases that overlap `span`, by address and then start. Unless `is_raw`, odd text is
/// guarded. Returns the number of rows, and of the addresses left out for a damaged key.
pub async fn export(store: &Store, span: Span, is_raw: bool, out: &mut dyn Sink) -> Result<(u64, u64)> {
    let addresses = store.leased_addresses().await?;
    out.header(&COLUMNS.map(str::as_bytes))?;
    let mut rows = 0;
    let damaged = each_address(store, &addresses, |index, leases| {
        let address = addresses[index].to_string();
        for lease in leases.iter().filter(|lease| lease.span().overlaps(span)) {
            let raw =
                lease.holder.fields().map(|field| if field == MISSING { Cow::default() } else { text::raw(field) });
            let [circuit, service, access, mac] =
                raw.each_ref().map(|raw| if is_raw { Cow::from(&**raw) } else { cell::guarded(raw) });
            let (mut start, mut stop) = (itoa::Buffer::new(), itoa::Buffer::new());
            let (start, stop) = (start.format(lease.start).as_bytes(), stop.format(lease.stop).as_bytes());
            out.row(&[address.as_bytes(), &circuit, start, stop, &service, &access, &mac])?;
            rows += 1;
        }
        Ok(())
    });
    let damaged = damaged.await?;
    out.finish()?;
    Ok((rows, damaged))
}

/// Shows `visit` the stored leases of each address, with its index in `addresses`. Warns of
/// those with a damaged key, and returns how many they are.
pub(super) async fn each_address(
    store: &Store,
    addresses: &[IpAddr],
    mut visit: impl FnMut(usize, &[Lease]) -> Result<()>,
) -> Result<u64> {
    let mut damaged = 0;
    for (batch, addresses) in addresses.chunks(BATCH).enumerate() {
        for (index, loaded) in store.load(addresses, Depth::Whole).await?.enumerate() {
            match loaded {
                Ok(stored) => visit(batch * BATCH + index, &stored.into_leases())?,
                Err(damage) => {
                    tracing::warn!("{damage}");
                    damaged += 1;
                }
            }
        }
    }
    Ok(damaged)
}
