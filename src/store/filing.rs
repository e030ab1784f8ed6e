//! Filing what turns have queued: MACs into their buckets, and removals into the long histories of circuits.

use super::keys;
use super::mac_entries::QUEUES;
use super::writer::Writer;
use crate::database::Read;
use anyhow::Result;

/// A question reads a whole queue of MACs. So a writer files them once it has added so many bytes, and else
/// at its end those that are long.
pub(super) const MOST_QUEUED: usize = 32 << 20;
const LONG_QUEUE: usize = 256 << 10;

/// Which queues of MACs to file. Removals from circuits are all filed either way.
#[derive(Clone, Copy)]
pub enum Queues {
    /// Whoever added to them. Only filing these takes a removed pair out of Redis.
    All,
    Long,
}

enum Task {
    /// The queue of this bucket, from that bucket on.
    Macs(usize),
    Removals(String),
    /// Only looks for damage, in this queue of MACs and its buckets.
    Check(usize),
}

/// What is left to file.
pub struct Filing(Vec<Task>);

impl Filing {
    pub async fn begin(writer: &mut Writer, queues: Queues) -> Result<Filing> {
        let bytes = if matches!(queues, Queues::Long) { LONG_QUEUE } else { 0 };
        writer.notes.queued_macs = 0;
        // Filing changes no answer, so a dry run would only fill its memory. It tells what would be in the way.
        if writer.is_dry_run() {
            return Ok(Filing((0..QUEUES).filter(|_| matches!(queues, Queues::All)).map(Task::Check).collect()));
        }
        let reads: Vec<Read> = (0..QUEUES).map(|queue| Read::Length(keys::of_mac_queue(queue))).collect();
        let turn = writer.take_turn(async |turn| Ok((turn.fetch(&reads).await?, turn.circuits_with_removals().await?)));
        let (lengths, circuits) = turn.await?;
        let macs = (0..QUEUES).filter(|&queue| lengths[queue].length() > Some(bytes)).map(Task::Macs);
        Ok(Filing(macs.chain(circuits.into_iter().map(Task::Removals)).collect()))
    }

    /// Takes one turn, and says whether more are left.
    pub async fn step(&mut self, writer: &mut Writer) -> Result<bool> {
        let next = match self.0.last() {
            Some(&Task::Macs(first)) => writer.take_turn(async |turn| turn.file_queue(first).await).await?,
            Some(Task::Removals(circuit)) => {
                writer.take_turn(async |turn| turn.apply_removals(circuit).await.map(|()| None)).await?
            }
            Some(&Task::Check(queue)) => {
                writer.take_turn(async |turn| turn.check_queue(queue).await.map(|()| None)).await?
            }
            None => None,
        };
        self.0.pop();
        self.0.extend(next.map(Task::Macs));
        Ok(!self.0.is_empty())
    }
}

impl Writer {
    /// Files the removals from circuits too.
    pub async fn file_macs(&mut self, queues: Queues) -> Result<()> {
        let mut filing = Filing::begin(self, queues).await?;
        while filing.step(self).await? {}
        Ok(())
    }
}
