//! What a replay tells its user at the end.

use super::Archive;
use crate::index::{ReadTotals, Totals};
use crate::time::{self, HOUR, Time};
use crate::upkeep;
use jiff::tz::TimeZone;
use std::fmt;

#[derive(Debug)]
pub struct Summary {
    pub read: ReadTotals,
    pub indexed: Totals,
    pub failed_files: usize,
    pub files_without_events: usize,
    pub refused_files: usize,
    /// With it, the summary says how much is already past it.
    pub retention: Option<Time>,
    pub(super) newest_stored: Option<Time>,
    zone: TimeZone,
    year_sources: Vec<String>,
}

impl Summary {
    pub(super) fn of(archives: &[Archive], zone: &TimeZone) -> Self {
        let dated = archives.iter().filter(|archive| archive.survey.first.is_some());
        let mut year_sources: Vec<String> = dated.map(|archive| archive.survey.year.anchor.to_string()).collect();
        year_sources.sort();
        year_sources.dedup();
        let (read, indexed) = Default::default();
        Summary {
            read,
            indexed,
            failed_files: 0,
            files_without_events: 0,
            refused_files: 0,
            retention: None,
            newest_stored: None,
            zone: zone.clone(),
            year_sources,
        }
    }

    /// Whether there were lines to index, and none of them could be.
    pub fn all_rejected(&self) -> bool {
        self.read.rejected > 0 && self.read.span.is_none()
    }
}

impl fmt::Display for Summary {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        let (ReadTotals { read, passed_over, rejected, span, by_hour }, totals) = (&self.read, &self.indexed);
        let Totals { indexed, known, skipped, started, ended, conflicts, .. } = totals;
        let [started, ended] = [started, ended].map(|&count| count.max(0));
        write!(out, "Lines:  {read} read, {indexed} indexed, {known} already known, {passed_over} passed over, ")?;
        write!(out, "{rejected} rejected")?;
        if *skipped > 0 {
            write!(out, ", {skipped} left out for a damaged key")?;
        }
        write!(out, "\nLeases: {started} started, {ended} ended")?;
        if *conflicts > 0 {
            write!(out, ", {conflicts} in conflict with another holder's")?;
        }
        match span {
            Some(span) => {
                write!(out, "\nDates:  {} to {}", time::local(span.from, &self.zone), time::local(span.to, &self.zone))?
            }
            None => write!(out, "\nDates:  none, as no lease line was taken")?,
        }
        write!(out, "\nZone:   {}, for stamps without an offset", time::zone_name(&self.zone))?;
        if !self.year_sources.is_empty() {
            write!(out, "\nYear:   from {}", self.year_sources.join(" and "))?;
        }
        if let Some((retention, span)) = self.retention.zip(*span) {
            let cutoff = upkeep::cutoff(retention, self.newest_stored.unwrap_or(0).max(span.to));
            let past: u64 = by_hour.range(..=cutoff - HOUR).map(|(_, lines)| lines).sum();
            if past > 0 {
                let cutoff = time::local(cutoff, &self.zone);
                write!(
                    out,
                    "\nRetention: about {past} of these lines are from before {cutoff}, and so already past it. "
                )?;
                write!(out, "The next cleanup removes the leases that stopped before then")?;
            }
        }
        Ok(())
    }
}
