//! Many questions about single addresses, in few round trips.

use super::answer::Hole;
use super::case::{Case, parties_of};
use super::history::History;
use super::holes::Stretches;
use super::question::{Options, Target, When};
use super::ruling::{Held, Ruling};
use crate::coverage::Pool;
use crate::lease::{CLOSE_CALL, Holder, Ledger, Resource, Shape, SourceId, Statement};
use crate::store::{Damage, Store};
use crate::time::{self, Span, Time};
use anyhow::Result;
use hashbrown::HashMap;
use ipnet::IpNet;

/// How many addresses are fetched at once: few enough that Redis is soon free for others.
pub(super) const BATCH: usize = 256;
/// How often addresses are read while a writer keeps changing the holes that go with them.
const TRIES: usize = 4;

pub(super) struct Asked {
    pub target: Target,
    pub when: When,
    pub behind: Option<Behind>,
}

/// For an inside address: the block of ports that has led to it.
pub(super) struct Behind {
    pub holder: Holder,
    pub source: Option<SourceId>,
    /// When it was given, unless a rule gives it to whoever has the address.
    pub since: Option<Time>,
}

pub(super) enum Found {
    At(Ruling),
    Between(Vec<Held>, Vec<Hole>),
}

pub(super) struct Reply {
    pub found: Found,
    /// Whether the address's pool is shared by blocks of ports.
    pub has_blocks: bool,
    /// For an inside address: whether another party has had it since its block was given.
    pub has_changed_hands: bool,
}

/// In their order. A damaged key fails only the questions about its address.
pub(super) async fn ask_all(store: &Store, asked: &[Asked], options: &Options) -> Result<Vec<Result<Reply, Damage>>> {
    // In order, so that a batch has few pools.
    let mut order = Vec::from_iter(0..asked.len());
    order.sort_unstable_by_key(|&index| asked[index].target.address);
    let by_address = Vec::from_iter(order.chunk_by(|&a, &b| asked[a].target.address == asked[b].target.address));
    let mut replies = Vec::from_iter(asked.iter().map(|_| None));
    for batch in by_address.chunks(BATCH) {
        for _ in 0..TRIES {
            if answer_batch(store, asked, batch, options, &mut replies).await? {
                break;
            }
        }
    }
    Ok(replies.into_iter().flatten().collect())
}

/// What an answer keeps of its histories, which may be long, while the holes are fetched.
#[derive(Default)]
struct Draft {
    cases: Vec<Case>,
    leases: Vec<Held>,
    stretches: Stretches,
    has_changed_hands: bool,
    damage: Option<Damage>,
}

impl Draft {
    fn add(&mut self, history: &History, asked: &Asked, pool: IpNet, tolerance: Time) {
        let resource = history.resource;
        let When::At(time) = asked.when else {
            self.stretches.add_address(pool, &history.ledger);
            let held = history.leases[history.within(asked.when.span())].iter().map(|lease| Held {
                resource,
                lease: lease.clone(),
                source: history.ledger.source_at(lease.stop),
                is_fixed: true,
            });
            return self.leases.extend(held);
        };
        let mut case = Case::of(history, time, tolerance);
        if let Some(behind) = &asked.behind {
            // From the last party that had the address when the block was given, as far as two clocks can tell.
            let begun = |by: Time| history.leases.partition_point(|lease| lease.start <= by);
            let since =
                begun(behind.since.map_or(time, |since| time.min(since + CLOSE_CALL))).saturating_sub(1)..begun(time);
            self.has_changed_hands |= parties_of(history.leases[since].iter().map(|lease| &lease.holder)).len() > 1;
            // Each node may have the same inside addresses, so a lease on another did not end this one.
            if let Some((lease, source, _)) =
                history.split_at(time).0.last().and_then(|it| it.displaced).filter(|it| it.2 >= time)
                && let (Some(latest), lost) = (case.leases.last(), &history.leases[lease])
                && (source != case.source || lost.holder.node() != latest.holder.node())
            {
                (case.parties, case.is_contested) = (parties_of(case.parties.iter().chain([&lost.holder])), true);
            }
        }
        self.cases.push(case);
    }
}

impl Behind {
    /// Those of an inside address's events that are of the block's own NAS or node, if it has others too.
    fn narrow(&self, ledger: &Ledger) -> Option<Ledger> {
        let of_source = |said: &Statement| Some(said.source) == self.source;
        let of_node = |said: &Statement| self.holder.node().is_some() && said.holder.node() == self.holder.node();
        let is_own: &dyn Fn(&Statement) -> bool =
            if ledger.statements.iter().any(of_source) { &of_source } else { &of_node };
        let own = Vec::from_iter(ledger.statements.iter().map(is_own));
        let events = ledger.events.iter().filter(|event| own[event.statement]).copied();
        let is_mixed = own.contains(&true) && own.contains(&false) && self.source.is_none_or(SourceId::sends_lines);
        is_mixed.then(|| Ledger { events: events.collect(), ..ledger.clone() })
    }
}

impl Asked {
    /// All that it may lie in, the address itself first.
    fn resources(&self, pool: Option<&Pool>) -> impl Iterator<Item = Resource> {
        let Target { address, port, protocol } = self.target;
        let shapes = pool.into_iter().flat_map(|pool| &pool.shapes);
        let shapes = shapes.filter(|shape| self.behind.is_none() || matches!(shape, Shape::Prefix(_)));
        [address.into()].into_iter().chain(shapes.flat_map(move |shape| shape.around(address, port, protocol)))
    }
}

/// `batch` has, for each address, the indexes of its questions. Says whether no writer came between.
async fn answer_batch(
    store: &Store,
    asked: &[Asked],
    batch: &[&[usize]],
    options: &Options,
    replies: &mut [Option<Result<Reply, Damage>>],
) -> Result<bool> {
    let names = Vec::from_iter(batch.iter().map(|indexes| options.pools.of(asked[indexes[0]].target.address)));
    let questions =
        Vec::from_iter(batch.iter().zip(&names).flat_map(|(indexes, &name)| indexes.iter().map(move |&at| (at, name))));
    // Each resource, with a question that it bears on.
    let mut bearing: Vec<(Resource, usize)> = Vec::with_capacity(questions.len());
    let resources = |pools: &HashMap<IpNet, Pool>| {
        for (number, (index, name)) in questions.iter().enumerate() {
            bearing.extend(asked[*index].resources(pools.get(name)).map(|resource| (resource, number)));
        }
        bearing.sort_unstable();
        bearing.chunk_by(|a, b| a.0 == b.0).map(|same| same[0].0).collect()
    };
    let (around, loaded) = store.load_with_surroundings(&names, resources).await?;
    let (mut drafts, none) = (Vec::from_iter(questions.iter().map(|_| Draft::default())), Pool::default());
    for (stored, same) in loaded.zip(bearing.chunk_by(|a, b| a.0 == b.0)) {
        match stored.map(|stored| History::of(stored.resource, stored.ledger)) {
            Err(damage) => same.iter().for_each(|&(_, number)| drafts[number].damage = Some(damage.clone())),
            Ok(history) if history.entries.is_empty() && history.resource.single().is_none() => {}
            Ok(history) => {
                for &(resource, number) in same {
                    let (asked, name) = (&asked[questions[number].0], questions[number].1);
                    let narrowed = asked.behind.as_ref().and_then(|behind| behind.narrow(&history.ledger));
                    let narrowed = narrowed.map(|ledger| History::of(resource, ledger));
                    drafts[number].add(narrowed.as_ref().unwrap_or(&history), asked, name, options.tolerance);
                }
            }
        }
    }
    let pool = |name| around.pools.get(&name).unwrap_or(&none);
    let spans = drafts.iter().zip(&questions).flat_map(|(draft, &(index, name))| {
        let seen = draft.cases.iter().filter(|case| case.has_leases || draft.cases.len() == 1);
        seen.map(move |case| case.reach(pool(name))).chain([asked[index].when.span()])
    });
    let needed = spans.reduce(Span::joined).unwrap_or(Span::at(0));
    let ((trust, is_current), now) = (store.trust(&around, needed, options.silence).await?, time::now());
    for (Draft { cases, leases, stretches, has_changed_hands, damage }, (index, name)) in
        drafts.into_iter().zip(questions)
    {
        let reply = || {
            let found = match asked[index].when {
                When::At(_) => Found::At(Ruling::of(cases, pool(name), &trust, now)),
                when => Found::Between(leases, Hole::all(&stretches.holes(when.span(), &around, &trust))),
            };
            let has_blocks = pool(name).shapes.iter().any(|shape| matches!(shape, Shape::Blocks(_)));
            Reply { found, has_blocks, has_changed_hands }
        };
        replies[index] = Some(damage.map_or_else(|| Ok(reply()), Err));
    }
    Ok(is_current)
}
