//! Looking through a log as the indexer reads it, without indexing it.

use super::progress::Progress;
use super::reader::Reader;
use super::sink::{Message, Sink, Stamped};
use super::wanted::Wanted;
use crate::lease::{Fields, Resource, SourceId, Statement};
use crate::syslog::Rejection;
use crate::time::Time;
use std::io::{self, Read};

pub enum Seen<'a> {
    /// Of any line. It comes before that line's event.
    Stamp(Stamped<'a>),
    Event(Resource, Time, Statement),
    /// A grant that has no lease time, with its file and line.
    Untimed(Resource, &'a Fields<'a>, Time, &'a str),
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
    fn begin(&mut self, stamped: Stamped) {
        self.origin = (stamped.source_id(), stamped.time);
        (self.visit)(Seen::Stamp(stamped));
    }

    fn event(&mut self, message: Message, _: impl FnOnce() -> String) -> Result<(), Rejection> {
        let (source, time) = self.origin;
        message.read(|logged| {
            let statement = Statement { holder: self.wanted.holder(logged), source, action: logged.action };
            (self.visit)(Seen::Event(logged.resource, time, statement));
        })
    }

    fn untimed(&mut self, resource: Resource, fields: &Fields, _: bool, label: impl FnOnce() -> String) {
        (self.visit)(Seen::Untimed(resource, fields, self.origin.1, &label()));
    }

    fn reject(&mut self, _: Time, why: Rejection, _: impl FnOnce() -> String) {
        (self.visit)(Seen::Rejection(why));
    }
}

/// Shows `visit` what each whole line of `text` says.
pub fn inspect(text: impl Read, progress: Progress, visit: impl FnMut(Seen)) -> io::Result<()> {
    let wanted = progress.wanted.clone();
    Reader::new(text, progress).pump(&mut Inspector::new(&wanted, visit), Time::MAX).map(drop)
}
