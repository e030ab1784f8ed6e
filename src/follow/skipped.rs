//! Noticing a file that came and went unseen, under a name that is not known as one of the log's.
//!
//! Such a file is not read: only its name would say that it is this log's, or where it stands in it.

use super::Options;
use super::cursor::{Cursor, Mark};
use super::family::{self, file_id};
use super::search::Search;
use super::tracked::Likeness;
use crate::input::{shown_name, unpack, unpacked_name};
use crate::source::Formats;
use crate::time::Time;
use std::fs::{self, File};
use std::io::Read;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::time::UNIX_EPOCH;

/// A rotation makes the new file within this many seconds of moving the old one.
const ROTATION: Time = 2;
/// How much of a file is searched for a DHCPUSER line.
const SAMPLE: u64 = 1 << 20;

/// A log, at the moment of a search.
pub struct Scene<'a> {
    pub path: &'a Path,
    pub marks: &'a [Mark],
    pub open: &'a [Cursor],
    pub search: &'a Search,
    pub options: &'a Options,
}

impl Scene<'_> {
    /// Why a file may lie between the newest mark and the live file. `was_vacant` is set where the
    /// path was seen to lead nowhere, and `since` is the position's.
    pub fn skipped(&self, was_vacant: bool, since: Time) -> Option<String> {
        let (live, name) = (self.search.live()?, family::name(self.path));
        let Some(last) = self.open.last() else {
            // After a restart, a file that had lines is missed by its mark. An empty one is not.
            self.marks.last().filter(|mark| mark.print.end.0 == 0)?;
            return self.stray(&[self.path], since, |other| other.starts_with(&name));
        };
        let target = family::link_target(self.path);
        let is_repointed = last
            .target
            .as_ref()
            .zip(target.as_ref())
            .is_some_and(|(old, new)| family::rotated_from(Path::new(old)) != family::rotated_from(new));
        let has_left = self.search.index_of(last.id).is_none() && self.search.is_found.last() == Some(&false);
        if last.id == live || !(has_left || is_repointed) {
            return None;
        }
        let moved = family::present_path(last.file()).unwrap_or_default();
        let stem = name.split('.').next().filter(|stem| !stem.is_empty()).unwrap_or(&name);
        let shape = |name: &str| unpacked_name(name).replace(|letter: char| letter.is_ascii_digit(), "");
        let is_alike = |other: &str| other.contains(stem) || shape(other) == shape(&family::name(&moved));
        self.stray(&[self.path, &moved], last.modified, is_alike).or_else(|| {
            let made = fs::metadata(self.path).ok()?.created().ok()?.duration_since(UNIX_EPOCH).ok()?;
            let pause = made.as_secs() as Time - last.file().metadata().ok()?.ctime();
            (has_left && !was_vacant && pause > ROTATION)
                .then(|| format!("its file was made {pause} s after the last one left, so another may lie between"))
        })
    }

    /// Looks beside `neighbours` for a file of lease lines that was written from `since` on, and never read.
    fn stray(&self, neighbours: &[&Path], since: Time, is_alike: impl Fn(&str) -> bool) -> Option<String> {
        let is_stray = |path: &PathBuf| {
            let metadata = fs::metadata(path).ok().filter(|it| it.is_file() && it.mtime() >= since)?;
            let id = file_id(&metadata);
            if self.search.index_of(id).is_some() || self.open.iter().any(|cursor| cursor.id == id) {
                return None;
            }
            let member = family::Member { path: path.clone(), log: self.path.into(), id, is_live: false };
            let (_, likeness) = Cursor::open(&member, self.marks, self.options).ok()?;
            let mut start = Vec::new();
            // What a damaged file gives before its fault is enough.
            let _ = unpack(File::open(path).ok()?).ok()?.bytes.take(SAMPLE).read_to_end(&mut start);
            (Formats::has_marker(&start) && likeness.iter().all(|&it| it == Likeness::Other)).then_some(())
        };
        let entries = neighbours.iter().filter_map(|path| fs::read_dir(path.parent()?).ok()).flatten().flatten();
        let mut paths = entries.map(|entry| entry.path()).filter(|path| is_alike(&family::name(path)));
        let stray = paths.find(|path| is_stray(path).is_some())?;
        Some(format!("{} may be a rotated file of it, under a name that is not followed", shown_name(&stray)))
    }
}
