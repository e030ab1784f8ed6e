//! Upgrading the database that the release before wrote.

use super::format_1::{self, FOLDER, LOGS, dump, file, said};
use crate::daemon::fault::Deployment;
use crate::database::access::{add_users, assert_nothing_denied};
use crate::database::client::Client;
use crate::database::node::Node;
use crate::database::shards::Shards;
use crate::support::model::{self, Line, START, utc};
use crate::support::process::Process;
use crate::support::server::Redis;
use crate::support::{keys, wait_until};
use redis::ConnectionLike;
use std::collections::BTreeMap;
use std::path::Path;

const LOOKUP: &str = "lookup asked.csv --format csv";
const COMMITS: &str = "leasedex:{v1}:commits";
const COVERAGE: &str = "leasedex:{v1}:coverage";
const GONE_KEYS: [&str; 5] = ["*:runs:*", "*:coverage", "*:tally", "*:baton", "*:upgrade"];

type Row = BTreeMap<String, String>;

fn old() -> (Redis, Client) {
    let redis = Redis::start();
    format_1::load(&mut redis.connect(), redis.path("live.log").parent().unwrap(), false);
    let client = Client::of(redis.url());
    (redis, client)
}

/// As if the logs had run on for the 20 days since the first host fell silent.
fn old_with_weeks_of_logs() -> (Redis, Client) {
    let (redis, client) = old();
    redis.command::<()>(&["HSET", COVERAGE, "logs", &format!("{}..{}", START - 20 * 86_400, START + 14_400)]);
    (redis, client)
}

fn rows(table: &str) -> Vec<Row> {
    csv::Reader::from_reader(table.as_bytes()).deserialize().map(Result::unwrap).collect()
}

/// To the questions that the old release was asked.
fn answers(client: &Client) -> Vec<Row> {
    let asked = String::from_iter(rows(&said(LOOKUP)).iter().map(|row| format!("{},{}\n", row["ip"], row["time"])));
    rows(&client.give("lookup - --format csv", &format!("ip,time\n{asked}")).exits(0).stdout)
}

fn import(client: &Client) {
    let (from, to) = (utc(START - 10_000), utc(START - 1000));
    let table = std::fs::read_to_string(format!("{FOLDER}/table.csv")).unwrap();
    client.give(&format!("import - --covers-from {from} --covers-to {to}"), &table).exits(0);
}

/// All that the old release showed is still there, and no key of its format is.
#[track_caller]
fn assert_upgraded(client: &Client, redis: &mut dyn ConnectionLike) {
    assert_eq!(client.run("export").exits(0).stdout, said("export"));
    client.run("verify").exits(0);
    for (key, pairs) in serde_json::from_str::<BTreeMap<String, Vec<String>>>(&said("counts")).unwrap() {
        let counts = Row::from_iter(pairs.chunks(2).map(|pair| (pair[0].clone(), pair[1].clone())));
        let mut stored: Row = redis::cmd("HGETALL").arg(&key).query(redis).unwrap();
        // The old release dropped the samples that its last line made too old.
        stored.retain(|start, _| Some(start) >= counts.keys().next());
        assert_eq!(stored, counts, "{key}");
    }
    assert_eq!(client.run("feed --consumer billing").exits(0).stdout, said("feed --consumer billing"));
    for pattern in GONE_KEYS {
        assert_eq!(dump(redis, pattern), BTreeMap::new());
    }
}

#[test]
fn leases_counters_and_the_feed_stay_and_the_public_keys_keep_their_bytes() {
    let (redis, client) = old_with_weeks_of_logs();
    let public = || ["ip:*", "hip:*", "cn:*", "hcn:*", "*feed*"].map(|pattern| dump(&mut redis.connect(), pattern));
    let before = public();
    let upgraded = client.run("upgrade --format json").exits(0).json();
    assert_eq!((&upgraded["addresses"], &upgraded["retired"]), (&613.into(), &serde_json::json!(["bng0"])));
    assert_eq!(public(), before);
    assert_upgraded(&client, &mut redis.connect());
    client.run("mac 02:00:0a:00:00:03 --history").exits(0);

    let before = dump(&mut redis.connect(), "*");
    client.run("upgrade").exits(0).says("nothing to upgrade");
    assert_eq!(dump(&mut redis.connect(), "*"), before);
}

#[test]
fn holes_stay_holes_and_sure_answers_stay_sure() {
    let (_redis, client) = old_with_weeks_of_logs();
    client.run("upgrade").exits(0);
    let (before, after) = (rows(&said(LOOKUP)), answers(&client));
    let changed = before.iter().zip(&after).filter(|(before, after)| before["verdict"] != after["verdict"]);
    // A table that has every lease is now believed from its first second.
    let changed =
        Vec::from_iter(changed.filter(|(it, _)| !(it["ip"].starts_with("10.0.3.") && it["reason"] == "after-hole")));
    for (before, after) in &changed {
        assert!(!["held", "free"].contains(&&*after["verdict"]), "{before:?} became {after:?}");
    }
    assert!(changed.len() * 100 < before.len(), "{changed:#?}");
    assert!(before.iter().zip(&after).all(|(before, after)| before["circuit"] == after["circuit"]));
}

#[test]
fn replaying_its_logs_gives_what_a_new_database_has() {
    let ((upgraded, client), new) = (old(), Redis::start());
    let outcomes = [(&upgraded, client), (&new, Client::of(new.url()))].map(|(redis, client)| {
        import(&client);
        redis.replay_files(&LOGS.map(|name| redis.file(name, file(name)))).exits(0);
        client.run(&format!("sources retire bng0 --at {}", utc(START - 19 * 86_400))).exits(0);
        client.run("verify").exits(0);
        let mut counts = dump(&mut redis.connect(), "count:3600:*");
        // The old release took other lines for conflicts.
        counts.remove("count:3600:conflicts");
        (redis.leases(), answers(&client), counts)
    });
    let [(leases, answers, counts), (new_leases, new_answers, new_counts)] = outcomes;
    assert_eq!(leases, new_leases);
    assert_eq!(counts, new_counts);
    answers.iter().zip(&new_answers).for_each(|(answer, new)| assert_eq!(answer, new));
}

#[test]
fn a_lease_that_was_resumed_among_renewals_without_a_circuit_gives_way_to_their_lines() {
    // Before the first of those renewals, and between two.
    for late in [400, 700] {
        let ((upgraded, client), new) = (old(), Redis::start());
        let line = |time: i64, subscriber, duration| Line::new(START + time, "10.0.8.1", subscriber, duration);
        let mut lines = Vec::from_iter((0..=1500).step_by(300).map(|time| line(time, 1, 600)));
        lines[2..].iter_mut().for_each(|line| line.holder[0] = "-".into());
        lines.push(line(late, 2, 60));
        let record = |subscriber, start, stop| {
            format!("CN-{subscriber} {} {} Internet DSL {}", START + start, START + stop, model::holder(subscriber)[3])
        };
        let (history, latest) =
            ([record(1, 0, late), record(2, late, late + 60)].join("\n"), record(1, late + 60, 2100));
        let runs = [(&lines[0], &lines[0..2]), (&lines[1], &lines[2..6]), (&lines[6], &lines[6..])];
        format_1::write_address(&mut upgraded.connect(), &history, &latest, &runs);
        client.run("upgrade").exits(0);
        let [leases, new_leases] = [upgraded, new].map(|redis| {
            redis.replay(&model::text(&lines[..6]));
            redis.replay(&lines[6].text());
            redis.run(&["ip", "10.0.8.1", "--history", "--format", "csv"]).exits(0).stdout
        });
        assert_eq!(leases, new_leases);
    }
}

#[test]
fn a_line_from_a_wrong_clock_retires_no_host() {
    let (redis, client) = old_with_weeks_of_logs();
    let logs: String = redis.command(&["HGET", COVERAGE, "logs"]);
    redis.command::<()>(&["HSET", COVERAGE, "logs", &format!("{logs} {0}..{0}", START + 400 * 86_400)]);
    assert_eq!(client.run("upgrade --format json").exits(0).json()["retired"], serde_json::json!(["bng0"]));
}

#[test]
fn replaying_shows_the_holes_that_were_too_short_for_the_old_release() {
    let line = |time: i64| Line::new(START + time, &format!("10.0.9.{}", time % 200), time as usize % 200, 400);
    let ((upgraded, _), new) = (old(), Redis::start());
    upgraded.command::<()>(&["HSET", COVERAGE, "host:busy", &format!("{}..{}", START - 100, START + 3599)]);
    let text =
        |times: std::ops::Range<i64>| String::from_iter(times.map(|time| line(time).text().replace("bng1", "busy")));
    let [holes, new_holes] = [upgraded, new].map(|redis| {
        redis.replay(&(format!("{} busy rsyslogd: -- MARK --\n", utc(START - 100)) + &text(0..1200)));
        redis.replay(&text(1800..3600));
        let holes = redis.run(&["sources", "--holes", "--format", "csv"]).stdout;
        Vec::from_iter(holes.lines().filter(|hole| hole.starts_with("busy")).take(2).map(String::from))
    });
    assert_eq!((holes.len(), holes), (2, new_holes));
}

#[test]
fn the_daemon_upgrades_and_reads_on_from_the_old_position() {
    let (redis, client) = old();
    let next = Line::new(START + 14_410, "10.0.1.98", 9, 600);
    let log = redis.file("live.log", file("live.log") + &next.text());
    // The fixture's feed is as old as the fixture.
    let mut daemon = Process::start(client.command("run --explain --feed-keep 30000d").arg(&log));
    daemon.says("10.0.1.98");
    let said = daemon.stop();
    assert!(said.contains("upgraded") && said.contains("live.log:82:") && !said.contains("live.log:81:"), "{said}");
    assert_eq!(redis.verdict("10.0.1.98", next.time), "held");
    let events = client.run("feed --consumer billing").stdout;
    assert_eq!(events.strip_prefix(&format_1::said("feed --consumer billing")).unwrap().lines().count(), 1);
}

#[test]
fn an_old_daemon_loses_its_last_commit_and_finds_a_format_that_it_refuses() {
    let (redis, client) = old();
    let commit_id = || {
        let positions: Row = redis.command(&["HGETALL", "leasedex:{v1}:positions"]);
        positions.into_iter().find(|(field, _)| field.contains(" commit:")).unwrap()
    };
    let (before, first) = (commit_id(), commits(&mut redis.connect()));
    kill_after(&client, &mut redis.connect(), first + 1);
    assert_ne!(commit_id().1, before.1);
    assert_ne!(redis.command::<String>(&["GET", "leasedex:format"]).parse(), Ok(1));
}

#[test]
fn what_an_old_writer_adds_later_is_converted_by_the_next_upgrade() {
    let (redis, client) = old();
    let late = ["ip:10.0.1.99", "leasedex:v1:tip:10.0.1.99", "leasedex:{v1}:coverage"];
    redis.command::<()>(&["COPY", late[2], "kept"]);
    late[..2].iter().for_each(|key| redis.command(&["RENAME", key, &format!("kept{key}")]));
    client.run("upgrade").exits(0);
    redis.command::<()>(&["RENAME", "kept", late[2]]);
    late[..2].iter().for_each(|key| redis.command(&["RENAME", &format!("kept{key}"), key]));
    client.run("upgrade").exits(0).says(" 1 addresses");
    assert_upgraded(&client, &mut redis.connect());
}

fn commits(redis: &mut dyn ConnectionLike) -> u64 {
    redis::cmd("GET").arg(COMMITS).query(redis).unwrap()
}

/// Starts an upgrade, and kills it once there have been so many commits. Says whether it was still running.
fn kill_after(client: &Client, redis: &mut dyn ConnectionLike, count: u64) -> bool {
    let mut upgrade = Process::start(&mut client.command("upgrade"));
    while upgrade.is_running() && commits(redis) < count {}
    upgrade.is_running()
}

#[test]
fn a_kill_after_any_commit_or_a_second_upgrade_changes_nothing() {
    let (redis, client) = old();
    let (mut connection, folder) = (redis.connect(), Path::new("/var/log"));
    let mut outcome = |disturb: &dyn Fn(&mut dyn ConnectionLike)| {
        redis.clear();
        format_1::load(&mut connection, folder, false);
        disturb(&mut connection);
        client.run("upgrade").exits(0);
        dump(&mut connection, "*")
    };
    let (first, whole) = (commits(&mut redis.connect()), outcome(&|_| {}));
    for count in first + 1..=commits(&mut redis.connect()) {
        assert!(outcome(&|redis| _ = kill_after(&client, redis, count)) == whole, "killed after commit {count}");
    }
    let together = |_: &mut dyn ConnectionLike| {
        let both = [(); 2].map(|()| Process::start(&mut client.command("upgrade")));
        both.into_iter().for_each(|mut upgrade| _ = upgrade.exits(0));
    };
    assert!(outcome(&together) == whole);
}

#[test]
fn a_cluster_is_upgraded_by_the_manuals_user_through_kills_within_its_journals() {
    let shards = Shards::start("");
    shards.nodes.iter().for_each(|node| ["Users", "Cluster"].into_iter().for_each(|part| add_users(node, part)));
    let client = Client::of(format!("redis://leasedex:PASSWORD@{}", shards.nodes[0].port.address()));
    let mut redis = shards.connect();
    format_1::load(&mut *redis, Path::new("/var/log"), true);

    shards.nodes[2].order("ACL SETUSER leasedex -zadd");
    client.run("upgrade").exits(2).says("has written nothing").says("zadd");
    shards.nodes[2].order("ACL SETUSER leasedex +zadd");
    shards.nodes[2].order("ACL LOG RESET");

    let begun = |redis: &mut dyn ConnectionLike| -> Option<u64> {
        redis::cmd("HGET").arg("leasedex:{v1}:journal-begun").arg("stamp").query(redis).unwrap()
    };
    for _ in 0..5 {
        let (last, mut upgrade) = (begun(&mut *redis), Process::start(&mut client.command("upgrade")));
        while upgrade.is_running() && begun(&mut *redis) == last {}
    }
    client.run("upgrade").exits(0);
    assert_upgraded(&client, &mut *redis);
    shards.nodes.iter().for_each(assert_nothing_denied);
    let (single, alone) = old();
    alone.run("upgrade").exits(0);
    assert!(answers(&client) == answers(&alone));
    assert_eq!(keys::leases(&mut *redis), single.leases());
}

#[test]
fn other_commands_and_dry_runs_say_to_upgrade_and_write_nothing() {
    let (redis, client) = old();
    let before = dump(&mut redis.connect(), "*");
    let commands =
        ["ip 10.0.1.1", "export", "verify", "counters", "feed --consumer billing", "cleanup", "run - --dry-run"];
    let more = ["forget --from 2011-06-17 --to 2011-06-18 --yes", "replay - --dry-run", "import - --dry-run"];
    let table = std::fs::read_to_string(format!("{FOLDER}/table.csv")).unwrap();
    for command in commands.into_iter().chain(more) {
        client.give(command, &table).exits(2).says("run `leasedex upgrade`");
    }
    assert!(client.run("doctor").exits(1).stdout.contains("run `leasedex upgrade`"));
    assert_eq!(dump(&mut redis.connect(), "*"), before);

    redis.command::<()>(&["SET", "leasedex:format", "2 (upgrading)"]);
    client.run("export").exits(2).says("is being upgraded");
}

#[test]
fn without_a_right_or_without_room_nothing_is_written() {
    let node = Node::start("");
    add_users(&node, "Users");
    let client = Client::of(format!("redis://leasedex:PASSWORD@{}", node.port.address()));
    let mut redis = node.connect().unwrap();
    format_1::load(&mut redis, Path::new("/var/log"), false);
    let before = dump(&mut redis, "*");
    for right in ["zadd", "zrem", "hincrby", "append", "del", "mset", "multi"] {
        node.order(&format!("ACL SETUSER leasedex -{right}"));
        client.run("upgrade").exits(2).says("has written nothing").says(right).says("rights");
        node.order(&format!("ACL SETUSER leasedex +{right}"));
    }
    wait_until("the others have left", || node.command::<String>("INFO clients").contains("connected_clients:2\r"));
    let memory: String = node.command("INFO memory");
    let used: u64 = memory.lines().find_map(|line| line.strip_prefix("used_memory:")).unwrap().parse().unwrap();
    node.order(&format!("CONFIG SET maxmemory {}", used + 600_000));
    client.give("replay -", &file("last.log")).exits(2).says("has written nothing").says("Raise its maxmemory");
    assert_eq!(dump(&mut redis, "*"), before);

    node.order(&format!("CONFIG SET maxmemory {}", used + 3_000_000));
    client.give("replay -", &file("last.log")).exits(0).says("upgraded").says("1 already known");
    assert_upgraded(&client, &mut redis);
}

#[test]
fn a_damaged_key_is_named_and_another_programs_lease_is_kept() {
    let (redis, client) = old();
    let foreign = format!("CN-77 {} {} Internet DSL 02:00:0a:00:00:77", START + 20_000, START + 21_000);
    redis.command::<()>(&["SET", "leasedex:v1:tip:10.1.0.5", "not runs"]);
    redis.command::<()>(&["SET", "ip:10.0.1.99", &foreign]);
    client.run("upgrade").exits(2).says("leasedex:v1:tip:10.1.0.5 is damaged").says("612 addresses");
    assert_eq!(redis.command::<String>(&["GET", "leasedex:v1:tip:10.1.0.5"]), "not runs");
    assert_eq!(redis.command::<String>(&["GET", "ip:10.0.1.99"]), foreign);
    let history = client.run("ip 10.0.1.99 --history --format csv").exits(0).stdout;
    assert!(history.contains("CN-77") && history.contains("CN-4,"), "{history}");
}

#[test]
fn leases_that_their_runs_do_not_give_stay_and_the_rest_of_the_address_keeps_its_lines() {
    let (redis, client) = old();
    let history: String = redis.command(&["GET", "hip:10.0.1.2"]);
    let (start, stop) = (START - 20 * 86_400, START - 20 * 86_400 + 3300);
    let changed = history.replacen(&format!("CN-2 {start} {stop} "), &format!("CN-8 {start} {stop} "), 1);
    assert_ne!(changed, history);
    redis.command::<()>(&["SET", "hip:10.0.1.2", &changed]);
    client.run("upgrade").exits(0);
    let leases = client.run("ip 10.0.1.2 --history --format csv").exits(0).stdout;
    assert!(leases.contains("CN-8,") && !leases.contains("CN-2,"), "{leases}");
    assert_eq!(redis.verdict("10.0.1.2", start + 1000), "unconfirmed");
    assert_eq!(redis.verdict("10.0.1.2", START + 1000), "held");
}
