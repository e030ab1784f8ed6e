//! Lines that name no resource, and the ledgers that they bear on.

use super::event::{Action, Event, Moment, SourceId, Statement, Word};
use super::ledger::Ledger;
use super::sessions::SLACK;
use crate::time::Time;

impl Ledger {
    /// `words` are in time order.
    pub fn add_copies_of(&mut self, words: &[(Time, &Statement)]) {
        if !words.is_empty() {
            let copies = Vec::from_iter(self.copies_of(words).into_iter().map(|(time, said)| self.event(time, said)));
            self.add(&copies);
        }
    }

    /// The copies of `words` that it needs and lacks. Only those that change its leases
    /// are made, as a source's restart would else go into the ledger of all that it ever served.
    fn copies_of(&self, words: &[(Time, &Statement)]) -> Vec<(Time, Statement)> {
        let (mut derivation, mut copies) = (self.start.clone(), Vec::new());
        let mut seconds = self.events.chunk_by(|a, b| a.time == b.time).peekable();
        let first = self.events.first().map_or(Time::MAX, |event| event.time);
        let mut ends = words.chunk_by(|a, b| a.0 == b.0).skip_while(|same| same[0].0 < first).peekable();
        // The sources of the latest lease's lines.
        let mut sources: Vec<SourceId> = Vec::new();
        while let Some(time) =
            seconds.peek().map(|it| it[0].time).into_iter().chain(ends.peek().map(|it| it[0].0)).min()
        {
            let events = seconds.next_if(|it| it[0].time == time).unwrap_or_default();
            let due = ends.next_if(|it| it[0].0 == time).unwrap_or_default();
            for is_before in [true, false] {
                for moment in self.moments_of(if is_before { &[] } else { events }) {
                    let count = derivation.leases.len();
                    derivation.take(moment);
                    if derivation.leases.len() > count {
                        sources.clear();
                        if derivation.leases[count].start < time {
                            copies.extend(moment.said().filter_map(|said| Some((time, start_of(said, time, words)?))));
                        }
                    }
                    for said in moment.said() {
                        sources.extend(Some(said.source).filter(|source| !sources.contains(source)));
                    }
                }
                for &(_, said) in due.iter().filter(|(_, said)| sources.contains(&said.source)) {
                    let Action::Word(word) = said.action else { continue };
                    if is_before == (word == Word::Restart) && derivation.is_ended_by(word, said, time) {
                        let holder = derivation.leases[derivation.leases.len() - 1].holder.clone();
                        let copy = [Statement { holder, ..said.clone() }];
                        derivation.take(Moment { events: &[Event { time, statement: 0 }], statements: &copy });
                        copies.extend(copy.map(|copy| (time, copy)));
                    }
                }
            }
        }
        copies
    }
}

/// For a record that reaches back: the word that its session started without an address, to go beside it.
fn start_of(said: &Statement, time: Time, words: &[(Time, &Statement)]) -> Option<Statement> {
    let Action::Record(record) = said.action else { return None };
    let action = Action::Word(Word::Start(record.session));
    let is_its = |&(at, word): &(Time, &Statement)| {
        word.action == action && at <= time && record.since.is_some_and(|since| since - at <= SLACK)
    };
    words.iter().any(is_its).then(|| Statement { action, ..said.clone() })
}
