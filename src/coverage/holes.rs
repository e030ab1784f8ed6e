//! From a source's timeline to its holes.

use super::habits::Habits;
use super::tick::{Mark, Tick};
use super::timeline::{Timeline, within};
use crate::time::{Span, Time};
use serde::{Deserialize, Serialize};

/// A silence is a hole if the source would have logged so many lines in it. By chance, that is one silence in 10¹¹.
pub(super) const MISSING_LINES: f64 = 25.0;
/// A shorter one is kept as a lull from so many on. An outage of several servers takes few lines from each.
const MISSING_IN_A_LULL: f64 = 12.0;
/// What is left of a known loss is a hole from so many on.
const MISSING_OF_LOSS: f64 = 5.0;
/// A source's rate is taken from so many lines on either side, and is unknown with fewer than the second number.
pub(super) const NEIGHBOURS: u32 = 200;
const FEWEST_NEIGHBOURS: u32 = 10;
/// A silence in which so many renewals were missed is a hole at any rate. One with fewer than the second number may
/// be a mere pause.
pub(super) const MISSED_IN_A_HOLE: u32 = 10;
const MISSED_IN_A_PAUSE: u32 = 3;
/// The share of a source's last lines that another must have carried on from, for its clients to count as moved.
/// Where two servers answer at random, half seem to move while the first is only unheard.
const MOVED: f64 = 0.7;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Cause {
    /// The source was silent because it did not serve. Nothing is missing, but it vouches for nothing either.
    Away,
    /// The source would have logged so many `lines` in it: too few for a hole, unless others of the pool were silent
    /// too.
    Lull {
        lines: u8,
        excuse: Option<Excuse>,
    },
    /// A silence that is a hole only for as long as its excuse is open.
    Pause(Excuse),
    /// No log of that time has been read.
    NoLogs,
    Silence,
    Loss,
    Retention,
    /// The source's stamps lay a zone's distance from the clock.
    Clock,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Hole {
    pub span: Span,
    pub cause: Cause,
}

/// No renewal has been missed in a silence so far.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Excuse {
    /// Once the source has logged until then, whoever missed one has come back.
    pub until: Time,
    /// How many other lines it would have logged, of which renewals say nothing.
    pub changes: u8,
}

/// What judging a silence needs beside the timeline.
#[derive(Clone, Copy)]
pub(super) struct Yardstick {
    /// A longer time without any line of its host is a hole.
    pub silence: Time,
    pub habits: Habits,
    /// The source's first event.
    pub first: Time,
}

impl Timeline {
    /// The holes within `region` that lie between its events or are marked, in order and apart.
    pub(super) fn holes(&self, region: Span, yardstick: Yardstick) -> Vec<Hole> {
        let events: Vec<Tick> = self.events().copied().collect();
        let (mut holes, mut before, mut is_losing) = (Vec::new(), None, false);
        let mut index = events.partition_point(|tick| tick.time < region.from);
        let ticks = within(&self.0, region);
        for (at, tick) in ticks.iter().enumerate() {
            if tick.lines > 0 {
                if let Some(before) = before.replace(at).filter(|&before| ticks[before].time + 1 < tick.time) {
                    judge(&ticks[before..=at], events.split_at(index), yardstick, &mut holes);
                }
                index += 1;
            }
            if matches!(tick.mark, Some(Mark::Partial | Mark::Lost(_))) {
                // Up to the next whole second with lines, all is one loss.
                let last = holes.iter().rfind(|hole| hole.cause == Cause::Loss).filter(|_| is_losing);
                let from = last.map_or(tick.time, |last| last.span.to.min(tick.time));
                holes.push(Hole { span: Span { from, ..tick.span() }, cause: Cause::Loss });
                is_losing = true;
            } else {
                is_losing &= tick.lines == 0;
            }
        }
        set_apart(&mut holes);
        holes
    }
}

/// Sorts holes, and joins those that overlap.
pub(super) fn set_apart(holes: &mut Vec<Hole>) {
    holes.sort_by_key(|hole| hole.span);
    holes.dedup_by(|next, kept| {
        let overlaps = next.span.from <= kept.span.to;
        if overlaps {
            *kept = Hole { span: kept.span.joined(next.span), cause: kept.cause.max(next.cause) };
        }
        overlaps
    });
}

/// Adds the holes of one silence. `ticks` run from the event before it to the event after it, and `events` are
/// split there.
#[inline]
fn judge(ticks: &[Tick], (earlier, later): (&[Tick], &[Tick]), yardstick: Yardstick, holes: &mut Vec<Hole>) {
    let Yardstick { silence, habits, first } = yardstick;
    let span = Span { from: ticks[0].time + 1, to: ticks[ticks.len() - 1].time - 1 };
    let inside = &ticks[1..ticks.len() - 1];
    // The lines that it would have logged in so many seconds at the slower side's rate, if they are `fewest` or more.
    let expected = |length: Time, fewest: f64| {
        let least = fewest / length as f64;
        let before = rate(earlier.iter().rev(), length + 1, least);
        let after = before.is_none_or(|rate| rate >= least).then(|| rate(later.iter(), length + 1, least));
        let slower = before.into_iter().chain(after.flatten()).reduce(f64::min);
        slower.filter(|&rate| rate >= least).map(|rate| rate * length as f64)
    };
    if inside.iter().any(|tick| matches!(tick.mark, Some(Mark::Vouched(_)))) {
        return;
    }
    for rest in inside.iter().filter(|tick| matches!(tick.mark, Some(Mark::Remainder(_)))).map(Tick::span) {
        if expected(rest.to - rest.from + 1, MISSING_OF_LOSS).is_some() {
            holes.push(Hole { span: rest, cause: Cause::Loss });
        }
    }
    let length = span.to - span.from + 1;
    let alive = || ticks.iter().filter(|tick| tick.is_alive).map(|tick| tick.time);
    let is_unheard = length >= silence && alive().zip(alive().skip(1)).any(|(a, b)| b - a > silence);
    let missed: u32 = inside.iter().map(|tick| u32::from(tick.missed)).sum();
    let is_plain = is_unheard || missed >= MISSED_IN_A_HOLE;
    let Some(lines) = is_plain.then_some(f64::MAX).or_else(|| expected(length, MISSING_IN_A_LULL)) else { return };
    // In the first interval of a log, nothing says whose renewals were due.
    let can_tell = habits.would_show_missed(length) && span.from >= first + habits.interval;
    let changes = habits.changes_in(length);
    let is_excused = can_tell && !is_unheard && missed < MISSED_IN_A_PAUSE && changes < MISSING_LINES;
    let excuse = is_excused
        .then(|| Excuse { until: span.to + habits.interval * 5 / 4, changes: changes.min(lines).round() as u8 });
    if lines < MISSING_LINES {
        return holes.push(Hole { span, cause: Cause::Lull { lines: lines.round() as u8, excuse } });
    }
    let moved = Span { from: span.from + habits.interval, ..span };
    if moved.from <= moved.to && missed < MISSED_IN_A_HOLE && have_moved(earlier.iter().rev(), habits, |it| it.left) {
        holes.push(Hole { span: Span { to: moved.from - 1, ..span }, cause: Cause::Silence });
        holes.push(Hole { span: moved, cause: Cause::Away });
    } else {
        holes.push(Hole { span, cause: excuse.map_or(Cause::Silence, Cause::Pause) });
    }
}

/// Lines a second among the `events` that lead away from a silence. A pause among them counts as no more than
/// `longest`, or one hole would hide the next. It gives up early, with 0, once the rate cannot reach `least`.
#[inline]
pub(super) fn rate<'a>(mut events: impl Iterator<Item = &'a Tick>, longest: Time, least: f64) -> Option<f64> {
    let first = events.next()?;
    let (mut lines, mut seconds, mut last) = (first.lines - 1, 1, first.time);
    for tick in events {
        if lines >= NEIGHBOURS {
            break;
        }
        seconds += (tick.time - last).abs().min(longest);
        (lines, last) = (lines.saturating_add(tick.lines), tick.time);
        if f64::from(lines.max(NEIGHBOURS)) < least * seconds as f64 {
            return Some(0.0);
        }
    }
    (lines >= FEWEST_NEIGHBOURS).then(|| f64::from(lines) / seconds as f64)
}

/// Whether most of the lines of one interval, among the `events` that lead away from a silence, are `moved` ones.
pub(super) fn have_moved<'a>(events: impl Iterator<Item = &'a Tick>, habits: Habits, moved: fn(&Tick) -> u16) -> bool {
    let (mut edge, mut lines, mut count) = (None, 0u32, 0);
    for tick in events {
        if lines >= NEIGHBOURS || (tick.time - *edge.get_or_insert(tick.time)).abs() >= habits.interval {
            break;
        }
        (lines, count) = (lines.saturating_add(tick.lines), count + u32::from(moved(tick)));
    }
    count > 0 && f64::from(count) >= MOVED * f64::from(lines)
}
