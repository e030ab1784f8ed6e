//! `replay`: indexing archives, merged by time.

mod archive;
mod glance;
mod guesses;
mod merge;
mod repeated_hour;
mod summary;

pub use archive::{Archive, survey_all};
pub use guesses::doubts_of_guesses;
pub use repeated_hour::settle_passes;
pub use summary::Summary;

use crate::index::{Indexer, Limits, Options, Window};
use crate::store::Writer;
use anyhow::{Result, bail};
use jiff::tz::TimeZone;
use merge::Merge;
use std::sync::Arc;
use std::sync::atomic::AtomicU64;

/// Indexes `archives`, adding the bytes read from their files to `progress`.
pub async fn replay(
    archives: Vec<Archive>,
    writer: Writer,
    options: Options,
    zone: &TimeZone,
    progress: Arc<AtomicU64>,
) -> Result<Summary> {
    let mut summary = Summary::of(&archives, zone);
    let mut merge = Merge::new(archives, progress, options.wanted.clone());
    let mut window = Window::new(options.clone(), Limits::replay(0));
    let mut indexer = Indexer::new(writer);
    let mut more = true;
    while more {
        more = merge.fill(&mut window);
        if let Some(complaint) = window.untimed.complaint() {
            bail!(complaint);
        } else if !window.is_empty() {
            indexer.commit(&window, None).await?;
            indexer.settle(&options.counters).await?;
            if more && !indexer.writer.is_dry_run() {
                indexer.drop_old_samples(&options.counters).await?;
            }
        }
        window.clear();
        if more {
            // Otherwise the allocator may fill new memory while it still holds the last window's.
            mimalloc::collect(true);
        }
    }
    if !indexer.writer.is_dry_run() {
        indexer.tidy(&options.counters).await?;
    }
    if let Some(store) = indexer.writer.store() {
        store.warn_of_loss().await?;
        summary.newest_stored = store.state().await.ok().and_then(|state| state.calendar.newest());
    }
    (summary.read, summary.indexed, summary.failed_files) = (window.totals, indexer.totals, merge.failed);
    (summary.files_without_events, summary.refused_files) = merge.strangers;
    Ok(summary)
}
