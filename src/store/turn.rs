//! A turn: one writer's reads, and the writes that follow from them. These are made all at once, and
//! only if no other writer has come between.

use super::changes::Changes;
use crate::database::{Commit, Damage, Found, Read, Session, Write};
use anyhow::Result;
use futures_util::future::join;

pub struct Turn<'a> {
    pub(super) session: &'a Session,
    /// Reads that go with the next fetch, and what they found, to save round trips.
    wanted: Vec<Read>,
    early: Vec<(Read, Found)>,
    writes: Vec<Write>,
    pub(super) changes: Changes,
    damage: Vec<Damage>,
}

/// What a writer keeps of its turns, once they are committed.
#[derive(Default)]
pub(super) struct Notes {
    pub damage: Vec<Damage>,
    /// The bytes added to the queues of MACs.
    pub queued_macs: usize,
}

impl Notes {
    pub fn add(&mut self, mut other: Notes) {
        self.damage.append(&mut other.damage);
        self.queued_macs += other.queued_macs;
    }
}

impl<'a> Turn<'a> {
    /// The session must have begun.
    pub(super) fn new(session: &'a Session) -> Self {
        let (wanted, early, writes, changes, damage) = Default::default();
        Turn { session, wanted, early, writes, changes, damage }
    }

    pub(super) fn prefetch(&mut self, read: Read) {
        self.wanted.push(read);
    }

    pub(super) async fn fetch(&mut self, reads: &[Read]) -> Result<Vec<Found>> {
        if let Some(index) = self.early.iter().position(|(early, _)| reads == std::slice::from_ref(early)) {
            return Ok(vec![self.early.swap_remove(index).1]);
        } else if reads.is_empty() {
            return Ok(Vec::new());
        }
        let wanted = std::mem::take(&mut self.wanted);
        let mut found = self.session.fetch(&Vec::from_iter(reads.iter().chain(&wanted))).await?;
        self.early.extend(wanted.into_iter().zip(found.split_off(reads.len())));
        Ok(found)
    }

    pub(super) async fn fetch_array<const N: usize>(&mut self, reads: [Read; N]) -> Result<[Found; N]> {
        let mut found = self.fetch(&reads).await?.into_iter();
        Ok([(); N].map(|()| found.next().unwrap_or_default()))
    }

    pub(super) fn write(&mut self, write: Write) {
        self.writes.push(write);
    }

    /// Drops the writes that it has been given, other than those of addresses.
    pub fn discard(&mut self) {
        self.writes.clear();
    }

    /// Notes a damaged key, to be reported once the turn is committed.
    pub fn report(&mut self, damage: Damage) {
        self.damage.push(damage);
    }

    /// Reads the lists that it edits, and gives all its writes, those of the leases first.
    pub(super) async fn seal(self) -> Result<(Commit, Notes)> {
        let Changes { writes, lists, macs } = self.changes;
        let (mut commit, reads) = (self.session.prepare(), lists.reads());
        let meanwhile = async {
            // The yield lets the reads go out first.
            tokio::task::yield_now().await;
            commit.extend(writes);
        };
        let (found, ()) = join(self.session.fetch(&Vec::from_iter(&reads)), meanwhile).await;
        let mut notes = Notes { damage: self.damage, queued_macs: macs.bytes() };
        commit.extend(lists.into_writes(found?, self.session, &mut notes.damage).await?);
        commit.extend(macs.into_writes().chain(self.writes));
        Ok((commit, notes))
    }
}
