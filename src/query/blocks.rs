//! Two steps, one answer: from an address and a port to the inside address, and on to its subscriber.

use super::addresses::{self, Asked, Behind, Found, Reply};
use super::answer::{Answer, Basis, Finding, Reason, Verdict};
use super::case::parties_of;
use super::customers::name_customers;
use super::question::{Options, Target, When};
use super::ruling::{Held, Ruling};
use crate::lease::Holder;
use crate::shown::{ShownBlock, ShownLease};
use crate::store::{Damage, Store};
use anyhow::Result;

/// Answers many questions about single addresses, in their order, in few round trips.
/// A damaged key fails only the questions about its address.
pub async fn ask_about_addresses(
    store: &Store,
    questions: &[(impl Into<Target> + Copy, When)],
    options: &Options,
) -> Result<Vec<Result<Answer, Damage>>> {
    // Before as well as after, as a repair may make its hole and end the warning between.
    let warning = store.loss_warning().await?;
    let asked =
        Vec::from_iter(questions.iter().map(|&(target, when)| Asked { target: target.into(), when, behind: None }));
    let outside = addresses::ask_all(store, &asked, options).await?;
    let further = |(asked, reply): (&Asked, &Result<Reply, Damage>)| {
        let blocks = reply.iter().filter(|_| asked.target.port.is_some()).flat_map(Reply::leases);
        Vec::from_iter(blocks.filter_map(|block| inside_of(block, asked.when)))
    };
    let further = Vec::from_iter(asked.iter().zip(&outside).map(further));
    let counts = Vec::from_iter(further.iter().map(Vec::len));
    let mut inside =
        addresses::ask_all(store, &Vec::from_iter(further.into_iter().flatten()), options).await?.into_iter();
    let warning = warning.or(store.loss_warning().await?);
    let answer = |((asked, reply), count): ((&Asked, Result<Reply, Damage>), usize)| {
        let inside = Vec::from_iter(inside.by_ref().take(count));
        let mut answer = joined(asked, reply?, inside.into_iter().collect::<Result<_, _>>()?);
        answer.sort_and_cut(options.limit);
        Ok(if let Some(warning) = warning { answer.after_loss(warning) } else { answer })
    };
    let mut answers: Vec<Result<Answer, Damage>> = asked.iter().zip(outside).zip(counts).map(answer).collect();
    name_customers(store, &mut answers, options.tolerance).await?;
    Ok(answers)
}

impl Reply {
    fn leases(&self) -> &[Held] {
        match &self.found {
            Found::At(Ruling { leases, .. }) | Found::Between(leases, _) => leases,
        }
    }
}

/// The question about a block's inside address.
fn inside_of(Held { resource, lease, source, is_fixed }: &Held, when: When) -> Option<Asked> {
    let address = lease.holder.inside().filter(|_| !resource.is_leased())?;
    let when = match when {
        When::At(_) => when,
        When::Between(..) => lease
            .span()
            .within(when.span())
            .map(|it| When::Between(Some(it.from), (!lease.is_open() || it.to < lease.stop).then_some(it.to)))?,
    };
    let behind = Behind { holder: lease.holder.clone(), source: *source, since: (!is_fixed).then_some(lease.start) };
    Some(Asked { target: address.into(), when, behind: Some(behind) })
}

fn joined(asked: &Asked, outside: Reply, inside: Vec<Reply>) -> Answer {
    let mut answer = Answer::new(asked.when);
    for Held { resource, lease, .. } in [&outside].into_iter().chain(&inside).flat_map(Reply::leases) {
        match ShownBlock::new(*resource, lease) {
            Some(block) => answer.blocks.push(block),
            None => answer.leases.push(ShownLease::new(*resource, lease)),
        }
    }
    answer.port = asked.target.port;
    answer.port_used =
        answer.port.map(|_| !answer.blocks.is_empty() || (outside.has_blocks && answer.leases.is_empty()));
    match outside.found {
        Found::At(mut ruling) => {
            if answer.port.is_none() && !answer.blocks.is_empty() {
                ruling.finding.object(Verdict::Ambiguous, Reason::NoPort);
            }
            answer.finding = Some(follow(ruling, inside).finish());
        }
        Found::Between(_, mut holes) => {
            holes.extend(
                inside
                    .into_iter()
                    .flat_map(|reply| if let Found::Between(_, holes) = reply.found { holes } else { vec![] }),
            );
            holes.sort_by_key(|hole| (hole.from, hole.to));
            holes.dedup();
            answer.set_holes(holes);
        }
    }
    answer
}

/// Puts the subscribers in the place of the inside addresses, and takes the weaker verdict.
fn follow(mut ruling: Ruling, inside: Vec<Reply>) -> Ruling {
    let has_changed_hands = inside.iter().any(|reply| reply.has_changed_hands);
    let inside = Vec::from_iter(
        inside.into_iter().filter_map(|reply| if let Found::At(it) = reply.found { Some(it) } else { None }),
    );
    let strength = |finding: &Finding| match finding.verdict {
        Verdict::Ambiguous => 0,
        Verdict::NoData | Verdict::Free => 1,
        Verdict::Unconfirmed => 2,
        Verdict::Held => 3 + u8::from(finding.basis == Some(Basis::BetweenLines)),
    };
    let Some(weakest) = inside.iter().map(|it| &it.finding).min_by_key(|it| strength(it)) else { return ruling };
    let is_followed = |party: &&Holder| {
        inside
            .iter()
            .flat_map(|it| &it.leases)
            .any(|held| held.resource.net().zip(party.inside()).is_some_and(|(net, it)| net.contains(&it)))
    };
    // A session's block names its subscriber by itself, and that must be who has the inside address.
    let is_named = |party: &Holder| party.user().or(party.circuit()).is_some();
    let kept = ruling.parties.iter().filter(|party| is_named(party) || !is_followed(party));
    let parties = parties_of(inside.iter().flat_map(|it| &it.parties).chain(kept));
    let near_handover = ruling.nearby.len() > 1 || inside.iter().any(|it| it.nearby.len() > 1);
    // On a tie, the subscriber's own lines say more than the block's.
    if strength(weakest) <= strength(&ruling.finding) && ruling.finding.verdict != Verdict::Ambiguous {
        ruling.finding = weakest.clone();
    }
    match ruling.finding.verdict {
        Verdict::Ambiguous => {}
        _ if parties.len() > 1 => ruling.finding.object(Verdict::Ambiguous, Reason::Overlap),
        Verdict::NoData | Verdict::Free => {
            let hole = ruling.finding.hole.take();
            ruling.finding.object(Verdict::NoData, Reason::InsideUnknown);
            ruling.finding.hole = hole;
        }
        Verdict::Held if has_changed_hands => ruling.finding.object(Verdict::Unconfirmed, Reason::InsideChanged),
        Verdict::Held | Verdict::Unconfirmed => {}
    }
    ruling.parties = if ruling.finding.verdict == Verdict::NoData { Vec::new() } else { parties };
    (ruling.finding.near_handover, ruling.nearby) = (near_handover, Vec::new());
    ruling
}
