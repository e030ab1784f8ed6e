//! On a Cluster: which times of the logs were written when, so that a shard's lost writes can become a hole.

use super::sources::ALL;
use super::turn::Turn;
use super::writer::Writer;
use super::{Store, keys, packed};
use crate::coverage::Coverage;
use crate::database::{Damage, Read, Write};
use crate::lease::SourceId;
use crate::time::{self, HOUR, Span, Time};
use anyhow::Result;
use serde::{Deserialize, Serialize};
use std::collections::BTreeSet;

/// A member of [`keys::WRITTEN`]. Its score is the number of the last commit that vouched for it, which is never
/// before those with its events.
#[derive(Serialize, Deserialize)]
enum Written {
    /// Lines of this hour, counted from 1970.
    Hour(Time),
    /// A table that has every lease of this span.
    Import(Span),
}

impl Turn<'_> {
    pub(super) fn note_lines(&mut self, times: impl Iterator<Item = Time>) {
        if self.session.commit_number().is_some() {
            let hours = BTreeSet::from_iter(times.map(|time| time.div_euclid(HOUR)));
            hours.into_iter().for_each(|hour| self.note_written(Written::Hour(hour)));
        }
    }

    /// Comes after the table's rows, and before any pool takes it for whole.
    pub fn note_import(&mut self, span: Span) {
        self.note_written(Written::Import(span));
    }

    fn note_written(&mut self, written: Written) {
        if let Some(number) = self.session.commit_number() {
            self.write(Write::ScoredAdd(keys::WRITTEN.into(), number as i64, packed::bytes(&written)));
        }
    }
}

impl Writer {
    /// Makes a hole of all that the commits `since` that number have vouched for, and says so.
    pub(super) async fn doubt_commits(&mut self, store: &Store, since: u64, silence: Time) -> Result<()> {
        let [found] = store.fetch_array([Read::Range(keys::WRITTEN.into(), [since as i64, i64::MAX], ALL)]).await?;
        let (mut lines, mut imports) = (Coverage::default(), Coverage::default());
        for member in found.members().ok_or_else(|| Damage::wrong_type(keys::WRITTEN))? {
            match postcard::from_bytes(&member).map_err(|_| Damage::unreadable(keys::WRITTEN))? {
                Written::Hour(hour) => lines.add(Span { from: hour * HOUR, to: (hour + 1) * HOUR - 1 }, 1),
                Written::Import(span) => imports.add(span, 0),
            }
        }
        let sources = store.sources().await?;
        for &span in lines.spans() {
            for source in sources.iter().filter(|source| source.span.is_some_and(|own| own.overlaps(span))) {
                self.doubt_source(SourceId::of(&source.name), span, false, silence).await?;
            }
            let [from, to] = [span.from, span.to].map(time::utc);
            tracing::warn!("Lines from {from} to {to} may be lost. They are a hole until those logs are replayed");
        }
        if !imports.spans().is_empty() {
            let pools = Vec::from_iter(store.pools().await?.into_iter().map(|(name, _)| name));
            self.change_all_pools(&pools, |pool| imports.spans().iter().for_each(|&span| pool.imports.remove(span)))
                .await?;
            tracing::warn!("Rows of an import may be lost. Its table covers no time until it is imported again");
        }
        Ok(())
    }
}
