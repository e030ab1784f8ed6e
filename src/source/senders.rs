//! What one file shows of each host that logs to it: when it was alive, and when its lines were lost.

use super::notice::Notice;
use super::sink::{Sign, Sink};
use crate::lease::CLOSE_CALL;
use crate::time::{DAY, HOUR, MINUTE, Span, Time};
use hashbrown::HashMap;

/// The journal's limit counts lines in periods of this length.
const JOURNAL_PERIOD: Time = 30;
/// So many seconds with lines, after the stamps have gone back, tell a clock that has stepped from a late line.
const SECONDS_OVER_AGAIN: u32 = 3;

#[derive(Default)]
struct Sender {
    has_events: bool,
    last_line: Option<Time>,
    /// Until its first event: when it logged, no more than once a minute.
    waiting: Vec<Time>,
    /// How many of the file's losses it has been given.
    told: usize,
    dropping_since: Option<Time>,
    /// The span that its stamps have gone back over, and in how many of its seconds it has logged since.
    step: Option<(Span, u32)>,
}

impl Sender {
    /// Returns the span that its clock has run through twice, once `time` has left that behind. The order of its
    /// lines is lost there: a release may seem to come before the last renewal.
    fn follow_clock(&mut self, time: Time) -> Option<Span> {
        let last = self.last_line.filter(|&last| last != time)?;
        if last - time > CLOSE_CALL {
            // A longer way back is that to an older file, which was joined on.
            self.step = (last - time < HOUR).then_some((Span { from: time, to: last + 1 }, 0));
        }
        self.step.iter_mut().for_each(|(_, seconds)| *seconds += 1);
        let (span, seconds) = self.step.take_if(|(span, _)| time >= span.to)?;
        (seconds > SECONDS_OVER_AGAIN).then_some(span)
    }
}

#[derive(Default)]
pub struct Senders {
    by_name: HashMap<Vec<u8>, Sender>,
    /// Set where earlier parts of the log had events, so that any host's lines count as signs of life.
    pub has_events: bool,
    pub(super) is_followed: bool,
    /// Set where lines are gone from this time on, until a line shows up to when.
    pub lost_from: Option<Time>,
    /// A file does not say whose lines it lost, so each host is given them when it is next heard.
    losses: Vec<Span>,
}

impl Senders {
    /// Notes a line of `source`, after its events are given.
    pub(super) fn hear(&mut self, source: &[u8], time: Time, is_event: bool, sink: &mut impl Sink) {
        if let Some(from) = self.lost_from.take().filter(|&from| from <= time + 1) {
            self.lose(Span { from: from.min(time), to: (time - 1).max(from.min(time)) });
        }
        let sender = self.by_name.entry_ref(source).or_default();
        let stepped = sender.follow_clock(time);
        let since = sender.last_line.replace(time).filter(|&last| last <= time).unwrap_or(time);
        (sender.has_events, self.has_events) = (sender.has_events || is_event, self.has_events || is_event);
        // A log without a host's events says nothing of them: they may go to another file, which is missing.
        if !(sender.has_events || (self.is_followed && self.has_events)) {
            sender.waiting.extend(sender.waiting.last().is_none_or(|&last| time - last >= MINUTE).then_some(time));
            return;
        }
        for time in sender.waiting.drain(..) {
            sink.sign(time, Sign::Alive { since: time, has_event: false });
        }
        sink.sign(time, Sign::Alive { since, has_event: is_event });
        stepped.into_iter().for_each(|span| sink.sign(time, Sign::Lost(span)));
        let untold = &self.losses[std::mem::replace(&mut sender.told, self.losses.len())..];
        // After a longer silence, a host has a hole there in any case.
        for &loss in untold.iter().rev().take_while(|loss| time - loss.to <= DAY) {
            sink.sign(time, Sign::Lost(loss));
        }
    }

    pub(super) fn notice(&mut self, source: &[u8], time: Time, notice: Notice, sink: &mut impl Sink) {
        let sender = self.by_name.entry_ref(source).or_default();
        let from = match notice {
            // A server's other lines may have gone on, at another priority.
            Notice::Suppressed { is_server } => is_server.then_some(time - JOURNAL_PERIOD),
            Notice::Dropping => {
                sender.dropping_since = Some(time);
                self.lose(Span::at(time));
                return sink.sign(time, Sign::Lost(Span::at(time)));
            }
            Notice::Dropped { is_local, period } => {
                let from = sender.dropping_since.take().unwrap_or(time - period).min(time);
                if !is_local {
                    self.lose(Span { from, to: time });
                }
                Some(from)
            }
        };
        sink.sign(time, Sign::Dropped(from));
    }

    /// Notes that lines of any host are lost.
    pub(super) fn lose(&mut self, span: Span) {
        if self.losses.last() != Some(&span) {
            self.losses.push(span);
        }
    }
}
