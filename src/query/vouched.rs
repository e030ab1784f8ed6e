//! How far each lease can be vouched for, for a table, which has no place for holes or contests.

use super::answer::Verdict;
use super::case::Case;
use super::history::{Entry, History};
use super::question::Options;
use super::verdict;
use crate::coverage::{Pool, Trust};
use crate::lease::{Action, FOREVER, Lease, Resource, Row, Word};
use crate::store::{Damage, Store, Stored};
use crate::time::{self, Span, Time};
use anyhow::Result;

pub struct Vouched {
    pub lease: Lease,
    /// It is `held` up to this time, and may not be after it. `None` where it is throughout, by a lease time or a rule.
    pub confirmed: Option<Time>,
    /// Whether it is a rule of deterministic NAT that only a later one ends.
    pub is_rule: bool,
}

/// The leases of each of some resources, none of which is a name.
pub async fn vouched_leases(
    store: &Store,
    resources: &[Resource],
    options: &Options,
) -> Result<Vec<Result<Vec<Vouched>, Damage>>> {
    let names = Vec::from_iter(resources.iter().map(|it| options.pools.of(it.net().unwrap_or_default().addr())));
    let (around, loaded) = store.load_with_surroundings(&names, |_| resources.to_vec()).await?;
    let ((trust, _), now) = (store.trust(&around, Span::ALL, options.silence).await?, time::now());
    let none = Pool::default();
    let all = loaded.zip(&names).map(|(stored, name)| {
        let Stored { resource, ledger, .. } = stored?;
        let (history, pool) = (History::of(resource, ledger), around.pools.get(name).unwrap_or(&none));
        Ok((0..history.leases.len()).map(|index| vouch(&history, index, pool, &trust, now)).collect())
    });
    Ok(all.collect())
}

fn vouch(history: &History, index: usize, pool: &Pool, trust: &Trust, now: Time) -> Vouched {
    let (lease, entries) = (history.leases[index].clone(), entries_of(history, index));
    // Its first and last second may be a handover's, which the table shows by itself.
    let inner = Span { from: lease.start + 1, to: now.min(lease.stop - 1) };
    // A doubt lasts until the next line, so it shows at one of these times if at any.
    let mut times = vec![inner.from, inner.to];
    if inner.from <= inner.to {
        let holes = trust.doubts(pool, entries.last().and_then(|entry| entry.source), inner);
        times.extend(holes.iter().flat_map(|doubt| [doubt.hole.span.from, doubt.hole.span.to]));
        times.extend(history.contests(inner).map(|contest| contest.span.from));
        let is_plain = |entry: &&Entry| entry.is_own() && history.moment(entry).events.len() == 1;
        let odd = entries.iter().filter(|entry| !is_plain(entry));
        times.extend(odd.flat_map(|entry| [entry.time - 1, entry.time + 1, entry.claimed.saturating_add(1)]));
        times.extend(entries.iter().find(|entry| entry.is_own()).map(|first| first.time - 1));
    }
    times.retain(|&time| inner.contains(time));
    times.sort_unstable();
    times.dedup();
    let is_held = |time| verdict::judge(&Case::of(history, time, 0), pool, trust, now).verdict == Verdict::Held;
    let last_sure = times.into_iter().find(|&time| !is_held(time)).map(|doubted| {
        let signs = entries.iter().rev().filter(|entry| entry.time < doubted).map(|entry| last_sign(history, entry));
        signs.map(|sign| sign.min(doubted - 1)).find(|&sign| sign >= lease.start && is_held(sign))
    });
    let is_rule = entries.iter().any(|entry| history.has(entry, |action| action == Action::Fixed));
    let is_fixed = || Case::of(history, inner.from.min(lease.stop), 0).holding.is_some_and(|it| it.is_fixed);
    let confirmed = match last_sure {
        Some(sign) => Some(sign.unwrap_or(lease.start - 1)),
        None if is_rule => None,
        None if lease.is_open() => Some(lease.stop - Time::from(FOREVER)),
        None => (!history.resource.is_leased() && !is_fixed()).then_some(lease.stop),
    };
    Vouched { is_rule: is_rule && confirmed.is_none() && !lease.was_released(), confirmed, lease }
}

/// An address's leases for a reader who takes each stop at its word. One that has no lease time, and whose end was
/// not logged, stops at its last line or update.
pub fn stated_leases(stored: Stored) -> Vec<Lease> {
    let lacks_term =
        |action: Action| action.is_open() || matches!(action, Action::Row(Row { is_logged: true, as_of: Some(_), .. }));
    if !stored.ledger.statements.iter().any(|said| lacks_term(said.action)) {
        return stored.into_leases();
    }
    let history = History::of(stored.resource, stored.ledger);
    let stated = |(index, lease): (usize, &Lease)| {
        let entries = entries_of(&history, index);
        let term = |entry: &Entry| Some(entry.duration()).filter(|&it| 0 < it && it < FOREVER).map(Time::from);
        let reach = |entry| term(entry).map_or_else(|| last_sign(&history, entry), |term| entry.time + term);
        // A row that resumes after another's lease has no event of its own.
        let stop = match entries.iter().any(|entry| history.has(entry, lacks_term)) {
            true => entries.iter().map(reach).fold(lease.start, Time::max),
            false if lease.is_open() && lease.last_seen.is_none() => lease.stop - Time::from(FOREVER),
            false => lease.stop,
        };
        Lease { stop: stop.min(lease.stop), ..lease.clone() }
    };
    history.leases.iter().enumerate().map(stated).collect()
}

/// Those of the time in which the lease with this `index` was the latest.
fn entries_of(history: &History, index: usize) -> &[Entry] {
    let from = |count: usize| history.entries.partition_point(|entry| entry.leases < count);
    &history.entries[from(index + 1)..from(index + 2)]
}

/// Up to when an entry shows that the latest lease was held.
fn last_sign(history: &History, entry: &Entry) -> Time {
    let is_line = entry.is_own() && !history.has(entry, |action| action == Action::Word(Word::Restart));
    entry.claimed.max(if is_line { entry.time } else { Time::MIN })
}
