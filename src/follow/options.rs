//! What a follower is told at its start.

use crate::source::Wanted;
use crate::syslog::Zones;
use crate::time::Time;

/// How followed files are read.
#[derive(Clone, Debug)]
pub struct Options {
    pub wanted: Wanted,
    pub zones: Zones,
    pub year: Option<i16>,
    pub check_zone: bool,
    /// A dry run only warns of a year in doubt.
    pub is_dry_run: bool,
    /// When the daemon started. On a first start, files rotated since then are read too.
    pub started: Time,
}
