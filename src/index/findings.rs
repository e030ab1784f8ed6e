//! What an address's events show of their sources: which pools those serve, and which renewals they missed.

use crate::coverage::{Beat, Conduct, Reading, Rhythm, Tick, pool_of};
use crate::lease::{Action, Event, Ledger, SourceId, Statement};
use crate::time::{DAY, Span, Time};
use hashbrown::HashMap;
use ipnet::IpNet;
use std::net::IpAddr;

/// So many events on each side of the new ones show a holder's rhythm, even where each line comes twice.
const AROUND: usize = 6;

#[derive(Default)]
pub(super) struct Findings {
    /// For a pool, a source and a day: how many lines, and the longest finite grant.
    pub served: HashMap<(IpNet, SourceId, Time), (u64, u32)>,
    pub readings: HashMap<SourceId, Reading>,
}

impl Findings {
    pub fn add(&mut self, other: Findings) {
        other.served.into_iter().for_each(|(key, (lines, longest))| self.serve(key, lines, longest));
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
    pub fn take(&mut self, address: IpAddr, ledger: &Ledger, read: &[Event]) {
        let days = read.chunk_by(|a, b| a.statement == b.statement).flat_map(|mut rest| {
            std::iter::from_fn(move || {
                let midnight = (rest.first()?.time / DAY + 1) * DAY;
                rest.split_off(..rest.partition_point(|event| event.time < midnight))
            })
        });
        for same in days {
            let Statement { source, action, .. } = ledger.statements[same[0].statement];
            let longest = action.duration().filter(|&duration| duration < u32::MAX).unwrap_or(0);
            self.serve((pool_of(address), source, same[0].time / DAY), same.len() as u64, longest);
        }
        let (first, last) = (read[0].time, read[read.len() - 1].time);
        let from = ledger.events.partition_point(|event| event.time < first).saturating_sub(AROUND);
        let to = ledger.events.partition_point(|event| event.time <= last) + AROUND;
        self.follow_rhythm(&ledger.events[from..to.min(ledger.events.len())], &ledger.statements, Span { from: first, to: last });
    }

    /// Notes lines that could not be stored. Their durations still say how long the doubt must last.
    pub fn lose(&mut self, address: IpAddr, ledger: &Ledger, read: &[Event]) {
        self.take(address, ledger, read);
        for event in read {
            self.reading(ledger.statements[event.statement].source).losses.push((Span::at(event.time), false));
        }
    }

    /// What the events before the `new` ones show was noted when they were read.
    fn follow_rhythm(&mut self, events: &[Event], statements: &[Statement], new: Span) {
        // The holder's rhythm, and the index of its last renewal. Any events after that are its echoes.
        let mut current: Option<(Rhythm, usize)> = None;
        // Gathered for one source at a time, to spare looking it up for each line.
        let mut gathered = (SourceId::IMPORT, Conduct::default());
        for (index, &Event { time, statement }) in events.iter().enumerate() {
            let Statement { holder, source, action } = &statements[statement];
            let change = Conduct { changes: 1, ..Conduct::default() };
            let &Action::Grant(duration) = action else {
                if *action == Action::Release && new.contains(time) {
                    self.gather(&mut gathered, *source, change);
                }
                current = None;
                continue;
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
