//! The move from SQL: `import`, `export` and `verify`.

mod files;
mod postgres;
pub mod radacct;
mod repair;

use crate::support::binary::Outcome;
use crate::support::model::{self, Line, START, utc};
use crate::support::process::Process;
use crate::support::server::Redis;
use crate::support::wait_until;
use std::collections::BTreeSet;

const HEADER: &str = "ip,circuit_number,start,stop,service_type,access_type,mac\n";

fn with_table(redis: &Redis, command: &str, table: impl AsRef<[u8]>, flags: &[&str]) -> Outcome {
    Outcome::with_input(redis.leasedex(&[command, "-"]).args(flags), table.as_ref())
}

fn random_lines(seed: u64, count: usize, addresses: usize) -> Vec<Line> {
    model::random_lines(&mut fastrand::Rng::with_seed(seed), START, count, 0, addresses)
}

fn table_of(lines: &[Line]) -> String {
    model::rows(lines).iter().map(|row| row.replace(' ', ",") + "\n").collect()
}

/// A row for 10.0.0.1, with times that count from [`START`].
fn row(subscriber: usize, start: i64, stop: i64) -> String {
    let [circuit, service, access, mac] = model::holder(subscriber);
    format!("10.0.0.1,{circuit},{},{},{service},{access},{mac}\n", START + start, START + stop)
}

fn verdict(redis: &Redis, after: i64) -> String {
    redis.verdict("10.0.0.1", START + after)
}

fn commits(redis: &Redis) -> u64 {
    redis.command(&["GET", "leasedex:{v1}:commits"])
}

#[test]
fn an_export_comes_back_from_any_order_and_a_second_import_changes_nothing() {
    let (lines, [first, second]) = (random_lines(1, 12_000, 500), [(); 2].map(|()| Redis::start()));
    first.replay(&model::text(&lines));
    let exported = first.run(&["export"]).exits(0).stdout;
    let mut rows: Vec<&str> = exported.strip_prefix(HEADER).unwrap().lines().collect();
    fastrand::Rng::with_seed(1).shuffle(&mut rows);
    with_table(&second, "import", rows.join("\n"), &["--strict"]).exits(0).says(&format!("{} imported", rows.len()));
    assert_eq!(second.leases(), model::rows(&lines));
    assert_eq!(second.run(&["export"]).stdout, exported);
    with_table(&first, "import", &exported, &[]).exits(0).says("0 imported");
    assert_eq!(first.run(&["export"]).stdout, exported);
    for redis in [first, second] {
        let before = commits(&redis);
        with_table(&redis, "import", &exported, &[]).exits(0).says(&format!("0 imported, {} already", rows.len()));
        assert_eq!(commits(&redis), before);
        redis.run(&["verify"]).exits(0);
    }
}

#[test]
fn a_table_in_parts_gives_what_it_gives_whole() {
    let (lines, redis) = (random_lines(2, 6000, 400), Redis::start());
    let table = table_of(&lines);
    let mut rows: Vec<&str> = table.lines().collect();
    fastrand::Rng::with_seed(2).shuffle(&mut rows);
    // The first part leaves most addresses for the second to meet empty.
    for part in [&rows[..3], &rows[3..600], &rows[600..]] {
        with_table(&redis, "import", part.join("\n"), &["--strict"]).exits(0);
    }
    assert_eq!(redis.leases(), model::rows(&lines));
}

#[test]
fn the_logs_carry_on_from_a_table_that_they_overlap_whichever_comes_first() {
    let redis = Redis::start();
    for (seed, is_table_first) in (0..8).flat_map(|seed| [(seed, true), (seed, false)]) {
        let mut lines = random_lines(seed, 900, 12);
        // With one lease time, a row's stop tells which renewals it has counted.
        lines.iter_mut().for_each(|line| line.duration = line.duration.signum() * 48);
        let second = |near: usize| lines.partition_point(|line| line.time < lines[near].time);
        let (table, log) = (table_of(&lines[..second(600)]), model::text(&lines[second(300)..]));
        redis.command::<()>(&["FLUSHALL"]);
        if !is_table_first {
            redis.replay(&log);
        }
        with_table(&redis, "import", &table, &[]).exits(0);
        redis.replay(&log);
        let [got, want] = [redis.leases(), model::rows(&lines)].map(BTreeSet::from_iter);
        let [surplus, lacking] = [&got - &want, &want - &got];
        assert!(got == want, "seed {seed}, table first: {is_table_first}: {surplus:#?} for {lacking:#?}");
    }
}

#[test]
fn a_renewal_in_the_second_of_a_handover_does_not_take_the_address_back() {
    let (redis, table) = (Redis::start(), [row(1, 0, 500), row(2, 500, 1500), row(3, 2000, 3000)].concat());
    with_table(&redis, "import", &table, &[]).exits(0);
    redis.replay(&model::text(&[1, 2].map(|subscriber| Line::new(START + 500, "10.0.0.1", subscriber, 1000))));
    assert_eq!(redis.run(&["export"]).stdout, HEADER.to_owned() + &table);
}

#[test]
fn import_runs_beside_the_daemon() {
    let (redis, old) = (Redis::start(), random_lines(4, 8000, 800));
    let new = model::random_lines(&mut fastrand::Rng::with_seed(5), START + 100_000, 8000, 0, 800);
    let (table, log) = (redis.file("old.csv", table_of(&old)), redis.file("radius.log", model::text(&new)));
    let mut daemon = Process::start(&mut redis.leasedex(&["run", &log, "--no-zone-check"]));
    redis.run(&["import", &table, "--strict"]).exits(0);
    let (all, export) = (table_of(&[old, new].concat()), || redis.run(&["export"]).stdout);
    wait_until("the daemon has read the log", || {
        let exported = export();
        let mut rows: Vec<&str> = exported.lines().skip(1).collect();
        rows.sort_by_key(|row| row.replace(',', " "));
        rows.into_iter().eq(all.lines())
    });
    daemon.stop();
    redis.run(&["verify"]).exits(0);
}

#[test]
fn rows_that_overlap_are_reported_and_ambiguous() {
    let (redis, table) = (Redis::start(), [row(2, 200, 400), row(1, 0, 1000), row(3, 1000, 2000)].concat());
    with_table(&redis, "import", &table, &[]).exits(0).says("conflict on 10.0.0.1").says("Conflicts: 1 ");
    assert_eq!([100, 300, 500, 1500].map(|after| verdict(&redis, after)), ["held", "ambiguous", "held", "held"]);
    with_table(&redis, "import", &table, &["--strict"]).exits(1).says("0 imported");
}

#[test]
fn a_later_export_replaces_a_row_that_has_changed() {
    let redis = Redis::start();
    with_table(&redis, "import", row(1, 0, 1000), &[]).exits(0);
    let later = [row(1, 0, 500).replace("DSL", "FTTH"), row(2, 500, 2000)].concat();
    with_table(&redis, "import", &later, &["--strict"]).exits(0);
    assert_eq!(redis.run(&["export"]).stdout, HEADER.to_owned() + &later);
    assert_eq!(verdict(&redis, 700), "held");
}

#[test]
fn a_later_export_does_not_bring_back_what_the_log_has_cut_short() {
    let redis = Redis::start();
    with_table(&redis, "import", row(1, 0, 1000), &[]).exits(0);
    redis.replay(&model::text(&[Line::new(START + 500, "10.0.0.1", 2, 100)]));
    let later = [row(1, 0, 500), row(2, 500, 600), row(3, 2000, 3000)].concat();
    with_table(&redis, "import", &later, &["--strict"]).exits(0);
    assert_eq!(redis.run(&["export"]).stdout, HEADER.to_owned() + &later);
    assert_eq!([550, 800].map(|after| verdict(&redis, after)), ["held", "no-data"]);
}

#[test]
fn an_older_export_says_what_it_replaced_and_the_newer_one_mends_it() {
    let (redis, newer) = (Redis::start(), [row(1, 0, 500), row(2, 500, 2000)].concat());
    assert!(!with_table(&redis, "import", &newer, &[]).exits(0).stderr.contains("Replaced"));
    with_table(&redis, "import", row(1, 0, 1000), &[]).exits(0).says("Replaced:  1 ");
    assert_eq!(verdict(&redis, 700), "ambiguous");
    with_table(&redis, "import", &newer, &["--strict"]).exits(0).says("1 imported");
    assert_eq!(verdict(&redis, 700), "held");
    with_table(&redis, "import", &newer, &["--strict"]).exits(0).says("0 imported");
}

#[test]
fn a_row_that_is_replaced_by_its_parts_loses_none() {
    let redis = Redis::start();
    with_table(&redis, "import", [row(1, 0, 1000), row(2, 200, 400)].concat(), &[]).exits(0);
    let parts = [row(1, 0, 200), row(2, 200, 400), row(1, 400, 1000)].concat();
    with_table(&redis, "import", &parts, &["--strict"]).exits(0);
    assert_eq!(redis.run(&["export"]).stdout, HEADER.to_owned() + &parts);
}

#[test]
fn an_address_with_only_a_history_is_exported_and_compared() {
    let redis = Redis::start();
    redis.command::<()>(&["SET", "hip:10.0.0.1", row(1, 0, 9).replace(',', " ")["10.0.0.1 ".len()..].trim()]);
    assert_eq!(redis.run(&["export"]).stdout, HEADER.to_owned() + &row(1, 0, 9));
    with_table(&redis, "verify", HEADER, &[]).exits(1).says("1 extra");
}

#[test]
fn a_row_with_an_overwritten_mac_is_known_from_the_log() {
    let redis = Redis::start();
    let [first, second] = [0, 500].map(|after| model::text(&[Line::new(START + after, "10.0.0.1", 1, 1000)]));
    redis.replay(&(first.replace("00:01\n", "00:77\n") + &second));
    let before = redis.leases();
    assert_eq!(before.len(), 2);
    with_table(&redis, "import", row(1, 0, 1500), &["--strict"]).exits(0).says("0 imported");
    assert_eq!(redis.leases(), before);
    // A row that the log has not caught up with is new, but no conflict.
    with_table(&redis, "import", row(1, 0, 2500) + &row(2, 3000, 4000), &["--strict"]).exits(0).says("2 imported");
}

#[test]
fn later_rows_do_not_undo_a_release() {
    let redis = Redis::start();
    with_table(&redis, "import", row(1, 0, 1000), &[]).exits(0);
    redis.replay(&model::text(&[Line::new(START + 600, "10.0.0.1", 1, 0)]));
    with_table(&redis, "import", row(2, 2000, 3000), &[]).exits(0);
    assert_eq!(redis.run(&["export"]).stdout, [HEADER, &row(1, 0, 600), &row(2, 2000, 3000)].concat());
}

#[test]
fn a_release_counts_where_the_log_was_behind_the_table() {
    let (redis, table) = (Redis::start(), row(1, 0, 600) + &row(2, 2000, 3000));
    redis.replay(&model::text(&[Line::new(START, "10.0.0.1", 1, 1000)]));
    with_table(&redis, "import", &table, &[]).exits(0);
    redis.replay(&model::text(&[Line::new(START + 600, "10.0.0.1", 1, 0)]));
    assert_eq!(redis.run(&["export"]).stdout, HEADER.to_owned() + &table);
}

#[test]
fn cleanup_takes_another_indexers_lease_out_of_the_index_of_macs() {
    let (redis, mac) = (Redis::start(), "02:00:0a:00:00:77");
    redis.command::<()>(&["SET", "ip:10.0.0.2", &format!("CN-2 {START} {START} - - {mac}")]);
    redis.run(&["verify", "--repair"]).exits(0);
    let is_indexed = || redis.packed_macs("*mac*", &[mac.into()]) > 0;
    assert!(is_indexed());
    redis.replay(&model::text(&[Line::new(START + 9_000_000, "10.0.0.1", 1, 100)]));
    redis.run(&["cleanup", "--retention", "30d", "--yes"]).exits(0);
    assert!(!is_indexed());
}

#[test]
fn only_a_whole_table_with_a_stated_span_makes_an_address_free() {
    let (redis, table) = (Redis::start(), row(1, 0, 1000));
    let span = ["--covers-from", "2011-06-17", "--covers-to", "2011-06-17"];
    with_table(&redis, "import", &table, &[]).exits(0);
    assert_eq!(verdict(&redis, 5000), "no-data");
    with_table(&redis, "import", table.clone() + &row(2, 6000, 4000), &span).exits(2).says("span was not recorded");
    assert_eq!(verdict(&redis, 5000), "no-data");
    with_table(&redis, "import", &table, &span).exits(0);
    assert_eq!([5000, 90_000].map(|after| verdict(&redis, after)), ["free", "no-data"]);
}

#[test]
fn a_dry_run_writes_nothing_and_only_a_flag_feeds() {
    let redis = Redis::start();
    assert!(with_table(&redis, "import", row(1, 0, 9), &["--dry-run"]).exits(0).stdout.contains("ip:10.0.0.1"));
    assert_eq!(redis.command::<u64>(&["DBSIZE"]), 0);
    let events = || redis.command::<u64>(&["XLEN", "leasedex:{v1}:feed"]);
    with_table(&redis, "import", row(1, 0, 9), &[]).exits(0);
    assert_eq!(events(), 0);
    with_table(&redis, "import", row(2, 0, 9).replace("10.0.0.1", "10.0.0.2"), &["--feed"]).exits(0);
    assert!(events() > 0);
}

#[test]
fn export_takes_a_span_with_both_ends() {
    let (redis, rows) = (Redis::start(), [row(1, 0, 100), row(2, 200, 300), row(3, 400, 500), row(4, 600, 700)]);
    assert_eq!(redis.run(&["export"]).exits(1).stdout, HEADER);
    with_table(&redis, "import", rows.concat(), &[]).exits(0);
    let part = redis.run(&["export", "--from", &utc(START + 300), "--to", &utc(START + 400)]).exits(0);
    assert_eq!(part.stdout, [HEADER, &rows[1], &rows[2]].concat());
    assert_eq!(redis.run(&["export", "--format", "json"]).json()[3]["circuit_number"], "CN-4");
}

#[test]
fn verify_lists_what_is_missing_extra_or_different() {
    let redis = Redis::start();
    with_table(&redis, "import", [row(1, 0, 100), row(2, 200, 300), row(3, 400, 500)].concat(), &[]).exits(0);
    let other_mac = row(3, 400, 500).replace("00:03", "00:33");
    let table = [row(1, 0, 103), other_mac, row(4, 600, 700), row(5, 800, 800)].concat();
    let found = |flags: &[&str]| {
        let rows = with_table(&redis, "verify", &table, &[flags, &["--format", "json"]].concat()).exits(1).json();
        let said = |row: &serde_json::Value| format!("{} {}", row["difference"], row["circuit"]).replace('"', "");
        rows.as_array().unwrap().iter().map(said).collect::<Vec<_>>()
    };
    assert_eq!(found(&[]), ["different CN-1", "extra CN-2", "different CN-3", "missing CN-4"]);
    assert_eq!(found(&["--tolerance", "3"]), ["extra CN-2", "different CN-3", "missing CN-4"]);
    assert_eq!(found(&["--from", &utc(START + 150), "--to", &utc(START + 350)]), ["extra CN-2"]);
    with_table(&redis, "verify", &table, &["--to", &utc(START + 90)]).exits(0);
    with_table(&redis, "verify", &table, &["--from", &utc(START + 750)]).exits(0).says("1 rows of no length");
    with_table(&redis, "verify", &table, &["--from", "1h ago"]).exits(1).says("Nothing was compared");
}
