//! Imported rows, alone and among lines.

use super::{add, for_logs, holder, ledger, records, want};
use crate::support::model::Line;
use fastrand::Rng;
use leasedex::lease::{Lease, Ledger};
use leasedex::time::Span;

/// The table that `lines` give, as it was after the last of them.
fn adopt(ledger: &mut Ledger, lines: &[Line]) {
    ledger.adopt(&records(want(lines)), lines.last().map(|line| line.time));
}

fn one_a_second(lines: &[Line]) -> Vec<Line> {
    let mut lines = lines.to_vec();
    lines.dedup_by_key(|line| line.time);
    lines
}

/// Each line as a row, so that they overlap in every way.
fn as_rows(lines: &[Line]) -> Vec<Lease> {
    let row = |line: &Line| Lease {
        holder: holder(&line.holder),
        start: line.time,
        stop: line.time + line.duration,
        last_seen: None,
    };
    one_a_second(lines).iter().map(row).collect()
}

/// So that no renewal ends before an earlier one would have.
fn of_one_lease_time(rng: &mut Rng, lines: &[Line]) -> Vec<Line> {
    let (mut lines, duration) = (one_a_second(lines), rng.i64(1..20));
    lines.iter_mut().for_each(|line| line.duration = line.duration.min(1) * duration);
    lines
}

#[test]
fn rows_stay_as_they_are_in_any_order_and_twice() {
    for_logs(false, |rng, lines| {
        let mut rows = records(want(lines));
        // Nothing in a table says which of two leases of one second came first.
        rows.dedup_by_key(|row| row.start);
        let (mut ledger, mut twice) = (Ledger::default(), [rows.clone(), rows.clone()].concat());
        rng.shuffle(&mut twice);
        for some in twice.chunks_mut(rng.usize(1..5)) {
            some.sort_by_key(|row| row.start);
            ledger.adopt(some, None);
        }
        assert_eq!(ledger.leases(), rows);
    });
}

#[test]
fn rows_that_overlap_lose_no_second_and_invent_none() {
    for_logs(false, |_, lines| {
        let (mut ledger, rows) = (Ledger::default(), as_rows(lines));
        ledger.adopt(&rows, None);
        let leases = ledger.leases();
        for time in 100..230 {
            let holders = |all: &[Lease]| {
                Vec::from_iter(all.iter().filter(|it| it.span().contains(time)).map(|it| it.holder.clone()))
            };
            let (has, had) = (holders(&leases), holders(&rows));
            assert!(has.is_empty() == had.is_empty() && has.iter().all(|it| had.contains(it)), "at {time}: {leases:?}");
        }
    });
}

#[test]
fn lines_of_any_duration_carry_on_from_a_table_that_says_when_it_was_taken() {
    for_logs(true, |rng, lines| {
        let lines = one_a_second(lines);
        let (before, after) = lines.split_at(rng.usize(..=lines.len()));
        let mut ledger = Ledger::default();
        adopt(&mut ledger, before);
        add(&mut ledger, after);
        assert_eq!(records(ledger.leases()), records(want(&lines)), "{} adopted", before.len());
    });
}

#[test]
fn the_log_of_a_table_changes_none_of_its_rows() {
    for_logs(true, |rng, lines| {
        let lines = of_one_lease_time(rng, lines);
        let adopted = rng.usize(..=lines.len());
        let from = rng.usize(..=adopted);
        let mut ledger = ledger(&lines[from..]);
        adopt(&mut ledger, &lines[..adopted]);
        assert_eq!(records(ledger.leases()), records(want(&lines)), "..{adopted} adopted, {from}..");
    });
}

#[test]
fn a_release_in_the_second_of_a_grant_does_not_cut_a_row() {
    for at in [100, 110, 120] {
        let lines = [(100, 15), (110, 15), (120, 15), (at, 0)].map(|(time, lasts)| Line::new(time, "ip", 1, lasts));
        let mut ledger = ledger(&lines);
        ledger.adopt(&records(want(&lines)), None);
        assert_eq!(records(ledger.leases()), records(want(&lines)), "at {at}");
    }
}

#[test]
fn forgetting_the_rows_leaves_what_the_lines_give() {
    for_logs(true, |rng, lines| {
        let (table, log): (Vec<_>, Vec<_>) = lines.iter().cloned().partition(|_| rng.bool());
        let log = one_a_second(&log);
        let mut ledger = ledger(&log);
        ledger.adopt(&as_rows(&table), None);
        ledger.forget(Span::ALL, |source| !source.sends_lines());
        assert_eq!(ledger.leases(), want(&log));
    });
}

#[test]
fn dropping_old_leases_among_rows_changes_no_later_one() {
    for_logs(true, |rng, lines| {
        let (table, log): (Vec<_>, Vec<_>) = lines.iter().cloned().partition(|_| rng.bool());
        let (mut ledger, cutoff) = (ledger(&log), rng.i64(100..150));
        ledger.adopt(&as_rows(&table), None);
        let later = |ledger: &Ledger| Vec::from_iter(ledger.leases().into_iter().filter(|it| it.stop >= cutoff));
        let before = later(&ledger);
        ledger.drop_before(cutoff);
        assert_eq!(later(&ledger), before, "cutoff {cutoff}, rows {table:?}");
    });
}

#[test]
fn a_row_does_not_resume_after_its_circuit_has_released_the_address_from_a_new_router() {
    let mut lines = [(100, 60), (110, 60), (120, 0)].map(|(time, lasts)| Line::new(time, "ip", 1, lasts));
    lines[1..].iter_mut().for_each(|line| line.holder[3] = "02:00:0a:00:00:77".into());
    let mut ledger = ledger(&lines[1..]);
    ledger.adopt(&records(want(&lines[..1])), None);
    assert_eq!(records(ledger.leases()), records(want(&lines)));
}
