//! The turns of a window's commit: each folds the lines of some addresses into their keys.

use super::counting::Cells;
use super::draft::Draft;
use super::grants::Part;
use super::group::Group;
use super::window::Window;
use super::{Checkpoint, Committed, Totals};
use crate::store::{Depth, Loaded, Turn};
use anyhow::Result;
use std::cell::{Cell, RefCell};
use std::net::IpAddr;
use std::rc::Rc;

pub(super) struct Job<'a> {
    window: &'a Window,
    cells: Cells,
    by_time: bool,
    checkpoint: Option<&'a Checkpoint<'a>>,
    /// Where tips were too little for the last turn, they will be for the next.
    depth: Cell<Depth>,
    /// The group that was unpacked last, and its number. It may take several turns.
    unpacked: RefCell<Option<(usize, Rc<Group<'a>>)>>,
}

pub(super) enum Turned {
    /// With the tick and text of each explanation.
    Made(Totals, Vec<(u32, String)>),
    /// The daemon's position is not the expected one, so nothing was written.
    Stopped(Committed),
}

impl<'a> Job<'a> {
    pub fn new(window: &'a Window, by_time: bool, checkpoint: Option<&'a Checkpoint<'a>>) -> Self {
        let (cells, by_time) = (Cells::new(window), by_time && !window.is_in_time_order());
        Job { window, cells, by_time, checkpoint, depth: Depth::Tip.into(), unpacked: None.into() }
    }

    pub fn addresses_of(&self, part: &Part) -> (Vec<IpAddr>, Depth) {
        (self.window.grants.addresses(part.group)[part.places.clone()].to_vec(), self.depth.get())
    }

    pub async fn last_work(&self, part: &Part, turn: &mut Turn<'_>) -> Result<Turned> {
        if let Some(checkpoint) = self.checkpoint {
            turn.prefetch_position(checkpoint.key, checkpoint.guard);
        }
        turn.prefetch_covered();
        let (addresses, depth) = self.addresses_of(part);
        let loaded = turn.load(&addresses, depth).await?;
        self.work(part, loaded, true, turn).await
    }

    pub async fn work(&self, part: &Part, loaded: Vec<Loaded>, is_last: bool, turn: &mut Turn<'_>) -> Result<Turned> {
        let addresses = self.window.grants.addresses(part.group);
        if let Some(checkpoint) = self.checkpoint {
            match turn.position(checkpoint.key, checkpoint.guard).await? {
                stored if stored == checkpoint.expected => {}
                // The reply to the last turn can be lost after it was made.
                stored if stored == checkpoint.next => return Ok(Turned::Stopped(Committed::Yes)),
                _ => return Ok(Turned::Stopped(Committed::PositionMoved)),
            }
        }
        let group = self.group(part.group);
        let mut draft = Draft::new(&self.window.options, &group, &self.cells);
        let lacking = draft.fold(part.places.clone().zip(loaded), turn)?;
        self.depth.set(if draft.deep * 2 > part.places.len() { Depth::Whole } else { Depth::Tip });
        let wanted: Vec<IpAddr> = lacking.iter().map(|&place| addresses[place]).collect();
        draft.fold(lacking.into_iter().zip(turn.load(&wanted, Depth::Whole).await?), turn)?;
        turn.tally(&self.cells.tally(&draft.counts, self.window, is_last));
        if is_last {
            self.close(turn).await?;
        }
        Ok(Turned::Made(draft.totals, draft.explanations))
    }

    fn group(&self, number: usize) -> Rc<Group<'a>> {
        let last = self.unpacked.take().filter(|last| last.0 == number);
        let group = last.map_or_else(|| Rc::new(self.window.group(number, self.by_time)), |last| last.1);
        self.unpacked.replace(Some((number, group.clone())));
        group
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
