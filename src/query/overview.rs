//! How far the logs of each source can be trusted. `sources`, `doctor`, the status and the metrics all show this.

use super::answer::{Hole, HoleCause, HoleFound};
use crate::coverage::{self, Cause, Coverage, Source};
use crate::lease::{SourceId, text};
use crate::shown::Utc;
use crate::store::{State, Store};
use crate::time::{self, Span, Time};
use anyhow::Result;
use serde::Serialize;
use utoipa::ToSchema;

pub struct Overview {
    pub state: State,
    /// Each with its newest holes, oldest first, between the time before its logs and the time after them.
    sources: Vec<(Source, Vec<coverage::Hole>)>,
    /// Whether any source may have older holes than those.
    pub is_cut: bool,
    now: Time,
}

/// One server that sends lease lines.
#[derive(Clone, Debug, Serialize, ToSchema)]
pub struct SourceReport {
    /// Its name in the logs. Lines that name no host go by their file's folder.
    pub host: String,
    pub oldest_line: Option<Utc>,
    pub newest_line: Option<Utc>,
    /// The age of the newest line.
    pub lag_seconds: Option<Time>,
    /// Up to the newest line.
    pub lines_a_second: Option<f64>,
    /// The last line of its host that was no lease line.
    pub heartbeat: Option<Utc>,
    /// How far its stamps were ahead of the clock of `run`, when that last saw a fresh one.
    pub clock_error_seconds: Option<Time>,
    /// Since when it is retired, if it is.
    pub retired: Option<Utc>,
    /// Whether it is in a hole that has not ended, so that answers about its pools are in doubt now.
    pub is_silent: bool,
    /// Oldest first. The first and the last are open, and are the times before and after its logs.
    pub holes: Vec<HoleFound>,
    /// Whether there were more holes than are listed. The first then stands for all the older ones.
    pub truncated: bool,
}

impl Overview {
    /// With up to `most` stored holes for each source.
    pub async fn read(store: &Store, silence: Time, most: usize) -> Result<Overview> {
        let (state, sources, now) = (store.state().await?, store.sources().await?, time::now());
        let (newest, stored) = (state.calendar.newest_before(now), store.newest_holes(&sources, most).await?);
        let is_cut = stored.iter().any(|stored| stored.len() == most);
        let sources = sources.into_iter().zip(stored).map(|(source, mut stored)| {
            // What has not been read counts as a hole.
            let unread = (stored.len() == most).then(|| stored.remove(0).span.to);
            let to = unread.or(source.span.map(|span| span.from - 1)).unwrap_or(Span::ALL.to);
            let mut holes = source.all_holes(&stored, source.vouches_until(newest.unwrap_or(0), silence, now));
            holes.push(coverage::Hole { span: Span { to, ..Span::ALL }, cause: Cause::NoLogs });
            holes.sort_by_key(|hole| hole.span);
            (source, holes)
        });
        Ok(Overview { state, sources: sources.collect(), is_cut, now })
    }

    /// The time of the newest lease line.
    pub fn newest(&self) -> Option<Time> {
        self.sources.iter().filter_map(|(source, _)| Some(source.span?.to)).max()
    }

    pub fn covers(&self, id: SourceId, time: Time) -> bool {
        let own = self.sources.iter().find(|(source, _)| SourceId::of(&source.name) == id);
        self.state.kept_from <= Some(time)
            && own.is_some_and(|(_, holes)| !holes.iter().any(|it| it.span.contains(time)))
    }

    /// The time within `span` that no source vouches for.
    pub fn uncovered(&self, span: Span) -> Coverage {
        let mut covered = Coverage::default();
        for (_, holes) in &self.sources {
            let holes = Coverage::from_iter(holes.iter().map(|hole| hole.span));
            holes.holes(span).into_iter().for_each(|span| covered.add(span, 0));
        }
        self.state.kept_from.inspect(|&kept| covered.remove(Span { to: kept - 1, ..Span::ALL }));
        covered.holes(span).into_iter().collect()
    }

    /// In order of name.
    pub fn reports(&self) -> impl Iterator<Item = SourceReport> {
        self.sources.iter().map(|(source, holes)| {
            let (host, newest) = (text::shown(&source.name).into_owned(), source.span.map(|span| span.to));
            // Where it did not serve, nothing is missing.
            let missing = || holes.iter().filter(|hole| hole.cause != Cause::Away);
            let found = |hole: &coverage::Hole| HoleFound {
                hole: Hole::of(hole.span),
                source: Some(host.clone()),
                cause: HoleCause::of(hole.cause),
            };
            let retired = source.retired.spans().last().filter(|span| span.to == Span::ALL.to);
            SourceReport {
                oldest_line: source.span.map(|span| Utc(span.from)),
                newest_line: newest.map(Utc),
                lag_seconds: newest.map(|newest| self.now - newest),
                lines_a_second: source.rate,
                heartbeat: source.heartbeat.map(Utc),
                clock_error_seconds: source.clock_error,
                retired: retired.map(|span| Utc(span.from)),
                is_silent: missing().any(|hole| hole.cause == Cause::Silence && hole.span.contains(self.now)),
                holes: missing().map(found).collect(),
                truncated: source.span.is_some_and(|span| holes[0].span.to >= span.from),
                host,
            }
        })
    }
}

impl SourceReport {
    pub fn state(&self) -> &'static str {
        match (self.retired, self.is_silent, self.holes.last()) {
            (Some(_), ..) => "retired",
            (_, true, _) => "silent",
            _ if self.has_wrong_clock() => "wrong-clock",
            (.., Some(HoleFound { hole: Hole { from: Some(_), to: None }, .. })) => "logging",
            // Its clients have gone on to another source.
            _ => "handed-over",
        }
    }

    /// Whether its newest line has a stamp that `run` found to be wrong.
    pub fn has_wrong_clock(&self) -> bool {
        self.holes.iter().any(|found| found.cause == HoleCause::Clock && found.hole.to >= self.newest_line)
    }

    /// Those that have both ends.
    pub fn closed_holes(&self) -> impl Iterator<Item = Span> {
        self.holes.iter().filter_map(|found| Some(Span { from: found.hole.from?.0, to: found.hole.to?.0 }))
    }
}
