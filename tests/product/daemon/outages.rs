//! A daemon, and a Redis that is not as it should be.

use super::fault::Deployment;
use crate::support::binary::leasedex;
use crate::support::expected::Expected;
use crate::support::model::{self, Line};
use crate::support::process::{Process, signal};
use crate::support::proxied::Proxied;
use crate::support::rig::{LOG, Rig};
use crate::support::server::Redis;
use crate::support::wait_until;

fn follow(rig: &Rig, server: &Proxied) -> Process {
    rig.start(&mut leasedex(&["run", "--redis", &server.url(), LOG]))
}

/// Lines and a rotation come while Redis is out of order. The daemon must say `why`, and then catch up.
fn waits_out(why: &str, fail: impl FnOnce(&Redis), mend: impl FnOnce(&Redis)) {
    let (mut rig, redis) = (Rig::new(), Redis::start());
    rig.log(LOG, 50);
    let daemon = rig.follow(&redis);
    fail(&redis);
    rig.log(LOG, 50);
    daemon.says(why);
    rig.log(LOG, 50);
    rig.copytruncate("radius.log.1");
    rig.log(LOG, 50);
    mend(&redis);
    let said = rig.finish(&redis, daemon);
    assert!(said.contains("Redis is back") && said.matches(why).count() <= 2, "{said}");
}

#[test]
fn out_of_memory() {
    let limit = |bytes| move |redis: &Redis| redis.command(&["CONFIG", "SET", "maxmemory", bytes]);
    waits_out("out of memory", limit("1"), limit("0"));
}

#[test]
fn read_only() {
    let silent_master = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    let port = silent_master.local_addr().unwrap().port().to_string();
    let demote = |redis: &Redis| redis.command(&["REPLICAOF", "127.0.0.1", &port]);
    waits_out("read-only", demote, |redis| redis.command(&["REPLICAOF", "NO", "ONE"]));
}

#[test]
fn hung() {
    let process = std::cell::Cell::new(0);
    let hang = |redis: &Redis| {
        process.set(redis.command::<redis::InfoDict>(&["INFO"]).get("process_id").unwrap());
        signal(process.get(), "STOP");
    };
    waits_out("does not answer", hang, |_| signal(process.get(), "CONT"));
}

#[test]
fn down_at_the_start_then_restarted_and_loading() {
    let (mut rig, mut server) = (Rig::new(), Proxied::down());
    rig.log(LOG, 2000);
    let daemon = follow(&rig, &server);
    daemon.says("cannot be reached");
    rig.rename(LOG, "radius.log.1");
    rig.set_modified("radius.log.1", crate::support::rig::now());
    rig.log(LOG, 50);
    server.start_with(&[]);
    rig.caught_up(server.redis());

    // While it loads, Redis answers once in about a thousand commands.
    let mut filler = redis::pipe();
    (0..100_000).for_each(|_| _ = filler.cmd("INCR").arg("filler"));
    filler.exec(&mut server.redis().connect()).unwrap();
    server.kill();
    rig.log(LOG, 50);
    server.start_with(&["--key-load-delay", "200"]);
    daemon.says("loading");
    server.kill();
    server.start_with(&[]);
    rig.finish(server.redis(), daemon);
}

#[test]
fn back_with_older_data_while_the_log_is_quiet() {
    let (mut rig, mut server) = (Rig::new(), Proxied::start());
    rig.log(LOG, 50);
    let daemon = follow(&rig, &server);
    daemon.says("following");
    server.kill();
    server.back_up();
    server.start_with(&[]);
    rig.log(LOG, 50);
    rig.rename(LOG, "radius.log.1");
    rig.log(LOG, 50);
    // Lines are counted once their position is stored. Until then, the daemon would just commit them again.
    let expected = Expected::of(&rig.lines);
    wait_until("all is counted", || expected.stored_counters(&mut *server.connect()) == expected.counters);
    server.kill();
    server.restore();
    server.start_with(&[]);
    let said = rig.finish(server.redis(), daemon);
    assert!(said.contains("older data") && !said.contains("persistence"), "{said}");
}

#[test]
fn sigterm_ends_the_wait_for_redis() {
    let (rig, server) = (Rig::new(), Proxied::down());
    let mut daemon = follow(&rig, &server);
    daemon.says("cannot be reached");
    daemon.stop();
}

#[test]
fn every_writer_refuses_eviction_and_run_warns_of_no_persistence() {
    let (mut rig, redis) = (Rig::new(), Redis::start_with(&["--maxmemory-policy", "allkeys-lru"]));
    rig.log(LOG, 5);
    assert!(rig.start(&mut redis.leasedex(&["run", LOG])).exits(2).contains("maxmemory-policy noeviction"));
    let (log, table) = (rig.path(LOG).display().to_string(), redis.file("table", "10.0.0.1,CN-7,1000,2000,a,b,-\n"));
    let forget = ["forget", "--from", "2011-06-17", "--to", "2011-06-18", "--yes"];
    for writer in [&["replay", &log][..], &["import", &table], &forget, &["cleanup"], &["verify", "--repair"]] {
        redis.run(writer).exits(2).says("maxmemory-policy noeviction");
    }
    redis.run(&["replay", "--dry-run", &log]).exits(0);
    assert_eq!(redis.command::<u64>(&["DBSIZE"]), 0);
    redis.command::<()>(&["CONFIG", "SET", "maxmemory-policy", "volatile-lru"]);
    assert!(rig.finish(&redis, rig.follow(&redis)).contains("no persistence"));
}

#[test]
fn a_wrong_password_at_the_start_is_an_error() {
    let redis = Redis::start_with(&["--requirepass", "sesame"]);
    let file = redis.file("password", "barley\n");
    let outcome = redis.run(&["run", "--redis-password-file", &file, &redis.file(LOG, "")]).exits(2).says("login");
    assert!(!outcome.stderr.contains("barley"));
}

#[test]
fn a_damaged_key_is_reported_and_kept_and_stops_no_other_address() {
    let (mut rig, redis) = (Rig::new(), Redis::start());
    redis.command::<()>(&["RPUSH", "ip:192.0.2.1", "a list"]);
    redis.command::<()>(&["SET", "ip:192.0.2.2", "no record"]);
    for address in ["192.0.2.1", "192.0.2.2"] {
        rig.append(LOG, &Line::new(model::START, address, 1, 60).text());
    }
    rig.log(LOG, 50);
    let mut daemon = rig.follow(&redis);
    rig.caught_up(&redis);
    let said = daemon.stop();
    assert!(said.contains("ip:192.0.2.1 is damaged") && said.contains("ip:192.0.2.2 is damaged"), "{said}");
    assert_eq!(redis.command::<String>(&["LPOP", "ip:192.0.2.1"]), "a list");
    assert_eq!(redis.command::<String>(&["GETDEL", "ip:192.0.2.2"]), "no record");
    assert_eq!(redis.leases(), model::rows(&rig.lines));
}
