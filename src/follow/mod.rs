//! Following live logs through rotation, truncation and restarts.
//!
//! Files are known by their content, never by name or inode alone. Where there is doubt, a file is
//! read again: lines that are already indexed change nothing, while a skipped line is lost.

mod cursor;
mod family;
mod files;
mod filled;
mod log;
mod options;
mod search;
mod skipped;
mod stdin;
mod tracked;
mod zone_check;

pub use filled::Filled;
pub use options::Options;

use crate::index::Window;
use crate::store::Positions;
use anyhow::{Result, ensure};
use files::Files;
use stdin::Stdin;

pub enum Follower {
    Files(Box<Files>),
    Stdin(Box<Stdin>),
}

impl Follower {
    /// `patterns` are paths, globs, or `-` alone.
    pub fn new(patterns: &[String], options: Options) -> Result<Self> {
        ensure!(!patterns.is_empty(), "no log to follow. Name one, or set `files` in the settings file");
        if patterns.iter().any(|pattern| pattern == "-") {
            ensure!(patterns.len() == 1, "`-` cannot be followed together with files. Start a second `run` for it");
            return Ok(Follower::Stdin(Box::new(Stdin::new(options))));
        }
        Ok(Follower::Files(Box::new(Files::new(patterns, options)?)))
    }

    /// What this daemon follows, to tell it from others on the machine. Standard input has no position.
    pub fn name(&self) -> Option<String> {
        match self {
            Follower::Files(files) => Some(files.name()),
            Follower::Stdin(_) => None,
        }
    }

    /// Goes back to stored positions.
    pub fn restore(&mut self, positions: &Positions) {
        if let Follower::Files(files) = self {
            files.restore(positions);
        }
    }

    pub fn fill(&mut self, window: &mut Window) -> Result<Filled> {
        match self {
            Follower::Files(files) => files.fill(window),
            Follower::Stdin(stdin) => stdin.fill(window),
        }
    }

    /// The positions that have changed since the last call.
    pub fn take_positions(&mut self) -> Result<Vec<(String, String)>> {
        match self {
            Follower::Files(files) => files.take_positions(),
            Follower::Stdin(_) => Ok(Vec::new()),
        }
    }

    pub fn unread_bytes(&self) -> u64 {
        match self {
            Follower::Files(files) => files.unread_bytes(),
            Follower::Stdin(_) => 0,
        }
    }

    /// How many times lines were found to be gone.
    pub fn gaps(&self) -> u64 {
        match self {
            Follower::Files(files) => files.gaps(),
            Follower::Stdin(_) => 0,
        }
    }
}
