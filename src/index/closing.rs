//! What a window shows of its pools and sources. It is stored after the events, so that it never vouches for one
//! that Redis lacks.

use super::findings::{Findings, Trait};
use super::window::Window;
use crate::coverage::{Clock, PoolDay, Reading};
use crate::lease::SourceId;
use crate::store::{POOLS_PER_TURN, Tally, Turn, Update};
use crate::time::Time;
use anyhow::Result;
use hashbrown::HashMap;
use ipnet::IpNet;
use std::collections::{BTreeMap, BTreeSet};

const SOURCES_PER_TURN: usize = 64;
/// A host that has no events is noted as alive no more often than this. A central log can have thousands.
const HEARTBEAT: Time = 30;

/// What earlier windows have stored, to spare later ones from reading it.
#[derive(Clone, Default)]
pub(super) struct Remembered {
    /// For a pool and a source: the latest day, its lines so far, and what was stored for it.
    days: HashMap<(IpNet, SourceId), (Time, u64, PoolDay)>,
    traits: BTreeSet<(IpNet, Trait)>,
    heartbeats: HashMap<SourceId, Time>,
}

/// What is new of one pool.
#[derive(Default)]
struct News {
    days: Vec<(SourceId, Time, PoolDay)>,
    traits: Vec<Trait>,
}

pub(super) struct Heard<'a> {
    id: SourceId,
    /// Only where it has events, which make it a source.
    name: Option<&'a str>,
    reading: Reading,
    clock: Option<Clock>,
}

/// One turn's share.
#[derive(Default)]
pub(super) struct Step<'a> {
    pools: Vec<(IpNet, News)>,
    sources: Vec<Heard<'a>>,
}

impl Remembered {
    /// At least one step. It takes them all as done, so start afresh if they are not.
    pub fn steps<'a>(
        &mut self,
        window: &'a Window,
        Findings { served, traits, mut readings }: Findings,
    ) -> Vec<Step<'a>> {
        let mut pools: BTreeMap<IpNet, News> = BTreeMap::new();
        for (pool, new) in traits.into_iter().filter(|&new| self.traits.insert(new)) {
            pools.entry(pool).or_default().traits.push(new);
        }
        for ((pool, source, day), (lines, shown)) in BTreeMap::from_iter(served) {
            let stored = self.days.entry((pool, source)).or_default();
            let (_, before, old) = if stored.0 == day { *stored } else { Default::default() };
            let new = PoolDay { bits: (before + lines).max(1).ilog2() as u8 + 1, ..shown.joined(old) };
            *stored = (day, before + lines, new);
            if new != old {
                pools.entry(pool).or_default().days.push((source, day, new));
            }
        }
        let mut sources = Vec::new();
        for source in window.active_sources() {
            let mut reading = source.reading.clone();
            readings.remove(&source.id).into_iter().for_each(|found| reading.append(found));
            let has_events = reading.ticks.iter().any(|tick| tick.lines > 0 || !tick.is_alive);
            let (last, newest) = (self.heartbeats.entry(source.id).or_default(), reading.read.end().unwrap_or(0));
            if has_events || !reading.losses.is_empty() || !(*last..*last + HEARTBEAT).contains(&newest) {
                *last = newest;
                let name = reading.ticks.iter().any(|tick| tick.lines > 0).then_some(&*source.name);
                sources.push(Heard { id: source.id, name, reading, clock: source.clock });
            }
        }
        let others = BTreeMap::from_iter(readings).into_iter();
        sources.extend(others.map(|(id, reading)| Heard { id, name: None, reading, clock: None }));

        // A turn changes a source once, so each one's readings go into different rounds. Its newest goes last.
        let mut rounds: Vec<Vec<Heard>> = Vec::new();
        for source in sources {
            for (round, reading) in source.reading.in_steps().into_iter().rev().enumerate() {
                rounds.resize_with(rounds.len().max(round + 1), Vec::new);
                rounds[round].push(Heard { reading, clock: source.clock.filter(|_| round == 0), ..source });
            }
        }
        let mut steps = Vec::from_iter(split(pools, POOLS_PER_TURN).map(|pools| Step { pools, sources: Vec::new() }));
        let mut pools = steps.pop().unwrap_or_default().pools;
        for sources in rounds.into_iter().rev().flat_map(|round| split(round, SOURCES_PER_TURN)) {
            steps.push(Step { pools: std::mem::take(&mut pools), sources });
        }
        steps.extend((steps.is_empty() || !pools.is_empty()).then(|| Step { pools, sources: Vec::new() }));
        steps
    }
}

fn split<T>(items: impl IntoIterator<Item = T>, size: usize) -> impl Iterator<Item = Vec<T>> {
    let mut items = items.into_iter();
    std::iter::from_fn(move || Some(Vec::from_iter(items.by_ref().take(size))).filter(|some| !some.is_empty()))
}

impl Step<'_> {
    pub async fn store(&self, silence: Time, turn: &mut Turn<'_>) -> Result<()> {
        let spans = self.sources.iter().filter_map(|source| Some((source, source.reading.span()?)));
        let (sources, updates): (Vec<_>, Vec<_>) =
            spans.map(|(source, span)| (source, Update { id: source.id, name: source.name, span })).unzip();
        turn.change_timelines(&updates, silence, |index, source, timeline| {
            source.take(&sources[index].reading, sources[index].clock);
            timeline.take(&sources[index].reading, silence);
        })
        .await?;
        let pools = Vec::from_iter(self.pools.iter().map(|(pool, _)| *pool));
        turn.change_pools(&pools, |index, pool| {
            let News { days, traits } = &self.pools[index].1;
            days.iter().for_each(|&(source, day, new)| pool.note(source, day, new));
            for new in traits {
                match *new {
                    Trait::Shape(shape) => pool.shapes.insert(shape),
                    Trait::Open(source) => pool.open.insert(source),
                };
            }
        })
        .await
    }
}

/// What goes with a window's last step: the days that it has lines of, and its rejections.
pub(super) async fn finish(window: &Window, turn: &mut Turn<'_>) -> Result<()> {
    let read = || window.active_sources().flat_map(|source| source.reading.read.spans());
    turn.change_calendar(|calendar| read().for_each(|&span| calendar.add(span))).await?;
    if !window.rejected.is_empty() && window.options.counters.samples > 0 {
        let cells = window.rejected.iter().map(|&(time, count)| (time, [0, 0, 0, 0, 0, 0, count])).collect();
        turn.tally(&Tally { newest: window.span().map(|span| span.to), hosts: vec![(String::new(), cells)] });
    }
    Ok(())
}
