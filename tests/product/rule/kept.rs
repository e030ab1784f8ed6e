//! One address kept as the store keeps it: only the tip is loaded, unless a line needs the history.

use crate::support::model::{self, Line};
use fastrand::Rng;
use leasedex::lease::{self, Added, Heard, Holder, Lease, Ledger, NeedsHistory, Origin, Run};

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Row {
    pub holder: String,
    pub start: i64,
    pub stop: i64,
    pub last_seen: Option<i64>,
}

impl Row {
    /// Whether `line` names no other holder.
    pub fn is_of(&self, line: &Line) -> bool {
        self.holder.split(' ').zip(&line.holder).all(|(ours, theirs)| theirs == "-" || ours == theirs)
    }
}

pub fn holder(line: &Line) -> Holder {
    Holder::from_stored(line.holder.each_ref().map(String::as_str))
}

pub fn rows(leases: &[Lease]) -> Vec<Row> {
    let row = |&Lease { ref holder, start, stop, last_seen }| Row {
        holder: holder.fields().join(" "),
        start,
        stop,
        last_seen,
    };
    leases.iter().map(row).collect()
}

/// What the model makes of `lines`.
pub fn want(lines: &[Line]) -> Vec<Row> {
    let row = |model::Lease { holder, start, stop, last_seen, .. }| Row {
        holder: holder.join(" "),
        start,
        stop,
        last_seen: Some(last_seen),
    };
    model::leases(lines).into_iter().map(row).collect()
}

#[derive(Default)]
pub struct Kept {
    pub runs: Vec<Run>,
    pub leases: Vec<Lease>,
    pub whole_loads: usize,
}

impl Kept {
    pub fn rows(&self) -> Vec<Row> {
        rows(&self.leases)
    }

    /// Takes one file, in windows of random size, with its host falling silent now and then.
    pub fn replay(&mut self, rng: &mut Rng, file: &[Line]) -> Vec<Added> {
        self.read(rng, file, 40)
    }

    pub fn replay_without_silence(&mut self, rng: &mut Rng, file: &[Line]) -> Vec<Added> {
        self.read(rng, file, 0)
    }

    pub fn change(&mut self, change: impl FnOnce(&mut Ledger)) {
        let mut ledger = Ledger::whole(self.runs.clone(), self.leases.clone());
        change(&mut ledger);
        (self.leases, self.runs) = (ledger.leases().to_vec(), ledger.take_runs());
    }

    pub fn adopt(&mut self, leases: &[Lease]) {
        self.change(|ledger| {
            ledger.adopt(leases);
            ledger.rederive();
        });
    }

    fn read(&mut self, rng: &mut Rng, file: &[Line], silences: u8) -> Vec<Added> {
        let holders: Vec<Holder> = file.iter().map(holder).collect();
        let since = file.first().map_or(0, |line| line.time);
        let mut origin = Origin { read_since: since, heard_since: since, ..Origin::default() };
        let (mut lines, heard) = (Vec::new(), &Heard::default());
        for (line, holder) in file.iter().zip(&holders) {
            if rng.u8(..) < silences {
                origin.heard_since = line.time;
            }
            lines.push(lease::Line { holder, duration: line.duration as u32, time: line.time, origin, heard });
        }
        lines.chunks(rng.usize(1..=8)).flat_map(|window| self.commit(window)).collect()
    }

    fn commit(&mut self, window: &[lease::Line]) -> Vec<Added> {
        let (sealed, tip) = self.runs.split_at(Ledger::tip_start(&self.runs));
        let (history, latest) = self.leases.split_at(self.leases.len().saturating_sub(1));
        let mut tip = Ledger::tip(tip.to_vec(), latest.first().cloned());
        let from_tip = fold(&mut tip, window)
            .map(|added| (added, [history, tip.leases()].concat(), [sealed, tip.runs()].concat()));
        let mut added = Vec::new();
        self.change(|ledger| added = fold(ledger, window).expect("a whole ledger has its history"));
        match from_tip {
            Ok(from_tip) => {
                assert_eq!(from_tip, (added.clone(), self.leases.clone(), self.runs.clone()), "tip against whole")
            }
            Err(NeedsHistory) => self.whole_loads += 1,
        }
        added
    }
}

fn fold(ledger: &mut Ledger, window: &[lease::Line]) -> Result<Vec<Added>, NeedsHistory> {
    let add = |line: &lease::Line| {
        if ledger.must_settle_before(line.time) {
            ledger.settle();
        }
        ledger.add(line)
    };
    let added = window.iter().map(add).collect();
    ledger.settle();
    added
}
