//! How far back an address goes.

use super::reader::Store;
use super::{keys, record};
use crate::database::Read;
use crate::lease::Resource;
use crate::time::Time;
use anyhow::Result;

/// Longer than any record that leasedex writes.
const FIRST_RECORD: usize = 3 * 3 * crate::lease::MAX_VALUE + 64;

impl Store {
    /// For each address, the stop of its oldest lease and the start of its latest, without reading
    /// its history. `None` where it has no lease, or no public keys say.
    pub async fn extents(&self, addresses: &[Resource]) -> Result<Vec<Option<(Time, Time)>>> {
        let read = |address: &Resource| {
            let name = address.to_string();
            [Read::Start(keys::of(keys::HISTORY, &name), FIRST_RECORD), Read::Get(keys::of(keys::LATEST, &name))]
        };
        let mut found = self.fetch(&addresses.iter().flat_map(read).collect::<Vec<_>>()).await?.into_iter();
        let mut first_span = move || {
            let bytes = found.next()?.bytes()?;
            Some(record::parse(str::from_utf8(bytes.split(|&byte| byte == b'\n').next()?).ok()?)?.span)
        };
        let extent = |_| {
            let (oldest, latest) = (first_span(), first_span());
            Some((oldest.or(latest)?.to, latest?.from))
        };
        Ok(addresses.iter().map(extent).collect())
    }
}
