//! Compressed and UTF-16 files, known by their first bytes.

use encoding_rs_io::DecodeReaderBytesBuilder;
use std::fmt;
use std::io::{self, BufReader, Cursor, Read};
use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

/// A file's text.
pub struct Text {
    pub bytes: Box<dyn Read + Send>,
    /// Whether these are the file's own bytes.
    pub is_plain: bool,
}

type Bytes = Box<dyn Read + Send>;

/// A rotation that is set up wrongly packs its archives again each time.
const MOST_LAYERS: usize = 8;

/// Where a tar header names its kind, after fields that are padded with NUL bytes.
const TAR_MAGIC: Range<usize> = 257..262;

/// What else a log may come as. Read as text, these would seem to hold no lines.
const UNREAD: [(&[u8], &str); 7] = [
    (b"7z\xbc\xaf", "a 7z archive: unpack it first"),
    (b"Rar!\x1a", "a RAR archive: unpack it first"),
    (b"\x04\x22\x4d\x18", "packed with lz4: unpack it first"),
    (b"LZIP\x01", "packed with lzip: unpack it first"),
    (b"\x1f\x9d", "packed with compress: unpack it first"),
    (b"LPKSHH", "a systemd journal: pipe `journalctl -o short-iso` into `leasedex replay -`"),
    (b"\xff\xfe\0\0", "UTF-32: save it as UTF-8"),
];

/// The cause inside the error for a zip archive. It has a type because a spreadsheet's workbook is one too.
#[derive(Debug)]
pub struct ZipArchive;

impl fmt::Display for ZipArchive {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        out.write_str("this is a zip archive: unpack it first")
    }
}

impl std::error::Error for ZipArchive {}

pub fn unpack(file: impl Read + Send + 'static) -> io::Result<Text> {
    let mut bytes: Bytes = Box::new(file);
    for layer in 0..=MOST_LAYERS {
        let (magic, whole) = first_bytes(bytes)?;
        let buffered = |file| BufReader::with_capacity(16 * 1024, file);
        bytes = match magic[..] {
            [0x1f, 0x8b, ..] => Box::new(flate2::bufread::MultiGzDecoder::new(buffered(whole))),
            // The second is a skippable frame, with which pzstd begins.
            [0x28, 0xb5, 0x2f, 0xfd, ..] | [0x50..=0x5f, 0x2a, 0x4d, 0x18, ..] => {
                Box::new(zstd::Decoder::with_buffer(buffered(whole))?)
            }
            [0xfd, b'7', b'z', b'X', b'Z', 0, ..] => {
                Box::new(liblzma::bufread::XzDecoder::new_multi_decoder(buffered(whole)))
            }
            [b'B', b'Z', b'h', b'1'..=b'9', ..] => Box::new(bzip2::bufread::MultiBzDecoder::new(buffered(whole))),
            _ => return decode(&magic, whole, layer == 0),
        };
    }
    Err(io::Error::other(format!("it is packed more than {MOST_LAYERS} times over: unpack it first")))
}

fn decode(magic: &[u8], bytes: Bytes, is_plain: bool) -> io::Result<Text> {
    if let Some((_, kind)) = UNREAD.iter().find(|(start, _)| magic.starts_with(start)) {
        return Err(io::Error::other(format!("this is {kind}")));
    }
    match magic {
        _ if magic.get(TAR_MAGIC) == Some(b"ustar") && magic[..TAR_MAGIC.start].contains(&0) => {
            Err(io::Error::other("this is a tar archive: unpack it first"))
        }
        [b'P', b'K', 3, 4, ..] => Err(io::Error::other(ZipArchive)),
        // The decoder takes a BOM with nothing after it for text.
        [0xff, 0xfe] | [0xfe, 0xff] => Ok(Text { bytes: Box::new(io::empty()), is_plain: false }),
        [0xff, 0xfe, ..] | [0xfe, 0xff, ..] => {
            Ok(Text { bytes: Box::new(DecodeReaderBytesBuilder::new().build(bytes)), is_plain: false })
        }
        [1..=255, 0, 1..=255, 0, 1..=255, 0, ..] | [0, 1..=255, 0, 1..=255, 0, 1..=255, ..] => {
            Err(io::Error::other("this looks like UTF-16 without a BOM: save it as UTF-8"))
        }
        _ => Ok(Text { bytes, is_plain }),
    }
}

/// The first bytes, and the whole stream again.
fn first_bytes(mut stream: Bytes) -> io::Result<(Vec<u8>, Bytes)> {
    let mut magic = Vec::new();
    let failure = match stream.by_ref().take(TAR_MAGIC.end as u64).read_to_end(&mut magic) {
        Err(error) if magic.is_empty() => return Err(error),
        read => read.err(),
    };
    Ok((magic.clone(), Box::new(Cursor::new(magic).chain(Failing(failure)).chain(stream))))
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

/// Gives again, at the same point of the stream, an error that a first look met.
pub struct Failing(pub Option<io::Error>);

impl Read for Failing {
    fn read(&mut self, _: &mut [u8]) -> io::Result<usize> {
        self.0.take().map_or(Ok(0), Err)
    }
}
