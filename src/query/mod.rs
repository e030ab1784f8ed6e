//! Questions and their answers. The command line, HTTP and bulk lookup all ask here.

mod answer;
mod history;
mod question;
mod verdict;

pub use answer::{Answer, Finding, Hole, Reason, Verdict};
pub use question::{Options, Question, Subject, When};

use crate::lease::{Coverage, Holder, Lease};
use crate::shown::ShownLease;
use crate::store::{Covered, Damage, Scan, Store};
use crate::time::{Span, Time};
use anyhow::Result;
use hashbrown::HashMap;
use history::History;
use ipnet::IpNet;
use std::net::IpAddr;
use verdict::Trust;

/// How many addresses are fetched at once: few enough that Redis is soon free for others.
const BATCH: usize = 256;
/// A subnet with more addresses than this is found by walking the keys.
const LISTED_BITS: u8 = 16;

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
    let is_asked = |holder: &Holder| {
        mac.is_none_or(|mac| holder.mac() == Some(mac))
            && (circuits.is_empty() || circuits.iter().any(|circuit| Some(&**circuit) == holder.circuit()))
    };
    let is_wanted = |lease: &&Lease| lease.span().overlaps(span) && is_asked(&lease.holder);
    let covered = store.covered().await?;
    let (mut trust, mut holes) = (Trust::new(&covered, options.silence), Coverage::default());
    // A subnet has the holes of all its addresses. A circuit or a MAC moves, and has those of its own lines.
    let mut own_runs = Vec::new();
    let mut answer = Answer::new(question.when);
    for addresses in addresses.chunks(BATCH) {
        for stored in store.load(addresses).await?.1 {
            let mut stored = stored?;
            match question.subject {
                Subject::Subnet(_) => trust.add_holes(stored.ledger.runs(), span, &mut holes),
                _ => own_runs.extend(stored.ledger.runs().iter().filter(|run| is_asked(&run.holder)).cloned()),
            }
            if stored.stored_leases().iter().any(|lease| is_wanted(&lease)) {
                let history = History::of(stored);
                answer.leases.extend(
                    history.leases.iter().filter(is_wanted).map(|lease| ShownLease::new(history.address, lease)),
                );
            }
        }
        if answer.leases.len() / 2 > options.limit {
            answer.sort_and_cut(options.limit);
        }
    }
    answer.sort_and_cut(options.limit);
    answer.warning = store.loss_warning().await?;
    own_runs.sort_by_key(|run| run.first);
    trust.add_holes(&own_runs, span, &mut holes);
    answer.set_holes(holes.spans());
    Ok(answer)
}

/// Answers many questions about single addresses, in their order, in few round trips.
/// A damaged key fails only the questions about its address.
pub async fn ask_about_addresses(
    store: &Store,
    questions: &[(IpAddr, When)],
    options: &Options,
) -> Result<Vec<Result<Answer, Damage>>> {
    let mut places: HashMap<IpAddr, Vec<usize>> = HashMap::with_capacity(questions.len());
    for (place, (address, _)) in questions.iter().enumerate() {
        places.entry(*address).or_default().push(place);
    }
    let mut answers: Vec<_> = questions.iter().map(|_| None).collect();
    for addresses in places.keys().copied().collect::<Vec<_>>().chunks(BATCH) {
        let (covered, loaded) = store.load(addresses).await?;
        let mut trust = Trust::new(&covered, options.silence);
        for (address, stored) in addresses.iter().zip(loaded) {
            let history = stored.map(History::of);
            for &place in &places[address] {
                let history = history.as_ref().map_err(Damage::clone);
                answers[place] =
                    Some(history.map(|history| about_address(history, questions[place].1, &mut trust, options)));
            }
        }
    }
    let warning = store.loss_warning().await?;
    Ok(answers.into_iter().flatten().map(|answer| answer.map(|answer| Answer { warning, ..answer })).collect())
}

fn about_address(history: &History, when: When, trust: &mut Trust, options: &Options) -> Answer {
    let mut answer = Answer::new(when);
    let leases = match when {
        When::At(time) => {
            let (finding, leases) = verdict::judge(history, time, options.tolerance, trust);
            answer.finding = Some(finding);
            leases
        }
        When::Between(..) => {
            let mut holes = Coverage::default();
            trust.add_holes(&history.runs, when.span(), &mut holes);
            answer.set_holes(holes.spans());
            history.within(when.span()).collect()
        }
    };
    answer.leases = leases.into_iter().map(|lease| ShownLease::new(history.address, lease)).collect();
    answer.sort_and_cut(options.limit);
    answer
}

/// The holes in the logs of one host, or of all together.
pub fn holes(covered: &Covered, host: Option<&str>, silence: Time) -> Vec<Hole> {
    let trust = Trust::new(covered, silence);
    Hole::all(&host.map_or_else(|| trust.of_all(), |host| trust.of_host(host)).holes(Span::ALL))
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
