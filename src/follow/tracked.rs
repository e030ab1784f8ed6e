//! Reading a file while keeping a fingerprint of it, to know it again under any name, packed or not.

use crate::input::unpack;
use serde::{Deserialize, Serialize};
use std::fs::File;
use std::io::{self, Read};
use std::os::unix::fs::FileExt;
use std::sync::Arc;

/// How many bytes a checksum covers.
const PRINT: usize = 1024;
/// The most by which the earlier print is moved at a time.
const LONGEST_LAG: u64 = 1 << 20;

/// The checksum of the [`PRINT`] bytes before an offset.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Print(pub u64, u32);

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Fingerprint {
    pub head: Print,
    /// A little before the end. A copy that was made just before a truncation can lack the end.
    pub earlier: Print,
    /// At the last byte that was read.
    pub end: Print,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Likeness {
    Same,
    /// The same as far as it goes, which is this many bytes.
    Shorter(u64),
    /// It starts the same, and is too short to tell.
    Unsure,
    Other,
}

/// The error of a read from a file that no longer has what was read from it.
pub fn is_truncation(error: &io::Error) -> bool {
    error.kind() == io::ErrorKind::StaleNetworkFileHandle
}

/// Reads a file from an offset of its own.
pub struct FileAt(pub Arc<File>, pub u64);

impl Read for FileAt {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let count = self.0.read_at(buffer, self.1)?;
        self.1 += count as u64;
        Ok(count)
    }
}

pub struct Tracked {
    pub file: Arc<File>,
    pub is_plain: bool,
    /// A packed file's text, from when it is first read.
    text: Option<Box<dyn Read + Send>>,
    /// Where the next read starts.
    position: u64,
    /// Reads of a plain file stop here.
    pub limit: u64,
    print: Fingerprint,
    next_earlier: Print,
    /// The bytes that `print.end` covers.
    tail: Vec<u8>,
}

impl Tracked {
    /// Takes the fingerprint of the file's start.
    pub fn open(file: File) -> io::Result<Self> {
        let file = Arc::new(file);
        let mut text = unpack(FileAt(file.clone(), 0))?;
        let (print, next_earlier, tail) = Default::default();
        let mut tracked =
            Tracked { file, is_plain: text.is_plain, text: None, position: 0, limit: 0, print, next_earlier, tail };
        let mut head = Vec::new();
        text.bytes.by_ref().take(PRINT as u64).read_to_end(&mut head)?;
        tracked.note(0, &head);
        Ok(tracked)
    }

    pub fn fingerprint(&self) -> Fingerprint {
        self.print
    }

    /// Whether this file holds what `print` was taken from. If so, it takes that fingerprint over.
    pub fn compare(&mut self, print: &Fingerprint) -> io::Result<Likeness> {
        if print.end.0 == 0 {
            return Ok(Likeness::Other);
        }
        let mut probe = self.text_from(0)?;
        let (mut position, mut window) = (0, Vec::new());
        for (stage, wanted) in [print.head, print.earlier, print.end].into_iter().enumerate() {
            let from = wanted.0.saturating_sub(PRINT as u64);
            if from > position {
                if self.is_plain {
                    (position, probe) = (from.min(self.file.metadata()?.len()), self.text_from(from)?);
                } else {
                    position += io::copy(&mut probe.by_ref().take(from - position), &mut io::sink())?;
                }
                window.clear();
            }
            position += probe.by_ref().take(wanted.0.saturating_sub(position)).read_to_end(&mut window)? as u64;
            window.drain(..window.len().saturating_sub(PRINT));
            if position < wanted.0 {
                return Ok(match stage {
                    0 => Likeness::Other,
                    2 if print.earlier.0 > print.head.0 => {
                        (self.print, self.next_earlier) = (Fingerprint { end: print.earlier, ..*print }, print.earlier);
                        self.take_end(position)?;
                        Likeness::Shorter(position)
                    }
                    _ => Likeness::Unsure,
                });
            } else if position == wanted.0 && crc32fast::hash(&window) != wanted.1 {
                return Ok(Likeness::Other);
            }
        }
        if print.end.0 > self.print.end.0 {
            (self.print, self.next_earlier, self.tail) = (*print, print.end, window);
        }
        Ok(Likeness::Same)
    }

    /// Moves the fingerprint's end to `end`.
    fn take_end(&mut self, end: u64) -> io::Result<()> {
        let from = end.saturating_sub(PRINT as u64);
        self.tail.clear();
        self.text_from(from)?.take(end - from).read_to_end(&mut self.tail)?;
        self.print.end = Print(end, crc32fast::hash(&self.tail));
        Ok(())
    }

    /// Sets where the first read starts, which must be within what the fingerprint covers.
    pub fn start_at(&mut self, offset: u64) {
        self.position = offset;
    }

    fn text_from(&self, offset: u64) -> io::Result<Box<dyn Read + Send>> {
        if self.is_plain {
            return Ok(Box::new(FileAt(self.file.clone(), offset)));
        }
        let mut text = unpack(FileAt(self.file.clone(), 0))?.bytes;
        io::copy(&mut text.by_ref().take(offset), &mut io::sink())?;
        Ok(text)
    }

    /// Adds `bytes`, which were read at `offset`, to the fingerprint.
    fn note(&mut self, offset: u64, bytes: &[u8]) {
        let end = offset + bytes.len() as u64;
        let Some(new) = bytes.get((self.print.end.0 - offset) as usize..).filter(|new| !new.is_empty()) else { return };
        if self.tail.len() < PRINT {
            let head = [&self.tail, &new[..new.len().min(PRINT - self.tail.len())]].concat();
            self.print.head = Print(head.len() as u64, crc32fast::hash(&head));
        }
        self.tail.extend_from_slice(&new[new.len().saturating_sub(PRINT)..]);
        self.tail.drain(..self.tail.len().saturating_sub(PRINT));
        self.print.end = Print(end, crc32fast::hash(&self.tail));
        if end - self.next_earlier.0 >= (end / 64).clamp(4 * PRINT as u64, LONGEST_LAG) {
            self.print.earlier = std::mem::replace(&mut self.next_earlier, self.print.end);
        }
    }

    fn read_plain(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let room = buffer.len().min(self.limit.saturating_sub(self.position).try_into().unwrap_or(usize::MAX));
        let count = if room > 0 { self.file.read_at(&mut buffer[..room], self.position)? } else { 0 };
        // Only after the read: if the old bytes are still there now, the new ones follow on from them.
        let mut again = [0; PRINT];
        let again = &mut again[..self.tail.len()];
        match self.file.read_exact_at(again, self.print.end.0 - again.len() as u64) {
            Ok(()) if *again == self.tail => Ok(count),
            Err(error) if error.kind() != io::ErrorKind::UnexpectedEof => Err(error),
            _ => Err(io::ErrorKind::StaleNetworkFileHandle.into()),
        }
    }
}

impl Read for Tracked {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let count = if self.is_plain {
            self.read_plain(buffer)?
        } else {
            let mut text = self.text.take().map_or_else(|| self.text_from(self.position), Ok)?;
            let count = text.read(buffer)?;
            self.text = Some(if count > 0 { text } else { Box::new(io::empty()) });
            count
        };
        self.note(self.position, &buffer[..count]);
        self.position += count as u64;
        Ok(count)
    }
}
