//! What a follower is told at its start.

use crate::time::Time;
use jiff::tz::TimeZone;

/// How followed files are dated.
#[derive(Clone, Debug)]
pub struct Options {
    pub zone: TimeZone,
    pub year: Option<i16>,
    pub check_zone: bool,
    /// A dry run only warns of a year in doubt.
    pub is_dry_run: bool,
    /// When the daemon started. On a first start, files rotated since then are read too.
    pub started: Time,
}
