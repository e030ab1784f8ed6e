//! `verify` without a file, and `--repair`.

use super::{commits, random_lines};
use crate::support::model::{self, Line, START};
use crate::support::process::Process;
use crate::support::server::Redis;

/// 10.0.0.1 goes from `CN-1` to `CN-2` to `CN-3`.
fn handovers() -> Vec<Line> {
    (1..=3).map(|subscriber| Line::new(START + 100 * subscriber as i64, "10.0.0.1", subscriber, 600)).collect()
}

#[test]
fn each_key_that_follows_from_others_is_checked_and_rebuilt() {
    let second = |stop| format!("10.0.0.1 {} {} Internet DSL 02:00:0a:00:00:02", START + 200, START + stop);
    let redis = Redis::start();
    redis.replay(&model::text(&handovers()));
    redis.run(&["cleanup", "--retention", "365d"]).exits(0);
    let bucket = redis.command::<Vec<String>>(&["KEYS", "leasedex:v1:macs:*"]).remove(0);
    let faults: [&[&str]; 9] = [
        &["DEL", &bucket],
        &["DEL", "cn:CN-3"],
        &["SADD", "cn:CN-1", "10.0.0.1"],
        &["SADD", "cn:CN-3", "10.0.0.7"],
        &["DEL", "hcn:CN-1"],
        &["APPEND", "hcn:CN-2", &format!("\n{}", second(300))],
        &["SET", "hcn:CN-2", &second(800)],
        &["DEL", "hip:10.0.0.1"],
        &["DEL", "ip:10.0.0.1"],
    ];
    for fault in faults {
        redis.command::<()>(fault);
        let before = commits(&redis);
        let found = redis.run(&["verify"]).exits(1).stdout;
        assert!(found.contains(fault[1]) && commits(&redis) == before, "{fault:?}: {found}");
        redis.run(&["verify", "--repair"]).exits(0);
        assert_eq!(redis.leases(), model::rows(&handovers()), "{fault:?}");
        redis.run(&["verify"]).exits(0);
    }
    for line in handovers() {
        redis.run(&["mac", &line.holder[3], "--history"]).exits(0);
    }
}

#[test]
fn another_indexers_database_gets_its_circuits_keys() {
    let (redis, lines) = (Redis::start(), random_lines(7, 3000, 150));
    for leases in model::leases(&lines).chunk_by(|a, b| a.ip == b.ip) {
        let (ip, rows) = (&leases[0].ip, leases.iter().map(model::Lease::row));
        let mut records: Vec<String> = rows.map(|row| row[ip.len() + 1..].to_owned()).collect();
        redis.command::<()>(&["SET", &format!("ip:{ip}"), &records.pop().unwrap()]);
        if !records.is_empty() {
            redis.command::<()>(&["SET", &format!("hip:{ip}"), &records.join("\n")]);
        }
        redis.command::<()>(&["SADD", &format!("cn:{}", leases[0].holder[0]), ip]);
    }
    redis.command::<()>(&["SET", "session:1", "not ours"]);
    let keys = redis.command::<u64>(&["DBSIZE"]);
    redis.run(&["verify"]).exits(1);
    assert_eq!(redis.command::<u64>(&["DBSIZE"]), keys);
    assert!(redis.run(&["doctor"]).stdout.contains("verify --repair"));
    redis.run(&["verify", "--repair"]).exits(0);
    assert_eq!(redis.leases(), model::rows(&lines));
    redis.run(&["verify"]).exits(0);
    redis.run(&["mac", &model::leases(&lines)[0].holder[3], "--history"]).exits(0);
    assert!(!redis.run(&["doctor"]).stdout.contains("verify --repair"));
    assert_eq!(redis.command::<String>(&["GET", "session:1"]), "not ours");
}

#[test]
fn a_damaged_key_is_named_and_left_until_it_is_moved_away() {
    let redis = Redis::start();
    redis.replay(&model::text(&handovers()));
    for key in ["hip:10.0.0.1", "ip:10.0.0.1", "cn:CN-3", "hcn:CN-1"] {
        redis.command::<()>(&["SET", key, "rubbish"]);
        let found = redis.run(&["verify", "--repair", "--format", "json"]).exits(1).json();
        assert_eq!((&found[0]["key"], &found[0]["state"]), (&key.into(), &"damaged".into()));
        assert_eq!(redis.command::<String>(&["GETDEL", key]), "rubbish");
        redis.run(&["verify", "--repair"]).exits(0);
        assert_eq!(redis.leases(), model::rows(&handovers()), "{key}");
    }
}

#[test]
fn a_repair_beside_a_writer_finds_and_changes_nothing() {
    let (redis, lines) = (Redis::start(), random_lines(8, 20_000, 1500));
    let mut replay = Process::start(&mut redis.leasedex(&["replay", &redis.file("radius.log", model::text(&lines))]));
    while replay.is_running() {
        redis.run(&["verify", "--repair"]).exits(0).says(" 0 faults repaired");
    }
    replay.exits(0);
    assert_eq!(redis.leases(), model::rows(&lines));
}

#[test]
fn a_lease_that_only_its_circuit_still_has_is_restored() {
    let (redis, lines) = (Redis::start(), random_lines(9, 2000, 300));
    redis.replay(&model::text(&lines));
    for key in [redis.command::<Vec<String>>(&["KEYS", "leasedex:*"]), redis.command(&["KEYS", "hip:*"])].concat() {
        redis.command::<()>(&["DEL", &key]);
    }
    assert!(redis.run(&["verify"]).exits(1).stdout.contains("that only hcn: has"));
    assert!(redis.run(&["verify", "--repair"]).exits(0).stdout.contains("that only hcn: has"));
    assert_eq!(redis.leases(), model::rows(&lines));
    redis.run(&["verify"]).exits(0);
}

#[test]
fn a_last_copy_is_restored_without_any_other_key_and_kept_where_it_does_not_fit() {
    let redis = Redis::start();
    redis.replay(&model::text(&handovers()));
    let rival = format!("10.0.0.1 {} {} - - -", START + 150, START + 250);
    redis.command::<()>(&[
        "SET",
        "hcn:CN-9",
        &format!("10.0.0.7 5 6 - - -\n{rival}\n10.0.0.1 7 8 - - -\n10.0.0.8 1 2 - - -"),
    ]);
    redis.command::<()>(&["SET", "ip:10.0.0.8", "rubbish"]);
    assert!(redis.run(&["verify", "--repair"]).exits(1).stdout.contains(&format!("the only copy of `{rival}`")));
    let get = |key| redis.command::<String>(&["GET", key]);
    assert_eq!(get("ip:10.0.0.7"), "CN-9 5 6 - - -");
    assert!(get("hip:10.0.0.1").starts_with("CN-9 7 8 - - -\nCN-1 "));
    assert_eq!(get("hip:10.0.0.1").lines().count(), 3);
    assert_eq!(get("hcn:CN-9"), format!("{rival}\n10.0.0.8 1 2 - - -\n10.0.0.1 7 8 - - -"));
}

#[test]
fn lost_events_cost_no_lease_and_a_replay_brings_them_back() {
    // The first chunk of 10.0.1.1 ends in a long grant, which a release in its tip cuts short.
    let renewal = |step: i64| Line::new(START + step, "10.0.1.1", 1, if step < 1036 { 9000 } else { 0 });
    let mut lines = [random_lines(10, 6000, 3), (0..=1036).map(renewal).collect()].concat();
    lines.sort_by_key(|line| line.time);
    let redis = Redis::start();
    for kind in ["events", "tip"] {
        redis.clear();
        redis.replay(&model::text(&lines));
        let lost: Vec<String> = redis.command(&["KEYS", &format!("leasedex:v1:{kind}:*")]);
        assert_eq!(lost.len(), 4);
        lost.iter().for_each(|key| redis.command(&["DEL", key]));
        let found = redis.run(&["verify"]).exits(1).stdout;
        assert!(lost.iter().all(|key| found.contains(key)), "{found}");
        redis.run(&["verify", "--repair"]).exits(0);
        assert!(redis.leases() == model::rows(&lines), "{kind}");
        redis.run(&["verify"]).exits(0);

        redis.replay(&model::text(&lines));
        assert!(redis.leases() == model::rows(&lines), "{kind}, replayed");
        redis.run(&["forget", "--imports", "--yes"]).exits(0);
        assert!(redis.leases() == model::rows(&lines), "{kind}, without rows");
    }
}

#[test]
fn an_events_key_of_the_wrong_type_is_named_and_left() {
    let (redis, key) = (Redis::start(), "leasedex:v1:events:10.0.0.1");
    redis.command::<()>(&["RPUSH", key, "not ours"]);
    assert!(redis.run(&["verify", "--repair"]).exits(1).stdout.contains(key));
    assert_eq!(redis.command::<Vec<String>>(&["LRANGE", key, "0", "-1"]), ["not ours"]);
}

#[test]
fn a_history_that_once_lacked_records_is_relied_on_again_after_a_repair() {
    let (redis, lengths) = (Redis::start(), "leasedex:{v1}:hcn-lengths");
    redis.replay(&model::text(&handovers()));
    redis.command::<()>(&["HSET", lengths, "CN-1", "99999999", "CN-9", "99999999"]);
    let found = redis.run(&["verify"]).exits(1).stdout;
    assert!(found.contains("hcn:CN-1") && found.contains("hcn:CN-9"), "{found}");
    redis.run(&["verify", "--repair"]).exits(0);
    assert_eq!((redis.command::<usize>(&["HLEN", lengths]), redis.leases()), (0, model::rows(&handovers())));
    redis.run(&["verify"]).exits(0);
}
