//! `--explain`: what fetch latest found for a line, and which step followed.

use crate::lease::{Added, Holder, Lease, Line, Step, text};
use crate::time::utc;
use std::io::{self, Write};
use std::net::IpAddr;

pub(super) fn line(address: IpAddr, line: &Line, fetched: Option<&Lease>, added: Added) -> String {
    let found = fetched.map_or("nothing".into(), |lease| {
        format!("{} from {} to {}", holder(&lease.holder), utc(lease.start), utc(lease.stop))
    });
    let (now, due) = (utc(line.time), utc(line.due()));
    let step = match added {
        Added::Known => "already indexed: no change".into(),
        Added::InOrder(step) | Added::Longer(step) => match step {
            Step::Update { early: true } => format!("update: released, stop = {now}"),
            Step::Update { .. } if line.duration == 0 => "update: a release that cuts nothing short".into(),
            Step::Update { .. } => format!("update: stop = {due}"),
            Step::Insert { .. } if fetched.is_none() => format!("insert a lease to {due}"),
            Step::Insert { cut: true } => format!("expire latest, cut to {now}; insert a lease to {due}"),
            Step::Insert { cut: false } => format!("expire latest, which had run out; insert a lease to {due}"),
            Step::Ignore => "a release by one who holds nothing: no change".into(),
        },
        Added::Late { conflict: true } => "late, and in conflict: split the lease that it falls in".into(),
        Added::Late { .. } | Added::LateLonger => "late: derive the history again with this line in its place".into(),
    };
    format!("{now} {address} {} for {} s | fetch latest: {found} | {step}", holder(line.holder), line.duration)
}

/// Prints a window's explanations, each given with its tick, in the order of their lines.
pub(super) fn print(mut explanations: Vec<(u32, String)>, labels: &[String]) {
    explanations.sort_unstable();
    let mut stderr = io::BufWriter::new(io::stderr());
    // A reader who has seen enough does not stop the indexing.
    let _ = explanations.iter().try_for_each(|(tick, text)| writeln!(stderr, "{}: {text}", labels[*tick as usize]));
}

fn holder(holder: &Holder) -> String {
    holder.fields().map(text::shown).join(" ")
}
