//! What a format is, and what it can say of a line.

use super::values::Words;
use crate::lease::{Action, Fields, Holder, MAX_VALUE, Resource, Word};
use crate::source::sink::Logged;
use crate::syslog::{Rejection, Stamp};
use serde::{Deserialize, Serialize};
use std::ops::Range;

pub(super) struct Format {
    /// What its sources' names end in, for IPv4 and for IPv6. Those are two servers, and either can fall silent.
    pub kinds: [&'static str; 2],
    /// Words by which one of its lease lines is known where the header is damaged.
    pub markers: &'static [&'static str],
    /// Reads a message from its start, and says nothing if it is another format's or about no lease.
    pub read: fn(&[u8], &mut Sayings) -> Result<(), Rejection>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) enum Said<'a> {
    Event(#[serde(borrow)] Logged<'a>),
    /// A grant for the lease time that the settings give.
    Untimed(Resource, #[serde(borrow)] Fields<'a>),
    Hint(Resource, #[serde(borrow)] Fields<'a>, Hint),
    /// The log has stopped, and lacks what happens until its next line.
    Pause,
}

/// What a line says about another line of the same address or client.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) enum Hint {
    /// The next grant only repeats one of so many seconds ago.
    Repeats(u32),
    /// The last grant was for only so many seconds.
    Corrects(u32),
    /// The next replies are no grants.
    AsksForNoLease,
    AsksForLease,
    /// The next grant to this MAC is on this circuit.
    Circuit,
}

/// What the lines of a block have said, packed.
#[derive(Debug, Default)]
pub(crate) struct Sayings {
    packed: Vec<u8>,
    /// Where each of the current line's begins.
    starts: Vec<u32>,
    /// The kind of log that the current line is of.
    pub kind: &'static str,
    pub is_v6: bool,
    /// What the current line has named, in case the rest of it cannot be read.
    pub named: Option<Resource>,
    /// Its time, if it has one of its own.
    pub stamp: Option<Stamp>,
    /// Whether its header is that of syslog or a container, and so not the server's own.
    pub is_wrapped: bool,
}

impl Sayings {
    pub fn clear(&mut self) {
        self.packed.clear();
        self.next_line();
    }

    #[inline]
    pub fn next_line(&mut self) {
        self.starts.clear();
        (self.is_v6, self.named, self.stamp) = (false, None, None);
    }

    #[inline]
    pub(super) fn count(&self) -> usize {
        self.starts.len()
    }

    /// Those of the current line.
    pub fn ranges(&self) -> impl Iterator<Item = Range<u32>> {
        let ends = self.starts.iter().skip(1).copied().chain([self.packed.len() as u32]);
        self.starts.iter().zip(ends).map(|(&start, end)| start..end)
    }

    #[inline]
    pub fn get(&self, range: Range<u32>) -> Said<'_> {
        postcard::from_bytes(&self.packed[range.start as usize..range.end as usize]).expect("it was packed here")
    }

    /// Takes the next word as an address or a prefix.
    pub(super) fn resource(&mut self, words: &mut Words) -> Result<Resource, Rejection> {
        let resource = Resource::read(words.word()).ok_or(Rejection::Address)?;
        // At the end of a line that is cut, it may be only the start of another.
        self.named = (!words.0.is_empty()).then_some(resource);
        self.is_v6 = resource.net().is_some_and(|net| net.addr().is_ipv6());
        Ok(resource)
    }

    pub(super) fn say(&mut self, said: Said) -> Result<(), Rejection> {
        if let Said::Event(Logged { resource, fields, .. })
        | Said::Untimed(resource, fields)
        | Said::Hint(resource, fields, _) = &said
        {
            let Fields { circuit, service, access, user, node, client, .. } = *fields;
            // A DUID has up to 130 bytes, and three letters stand for each.
            if [circuit, service, access, user, node].iter().any(|it| it.len() > 2 * MAX_VALUE + 2)
                || client.len() > 3 * MAX_VALUE
            {
                return Err(Rejection::Unreadable("holder, which is too long,"));
            }
            self.is_v6 = resource.net().is_none_or(|net| net.addr().is_ipv6());
        }
        self.starts.push(self.packed.len() as u32);
        self.packed = postcard::to_extend(&said, std::mem::take(&mut self.packed)).expect("a vector takes any value");
        Ok(())
    }

    pub(super) fn event(&mut self, resource: Resource, fields: Fields, action: Action) -> Result<(), Rejection> {
        self.say(Said::Event(Logged { resource, fields, action }))
    }

    /// The holder gives up all that it has.
    pub(super) fn release_all(&mut self, fields: Fields, length: Option<u32>) -> Result<(), Rejection> {
        self.event(name_of(fields).ok_or(Rejection::Unreadable("holder"))?, fields, Action::Word(Word::Release(length)))
    }
}

/// What stands for a holder in a line that names no address.
pub(crate) fn name_of(fields: Fields) -> Option<Resource> {
    Holder::of(fields).tags().next().map(Resource::Name)
}
