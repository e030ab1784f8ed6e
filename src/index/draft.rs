//! What a group's lines come to, worked out from its fetched addresses and ready to be committed.

use super::Totals;
use super::counting::{CellCounts, Cells};
use super::events::Event;
use super::fold::{Folded, fold};
use super::group::Group;
use super::window::Window;
use crate::lease::NeedsHistory;
use crate::store::{Changes, Damage, Stored};
use std::net::IpAddr;

/// How many addresses are folded before the connection gets to send and receive.
const BETWEEN_YIELDS: usize = 8;

pub(super) struct Draft<'a> {
    window: &'a Window,
    group: Group<'a>,
    pub changes: Changes,
    pub events: Vec<(IpAddr, Event)>,
    pub counts: CellCounts,
    pub totals: Totals,
    /// Tick and text.
    pub explanations: Vec<(u32, String)>,
    pub damage: Vec<Damage>,
    /// The addresses, by their place in the group, whose lines reach further back than was fetched.
    pub lacking: Vec<usize>,
    /// How many addresses had more than their tips fetched, or should have had.
    pub deep: usize,
}

impl<'a> Draft<'a> {
    pub fn new(window: &'a Window, group: Group<'a>, cells: &Cells) -> Self {
        let (changes, events, totals, explanations, damage, lacking) = Default::default();
        Draft { window, group, changes, events, counts: cells.counts(), totals, explanations, damage, lacking, deep: 0 }
    }

    /// Folds in the lines of the addresses at these places in the group.
    pub async fn fold(&mut self, loaded: impl Iterator<Item = (usize, Result<Stored, Damage>)>) {
        for (place, loaded) in loaded {
            if place % BETWEEN_YIELDS == BETWEEN_YIELDS - 1 {
                tokio::task::yield_now().await;
            }
            let lines = &self.group.lines[place];
            let mut stored = match loaded {
                Ok(stored) => stored,
                Err(damage) => {
                    self.totals.skipped += lines.len() as u64;
                    self.damage.push(damage);
                    continue;
                }
            };
            self.deep += usize::from(!stored.ledger.is_all_before(lines[0].time));
            match fold(&self.window.options, &self.group, lines, &mut stored) {
                Ok(Folded { outcomes, events, mut explanations }) => {
                    for (line, &outcome) in lines.iter().zip(&outcomes) {
                        self.counts.count(line.cell, outcome);
                        self.totals.count(outcome);
                    }
                    self.events.extend(events.into_iter().map(|event| (stored.address, event)));
                    self.explanations.append(&mut explanations);
                    self.changes.save(stored);
                }
                Err(NeedsHistory) => self.lacking.push(place),
            }
        }
    }
}
