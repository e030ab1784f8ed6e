//! The lease rule and promises 1 to 4, on one address's ledger against the plain model.
//!
//! Logs are short and crowded, so that every way for lines to meet comes up many times.

mod kept;

use crate::support::model::{self, Line};
use fastrand::Rng;
use kept::{Kept, Row, holder, rows, want};
use leasedex::lease::{Added, Lease, derive};
use leasedex::time::Span;

const CASES: u64 = 5_000;
/// Seeds that only a longer search reaches: retention cuts at a release, and inside a run that lacks fields.
const RARE: [u64; 2] = [12_364, 175_233];

/// Runs `check` on seeded logs. A failure shows its log. `RULE_CASES` asks for a longer search.
fn for_logs(has_missing_fields: bool, check: impl Fn(&mut Rng, &[Line])) {
    struct Shown<'a>(u64, &'a [Line]);
    impl Drop for Shown<'_> {
        fn drop(&mut self) {
            if std::thread::panicking() {
                eprintln!("seed {}:", self.0);
                self.1
                    .iter()
                    .for_each(|line| eprintln!("{} {} for {}", line.time, line.holder.join(" "), line.duration));
            }
        }
    }
    for seed in (0..std::env::var("RULE_CASES").map_or(CASES, |cases| cases.parse().unwrap())).chain(RARE) {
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
        if has_missing_fields {
            let lacking: &[usize] = [&[][..], &[], &[], &[], &[0], &[0], &[3], &[0, 1], &[0, 3]][rng.usize(..9)];
            lacking.iter().for_each(|&field| line.holder[field] = "-".into());
        }
        line
    };
    (0..count).map(line).collect()
}

/// Cut between seconds.
fn files<'a>(rng: &mut Rng, lines: &'a [Line]) -> Vec<&'a [Line]> {
    lines.chunk_by(|a, b| a.time == b.time || rng.u8(..5) > 1).collect()
}

fn replayed(rng: &mut Rng, lines: &[Line]) -> Kept {
    let mut kept = Kept::default();
    kept.replay(rng, lines);
    kept
}

fn records(rows: Vec<Row>) -> Vec<Row> {
    rows.into_iter().map(|row| Row { last_seen: None, ..row }).collect()
}

#[test]
fn steps_in_time_order_and_derived_leases_both_equal_the_model() {
    for_logs(true, |rng, lines| {
        let kept = replayed(rng, lines);
        assert_eq!(kept.rows(), want(lines));
        assert_eq!(rows(&derive(&kept.runs).leases), want(lines), "{:?}", kept.runs);
    });
}

#[test]
fn lines_of_separate_seconds_never_need_the_history() {
    for_logs(true, |rng, lines| {
        let mut lines = lines.to_vec();
        lines.dedup_by_key(|line| line.time);
        assert_eq!(replayed(rng, &lines).whole_loads, 0);
    });
}

#[test]
fn a_repeat_changes_nothing() {
    for_logs(true, |rng, lines| {
        let mut kept = replayed(rng, lines);
        let (runs, from) = (kept.runs.clone(), rng.usize(..lines.len()));
        let to = rng.usize(from..lines.len());
        let added = kept.replay(rng, &lines[from..=to]);
        assert!(added.iter().all(|&added| added == Added::Known), "{from}..={to}: {added:?}");
        assert_eq!((kept.rows(), kept.runs), (want(lines), runs));
    });
}

#[test]
fn a_backfill_in_any_order_equals_the_model() {
    for_logs(true, |rng, lines| {
        let mut files = files(rng, lines).repeat(2);
        rng.shuffle(&mut files);
        let (mut kept, mut so_far) = (Kept::default(), Vec::new());
        for file in &files {
            kept.replay(rng, file);
            so_far.extend_from_slice(file);
            assert_eq!(kept.rows(), want(&so_far), "after {:?}: {:?}", times(&so_far), kept.runs);
        }
    });
}

fn times(lines: &[Line]) -> Vec<i64> {
    lines.iter().map(|line| line.time).collect()
}

#[test]
fn a_late_line_splits_a_lease_and_leaves_it_alone_from_its_last_line_on() {
    for seed in 0..CASES {
        let rng = &mut Rng::with_seed(seed);
        let lines: Vec<Line> = (0..rng.i64(2..6)).map(|step| Line::new(100 + step * 10, "ip", 1, 20)).collect();
        let last = lines[lines.len() - 1].time;
        let late = Line::new(rng.i64(101..last), "ip", 2, rng.i64(1..50));
        let mut kept = Kept::default();
        kept.replay_without_silence(rng, &lines);
        assert_eq!(kept.replay(rng, std::slice::from_ref(&late)), [Added::Late { conflict: true }]);
        let resumed = last.min(late.time + late.duration);
        let spans: Vec<_> = kept.rows().into_iter().map(|row| (row.holder, row.start, row.stop)).collect();
        let [own, other] = [1, 2].map(|subscriber| model::holder(subscriber).join(" "));
        assert_eq!(spans, [(own.clone(), 100, late.time), (other, late.time, resumed), (own, resumed, last + 20)]);
    }
}

#[test]
fn overlapping_files_invent_no_holding_and_can_be_repeated() {
    for_logs(true, |rng, lines| {
        let mut files = [Vec::new(), Vec::new(), Vec::new()];
        lines.iter().for_each(|line| files[rng.usize(..3)].push(line.clone()));
        let mut kept = Kept::default();
        files.iter().for_each(|file| _ = kept.replay(rng, file));
        let got = kept.rows();
        let story = format!("{:?}: {got:?} from {:?}", files.each_ref().map(|file| times(file)), kept.runs);
        assert_eq!(got, rows(&derive(&kept.runs).leases), "{story}");
        assert!(got.iter().flat_map(|row| [row.start, row.stop]).is_sorted(), "{story}");
        for row in &got {
            let granted = |time: i64| {
                let covers = |line: &Line| (line.time..=line.time + line.duration).contains(&time);
                lines.iter().any(|line| covers(line) && row.is_of(line))
            };
            assert!((row.start..=row.stop).all(granted), "{row:?} is invented. {story}");
        }
        files.iter().for_each(|file| _ = kept.replay(rng, file));
        assert_eq!(kept.rows(), got, "a repeat of {story}");

        let cutoff = rng.i64(100..130);
        kept.change(|ledger| ledger.drop_before(cutoff));
        let left: Vec<Row> = got.into_iter().filter(|row| row.stop >= cutoff).collect();
        assert_eq!(kept.rows(), left);
        assert_eq!(
            records(rows(&derive(&kept.runs).leases)),
            records(left),
            "before {cutoff} dropped from {story}: {:?}",
            kept.runs
        );
    });
}

#[test]
fn adopted_leases_stay_as_they_are_in_any_order_and_twice() {
    for_logs(false, |rng, lines| {
        let mut leases = replayed(rng, lines).leases;
        // Nothing in a table says which of two leases of one second came first.
        leases.dedup_by_key(|lease| lease.start);
        let (want, mut kept) = (records(rows(&leases)), Kept::default());
        let mut twice = [leases.clone(), leases].concat();
        rng.shuffle(&mut twice);
        twice.chunks(rng.usize(1..5)).for_each(|some| kept.adopt(some));
        assert_eq!(kept.rows(), want);
    });
}

#[test]
fn adopted_leases_that_overlap_lose_no_second() {
    for_logs(false, |_, lines| {
        let mut lines = lines.to_vec();
        lines.dedup_by_key(|line| line.time);
        let lease = |line: &Line| Lease {
            holder: holder(line),
            start: line.time,
            stop: line.time + line.duration,
            last_seen: None,
        };
        let mut kept = Kept::default();
        kept.adopt(&lines.iter().map(lease).collect::<Vec<_>>());
        let got = kept.rows();
        for time in 100..230 {
            let had = |line: &&Line| (line.time..=line.time + line.duration).contains(&time);
            let has = |row: &&Row| (row.start..=row.stop).contains(&time);
            assert_eq!(got.iter().any(|row| has(&row)), lines.iter().any(|line| had(&line)), "at {time}: {got:?}");
            assert!(
                got.iter().filter(has).all(|row| lines.iter().filter(had).any(|line| row.is_of(line))),
                "at {time}: {got:?}"
            );
        }
    });
}

/// An adopted lease's last line is taken to be its stop less the next line's duration, and its second is unknown.
fn of_one_lease_time(rng: &mut Rng, lines: &[Line]) -> Vec<Line> {
    let (mut lines, duration) = (lines.to_vec(), rng.i64(1..20));
    lines.dedup_by_key(|line| line.time);
    lines.iter_mut().for_each(|line| line.duration = line.duration.min(1) * duration);
    lines
}

#[test]
fn lines_carry_on_from_adopted_leases() {
    for_logs(true, |rng, lines| {
        let lines = of_one_lease_time(rng, lines);
        let (before, after) = lines.split_at(rng.usize(..=lines.len()));
        let leases: Vec<Lease> = replayed(rng, before).leases;
        let mut kept = Kept::default();
        kept.adopt(&leases);
        kept.replay(rng, after);
        assert_eq!(records(kept.rows()), records(want(&lines)), "{} adopted: {:?}", before.len(), kept.runs);
        assert_eq!(records(rows(&derive(&kept.runs).leases)), records(want(&lines)), "{:?}", kept.runs);
    });
}

#[test]
fn the_log_of_adopted_leases_changes_none_of_them() {
    for_logs(true, |rng, lines| {
        let lines = of_one_lease_time(rng, lines);
        let mut kept = Kept::default();
        let adopted = rng.usize(..=lines.len());
        kept.adopt(&replayed(rng, &lines[..adopted]).leases);
        let from = rng.usize(..=adopted);
        kept.replay(rng, &lines[from..]);
        assert_eq!(records(kept.rows()), records(want(&lines)), "..{adopted} adopted, {from}..: {:?}", kept.runs);
    });
}

#[test]
fn a_release_in_the_second_of_a_grant_does_not_cut_an_adopted_lease() {
    for (seed, at) in (0..60).zip([100, 110, 120].into_iter().cycle()) {
        let rng = &mut Rng::with_seed(seed);
        let mut lines = [(100, 15), (110, 15), (120, 15), (at, 0)].map(|(time, lasts)| Line::new(time, "ip", 1, lasts));
        lines.sort_by_key(|line| line.time);
        let mut kept = Kept::default();
        kept.adopt(&replayed(rng, &lines).leases);
        kept.replay(rng, &lines);
        assert_eq!(records(kept.rows()), records(want(&lines)), "at {at}: {:?}", kept.runs);
        assert_eq!(records(rows(&derive(&kept.runs).leases)), records(want(&lines)), "at {at}: {:?}", kept.runs);
    }
}

#[test]
fn dropping_old_leases_leaves_the_others_and_their_runs() {
    for_logs(true, |rng, lines| {
        let files = files(rng, lines);
        let (before, after) = files.split_at(rng.usize(1..=files.len()));
        let (before, after) = (before.concat(), after.concat());
        let cutoff = rng.i64(100..=before[before.len() - 1].time);
        let mut kept = replayed(rng, &before);
        kept.change(|ledger| ledger.drop_before(cutoff));
        let left = |lines: &[Line]| want(lines).into_iter().filter(|row| row.stop >= cutoff).collect::<Vec<_>>();
        assert_eq!(kept.rows(), left(&before));
        kept.replay(rng, &after);
        assert_eq!(kept.rows(), left(lines), "cutoff {cutoff}");
        assert_eq!(rows(&derive(&kept.runs).leases), left(lines), "cutoff {cutoff}: {:?}", kept.runs);
    });
}

#[test]
fn forgetting_a_span_and_replaying_it_restores_the_leases() {
    for_logs(true, |rng, lines| {
        let from = rng.i64(98..=lines[lines.len() - 1].time);
        let span = Span { from, to: from + rng.i64(0..15) };
        let mut kept = replayed(rng, lines);
        kept.change(|ledger| _ = ledger.forget(span));
        let left = kept.rows();
        assert!(left.iter().all(|row| !span.contains(row.start)), "{span:?}: {left:?}");
        assert!(left.iter().all(|row| row.last_seen.is_none_or(|seen| !span.contains(seen))), "{span:?}: {left:?}");
        let (inside, cut): (Vec<Line>, _) =
            (lines.iter().filter(|line| span.contains(line.time)).cloned().collect(), kept.runs.clone());
        let is_whole_log = rng.bool();
        kept.replay(rng, if is_whole_log { lines } else { &inside });
        assert_eq!(
            records(kept.rows()),
            records(want(lines)),
            "{span:?}, whole log: {is_whole_log}, {cut:?} then {:?}",
            kept.runs
        );
    });
}

#[test]
fn forgetting_a_file_leaves_what_the_others_give() {
    for_logs(true, |rng, lines| {
        let mut files = files(rng, lines);
        rng.shuffle(&mut files);
        let mut kept = Kept::default();
        files.iter().for_each(|file| _ = kept.replay(rng, file));
        let gone = files.swap_remove(rng.usize(..files.len()));
        kept.change(|ledger| assert!(ledger.forget(Span { from: gone[0].time, to: gone[gone.len() - 1].time })));
        assert_eq!(kept.rows(), want(&files.concat()), "without {:?}", times(gone));
    });
}
