//! The coverage hash of format 1, and the sources that follow from it.

use crate::coverage::{Calendar, Coverage, Source, Timeline};
use crate::lease::SourceId;
use crate::time::{self, DAY, Span, Time};
use std::collections::BTreeMap;

/// A host that others have outlived by so long is taken to be gone.
const LONG_SILENT: Time = 7 * DAY;

pub struct Host {
    /// Empty for lines that named none.
    pub name: String,
    pub id: SourceId,
    /// When it logged without a hole.
    pub logged: Coverage,
}

#[derive(Default)]
pub struct Covered {
    /// By the checksum that runs know them by.
    pub hosts: BTreeMap<u32, Host>,
    /// What imported tables were said to cover.
    pub imports: Coverage,
    pub calendar: Calendar,
    pub kept_from: Option<Time>,
    pub macs_indexed: bool,
}

impl Covered {
    pub fn of(fields: &[(String, String)]) -> Covered {
        let mut covered = Covered::default();
        for (field, value) in fields {
            match (field.as_str(), field.strip_prefix("host:")) {
                (_, Some(name)) => {
                    let host = Host { name: name.into(), id: SourceId::of(name), logged: spans(value).collect() };
                    // The highest number stood for imports.
                    covered.hosts.insert(crc32fast::hash(name.as_bytes()).min(u32::MAX - 1), host);
                }
                ("logs", _) => spans(value).for_each(|span| covered.calendar.add(span)),
                ("imports", _) => covered.imports = spans(value).collect(),
                ("kept-from", _) => covered.kept_from = value.parse().ok(),
                ("macs-indexed", _) => covered.macs_indexed = true,
                _ => {}
            }
        }
        covered
    }

    /// Format 1 held a host's silence only against its own addresses. Now it is a hole for their whole pools, so one
    /// that was switched off long ago would leave every answer since in doubt.
    pub fn has_lost(&self, host: &Host) -> bool {
        let newest = self.calendar.believed().map(|newest| newest.min(time::now()));
        host.logged.end().zip(newest).is_some_and(|(last, newest)| newest - last > LONG_SILENT)
    }

    /// Gives a source what its host covered. Doing so again changes nothing.
    pub fn restore(&self, host: &Host, lease_time: Time, silence: Time, source: &mut Source, timeline: &mut Timeline) {
        let spans = host.logged.spans();
        spans.iter().for_each(|&span| timeline.vouch(span));
        // Only `forget` or a known gap left so short a hole, and as a mere silence it would be none.
        for pair in spans.windows(2).filter(|pair| pair[1].from - pair[0].to <= silence) {
            timeline.lose(Span { from: pair[0].to + 1, to: pair[1].from - 1 });
        }
        let Some(last) = host.logged.end() else { return };
        if host.name.is_empty() {
            // Its next lines will go by their file's folder.
            source.retired.add(Span { from: last + 1, ..Span::ALL }, 0);
        } else if self.has_lost(host) {
            // The hole stays for as long as its last leases may have run.
            source.retired.add(Span { from: (last + lease_time + 1).min(Span::ALL.to), ..Span::ALL }, 0);
        }
    }
}

/// A span that cannot be read covers nothing.
fn spans(value: &str) -> impl Iterator<Item = Span> {
    value.split(' ').filter_map(|text| {
        let (from, to) = text.split_once("..")?;
        Some(Span { from: from.parse().ok()?, to: to.parse().ok()? })
            .filter(|span| span.from <= span.to && Span::ALL.contains(span.from) && Span::ALL.contains(span.to))
    })
}
