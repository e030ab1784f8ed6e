//! The second pass over a block of lines: dating them, and taking them into a window.

use super::Window;
use super::gap::Gap;
use super::scan::{Batch, Stretch};
use crate::syslog::{Dater, Rejection, Stamp};
use crate::time::{self, MINUTE, Time};

/// Stamps that step back further than this come from another stretch of log, as when files were joined.
const STEP_BACK: Time = 30 * MINUTE;

/// Why a reader stopped.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Pause {
    /// Its next DHCPUSER line has this time, which is after the limit.
    Before(Time),
    /// The window is full.
    Full,
    /// No whole line is left, for now.
    End,
}

/// What a reader knows of the lines behind it.
pub struct Place {
    /// The file, as messages name it.
    pub name: String,
    /// How many lines have been read.
    pub number: u64,
    pub dater: Dater,
    /// The time from which the log has been read without a break.
    pub read_since: Option<Time>,
    /// Set where lines are gone before its first.
    pub gap: Option<Gap>,
}

impl Place {
    pub(super) fn new(name: String, dater: Dater) -> Self {
        Place { name, number: 0, dater, read_since: None, gap: None }
    }

    /// Takes what is left of `batch`, up to and with the DHCPUSER lines of the second `until`.
    /// Returns how many bytes of `block` that was, and why it stopped if it did not reach the end.
    pub(super) fn take(
        &mut self,
        block: &[u8],
        batch: &mut Batch,
        window: &mut Window,
        until: Time,
    ) -> (usize, Option<Pause>) {
        let now = time::now();
        let (mut bytes, mut dated) = (0, None);
        while let Some(stretch) = batch.stretches.get(batch.taken) {
            if window.is_full() {
                return (bytes, Some(Pause::Full));
            }
            let time = stretch.stamp.map(|stamp| match dated {
                Some((last, time)) if last == stamp => time,
                _ => dated.insert((stamp, self.date(stamp, now))).1,
            });
            if let Some(Ok(time)) =
                time.filter(|time| time.is_ok_and(|time| time > until) && !stretch.bodies.is_empty())
            {
                return (bytes, Some(Pause::Before(time)));
            }
            self.take_stretch(block, batch, stretch, time, window);
            self.number += u64::from(stretch.lines);
            window.totals.read += u64::from(stretch.lines);
            bytes += stretch.bytes as usize;
            batch.taken += 1;
        }
        (bytes, None)
    }

    fn take_stretch(
        &mut self,
        block: &[u8],
        batch: &Batch,
        stretch: &Stretch,
        time: Option<Result<Time, Rejection>>,
        window: &mut Window,
    ) {
        if let Some(rejection) = stretch.rejection {
            return self.reject(0, rejection, window);
        }
        let bodies = stretch.bodies.start as usize..stretch.bodies.end as usize;
        let passed_over = u64::from(stretch.lines) - bodies.len() as u64;
        window.totals.passed_over += passed_over;
        let time = match time {
            Some(Ok(time)) => time,
            Some(Err(rejection)) => {
                return batch.bodies[bodies].iter().for_each(|body| self.reject(body.line, rejection, window));
            }
            None => return,
        };
        let host = window.host(&batch.hosts[stretch.host.start as usize..stretch.host.end as usize]);
        self.gap.take_if(|gap| !gap.hear(host, time, window));
        let mut tick = None;
        for index in bodies {
            window.grants.look_ahead(batch, index, block);
            let body = &batch.bodies[index];
            let grant = match window.grants.find_or_add(batch, body, block) {
                Ok(grant) => grant,
                Err(rejection) => {
                    self.reject(body.line, rejection, window);
                    continue;
                }
            };
            if window.options.explain {
                tick = None;
                window.labels.push(format!("{}:{}", self.name, self.number + u64::from(body.line) + 1));
            }
            let tick = *tick.get_or_insert_with(|| window.tick(host, time, self.read_since.unwrap_or(time)));
            window.add(grant, tick);
        }
        // A rejected line is no sign that the log is whole.
        if tick.is_none() && passed_over > 0 {
            window.hear(host, time);
        }
    }

    fn date(&mut self, stamp: Stamp, now: Time) -> Result<Time, Rejection> {
        let previous = self.dater.state.previous;
        let time = self.dater.date(&stamp, now)?;
        if self.read_since.is_none() || previous.is_some_and(|previous| time < previous - STEP_BACK) {
            self.read_since = Some(time);
        }
        Ok(time)
    }

    /// Rejects the line at this place in the stretch.
    #[cold]
    fn reject(&self, line: u32, rejection: Rejection, window: &mut Window) {
        window.reject(self.dater.state.previous.unwrap_or_else(time::now));
        tracing::warn!("{}:{}: line rejected: {rejection}", self.name, self.number + u64::from(line) + 1);
    }
}

/// Of sources whose next lines have these times, which goes first, and up to which second it may
/// go on. Within a second, the source that comes earlier here goes first.
pub fn next_in_time(heads: impl Iterator<Item = Option<Time>> + Clone) -> Option<(usize, Time)> {
    let heads = heads.enumerate().filter_map(|(index, head)| Some((head?, index)));
    let (_, first) = heads.clone().min()?;
    let others = heads.filter(|&(_, index)| index != first);
    let until = others.map(|(head, index)| if index < first { head.saturating_sub(1) } else { head }).min();
    Some((first, until.unwrap_or(Time::MAX)))
}
