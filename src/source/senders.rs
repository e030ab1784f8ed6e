//! What one file shows of each host that logs to it: when it was alive, and when its lines were lost.

use super::notice::Notice;
use super::sink::{Sign, Sink, Stamped};
use crate::lease::CLOSE_CALL;
use crate::time::{DAY, HOUR, MINUTE, Span, Time};
use hashbrown::HashMap;
use std::collections::VecDeque;

/// The journal's limit counts lines in periods of this length.
const JOURNAL_PERIOD: Time = 30;
/// So many seconds with lines, after the stamps have gone back, tell a clock that has stepped from a late line.
const SECONDS_OVER_AGAIN: u32 = 3;
/// A kind of log that turns up late in a file is given its host's signs of life from so long before.
const REMEMBERED: Time = 7 * DAY;

#[derive(Default)]
struct Sender {
    /// The kinds of log that it has in this file, each with how many of the file's losses that has been given.
    kinds: Vec<(usize, usize)>,
    /// From the first line of its stamps' present run to its last.
    run: Option<Span>,
    /// When it logged, no more than once a minute, for a kind that has yet to turn up.
    minutes: VecDeque<Time>,
    dropping_since: Option<Time>,
    /// The span that its stamps have gone back over, and in how many of its seconds it has logged since.
    step: Option<(Span, u32)>,
}

impl Sender {
    /// Returns the span that its clock runs through twice: as soon as that is sure, and again once `time` has left it
    /// behind. The order of its lines is lost there: a release may seem to come before the last renewal.
    fn follow_clock(&mut self, time: Time) -> Option<Span> {
        let run = self.run.get_or_insert(Span::at(time));
        let last = Some(std::mem::replace(&mut run.to, time)).filter(|&last| last != time)?;
        if last - time > CLOSE_CALL {
            // A long way back, to before all its lines here, is that to an older file, which was joined on.
            let is_step = last - time < HOUR || time > run.from;
            self.step = is_step.then_some((Span { from: time, to: last + 1 }, 0));
            run.from = run.from.min(time);
        }
        self.step.iter_mut().for_each(|(_, seconds)| *seconds += 1);
        let (span, seconds) = self.step?;
        self.step.take_if(|_| time >= span.to);
        (seconds == SECONDS_OVER_AGAIN + 1 || (seconds > SECONDS_OVER_AGAIN && time >= span.to)).then_some(span)
    }
}

#[derive(Default)]
pub struct Senders {
    by_name: HashMap<Vec<u8>, Sender>,
    /// The kinds of log that have had events, here or in earlier parts of a followed log.
    pub(super) kinds: Vec<String>,
    /// If so, any host's lines count as signs of life for all those kinds.
    pub(super) is_followed: bool,
    /// Set where lines are gone from this time on, until a line shows up to when.
    pub lost_from: Option<Time>,
    /// A file does not say whose lines it lost, so each host is given them when it is next heard.
    losses: Vec<Span>,
}

impl Senders {
    /// Notes some lines, of which so many had events. Those have been given, under the name that is `stamped`.
    pub(super) fn hear(&mut self, stamped: Stamped, lines: u32, sink: &mut impl Sink) {
        let time = stamped.time;
        if let Some(from) = self.lost_from.take().filter(|&from| from <= time + 1) {
            self.lose(Span { from: from.min(time), to: (time - 1).max(from.min(time)) });
        }
        let mut own = self.kinds.iter().position(|kind| kind == stamped.kind);
        if own.is_none() && lines > 0 {
            own = Some(self.kinds.len());
            self.kinds.push(stamped.kind.into());
        }
        let sender = self.by_name.entry_ref(stamped.host).or_default();
        let since = sender.run.map(|run| run.to).filter(|&last| last <= time).unwrap_or(time);
        let (stepped, known) = (sender.follow_clock(time), sender.kinds.len());
        // A log without a kind's events says nothing of them: they may go to another file, which is missing.
        for kind in (0..self.kinds.len()).filter(|&kind| self.is_followed || (Some(kind) == own && lines > 0)) {
            if sender.kinds.iter().all(|&(other, _)| other != kind) {
                sender.kinds.push((kind, 0));
            }
        }
        for (index, (kind, told)) in sender.kinds.iter_mut().enumerate() {
            if index > 0 || Some(*kind) != own {
                sink.begin(Stamped { kind: &self.kinds[*kind], ..stamped });
            }
            for &time in sender.minutes.iter().take_while(|_| index >= known) {
                sink.sign(time, Sign::Alive { since: time, lines: 0 });
            }
            sink.sign(time, Sign::Alive { since, lines: if Some(*kind) == own { lines } else { 0 } });
            stepped.into_iter().for_each(|span| sink.sign(time, Sign::Lost(span)));
            let untold = &self.losses[std::mem::replace(told, self.losses.len())..];
            // After a longer silence, a host has a hole there in any case.
            for &loss in untold.iter().rev().take_while(|loss| time - loss.to <= DAY) {
                sink.sign(time, Sign::Lost(loss));
            }
        }
        if sender.minutes.back().is_none_or(|&last| time - last >= MINUTE) {
            sender.minutes.pop_front_if(|first| time - *first >= REMEMBERED);
            sender.minutes.push_back(time);
        }
    }

    /// Whether the host has had events in this file.
    pub(super) fn knows(&self, host: &[u8]) -> bool {
        self.by_name.get(host).is_some_and(|sender| !sender.kinds.is_empty())
    }

    /// What a notice means for each of its host's sources.
    pub(super) fn notice(&mut self, host: &[u8], time: Time, notice: Notice) -> Sign {
        let sender = self.by_name.entry_ref(host).or_default();
        Sign::Dropped(match notice {
            // A server's other lines may have gone on, at another priority.
            Notice::Suppressed { is_server } => is_server.then_some(time - JOURNAL_PERIOD),
            Notice::Dropping => {
                sender.dropping_since = Some(time);
                self.lose(Span::at(time));
                return Sign::Lost(Span::at(time));
            }
            Notice::Dropped { is_local, period } => {
                let from = sender.dropping_since.take().unwrap_or(time - period).min(time);
                if !is_local {
                    self.lose(Span { from, to: time });
                }
                Some(from)
            }
        })
    }

    /// Notes that lines of any host are lost.
    pub(super) fn lose(&mut self, span: Span) {
        if self.losses.last() != Some(&span) {
            self.losses.push(span);
        }
    }
}
