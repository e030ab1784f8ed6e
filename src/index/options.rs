//! How lines are read and indexed.

use crate::source::Wanted;
use crate::store::CounterSettings;
use crate::time::Time;

#[derive(Clone, Debug)]
pub struct Options {
    pub wanted: Wanted,
    /// A longer time without a line is a hole.
    pub silence: Time,
    pub counters: CounterSettings,
    pub feed: Feed,
    /// Say on standard error what each line did.
    pub explain: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Feed {
    Off,
    Changes,
    WithRenewals,
}
