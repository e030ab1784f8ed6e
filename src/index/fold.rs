//! Folding one address's lines into its ledger, and noting what each of them did.

use super::Options;
use super::events::{self, Event, Feed, Kind};
use super::explain;
use super::group::{Group, LineId};
use crate::lease::{Added, Lease, Ledger, Line, NeedsHistory, Step};
use crate::store::Stored;
use crate::time::Time;
use std::ops::Range;

/// What a line counts as.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(super) struct Outcome {
    pub is_new: bool,
    pub started: bool,
    pub renewed: bool,
    pub released: bool,
    pub handover: bool,
    pub conflict: bool,
    /// It was the last word on a lease: a release, or the start of the next one.
    pub ended: bool,
}

#[derive(Default)]
pub(super) struct Folded {
    /// What each of the lines at these places counts as.
    pub outcomes: Vec<(Range<usize>, Outcome)>,
    pub events: Vec<Event>,
    /// Tick and text.
    pub explanations: Vec<(u32, String)>,
    /// The time of the last late line.
    last_late: Time,
}

pub(super) fn fold(
    options: &Options,
    group: &Group,
    lines: &[LineId],
    stored: &mut Stored,
) -> Result<Folded, NeedsHistory> {
    let (address, ledger) = (stored.address, &mut stored.ledger);
    let mut folded = Folded::default();
    // The outcomes, by their place, that wait for the ledger to settle.
    let mut late = Vec::new();
    let tells_each_line = options.explain || options.feed == Feed::WithRenewals;
    let (mut place, mut renewals_end) = (0, 0);
    while let Some(&id) = lines.get(place) {
        let line = group.line(id);
        if ledger.must_settle_before(line.time) {
            folded.settle(options.feed, group, lines, &mut late, ledger);
        }
        let fetched = options.explain.then(|| ledger.leases().last().cloned());
        let added = ledger.add(&line)?;
        if let Some(fetched) = fetched {
            folded.explanations.push((id.tick, explain::line(address, &line, fetched.as_ref(), added)));
        }
        if matches!(added, Added::Late { .. } | Added::LateLonger) {
            late.push(folded.outcomes.len());
            folded.last_late = line.time;
        } else if options.feed != Feed::Off {
            folded.note_events(added, &line, ledger.leases(), options.feed);
        }
        folded.outcomes.push((place..place + 1, outcome(added, &line, ledger.leases())));
        if place >= renewals_end && !tells_each_line {
            renewals_end = place + group.renewals(&lines[place..]);
        }
        place += 1;
        // The last one goes by itself, as it may be the end of a known run, or the start of one.
        if place + 1 < renewals_end
            && let until = group.line(lines[renewals_end - 2]).time
            && let Some(is_new) = ledger.renew(&line, until)
        {
            if is_new && !late.is_empty() {
                folded.last_late = until;
            }
            folded.outcomes.push((place..renewals_end - 1, Outcome { is_new, renewed: is_new, ..Outcome::default() }));
            place = renewals_end - 1;
        }
    }
    folded.settle(options.feed, group, lines, &mut late, ledger);
    Ok(folded)
}

#[inline]
fn outcome(added: Added, line: &Line, leases: &[Lease]) -> Outcome {
    let new = Outcome { is_new: true, ..Outcome::default() };
    match added {
        Added::Known | Added::LateLonger => Outcome::default(),
        Added::InOrder(Step::Update { .. }) if line.duration > 0 => Outcome { renewed: true, ..new },
        Added::InOrder(Step::Update { .. }) => Outcome { released: true, ended: true, ..new },
        Added::InOrder(Step::Insert { cut }) | Added::Longer(Step::Insert { cut }) => {
            let was_released = |lease: &Lease| !cut && lease.last_seen == Some(lease.stop);
            let ended = matches!(leases, [.., before, _] if !was_released(before));
            Outcome { is_new: matches!(added, Added::InOrder(_)), started: true, handover: cut, ended, ..new }
        }
        Added::InOrder(Step::Ignore) => new,
        Added::Longer(_) => Outcome::default(),
        Added::Late { conflict } => Outcome { conflict, ..new },
    }
}

impl Folded {
    fn note_events(&mut self, added: Added, line: &Line, leases: &[Lease], feed: Feed) {
        let mut note = |kind, lease: &Lease| self.events.push(Event { kind, time: line.time, lease: lease.clone() });
        let (Added::InOrder(step) | Added::Longer(step), [earlier @ .., latest]) = (added, leases) else { return };
        match step {
            Step::Insert { cut } => {
                if let Some(before) = earlier.last().filter(|_| cut) {
                    note(Kind::Replaced, before);
                }
                note(Kind::Started, latest);
            }
            Step::Update { early: true } => note(Kind::Released, latest),
            // It may take back a release of the same second, which consumers have acted on.
            Step::Update { .. } if matches!(added, Added::Longer(_)) => note(Kind::Corrected, latest),
            Step::Update { .. } if feed == Feed::WithRenewals && line.duration > 0 => note(Kind::Renewed, latest),
            Step::Update { .. } | Step::Ignore => {}
        }
    }

    /// Settles the ledger, and works out from its leases what the `late` lines did.
    fn settle(&mut self, feed: Feed, group: &Group, lines: &[LineId], late: &mut Vec<usize>, ledger: &mut Ledger) {
        let Some(before) = ledger.settle() else { return };
        let leases = ledger.leases();
        if feed != Feed::Off {
            self.events.extend(events::changes(&before, leases, self.last_late));
        }
        for place in late.drain(..) {
            let (places, outcome) = &mut self.outcomes[place];
            let line = group.line(lines[places.start]);
            let from = leases.partition_point(|lease| lease.stop < line.time);
            let mut around = (from..leases.len()).take_while(|&index| leases[index].start <= line.time);
            let own = around.find(|&index| line.holder.matches(&leases[index].holder));
            let Some(own) = own.filter(|_| outcome.is_new) else { continue };
            if line.duration == 0 {
                (outcome.released, outcome.ended) = (true, true);
            } else if leases[own].start == line.time {
                outcome.started = true;
                outcome.handover =
                    own > 0 && leases[own - 1].stop == line.time && leases[own - 1].last_seen != Some(line.time);
                outcome.ended = own > 0;
            } else {
                outcome.renewed = true;
            }
        }
    }
}
