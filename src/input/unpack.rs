//! Compressed and UTF-16 files, known by their first bytes.

use encoding_rs_io::DecodeReaderBytesBuilder;
use std::io::{self, BufReader, Cursor, Read};
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

/// A file's text.
pub struct Text {
    pub bytes: Box<dyn Read + Send>,
    /// Whether these are the file's own bytes.
    pub is_plain: bool,
}

pub fn unpack(file: impl Read + Send + 'static) -> io::Result<Text> {
    let (magic, file) = first_bytes(file)?;
    let buffered = |file| BufReader::with_capacity(16 * 1024, file);
    let (bytes, is_plain): (Box<dyn Read + Send>, _) = match magic[..] {
        [0x1f, 0x8b, ..] => (Box::new(flate2::bufread::MultiGzDecoder::new(buffered(file))), false),
        // The second is a skippable frame, with which pzstd begins.
        [0x28, 0xb5, 0x2f, 0xfd, ..] | [0x50..=0x5f, 0x2a, 0x4d, 0x18, ..] => {
            (Box::new(zstd::Decoder::with_buffer(buffered(file))?), false)
        }
        [0xfd, b'7', b'z', b'X', b'Z', 0] => {
            (Box::new(liblzma::bufread::XzDecoder::new_multi_decoder(buffered(file))), false)
        }
        [b'B', b'Z', b'h', b'1'..=b'9', ..] => (Box::new(bzip2::bufread::MultiBzDecoder::new(buffered(file))), false),
        [b'P', b'K', 3, 4, ..] => return Err(io::Error::other("this is a zip archive: unpack it first")),
        _ => (Box::new(file), true),
    };
    let (magic, bytes) = first_bytes(bytes)?;
    Ok(match magic[..] {
        [0xff, 0xfe, ..] | [0xfe, 0xff, ..] => {
            Text { bytes: Box::new(DecodeReaderBytesBuilder::new().build(bytes)), is_plain: false }
        }
        [1..=255, 0, 1..=255, 0, 1..=255, 0] | [0, 1..=255, 0, 1..=255, 0, 1..=255] => {
            return Err(io::Error::other("this looks like UTF-16 without a BOM: save it as UTF-8"));
        }
        _ => Text { bytes: Box::new(bytes), is_plain },
    })
}

/// The first six bytes, and the whole stream again.
fn first_bytes<R: Read>(mut source: R) -> io::Result<(Vec<u8>, impl Read + use<R>)> {
    let mut magic = Vec::new();
    source.by_ref().take(6).read_to_end(&mut magic)?;
    Ok((magic.clone(), Cursor::new(magic).chain(source)))
}

/// Adds the bytes that pass through to a shared count.
pub struct Counted<R>(pub R, pub Arc<AtomicU64>);

impl<R: Read> Read for Counted<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let count = self.0.read(buffer)?;
        self.1.fetch_add(count as u64, Ordering::Relaxed);
        Ok(count)
    }
}
