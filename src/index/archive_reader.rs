//! Reading a finished file into a window, with the first pass on a thread of its own.

use super::Window;
use super::place::{Pause, Place};
use super::scan::{Batch, Scanner};
use crate::input::{Lines, Next};
use crate::syslog::Dater;
use crate::time::Time;
use std::io::{self, Read};
use std::ops::Range;
use std::sync::mpsc::{Receiver, Sender, SyncSender, channel, sync_channel};

const BLOCKS_AHEAD: usize = 6;

#[derive(Default)]
struct Scanned {
    buffer: Vec<u8>,
    block: Range<usize>,
    batch: Batch,
}

pub struct ArchiveReader {
    pub place: Place,
    current: Scanned,
    scanned: Receiver<io::Result<Scanned>>,
    spent: Sender<Scanned>,
}

impl ArchiveReader {
    pub fn new(source: impl Read + Send + 'static, name: String, dater: Dater, window: &Window) -> Self {
        let (sender, scanned) = sync_channel(BLOCKS_AHEAD);
        let (spent, returned) = channel();
        let programs = window.options.wanted.programs.clone();
        std::thread::spawn(move || scan(Lines::new(source), &programs, &returned, &sender));
        ArchiveReader { place: Place::new(name, dater), current: Scanned::default(), scanned, spent }
    }

    /// As [`super::Reader::pump`], except that the end is final. An error comes after all that could be read.
    pub fn pump(&mut self, window: &mut Window, until: Time) -> io::Result<Pause> {
        loop {
            let Scanned { buffer, block, batch } = &mut self.current;
            if let (_, Some(pause)) = self.place.take(&buffer[block.clone()], batch, window, until) {
                return Ok(pause);
            }
            let Ok(next) = self.scanned.recv() else { return Ok(Pause::End) };
            let _ = self.spent.send(std::mem::replace(&mut self.current, next?));
        }
    }
}

/// Ends with the source, or when nobody listens any more.
fn scan(
    mut lines: Lines<impl Read>,
    programs: &[String],
    returned: &Receiver<Scanned>,
    sender: &SyncSender<io::Result<Scanned>>,
) {
    let mut scanner = Scanner::default();
    let ended = loop {
        let mut next = returned.try_recv().unwrap_or_default();
        match lines.peek_block() {
            Ok(Next::Line(block)) => scanner.scan(block, programs, &mut next.batch),
            Ok(Next::TooLong) => next.batch.set_too_long(),
            Ok(Next::End) => break Ok(()),
            Err(error) => break Err(error),
        }
        next.block = lines.swap_block(&mut next.buffer);
        if sender.send(Ok(next)).is_err() {
            return;
        }
    };
    if !lines.rest().is_empty() {
        let mut last = Scanned { buffer: lines.rest().to_vec(), block: 0..lines.rest().len(), batch: Batch::default() };
        scanner.scan(&last.buffer, programs, &mut last.batch);
        let _ = sender.send(Ok(last));
    }
    if let Err(error) = ended {
        let _ = sender.send(Err(error));
    }
}
