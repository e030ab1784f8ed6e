//! What an address's events show of their sources: which pools those serve, and which renewals they missed.

use crate::coverage::{Beat, Conduct, PoolDay, Pools, Reading, Rhythm, SLOT, Tick};
use crate::lease::{Action, Event, FOREVER, Ledger, Phase, Record, Resource, SLACK, Shape, SourceId, Statement};
use crate::time::{DAY, Span, Time};
use hashbrown::HashMap;
use ipnet::IpNet;
use std::collections::BTreeSet;

/// So many events on each side of the new ones show a holder's rhythm, even where each line comes twice.
const AROUND: usize = 6;

#[derive(Default)]
pub(super) struct Findings {
    /// For a pool, a source and a day: how many lines, and all else that the pool keeps of it.
    pub served: HashMap<(IpNet, SourceId, Time), (u64, PoolDay)>,
    pub traits: BTreeSet<(IpNet, Trait)>,
    pub readings: HashMap<SourceId, Reading>,
}

/// What a pool keeps for good once it has shown it.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Trait {
    Shape(Shape),
    Open(SourceId),
}

impl Findings {
    pub fn add(&mut self, other: Findings) {
        other.served.into_iter().for_each(|(key, (lines, day))| self.serve(key, lines, day));
        self.traits.extend(other.traits);
        other.readings.into_iter().for_each(|(source, other)| self.reading(source).append(other));
    }

    fn serve(&mut self, key: (IpNet, SourceId, Time), lines: u64, day: PoolDay) {
        let sum = self.served.entry(key).or_default();
        *sum = (sum.0 + lines, sum.1.joined(day));
    }

    fn reading(&mut self, source: SourceId) -> &mut Reading {
        self.readings.entry(source).or_default()
    }

    /// Notes lines that were read, new or not, so that reading them again makes up for a crash.
    pub fn take(&mut self, resource: Resource, before: &Ledger, ledger: &Ledger, read: &[Event]) {
        let Some(net) = resource.net() else { return };
        if let Some(shape) = resource.shape() {
            self.traits.extend(Pools::parts(net).map(|pool| (pool, Trait::Shape(shape))));
        }
        let days = read.chunk_by(|a, b| a.statement == b.statement).flat_map(|mut rest| {
            std::iter::from_fn(move || {
                let midnight = (rest.first()?.time / DAY + 1) * DAY;
                rest.split_off(..rest.partition_point(|event| event.time < midnight))
            })
        });
        for same in days {
            let Statement { source, action, .. } = ledger.statements[same[0].statement];
            let longest = action.duration().filter(|&duration| duration < FOREVER).unwrap_or(0);
            // Rules are logged all at once, which does not make their source a busy one.
            let lines = if action == Action::Fixed { 0 } else { same.len() as u64 };
            let midnight = same[0].time / DAY * DAY;
            let slots = same.iter().fold(0, |slots, event| slots | 1 << ((event.time - midnight) as u32 / SLOT as u32));
            for pool in Pools::parts(net) {
                self.serve((pool, source, same[0].time / DAY), lines, PoolDay { bits: 0, longest, slots });
                self.traits.extend(action.is_open().then_some((pool, Trait::Open(source))));
            }
        }
        let new = Span { from: read[0].time, to: read[read.len() - 1].time };
        let mut missed = self.follow_rhythm(ledger, new, resource.is_leased());
        missed.iter().for_each(|&(source, due)| self.reading(source).ticks.push(Tick { missed: 1, ..Tick::at(due) }));
        // Late lines may be the very renewals that were missed.
        if before.events.len() != ledger.events.len() && before.events.last().is_some_and(|last| last.time > new.from) {
            missed.sort_unstable();
            let earlier = Findings::default().follow_rhythm(before, new, resource.is_leased());
            for (source, due) in earlier.into_iter().filter(|due| missed.binary_search(due).is_err()) {
                self.reading(source).ticks.push(Tick { found: 1, ..Tick::at(due) });
            }
        }
    }

    /// Notes lines that could not be stored. Their durations still say how long the doubt must last.
    pub fn lose(&mut self, resource: Resource, ledger: &Ledger, read: &[Event]) {
        self.take(resource, ledger, ledger, read);
        for event in read {
            self.reading(ledger.statements[event.statement].source).losses.push((Span::at(event.time), false));
        }
    }

    /// Returns when renewals were missed, and at which source. What the events before the `new` ones show was noted
    /// when they were read.
    fn follow_rhythm(&mut self, ledger: &Ledger, new: Span, has_updates: bool) -> Vec<(SourceId, Time)> {
        let from = ledger.events.partition_point(|event| event.time < new.from).saturating_sub(AROUND);
        let to = ledger.events.partition_point(|event| event.time <= new.to) + AROUND;
        let (events, statements) = (&ledger.events[from..to.min(ledger.events.len())], &ledger.statements);
        let mut all_dues = Vec::new();
        // The holder's rhythm, and the index of its last renewal. Any events after that are its echoes.
        let mut current: Option<(Rhythm, usize)> = None;
        // Gathered for one source at a time, to spare looking it up for each line.
        let mut gathered = (SourceId::IMPORT, Conduct::default());
        for (index, &Event { time, statement }) in events.iter().enumerate() {
            let Statement { holder, source, action } = &statements[statement];
            let change = Conduct { changes: 1, ..Conduct::default() };
            let usual = current.as_ref().map(|(rhythm, _)| rhythm.duration());
            let duration = match *action {
                Action::Grant(duration) => duration,
                Action::Extend(duration) if usual.is_some() || duration < FOREVER => usual.unwrap_or(duration),
                Action::Reuse(_) | Action::Word(_) => continue,
                // A session has no lease time. It is taken to renew one at each update.
                Action::Record(Record { phase: Phase::Update, .. }) if has_updates => {
                    let is_its = |before: &&Event| {
                        let before = statements[before.statement].action;
                        before.session() == action.session()
                            && matches!(before, Action::Record(Record { phase: Phase::Update, .. }))
                    };
                    let Some(before) = events[..index].last().filter(is_its) else {
                        current = None;
                        continue;
                    };
                    let duration = usual.unwrap_or((2 * (time - before.time)).min(DAY * 2) as u32);
                    if time - before.time <= SLACK {
                        continue;
                    }
                    current.get_or_insert((Rhythm::starting(before.time, duration), index - 1));
                    duration
                }
                other => {
                    if other.duration().is_some() && new.contains(time) {
                        self.gather(&mut gathered, *source, change);
                    }
                    current = None;
                    continue;
                }
            };
            let is_same = |last: usize| {
                let last = events[last].statement;
                last == statement || holder.matches(&statements[last].holder) || statements[last].holder.matches(holder)
            };
            let Some((rhythm, last)) = current.as_mut().filter(|(_, last)| is_same(*last)) else {
                if index > 0 && new.contains(time) {
                    self.gather(&mut gathered, *source, change);
                }
                current = Some((Rhythm::starting(time, duration), index));
                continue;
            };
            let beat = rhythm.take(time, duration);
            if beat == Beat::Echo {
                continue;
            }
            let earlier = &events[std::mem::replace(last, index)..index];
            let source_of = |event: &Event| statements[event.statement].source;
            match beat {
                // A NAS also sends updates out of turn, as for a new block of ports, which only seem to set a pace.
                Beat::Late { kept: None, .. } if action.session().is_some() => {}
                Beat::Late { missed, kept } if time >= new.from => {
                    let mut dues = vec![(source_of(&earlier[0]), missed[0]), (*source, missed[1])];
                    // Where only one did not come, both times are that one's.
                    dues.dedup_by(|b, a| a.0 == b.0 && (b.1 - a.1) * 2 < time - b.1);
                    all_dues.append(&mut dues);
                    if let Some(step) = kept.filter(|_| source_of(&earlier[0]) == *source && action.session().is_none())
                    {
                        let between = (missed[0] + step..missed[1] - step / 2).step_by(step as usize);
                        all_dues.extend(between.map(|due| (*source, due)));
                    }
                }
                Beat::Kept { after, is_punctual } if time >= new.from && after * 4 <= Time::from(duration) * 3 => {
                    let renewal = Conduct { renewals: 1, intervals: after, punctual: is_punctual.into(), changes: 0 };
                    self.gather(&mut gathered, source_of(&earlier[0]), renewal);
                    for event in earlier.iter().filter(|event| source_of(event) != *source) {
                        self.reading(source_of(event)).ticks.push(Tick { left: 1, ..Tick::at(event.time) });
                        self.reading(*source).ticks.push(Tick { joined: 1, ..Tick::at(time) });
                    }
                }
                _ => {}
            }
        }
        self.gather(&mut gathered, SourceId::IMPORT, Conduct::default());
        all_dues
    }

    /// Adds `more` to what is `gathered`, after noting that if it is another source's.
    #[inline]
    fn gather(&mut self, gathered: &mut (SourceId, Conduct), source: SourceId, more: Conduct) {
        if gathered.0 != source {
            let (before, conduct) = std::mem::replace(gathered, (source, Conduct::default()));
            if before != SourceId::IMPORT {
                self.reading(before).conduct.add(conduct);
            }
        }
        gathered.1.add(more);
    }
}
