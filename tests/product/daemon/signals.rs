//! SIGHUP, from logrotate and from a terminal that closes.

use crate::http::server::Server;
use crate::support::process::Process;
use crate::support::rig::{LOG, Rig};
use crate::support::server::Redis;
use crate::support::wait_until;
use std::net::TcpStream;
use std::process::{Command, Stdio};

fn hang_up(process: &Process, times: usize) {
    process.signal("HUP");
    wait_until("it speaks of SIGHUP", || process.stderr().matches("got SIGHUP, and going on").count() == times);
}

#[test]
fn run_and_the_feed_go_on_after_sighup() {
    let (mut rig, redis) = (Rig::new(), Redis::start());
    let daemon = rig.follow(&redis);
    let mut feed = Process::start(&mut redis.leasedex(&["feed", "--consumer", "test", "--follow"]));
    wait_until("it waits for events", || redis.command::<String>(&["CLIENT", "LIST"]).contains("cmd=xread"));
    for times in 1..=2 {
        hang_up(&daemon, times);
        hang_up(&feed, times);
    }
    rig.log(LOG, 50);
    wait_until("the last lease is printed", || feed.stdout().contains("10.9.0.0"));
    feed.stop();
    rig.finish(&redis, daemon);
}

#[test]
fn serve_goes_on_after_sighup_with_a_new_audit_log() {
    let redis = Redis::start();
    let mut server = Server::start(&redis);
    server.get("ip/10.0.0.1").json();
    std::fs::rename(&server.audit_log, redis.path("audit.log.1")).unwrap();
    hang_up(&server.process, 1);
    server.get("ip/10.0.0.2").json();
    assert_eq!(Vec::from_iter(server.audited().iter().map(|entry| &entry["value"])), ["10.0.0.2"]);
    server.process.stop();
}

#[test]
fn a_command_ends_with_its_terminal() {
    let redis = Redis::start();
    // `timeout` passes the signal on, and ends a server that a failure of this test would leave.
    let serve = r#"exec timeout --foreground 120 "$BINARY" serve --listen 0"#;
    let mut script = Command::new("script");
    script.args(["--quiet", "--command", serve, "/dev/null"]).stdin(Stdio::piped()).env("SHELL", "/bin/sh");
    script.env("BINARY", env!("CARGO_BIN_EXE_leasedex")).env("LEASEDEX_CONFIG", "/dev/null");
    let mut terminal = Process::start(script.env("LEASEDEX_REDIS", redis.url()));
    let address = || Some(terminal.stdout().split_once("serving on http://")?.1.split_once('/')?.0.to_owned());
    wait_until("it serves", || address().is_some());
    let address = address().unwrap();
    TcpStream::connect(&address).unwrap();
    terminal.kill();
    wait_until("its port is free", || TcpStream::connect(&address).is_err());
}
