//! What a reader gives, whatever the format.

use super::fingerprint::Fingerprint;
use crate::lease::{Action, Fields, MAX_VALUE, Resource, SourceId, text};
use crate::syslog::Rejection;
use crate::time::{Span, Time};
use serde::{Deserialize, Serialize};
use std::borrow::Cow;

/// An event less its time and source, with its text as it was logged.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Logged<'a> {
    pub resource: Resource,
    #[serde(borrow)]
    pub fields: Fields<'a>,
    pub action: Action,
}

impl Logged<'_> {
    /// When it is packed.
    pub fn most_bytes(&self) -> usize {
        let Fields { circuit, service, access, user, node, client, .. } = self.fields;
        96 + [circuit, service, access, user, node, client].iter().map(|text| text.len()).sum::<usize>()
    }
}

/// A message that is read only on demand. Renewals repeat theirs, so a sink that knows its fingerprint can spare that.
pub struct Message<'a> {
    pub fingerprint: Fingerprint,
    pub(super) text: &'a [u8],
    pub(super) format: fn(&[u8]) -> Result<Logged<'_>, Rejection>,
    /// Whether the user and the node have `%XX` escapes.
    pub(super) is_escaped: bool,
}

impl Message<'_> {
    pub fn read<T>(&self, take: impl FnOnce(&Logged) -> T) -> Result<T, Rejection> {
        let logged = (self.format)(self.text)?;
        let plain =
            |name| if self.is_escaped { percent_encoding::percent_decode(name).into() } else { Cow::from(name) };
        let [user, node] = [logged.fields.user, logged.fields.node].map(plain);
        Ok(take(&Logged { fields: Fields { user: &user, node: &node, ..logged.fields }, ..logged }))
    }
}

/// Who logged some lines, and when.
#[derive(Clone, Copy, Debug)]
pub struct Stamped<'a> {
    /// As it was logged. For lines that name none, it is the file's folder, and for RADIUS the NAS.
    pub host: &'a [u8],
    /// The kind of log. That of DHCPUSER lines has no name.
    pub kind: &'a str,
    pub time: Time,
    pub has_offset: bool,
}

impl Stamped<'_> {
    /// The source's name, as in `bng1` or `bng1/dhcpd`.
    #[inline]
    pub fn source(&self) -> Cow<'_, [u8]> {
        let host = &self.host[..self.host.len().min(MAX_VALUE)];
        if self.kind.is_empty() { host.into() } else { [host, b"/", self.kind.as_bytes()].concat().into() }
    }

    pub fn source_id(&self) -> SourceId {
        SourceId::of(&text::escape(&self.source()))
    }
}

/// What a log shows of how whole it is.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Sign {
    /// The source's host was logging, in a file that has its events. The file ran on unbroken from its line `since`.
    /// So many of its `lines` had events.
    Alive { since: Time, lines: u32 },
    /// Lines from within this span are lost.
    Lost(Span),
    /// Lines are lost since the source's last event, and perhaps already from this time on.
    Dropped(Option<Time>),
}

pub trait Sink {
    fn is_full(&self) -> bool {
        false
    }

    /// Names who logged the events that come next, and when.
    fn begin(&mut self, stamped: Stamped);

    /// Tells of messages that are about to come.
    fn expect(&self, _messages: impl Iterator<Item = Fingerprint>) {}

    /// `label` gives its file and line.
    fn event(&mut self, message: Message, label: impl FnOnce() -> String) -> Result<(), Rejection>;

    /// A line that cannot be read has named this resource.
    fn unreadable(&mut self, _resource: Resource) {}

    /// A grant is left out, as neither its line nor the settings say for how long it is. It `is_alone` where its log
    /// has had no events.
    fn untimed(&mut self, _: Resource, _: &Fields, _is_alone: bool, _label: impl FnOnce() -> String) {}

    /// Of the source that was named last.
    fn sign(&mut self, _time: Time, _sign: Sign) {}

    /// `time` is that of the last readable stamp.
    fn reject(&mut self, time: Time, why: Rejection, label: impl FnOnce() -> String);

    /// So many lines have been read, of which so many were other messages.
    fn count(&mut self, _lines: u32, _passed_over: u32) {}
}
