//! What an address's events show of their sources: which pools those serve, and which renewals they missed.

use crate::coverage::{Beat, Conduct, Pools, Reading, Rhythm, Tick};
use crate::lease::{Action, Event, FOREVER, Ledger, Phase, Record, Resource, SLACK, Shape, SourceId, Statement};
use crate::time::{DAY, Span, Time};
use hashbrown::HashMap;
use ipnet::IpNet;
use std::collections::BTreeSet;

/// So many events on each side of the new ones show a holder's rhythm, even where each line comes twice.
const AROUND: usize = 6;

#[derive(Default)]
pub(super) struct Findings {
    /// For a pool, a source and a day: how many lines, and the longest finite grant.
    pub served: HashMap<(IpNet, SourceId, Time), (u64, u32)>,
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
        other.served.into_iter().for_each(|(key, (lines, longest))| self.serve(key, lines, longest));
        self.traits.extend(other.traits);
        other.readings.into_iter().for_each(|(source, other)| self.reading(source).append(other));
    }

    fn serve(&mut self, key: (IpNet, SourceId, Time), lines: u64, longest: u32) {
        let sum = self.served.entry(key).or_default();
        *sum = (sum.0 + lines, sum.1.max(longest));
    }

    fn reading(&mut self, source: SourceId) -> &mut Reading {
        self.readings.entry(source).or_default()
    }

    /// Notes lines that were read, new or not, so that reading them again makes up for a crash.
    pub fn take(&mut self, resource: Resource, ledger: &Ledger, read: &[Event]) {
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
            for pool in Pools::parts(net) {
                self.serve((pool, source, same[0].time / DAY), lines, longest);
                self.traits.extend(action.is_open().then_some((pool, Trait::Open(source))));
            }
        }
        let (first, last) = (read[0].time, read[read.len() - 1].time);
        let from = ledger.events.partition_point(|event| event.time < first).saturating_sub(AROUND);
        let to = ledger.events.partition_point(|event| event.time <= last) + AROUND;
        self.follow_rhythm(
            &ledger.events[from..to.min(ledger.events.len())],
            &ledger.statements,
            Span { from: first, to: last },
            resource.is_leased(),
        );
    }

    /// Notes lines that could not be stored. Their durations still say how long the doubt must last.
    pub fn lose(&mut self, resource: Resource, ledger: &Ledger, read: &[Event]) {
        self.take(resource, ledger, read);
        for event in read {
            self.reading(ledger.statements[event.statement].source).losses.push((Span::at(event.time), false));
        }
    }

    /// What the events before the `new` ones show was noted when they were read.
    fn follow_rhythm(&mut self, events: &[Event], statements: &[Statement], new: Span, has_updates: bool) {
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
                Beat::Late { missed } if time >= new.from => {
                    let mut dues = vec![(source_of(&earlier[0]), missed[0]), (*source, missed[1])];
                    // Where only one did not come, both times are that one's.
                    dues.dedup_by(|b, a| a.0 == b.0 && (b.1 - a.1) * 2 < time - b.1);
                    for (source, due) in dues {
                        self.reading(source).ticks.push(Tick { missed: 1, ..Tick::at(due) });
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
