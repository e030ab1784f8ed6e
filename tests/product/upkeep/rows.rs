//! `forget` beside imported rows and another indexer's leases.

use super::{DAY, forget};
use crate::support::expected::distinct_lines;
use crate::support::model::{self, Line, START, utc};
use crate::support::server::Redis;

pub fn import(redis: &Redis, lines: &[Line], more: &[&str]) {
    let table = redis.file("leases.csv", model::rows(lines).join("\n").replace(' ', ","));
    redis.run(&[&["import", &table], more].concat()).exits(0);
}

#[test]
fn rows_that_the_logs_had_already_outlast_the_lines() {
    let (lines, redis) = (distinct_lines(&mut fastrand::Rng::with_seed(8), START, 1000, 0, 20), Redis::start());
    redis.replay(&model::text(&lines));
    import(&redis, &lines, &[]);
    assert_eq!(redis.leases(), model::rows(&lines));
    forget(&redis, START - DAY, START + DAY, &["--yes"]).exits(0);
    assert_eq!(redis.leases(), model::rows(&lines));
}

#[test]
fn a_table_covers_nothing_for_as_long_as_its_forgotten_rows_lasted() {
    let (lines, redis) = (
        [(-500, 60), (100, 5000)].map(|(time, length)| Line::new(START + time, "10.0.0.1", 1, length)),
        Redis::start(),
    );
    import(&redis, &lines, &["--covers-from", &utc(START - DAY), "--covers-to", &utc(START + DAY)]);
    forget(&redis, START, START + 200, &["--imports", "--yes"]).exits(0);
    assert_eq!([-100, 5100, 5101].map(|time| redis.verdict("10.0.0.1", START + time)), ["free", "no-data", "free"]);
}

#[test]
fn another_indexers_leases_are_neither_imports_nor_lines() {
    let redis = Redis::start();
    let foreign = ["10.0.0.1", "10.0.0.2"].map(|address| Line::new(START, address, 1, 600));
    let record = format!("CN-1 {START} {} Internet DSL {}", START + 600, model::holder(1)[3]);
    foreign.iter().for_each(|line| redis.command(&["SET", &format!("ip:{}", line.ip), &record]));
    import(&redis, &[Line::new(START + 1000, "10.0.0.1", 2, 600)], &[]);
    redis.run(&["forget", "--imports", "--yes"]).exits(0);
    forget(&redis, START - DAY, START + DAY, &["--yes"]).exits(0);
    assert_eq!([1, 2].map(|last| redis.command::<String>(&["GET", &format!("ip:10.0.0.{last}")])), [&*record; 2]);
}
