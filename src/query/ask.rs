//! From a question to its answer.

use super::answer::{Answer, Hole};
use super::case::Case;
use super::history::History;
use super::holes::Stretches;
use super::overview::Overview;
use super::question::{Options, Question, Subject, When};
use super::verdict;
use crate::coverage::{Coverage, Pool};
use crate::lease::{Holder, Lease, Mac, SourceId};
use crate::shown::ShownLease;
use crate::store::{Damage, Depth, Scan, Store};
use crate::time::{self, Span, Time};
use anyhow::Result;
use hashbrown::HashMap;
use ipnet::IpNet;
use std::net::IpAddr;

/// How many addresses are fetched at once: few enough that Redis is soon free for others.
const BATCH: usize = 256;
/// A subnet with more addresses than this is found by walking the keys.
const LISTED_BITS: u8 = 16;
/// How often addresses are read while a writer keeps changing the holes that go with them.
const TRIES: usize = 4;

pub async fn ask(store: &Store, question: &Question, options: &Options) -> Result<Answer> {
    let span = question.when.span();
    let (circuits, mut mac) = (question.subject.circuits(), None);
    let addresses = match &question.subject {
        Subject::Address(address) => {
            let mut answers = ask_about_addresses(store, &[(*address, question.when)], options).await?;
            return Ok(answers.remove(0)?);
        }
        Subject::Subnet(subnet) => addresses_in(store, *subnet).await?,
        Subject::Circuit(_) => {
            let mut addresses = Vec::new();
            for circuit in &circuits {
                addresses.extend(store.addresses_of_circuit(circuit, span).await?);
            }
            addresses.sort_unstable();
            addresses.dedup();
            addresses
        }
        Subject::Mac(wanted) => match store.addresses_of_mac(*mac.insert(*wanted)).await? {
            Some(addresses) => addresses,
            None => walk(store, |_| true).await?,
        },
    };
    list(store, question, &addresses, |holder| is_asked(holder, &circuits, mac), options).await
}

fn is_asked(holder: &Holder, circuits: &[String], mac: Option<Mac>) -> bool {
    mac.is_none_or(|mac| holder.mac() == Some(mac))
        && (circuits.is_empty() || circuits.iter().any(|circuit| Some(&**circuit) == holder.circuit()))
}

async fn list(
    store: &Store,
    question: &Question,
    addresses: &[IpAddr],
    is_asked: impl Fn(&Holder) -> bool,
    options: &Options,
) -> Result<Answer> {
    let (span, mut answer) = (question.when.span(), Answer::new(question.when));
    // A subnet has the holes of all its addresses. A circuit or a MAC moves, and has those of each pool from when
    // it came there.
    let (mut stretches, mut moves) = (Stretches::default(), Vec::<(Time, IpNet, Option<SourceId>)>::new());
    for addresses in addresses.chunks(BATCH) {
        for stored in store.load(addresses, Depth::Whole).await? {
            let stored = stored?;
            let (pool, leases) = (options.pools.of(stored.address), stored.ledger.leases());
            let own = || leases.iter().filter(|lease| is_asked(&lease.holder));
            match question.subject {
                Subject::Subnet(_) if stored.ledger.events.is_empty() => {}
                Subject::Subnet(_) => stretches.add_address(pool, &stored.ledger),
                _ => moves.extend(own().map(|lease| (lease.start, pool, stored.ledger.source_at(lease.stop)))),
            }
            let wanted = own().filter(|lease| lease.span().overlaps(span));
            answer.leases.extend(wanted.map(|lease| ShownLease::new(stored.address, lease)));
        }
        if answer.leases.len() / 2 > options.limit {
            answer.sort_and_cut(options.limit);
        }
    }
    answer.sort_and_cut(options.limit);
    moves.sort_unstable();
    for (index, &(start, pool, source)) in moves.iter().enumerate() {
        let next = moves.get(index + 1).map(|&(next, ..)| (next - 1).max(start));
        stretches.add(pool, source, Span::between(Some(start).filter(|_| index > 0), next));
    }
    let holes = if stretches.0.is_empty() {
        Overview::read(store, options.silence, usize::MAX).await?.uncovered(span)
    } else {
        let (around, _) =
            store.load_with_surroundings(&Vec::from_iter(stretches.0.keys().map(|key| key.0)), &[]).await?;
        stretches.holes(span, &around, &store.trust(&around, span, options.silence).await?.0)
    };
    answer.set_holes(Hole::all(&holes));
    answer.warning = store.loss_warning().await?;
    Ok(answer)
}

/// Answers many questions about single addresses, in their order, in few round trips.
/// A damaged key fails only the questions about its address.
pub async fn ask_about_addresses(
    store: &Store,
    questions: &[(IpAddr, When)],
    options: &Options,
) -> Result<Vec<Result<Answer, Damage>>> {
    let mut indexes: HashMap<IpAddr, Vec<usize>> = HashMap::with_capacity(questions.len());
    for (index, (address, _)) in questions.iter().enumerate() {
        indexes.entry(*address).or_default().push(index);
    }
    // In order, so that a batch has few pools.
    let mut addresses = Vec::from_iter(indexes.keys().copied());
    addresses.sort_unstable();
    // Before as well as after, as a repair may make its hole and end the warning between.
    let warning = store.loss_warning().await?;
    let mut answers: Vec<_> = questions.iter().map(|_| None).collect();
    for addresses in addresses.chunks(BATCH) {
        let asked = |address: &IpAddr| Vec::from_iter(indexes[address].iter().map(|&at| (at, questions[at].1)));
        let asked = Vec::from_iter(addresses.iter().map(asked));
        for _ in 0..TRIES {
            if answer_batch(store, addresses, &asked, options, &mut answers).await? {
                break;
            }
        }
    }
    let answers = answers.into_iter().flatten();
    Ok(match warning.or(store.loss_warning().await?) {
        Some(warning) => answers.map(|answer| Ok(answer?.after_loss(warning))).collect(),
        None => answers.collect(),
    })
}

/// What an answer keeps of a history, which may be long, while the holes are fetched.
enum Draft {
    At(Case),
    Between(Vec<Lease>, Stretches),
}

/// `asked` has, for each address, the index and the time of each question. Says whether no writer came between.
async fn answer_batch(
    store: &Store,
    addresses: &[IpAddr],
    asked: &[Vec<(usize, When)>],
    options: &Options,
    answers: &mut [Option<Result<Answer, Damage>>],
) -> Result<bool> {
    let pools = Vec::from_iter(addresses.iter().map(|&address| options.pools.of(address)));
    let (around, loaded) = store.load_with_surroundings(&pools, addresses).await?;
    let (mut drafts, mut needed, none) = (Vec::new(), None::<Span>, Pool::default());
    for ((stored, asked), name) in loaded.zip(asked).zip(pools) {
        let pool = around.pools.get(&name).unwrap_or(&none);
        let history = stored.map(|stored| History::of(stored.address, stored.ledger));
        for &(index, when) in asked {
            let history = match &history {
                Ok(history) => history,
                Err(damage) => {
                    answers[index] = Some(Err(damage.clone()));
                    continue;
                }
            };
            let (draft, span) = match when {
                When::At(time) => {
                    let case = Case::of(history, time, options.tolerance);
                    let span = Span { from: case.reach(pool.lease_time(time)), to: time };
                    (Draft::At(case), span)
                }
                When::Between(..) => {
                    let mut stretches = Stretches::default();
                    stretches.add_address(name, &history.ledger);
                    (Draft::Between(history.leases[history.within(when.span())].to_vec(), stretches), when.span())
                }
            };
            needed = Some(needed.map_or(span, |all| all.joined(span)));
            drafts.push((index, history.address, when, pool, draft));
        }
    }
    let Some(needed) = needed else { return Ok(true) };
    let ((trust, is_current), now) = (store.trust(&around, needed, options.silence).await?, time::now());
    for (index, address, when, pool, draft) in drafts {
        let mut answer = Answer::new(when);
        let leases = match draft {
            Draft::At(case) => {
                answer.finding = Some(verdict::judge(&case, pool, &trust, now));
                case.leases
            }
            Draft::Between(leases, stretches) => {
                let holes: Coverage = stretches.holes(when.span(), &around, &trust);
                answer.set_holes(Hole::all(&holes));
                leases
            }
        };
        answer.leases = leases.iter().map(|lease| ShownLease::new(address, lease)).collect();
        answer.sort_and_cut(options.limit);
        answers[index] = Some(Ok(answer));
    }
    Ok(is_current)
}

async fn addresses_in(store: &Store, subnet: IpNet) -> Result<Vec<IpAddr>> {
    let (first, last) = (subnet.network(), subnet.broadcast());
    match (first, last) {
        _ if subnet.max_prefix_len() - subnet.prefix_len() > LISTED_BITS => {
            walk(store, |address| subnet.contains(address)).await
        }
        (IpAddr::V4(first), IpAddr::V4(last)) => Ok((first..=last).map(IpAddr::V4).collect()),
        (IpAddr::V6(first), IpAddr::V6(last)) => Ok((first..=last).map(IpAddr::V6).collect()),
        _ => Ok(Vec::new()),
    }
}

async fn walk(store: &Store, is_wanted: impl Fn(&IpAddr) -> bool) -> Result<Vec<IpAddr>> {
    let (mut scan, mut addresses) = (Scan::addresses(), Vec::new());
    while let Some(found) = store.scan(&mut scan).await? {
        addresses.extend(found.into_iter().filter(&is_wanted));
    }
    addresses.sort_unstable();
    addresses.dedup();
    Ok(addresses)
}
