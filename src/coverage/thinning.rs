//! Stretches in which a source logged on, but many of its clients' renewals did not come.

use super::holes::{MISSED_IN_A_HOLE, MISSING_LINES};
use super::spans::Coverage;
use super::tick::Tick;
use crate::time::{Span, Time};

/// A missed renewal outweighs so many lines. Some clients are always late, but not a quarter of them.
const WEIGHT: i64 = 3;
/// A stretch is thin once the missed renewals are this far ahead, and over once the lines have made up twice that.
const THIN: i64 = WEIGHT * MISSED_IN_A_HOLE as i64;

/// Those among `ticks`. What is missed within `holes` is explained by them.
pub(super) fn thin_stretches(ticks: &[Tick], holes: &Coverage) -> Vec<Span> {
    let (mut stretches, mut score, mut peak, mut first, mut last) = (Vec::new(), 0, 0, 0, 0);
    for (at, tick) in ticks.iter().enumerate() {
        let missed = if tick.missed > 0 && !holes.covers(Span::at(tick.time)) { tick.missed } else { 0 };
        first = if score == 0 { at } else { first };
        score += WEIGHT * i64::from(missed) - i64::from(tick.lines);
        if score > peak {
            (peak, last) = (score, at);
        }
        if score <= (peak - 2 * THIN).max(0) || at + 1 == ticks.len() {
            if peak >= THIN {
                let span = Span::between(margin(ticks[..=first].iter().rev()), margin(ticks[last..].iter()));
                stretches.extend(holes.holes(span));
            }
            (score, peak) = (0, 0);
        }
    }
    stretches
}

/// How far a stretch reaches into the `ticks` that lead away from it. Its first lost lines need not be renewals.
fn margin<'a>(ticks: impl Iterator<Item = &'a Tick>) -> Option<Time> {
    let mut lines = 0.0;
    let is_near = |tick: &&Tick| {
        let before = lines;
        lines += f64::from(tick.lines);
        before < MISSING_LINES
    };
    ticks.take_while(is_near).last().map(|tick| tick.time)
}
