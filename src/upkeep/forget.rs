//! `forget`: taking out what the lines of a span of time put in.

use super::{ADDRESSES_AT_ONCE, revise};
use crate::lease::{Lease, ShownLease};
use crate::store::{Filing, Scan, Stored, Writer};
use crate::time::Span;
use anyhow::Result;
use hashbrown::HashSet;

/// How many of the affected leases are listed.
const EXAMPLES: usize = 20;

#[derive(Debug, Default, serde::Serialize)]
pub struct Forgotten {
    pub addresses: usize,
    /// The leases that go or change.
    pub leases: usize,
    /// Some of them, as they were.
    pub examples: Vec<ShownLease>,
}

/// Unless `for_real`, this only works out what would go.
pub async fn forget(writer: &mut Writer, span: Span, for_real: bool) -> Result<Forgotten> {
    let mut forgotten = Forgotten::default();
    let Some(store) = writer.store().cloned() else { return Ok(forgotten) };
    if for_real {
        // First, so that the span is a hole for as long as any of its leases are missing.
        let turn = writer.take_turn(async |turn| {
            let covered = turn.covered().await?;
            turn.uncover(&covered, span);
            turn.uncount(span, &covered.logs()).await
        });
        turn.await?;
    }
    let change = |stored: &mut Stored| {
        stored.ledger.forget(span).then(|| {
            let affected = Lease::lacking(stored.stored_leases(), stored.ledger.leases());
            affected.map(|lease| ShownLease::new(stored.address, lease)).collect::<Vec<_>>()
        })
    };
    let (mut scan, mut seen) = (Scan::addresses(), HashSet::new());
    loop {
        let (mut addresses, enough) = (Vec::new(), if for_real { ADDRESSES_AT_ONCE } else { 1 });
        while addresses.len() < enough
            && let Some(found) = store.scan(&mut scan).await?
        {
            addresses.extend(found.into_iter().filter(|&address| seen.insert(address)));
        }
        if addresses.is_empty() {
            break;
        }
        let affected = match for_real {
            true => revise(writer, &addresses, change).await?,
            false => store.load(&addresses).await?.1.iter_mut().flatten().filter_map(change).collect(),
        };
        for leases in affected {
            forgotten.addresses += 1;
            forgotten.leases += leases.len();
            forgotten.examples.extend(leases.into_iter().take(EXAMPLES - forgotten.examples.len()));
        }
    }
    if for_real {
        Filing::of_all(writer).await?.finish(writer).await?;
    }
    forgotten.examples.sort_by_key(|lease| (lease.start, lease.ip));
    Ok(forgotten)
}
