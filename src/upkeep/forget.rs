//! `forget`: taking out what the lines of a span of time put in.

use super::{ADDRESSES_AT_ONCE, revise};
use crate::lease::Lease;
use crate::shown::ShownLease;
use crate::store::{Queues, Scan, Stored, Writer};
use crate::time::Span;
use anyhow::Result;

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

/// A dry run only works out what would go.
pub async fn forget(writer: &mut Writer, span: Span) -> Result<Forgotten> {
    let (mut forgotten, for_real) = (Forgotten::default(), !writer.is_dry_run());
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
    let mut scan = Scan::addresses().each_once();
    loop {
        let mut addresses = Vec::new();
        while addresses.len() < ADDRESSES_AT_ONCE
            && let Some(found) = store.scan(&mut scan).await?
        {
            addresses.extend(found);
        }
        if addresses.is_empty() {
            break;
        }
        for leases in revise(writer, &addresses, change).await? {
            forgotten.addresses += 1;
            forgotten.leases += leases.len();
            forgotten.examples.extend(leases.into_iter().take(EXAMPLES - forgotten.examples.len()));
        }
    }
    if for_real {
        writer.file_macs(Queues::All).await?;
    }
    forgotten.examples.sort_by_key(|lease| (lease.start, lease.ip));
    Ok(forgotten)
}
