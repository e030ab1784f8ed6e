//! Reading on a thread of its own, so that unpacking runs beside parsing, and a pipe blocks nothing.

use std::io::{self, Read};
use std::sync::mpsc::{Receiver, Sender, channel, sync_channel};

const BLOCK: usize = 256 * 1024;
const BLOCKS_AHEAD: usize = 4;

pub struct ReadAhead {
    full: Receiver<io::Result<(Vec<u8>, usize)>>,
    empty: Sender<Vec<u8>>,
    block: Vec<u8>,
    unread: std::ops::Range<usize>,
    waits: bool,
    ended: bool,
}

impl ReadAhead {
    /// Unless it `waits`, a read gives 0 bytes also where more may come: see [`ReadAhead::has_ended`].
    pub fn new(mut source: impl Read + Send + 'static, waits: bool) -> Self {
        let (filled, full) = sync_channel(BLOCKS_AHEAD);
        let (empty, emptied) = channel::<Vec<u8>>();
        std::thread::spawn(move || {
            loop {
                let mut block = emptied.try_recv().unwrap_or_default();
                block.resize(BLOCK, 0);
                match source.read(&mut block) {
                    Ok(0) => break,
                    Err(error) if error.kind() == io::ErrorKind::Interrupted => {}
                    result => {
                        let failed = result.is_err();
                        if filled.send(result.map(|count| (block, count))).is_err() || failed {
                            break;
                        }
                    }
                }
            }
        });
        ReadAhead { full, empty, block: Vec::new(), unread: 0..0, waits, ended: false }
    }

    pub fn has_ended(&self) -> bool {
        self.ended
    }
}

impl Read for ReadAhead {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        use std::sync::mpsc::TryRecvError;
        if self.unread.is_empty() {
            let next = if self.waits { self.full.recv().map_err(TryRecvError::from) } else { self.full.try_recv() };
            self.ended = matches!(next, Err(TryRecvError::Disconnected));
            let Ok(next) = next else { return Ok(0) };
            let (block, count) = next?;
            let _ = self.empty.send(std::mem::replace(&mut self.block, block));
            self.unread = 0..count;
        }
        let count = (&self.block[self.unread.clone()]).read(buffer)?;
        self.unread.start += count;
        Ok(count)
    }
}
