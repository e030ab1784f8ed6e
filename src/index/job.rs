//! One turn of a window's commit.
//!
//! So that Redis and the indexer do not wait for each other, a turn also fetches the group after
//! next, while the next one is being folded. Groups share no address, so that work holds for as
//! long as the commit counter shows that no other writer has come between.

use super::counting::Cells;
use super::draft::Draft;
use super::grants::Part;
use super::window::Window;
use super::{Checkpoint, Committed, Totals};
use crate::store::{Damage, Depth, Stored, Turn, Writer};
use anyhow::Result;
use std::net::IpAddr;

type Loaded = Vec<Result<Stored, Damage>>;

pub(super) struct Job<'a> {
    pub window: &'a Window,
    /// The addresses of each turn.
    pub groups: Vec<Part>,
    pub cells: Cells,
    pub by_time: bool,
    pub checkpoint: Option<&'a Checkpoint<'a>>,
}

/// What earlier turns did for a turn.
#[derive(Default)]
pub(super) struct Ahead<'a> {
    /// Its own group.
    pub drafted: Option<Draft<'a>>,
    /// The group after that.
    pub loaded: Option<Loaded>,
    /// Whether tips were too little for the last group, as they will then be for the next.
    pub is_deep: bool,
}

pub(super) enum Turned<'a> {
    /// `was_undisturbed` says that no other writer came between the last turn and this one.
    Made {
        totals: Totals,
        explained: Vec<(u32, String)>,
        was_undisturbed: bool,
        ahead: Box<Ahead<'a>>,
    },
    /// Another writer committed first.
    Overtaken,
    Stopped(Committed),
}

impl<'a> Job<'a> {
    pub async fn draft(&self, group: usize, loaded: Loaded) -> Draft<'a> {
        let mut draft =
            Draft::new(self.window, self.window.group(&self.groups[group], &self.cells, self.by_time), &self.cells);
        draft.fold(loaded.into_iter().enumerate()).await;
        draft
    }

    fn addresses(&self, group: usize) -> &'a [IpAddr] {
        self.groups.get(group).map_or(&[], |part| self.window.grants.addresses(part))
    }

    pub async fn take_turn(&self, writer: &mut Writer, group: usize, ahead: Ahead<'a>) -> Result<Turned<'a>> {
        let (window, left) = (self.window, self.groups.len() - group - 1);
        let (addresses, depth) = (self.addresses(group), if ahead.is_deep { Depth::Whole } else { Depth::Tip });
        let works_ahead = self.groups.len() > 2 && !writer.is_dry_run();
        let mut turn = writer.turn();
        if let Some(checkpoint) = self.checkpoint {
            turn.prefetch_position(checkpoint.key, checkpoint.guard);
        }
        if left == 0 {
            turn.prefetch_covered();
        }
        let (mut loaded, mut was_undisturbed) = (None, false);
        if works_ahead {
            turn.prefetch_commits();
            if let Some(draft) = &ahead.drafted {
                turn.prefetch_for(&draft.changes);
            }
            loaded = Some(turn.load(self.addresses(group + 2), depth).await?).filter(|_| left >= 2);
            was_undisturbed = turn.is_undisturbed().await?;
        }
        let mut draft = match ahead.drafted.filter(|_| was_undisturbed) {
            Some(draft) => draft,
            None => self.draft(group, turn.load(addresses, depth).await?).await,
        };
        let lacking = std::mem::take(&mut draft.lacking);
        let wanted: Vec<IpAddr> = lacking.iter().map(|&place| addresses[place]).collect();
        draft.fold(lacking.into_iter().zip(turn.load(&wanted, Depth::Whole).await?)).await;

        if let Some(checkpoint) = self.checkpoint {
            let stored = turn.position(checkpoint.key, checkpoint.guard).await?;
            if stored != checkpoint.expected {
                turn.commit().await?;
                // The reply to the last turn can be lost after it was made.
                return Ok(Turned::Stopped(if stored == checkpoint.next {
                    Committed::Yes
                } else {
                    Committed::PositionMoved
                }));
            }
        }
        turn.apply(draft.changes).await?;
        draft.damage.into_iter().for_each(|damage| turn.report(damage));
        draft.events.iter().try_for_each(|(address, event)| event.publish(*address, &mut turn))?;
        turn.tally(&self.cells.tally(&draft.counts, window, left == 0));
        if left == 0 {
            self.close(&mut turn).await?;
        } else {
            turn.will_be_followed();
        }
        if !turn.commit().await? {
            return Ok(Turned::Overtaken);
        }
        let ahead = Box::new(Ahead { drafted: None, loaded, is_deep: draft.deep * 2 > addresses.len() });
        Ok(Turned::Made { totals: draft.totals, explained: draft.explanations, was_undisturbed, ahead })
    }

    /// Coverage and positions go last, so that they are never ahead of the leases.
    async fn close(&self, turn: &mut Turn<'_>) -> Result<()> {
        let covered = turn.covered().await?;
        let heard = self.window.hosts.iter().filter(|host| host.covered.end().is_some());
        let heard = heard.map(|host| (&*host.name, &host.covered, &host.gaps[..], host.tick.is_some()));
        turn.cover(&covered, heard, self.window.options.silence);
        if let Some(checkpoint) = self.checkpoint {
            for (field, value) in checkpoint.positions {
                turn.set_position(checkpoint.key, field, value);
            }
            turn.set_position(checkpoint.key, checkpoint.guard, checkpoint.next);
        }
        Ok(())
    }
}
