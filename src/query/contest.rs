//! The times in which two parties may both believe that they hold an address.

use crate::lease::{Action, CLOSE_CALL, Derivation, Holder, Lease, Ledger, Moment, Outcome, Step};
use crate::time::{HOUR, Span, Time};

/// A lease that has no end of its own is taken to have lasted so long after it was lost.
const OPEN_FOR: Time = 2 * HOUR;

/// A party lost the address by the rule, but the lines leave open whether it knew.
pub(super) struct Contest {
    pub span: Span,
    /// The index of that party's lease.
    pub lease: usize,
}

/// The party that lost it last, for as long as that is open.
struct Loser {
    holder: Holder,
    contest: Contest,
    /// When it is to renew at the latest.
    renews: Time,
}

pub(super) struct Finder<'a> {
    /// A handover cuts the latest row as it does any lease. An earlier row is known to have run its course.
    latest_row: Option<(&'a Holder, Time)>,
    loser: Option<Loser>,
    found: Vec<Contest>,
    /// Claims that another party's lease broke into: its index, the claim's stop and the index of the claim's lease.
    broken: Vec<(usize, Time, usize)>,
}

impl<'a> Finder<'a> {
    pub fn new(ledger: &'a Ledger) -> Self {
        let rows = ledger.statements.iter().any(|said| matches!(said.action, Action::Row(_))).then(|| ledger.iter());
        let latest_row = rows.into_iter().flatten().rev().find_map(|(_, said)| match said.action {
            Action::Row(row) => Some((&said.holder, row.stop)),
            _ => None,
        });
        Finder { latest_row, loser: None, found: Vec::new(), broken: Vec::new() }
    }

    /// Gives `derivation` its next moment.
    #[inline]
    pub fn take(&mut self, derivation: &mut Derivation, moment: Moment) -> Option<Outcome> {
        let is_renewal = derivation.leases.last().is_some_and(|latest| latest.holder == *moment.holder());
        let is_rule = || moment.said().all(|said| said.action == Action::Fixed);
        if (is_renewal && self.loser.is_none() && derivation.claims.is_empty()) || is_rule() {
            return derivation.take(moment);
        }
        let (time, holder) = (moment.time(), moment.holder());
        derivation.catch_up(time);
        let (before, count) = (derivation.carried_over(), derivation.leases.len());
        let outcome = derivation.take(moment);
        if let Some(Outcome { step, is_conflict, .. }) = outcome {
            self.follow(holder, time, step, is_conflict, &before);
            if let Some(lost) = before.leases.last().filter(|_| is_conflict) {
                self.open(holder, time, lost, count - 1, &before);
            }
        } else if derivation.leases.len() > count
            && let Some(lost) = before.leases.last().filter(|lost| !lost.holder.is_same_party(holder))
            && lost.stop > time
            && lost.last_seen.is_some_and(|seen| time - seen <= CLOSE_CALL)
        {
            // A row, or a key that another program wrote, does not overrule a line of the same moment.
            self.open(holder, time, lost, count - 1, &before);
        }
        for claim in before.claims.iter().filter(|_| derivation.leases.len() > count) {
            if claim.stop > time
                && !claim.holder.is_same_party(holder)
                && self.latest_row != Some((&claim.holder, claim.stop))
            {
                let own =
                    derivation.leases[..count].iter().rposition(|lease| lease.holder.is_same_party(&claim.holder));
                self.broken.extend(own.map(|own| (derivation.leases.len() - 1, claim.stop, own)));
            }
        }
        outcome
    }

    /// Ends the open contest where a line settles it.
    fn follow(&mut self, holder: &Holder, time: Time, step: Step, is_conflict: bool, before: &Derivation) {
        let is_settled = |loser: &mut Loser| match step {
            _ if time > loser.contest.span.to || is_conflict || holder.is_same_party(&loser.holder) => true,
            Step::Release { .. } | Step::Ignore => false,
            // The winner has renewed and the loser has not, or the address has gone to a third.
            Step::Renew | Step::Insert { .. } => {
                time > loser.renews || before.leases.last().is_some_and(|winner| !holder.is_same_party(&winner.holder))
            }
        };
        if let Some(Loser { contest: Contest { span, lease }, .. }) = self.loser.take_if(is_settled) {
            self.found.push(Contest { span: Span { to: span.to.min(time - 1), ..span }, lease });
        }
    }

    /// `winner` has taken the address at `time` from the lease `lost`, which has this index.
    fn open(&mut self, winner: &Holder, time: Time, lost: &Lease, index: usize, before: &Derivation) {
        let seen = lost.last_seen.unwrap_or(lost.start);
        // One who comes back within its own lease never left, so the other's whole lease is in doubt.
        if before.previous.as_ref().is_some_and(|(previous, due)| time < *due && winner.is_same_party(previous)) {
            self.found.push(Contest { span: Span { from: lost.start, to: time }, lease: index + 1 });
        } else if time - seen <= CLOSE_CALL {
            self.found.push(Contest { span: Span { from: seen, to: time }, lease: index + 1 });
        }
        // Clients renew at half their lease time, give or take a tenth of it.
        let stop = if lost.is_open() { time + OPEN_FOR } else { lost.stop };
        let (span, renews) = (Span { from: time, to: stop }, seen + (stop - seen) * 6 / 10);
        self.loser = Some(Loser { holder: lost.holder.clone(), contest: Contest { span, lease: index }, renews });
    }

    /// With `others`, in order of start.
    pub fn finish(mut self, leases: &[Lease], others: impl Iterator<Item = Contest>) -> Vec<Contest> {
        self.found.extend(self.loser.map(|loser| loser.contest).into_iter().chain(others));
        let broken = |&(index, stop, lease): &(usize, Time, usize)| {
            let intruder = leases[index].span();
            Contest { span: Span { to: intruder.to.min(stop), ..intruder }, lease }
        };
        self.found.extend(self.broken.iter().map(broken));
        self.found.retain(|contest| contest.span.from <= contest.span.to);
        self.found.sort_by_key(|contest| contest.span);
        self.found
    }
}
