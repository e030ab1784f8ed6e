//! Following standard input, which has no position to go back to.

use super::zone_check::ZoneCheck;
use super::{Filled, Options};
use crate::index::Window;
use crate::input::{Anchor, ReadAhead};
use crate::source::{Pause, Progress, Reader};
use crate::syslog::Dater;
use crate::time::{self, Time};
use anyhow::{Context, Result};
use std::collections::VecDeque;
use std::io::{self, Read};

const NAME: &str = "standard input";
/// How much is held back while the zone is in doubt. Only a backlog comes faster than this fills.
const MOST_HELD: usize = 4 << 20;

pub struct Stdin {
    pipe: ReadAhead,
    reader: Reader<VecDeque<u8>>,
    /// When the last bytes came.
    arrived: Time,
    zone_check: ZoneCheck,
    options: Options,
}

impl Stdin {
    pub fn new(options: Options) -> Self {
        let dater = Dater::in_zones(options.zones.clone(), Anchor::of_stream(options.year).hint());
        let (pipe, reader) = (
            ReadAhead::new(io::stdin(), false),
            Reader::new(VecDeque::new(), Progress::new("-".as_ref(), dater, &options.wanted).followed()),
        );
        Stdin { pipe, reader, arrived: time::now(), zone_check: ZoneCheck::later(), options }
    }

    pub fn fill(&mut self, window: &mut Window) -> Result<Filled> {
        let queue = &mut self.reader.lines.source;
        let room = MOST_HELD.saturating_sub(queue.len()) as u64;
        let count = io::copy(&mut self.pipe.by_ref().take(room), queue).context("cannot read standard input")?;
        if count > 0 {
            self.arrived = time::now();
        }
        let is_live = self.options.check_zone && queue.len() < MOST_HELD && !queue.is_empty() && !self.pipe.has_ended();
        if is_live && self.zone_check.holds(queue.make_contiguous(), self.arrived, NAME, &self.options.zones)? {
            return Ok(Filled::CaughtUp);
        }
        self.reader.progress.dater.hint = Anchor::of_stream(self.options.year).hint();
        Ok(match self.reader.pump(window, Time::MAX)? {
            Pause::End if self.pipe.has_ended() => {
                self.reader.finish(window, Time::MAX);
                Filled::Ended
            }
            // A pipe holds little, so its writer may be waiting with more.
            Pause::End if count < 32 * 1024 => Filled::CaughtUp,
            Pause::Wait => Filled::CaughtUp,
            _ => Filled::Full,
        })
    }
}
