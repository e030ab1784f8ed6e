//! The hash that says how far the database can be trusted: which spans of time its logs cover,
//! for all hosts and for each, and from when retention has left its leases.

use super::keys;
use super::reader::Store;
use super::turn::Turn;
use crate::database::{Damage, Found, Read, Write};
use crate::lease::{Coverage, HostId};
use crate::time::{Span, Time};
use anyhow::Result;
use std::collections::BTreeMap;

const ANY_HOST: &str = "logs";
const IMPORTS: &str = "imports";
const HOST: &str = "host:";
const KEPT_FROM: &str = "kept-from";
const MACS_INDEXED: &str = "macs-indexed";

/// The coverage hash as it was fetched. A field is parsed when it is asked for.
#[derive(Clone, Debug, Default)]
pub struct Covered {
    fields: BTreeMap<String, String>,
}

impl Covered {
    pub(super) fn read() -> Read {
        Read::Hash(keys::COVERAGE.into())
    }

    pub(super) fn decode(found: Found) -> Result<Covered, Damage> {
        let pairs = found.pairs().ok_or_else(|| Damage::wrong_type(keys::COVERAGE))?;
        Ok(Covered { fields: pairs.into_iter().collect() })
    }

    /// What lines of any host cover.
    pub fn logs(&self) -> Coverage {
        self.field(ANY_HOST)
    }

    /// What users said that their imported tables cover.
    pub fn imports(&self) -> Coverage {
        self.field(IMPORTS)
    }

    /// The hosts that have sent DHCPUSER lines, by their stored names. A header without one has "".
    pub fn hosts(&self) -> impl Iterator<Item = &str> {
        self.fields.keys().filter_map(|field| field.strip_prefix(HOST))
    }

    pub fn host(&self, name: &str) -> Coverage {
        self.field(&keys::of(HOST, name))
    }

    pub fn host_by_id(&self, id: HostId) -> Coverage {
        self.hosts().find(|name| HostId::of(name) == id).map(|name| self.host(name)).unwrap_or_default()
    }

    /// The time of the newest indexed line.
    pub fn newest(&self) -> Option<Time> {
        self.logs().end()
    }

    /// Leases that stopped before this time have been removed.
    pub fn kept_from(&self) -> Option<Time> {
        self.fields.get(KEPT_FROM)?.parse().ok()
    }

    /// Whether every lease can be found through the index of MACs. Another indexer's cannot.
    pub fn macs_indexed(&self) -> bool {
        self.fields.contains_key(MACS_INDEXED)
    }

    /// A span that cannot be read covers nothing, which errs towards "no data".
    fn field(&self, field: &str) -> Coverage {
        let span = |text: &str| {
            let (from, to) = text.split_once("..")?;
            Some(Span { from: from.parse().ok()?, to: to.parse().ok()? })
                .filter(|span| span.from <= span.to && Span::ALL.contains(span.from) && Span::ALL.contains(span.to))
        };
        self.fields.get(field).map(|text| text.split(' ').filter_map(span).collect()).unwrap_or_default()
    }
}

impl Store {
    pub async fn covered(&self) -> Result<Covered> {
        let [found] = self.fetch_array([Covered::read()]).await?;
        Ok(Covered::decode(found)?)
    }
}

impl Turn<'_> {
    /// Has the next fetch bring what [`Turn::covered`] will ask for.
    pub fn prefetch_covered(&mut self) {
        self.prefetch(Covered::read());
    }

    pub async fn covered(&mut self) -> Result<Covered> {
        let [found] = self.fetch_array([Covered::read()]).await?;
        // If it is damaged, the writes to it fail and are reported, and leases are indexed all the same.
        Ok(Covered::decode(found).unwrap_or_default())
    }

    /// Records what was heard from each host: its name, its spans, its gaps, and whether it sent DHCPUSER lines.
    pub fn cover<'a>(
        &mut self,
        covered: &Covered,
        heard: impl Iterator<Item = (&'a str, &'a Coverage, &'a [Span], bool)>,
        silence: Time,
    ) {
        let (mut any_host, mut any_gaps) = (covered.logs(), Vec::new());
        for (name, spans, gaps, is_server) in heard {
            any_host.add_all(spans, silence);
            let field = keys::of(HOST, name);
            if is_server || covered.fields.contains_key(&field) {
                let mut coverage = covered.field(&field);
                coverage.add_all(spans, silence);
                gaps.iter().for_each(|&gap| coverage.remove(gap));
                any_gaps.extend(gaps);
                self.set_coverage(covered, &field, &coverage);
            }
        }
        any_gaps.into_iter().for_each(|gap| any_host.remove(gap));
        self.set_coverage(covered, ANY_HOST, &any_host);
    }

    pub fn cover_import(&mut self, covered: &Covered, span: Span) {
        let mut imports = covered.imports();
        imports.add(span, 0);
        self.set_coverage(covered, IMPORTS, &imports);
    }

    /// Takes `span` out of what the logs cover.
    pub fn uncover(&mut self, covered: &Covered, span: Span) {
        for field in covered.fields.keys().filter(|field| *field == ANY_HOST || field.starts_with(HOST)) {
            let mut coverage = covered.field(field);
            coverage.remove(span);
            self.set_coverage(covered, field, &coverage);
        }
    }

    /// Records that leases which stopped before `cutoff` are going, and drops the spans that end before it.
    pub fn keep_from(&mut self, covered: &Covered, cutoff: Time) {
        if covered.kept_from() < Some(cutoff) {
            self.write(Write::HashSet(keys::COVERAGE.into(), KEPT_FROM.into(), cutoff.to_string().into()));
        }
        for field in covered.fields.keys().filter(|field| ![KEPT_FROM, MACS_INDEXED].contains(&field.as_str())) {
            let kept = covered.field(field).spans().iter().copied().filter(|span| span.to >= cutoff).collect();
            self.set_coverage(covered, field, &kept);
        }
    }

    pub fn set_macs_indexed(&mut self) {
        self.write(Write::HashSet(keys::COVERAGE.into(), MACS_INDEXED.into(), "1".into()));
    }

    fn set_coverage(&mut self, covered: &Covered, field: &str, coverage: &Coverage) {
        let spans: Vec<String> = coverage.spans().iter().map(|span| format!("{}..{}", span.from, span.to)).collect();
        match spans.join(" ") {
            text if covered.fields.get(field).map_or("", String::as_str) == text => {}
            text if text.is_empty() => self.write(Write::HashRemove(keys::COVERAGE.into(), vec![field.into()])),
            text => self.write(Write::HashSet(keys::COVERAGE.into(), field.into(), text.into())),
        }
    }
}
