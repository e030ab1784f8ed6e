//! One verdict from those on all that contain an address: itself, prefixes, and blocks of ports.

use super::answer::{Finding, Reason, Verdict};
use super::case::{Case, parties_of};
use super::verdict;
use crate::coverage::{Pool, Trust};
use crate::lease::{Holder, Lease, Ports, Resource, SourceId, text};
use crate::time::Time;

pub(super) struct Ruling {
    /// Until [`Ruling::finish`], it names nobody.
    pub finding: Finding,
    /// Those who held it, or may have.
    pub parties: Vec<Holder>,
    pub nearby: Vec<Holder>,
    pub leases: Vec<Held>,
}

/// A lease that an answer shows.
pub(super) struct Held {
    pub resource: Resource,
    pub lease: Lease,
    pub source: Option<SourceId>,
    /// Whether a rule or a table gives it, and no line about its holder.
    pub is_fixed: bool,
}

impl Ruling {
    /// There is at least one of the `cases`.
    pub fn of(mut cases: Vec<Case>, pool: &Pool, trust: &Trust, now: Time) -> Ruling {
        let is_rule = |case: &Case| case.holding.as_ref().is_some_and(|holding| holding.is_rule);
        let blocks = cases.iter().filter_map(|case| case.resource.ports().zip(case.latest_start));
        let blocks = Vec::from_iter(blocks);
        let is_replaced = |case: &Case| {
            blocks.iter().any(|&(other, start)| {
                let overlaps =
                    |own: Ports| own.protocol == other.protocol && own.first <= other.last && other.first <= own.last;
                Some(start) > case.latest_start && case.resource.ports().is_some_and(overlaps)
            })
        };
        cases.retain(|case| !(is_rule(case) && is_replaced(case)));
        let (all, nearby) =
            (parties_of(cases.iter().flat_map(|it| &it.parties)), parties_of(cases.iter().flat_map(|it| &it.nearby)));
        let findings = Vec::from_iter(cases.iter().map(|case| verdict::judge(case, pool, trust, now)));
        let odd = findings.iter().find(|it| {
            matches!(it.reason, Some(Reason::UnreadableLine | Reason::UnknownRelease | Reason::StartLost))
                && it.verdict == Verdict::NoData
        });
        let rank = |finding: &&Finding| match (finding.verdict, finding.reason) {
            (Verdict::Ambiguous, _) => 0,
            (Verdict::Held, _) => 1,
            (Verdict::Unconfirmed, _) => 2,
            (Verdict::NoData, Some(Reason::NeverSeen)) => 5,
            (Verdict::NoData, _) => 3,
            (Verdict::Free, _) => 4,
        };
        let mut finding = findings.iter().min_by_key(rank).expect("there is a case").clone();
        if all.len() > 1 && finding.verdict != Verdict::Ambiguous {
            let holders = cases.iter().filter(|case| case.holding.is_some()).count();
            finding.object(Verdict::Ambiguous, if holders > 1 { Reason::Overlap } else { Reason::Handover });
        } else if let Some(Finding { reason: Some(reason), doubtful_line, .. }) =
            odd.filter(|_| finding.verdict == Verdict::Held)
        {
            finding.object(Verdict::Unconfirmed, *reason);
            finding.doubtful_line = *doubtful_line;
        }
        let leases = cases.into_iter().flat_map(|Case { resource, source, leases, holding, .. }| {
            let is_fixed = holding.is_some_and(|holding| holding.is_fixed);
            leases.into_iter().map(move |lease| Held { resource, lease, source, is_fixed })
        });
        let parties = if matches!(finding.verdict, Verdict::Free | Verdict::NoData) { Vec::new() } else { all };
        Ruling { finding, parties, nearby, leases: leases.collect() }
    }

    pub fn finish(self) -> Finding {
        let Ruling { finding, parties, nearby, .. } = self;
        let name = |party: &Holder| {
            let is_shared = parties.iter().filter(|other| other.name() == party.name()).count() > 1;
            // Two homes can have circuits of one name.
            match party.user().or(party.node()).filter(|_| is_shared && party.circuit().is_some()) {
                Some(more) => format!("{} ({})", text::shown(party.name()), text::shown(more)),
                None => text::shown(party.name()).into_owned(),
            }
        };
        let near_handover = finding.near_handover || nearby.len() > parties.len().min(1);
        Finding { near_handover, candidates: parties.iter().map(name).collect(), ..finding }
    }
}
