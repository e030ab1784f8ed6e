//! The logs that paths and globs name, read together in time order.

use super::log::{Log, Position};
use super::search::Search;
use super::{Filled, Options, family};
use crate::index::Window;
use crate::source::{Pause, next_in_time};
use crate::store::Positions;
use crate::time::Time;
use anyhow::{Context, Result};
use glob::Pattern;
use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

/// How often globs are expanded again, and logs that have long been quiet are looked at.
const SLOW_LOOK: Duration = Duration::from_millis(250);
const LONG_QUIET: Duration = Duration::from_secs(60);
const FIELD: &str = "log:";

struct Followed {
    log: Log,
    /// Its position as it was last taken or restored.
    stored: Option<Position>,
    /// Whether the position may have changed since.
    is_touched: bool,
    has_unread: bool,
}

pub struct Files {
    paths: Vec<PathBuf>,
    globs: Vec<Pattern>,
    options: Options,
    logs: BTreeMap<PathBuf, Followed>,
    dropped: Vec<PathBuf>,
    slow_look: Option<Instant>,
}

impl Files {
    pub fn new(patterns: &[String], options: Options) -> Result<Self> {
        let (mut paths, mut globs) = (Vec::new(), Vec::new());
        for pattern in patterns {
            let path = std::path::absolute(pattern).with_context(|| format!("cannot tell where `{pattern}` is"))?;
            if Pattern::escape(pattern) == *pattern || path.exists() {
                paths.push(path);
            } else {
                let folder = if Path::new(pattern).is_absolute() { PathBuf::new() } else { std::env::current_dir()? };
                let whole = Path::new(&Pattern::escape(&folder.to_string_lossy())).join(pattern);
                let whole: PathBuf = whole.components().collect();
                globs.push(
                    Pattern::new(&whole.to_string_lossy()).with_context(|| format!("`{pattern}` is not a glob"))?,
                );
            }
        }
        Ok(Files { paths, globs, options, logs: BTreeMap::new(), dropped: Vec::new(), slow_look: None })
    }

    pub fn name(&self) -> String {
        let globs = self.globs.iter().map(Pattern::to_string);
        let mut names: Vec<String> =
            self.paths.iter().map(|path| path.to_string_lossy().into_owned()).chain(globs).collect();
        names.sort();
        names.join(" ")
    }

    pub fn restore(&mut self, positions: &Positions) {
        (self.logs, self.dropped, self.slow_look) = Default::default();
        for (path, position) in self.named_in(&positions.own) {
            match position {
                Ok(position) => self.follow(path, position.clone(), Some(position)),
                Err(_) => {
                    tracing::warn!("the stored position of {} is damaged, so it is read from its start", path.display())
                }
            }
        }
        // After a change of host name, the files' content shows which position was this machine's.
        let others = self.named_in(&positions.others).into_iter().filter_map(|(path, found)| Some((path, found.ok()?)));
        let mut others: Vec<_> = others.collect();
        others.sort_by_key(|(_, position)| Reverse(position.since));
        for (path, position) in others {
            let search = || Search::of(&path, &position.marks, position.since, &[], &self.options);
            if !self.logs.contains_key(&path) && search().is_some_and(|search| search.is_found.contains(&true)) {
                self.follow(path, position, None);
            }
        }
    }

    fn named_in(&self, fields: &[(String, String)]) -> Vec<(PathBuf, serde_json::Result<Position>)> {
        let path = |field: &str| field.strip_prefix(FIELD).map(PathBuf::from).filter(|path| self.names(path));
        fields.iter().filter_map(|(field, value)| Some((path(field)?, serde_json::from_str(value)))).collect()
    }

    pub fn fill(&mut self, window: &mut Window) -> Result<Filled> {
        let is_slow_look = self.slow_look.is_none_or(|last| last.elapsed() >= SLOW_LOOK);
        if is_slow_look {
            self.discover();
            self.slow_look = Some(Instant::now());
        }
        let is_alone = self.logs.len() == 1;
        let mut ready = Vec::new();
        for followed in self.logs.values_mut() {
            if is_slow_look || is_alone || followed.has_unread || followed.log.quiet_for() < LONG_QUIET {
                followed.has_unread = followed.log.look(&self.options)?;
                followed.is_touched |= followed.has_unread || is_slow_look;
                ready.extend(followed.has_unread.then_some((Some(Time::MIN), followed)));
            }
        }
        while let Some((index, until)) = next_in_time(ready.iter().map(|(head, _)| *head)) {
            let (head, followed) = &mut ready[index];
            match followed.log.pump(window, until, &self.options)? {
                Pause::Before(time) => *head = Some(time),
                Pause::End | Pause::Wait => *head = None,
                Pause::Full => return Ok(Filled::Full),
            }
        }
        Ok(Filled::CaughtUp)
    }

    pub fn take_positions(&mut self) -> Result<Vec<(String, String)>> {
        let field = |path: &Path| format!("{FIELD}{}", path.to_string_lossy());
        let mut positions: Vec<_> = self.dropped.drain(..).map(|path| (field(&path), String::new())).collect();
        for (path, followed) in self.logs.iter_mut().filter(|(_, followed)| followed.is_touched) {
            let position = followed.log.position();
            if followed.stored.as_ref() != Some(&position) {
                positions.push((field(path), serde_json::to_string(&position)?));
            }
            (followed.stored, followed.is_touched) = (Some(position), false);
        }
        Ok(positions)
    }

    pub fn unread_bytes(&self) -> u64 {
        self.logs.values().map(|followed| followed.log.unread_bytes()).sum()
    }

    pub fn gaps(&self) -> u64 {
        self.logs.values().map(|followed| followed.log.gaps()).sum()
    }

    fn names(&self, path: &Path) -> bool {
        let options = glob::MatchOptions { require_literal_separator: true, ..glob::MatchOptions::new() };
        self.paths.iter().any(|named| named == path)
            || self.globs.iter().any(|glob| glob.matches_path_with(path, options))
    }

    /// Takes up the logs that have appeared, and lets go of those that a glob no longer finds.
    fn discover(&mut self) {
        let matched =
            self.globs.iter().flat_map(|pattern| glob::glob(pattern.as_str()).into_iter().flatten().flatten());
        let found: BTreeSet<PathBuf> =
            self.paths.iter().cloned().chain(matched.filter(|path| !path.is_dir())).collect();
        if found.is_empty() && self.slow_look.is_none() {
            tracing::warn!("no file matches {} yet. Waiting for one", self.name());
        }
        let (mut new, mut with_archives) = (Vec::new(), BTreeSet::new());
        for path in found.iter().filter(|&path| !self.logs.contains_key(path)) {
            let base = family::rotated_from(path);
            if base != *path && (found.contains(&base) || self.logs.contains_key(&base)) {
                with_archives.insert(base);
            } else {
                new.push(path);
            }
        }
        for path in new {
            // Rotated files are read as part of their log: all of them, where they were asked for.
            let since = if with_archives.contains(path) { 0 } else { self.options.started };
            self.follow(path.clone(), Position { since, ..Position::default() }, None);
        }
        let over = self.logs.extract_if(.., |path, followed| followed.log.is_over() && !found.contains(path));
        self.dropped.extend(over.map(|(path, _)| path));
    }

    fn follow(&mut self, path: PathBuf, position: Position, stored: Option<Position>) {
        self.logs.insert(
            path.clone(),
            Followed { log: Log::new(path, position), stored, is_touched: true, has_unread: true },
        );
    }
}
