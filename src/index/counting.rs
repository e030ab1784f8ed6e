//! Adding up a window's counts in memory, as coarsely as the kept samples allow.

use super::fold::Outcome;
use super::window::Window;
use crate::store::{CounterSettings, Counts, Tally};
use crate::time::Time;
use hashbrown::HashMap;

/// A cell is a host and a stretch of time that no kept sample divides.
pub(super) struct Cells {
    newest: Option<Time>,
    /// Cell 0 takes what no sample keeps.
    pub of_tick: Vec<u32>,
    /// Host and start.
    places: Vec<(u32, Time)>,
}

/// The counts of one turn, by cell.
pub(super) struct CellCounts(Vec<Counts>);

impl Cells {
    pub fn new(window: &Window) -> Self {
        let newest = window.newest();
        let reference = CounterSettings::reference(newest);
        let mut places = vec![(0, 0)];
        let mut cells = HashMap::new();
        let mut cell = |place| {
            *cells.entry(place).or_insert_with(|| {
                places.push(place);
                places.len() as u32 - 1
            })
        };
        let of_tick = window.ticks.iter().map(|tick| {
            let (_, host) = window.origins[tick.origin as usize];
            window.options.counters.coarsen(tick.time, reference).map_or(0, |start| cell((host, start)))
        });
        Cells { newest, of_tick: of_tick.collect(), places }
    }

    pub fn counts(&self) -> CellCounts {
        CellCounts(vec![Counts::default(); self.places.len()])
    }

    /// With the window's rejections if `with_rejected`.
    pub fn tally(&self, counts: &CellCounts, window: &Window, with_rejected: bool) -> Tally {
        let used = self.places.iter().zip(&counts.0).skip(1).filter(|(_, counts)| **counts != Counts::default());
        let mut used: Vec<_> = used.collect();
        used.sort_by_key(|((host, _), _)| *host);
        let of_host = |cells: &[(&(u32, Time), &Counts)]| {
            let name = window.hosts[cells[0].0.0 as usize].name.clone();
            (name, cells.iter().map(|&(&(_, start), &counts)| (start, counts)).collect())
        };
        let mut tally =
            Tally { newest: self.newest, hosts: used.chunk_by(|a, b| a.0.0 == b.0.0).map(of_host).collect() };
        if with_rejected && !window.rejected.is_empty() {
            let cells = window.rejected.iter().map(|&(time, count)| (time, [0, 0, 0, 0, 0, 0, count]));
            tally.hosts.push((String::new(), cells.collect()));
        }
        tally
    }
}

impl CellCounts {
    /// Counts a line in each of `cells`.
    #[inline]
    pub fn count(&mut self, cells: impl Iterator<Item = u32>, outcome: Outcome) {
        let Outcome { is_new, started, renewed, released, handover, conflict, .. } = outcome;
        let counts_as = [is_new, started, renewed, released, handover, conflict].map(u32::from);
        let mut add = |(cell, lines): (u32, u32)| {
            self.0[cell as usize].iter_mut().zip(counts_as).for_each(|(count, each)| *count += each * lines);
        };
        // Lines in a row mostly share a cell.
        let last = cells.fold((0, 0), |(last, lines), cell| {
            if cell == last {
                return (cell, lines + 1);
            }
            add((last, lines));
            (cell, 1)
        });
        add(last);
    }
}
