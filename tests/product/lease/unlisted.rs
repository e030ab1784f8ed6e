//! Renewals that are on record without their seconds, as an upgrade leaves them.

use super::{add, dealt, events, for_logs, records, span_among, statement, want};
use crate::support::model::Line;
use leasedex::lease::{Action, Ledger, Statement, Unlisted};

/// Of each holder's unbroken renewals, only the last is listed.
fn without_seconds(lines: &[Line]) -> (Vec<Line>, Ledger) {
    let (mut lines, mut ledger) = (lines.to_vec(), Ledger::default());
    lines.dedup_by_key(|line| line.time);
    let renews = |a: &Line, b: &Line| a.holder == b.holder && b.duration > 0 && b.time <= a.time + a.duration;
    for run in lines.chunk_by(renews) {
        add(&mut ledger, &run[run.len() - 1..]);
        if let [first, .., last] = run {
            let lease_time = run.iter().map(|line| line.duration as u32).max().unwrap();
            let action = Action::Unlisted(Unlisted { last: last.time, stop: last.time, lease_time, has_first: true });
            let event = ledger.event(first.time, Statement { action, ..statement(first) });
            ledger.add(&[event]);
        }
    }
    (lines, ledger)
}

/// As the indexer does. Returns how many lines were new.
fn read(ledger: &mut Ledger, lines: &[Line]) -> usize {
    let mut events = events(ledger, lines);
    events.sort_by_key(|event| event.time);
    ledger.add(&ledger.unlisted_among(&events));
    let new = ledger.add(&events);
    ledger.give_way_to(&events);
    new
}

#[test]
fn reading_them_again_in_any_order_gives_the_same_leases() {
    for_logs(true, |rng, lines| {
        let (mut lines, has_one_lease_time) = (lines.to_vec(), rng.bool());
        lines.iter_mut().filter(|line| has_one_lease_time && line.duration > 0).for_each(|line| line.duration = 9);
        let (lines, mut ledger) = without_seconds(&lines);
        assert_eq!(ledger.leases(), want(&lines));
        for part in dealt(rng, &lines) {
            read(&mut ledger, &part);
            // A shorter renewal that comes after those around it can leave a gap until the next is read too.
            assert!(!has_one_lease_time || ledger.leases() == want(&lines), "after {part:?}: {:?}", ledger.leases());
        }
        assert_eq!(ledger.leases(), want(&lines));
    });
}

#[test]
fn reading_only_some_in_order_does_not_split_their_lease() {
    let lines = [(100, 10), (110, 30), (120, 10), (130, 400)].map(|(time, lasts)| Line::new(time, "ip", 1, lasts));
    let (_, mut ledger) = without_seconds(&lines);
    read(&mut ledger, &[lines[0].clone(), lines[2].clone()]);
    assert_eq!(ledger.leases(), want(&lines));
}

#[test]
fn reading_them_again_in_order_counts_none_and_leaves_only_the_lines() {
    for_logs(true, |rng, lines| {
        let (lines, mut ledger) = without_seconds(lines);
        lines.chunk_by(|_, _| rng.bool()).for_each(|part| assert_eq!(read(&mut ledger, part), 0));
        let left = Vec::from_iter(ledger.iter().map(|(time, said)| (time, said.clone())));
        assert_eq!(left, Vec::from_iter(lines.iter().map(|line| (line.time, statement(line)))));
    });
}

#[test]
fn forgetting_a_span_of_them_and_replaying_it_restores_the_leases() {
    for_logs(false, |rng, lines| {
        let (lines, mut ledger) = without_seconds(lines);
        let span = span_among(rng, &lines);
        ledger.forget(span, |_| true);
        let left = ledger.leases();
        assert!(left.iter().all(|lease| !span.contains(lease.start)), "{span:?}: {left:?}");
        read(&mut ledger, &lines);
        assert_eq!(records(ledger.leases()), records(want(&lines)), "{span:?}");
    });
}
