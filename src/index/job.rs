//! The turns of a window's commit: each folds the events of some addresses into their keys.

use super::counting::{Cells, Counter, Totals};
use super::explain;
use super::findings::Findings;
use super::fold::{NeedsHistory, fold};
use super::group::{Group, LineId};
use super::messages::Part;
use super::window::Window;
use super::words::{Told, Words};
use crate::lease::{Event, Ledger, Resource, SourceId, Statement, Tag};
use crate::store::{Depth, Loaded, PositionKey, Turn};
use crate::time::Span;
use anyhow::Result;
use hashbrown::HashMap;
use std::cell::{Cell, RefCell};
use std::rc::Rc;

/// An address's lines mostly take turns among so few messages and sources.
const RECENT: usize = 4;

/// A daemon's positions, to be stored with a window's last turn.
pub struct Checkpoint<'a> {
    pub key: &'a PositionKey,
    /// The field that names this daemon's last commit, what it must hold, and what it will.
    pub guard: &'a str,
    pub expected: &'a str,
    pub next: &'a str,
    /// Field and value.
    pub positions: &'a [(String, String)],
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Committed {
    Yes,
    /// Redis does not have the daemon's last commit, so nothing more was written.
    PositionMoved,
}

impl Checkpoint<'_> {
    /// How the commit ends, if this turn must write nothing.
    pub(super) async fn stops(&self, turn: &mut Turn<'_>) -> Result<Option<Committed>> {
        Ok(match turn.position(self.key, self.guard).await? {
            stored if stored == self.expected => None,
            // The reply to the last turn can be lost after it was made.
            stored if stored == self.next => Some(Committed::Yes),
            _ => Some(Committed::PositionMoved),
        })
    }

    pub(super) fn store(&self, turn: &mut Turn) {
        self.positions.iter().for_each(|(field, value)| turn.set_position(self.key, field, value));
        turn.set_position(self.key, self.guard, self.next);
    }
}

/// What a turn has done.
#[derive(Default)]
pub(super) struct Done {
    pub totals: Totals,
    pub findings: Findings,
    /// The origin and text of each.
    pub explanations: Vec<(u32, String)>,
}

pub(super) struct Job<'a> {
    window: &'a Window,
    is_in_order: bool,
    cells: Cells,
    names: HashMap<SourceId, &'a str>,
    /// Where tips were too little for the last turn, they will be for the next.
    depth: Cell<Depth>,
    /// The group that was unpacked last, and its number. It may take several turns.
    unpacked: RefCell<Option<(usize, Rc<Group>)>>,
}

impl<'a> Job<'a> {
    pub fn new(window: &'a Window) -> Self {
        let span = window.span();
        let cells = Cells::new(&window.options.counters, span.unwrap_or(Span::at(0)), span.map(|span| span.to));
        let names = window.active_sources().map(|source| (source.id, &*source.name)).collect();
        let is_in_order = window.origins.is_sorted_by_key(|origin| origin.time);
        Job { window, is_in_order, cells, names, depth: Depth::Tip.into(), unpacked: None.into() }
    }

    pub fn resources_of(&self, part: &Part) -> (Vec<Resource>, Depth) {
        (self.window.messages.addresses(part.group)[part.indexes.clone()].to_vec(), self.depth.get())
    }

    pub async fn work(&self, part: &Part, loaded: Vec<Loaded>, turn: &mut Turn<'_>) -> Result<Done> {
        let (group, mut counter, mut done) = (self.group(part.group), Counter::new(&self.cells), Done::default());
        let mut open = Vec::from_iter(part.indexes.clone().zip(loaded));
        let words = Words::load(part.indexes.clone().flat_map(|index| self.awaited(&group, index)), turn).await?;
        // An address without any keys is read in fewer commands as a whole.
        let is_deep = |(index, loaded): &&(usize, Loaded)| {
            let first = self.window.origins[group.lines[*index][0].origin as usize].time;
            loaded.as_ref().is_ok_and(|stored| stored.ledger.events.first().is_none_or(|event| event.time > first))
        };
        self.depth.set(if open.iter().filter(is_deep).count() * 2 > open.len() { Depth::Whole } else { Depth::Tip });
        while !open.is_empty() {
            let mut lacking = Vec::new();
            for (index, loaded) in open {
                if self.take((&group, index), loaded, &words, &mut counter, &mut done, turn)?.is_err() {
                    lacking.push(index);
                }
            }
            let addresses = Vec::from_iter(lacking.iter().map(|&at| self.window.messages.addresses(part.group)[at]));
            open = lacking.into_iter().zip(turn.load(&addresses, Depth::Whole).await?).collect();
        }
        turn.tally(&counter.tally(|source| self.names.get(&source).copied()));
        Ok(Done { totals: counter.totals, ..done })
    }

    /// Gives resources that have no line in the window the words that bear on them.
    pub async fn tell(&self, told: &[Told], loaded: Vec<Loaded>, turn: &mut Turn<'_>) -> Result<Done> {
        let words = Words::load(told.iter().flat_map(|(_, names)| names.iter().copied()), turn).await?;
        let mut counter = Counter::new(&self.cells);
        for ((_, names), loaded) in told.iter().zip(loaded) {
            let Ok(mut stored) = loaded.map_err(|damage| turn.report(damage)) else { continue };
            let (ledger, words) = (stored.ledger.clone(), words.under(names.iter().copied()));
            if let Ok(folded) = fold(&mut stored, ledger, &[], &words, &mut counter, self.window.options.feed) {
                folded.save(&stored, turn)?;
            }
        }
        turn.tally(&counter.tally(|source| self.names.get(&source).copied()));
        Ok(Done { totals: counter.totals, ..Done::default() })
    }

    /// The names under which words about a resource's lines would stand. One may come several times.
    fn awaited(&self, group: &Group, index: usize) -> Vec<Tag> {
        let resource = self.window.messages.addresses(group.number)[index];
        let mut names = Vec::new();
        if group.awaits_words && resource.net().is_some() {
            for same in group.lines[index].chunk_by(|a, b| a.message == b.message && a.origin == b.origin) {
                names.extend(self.statement(group, &same[0]).awaited_names(resource));
            }
        }
        names.sort_unstable();
        names.dedup();
        names
    }

    fn statement(&self, group: &Group, line: &LineId) -> Statement {
        let (holder, action) = group.messages[line.message as usize].clone();
        let source = self.window.sources[self.window.origins[line.origin as usize].source as usize].id;
        Statement { holder, source, action }
    }

    fn take(
        &self,
        (group, index): (&Group, usize),
        loaded: Loaded,
        words: &Words,
        counter: &mut Counter,
        done: &mut Done,
        turn: &mut Turn,
    ) -> Result<Result<(), NeedsHistory>> {
        let (lines, options) = (&group.lines[index], &self.window.options);
        let Ok(mut stored) = loaded.map_err(|damage| turn.report(damage)) else {
            counter.totals.skipped += lines.len() as u64;
            let (address, mut ledger) = (self.window.messages.addresses(group.number)[index], Ledger::default());
            let events = self.events(group, lines, &mut ledger);
            done.findings.lose(address, &ledger, &events);
            return Ok(Ok(()));
        };
        let mut ledger = stored.ledger.clone();
        let events = self.events(group, lines, &mut ledger);
        let words = words.under(self.awaited(group, index));
        let Ok(folded) = fold(&mut stored, ledger, &events, &words, counter, options.feed) else {
            return Ok(Err(NeedsHistory));
        };
        done.findings.take(stored.resource, &folded.before, &stored.ledger, &events);
        if options.explain {
            let texts = lines.iter().zip(explain::lines(stored.resource, &folded.before, &stored.ledger, &events));
            done.explanations.extend(texts.filter_map(|(line, text)| Some((line.origin, text?))));
        }
        folded.save(&stored, turn).map(Ok)
    }

    /// Puts their statements into `ledger`.
    fn events(&self, group: &Group, lines: &[LineId], ledger: &mut Ledger) -> Vec<Event> {
        let mut recent = [((u32::MAX, 0), 0); RECENT];
        let event = |line: &LineId| {
            let origin = self.window.origins[line.origin as usize];
            let key = (line.message, origin.source);
            if let Some(&(_, statement)) = recent.iter().find(|(other, _)| *other == key) {
                return Event { time: origin.time, statement };
            }
            let event = ledger.event(origin.time, self.statement(group, line));
            recent.rotate_right(1);
            recent[0] = (key, event.statement);
            event
        };
        lines.iter().map(event).collect()
    }

    fn group(&self, number: usize) -> Rc<Group> {
        let last = self.unpacked.take().filter(|last| last.0 == number);
        let group = last.map_or_else(|| Rc::new(self.window.group(number, self.is_in_order)), |last| last.1);
        self.unpacked.replace(Some((number, group.clone())));
        group
    }
}
