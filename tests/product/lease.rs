//! One address's ledger against the plain model.
//!
//! Logs are short and crowded, so that every way for lines to meet comes up many times.

mod rows;
mod unlisted;

use crate::support::model::{self, Line};
use fastrand::Rng;
use leasedex::lease::{self, Action, Event, Holder, Lease, Ledger, Moment, Observer, Outcome, SourceId, Statement};
use leasedex::time::Span;
use std::collections::BTreeMap;

const CASES: u64 = 3_000;

/// Runs `check` on seeded logs. A failure shows its log. `RULE_CASES` asks for a longer search.
fn for_logs(has_missing_fields: bool, check: impl Fn(&mut Rng, &[Line])) {
    struct Shown<'a>(u64, &'a [Line]);
    impl Drop for Shown<'_> {
        fn drop(&mut self) {
            if std::thread::panicking() {
                eprintln!("seed {}:", self.0);
                for Line { time, host, holder, duration, .. } in self.1 {
                    eprintln!("{time} {host}: {} for {duration}", holder.join(" "));
                }
            }
        }
    }
    for seed in 0..std::env::var("RULE_CASES").map_or(CASES, |cases| cases.parse().unwrap()) {
        let rng = &mut Rng::with_seed(seed);
        let lines = log(rng, has_missing_fields && seed % 4 > 0);
        let _shown = Shown(seed, &lines);
        check(rng, &lines);
    }
}

fn log(rng: &mut Rng, has_missing_fields: bool) -> Vec<Line> {
    let (subscribers, longest_step, mut time) = (rng.usize(1..=3), [1, 3, 8][rng.usize(..3)], 100);
    let count = rng.usize(1..=10);
    let line = |_| {
        time += rng.i64(0..=longest_step);
        let mut line = Line::new(time, "ip", rng.usize(..subscribers), [0, 1, 3, 9, 40][rng.usize(..5)]);
        line.host = format!("bng{}", rng.u8(..2));
        if has_missing_fields {
            let lacking: &[usize] = [&[][..], &[], &[], &[], &[0], &[0], &[3], &[0, 1], &[0, 3]][rng.usize(..9)];
            lacking.iter().for_each(|&field| line.holder[field] = "-".into());
        }
        line
    };
    (0..count).map(line).collect()
}

fn holder(fields: &model::Holder) -> Holder {
    Holder::from_stored(fields.each_ref().map(String::as_str))
}

/// What the model makes of `lines`.
fn want(lines: &[Line]) -> Vec<Lease> {
    let lease = |model::Lease { holder: fields, start, stop, last_seen, .. }| Lease {
        holder: holder(&fields),
        start,
        stop,
        last_seen: Some(last_seen),
    };
    model::leases(lines).into_iter().map(lease).collect()
}

/// As a table or the public keys have them.
fn records(leases: Vec<Lease>) -> Vec<Lease> {
    leases.into_iter().map(|lease| Lease { last_seen: None, ..lease }).collect()
}

fn statement(line: &Line) -> Statement {
    let action = Action::for_seconds(line.duration as u32);
    Statement { holder: holder(&line.holder), source: SourceId::of(&line.host), action }
}

fn events(ledger: &mut Ledger, lines: &[Line]) -> Vec<Event> {
    lines.iter().map(|line| ledger.event(line.time, statement(line))).collect()
}

/// Returns how many were new.
fn add(ledger: &mut Ledger, lines: &[Line]) -> usize {
    let events = events(ledger, lines);
    ledger.add(&events)
}

fn ledger(lines: &[Line]) -> Ledger {
    let mut ledger = Ledger::default();
    add(&mut ledger, lines);
    ledger
}

/// Every line once or more, in any order, in parts of any size.
fn dealt(rng: &mut Rng, lines: &[Line]) -> Vec<Vec<Line>> {
    let mut all = lines.to_vec();
    all.extend(lines.iter().filter(|_| rng.bool()).cloned());
    rng.shuffle(&mut all);
    all.chunk_by(|_, _| rng.u8(..3) > 0).map(Vec::from).collect()
}

fn span_among(rng: &mut Rng, lines: &[Line]) -> Span {
    let from = rng.i64(98..=lines[lines.len() - 1].time);
    Span { from, to: from + rng.i64(0..15) }
}

#[test]
fn lines_in_any_order_and_with_repeats_give_the_models_leases() {
    for_logs(true, |rng, lines| {
        let (mut ledger, mut so_far) = (Ledger::default(), Vec::new());
        for part in dealt(rng, lines) {
            add(&mut ledger, &part);
            // Like the ledger, the model keeps the holders of one second in the order in which they first came.
            so_far.extend(part);
            assert_eq!(ledger.leases(), want(&so_far), "after {so_far:?}");
        }
        assert_eq!((add(&mut ledger, lines), ledger.leases()), (0, want(&so_far)));
    });
}

/// How often each second's lines count as each outcome.
#[derive(Debug, Default, PartialEq)]
struct Counts(BTreeMap<String, i32>);

impl Observer for Counts {
    fn count(&mut self, moment: Moment, outcome: Outcome, sign: i32) {
        *self.0.entry(format!("{}: {} as {outcome:?}", moment.time(), moment.events.len())).or_default() += sign;
        self.0.retain(|_, count| *count != 0);
    }
}

#[test]
fn what_each_change_counts_adds_up_to_what_the_events_count_at_once() {
    for_logs(true, |rng, lines| {
        let (mut ledger, mut counts) = (Ledger::default(), Counts::default());
        for part in dealt(rng, lines) {
            let before = ledger.clone();
            add(&mut ledger, &part);
            if rng.u8(..4) == 0 {
                ledger.forget(span_among(rng, lines), |_| true);
            }
            let compared = lease::compare(&before, &ledger, &mut counts);
            assert_eq!((compared.before, compared.after), (before.leases(), ledger.leases()));
        }
        let mut at_once = Counts::default();
        lease::compare(&Ledger::default(), &ledger, &mut at_once);
        assert_eq!(counts, at_once);
    });
}

#[test]
fn the_events_from_any_second_on_and_what_the_others_left_give_the_later_leases() {
    for_logs(true, |rng, lines| {
        let (mut whole, from) = (ledger(lines), span_among(rng, lines).from);
        let mut start = whole.start.clone();
        whole.moments().take_while(|moment| moment.time() < from).for_each(|moment| _ = start.take(moment));
        whole.events.retain(|event| event.time >= from);
        let tip = Ledger { start: start.carried_over(), ..whole };
        assert_eq!(tip.leases(), want(lines)[start.leases.len().saturating_sub(1)..], "from {from}");
    });
}

#[test]
fn forgetting_any_span_leaves_the_models_leases_for_the_rest_and_a_replay_restores_them() {
    for_logs(true, |rng, lines| {
        let (mut ledger, span) = (ledger(lines), span_among(rng, lines));
        let (gone, rest): (Vec<_>, Vec<_>) = lines.iter().cloned().partition(|line| span.contains(line.time));
        assert_eq!(ledger.forget(span, |_| true), !gone.is_empty());
        assert_eq!(ledger.leases(), want(&rest), "{span:?}");
        add(&mut ledger, if rng.bool() { lines } else { &gone });
        assert_eq!(ledger.leases(), want(lines), "{span:?}");
    });
}

#[test]
fn forgetting_one_source_leaves_what_the_other_gives() {
    for_logs(true, |rng, lines| {
        // A holder that both name in one second would keep the rank that the forgotten line gave it.
        let mut lines = lines.to_vec();
        lines.sort_by_key(|line| (line.time, line.host != "bng0"));
        let (mut ledger, span) = (ledger(&lines), span_among(rng, &lines));
        ledger.forget(span, |source| source == SourceId::of("bng1"));
        lines.retain(|line| line.host == "bng0" || !span.contains(line.time));
        assert_eq!(ledger.leases(), want(&lines), "{span:?}");
    });
}

#[test]
fn dropping_old_leases_leaves_the_others_and_indexing_goes_on() {
    for_logs(true, |rng, lines| {
        let last = lines[rng.usize(..lines.len())].time;
        let (before, after) = lines.split_at(lines.partition_point(|line| line.time <= last));
        let (mut ledger, cutoff) = (ledger(before), rng.i64(100..=last));
        ledger.drop_before(cutoff);
        let left = |lines: &[Line]| Vec::from_iter(want(lines).into_iter().filter(|lease| lease.stop >= cutoff));
        assert_eq!(ledger.leases(), left(before), "cutoff {cutoff}");
        add(&mut ledger, after);
        assert_eq!(ledger.leases(), left(lines), "cutoff {cutoff}");
    });
}
