//! One open file of a log, and the mark by which its reading is taken up again.

use super::Options;
use super::family::{self, FileId, Member, file_id};
use super::tracked::{FileAt, Fingerprint, Likeness, Tracked};
use crate::index::Window;
use crate::input::{self, Anchor, Pass};
use crate::source::{Known, Pause, Progress, Reader};
use crate::syslog::{Dater, Dating};
use crate::time::Time;
use anyhow::{Context, Result, bail, ensure};
use serde::{Deserialize, Serialize};
use std::fs::{File, Metadata};
use std::io;
use std::os::unix::fs::MetadataExt;
use std::path::PathBuf;
use std::time::{Duration, Instant};

/// A writer may go on with a rotated file for this long, and with a deleted one for this long.
const LINGER: Duration = Duration::from_secs(600);
const LINGER_DELETED: Duration = Duration::from_secs(60);
/// Up to this size, a file is surveyed each time it grows, until it has a stamp.
const SURVEYED_AGAIN: u64 = 1 << 20;

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Mark {
    /// Where the next line starts, and how many came before it.
    pub offset: u64,
    pub line: u64,
    pub print: Fingerprint,
    /// Set where it is packed, and was reported as damaged.
    pub is_broken: bool,
    pub dating: Dating,
    #[serde(default)]
    pub known: Known,
    /// Until its first line is read: the time of the last line before a gap that it follows.
    pub gap_after: Option<Time>,
    /// Set where the offset is inside a line that is too long.
    pub skipping: bool,
    /// The inode, if this was the live file and not a copy of it.
    pub original: Option<u64>,
    /// The file that the log was a symlink to.
    pub target: Option<String>,
}

pub struct Cursor {
    pub reader: Reader<Tracked>,
    pub id: FileId,
    path: PathBuf,
    start: u64,
    /// As last seen.
    pub metadata: Metadata,
    pub changed: Instant,
    /// Its modification time when it last proved to hold what was read from it. No copy of it is older.
    pub modified: Time,
    /// Whether the reader has reached the size last seen.
    pub at_end: bool,
    /// Set where lines before this file's first may be missing.
    pub follows_gap: bool,
    pub is_broken: bool,
    /// Set where it is packed or UTF-16 and has changed. A decoder cannot go on past its end.
    pub is_outgrown: bool,
    pub original: Option<u64>,
    pub target: Option<String>,
}

impl Cursor {
    /// Opens a member at the mark that it matches, or else at its start. Also returns how it compares with each mark.
    pub fn open(member: &Member, marks: &[Mark], options: &Options) -> io::Result<(Cursor, Vec<Likeness>)> {
        if !std::fs::metadata(&member.path)?.is_file() {
            return Err(io::Error::other("it is not a plain file. For a pipe, use `leasedex run - < PIPE`"));
        }
        let file = File::open(&member.path)?;
        let metadata = file.metadata()?;
        let mut tracked = Tracked::open(file)?;
        let likeness: Vec<_> = marks.iter().map(|mark| tracked.compare(&mark.print)).collect::<io::Result<_>>()?;
        let resumed = marks.iter().zip(&likeness).filter_map(|(mark, likeness)| match *likeness {
            Likeness::Same => Some(mark.clone()),
            Likeness::Shorter(length) => Some(Mark { offset: mark.offset.min(length), ..mark.clone() }),
            Likeness::Unsure | Likeness::Other => None,
        });
        let mark = resumed.filter(|mark| mark.offset <= tracked.fingerprint().end.0).max_by_key(|mark| mark.offset);
        let mark = mark.unwrap_or_default();
        tracked.start_at(mark.offset);
        tracked.limit = metadata.len();

        let mut dater = Dater::in_zones(options.zones.in_file(&member.log), Anchor::of_stream(options.year).hint());
        dater.state = mark.dating;
        let mut reader = Reader::new(tracked, Progress::new(&member.log, dater, &options.wanted).followed());
        (reader.progress.name, reader.progress.number) = (input::shown_name(&member.path), mark.line);
        reader.progress.recall(&mark.known);
        reader.lines.skipping = mark.skipping;
        let target = member.is_live.then(|| family::link_target(&member.path)).flatten();
        let cursor = Cursor {
            reader,
            id: file_id(&metadata),
            path: member.path.clone(),
            start: mark.offset,
            changed: Instant::now(),
            modified: metadata.mtime(),
            is_broken: mark.is_broken,
            is_outgrown: false,
            at_end: false,
            follows_gap: false,
            original: Some(metadata.ino()).filter(|&inode| member.is_live || mark.original == Some(inode)),
            target: target.map(|target| target.to_string_lossy().into_owned()).or(mark.target),
            metadata,
        };
        Ok((cursor, likeness))
    }

    pub fn mark(&self) -> Mark {
        let Reader { lines, progress, .. } = &self.reader;
        Mark {
            offset: self.offset(),
            line: progress.number,
            print: lines.source.fingerprint(),
            is_broken: self.is_broken,
            dating: progress.dater.state,
            known: progress.known(),
            gap_after: progress.senders.lost_from.map(|from| from - 1),
            skipping: lines.skipping,
            original: self.original,
            target: self.target.clone(),
        }
    }

    pub fn pump(&mut self, window: &mut Window, until: Time) -> io::Result<Pause> {
        let pause = self.reader.pump(window, until)?;
        // Lines that were waiting in the buffer prove nothing about the file as it is now.
        if pause == Pause::End && self.has_content() {
            self.modified = self.metadata.mtime();
        }
        Ok(pause)
    }

    /// Notes that lines are gone between the one at `time` and this file's first.
    pub fn follow_gap(&mut self, time: Option<Time>) {
        self.follows_gap = true;
        if self.offset() == 0 && self.reader.progress.senders.lost_from.is_none() {
            self.reader.progress.senders.lost_from = time.map(|time| time + 1);
        }
    }

    pub fn offset(&self) -> u64 {
        self.start + self.reader.lines.consumed()
    }

    pub fn file(&self) -> &File {
        &self.reader.lines.source.file
    }

    pub fn is_plain(&self) -> bool {
        self.reader.lines.source.is_plain
    }

    /// Whether anything was ever seen in it.
    pub fn has_content(&self) -> bool {
        self.reader.lines.source.fingerprint().end.0 > 0
    }

    pub fn unread_bytes(&self) -> u64 {
        let size = self.file().metadata().map_or(0, |metadata| metadata.len());
        match self.is_plain() {
            true => size.saturating_sub(self.offset()),
            false => u64::from(!self.at_end) * size,
        }
    }

    /// Takes the file's present size as the limit of the next reading, and says whether it has changed.
    pub fn look(&mut self, metadata: Metadata) -> bool {
        let state = |metadata: &Metadata| (metadata.len(), metadata.mtime(), metadata.mtime_nsec());
        let has_changed = state(&metadata) != state(&self.metadata);
        self.is_outgrown |= has_changed && !self.is_plain();
        if has_changed && self.is_plain() {
            self.reader.lines.source.limit = metadata.len();
            (self.at_end, self.changed) = (false, Instant::now());
        }
        self.metadata = metadata;
        has_changed
    }

    /// Whether a writer can be taken to have left it, given that a later file is in use.
    pub fn is_abandoned(&self) -> bool {
        self.changed.elapsed() > if self.metadata.nlink() == 0 { LINGER_DELETED } else { LINGER }
    }

    /// Before the first stamp is read, settles its year, and carries on from the file before.
    pub fn prepare(&mut self, before: Option<&Mark>, options: &Options) -> Result<()> {
        let (size, progress) = (self.metadata.len(), &mut self.reader.progress);
        if progress.dater.state.year.is_some() || (progress.number > 0 && size > SURVEYED_AGAIN) {
            return Ok(());
        }
        let earlier = before.map(|mark| mark.dating).unwrap_or_default();
        progress.dater.state = Dating { year: None, ..earlier };
        before.inspect(|mark| progress.recall(&mark.known));
        // --year names the year in which the log began, which may have turned since.
        if options.year.is_some() && earlier.year.is_some() {
            progress.dater.state.year = earlier.year;
            return Ok(());
        }
        let zones = progress.dater.zones.clone();
        let anchor = Anchor::of_file(options.year, &self.path, &self.metadata, &zones.usual);
        let open = || Ok(FileAt(self.reader.lines.source.file.clone(), 0));
        let survey = input::survey(open, size, Some(self.metadata.mtime()), anchor, &zones);
        let survey = survey.with_context(|| format!("cannot read {}", progress.name))?;
        if earlier.previous.is_none() {
            ensure!(
                survey.pass != Pass::Unknown || options.is_dry_run,
                "{}: it starts in the hour that repeats, and nothing shows in which pass. \
                 Index it with `leasedex replay --repeated-hour`, and move it out of the way",
                progress.name
            );
            progress.dater = survey.dater(&zones);
        }
        let year = survey.year;
        progress.dater.hint = year.hint;
        match year.doubt {
            Some(_) if earlier.year.is_some() => progress.dater.state.year = earlier.year,
            Some(doubt) if options.is_dry_run => {
                tracing::warn!("{}: {doubt}. A real run would need --year", progress.name)
            }
            Some(doubt) => bail!("{}: {doubt}. Give the year of its first line with --year", progress.name),
            None => {}
        }
        Ok(())
    }
}
