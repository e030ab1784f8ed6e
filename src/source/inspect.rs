//! Looking through a log as the indexer reads it, without indexing it.

use super::progress::Progress;
use super::reader::Reader;
use super::sink::{Message, Sink, Stamped, Wanted};
use crate::lease::{SourceId, Statement, text};
use crate::syslog::Rejection;
use crate::time::Time;
use std::io::{self, Read};
use std::net::IpAddr;

pub enum Seen<'a> {
    /// Of any line. It comes before that line's event.
    Stamp(Stamped<'a>),
    Event(IpAddr, Time, Statement),
    Rejection(Rejection),
}

pub(super) struct Inspector<'a, Visit> {
    wanted: &'a Wanted,
    visit: Visit,
    origin: (SourceId, Time),
}

impl<'a, Visit: FnMut(Seen)> Inspector<'a, Visit> {
    pub fn new(wanted: &'a Wanted, visit: Visit) -> Self {
        Inspector { wanted, visit, origin: (SourceId::IMPORT, 0) }
    }
}

impl<Visit: FnMut(Seen)> Sink for Inspector<'_, Visit> {
    fn wanted(&self) -> &Wanted {
        self.wanted
    }

    fn begin(&mut self, stamped: Stamped) {
        self.origin = (SourceId::of(&text::escape(stamped.source)), stamped.time);
        (self.visit)(Seen::Stamp(stamped));
    }

    fn event(&mut self, message: Message, _: impl FnOnce() -> String) -> Result<(), Rejection> {
        let (logged, (source, time)) = (message.read()?, self.origin);
        let statement = Statement { holder: logged.holder(self.wanted), source, action: logged.action };
        (self.visit)(Seen::Event(logged.address, time, statement));
        Ok(())
    }

    fn reject(&mut self, _: Time, why: Rejection, _: impl FnOnce() -> String) {
        (self.visit)(Seen::Rejection(why));
    }
}

/// Shows `visit` what each whole line of `text` says.
pub fn inspect(text: impl Read, progress: Progress, wanted: &Wanted, visit: impl FnMut(Seen)) -> io::Result<()> {
    Reader::new(text, progress).pump(&mut Inspector::new(wanted, visit), Time::MAX).map(drop)
}
