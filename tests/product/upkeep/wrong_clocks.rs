//! What wrong lines do to retention and to a pool, and how that is undone.

use super::rows::import;
use super::{DAY, daily, forget};
use crate::support::model::{self, Line, START, utc};
use crate::support::server::Redis;

fn cleanup(redis: &Redis, retention: &str) -> crate::support::binary::Outcome {
    redis.run(&["cleanup", "--retention", retention]).exits(0)
}

#[test]
fn a_wrong_line_or_row_after_an_import_removes_nothing_within_retention() {
    for is_row in [false, true] {
        let (redis, wrong) = (Redis::start(), daily(400..401));
        import(&redis, &daily(0..40), &[]);
        if is_row {
            import(&redis, &wrong, &[])
        } else {
            drop(redis.replay(&model::text(&wrong)))
        }
        cleanup(&redis, "30d").says("wrong clock");
        assert_eq!(redis.leases(), model::rows(&[daily(9..40), wrong].concat()));
    }
}

#[test]
fn stray_lines_do_not_confirm_each_other() {
    let (redis, strays) = (Redis::start(), Vec::from_iter(daily(400..500).into_iter().step_by(5)));
    redis.replay(&model::text(&[daily(0..40), strays.clone()].concat()));
    cleanup(&redis, "30d").says("wrong clock");
    assert_eq!(redis.leases(), model::rows(&[daily(9..40), strays].concat()));
}

#[test]
fn what_retention_removed_can_be_replayed_once_the_cutoff_has_gone_back() {
    let line = |step: i64| Line::new(START + step * 60, &format!("10.0.0.{}", step % 20), step as usize % 20, 600);
    let lines = Vec::from_iter((0..600).map(line));
    for is_forgotten in [false, true] {
        let redis = Redis::start();
        redis.replay(&model::text(&[lines.clone(), daily(400..401)].concat()));
        redis.run(&["cleanup", "--retention", "30d", "--yes"]).exits(0);
        match is_forgotten {
            true => forget(&redis, START + 300 * DAY, START + 500 * DAY, &["--yes"]).exits(0),
            false => cleanup(&redis, "500d"),
        };
        redis.replay(&model::text(&lines[..300]));
        assert_eq!([116, 516].map(|step| redis.verdict("10.0.0.1", START + step * 60)), ["free", "no-data"]);
    }
}

#[test]
fn a_source_that_is_forgotten_and_retired_leaves_its_pools() {
    let line = |step: i64| Line::new(START + step * 60, &format!("10.0.0.{}", step % 20), step as usize % 20, 600);
    let (redis, rogue) = (Redis::start(), Line { host: "lab".into(), ..Line::new(START, "10.0.0.99", 9, 300 * DAY) });
    redis.replay(&(rogue.text() + &model::text(&Vec::from_iter((0..600).map(line)))));
    redis.run(&["forget", "--source", "lab", "--yes"]).exits(0);
    assert_eq!(redis.verdict("10.0.0.0", START + 12_900), "no-data");
    redis.run(&["sources", "retire", "lab", "--at", &utc(START)]).exits(0);
    assert_eq!(redis.verdict("10.0.0.0", START + 12_900), "free");
}
