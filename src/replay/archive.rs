//! The files of a replay, each looked at before anything is written.

use crate::input::{self, Anchor, Counted, Failing, ReadAhead, Survey, Text};
use crate::source::{Progress, Wanted};
use crate::syslog::Zones;
use crate::time::{self, DAY, Time};
use std::fs::File;
use std::io::{self, BufRead, BufReader, Cursor, Read, Seek, SeekFrom, Write};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::AtomicU64;

/// Files under one `--year` that start further apart than this may lie on both sides of a New Year.
const HALF_A_YEAR: Time = 183 * DAY;

enum Content {
    /// Opened when its turn comes, so that a year of files needs no more descriptors than a day.
    Path,
    /// A stream that had to be read twice, and the error that ended it.
    Spooled(File, Option<io::Error>),
    /// A stream, unpacked: its start, and the rest.
    Stream(Vec<u8>, Box<dyn Read + Send>),
}

pub struct Archive {
    pub name: String,
    path: PathBuf,
    /// Unknown for a stream.
    pub size: Option<u64>,
    /// When it was last written. For a stream, that is now.
    pub(super) modified: Time,
    pub survey: Survey,
    pub(super) zones: Zones,
    content: Content,
}

/// The archives that could be opened, in the order in which they start, and the doubts about their years.
/// Each of the others is reported.
pub fn survey_all(paths: &[PathBuf], year: Option<i16>, zones: &Zones) -> (Vec<Archive>, Vec<String>) {
    let open = |path: &PathBuf| {
        let name = input::shown_name(path);
        let archive = Archive::survey(path, name.clone(), year, zones.in_file(path));
        archive.inspect_err(|error| tracing::error!("cannot read {name}: {error}")).ok()
    };
    let mut archives: Vec<Archive> = paths.iter().filter_map(open).collect();
    sort(&mut archives);

    let doubt = |archive: &Archive| Some(format!("{}: {}", archive.name, archive.survey.year.doubt.as_ref()?));
    let mut doubts: Vec<String> = archives.iter().filter_map(doubt).collect();
    let given = archives.iter().filter(|archive| matches!(archive.survey.year.anchor, Anchor::Given(_)));
    let starts: Vec<_> = given.filter_map(|archive| Some((archive.survey.first?, &archive.name))).collect();
    if let [(early, first), .., (late, last)] = starts[..]
        && late - early > HALF_A_YEAR
    {
        doubts.push(format!("{first} and {last} start over six months apart, so one --year may not suit both"));
    }
    (archives, doubts)
}

pub(super) fn sort(archives: &mut [Archive]) {
    archives.sort_by(|a, b| (a.survey.first, &a.name).cmp(&(b.survey.first, &b.name)));
}

impl Archive {
    fn survey(path: &Path, name: String, year: Option<i16>, zones: Zones) -> io::Result<Archive> {
        let file = if path == "-" {
            File::from(std::os::fd::AsFd::as_fd(&io::stdin()).try_clone_to_owned()?)
        } else {
            File::open(path)?
        };
        let metadata = file.metadata()?;
        let archive = |size, modified, survey, content| {
            Ok(Archive { name, path: path.into(), size, modified, survey, zones: zones.clone(), content })
        };
        if metadata.is_dir() {
            return Err(io::Error::other("it is a directory: name the files in it"));
        } else if metadata.is_file() && path != "-" {
            let anchor = Anchor::of_file(year, path, &metadata, &zones.usual);
            let survey = input::survey(|| File::open(path), metadata.len(), Some(metadata.mtime()), anchor, &zones)?;
            return archive(Some(metadata.len()), metadata.mtime(), survey, Content::Path);
        }
        let anchor = Anchor::of_stream(year);
        let mut rest = input::unpack(file)?.bytes;
        let (start, failure, found) = input::sample(&mut rest, anchor, &zones);
        let rest = Failing(failure).chain(rest);
        if let Some(survey) = found {
            return archive(None, time::now(), survey, Content::Stream(start, Box::new(rest)));
        }
        // Only later lines can settle the year, or the pass of the hour that repeats.
        let (spool, failure) = spooled(Cursor::new(start).chain(rest)).map_err(|error| {
            io::Error::other(format!(
                "its year or hour needs a copy in a temporary file, which failed: {error}. Give --year, or set TMPDIR"
            ))
        })?;
        let size = spool.metadata()?.len();
        let survey = input::survey(|| rewound(&spool), size, None, anchor, &zones)?;
        archive(Some(size), time::now(), survey, Content::Spooled(spool, failure))
    }

    /// For a reader at its start.
    pub fn progress(&self, wanted: &Wanted) -> Progress {
        Progress::new(&self.path, self.survey.dater(&self.zones), wanted)
    }

    /// Its text for a look ahead. Of a stream that can be read only once, that is the start.
    pub(super) fn preview(&self) -> io::Result<Text> {
        match &self.content {
            Content::Path => input::unpack(File::open(&self.path)?),
            Content::Spooled(file, _) => input::unpack(rewound(file)?),
            Content::Stream(start, _) => Ok(Text { bytes: Box::new(Cursor::new(start.clone())), is_plain: false }),
        }
    }

    /// The whole lines among its first and its last `length` bytes. Only with `unpacks_all` does it take the time
    /// to get to the end of a packed file.
    pub(super) fn ends(&self, length: usize, unpacks_all: bool) -> io::Result<Vec<u8>> {
        let (Text { mut bytes, is_plain }, mut start, mut end) = (self.preview()?, Vec::new(), Vec::new());
        // The replay itself reports a damaged file.
        let _ = bytes.by_ref().take(length as u64).read_to_end(&mut start);
        let skipped = self.size.filter(|_| is_plain).and_then(|size| size.checked_sub(2 * length as u64));
        if let Some(skipped) = skipped {
            let mut file = File::open(&self.path)?;
            file.seek(SeekFrom::Start(length as u64 + skipped))?;
            bytes = Box::new(file.take(length as u64));
        }
        let mut is_cut = skipped.is_some();
        while (is_plain || unpacks_all) && matches!(bytes.by_ref().take(4 << 20).read_to_end(&mut end), Ok(1..)) {
            is_cut |= end.drain(..end.len().saturating_sub(length)).len() > 0;
        }
        if is_cut {
            start.truncate(memchr::memrchr(b'\n', &start).map_or(0, |last| last + 1));
            end.drain(..memchr::memchr(b'\n', &end).map_or(end.len(), |first| first + 1));
        }
        Ok([start, end].concat())
    }

    /// Its text. The bytes taken from its file are added to `bytes_read`.
    pub fn open(self, bytes_read: &Arc<AtomicU64>) -> io::Result<Box<dyn Read + Send>> {
        let Text { bytes, is_plain } = match self.content {
            Content::Path => input::unpack(Counted(File::open(self.path)?, bytes_read.clone()))?,
            Content::Spooled(file, failure) => {
                let text = input::unpack(Counted(rewound(&file)?, bytes_read.clone()))?;
                Text { bytes: Box::new(text.bytes.chain(Failing(failure))), ..text }
            }
            Content::Stream(start, rest) => {
                Text { bytes: Box::new(Counted(Cursor::new(start).chain(rest), bytes_read.clone())), is_plain: false }
            }
        };
        Ok(if is_plain { bytes } else { Box::new(ReadAhead::new(bytes, true)) })
    }
}

/// Copies `text` to a temporary file, packed, and returns it with the error that ended the reading.
fn spooled(text: impl Read) -> io::Result<(File, Option<io::Error>)> {
    let mut spool = zstd::Encoder::new(tempfile::tempfile()?, 1)?;
    let mut text = BufReader::with_capacity(64 * 1024, text);
    loop {
        match text.fill_buf() {
            Ok([]) => return Ok((spool.finish()?, None)),
            Ok(bytes) => spool.write_all(bytes)?,
            Err(error) => return Ok((spool.finish()?, Some(error))),
        }
        text.consume(text.buffer().len());
    }
}

fn rewound(file: &File) -> io::Result<File> {
    let mut file = file.try_clone()?;
    file.rewind()?;
    Ok(file)
}
