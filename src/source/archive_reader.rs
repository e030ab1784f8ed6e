//! Reading a finished file. A second thread makes the first pass over most blocks, and the reader's own
//! may take one rather than wait, which makes a replay a sixth faster.

use super::progress::{Pause, Progress};
use super::scan::Scanner;
use super::scanned::Scanned;
use super::sink::Sink;
use super::wanted::Wanted;
use crate::input::{LARGEST_BUFFER, Lines, Next};
use crate::syslog::MAX_LINE;
use crate::time::Time;
use std::collections::VecDeque;
use std::io::{self, Read};
use std::ops::Range;
use std::sync::mpsc::{Receiver, Sender, channel};
use std::sync::{Arc, Mutex};

/// So far it looks for a hook's line.
const LOOK_AHEAD: usize = 2 * LARGEST_BUFFER;

#[derive(Default)]
struct Block {
    /// Counted from 1.
    number: u64,
    buffer: Vec<u8>,
    text: Range<usize>,
    scanned: Scanned,
    /// Set in the last block: how the file ends after it.
    end: Option<io::Result<()>>,
}

struct SharedFile {
    /// Until the last block is given.
    lines: Option<Lines<Box<dyn Read + Send>>>,
    given: u64,
}

struct Worker {
    file: Arc<Mutex<SharedFile>>,
    scanner: Scanner,
    wanted: Wanted,
}

impl Worker {
    /// Fills `block` with the next, if one is left.
    fn read(&mut self, mut block: Block) -> Option<Block> {
        let mut file = self.file.lock().ok()?;
        let SharedFile { lines: left, given } = &mut *file;
        let lines = left.as_mut()?;
        *given += 1;
        block.number = *given;
        match lines.peek_block() {
            Ok(Next::Line(_)) => block.text = lines.swap_block(&mut block.buffer),
            Ok(Next::TooLong) => {
                block.scanned.set_too_long();
                return Some(Block { text: 0..0, ..block });
            }
            end @ (Ok(Next::End) | Err(_)) => {
                block.end = Some(end.map(drop));
                (block.buffer, block.text, *left) = (lines.rest().to_vec(), 0..lines.rest().len(), None);
            }
        }
        drop(file);
        let text = &block.buffer[block.text.clone()];
        self.scanner.scan(text, &self.wanted, &mut block.scanned);
        Some(block)
    }

    /// Ends with the file, or when nobody listens any more.
    fn run(mut self, ahead: usize, spent: Receiver<Vec<Block>>, scanned: Sender<Block>) -> Option<()> {
        let new = std::iter::repeat_with(Block::default).take(2 * ahead);
        new.chain(spent.into_iter().flatten()).try_for_each(|block| scanned.send(self.read(block)?).ok())
    }
}

pub struct ArchiveReader {
    pub progress: Progress,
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
    pub fn new(text: Box<dyn Read + Send>, progress: Progress, ahead: usize) -> Self {
        let file = Arc::new(Mutex::new(SharedFile { lines: Some(Lines::new(text)), given: 0 }));
        let worker = |file| Worker { file, scanner: Scanner::default(), wanted: progress.wanted.clone() };
        let [worker, second] = [file.clone(), file].map(worker);
        let ((sender, scanned), (returned, receiver)) = (channel(), channel());
        std::thread::spawn(move || second.run(ahead, receiver, sender));
        let (current, own, own_spent, spent) = Default::default();
        ArchiveReader { progress, ahead, current, is_own: true, worker, own, own_spent, scanned, spent, returned }
    }

    /// As [`super::Reader::pump`], except that the end is final. An error comes once, after all that could be read.
    pub fn pump(&mut self, sink: &mut impl Sink, until: Time) -> io::Result<Pause> {
        loop {
            let Block { buffer, text, scanned, end, .. } = &mut self.current;
            let may_wait = end.is_none() && text.len() < LOOK_AHEAD;
            match (self.progress.take(&buffer[text.clone()], scanned, sink, until, may_wait), end) {
                ((_, Some(Pause::Wait)), _) => {
                    let taken: usize = scanned.stretches[..scanned.taken].iter().map(|it| it.bytes as usize).sum();
                    let left = buffer[text.start + taken..text.end].to_vec();
                    self.advance();
                    self.put_before(left);
                }
                ((_, Some(pause)), _) => return Ok(pause),
                (_, Some(end)) => return std::mem::replace(end, Ok(())).map(|()| Pause::End),
                (_, None) => self.advance(),
            }
        }
    }

    /// Joins what is `left` of the last block to the current one.
    fn put_before(&mut self, mut left: Vec<u8>) {
        let Block { buffer, text, scanned, end, .. } = &mut self.current;
        // A line that was too long to be held must stay one.
        let is_too_long = Range::is_empty(text) && end.is_none();
        left.extend(if is_too_long {
            [vec![b' '; MAX_LINE + 1], vec![b'\n']].concat()
        } else {
            buffer[text.clone()].to_vec()
        });
        (*text, *buffer) = (0..left.len(), left);
        self.worker.scanner.scan(buffer, &self.worker.wanted, scanned);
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
    use crate::input::Failing;
    use crate::lease::Action;
    use crate::source::inspect::{Inspector, Seen};
    use crate::syslog::{Dater, YearHint};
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

    #[test]
    fn lines_keep_their_order_and_an_error_comes_after_them() {
        let line = |duration| {
            format!("Jun 17 06:25:18 h r: DHCPUSER 10.0.0.1 on c duration {duration} service-type access-type mac\n")
        };
        for seed in 0..10 {
            let mut lines: Vec<String> = (1..=3000).map(line).collect();
            lines.insert(1000, "x".repeat(70_000) + "\n");
            let text = Trickle(io::Cursor::new(lines.concat()), Rng::with_seed(seed));
            let text = Box::new(text.chain(Failing(Some(io::Error::other("cut")))));
            let (wanted, mut actions, mut rejected) = (Wanted::default(), Vec::new(), 0);
            let progress = Progress::new("log".as_ref(), Dater::new(TimeZone::UTC, YearHint::Given(2011)), &wanted);
            let mut reader = ArchiveReader::new(text, progress, 1 + seed as usize % 3);
            let mut sink = Inspector::new(&wanted, |seen| match seen {
                Seen::Event(.., statement) => actions.push(statement.action),
                Seen::Rejection(_) => rejected += 1,
                Seen::Stamp(_) | Seen::Untimed(..) => {}
            });
            assert_eq!(reader.pump(&mut sink, Time::MAX).unwrap_err().to_string(), "cut");
            assert_eq!(reader.pump(&mut sink, Time::MAX).unwrap(), Pause::End);
            assert_eq!((actions, rejected), (Vec::from_iter((1..=3000).map(Action::Grant)), 1));
        }
    }
}
