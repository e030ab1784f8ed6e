//! Adding up a window's counts in memory, as coarsely as the kept samples allow.

use super::fold::Outcome;
use super::window::{LineId, Window};
use crate::store::{CounterSettings, Counts, Tally};
use crate::time::Time;
use hashbrown::HashMap;

/// The counts of one turn. A cell is a host and a stretch of time that no kept sample divides.
pub(super) struct Cells {
    newest: Option<Time>,
    /// For each tick. Cell 0 takes what no sample keeps.
    of_tick: Vec<u32>,
    /// Host and start.
    places: Vec<(u32, Time)>,
    counts: Vec<Counts>,
    /// The cells whose counts are not 0.
    used: Vec<u32>,
}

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
        let coarsen = |time| window.options.counters.coarsen(time, reference);
        let of_tick = window.ticks.iter().map(|tick| coarsen(tick.time).map_or(0, |start| cell((tick.host, start))));
        let of_tick = of_tick.collect();
        Cells { newest, of_tick, counts: vec![Counts::default(); places.len()], places, used: Vec::new() }
    }

    #[inline]
    pub fn count(&mut self, line: LineId, outcome: Outcome) {
        if !outcome.is_new && !outcome.started {
            return;
        }
        let cell = self.of_tick[line.tick as usize];
        let counts = &mut self.counts[cell as usize];
        if counts[0] == 0 && counts[1] == 0 {
            self.used.push(cell);
        }
        let Outcome { is_new, started, renewed, released, handover, conflict, .. } = outcome;
        for (count, counts_as) in counts.iter_mut().zip([is_new, started, renewed, released, handover, conflict]) {
            *count += u32::from(counts_as);
        }
    }

    /// Takes what has been counted, and the window's rejections if `with_rejected`.
    pub fn take(&mut self, window: &Window, with_rejected: bool) -> Tally {
        let mut tally = Tally { newest: self.newest, hosts: Vec::new() };
        self.used.sort_unstable_by_key(|&cell| self.places[cell as usize].0);
        for cell in self.used.drain(..) {
            let ((host, start), counts) = (self.places[cell as usize], std::mem::take(&mut self.counts[cell as usize]));
            let name = &window.hosts[host as usize].name;
            match tally.hosts.last_mut() {
                _ if cell == 0 => {}
                Some((last, cells)) if last == name => cells.push((start, counts)),
                _ => tally.hosts.push((name.clone(), vec![(start, counts)])),
            }
        }
        if with_rejected && !window.rejected.is_empty() {
            let cells = window.rejected.iter().map(|&(time, count)| (time, [0, 0, 0, 0, 0, 0, count]));
            tally.hosts.push((String::new(), cells.collect()));
        }
        tally
    }
}
