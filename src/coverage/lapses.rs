//! Times in which a busy pool had no lines at all, as when one of a host's files is missing.

use super::holes::MISSING_LINES;
use super::pool::{Pool, PoolDay, SLOT};
use super::source::Source;
use crate::lease::{Shape, SourceId};
use crate::time::{DAY, Span, Time};

const SLOTS: Time = DAY / SLOT;

/// A slot in which a pool had lines, counted from 1970.
#[derive(Clone, Copy)]
struct Heard {
    slot: Time,
    source: SourceId,
    day: PoolDay,
}

impl Pool {
    /// The runs of empty slots that reach into `span`, and in which many clients must have renewed. Each comes with
    /// the source that served the pool then, and lies between that one's first and last lines.
    pub(super) fn lapses<'a>(
        &self,
        span: Span,
        source: impl Fn(SourceId) -> Option<&'a Source>,
    ) -> Vec<(SourceId, Span)> {
        let (mut slot, mut lapses) = (span.from.div_euclid(SLOT), Vec::new());
        // Blocks of ports are not renewed.
        let is_renewed = !self.shapes.iter().any(|shape| matches!(shape, Shape::Blocks(_)));
        while is_renewed && slot <= span.to.div_euclid(SLOT) {
            let after = self.heard_from(slot);
            if after.is_none_or(|after| after.slot > slot) {
                let lapse = lapse(self.heard_before(slot), after, &source);
                lapses.extend(lapse.filter(|(_, lapse)| lapse.overlaps(span)));
            }
            let Some(after) = after else { break };
            slot = after.slot + Time::from((after.day.slots >> after.slot.rem_euclid(SLOTS)).trailing_ones());
        }
        lapses
    }

    fn heard_from(&self, slot: Time) -> Option<Heard> {
        let first = self.sources.iter().filter_map(|(&source, days)| {
            days.range(slot.div_euclid(SLOTS)..).find_map(|(number, &day)| {
                let later = day.slots & (u128::MAX << (slot - number * SLOTS).max(0));
                (later != 0).then(|| Heard { slot: number * SLOTS + Time::from(later.trailing_zeros()), source, day })
            })
        });
        first.max_by_key(|it| (-it.slot, it.day.bits))
    }

    fn heard_before(&self, slot: Time) -> Option<Heard> {
        let last = self.sources.iter().filter_map(|(&source, days)| {
            days.range(..=slot.div_euclid(SLOTS)).rev().find_map(|(number, &day)| {
                let earlier = day.slots & !(u128::MAX << (slot - number * SLOTS).min(SLOTS));
                Some(Heard { slot: number * SLOTS + Time::from(earlier.checked_ilog2()?), source, day })
            })
        });
        last.max_by_key(|it| (it.slot, it.day.bits))
    }
}

fn lapse<'a>(
    before: Option<Heard>,
    after: Option<Heard>,
    source: impl Fn(SourceId) -> Option<&'a Source>,
) -> Option<(SourceId, Span)> {
    let Heard { source: id, day, .. } = before.or(after)?;
    let (source, (from, to)) =
        (source(id)?, (before.map(|it| (it.slot + 1) * SLOT), after.map(|it| it.slot * SLOT - 1)));
    let empty = Span::between(from, to).within(source.span?)?;
    let interval = source.habits.interval.max(Time::from(day.longest / 2));
    let clients = |Heard { day, .. }: Heard| {
        day.lines() as f64 * interval.max(SLOT) as f64 / interval.max(Time::from(day.slots.count_ones()) * SLOT) as f64
    };
    // Clients that renew in bursts leave a pool without lines for up to an interval.
    let is_long = interval > 0 && empty.to - empty.from > interval * 5 / 4;
    (is_long && before.into_iter().chain(after).any(|side| clients(side) >= MISSING_LINES)).then_some((id, empty))
}
