//! Reading many archives as one log in time order, with only those open that overlap.

use super::Archive;
use crate::index::{Limits, Window};
use crate::source::{ArchiveReader, Pause, Wanted, next_in_time};
use crate::time::Time;
use std::collections::VecDeque;
use std::sync::Arc;
use std::sync::atomic::AtomicU64;

struct Open {
    reader: ArchiveReader,
    /// No line before this time is left.
    head: Time,
}

pub(super) struct Merge {
    waiting: VecDeque<Archive>,
    open: Vec<Open>,
    bytes_read: Arc<AtomicU64>,
    /// How many files could not be read to their end.
    pub failed: usize,
    /// How many gave no event, and how many of those are refused.
    pub strangers: (usize, usize),
    wanted: Wanted,
}

impl Merge {
    /// `archives` are in the order in which they start.
    pub fn new(archives: Vec<Archive>, bytes_read: Arc<AtomicU64>, wanted: Wanted) -> Self {
        Merge { waiting: archives.into(), open: Vec::new(), bytes_read, failed: 0, strangers: (0, 0), wanted }
    }

    /// Reads until the window is full or the files end, and says whether more is left.
    pub fn fill(&mut self, window: &mut Window) -> bool {
        loop {
            window.limits = Limits::replay(self.open.len());
            let waiting = self.waiting.front().map(|archive| archive.survey.first.unwrap_or(Time::MIN));
            let heads = self.open.iter().map(|open| Some(open.head)).chain([waiting]);
            let Some((index, until)) = next_in_time(heads) else { return false };
            let Some(open) = self.open.get_mut(index) else {
                self.open_next();
                continue;
            };
            match open.reader.pump(window, until) {
                Ok(Pause::Before(time)) => open.head = time,
                Ok(Pause::Full) => return true,
                Ok(Pause::Wait) => {}
                Ok(Pause::End) => self.close(index),
                Err(error) => {
                    let progress = &open.reader.progress;
                    tracing::error!(
                        "cannot read {} past line {}: {error}. It may be cut or damaged; the lines before are indexed",
                        progress.name,
                        progress.number
                    );
                    self.failed += 1;
                }
            }
        }
    }

    fn close(&mut self, index: usize) {
        let progress = self.open.remove(index).reader.progress;
        let Some(stranger) = progress.stranger() else { return };
        match stranger.is_refused {
            true => tracing::error!("{} is refused. {}", progress.name, stranger.seems),
            false => tracing::warn!("{} gave no event. {}", progress.name, stranger.seems),
        }
        self.strangers = (self.strangers.0 + 1, self.strangers.1 + usize::from(stranger.is_refused));
    }

    fn open_next(&mut self) {
        let Some(archive) = self.waiting.pop_front() else { return };
        let (name, head) = (archive.name.clone(), archive.survey.first.unwrap_or(Time::MIN));
        let progress = archive.progress(&self.wanted);
        match archive.open(&self.bytes_read) {
            Ok(text) => {
                // Where many files overlap, each is read seldom, and their buffers add up.
                let blocks_ahead = if self.open.len() < 4 { 3 } else { 1 };
                let reader = ArchiveReader::new(text, progress, blocks_ahead);
                self.open.push(Open { reader, head });
            }
            Err(error) => {
                tracing::error!("cannot read {name}: {error}");
                self.failed += 1;
            }
        }
    }
}
