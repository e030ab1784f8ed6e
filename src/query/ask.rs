//! From a question to its answer.

use super::addresses::BATCH;
use super::answer::{Answer, Hole};
use super::blocks::ask_about_addresses;
use super::holes::Stretches;
use super::overview::Overview;
use super::question::{Options, Question, Subject};
use crate::coverage::Pools;
use crate::lease::{Holder, Named, Resource, Shape, SourceId, Tag, text};
use crate::shown::ShownLease;
use crate::store::{Depth, Scan, Store};
use crate::time::{Span, Time};
use anyhow::Result;
use ipnet::IpNet;
use std::collections::BTreeSet;
use std::net::IpAddr;

/// A subnet with more addresses than this is found by walking the keys.
const LISTED_BITS: u8 = 16;

pub async fn ask(store: &Store, question: &Question, options: &Options) -> Result<Answer> {
    let is_among = |names: &[String], own: Option<&str>| names.iter().any(|name| Some(&**name) == own);
    match &question.subject {
        Subject::Address(target) => {
            Ok(ask_about_addresses(store, &[(*target, question.when)], options).await?.remove(0)?)
        }
        Subject::Subnet(subnet) => list(store, question, resources_in(store, *subnet).await?, |_| true, options).await,
        Subject::Circuit(typed, node) => {
            let (names, nodes) = (text::stored_forms(typed), node.as_deref().map(text::stored_forms));
            let mut resources = tagged(store, Named::Circuit, &names).await?;
            for name in &names {
                resources.extend(
                    store.addresses_of_circuit(name, question.when.span()).await?.into_iter().map(Resource::from),
                );
            }
            let is_asked = |it: &Holder| {
                is_among(&names, it.circuit()) && nodes.as_ref().is_none_or(|nodes| is_among(nodes, it.node()))
            };
            list(store, question, resources, is_asked, options).await
        }
        Subject::User(typed) => {
            let names = text::stored_forms(typed);
            let resources = tagged(store, Named::User, &names).await?;
            list(store, question, resources, |holder| is_among(&names, holder.user()), options).await
        }
        Subject::Mac(mac) => {
            let resources = match store.tagged((*mac).into()).await? {
                (resources, true) => resources.into_iter().collect(),
                (_, false) => walk(store, |_| true).await?,
            };
            list(store, question, resources, |holder| holder.mac() == Some(*mac), options).await
        }
    }
}

async fn tagged(store: &Store, kind: Named, names: &[String]) -> Result<BTreeSet<Resource>> {
    let mut resources = BTreeSet::new();
    for name in names {
        resources.extend(store.tagged(Tag::of(kind, name.as_bytes())).await?.0);
    }
    Ok(resources)
}

async fn list(
    store: &Store,
    question: &Question,
    resources: BTreeSet<Resource>,
    is_asked: impl Fn(&Holder) -> bool,
    options: &Options,
) -> Result<Answer> {
    let (span, mut answer) = (question.when.span(), Answer::new(question.when));
    // A subnet has the holes of all its addresses. A circuit or a MAC moves, and has those of each pool from when
    // it came there.
    let (mut stretches, mut moves) = (Stretches::default(), Vec::<(Time, IpNet, Option<SourceId>)>::new());
    for resources in Vec::from_iter(resources.into_iter().filter(|resource| resource.is_leased())).chunks(BATCH) {
        for stored in store.load(resources, Depth::Whole).await? {
            let stored = stored?;
            let Some(net) = stored.resource.net() else { continue };
            let (pool, leases) = (options.pools.of(net.addr()), stored.ledger.leases());
            let own = || leases.iter().filter(|lease| is_asked(&lease.holder));
            match question.subject {
                Subject::Subnet(_) if stored.ledger.events.is_empty() => {}
                Subject::Subnet(_) => stretches.add_address(pool, &stored.ledger),
                _ => moves.extend(own().map(|lease| (lease.start, pool, stored.ledger.source_at(lease.stop)))),
            }
            let wanted = own().filter(|lease| lease.span().overlaps(span));
            answer.leases.extend(wanted.map(|lease| ShownLease::new(stored.resource, lease)));
        }
        if answer.leases.len() / 2 > options.limit {
            answer.sort_and_cut(options.limit);
        }
    }
    answer.sort_and_cut(options.limit);
    moves.sort_unstable();
    for (index, &(start, pool, source)) in moves.iter().enumerate() {
        let next = moves.get(index + 1).map(|&(next, ..)| (next - 1).max(start));
        stretches.add(pool, source, Span::between((index > 0).then_some(start), next));
    }
    let holes = if stretches.0.is_empty() {
        Overview::read(store, options.silence, usize::MAX).await?.uncovered(span)
    } else {
        let (around, _) =
            store.load_with_surroundings(&Vec::from_iter(stretches.0.keys().map(|key| key.0)), |_| Vec::new()).await?;
        stretches.holes(span, &around, &store.trust(&around, span, options.silence).await?.0)
    };
    answer.set_holes(Hole::all(&holes));
    answer.warning = store.loss_warning().await?;
    Ok(answer)
}

/// The addresses that may have leases in it, and the prefixes that may overlap it.
async fn resources_in(store: &Store, subnet: IpNet) -> Result<BTreeSet<Resource>> {
    let addresses: Vec<IpAddr> = match (subnet.network(), subnet.broadcast()) {
        _ if subnet.max_prefix_len() - subnet.prefix_len() > LISTED_BITS => {
            return walk(store, |net| subnet.contains(&net) || net.contains(&subnet)).await;
        }
        (IpAddr::V4(first), IpAddr::V4(last)) => (first..=last).map(IpAddr::V4).collect(),
        (IpAddr::V6(first), IpAddr::V6(last)) => (first..=last).map(IpAddr::V6).collect(),
        _ => Vec::new(),
    };
    let mut resources = BTreeSet::from_iter(addresses.into_iter().map(Resource::from));
    let (around, _) = store.load_with_surroundings(&Vec::from_iter(Pools::parts(subnet)), |_| Vec::new()).await?;
    for (&name, pool) in &around.pools {
        let part = if name.contains(&subnet) { subnet } else { name };
        for shape in &pool.shapes {
            let Shape::Prefix(length) = *shape else { continue };
            let starts = part.subnets(length.max(part.prefix_len())).into_iter().flatten();
            resources.extend(starts.flat_map(|start| shape.around(start.addr(), None, None)));
        }
    }
    Ok(resources)
}

async fn walk(store: &Store, is_wanted: impl Fn(IpNet) -> bool) -> Result<BTreeSet<Resource>> {
    let (mut scan, mut resources) = (Scan::addresses(), BTreeSet::new());
    while let Some(found) = store.scan(&mut scan).await? {
        resources.extend(found.into_iter().filter(|resource| resource.net().is_some_and(&is_wanted)));
    }
    Ok(resources)
}
