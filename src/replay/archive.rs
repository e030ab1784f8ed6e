//! The files of a replay, each looked at before anything is written.

use crate::input::{self, Anchor, Counted, Failing, ReadAhead, Survey, Text};
use crate::source::Progress;
use crate::time::{DAY, Time};
use jiff::tz::TimeZone;
use std::fs::File;
use std::io::{self, BufRead, BufReader, Cursor, Read, Seek, Write};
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
    /// A stream, unpacked.
    Stream(Box<dyn Read + Send>),
}

pub struct Archive {
    pub name: String,
    path: PathBuf,
    /// Unknown for a stream.
    pub size: Option<u64>,
    pub survey: Survey,
    content: Content,
}

/// The archives that could be opened, in the order in which they start, and the doubts about their years.
/// Each of the others is reported.
pub fn survey_all(paths: &[PathBuf], year: Option<i16>, zone: &TimeZone) -> (Vec<Archive>, Vec<String>) {
    let open = |path: &PathBuf| {
        let name = input::shown_name(path);
        let archive = Archive::survey(path, name.clone(), year, zone);
        archive.inspect_err(|error| tracing::error!("cannot read {name}: {error}")).ok()
    };
    let mut archives: Vec<Archive> = paths.iter().filter_map(open).collect();
    archives.sort_by(|a, b| (a.survey.first, &a.name).cmp(&(b.survey.first, &b.name)));
    archives.iter().for_each(|archive| archive.survey.warn_of_repeated_hour(&archive.name));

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

impl Archive {
    fn survey(path: &Path, name: String, year: Option<i16>, zone: &TimeZone) -> io::Result<Archive> {
        let file = if path == "-" {
            File::from(std::os::fd::AsFd::as_fd(&io::stdin()).try_clone_to_owned()?)
        } else {
            File::open(path)?
        };
        let metadata = file.metadata()?;
        if metadata.is_dir() {
            return Err(io::Error::other("it is a directory: name the files in it"));
        } else if metadata.is_file() && path != "-" {
            let anchor = Anchor::of_file(year, path, &metadata, zone);
            let survey = input::survey(|| File::open(path), metadata.len(), anchor, zone)?;
            return Ok(Archive { name, path: path.into(), size: Some(metadata.len()), survey, content: Content::Path });
        }
        let anchor = Anchor::of_stream(year);
        let mut rest = input::unpack(file)?.bytes;
        let (start, failure, found) = input::sample(&mut rest, anchor, zone);
        let mut whole = Cursor::new(start).chain(Failing(failure)).chain(rest);
        if let Some(survey) = found {
            return Ok(Archive {
                name,
                path: path.into(),
                size: None,
                survey,
                content: Content::Stream(Box::new(whole)),
            });
        }
        // Only later lines can settle the year, or the pass of the hour that repeats.
        let (spool, failure) = spooled(&mut whole).map_err(|error| {
            io::Error::other(format!(
                "its year or hour needs a copy in a temporary file, which failed: {error}. Give --year, or set TMPDIR"
            ))
        })?;
        let size = spool.metadata()?.len();
        let survey = input::survey(|| rewound(&spool), size, anchor, zone)?;
        Ok(Archive { name, path: path.into(), size: Some(size), survey, content: Content::Spooled(spool, failure) })
    }

    /// For a reader at its start.
    pub fn progress(&self, zone: &TimeZone) -> Progress {
        Progress::new(&self.path, self.survey.dater(zone))
    }

    /// Its text. The bytes taken from its file are added to `bytes_read`.
    pub fn open(self, bytes_read: &Arc<AtomicU64>) -> io::Result<Box<dyn Read + Send>> {
        let Text { bytes, is_plain } = match self.content {
            Content::Path => input::unpack(Counted(File::open(self.path)?, bytes_read.clone()))?,
            Content::Spooled(file, failure) => {
                let text = input::unpack(Counted(rewound(&file)?, bytes_read.clone()))?;
                Text { bytes: Box::new(text.bytes.chain(Failing(failure))), ..text }
            }
            Content::Stream(text) => Text { bytes: Box::new(Counted(text, bytes_read.clone())), is_plain: false },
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
