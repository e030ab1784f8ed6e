//! One log: the file at a path, and the files that it was rotated into while they have lines to give.

use super::Options;
use super::cursor::{Cursor, Mark};
use super::family::{FileId, file_id};
use super::search::Search;
use super::skipped::Scene;
use super::tracked;
use super::zone_check::ZoneCheck;
use crate::index::Window;
use crate::input::{Next, records, shown_name};
use crate::source::Pause;
use crate::syslog;
use crate::time::Time;
use anyhow::Result;
use serde::{Deserialize, Serialize};
use std::io;
use std::os::unix::fs::MetadataExt;
use std::path::PathBuf;
use std::time::{Duration, Instant};

/// How soon a file is opened again, if it could not be read or has outgrown its decoder.
const RETRY: Duration = Duration::from_millis(500);
/// A file with more files in use after it has been left by its writer.
const MOST_LATER: usize = 2;

/// A log's position, as it is stored.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Position {
    /// Oldest first.
    pub marks: Vec<Mark>,
    /// Rotated files that were last modified before this time have been read.
    pub since: Time,
    /// How many times lines were found to be gone.
    pub gaps: u64,
}

pub struct Log {
    path: PathBuf,
    name: String,
    /// Oldest first.
    cursors: Vec<Cursor>,
    /// The marks that no open file answers to yet.
    unplaced: Position,
    /// What the path led to at the last search.
    live: Option<FileId>,
    search_at: Option<Instant>,
    zone_check: ZoneCheck,
    /// The last problem that was reported, so that it is said once.
    problem: Option<String>,
}

impl Log {
    pub fn new(path: PathBuf, position: Position) -> Self {
        let (name, search_at) = (shown_name(&path), Some(Instant::now()));
        let zone_check = ZoneCheck::at_start();
        Log { path, name, cursors: Vec::new(), unplaced: position, live: None, search_at, zone_check, problem: None }
    }

    pub fn position(&self) -> Position {
        let marks = self.unplaced.marks.iter().cloned().chain(self.cursors.iter().map(Cursor::mark)).collect();
        Position { marks, since: self.since(&self.cursors), gaps: self.unplaced.gaps }
    }

    /// How far back a search must reach to find `cursors` and all that came after them.
    fn since(&self, cursors: &[Cursor]) -> Time {
        // While a search is owed, its time stands: it may reach back to files that have no mark.
        let is_owed = self.search_at.is_some() || !self.unplaced.marks.is_empty();
        let times = cursors.iter().map(|cursor| cursor.modified);
        times.chain(is_owed.then_some(self.unplaced.since)).min().unwrap_or(self.unplaced.since)
    }

    pub fn gaps(&self) -> u64 {
        self.unplaced.gaps
    }

    pub fn unread_bytes(&self) -> u64 {
        self.cursors.iter().map(Cursor::unread_bytes).sum()
    }

    /// For how long none of its files has changed.
    pub fn quiet_for(&self) -> Duration {
        self.cursors.iter().map(|cursor| cursor.changed.elapsed()).min().unwrap_or(Duration::MAX)
    }

    /// Whether its path leads nowhere, and nothing more will come from what it led to.
    pub fn is_over(&self) -> bool {
        let is_done = |cursor: &Cursor| cursor.at_end && cursor.is_abandoned();
        self.live.is_none() && self.search_at.is_none() && self.cursors.iter().all(is_done)
    }

    /// Looks for growth and rotation, and says whether there is anything to read.
    pub fn look(&mut self, options: &Options) -> Result<bool> {
        let mut live = std::fs::metadata(&self.path).ok();
        let mut must_search =
            live.as_ref().map(file_id) != self.live || self.search_at.is_some_and(|at| at <= Instant::now());
        // Newest first, so that what a writer put in the old file before it moved on is always seen.
        for cursor in self.cursors.iter_mut().rev() {
            let metadata = live.take_if(|live| file_id(live) == cursor.id).map_or_else(|| cursor.file().metadata(), Ok);
            // An empty file has no fingerprint to show that it was filled, copied and truncated.
            must_search |= metadata.is_ok_and(|metadata| cursor.look(metadata)) && !cursor.has_content();
        }
        if self.cursors.iter().any(|cursor| cursor.is_outgrown && cursor.at_end && cursor.changed.elapsed() > RETRY) {
            self.close();
            must_search = true;
        }
        if must_search {
            self.search(options);
            if self.search_at.is_some_and(|at| at <= Instant::now()) {
                return Ok(false);
            }
        }
        let mut is_held = false;
        let newest = self.cursors.iter().rfind(|cursor| cursor.has_content());
        if let Some(cursor) = newest.filter(|cursor| options.check_zone && cursor.is_plain() && !cursor.at_end) {
            let is_unread = cursor.metadata.len() > cursor.offset();
            is_held = is_unread
                && self.zone_check.holds_file(
                    cursor.file(),
                    &cursor.metadata,
                    &self.name,
                    &cursor.reader.progress.dater.zones,
                )?;
        }
        let can_retire = self.cursors.len() > 1 && self.cursors[0].is_abandoned();
        Ok(!is_held && (can_retire || self.cursors.iter().any(|cursor| !cursor.at_end)))
    }

    /// Reads its files, oldest first, as [`crate::source::Reader::pump`] reads one.
    pub fn pump(&mut self, window: &mut Window, until: Time, options: &Options) -> Result<Pause> {
        self.retire(window);
        while let Some(index) = self.cursors.iter().position(|cursor| !cursor.at_end) {
            let (earlier, later) = self.cursors.split_at_mut(index);
            let cursor = &mut later[0];
            for empty in earlier.iter_mut().filter(|earlier| earlier.offset() == 0) {
                empty.reader.progress.senders.lost_from.take().inspect(|from| cursor.follow_gap(Some(from - 1)));
            }
            let mut before = earlier.iter_mut().rfind(|cursor| cursor.has_content());
            let met = match &mut before {
                Some(before) if cursor.offset() == 0 => meet(before, cursor, window),
                _ => Ok(true),
            };
            if matches!(met, Ok(true)) {
                cursor.prepare(before.map(|before| before.mark()).as_ref(), options)?;
            }
            match met.and_then(|met| if met { cursor.pump(window, until) } else { Ok(Pause::End) }) {
                Ok(Pause::End) => cursor.at_end = true,
                Ok(pause) => return Ok(pause),
                Err(error) if tracked::is_truncation(&error) => self.close(),
                Err(error) if cursor.is_plain() => {
                    let problem = format!("cannot read {}: {error}. Trying again", cursor.reader.progress.name);
                    self.say_once(problem);
                    break;
                }
                Err(error) => self.give_up_unpacking(index, &error),
            }
        }
        Ok(Pause::End)
    }

    /// As after a restart, the next search finds from the content where each file's lines now are.
    fn close(&mut self) {
        (self.unplaced, self.search_at) = (self.position(), Some(Instant::now()));
        self.cursors.clear();
    }

    fn give_up_unpacking(&mut self, index: usize, error: &io::Error) {
        let cursor = &mut self.cursors[index];
        cursor.at_end = true;
        if !std::mem::replace(&mut cursor.is_broken, true) {
            let (name, line) = (&cursor.reader.progress.name, cursor.reader.progress.number);
            if Some(cursor.id) == self.live && error.kind() == io::ErrorKind::UnexpectedEof {
                tracing::warn!("{name} breaks off after line {line}. If more is written to it, that will be read");
            } else {
                tracing::warn!("lines are gone: {name} cannot be unpacked past line {line}: {error}");
                self.unplaced.gaps += 1;
            }
        }
        // What is left of its last line must not be joined to the next file's first.
        let last_line = self.cursors[index].mark().dating.previous;
        if let Some(next) = self.cursors.get_mut(index + 1) {
            next.follow_gap(last_line);
        }
    }

    /// Closes the oldest files once their writer has moved on.
    fn retire(&mut self, window: &mut Window) {
        while let [oldest, later @ ..] = &self.cursors[..] {
            let in_use = later.iter().filter(|cursor| cursor.offset() > 0).count();
            let is_left = oldest.at_end && (in_use > MOST_LATER || (in_use > 0 && oldest.is_abandoned()));
            // Without its mark, a file that a search still finds would be read again.
            if !is_left || (oldest.metadata.nlink() > 0 && oldest.metadata.mtime() >= self.since(later)) {
                break;
            }
            self.cursors.remove(0).reader.finish(window, Time::MAX);
        }
    }

    /// Opens the files that hold the rest of the log, and reports what is missing.
    fn search(&mut self, options: &Options) {
        let Position { marks, since, .. } = self.position();
        self.unplaced.since = since;
        let Some(mut search) = Search::of(&self.path, &marks, since, &self.cursors, options) else {
            self.search_at = Some(Instant::now());
            return;
        };
        let was_vacant = std::mem::replace(&mut self.live, search.live()).is_none();
        let unreadable = search.unreadable.take();
        let missing = self.missing(&marks, &search);
        let scene = Scene { path: &self.path, marks: &marks, open: &self.cursors, search: &search, options };
        let skipped = (missing.is_empty() && unreadable.is_none()).then(|| scene.skipped(was_vacant, since)).flatten();
        search.add_to(&mut self.cursors);
        if let Some((why, live)) = skipped.zip(self.cursors.last_mut()) {
            tracing::warn!("lines may be gone from {}: {why}. Replay the files that were rotated meanwhile", self.name);
            live.follow_gap(marks.iter().rev().find_map(|mark| mark.dating.previous));
            self.unplaced.gaps += 1;
        }
        // The mark of an empty file answers to none, so a gap that it followed is handed on here.
        let open_gap = marks.iter().find_map(|mark| mark.gap_after);
        if unreadable.is_some() || !missing.is_empty() || open_gap.is_some() {
            let mut last_line = open_gap.or(missing.iter().find_map(|mark| mark.dating.previous));
            for cursor in self.cursors.iter_mut().filter(|cursor| cursor.offset() == 0) {
                cursor.follow_gap(last_line.take());
            }
        }
        self.search_at = unreadable.is_some().then(|| Instant::now() + RETRY);
        // A mark may yet be answered by a file that cannot be read now, or by a folder that comes back.
        self.unplaced.marks.retain(|mark| missing.contains(&mark));
        match (unreadable, self.live) {
            (Some(problem), _) => self.say_once(format!("{problem}. Trying again until it can be read")),
            (None, None) => self.say_once(match std::fs::metadata(&self.path) {
                Err(error) if error.kind() != io::ErrorKind::NotFound => {
                    format!("cannot read {}: {error}. Waiting for it", self.name)
                }
                _ => format!("{} does not exist. Waiting for it", self.name),
            }),
            (None, Some(_)) => {
                (self.problem, self.unplaced.marks) = (None, Vec::new());
                missing.first().into_iter().for_each(|mark| self.report_gap(mark));
            }
        }
    }

    /// The marks of files that may have had more to give, and that the search did not find.
    fn missing<'a>(&self, marks: &'a [Mark], search: &Search) -> Vec<&'a Mark> {
        let is_in_hand = |index: usize| {
            // A file that is still open is read to its end. Only what came after it can be lost.
            let cursor = index.checked_sub(self.unplaced.marks.len()).map(|index| &self.cursors[index]);
            cursor.is_some_and(|cursor| search.index_of(cursor.id).is_some() || !search.has_unread_archive)
        };
        let newest_read = marks.iter().rposition(|mark| mark.offset > 0).unwrap_or(0);
        let unfinished = marks.iter().enumerate().skip(newest_read).filter(|(_, mark)| mark.print.end.0 > 0);
        unfinished.filter(|&(index, _)| !search.is_found[index] && !is_in_hand(index)).map(|(_, mark)| mark).collect()
    }

    fn report_gap(&mut self, mark: &Mark) {
        tracing::warn!(
            "lines may be gone: {} was read to line {}, and no rotated file carries on from there. \
             If the rest is elsewhere, replay it",
            self.name,
            mark.line
        );
        self.unplaced.gaps += 1;
    }

    fn say_once(&mut self, problem: String) {
        if self.problem.as_ref() != Some(&problem) {
            tracing::warn!("{problem}");
            self.problem = Some(problem);
        }
    }
}

/// Sees to a line that the file `before` left without its newline, once the file `after` has a
/// first line. Says whether `after` can be read.
fn meet(before: &mut Cursor, after: &mut Cursor, window: &mut Window) -> io::Result<bool> {
    if before.reader.lines.rest().is_empty() {
        return Ok(true);
    }
    match after.reader.lines.peek()? {
        Next::End => return Ok(false),
        // Between a copy and the truncation after it, bytes can be lost. Halves from both sides of
        // that could give one subscriber's address to another's circuit.
        Next::Line(end)
            if before.original.is_some()
                && !after.follows_gap
                && syslog::header(end).is_none()
                && !records::is_header(end)
                && !before.reader.rest_is_whole() =>
        {
            before.reader.finish_with(end, window);
            after.reader.lines.consume();
            after.reader.progress.number += 1;
        }
        _ if before.original.is_none() || before.reader.rest_is_whole() => _ = before.reader.finish(window, Time::MAX),
        // Its writer may yet finish it.
        _ => {}
    }
    Ok(true)
}
