//! The zone in which each sender stamps its lines.

use anyhow::{Context, Result};
use glob::Pattern;
use jiff::tz::TimeZone;
use std::path::Path;
use std::sync::Arc;

/// A zone that the settings give to a source, or to the files that a glob matches.
#[derive(Clone, Debug)]
pub struct OwnZone {
    source: String,
    files: Option<Pattern>,
    zone: TimeZone,
}

impl OwnZone {
    /// A `name` with a slash is a glob.
    pub fn new(name: &str, zone: TimeZone) -> Result<OwnZone> {
        let glob = || Ok::<_, anyhow::Error>(Pattern::new(&std::path::absolute(name)?.to_string_lossy())?);
        let files = name.contains('/').then(glob).transpose().context("that is no path or glob")?;
        Ok(OwnZone { source: name.into(), files, zone })
    }
}

#[derive(Clone, Debug)]
pub struct Zones {
    /// For the sources that have none of their own.
    pub usual: TimeZone,
    /// Whether that is only the system's.
    pub is_guess: bool,
    pub own: Arc<[OwnZone]>,
}

impl Zones {
    pub fn only(zone: TimeZone) -> Zones {
        Zones { usual: zone, is_guess: false, own: Arc::default() }
    }

    /// Those for the lines of one file. A source's zone goes before its file's.
    pub fn in_file(&self, path: &Path) -> Zones {
        let path = std::path::absolute(path).unwrap_or_default();
        let is_its = |own: &&OwnZone| own.files.as_ref().is_some_and(|files| files.matches_path(&path));
        match self.own.iter().find(is_its) {
            Some(own) => Zones { usual: own.zone.clone(), is_guess: false, own: self.own.clone() },
            None => self.clone(),
        }
    }

    #[inline]
    pub fn of(&self, host: &[u8]) -> &TimeZone {
        self.own_of(host).unwrap_or(&self.usual)
    }

    pub fn is_guess_for(&self, host: &[u8]) -> bool {
        self.is_guess && self.own_of(host).is_none()
    }

    #[inline]
    fn own_of(&self, host: &[u8]) -> Option<&TimeZone> {
        self.own.iter().find(|own| own.source.as_bytes().eq_ignore_ascii_case(host)).map(|own| &own.zone)
    }
}
