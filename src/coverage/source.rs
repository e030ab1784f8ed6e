//! What is known of a source as a whole.

use super::habits::Habits;
use super::holes::{self, Cause, Excuse, Hole, MISSING_LINES, NEIGHBOURS, Yardstick};
use super::spans::Coverage;
use super::thinning::thin_stretches;
use super::tick::Tick;
use super::timeline::{Reading, Timeline};
use crate::time::{MINUTE, Span, Time};
use serde::{Deserialize, Serialize};

/// On a quiet source, the last hole begins so long after the last line. On any, a line may be on its way for the second.
const GRACE: Time = MINUTE;
const IN_FLIGHT: Time = 10;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Source {
    /// In its stored form.
    pub name: String,
    /// From its first event to its last.
    pub span: Option<Span>,
    /// The last line of its host that was no event.
    pub heartbeat: Option<Time>,
    /// Up to when its host has logged on since its last event, without too long a silence.
    pub heard: Option<Time>,
    /// Lines a second, up to its last event.
    pub rate: Option<f64>,
    pub habits: Habits,
    /// Whether its first clients came from another source, and whether its last have gone on to one.
    pub took_over: bool,
    pub handed_over: bool,
    /// When an operator says that it did not serve.
    pub retired: Coverage,
    /// No stored hole lies outside this.
    pub holes: Option<Span>,
    /// Counts the changes to those, so that a reader can tell whether any came between two of its reads.
    pub revision: u64,
    /// How far its stamps lay from the clock when `run` last saw a fresh one.
    pub clock_error: Option<Time>,
    /// The stamps that `run` has read since it last saw them right.
    pub unchecked: Option<Span>,
    pub wrong_clock: Coverage,
}

/// What `run` knows of the stamps that it has just read.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Clock {
    Unchecked,
    /// With their distance from the clock.
    Right(Time),
    Wrong(Time),
}

impl Source {
    /// Takes what a reading shows of its habits, and of its clock.
    pub fn take(&mut self, reading: &Reading, clock: Option<Clock>) {
        self.habits.take(reading.conduct, reading.read.spans().iter().map(|span| span.to - span.from + 1).sum());
        self.heartbeat = self.heartbeat.max(reading.heartbeat);
        let events = || reading.ticks.iter().filter(|tick| tick.lines > 0).map(|tick| tick.time);
        if let Some(retired) = self.retired.spans().last().filter(|retired| retired.to == Span::ALL.to)
            && let Some(back) = events().filter(|&time| time >= retired.from).min()
        {
            self.retired.remove(Span { from: back, ..Span::ALL });
        }
        // It was not new after all, and its silences since are holes.
        if let Some(&before) = self.retired.spans().first().filter(|retired| retired.from == Span::ALL.from)
            && events().any(|time| before.contains(time))
        {
            self.retired.remove(before);
        }
        let Some(clock) = clock else { return };
        let read = reading.read.spans().iter().copied().chain(self.unchecked).reduce(Span::joined);
        (self.unchecked, self.clock_error) = match clock {
            Clock::Unchecked => (read, self.clock_error),
            Clock::Right(error) => (None, Some(error)),
            Clock::Wrong(error) => {
                read.inspect(|&read| self.wrong_clock.add(read, 0));
                (None, Some(error))
            }
        };
    }

    /// Brings it up to date with a part of its timeline that has `changed`, and that runs on to the next events on
    /// both sides if there are any. Returns the region whose holes may have changed, and those that it has now.
    pub fn review(&mut self, timeline: &Timeline, changed: Span, silence: Time) -> (Span, Vec<Hole>) {
        let (habits, all) = (self.habits, &timeline.0);
        let edge = |events: &mut dyn Iterator<Item = &Tick>| events.take(NEIGHBOURS as usize).last().map(|it| it.time);
        let from = edge(&mut timeline.events().rev().filter(|tick| tick.time < changed.from));
        let to = edge(&mut timeline.events().filter(|tick| tick.time > changed.to));
        let (first, last) = (timeline.events().next(), timeline.events().next_back());
        let has_start = from.is_none() || self.span.is_none_or(|span| Some(span.from) >= first.map(|it| it.time));
        let has_end = to.is_none() || self.span.is_none_or(|span| Some(span.to) <= last.map(|it| it.time));
        let kept = self.span.unwrap_or(changed);
        self.span = first.zip(last).map(|(first, last)| Span {
            from: if has_start { first.time } else { kept.from },
            to: if has_end { last.time } else { kept.to },
        });
        if has_start {
            self.took_over = holes::have_moved(timeline.events(), habits, |tick| tick.joined);
        }
        if has_end {
            let tail = &all[all.iter().rposition(|tick| tick.lines > 0).unwrap_or(0)..];
            let missed = tail.iter().skip(1).map(|tick| u32::from(tick.missed)).sum::<u32>();
            self.handed_over = missed < holes::MISSED_IN_A_HOLE
                && holes::have_moved(timeline.events().rev(), habits, |tick| tick.left);
            let alive = tail.iter().filter(|tick| tick.is_alive).map(|tick| tick.time);
            self.heard = alive.reduce(|heard, next| if next - heard <= silence { next } else { heard });
            self.rate = holes::rate(timeline.events().rev(), silence, 0.0);
        }
        let region = Span::between(from, to);
        let first = self.span.map_or(changed.from, |span| span.from);
        let mut holes = timeline.holes(region, Yardstick { silence, habits, first });
        let settled = holes.iter().filter(|hole| !matches!(hole.cause, Cause::Lull { .. } | Cause::Pause(_)));
        let thin = thin_stretches(all, &settled.map(|hole| hole.span).collect());
        holes.extend(thin.iter().filter_map(|span| span.within(region)).map(|span| Hole { span, cause: Cause::Loss }));
        holes::set_apart(&mut holes);
        (region, holes)
    }

    /// How long it may well have been logging before its first event.
    pub(super) fn lead(&self) -> Time {
        self.longest_pause().min(self.habits.interval.max(GRACE))
    }

    fn longest_pause(&self) -> Time {
        self.rate.map_or(Span::ALL.to, |rate| (MISSING_LINES / rate) as Time)
    }

    /// Up to when it vouches for the time after its last event, given the `newest` line of any source.
    pub fn vouches_until(&self, newest: Time, silence: Time, now: Time) -> Option<Time> {
        let last = self.span?.to;
        let allowed = self.longest_pause();
        // While it or others log on, it has not fallen silent until its pause is too long.
        let is_silent = newest - last > allowed || newest - self.heard.unwrap_or(last).max(last) > silence;
        let until = if is_silent { last } else { (newest.max(last) + GRACE - 1).min(last + allowed) };
        Some(if now - last <= IN_FLIGHT { until.max(last + IN_FLIGHT) } else { until })
    }

    /// Those of its `stored` silences that are no holes by themselves, each with the lines a second that it lacks.
    pub(super) fn lulls(&self, stored: &[Hole]) -> Vec<(Span, f64)> {
        let lull = |&Hole { span, cause }: &Hole| {
            let lines = match cause {
                Cause::Pause(excuse) | Cause::Lull { excuse: Some(excuse), .. } if self.has_proved(excuse) => {
                    excuse.changes
                }
                Cause::Lull { lines, .. } => lines,
                _ => return None,
            };
            Some((span, f64::from(lines) / (span.to - span.from + 1) as f64))
        };
        stored.iter().filter_map(lull).collect()
    }

    fn has_proved(&self, excuse: Excuse) -> bool {
        self.span.is_some_and(|span| span.to >= excuse.until)
    }

    /// Its `stored` holes that still count, and then the one that it is in since it vouched `until` then.
    pub fn all_holes(&self, stored: &[Hole], until: Option<Time>) -> Vec<Hole> {
        let last = self.span.map(|span| span.to);
        let counts = |hole: &&Hole| match hole.cause {
            Cause::Pause(excuse) => !self.has_proved(excuse),
            cause => !matches!(cause, Cause::Lull { .. }),
        };
        let mut holes: Vec<Hole> = stored.iter().filter(counts).copied().collect();
        if let Some((last, until)) = last.zip(until) {
            let away = if self.handed_over { until.max(last + self.habits.interval) + 1 } else { Span::ALL.to + 1 };
            holes.push(Hole { span: Span { from: until + 1, to: away - 1 }, cause: Cause::Silence });
            holes.push(Hole { span: Span { from: away, ..Span::ALL }, cause: Cause::Away });
        }
        holes.retain(|hole| hole.span.from <= hole.span.to);
        let excused = |hole: Hole| match hole.cause {
            Cause::Silence | Cause::Pause(_) if !self.retired.spans().is_empty() => {
                let left = self.retired.holes(hole.span).into_iter().map(|span| Hole { span, ..hole });
                left.chain([Hole { cause: Cause::Away, ..hole }]).collect()
            }
            _ => vec![hole],
        };
        let wrong = self.wrong_clock.spans().iter().map(|&span| Hole { span, cause: Cause::Clock });
        holes.into_iter().flat_map(excused).chain(wrong).collect()
    }
}
