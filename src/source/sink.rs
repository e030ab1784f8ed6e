//! What a reader gives, whatever the format.

use super::fingerprint::Fingerprint;
use crate::lease::{Action, Holder, Mac};
use crate::syslog::Rejection;
use crate::time::{Span, Time};
use serde::{Deserialize, Serialize};
use std::net::IpAddr;

/// What is taken from lines.
#[derive(Clone, Debug, Default)]
pub struct Wanted {
    /// The only programs whose lines count, or none for all.
    pub programs: Vec<String>,
    /// Circuits that stand for no circuit.
    pub no_circuit: Vec<String>,
}

/// An event less its time and source, with its text as it was logged.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Logged<'a> {
    pub address: IpAddr,
    /// Circuit, service type and access type.
    #[serde(borrow)]
    pub names: [&'a [u8]; 3],
    pub mac: Option<Mac>,
    pub action: Action,
}

impl Logged<'_> {
    pub fn holder(&self, wanted: &Wanted) -> Holder {
        let [circuit, service, access] = self.names;
        let circuit = if wanted.no_circuit.iter().any(|name| name.as_bytes() == circuit) { b"" } else { circuit };
        Holder::new(circuit, service, access, self.mac)
    }
}

/// A message that is read only on demand. Renewals repeat theirs byte for byte, so a sink that knows its
/// fingerprint can spare that.
pub struct Message<'a> {
    pub fingerprint: Fingerprint,
    pub(super) text: &'a [u8],
    pub(super) format: fn(&[u8]) -> Result<Logged<'_>, Rejection>,
}

impl<'a> Message<'a> {
    pub fn read(&self) -> Result<Logged<'a>, Rejection> {
        (self.format)(self.text)
    }
}

/// Who logged some lines, and when.
#[derive(Clone, Copy, Debug)]
pub struct Stamped<'a> {
    /// The source's name, as it was logged.
    pub source: &'a [u8],
    pub time: Time,
    pub has_offset: bool,
}

/// What a log shows of how whole it is.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Sign {
    /// The source's host was logging, in a file that has its events. The file ran on unbroken from its line `since`.
    Alive { since: Time, has_event: bool },
    /// Lines from within this span are lost.
    Lost(Span),
    /// Lines are lost since the source's last event, and perhaps already from this time on.
    Dropped(Option<Time>),
}

pub trait Sink {
    fn wanted(&self) -> &Wanted;

    fn is_full(&self) -> bool {
        false
    }

    /// Names who logged the events that come next, and when.
    fn begin(&mut self, stamped: Stamped);

    /// `label` gives its file and line.
    fn event(&mut self, message: Message, label: impl FnOnce() -> String) -> Result<(), Rejection>;

    /// A line that cannot be read has named this address.
    fn unreadable(&mut self, _address: IpAddr) {}

    /// Of the source that was named last.
    fn sign(&mut self, _time: Time, _sign: Sign) {}

    /// `time` is that of the last readable stamp.
    fn reject(&mut self, time: Time, why: Rejection, label: impl FnOnce() -> String);

    /// So many lines have been read, of which so many were other messages.
    fn count(&mut self, _lines: u32, _passed_over: u32) {}
}
