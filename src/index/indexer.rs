//! Committing a window, a group of addresses a turn.
//!
//! Each turn is whole in itself, and lines that are indexed twice change nothing. So after any
//! failure the window can simply be committed again, or read again.

use super::closing::{self, Remembered};
use super::counting::Totals;
use super::explain;
use super::job::{Checkpoint, Committed, Done, Job};
use super::messages::Part;
use super::window::Window;
use super::words::{self, Told};
use crate::store::{CounterSettings, Depth, Queues, Turn, Writer};
use anyhow::Result;
use std::cell::Cell;

const TOLD_PER_TURN: usize = 192;

pub struct Indexer {
    pub writer: Writer,
    pub totals: Totals,
    remembered: Remembered,
}

impl Indexer {
    pub fn new(writer: Writer) -> Self {
        Indexer { writer, totals: Totals::default(), remembered: Remembered::default() }
    }

    /// With a `checkpoint`, each turn first makes sure that Redis has all that came before this window.
    pub async fn commit(&mut self, window: &Window, checkpoint: Option<&Checkpoint<'_>>) -> Result<Committed> {
        let mut remembered = std::mem::take(&mut self.remembered);
        let prefetch = |turn: &mut Turn| _ = checkpoint.inspect(|it| turn.prefetch_position(it.key, it.guard));
        let stops = async |turn: &mut Turn<'_>| match checkpoint {
            Some(checkpoint) => checkpoint.stops(turn).await,
            None => Ok(None),
        };
        let (job, mut all, stopped) = (Job::new(window), Done::default(), Cell::new(None));
        let work = async |part: &Part, loaded, turn: &mut Turn<'_>| match stops(turn).await? {
            Some(committed) => Ok(Err(committed)),
            None => job.work(part, loaded, turn).await.map(Ok),
        };
        let mut note = |turned: Result<Done, Committed>| match turned {
            Ok(Done { totals, findings, mut explanations }) => {
                self.totals.add(totals);
                all.findings.add(findings);
                all.explanations.append(&mut explanations);
            }
            Err(committed) => stopped.set(Some(committed)),
        };
        for of_names in [true, false] {
            match &Vec::from_iter(window.messages.parts(of_names).filter(|_| stopped.get().is_none()))[..] {
                // A few live lines. Their turn reads the position in the same round trip as the addresses.
                [only] => note(
                    self.writer
                        .take_turn(async |turn| {
                            prefetch(turn);
                            let (resources, depth) = job.resources_of(only);
                            work(only, turn.load(&resources, depth).await?, turn).await
                        })
                        .await?,
                ),
                parts => {
                    let parts = parts.iter().take_while(|_| stopped.get().is_none());
                    let work = async |part: &&Part, loaded, turn: &mut Turn<'_>| work(part, loaded, turn).await;
                    self.writer.take_turns(parts, |part| job.resources_of(part), work, &mut note).await?;
                }
            }
            if of_names {
                // Before the window's own lines, which find the words by themselves and so are not in the index yet.
                let told = words::to_be_told(window, &mut self.writer).await?;
                let turns = told.chunks(TOLD_PER_TURN).take_while(|_| stopped.get().is_none());
                let resources = |told: &&[Told]| (told.iter().map(|(resource, _)| *resource).collect(), Depth::Whole);
                let tell = async |told: &&[Told], loaded, turn: &mut Turn<'_>| match stops(turn).await? {
                    Some(committed) => Ok(Err(committed)),
                    None => job.tell(told, loaded, turn).await.map(Ok),
                };
                self.writer.take_turns(turns, resources, tell, &mut note).await?;
            }
        }
        explain::print(all.explanations, &window.labels);

        let steps = remembered.steps(window, all.findings);
        for (index, step) in steps.iter().enumerate().take_while(|_| stopped.get().is_none()) {
            let store = async |turn: &mut Turn| {
                prefetch(turn);
                turn.prefetch_state();
                step.store(window.options.silence, turn).await?;
                if let Some(committed) = stops(turn).await? {
                    turn.discard();
                    return Ok(Some(committed));
                } else if index + 1 == steps.len() {
                    closing::finish(window, turn).await?;
                    checkpoint.inspect(|checkpoint| checkpoint.store(turn));
                }
                Ok(None)
            };
            stopped.set(self.writer.take_turn(store).await?);
        }
        if stopped.get().is_none() {
            self.remembered = remembered;
        }
        self.report_damage();
        Ok(stopped.get().unwrap_or(Committed::Yes))
    }

    /// For when Redis may have lost what was stored.
    pub async fn reopen(self) -> Result<Indexer> {
        Ok(Indexer::new(self.writer.reopen().await?))
    }

    /// Moves what has been counted into the counters.
    pub async fn settle(&mut self, settings: &CounterSettings) -> Result<()> {
        self.writer.take_turn(async |turn| turn.settle_tally(settings).await).await?;
        self.report_damage();
        Ok(())
    }

    /// Files long queues of MACs, and drops old samples.
    pub async fn tidy(&mut self, settings: &CounterSettings) -> Result<()> {
        self.writer.file_macs(Queues::Long).await?;
        self.drop_old_samples(settings).await
    }

    /// Each window leaves some that the next one makes old, and Redis keeps the room that a counter has once needed.
    pub async fn drop_old_samples(&mut self, settings: &CounterSettings) -> Result<()> {
        self.writer.take_turn(async |turn| turn.drop_old_samples(settings, |_| true).await).await?;
        self.report_damage();
        Ok(())
    }

    fn report_damage(&mut self) {
        self.totals.damaged_keys += self.writer.report_damage();
    }
}
