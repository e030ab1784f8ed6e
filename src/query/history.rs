//! One address's leases with the runs behind them.

use crate::lease::{Holder, Lease, Run, derive};
use crate::store::Stored;
use crate::time::Span;
use std::net::IpAddr;

pub(super) struct History {
    pub address: IpAddr,
    /// As the public keys have them, with `last_seen` from the runs.
    pub leases: Vec<Lease>,
    /// In order of `first`.
    pub runs: Vec<Run>,
    /// For each run, the holder that it spoke for.
    pub holders: Vec<Holder>,
}

impl History {
    pub fn of(stored: Stored) -> History {
        let address = stored.address;
        let (mut leases, runs) = stored.into_leases_and_runs();
        let derived = derive(&runs);
        for lease in &mut leases {
            let from = derived.leases.partition_point(|other| other.start < lease.start);
            let mut same_start = derived.leases[from..].iter().take_while(|other| other.start == lease.start);
            lease.last_seen = same_start.find(|other| other.same_record(lease)).and_then(|twin| twin.last_seen);
        }
        History { address, leases, runs, holders: derived.holders }
    }

    pub fn within(&self, span: Span) -> impl Iterator<Item = &Lease> {
        self.leases.iter().filter(move |lease| lease.span().overlaps(span))
    }

    /// Each run with the holder that it spoke for.
    pub fn claims(&self) -> impl Iterator<Item = (&Run, &Holder)> {
        self.runs.iter().zip(&self.holders)
    }
}
