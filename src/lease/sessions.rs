//! The sessions on one resource. Its latest lease lasts for as long as any of them runs.

use super::event::{FOREVER, Phase, Record, SessionId, SourceId};
use super::holder::Holder;
use super::rule::{self, Lease, Step};
use crate::time::Time;

/// A session's start, as its records give it, differs by up to so much. Nor is an id used again sooner.
pub const SLACK: Time = 10;
/// A session has lost its Stop once another beside it has had so many updates, and it has had none.
const OUTLIVED: u8 = 3;
/// So many are remembered. A late packet is of one of the last few.
const MOST: usize = 8;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Session {
    pub id: SessionId,
    pub holder: Holder,
    pub source: SourceId,
    pub stopped: Option<Time>,
    /// The updates of others since its own last record.
    pub outlived: u8,
}

/// Oldest first.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Sessions(pub Vec<Session>);

/// A record, with what goes with it.
#[derive(Clone, Copy)]
pub(super) struct Said<'a> {
    pub record: Record,
    pub holder: &'a Holder,
    pub source: SourceId,
    pub time: Time,
}

impl Sessions {
    pub fn running(&self) -> impl Iterator<Item = &Session> {
        self.0.iter().filter(|session| session.stopped.is_none())
    }

    /// For when the lease that they ran under is over.
    pub(super) fn drop_running(&mut self, is_over: impl Fn(&Session) -> bool) {
        self.0.retain(|session| session.stopped.is_some() || !is_over(session));
    }

    /// The lease rule for a record. `leases` ends in the latest.
    pub(super) fn apply(&mut self, leases: &mut Vec<Lease>, said: Said) -> Step {
        let Said { record: Record { phase, session: id, since }, holder, source, time } = said;
        let known = self.0.iter().position(|it| it.id == id && !it.holder.differs_from(holder));
        let stopped = known.and_then(|known| self.0[known].stopped);
        let is_late = |stopped: Time| match phase {
            Phase::Start => time <= stopped + SLACK,
            Phase::Update => since.is_none_or(|since| since < stopped - SLACK || time <= stopped + SLACK),
            Phase::Stop => since.is_none_or(|since| since <= stopped),
        };
        if stopped.is_some_and(is_late) {
            return Step::Ignore;
        }
        let was_running = known.map(|known| self.0.remove(known)).is_some() && stopped.is_none();
        if phase == Phase::Update {
            self.0.iter_mut().for_each(|other| other.outlived = other.outlived.saturating_add(1));
            self.drop_running(|other| other.outlived >= OUTLIVED);
        }
        let start = reach(leases.last(), said, was_running);
        let stop = if phase == Phase::Stop { time } else { time + Time::from(FOREVER) };
        let is_own = |latest: &&mut Lease| match phase {
            _ if was_running => time <= latest.stop && !holder.differs_from(&latest.holder),
            Phase::Stop => false,
            _ => latest.is_renewed_by(holder, time),
        };
        let step = match (rule::fetch_latest(leases).filter(is_own), start) {
            (Some(latest), _) if phase != Phase::Stop || self.running().next().is_some() => {
                rule::update(latest, holder, time, time + Time::from(FOREVER))
            }
            (Some(latest), _) => {
                latest.last_seen = Some(time);
                rule::end(latest, time)
            }
            (None, None) if phase == Phase::Stop => Step::Ignore,
            (None, start) => {
                self.drop_running(|other| other.holder.differs_from(holder) || !other.holder.is_same_party(holder));
                let start = start.unwrap_or(time);
                rule::insert(leases, Lease { holder: holder.clone(), start, stop, last_seen: Some(time) })
            }
        };
        let stopped = (phase == Phase::Stop).then_some(time);
        self.0.push(Session { id, holder: holder.clone(), source, stopped, outlived: 0 });
        if self.0.len() > MOST {
            self.0.remove(self.0.iter().position(|session| session.stopped.is_some()).unwrap_or(0));
        }
        step
    }
}

/// How far back a record reaches that does not carry on the `latest` lease. `None` where its session began under
/// another's lease, and so cannot have had the resource from its start.
fn reach(latest: Option<&Lease>, Said { record, holder, time, .. }: Said, was_running: bool) -> Option<Time> {
    let Some(latest) = latest else { return record.since };
    let (has_ended, is_party) = (latest.stop <= time, latest.holder.is_same_party(holder));
    let floor = if has_ended { latest.stop } else { latest.last_seen? };
    match record.since {
        _ if was_running && has_ended && is_party => Some(floor),
        // A home's late Stop must not cut the session that it has begun since.
        _ if !has_ended && is_party && record.phase == Phase::Stop => None,
        Some(since) if since + SLACK >= floor && (has_ended || since >= latest.start) => Some(since.max(floor)),
        Some(_) if has_ended && is_party => Some(floor),
        _ => None,
    }
}
