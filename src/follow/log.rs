//! One log: the file at a path, and the files that it was rotated into while they have lines to give.

use super::Options;
use super::cursor::{Cursor, Mark};
use super::family::{self, FileId, Member, file_id};
use super::tracked::{self, Likeness};
use super::zone_check::ZoneCheck;
use crate::index::{Pause, Window};
use crate::input::Next;
use crate::lease::text;
use crate::syslog;
use crate::time::Time;
use anyhow::Result;
use serde::{Deserialize, Serialize};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::MetadataExt;
use std::path::PathBuf;
use std::time::{Duration, Instant};

/// How soon a file that could not be read is tried again.
const RETRY: Duration = Duration::from_millis(500);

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
        let (name, search_at) = (text::shown_bytes(path.as_os_str().as_bytes()), Some(Instant::now()));
        let zone_check = ZoneCheck::at_start();
        Log { path, name, cursors: Vec::new(), unplaced: position, live: None, search_at, zone_check, problem: None }
    }

    pub fn position(&self) -> Position {
        let marks: Vec<Mark> =
            self.unplaced.marks.iter().cloned().chain(self.cursors.iter().map(Cursor::mark)).collect();
        // Until the first search, the stored time stands: it may reach back to files that have no mark.
        let since = marks.iter().map(|mark| mark.modified).min().filter(|_| !self.cursors.is_empty());
        Position { since: since.unwrap_or(self.unplaced.since), marks, gaps: self.unplaced.gaps }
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
            is_held =
                is_unread && self.zone_check.holds_file(cursor.file(), &cursor.metadata, &self.name, &options.zone)?;
        }
        let can_retire = self.cursors.len() > 1 && self.cursors[0].is_abandoned();
        Ok(!is_held && (can_retire || self.cursors.iter().any(|cursor| !cursor.at_end)))
    }

    /// Reads its files, oldest first, as [`crate::index::Reader::pump`] reads one.
    pub fn pump(&mut self, window: &mut Window, until: Time, options: &Options) -> Result<Pause> {
        for index in 0..self.cursors.len() {
            if self.cursors[index].at_end {
                continue;
            }
            let (earlier, later) = self.cursors.split_at_mut(index);
            let (cursor, mut before) = (&mut later[0], earlier.iter_mut().rfind(|cursor| cursor.has_content()));
            let met = match &mut before {
                Some(before) if cursor.offset() == 0 => meet(before, cursor, window),
                _ => Ok(true),
            };
            if matches!(met, Ok(true)) {
                cursor.prepare(before.map(|before| before.mark()).as_ref(), options)?;
            }
            match met.and_then(|met| if met { cursor.reader.pump(window, until) } else { Ok(Pause::End) }) {
                Ok(Pause::End) => cursor.at_end = true,
                Ok(pause) => return Ok(pause),
                Err(error) if tracked::is_truncation(&error) => {
                    self.unplaced.since = self.position().since;
                    self.unplaced.marks.push(self.cursors.remove(index).mark());
                    self.search_at = Some(Instant::now());
                    return Ok(Pause::End);
                }
                Err(error) if cursor.is_plain() => {
                    let problem = format!("cannot read {}: {error}. Trying again", cursor.reader.place.name);
                    self.say_once(problem);
                    return Ok(Pause::End);
                }
                Err(error) => {
                    let place = &cursor.reader.place;
                    tracing::warn!(
                        "lines are gone: {} cannot be unpacked past line {}: {error}",
                        place.name,
                        place.number
                    );
                    cursor.at_end = true;
                    self.unplaced.gaps += 1;
                    later[1..].iter_mut().take(1).for_each(|next| next.follows_gap = true);
                }
            }
        }
        self.retire(window);
        Ok(Pause::End)
    }

    /// Closes the oldest files once their writer has moved on.
    fn retire(&mut self, window: &mut Window) {
        while let [oldest, later @ ..] = &mut self.cursors[..] {
            let in_use = later.iter().filter(|cursor| cursor.offset() > 0).count();
            // Without its mark, a file that a search still finds would be read again.
            let others = later.iter().map(|cursor| cursor.metadata.mtime());
            let since = others.chain(self.unplaced.marks.iter().map(|mark| mark.modified)).min();
            let is_out_of_sight =
                oldest.metadata.nlink() == 0 || since.is_some_and(|since| oldest.metadata.mtime() < since);
            if !(is_out_of_sight && (in_use > 2 || (in_use > 0 && oldest.is_abandoned()))) {
                break;
            }
            oldest.reader.finish(window, Time::MAX);
            self.cursors.remove(0);
        }
    }

    /// Works out from their content which files hold the rest of the log.
    fn search(&mut self, options: &Options) {
        let Position { marks, since, .. } = self.position();
        let since = if self.unplaced.marks.is_empty() { since } else { since.min(self.unplaced.since) };
        let targets = marks.iter().filter_map(|mark| mark.target.as_ref().map(PathBuf::from));
        let targets: Vec<PathBuf> = targets.chain(family::link_target(&self.path)).collect();
        let members = family::members(&self.path, &targets, since);
        let is_open =
            |member: &&Member| self.cursors.iter().any(|cursor| cursor.id == member.id && cursor.has_content());
        let opened: Vec<_> = members
            .iter()
            .filter(|member| !is_open(member))
            .map(|member| (member, Cursor::open(member, &marks, options)))
            .collect();
        let has_moved =
            opened.iter().any(|(member, opened)| opened.as_ref().is_ok_and(|(cursor, _)| cursor.id != member.id));
        if has_moved || members != family::members(&self.path, &targets, since) {
            // A rotation is under way. Reading on now could skip a file, so everything waits.
            self.search_at = Some(Instant::now());
            return;
        }
        (self.live, self.search_at) = (members.last().filter(|last| last.is_live).map(|live| live.id), None);

        let unplaced = self.unplaced.marks.len();
        let mut is_found: Vec<bool> = (0..unplaced)
            .map(|_| false)
            .chain(self.cursors.iter().map(|cursor| members.iter().any(|member| member.id == cursor.id)))
            .collect();
        // An empty file that has left the family is kept, since its writer may not know.
        let kept = self
            .cursors
            .drain(..)
            .enumerate()
            .filter(|(_, cursor)| cursor.has_content() || !members.iter().any(|member| member.id == cursor.id));
        let mut cursors: Vec<(usize, Cursor)> = kept.map(|(index, cursor)| (unplaced + index, cursor)).collect();
        let mut problem = self.live.is_none().then(|| format!("{} does not exist. Waiting for it", self.name));
        let (mut has_unread_archive, mut unreadable) = (false, false);
        for (member, opened) in opened {
            match opened {
                Ok((cursor, likeness)) => {
                    is_found
                        .iter_mut()
                        .zip(&likeness)
                        .for_each(|(found, likeness)| *found |= *likeness != Likeness::Other);
                    let place = likeness.iter().rposition(|likeness| *likeness != Likeness::Other);
                    has_unread_archive |= place.is_none() && !member.is_live && cursor.has_content();
                    cursors.push((place.unwrap_or(usize::MAX), cursor));
                }
                Err(error) => {
                    let name = text::shown_bytes(member.path.as_os_str().as_bytes());
                    problem = Some(format!("cannot read {name}: {error}. Trying again until it can be read"));
                    unreadable = true;
                }
            }
        }
        cursors.sort_by_key(|(place, cursor)| (Some(cursor.id) == self.live, *place));
        self.cursors = cursors.into_iter().map(|(_, cursor)| cursor).collect();

        let newest = marks.iter().rposition(|mark| mark.print.end.0 > 0).filter(|&newest| !is_found[newest]);
        let is_gap = newest.is_some_and(|newest| newest < unplaced || has_unread_archive);
        if unreadable {
            // The marks wait for the file, and one more keeps the search reaching back to it.
            let waiting =
                marks.iter().zip(&is_found).take(unplaced).filter(|(mark, found)| !**found && mark.print.end.0 > 0);
            let waiting = waiting.map(|(mark, _)| mark.clone());
            self.unplaced.marks = [Mark { modified: since, ..Mark::default() }].into_iter().chain(waiting).collect();
            self.search_at = Some(Instant::now() + RETRY);
        } else {
            self.unplaced.marks.clear();
            if let Some(mark) = newest.filter(|_| is_gap).map(|newest| &marks[newest]) {
                tracing::warn!(
                    "lines may be gone: {} was read to line {}, and no rotated file carries on from there. \
                     If the rest is elsewhere, replay it",
                    self.name,
                    mark.line
                );
                self.unplaced.gaps += 1;
            }
        }
        self.unplaced.since = since;
        if is_gap || unreadable {
            self.cursors.iter_mut().filter(|cursor| cursor.offset() == 0).for_each(|cursor| cursor.follows_gap = true);
        }
        match problem {
            Some(problem) => self.say_once(problem),
            None => self.problem = None,
        }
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
fn meet(before: &mut Cursor, after: &mut Cursor, window: &mut Window) -> std::io::Result<bool> {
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
                && !before.reader.rest_is_whole() =>
        {
            before.reader.finish_with(end, window);
            after.reader.lines.consume();
            after.reader.place.number += 1;
        }
        _ if before.original.is_none() || before.reader.rest_is_whole() => _ = before.reader.finish(window, Time::MAX),
        // Its writer may yet finish it.
        _ => {}
    }
    Ok(true)
}
