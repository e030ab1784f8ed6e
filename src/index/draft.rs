//! Folding a turn's addresses, and adding up what their lines did.

use super::counting::{CellCounts, Cells};
use super::fold::{Folded, fold};
use super::group::Group;
use super::slots::prefetch;
use super::{Options, Totals};
use crate::lease::NeedsHistory;
use crate::store::{Damage, Stored, Turn};
use anyhow::Result;

pub(super) struct Draft<'a> {
    options: &'a Options,
    group: &'a Group<'a>,
    cells: &'a Cells,
    pub counts: CellCounts,
    pub totals: Totals,
    /// Tick and text.
    pub explanations: Vec<(u32, String)>,
    /// How many addresses had more than their tips fetched, or should have had.
    pub deep: usize,
}

impl<'a> Draft<'a> {
    pub fn new(options: &'a Options, group: &'a Group<'a>, cells: &'a Cells) -> Self {
        let (totals, explanations) = Default::default();
        Draft { options, group, cells, counts: cells.counts(), totals, explanations, deep: 0 }
    }

    /// Saves the addresses at these places in the group, with their lines folded in. Returns the places
    /// of those whose lines reach further back than was fetched.
    pub fn fold(
        &mut self,
        loaded: impl Iterator<Item = (usize, Result<Stored, Damage>)>,
        turn: &mut Turn,
    ) -> Result<Vec<usize>> {
        let mut lacking = Vec::new();
        for (place, loaded) in loaded {
            // The ticks of an address's lines lie far apart.
            for line in self.group.lines.get(place + 1).into_iter().flatten() {
                prefetch(self.group.ticks, line.tick as usize);
                prefetch(&self.cells.of_tick, line.tick as usize);
            }
            let lines = &self.group.lines[place];
            let Ok(mut stored) = loaded.map_err(|damage| turn.report(damage)) else {
                self.totals.skipped += lines.len() as u64;
                continue;
            };
            self.deep += usize::from(!stored.ledger.is_all_before(self.group.line(lines[0]).time));
            match fold(self.options, self.group, lines, &mut stored) {
                Ok(Folded { outcomes, events, mut explanations, .. }) => {
                    for (places, outcome) in outcomes {
                        self.totals.count(outcome, places.len() as u64);
                        self.counts
                            .count(lines[places].iter().map(|line| self.cells.of_tick[line.tick as usize]), outcome);
                    }
                    events.iter().try_for_each(|event| event.publish(stored.address, turn))?;
                    self.explanations.append(&mut explanations);
                    turn.save(stored);
                }
                Err(NeedsHistory) => lacking.push(place),
            }
        }
        Ok(lacking)
    }
}
