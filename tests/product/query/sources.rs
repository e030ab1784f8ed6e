//! `sources`: the list, and retiring one.

use crate::support::model::{Line, START, utc};
use crate::support::server::Redis;

/// Two servers with their own clients in one pool. `old` stops after an hour, and `new` lacks ten minutes.
fn two_servers() -> Redis {
    let line = |second: i64| {
        let (client, time) = (second % 200, START + second);
        let host = if client % 2 == 0 { "old" } else { "new" };
        let is_logged = if host == "old" { second < 3600 } else { !(1200..1800).contains(&second) };
        let message = Line::new(time, &format!("10.0.0.{client}"), client as _, 400).message();
        is_logged.then(|| format!("{} {host} radiusd: {message}\n", utc(time)))
    };
    let redis = Redis::start();
    redis.replay(&(0..4 * 3600).filter_map(line).collect::<String>());
    redis
}

#[test]
fn the_list_has_each_source_with_its_rate_last_line_and_holes() {
    Redis::start().run(&["sources"]).exits(1).says("No source");
    let redis = two_servers();
    let list = redis.run(&["sources", "--format", "csv"]).exits(0).stdout;
    let rows = Vec::from_iter(list.lines().skip(1).map(|row| Vec::from_iter(row.split(','))));
    assert_eq!([rows[0][0], rows[0][4], rows[0][6]], ["new", &utc(START + 4 * 3600 - 1), "1"]);
    assert_eq!([rows[1][0], rows[1][1], rows[1][4], rows[1][6]], ["old", "silent", &utc(START + 3598), "0"]);
    assert!((rows[0][2].parse::<f64>().unwrap() - 0.5).abs() < 0.01, "{list}");
    let holes = redis.run(&["sources", "--holes", "--format", "csv"]).stdout;
    assert!(holes.contains(&format!("new,{},{},silence", utc(START + 1200), utc(START + 1800))), "{holes}");
    assert!(redis.run(&["doctor"]).stdout.contains("old has been silent"));
}

#[test]
fn a_retired_source_leaves_no_doubt_until_it_is_reinstated() {
    let redis = two_servers();
    let verdicts = || [1, 3].map(|hour| redis.verdict("10.0.0.2", START + hour * 3600 + 1800));
    assert_eq!(verdicts(), ["no-data", "no-data"]);
    redis.run(&["sources", "retire", "older"]).exits(2).says("no source `older`");
    redis.run(&["sources", "retire", "old", "--at", &utc(START)]).exits(2).says("still had a lease line");
    redis.run(&["sources", "retire", "old", "--at", &utc(START + 2 * 3600)]).exits(0);
    assert_eq!(verdicts(), ["no-data", "free"]);
    assert!(!redis.run(&["doctor"]).stdout.contains("old has been silent"));
    redis.run(&["sources", "reinstate", "old"]).exits(0);
    assert_eq!(verdicts(), ["no-data", "no-data"]);
}

#[test]
fn a_new_source_leaves_no_doubt_before_its_logs_until_an_earlier_line_comes() {
    let line = |second: i64, host: &str, client: i64| {
        let message = Line::new(0, &format!("10.0.0.{client}"), client as _, 400).message();
        format!("{} {host} radiusd: {message}\n", utc(START + second))
    };
    let is_logged = |second: &i64| second % 2 == 0 || *second > 3600;
    let lines = (0..7200).filter(is_logged).map(|at| line(at, ["first", "added"][at as usize % 2], at % 200));
    let redis = Redis::start();
    redis.replay(&lines.collect::<String>());
    let ask = || redis.run(&["ip", "10.0.0.1", "--at", &utc(START + 1800)]).stdout;
    assert!(ask().starts_with("no-data") && ask().contains("`leasedex sources new`"), "{}", ask());
    redis.run(&["sources", "new", "added"]).exits(0);
    assert!(ask().starts_with("free"), "{}", ask());
    redis.replay(&line(1, "added", 1));
    assert!(ask().starts_with("no-data"), "{}", ask());
}
