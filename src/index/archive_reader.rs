//! Reading a finished file into a window. A second thread makes the first pass over most blocks, and
//! the reader's own may take one rather than wait.

use super::place::{Pause, Place};
use super::scan::{Batch, Scanner};
use super::{Sieve, Window};
use crate::input::{Lines, Next};
use crate::syslog::Dater;
use crate::time::Time;
use std::collections::VecDeque;
use std::io::{self, Read};
use std::ops::Range;
use std::sync::mpsc::{Receiver, Sender, channel};
use std::sync::{Arc, Mutex};

#[derive(Default)]
struct Block {
    /// Counted from 1.
    number: u64,
    buffer: Vec<u8>,
    text: Range<usize>,
    batch: Batch,
    /// Set in the last block: how the file ends after it.
    end: Option<io::Result<()>>,
}

struct Source {
    /// Until the last block is given.
    lines: Option<Lines<Box<dyn Read + Send>>>,
    given: u64,
}

struct Worker {
    source: Arc<Mutex<Source>>,
    scanner: Scanner,
    programs: Vec<String>,
    sieve: Sieve,
}

impl Worker {
    /// Fills `block` with the next, if one is left.
    fn read(&mut self, mut block: Block) -> Option<Block> {
        let mut source = self.source.lock().ok()?;
        let Source { lines: left, given } = &mut *source;
        let lines = left.as_mut()?;
        *given += 1;
        block.number = *given;
        match lines.peek_block() {
            Ok(Next::Line(_)) => block.text = lines.swap_block(&mut block.buffer),
            Ok(Next::TooLong) => {
                block.batch.set_too_long();
                return Some(Block { text: 0..0, ..block });
            }
            end @ (Ok(Next::End) | Err(_)) => {
                block.end = Some(end.map(drop));
                (block.buffer, block.text, *left) = (lines.rest().to_vec(), 0..lines.rest().len(), None);
            }
        }
        drop(source);
        let text = &block.buffer[block.text.clone()];
        self.scanner.scan(text, &self.programs, &mut block.batch);
        block.batch.parse_new(text, &self.sieve);
        Some(block)
    }

    /// Ends with the file, or when nobody listens any more.
    fn run(mut self, ahead: usize, spent: Receiver<Vec<Block>>, scanned: Sender<Block>) -> Option<()> {
        let new = std::iter::repeat_with(Block::default).take(2 * ahead);
        new.chain(spent.into_iter().flatten()).try_for_each(|block| scanned.send(self.read(block)?).ok())
    }
}

pub struct ArchiveReader {
    pub place: Place,
    ahead: usize,
    current: Block,
    is_own: bool,
    worker: Worker,
    /// This thread's blocks: those that wait for their turn, and the spent ones.
    own: VecDeque<Block>,
    own_spent: Vec<Block>,
    /// The second thread's.
    scanned: Receiver<Block>,
    spent: Vec<Block>,
    returned: Sender<Vec<Block>>,
}

impl ArchiveReader {
    /// The second thread has two sets of `ahead` blocks. It gets a whole set back at once, as waking it is dear.
    /// This thread has one fewer than a set.
    pub fn new(
        text: Box<dyn Read + Send>,
        name: String,
        dater: Dater,
        window: &Window,
        sieve: &Sieve,
        ahead: usize,
    ) -> Self {
        let source = Arc::new(Mutex::new(Source { lines: Some(Lines::new(text)), given: 0 }));
        let programs = &window.options.wanted.programs;
        let [worker, second] = [source.clone(), source].map(|source| Worker {
            source,
            scanner: Scanner::default(),
            programs: programs.clone(),
            sieve: sieve.clone(),
        });
        let ((sender, scanned), (returned, receiver)) = (channel(), channel());
        std::thread::spawn(move || second.run(ahead, receiver, sender));
        let (place, (current, own, own_spent, spent)) = (Place::new(name, dater), Default::default());
        ArchiveReader { place, ahead, current, is_own: true, worker, own, own_spent, scanned, spent, returned }
    }

    /// As [`super::Reader::pump`], except that the end is final. An error comes once, after all that could be read.
    pub fn pump(&mut self, window: &mut Window, until: Time) -> io::Result<Pause> {
        loop {
            let Block { buffer, text, batch, end, .. } = &mut self.current;
            if let (_, Some(pause)) = self.place.take(&buffer[text.clone()], batch, window, until) {
                return Ok(pause);
            } else if let Some(end) = end {
                return std::mem::replace(end, Ok(())).map(|()| Pause::End);
            }
            self.advance();
        }
    }

    fn advance(&mut self) {
        let (wanted, spent) = (self.current.number + 1, std::mem::take(&mut self.current));
        if self.is_own { &mut self.own_spent } else { &mut self.spent }.push(spent);
        if self.spent.len() == self.ahead {
            let _ = self.returned.send(std::mem::take(&mut self.spent));
        }
        // Each thread has its blocks in order, so one that is not ours is the second thread's next.
        (self.current, self.is_own) = loop {
            if self.own.front().is_some_and(|block| block.number == wanted)
                && let Some(block) = self.own.pop_front()
            {
                break (block, true);
            } else if let Ok(block) = self.scanned.try_recv() {
                break (block, false);
            } else if self.own.len() + 1 < self.ahead
                && let Some(block) = self.worker.read(self.own_spent.pop().unwrap_or_default())
            {
                self.own.push_back(block);
            } else {
                break (self.scanned.recv().expect("the second thread has the block"), false);
            }
        };
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::index::{Feed, Limits, Options, Wanted};
    use crate::input::Failing;
    use crate::store::CounterSettings;
    use crate::syslog::YearHint;
    use fastrand::Rng;
    use jiff::tz::TimeZone;

    /// Gives a few lines at a time, so that the threads often overtake each other.
    struct Trickle(io::Cursor<String>, Rng);

    impl Read for Trickle {
        fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
            let count = self.1.usize(1..400).min(buffer.len());
            self.0.read(&mut buffer[..count])
        }
    }

    fn line(address: usize, duration: usize) -> String {
        let [.., high, low] = address.to_be_bytes();
        format!(
            "Jun 17 06:25:18 h r: DHCPUSER 10.0.{high}.{low} on c duration {duration} service-type access-type mac\n"
        )
    }

    fn open(text: impl Read + Send + 'static, ahead: usize) -> (ArchiveReader, Window) {
        let wanted = Wanted { programs: Vec::new(), no_circuit: Vec::new() };
        let counters = CounterSettings { precisions: Vec::new(), samples: 0, hosts: 0 };
        let window =
            Window::new(Options { wanted, silence: 900, counters, feed: Feed::Off, explain: false }, Limits::replay(1));
        let dater = Dater::new(TimeZone::UTC, YearHint::Given(2011));
        (ArchiveReader::new(Box::new(text), "log".into(), dater, &window, &Sieve::default(), ahead), window)
    }

    /// Of the first address's lines, as they were taken.
    fn durations(window: &Window) -> Vec<usize> {
        let group = window.group(0, false);
        group.lines[0].iter().map(|&id| group.line(id).duration as usize).collect()
    }

    #[test]
    fn lines_keep_their_order_and_an_error_comes_after_them() {
        for seed in 0..10 {
            let mut lines: Vec<String> = (0..3000).map(|duration| line(0, duration)).collect();
            lines.insert(1000, "x".repeat(70_000) + "\n");
            let text = Trickle(io::Cursor::new(lines.concat()), Rng::with_seed(seed));
            let (mut reader, mut window) =
                open(text.chain(Failing(Some(io::Error::other("cut")))), 1 + seed as usize % 3);
            assert_eq!(reader.pump(&mut window, Time::MAX).unwrap_err().to_string(), "cut");
            assert_eq!(reader.pump(&mut window, Time::MAX).unwrap(), Pause::End);
            assert_eq!(durations(&window), Vec::from_iter(0..3000));
            assert_eq!((window.totals.read, window.totals.rejected), (3001, 1));
        }
    }

    #[test]
    fn a_window_is_full_before_a_group_runs_out_of_ids() {
        let (addresses, messages) = (3000, 270_000);
        let lines =
            (0..addresses).map(|address| line(address, 0)).chain((1..messages).map(|duration| line(0, duration)));
        let (mut reader, mut window) = open(io::Cursor::new(lines.collect::<String>()), 3);
        assert_eq!(reader.pump(&mut window, Time::MAX).unwrap(), Pause::Full);
        let mut taken = durations(&window);
        window.clear();
        assert_eq!(reader.pump(&mut window, Time::MAX).unwrap(), Pause::End);
        taken.extend(durations(&window));
        assert!(taken.into_iter().eq(0..messages));
    }
}
