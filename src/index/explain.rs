//! `--explain`: what fetch latest found for a line, and which step followed.

use crate::lease::{Action, Event, FOREVER, Holder, Lease, Ledger, MISSING, Outcome, Resource, Step, Word, text};
use crate::time::{Time, utc};
use std::io::{self, Write};

const OPEN: &str = "no set time";

/// An explanation for each of the `lines` that took an address from `before` to `after`. One that could not be
/// read has none.
pub(super) fn lines(address: Resource, before: &Ledger, after: &Ledger, lines: &[Event]) -> Vec<Option<String>> {
    let (mut derivation, mut texts) = (after.start.clone(), vec![None; lines.len()]);
    let newest = before.events.last().map_or(Time::MIN, |event| event.time);
    for moment in after.moments() {
        let (time, fetched) = (moment.time(), derivation.leases.last().cloned());
        let (outcome, first) = (derivation.take(moment), lines.partition_point(|line| line.time < time));
        let earlier = &before.events[before.events.partition_point(|event| event.time < time)..];
        let earlier = earlier.iter().take_while(|event| event.time == time);
        let mut known = Vec::from_iter(earlier.map(|event| &before.statements[event.statement]));
        for index in (first..lines.len()).take_while(|&index| lines[index].time == time) {
            let said = &after.statements[lines[index].statement];
            if let Action::Word(word) = said.action {
                texts[index] = Some(format!("{} {} | {}", utc(time), holder(&said.holder), describe_word(word)));
            }
            let Some((outcome, own)) = outcome.zip(said.action.duration()) else { continue };
            let duration = if matches!(said.action, Action::Extend(_)) { outcome.duration } else { own };
            if said.holder != *moment.holder() {
                continue;
            }
            let step = match outcome {
                _ if known.contains(&said) => "already indexed: no change".into(),
                _ if outcome.duration > duration => "one with a longer line of this second: no change".into(),
                _ if outcome.duration < duration => "one with a line of this second that knows better".into(),
                Outcome { step, .. } if time < newest => format!("late: {}", describe(step, time, duration, &fetched)),
                Outcome { step, .. } => describe(step, time, duration, &fetched),
            };
            let found = fetched.as_ref().map_or("nothing".into(), |lease| {
                let stop = if lease.is_open() { OPEN.into() } else { utc(lease.stop) };
                format!("{} from {} to {}", holder(&lease.holder), utc(lease.start), stop)
            });
            let conflict = if outcome.is_conflict && !known.contains(&said) { ", in conflict" } else { "" };
            let (now, holder) = (utc(time), holder(&said.holder));
            let length = if duration == FOREVER { "until it is ended".into() } else { format!("for {duration} s") };
            texts[index] =
                Some(format!("{now} {address} {holder} {length} | fetch latest: {found} | {step}{conflict}"));
            known.push(said);
        }
    }
    texts
}

fn describe(step: Step, time: Time, duration: u32, fetched: &Option<Lease>) -> String {
    let (now, due) = (utc(time), if duration == FOREVER { OPEN.into() } else { utc(time + Time::from(duration)) });
    match step {
        Step::Release { early: true } => format!("update: released, stop = {now}"),
        Step::Release { .. } => "update: a release that cuts nothing short".into(),
        Step::Renew => format!("update: stop = {due}"),
        Step::Insert { .. } if fetched.is_none() => format!("insert a lease to {due}"),
        Step::Insert { cut: true } => format!("expire latest, cut to {now}; insert a lease to {due}"),
        Step::Insert { cut: false } => format!("expire latest, which had run out; insert a lease to {due}"),
        Step::Ignore => "a release by one who holds nothing: no change".into(),
    }
}

fn describe_word(word: Word) -> &'static str {
    match word {
        Word::Restart => "its source has restarted, which ends all that it had open",
        Word::Shutdown => "its source shuts down, which ends all that it has open",
        Word::Start(_) => "a session starts without an address",
        Word::Stop(_) => "the session ends, with all that it holds",
        Word::Release(_) => "the holder gives up all that it holds",
    }
}

/// Prints a window's explanations, each given with its origin, in the order of their lines.
pub(super) fn print(mut explanations: Vec<(u32, String)>, labels: &[String]) {
    explanations.sort_unstable();
    let mut stderr = io::BufWriter::new(io::stderr());
    // A reader who has seen enough does not stop the indexing.
    let _ = explanations.iter().try_for_each(|(origin, text)| writeln!(stderr, "{}: {text}", labels[*origin as usize]));
}

fn holder(holder: &Holder) -> String {
    let named = ["user", "node", "client"].into_iter().zip(holder.private_fields()).filter(|(_, it)| *it != MISSING);
    let named = named.map(|(name, value)| format!(" {name} {}", text::shown(value)));
    let inside = holder.inside().map(|inside| format!(" inside {inside}"));
    holder.fields().map(text::shown).join(" ") + &String::from_iter(named.chain(inside))
}
