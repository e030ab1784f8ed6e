//! The seconds in which a source logged, and what is known to be lost between them.

use super::habits::Conduct;
use super::spans::Coverage;
use super::tick::{Mark, Tick, merge};
use crate::time::{HOUR, Span, Time};

/// Ticks that lie further apart than this are stored in steps of their own.
const APART: Time = HOUR;

/// What has been read of one source, and is not yet in its timeline.
#[derive(Clone, Debug, Default)]
pub struct Reading {
    /// In any order. A second may come several times, with other lines.
    pub ticks: Vec<Tick>,
    /// The spans that a file ran through without a break.
    pub read: Coverage,
    /// Each with whether it reaches back to the source's last event before it.
    pub losses: Vec<(Span, bool)>,
    pub conduct: Conduct,
    /// The last second in which its host logged, and it had no event.
    pub heartbeat: Option<Time>,
    /// Whether it has more than was carried over.
    pub is_new: bool,
    /// The newest second that had been read when it was last carried over.
    second: Option<Time>,
}

impl Reading {
    /// Notes that the host logged at `time`, and that its file ran on unbroken `since` its line before.
    #[inline]
    pub fn hear(&mut self, time: Time, since: Time, has_event: bool, silence: Time) {
        self.read.add(Span { from: if time - since <= silence { time.min(since + 1) } else { time }, to: time }, 0);
        self.heartbeat = self.heartbeat.max((!has_event).then_some(time));
        match &mut self.ticks[..] {
            [.., last] if last.time == time => last.is_alive = true,
            [.., before, last] if is_needless(before, last, time, silence) => last.time = time,
            _ => self.ticks.push(Tick::with_lines(time, 0)),
        }
    }

    /// Takes in what was found of the same source's other lines.
    pub fn append(&mut self, mut other: Reading) {
        self.ticks.append(&mut other.ticks);
        // Where servers take turns, every line leaves a tick, and many share a second.
        if self.ticks.capacity() - self.ticks.len() < self.ticks.capacity() / 8 {
            merge(&mut self.ticks, Tick::add);
        }
        self.losses.append(&mut other.losses);
        self.conduct.add(other.conduct);
    }

    /// The seconds that it says something of.
    pub fn span(&self) -> Option<Span> {
        let spans = self.ticks.iter().map(Tick::span).chain(self.losses.iter().map(|&(span, _)| span));
        spans.chain(self.read.spans().iter().copied()).reduce(Span::joined)
    }

    /// Splits off, oldest first, what it says of times long before those that were read. A holder of a long lease
    /// shows days later what it missed, and all the seconds between need not be loaded for that.
    pub fn in_steps(mut self) -> Vec<Reading> {
        merge(&mut self.ticks, Tick::add);
        let near = self.read.spans().first().map_or(Time::MAX, |first| first.from - APART);
        let early = self.ticks.iter().take_while(|tick| tick.time < near && !tick.is_alive).count();
        let later = self.ticks.split_off(early);
        let early = std::mem::replace(&mut self.ticks, later);
        let steps = early.chunk_by(|a, b| b.time - a.time <= APART);
        steps.map(|ticks| Reading { ticks: ticks.into(), ..Reading::default() }).chain([self]).collect()
    }

    /// Empties it, but for what the next lines may add to. A timeline keeps the higher of two counts for a second,
    /// so lines that come one at a time would otherwise never count as more than one.
    pub fn carry_over(&mut self) {
        let newest = self.read.end().or(self.second);
        if std::mem::replace(&mut self.second, newest) != newest || newest.is_none() {
            self.ticks.retain(|tick| Some(tick.time) == newest);
            self.ticks.shrink_to(4);
        }
        merge(&mut self.ticks, Tick::add);
        // And the rest of a second would seem to fill a loss within it.
        self.losses.retain(|(span, _)| newest.is_some_and(|newest| span.to >= newest));
        (self.read, self.conduct, self.is_new) = Default::default();
    }
}

/// Whether the host is shown to have gone on logging up to `next` even without `tick`.
fn is_needless(before: &Tick, tick: &Tick, next: Time, silence: Time) -> bool {
    tick.is_heartbeat() && before.is_alive && (before.time..next).contains(&tick.time) && next - before.time <= silence
}

/// A stretch of a source's ticks, in order, one for a second.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Timeline(pub Vec<Tick>);

impl Timeline {
    /// Those that have lease lines.
    pub fn events(&self) -> impl DoubleEndedIterator<Item = &Tick> {
        self.0.iter().filter(|tick| tick.lines > 0)
    }

    /// Reading the same lines again changes nothing.
    pub fn take(&mut self, reading: &Reading, silence: Time) {
        let mut new = reading.ticks.clone();
        merge(&mut new, Tick::add);
        for new in new.iter_mut().filter(|new| new.found > 0) {
            let (found, old) = (std::mem::take(&mut new.found), self.0.binary_search_by_key(&new.time, |old| old.time));
            old.into_iter().for_each(|at| self.0[at].missed = self.0[at].missed.saturating_sub(found));
        }
        let has_lines = |span| within(&new, span).iter().any(|new| new.lines > 0);
        // A loss is cut into pieces by the lines that survived, and not each piece had lines of its own.
        let is_lost = |tick: &&Tick| matches!(tick.mark, Some(Mark::Lost(_)));
        let pieces = self.0.iter().filter(|tick| is_lost(tick) || tick.mark == Some(Mark::Partial));
        let losses = Coverage::from_iter(pieces.map(Tick::span));
        let is_found = |loss: &Span| within(&self.0, *loss).iter().filter(is_lost).any(|piece| has_lines(piece.span()));
        let (found, mut rests) = (Coverage::from_iter(losses.spans().iter().copied().filter(is_found)), Vec::new());
        // The lines at the ends of what is vouched for may have been any of its host's.
        let vouched = self.0.iter().filter(|tick| matches!(tick.mark, Some(Mark::Vouched(_))));
        let ends = Vec::from_iter(vouched.flat_map(|tick| [tick.time - 1, tick.span().to + 1]).map(Span::at));
        for end in ends.into_iter().filter(|&end| reading.read.covers(end) && !has_lines(end)) {
            self.0.iter_mut().filter(|tick| tick.time == end.from).for_each(|tick| tick.lines = 0);
        }
        for tick in self.0.iter_mut().filter(|tick| tick.mark.is_some()) {
            let span = tick.span();
            let is_filled = || has_lines(span) || (found.covers(span) && reading.read.covers(span));
            let rest = match tick.mark {
                // Two files that were joined also run through it, so it takes lines of that span.
                Some(Mark::Lost(_)) if !is_filled() => continue,
                Some(Mark::Partial) if !reading.read.covers(span) => continue,
                Some(Mark::Vouched(_)) => Mark::Vouched,
                _ => Mark::Remainder,
            };
            // Format 1 also vouched for pauses up to `silence`, so a rest as short may have had no lines at all.
            let was_vouched = matches!(tick.mark.take(), Some(Mark::Vouched(_)));
            let stays = |rest: &Span| !was_vouched || *rest == span || rest.to - rest.from + 2 > silence;
            rests.extend(reading.read.holes(span).into_iter().filter(stays).map(|span| Tick::marking(span, rest)));
        }
        self.add(new.into_iter().chain(rests));
        for &(span, reaches_back) in &reading.losses {
            let earlier = &self.0[..self.0.partition_point(|tick| tick.time < span.from.max(span.to))];
            let last = earlier.iter().rfind(|tick| tick.lines > 0).filter(|_| reaches_back);
            let from = last.map_or(span.from, |last| span.from.min(last.time + 1));
            if from <= span.to {
                self.lose(Span { from, ..span });
            }
        }
        // A loss within another is part of it, and is filled with it.
        let mut reach = Time::MIN;
        for tick in self.0.iter_mut().filter(|tick| matches!(tick.mark, Some(Mark::Lost(_)))) {
            let end = tick.span().to;
            tick.mark.take_if(|_| end <= reach);
            reach = reach.max(end);
        }
        self.thin(silence);
    }

    /// Notes that the logs are whole in `span`, which begins and ends with a line.
    pub fn vouch(&mut self, span: Span) {
        let inside = (span.to - span.from > 1).then(|| Tick::marking(span.widened(-1), Mark::Vouched));
        self.add([span.from, span.to].map(|time| Tick::with_lines(time, 1)).into_iter().chain(inside));
    }

    /// Notes that lines from within `span` are lost.
    pub fn lose(&mut self, span: Span) {
        self.unvouch(span);
        let events = within(&self.0, span).iter().filter(|tick| tick.lines > 0).map(|tick| tick.time);
        let partial = Vec::from_iter(events.map(|time| Tick { mark: Some(Mark::Partial), ..Tick::at(time) }));
        let between = Coverage::from_iter(partial.iter().map(Tick::span)).holes(span);
        self.add(partial.into_iter().chain(between.into_iter().map(|span| Tick::marking(span, Mark::Lost))));
    }

    /// Notes that any of the lines that it has within `span` may not have been stored. With `are_gone`, none is.
    pub fn doubt(&mut self, span: Span, are_gone: bool) {
        let lost = self.unvouch(span);
        for tick in self.0.iter_mut().filter(|tick| span.contains(tick.time)) {
            if tick.lines > 0 {
                *tick = Tick { mark: Some(Mark::Partial), ..if are_gone { Tick::at(tick.time) } else { *tick } };
            } else if are_gone {
                tick.missed = 0;
            }
        }
        self.add(lost.into_iter().map(|span| Tick::marking(span, Mark::Lost)));
    }

    /// Takes `span` out of what is vouched for, and returns those parts.
    fn unvouch(&mut self, span: Span) -> Vec<Span> {
        let (mut taken, mut rests) = (Vec::new(), Vec::new());
        for tick in &mut self.0 {
            let whole = tick.span();
            if tick.mark.take_if(|mark| matches!(mark, Mark::Vouched(_)) && whole.overlaps(span)).is_some() {
                taken.push(Span { from: whole.from.max(span.from), to: whole.to.min(span.to) });
                rests.extend(Coverage::from_iter([span]).holes(whole));
            }
        }
        rests.into_iter().for_each(|rest| self.vouch(rest));
        taken
    }

    fn add(&mut self, ticks: impl IntoIterator<Item = Tick>) {
        self.0.extend(ticks);
        merge(&mut self.0, Tick::join);
    }

    fn thin(&mut self, silence: Time) {
        let mut kept: Vec<Tick> = Vec::with_capacity(self.0.len());
        for tick in self.0.drain(..).filter(|tick| *tick != Tick::at(tick.time)) {
            if matches!(&kept[..], [.., before, last] if tick.is_alive && is_needless(before, last, tick.time, silence))
            {
                kept.pop();
            }
            kept.push(tick);
        }
        self.0 = kept;
    }
}

pub(super) fn within(ticks: &[Tick], span: Span) -> &[Tick] {
    let later = &ticks[ticks.partition_point(|tick| tick.time < span.from)..];
    &later[..later.partition_point(|tick| tick.time <= span.to)]
}
