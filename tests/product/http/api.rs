//! Requests, errors, limits, and the server's own state.

use super::server::Server;
use crate::support::binary::leasedex;
use crate::support::model::{self, Line, START, utc};
use crate::support::process::Process;
use crate::support::server::Redis;
use crate::support::wait_until;
use serde_json::json;
use std::io::{Read, Write};
use std::net::TcpStream;
use std::process::Command;

const TABLE: &str = "ip,time\n198.51.100.44,2011-06-17T00:00:10Z\n";

fn serving_one_lease(circuit: &str) -> (Redis, Server) {
    let (redis, mut line) = (Redis::start(), Line::new(START, "198.51.100.44", 1, 1800));
    line.holder[0] = circuit.into();
    redis.replay(&line.text());
    let server = Server::start(&redis);
    (redis, server)
}

#[test]
fn values_and_times_are_read_as_people_paste_them() {
    let (_redis, server) = serving_one_lease("olt1 eth 1/1/03:8+5%");
    for path in [
        "ip/198.51.100.44?at=2011-06-17T02:00:10+02:00",
        "ip/%5B198.51.100.44%5D:443?at=2011-06-17+02:00:10+%2B0200",
        "ip/198.51.100.0/24?at=2011-06-17+02:00:10&tz=Europe/Copenhagen",
        "ip/198.51.100.0%2F24?at=2011-06-17+02:00:10&tz=+02:00",
        "circuit/olt1%20eth%201/1/03:8+5%25?at=1308268810",
        "mac/2:0:a:0:0:1?at=2011-06-17%2000:00:10",
        "ip/198.51.100.44?when=2011-06-17T02:00:10+02:00&port=51413&protocol=tcp",
    ] {
        let answer = server.get(path).json();
        assert_eq!(answer["at"], "2011-06-17T00:00:10Z", "{path}");
        assert_eq!(answer["leases"][0]["circuit"], "olt1 eth 1/1/03:8+5%", "{path}");
    }
}

#[test]
fn csv_has_the_verdict_in_a_header_and_no_formula() {
    let (_redis, server) = serving_one_lease("=1+1");
    let reply = server.get("ip/198.51.100.44?at=1308268810&format=csv");
    assert_eq!([reply.header("leasedex-verdict"), reply.header("leasedex-truncated")], ["held", "false"]);
    assert!(reply.body.contains("\n198.51.100.44,'=1+1,2011-06-17T00:00:00Z,"), "{}", reply.body);
    let reply = server.upload("", TABLE);
    assert!(reply.body.contains(",held,'=1+1,"), "{}", reply.body);
    assert!(reply.header("leasedex-summary").starts_with(r#"{"rows":1,"held":1,"#));
}

#[test]
fn errors_are_json_that_says_what_to_do() {
    let (redis, server) = serving_one_lease("CN-1");
    for (path, status, text) in [
        ("ip/198.51.100", 400, "not an IPv4 or IPv6 address"),
        ("mac/02:00", 400, "not a MAC address"),
        ("ip/192.0.2.1?time=1308268810", 400, "`time` is not a parameter"),
        ("ip/192.0.2.1?at=now&at=now", 400, "given twice"),
        ("ip/192.0.2.1?at=", 400, "Write it as"),
        ("ip/192.0.2.1?at=2011-06-17", 400, "Add the time of day"),
        ("ip/192.0.2.1?at=now&from=2011-06-17", 400, "not both"),
        ("ip/192.0.2.1?from=2011-06-18&to=2011-06-17", 400, "before it starts"),
        ("ip/192.0.2.1?when=today&history", 400, "without another time"),
        ("ip/192.0.2.1?port=65536", 400, "up to 65535"),
        ("ip/192.0.2.1?tz=Mars", 400, "not a zone"),
        ("counters/nothing", 404, "no counter"),
        ("nothing", 404, "no such path"),
        ("lookup", 405, "another method"),
    ] {
        server.get(path).fails(status, text);
    }
    server.upload("", "name,colour\nx,y\n").fails(400, "names the columns `ip` and `time`");
    let rows = server.upload("", "ip,time\n192.0.2.1,2011-06-17 08:25\n192.0.2.1,03/04/2011 08:25Z\n").body;
    assert!(rows.contains("choose the time zone") && rows.contains("choose the date order"), "{rows}");
    redis.command::<()>(&["SADD", "ip:192.0.2.1", "x"]);
    server.get("ip/192.0.2.1").fails(500, "ip:192.0.2.1 is damaged");
    server.get("ip/198.51.100.44").json();
}

#[test]
fn requests_past_a_limit_are_refused() {
    let (_redis, server) = serving_one_lease("CN-1");
    server.get(&format!("circuit/{}", "x".repeat(4096))).fails(414, "4096 bytes");
    server.get(&format!("ip/192.0.2.1?case={}", "x".repeat(201))).fails(400, "200 bytes");
    server.upload("", &format!("ip,time\n{}", "x,y\n".repeat(100_001))).fails(413, "more than 100000 rows");

    // The headers alone are enough for these.
    for (header, status) in [("Content-Length: 16777217", "413"), ("Content-Type: multipart/form-data", "415")] {
        let (mut stream, mut reply) = (TcpStream::connect(&server.address).unwrap(), [0; 12]);
        let head =
            format!("POST /api/v1/lookup HTTP/1.1\r\nAuthorization: Bearer {}\r\n{header}\r\n\r\n", server.token);
        stream.write_all(head.as_bytes()).unwrap();
        stream.read_exact(&mut reply).unwrap();
        assert_eq!(String::from_utf8_lossy(&reply), format!("HTTP/1.1 {status}"));
    }
}

#[test]
fn a_cut_answer_says_so_and_keeps_the_latest() {
    let redis = Redis::start();
    let lines: Vec<_> = (0..10_001).map(|step| Line::new(START + step as i64, "192.0.2.1", step % 2, 60)).collect();
    redis.replay(&model::text(&lines));
    let server = Server::start(&redis);
    for path in ["ip/192.0.2.1?history", "ip/192.0.2.0/30?history"] {
        let answer = server.get(path).json();
        assert_eq!((&answer["truncated"], answer["leases"].as_array().unwrap().len()), (&json!(true), 10_000));
        assert_eq!(answer["leases"][0]["start"], utc(START + 1));
    }
    assert_eq!(server.get(&format!("ip/192.0.2.1?from={}", START + 2)).json()["truncated"], false);
    assert_eq!(server.get("ip/192.0.2.1?history&format=csv").header("leasedex-truncated"), "true");
}

#[test]
fn redis_down_is_503_until_it_is_back() {
    let folder = tempfile::tempdir().unwrap();
    let socket = folder.path().join("redis.sock");
    let url = format!("unix://{}", socket.display());
    let server = Server::of(leasedex(&["serve", "--redis", &url]), folder.path().join("audit.log"));
    // First before Redis ever ran, then after it was killed.
    for _ in 0..2 {
        for path in ["ip/192.0.2.1", "ip/192.0.2.0/24", "circuit/CN-1", "mac/0200.0a04.0506", "counters", "status"] {
            assert_eq!(server.get(path).fails(503, "Redis").header("retry-after"), "5");
        }
        server.upload("", TABLE).fails(503, "Redis");
        assert!(!server.open("/healthz").fails(503, "Redis").body.contains("redis.sock"));
        assert!(server.open("/metrics").body.contains("\nleasedex_redis_up 0\n"));

        let mut command = Command::new("redis-server");
        command.args(["--port", "0", "--save", "", "--unixsocket"]).arg(&socket).current_dir(&folder);
        let _redis = Process::start(&mut command);
        wait_until("it is healthy", || server.open("/healthz").status == 200);
        assert_eq!(server.get("ip/192.0.2.1").json()["reason"], "never-seen");
    }
}

#[test]
fn the_daemon_serves_what_it_indexes() {
    let redis = Redis::start();
    let log = redis.file("live.log", "");
    let mut server = Server::of(redis.leasedex(&["run", &log]), redis.path("audit.log"));
    let line = Line::new(jiff::Timestamp::now().as_second(), "198.51.100.44", 1, 1800);
    redis.file("live.log", line.text());
    wait_until("the line is indexed", || server.get("status").json()["daemon"]["lines_indexed"] == 1);
    assert_eq!(server.get(&format!("ip/198.51.100.44?at={}", line.time)).json()["verdict"], "held");

    let status = server.get("status").json();
    assert_eq!([&status["logs"]["newest_line"], &status["servers"][0]["host"]], [&utc(line.time), "bng1"]);
    wait_until("the line is counted", || server.get("counters/lines?precision=1h").status == 200);
    let samples = server.get("counters/lines?precision=1h").json()["samples"].take();
    assert_eq!(samples.as_array().unwrap().iter().flat_map(|sample| sample["count"].as_i64()).sum::<i64>(), 1);

    wait_until("all is read", || server.open("/metrics").body.contains("\nleasedex_unread_bytes 0\n"));
    let metrics = server.open("/metrics").body;
    let age = metrics.lines().find_map(|line| line.strip_prefix("leasedex_newest_line_age_seconds ")).unwrap();
    assert!((0..=jiff::Timestamp::now().as_second() - line.time).contains(&age.parse().unwrap()));
    assert!(metrics.contains("\nleasedex_lines_indexed_total 1\n") && !metrics.contains("198.51"), "{metrics}");
    assert!(server.open("/").body.starts_with("<!doctype html>"));
    server.process.stop();
}

#[test]
fn the_status_and_the_metrics_show_each_sources_holes() {
    let (redis, now) = (Redis::start(), jiff::Timestamp::now().as_second());
    let line = |ago: i64| Line { host: r#"a"b\c"#.into(), ..Line::new(now - ago, "198.51.100.44", 1, 1800) };
    redis.replay(&String::from_iter(
        (3000..9000).rev().filter(|ago| !(5000..7000).contains(ago)).map(|ago| line(ago).text()),
    ));
    let server = Server::start(&redis);
    let source = server.get("status").json()["servers"][0].take();
    let holes = Vec::from_iter(source["holes"].as_array().unwrap().iter().map(|hole| [&hole["to"], &hole["cause"]]));
    let [before, silence, since] = holes[..] else { panic!("{source}") };
    assert_eq!([before, silence], [[&utc(now - 9000), "no-logs"], [&utc(now - 5000), "silence"]]);
    assert!(since[0].is_null() && source["is_silent"] == true, "{source}");
    let rate = source["lines_a_second"].as_f64().unwrap();
    assert!((0.99..=1.01).contains(&rate), "{source}");
    let metrics = server.open("/metrics").body;
    for (name, value) in [("silent", 1.0), ("recent_holes", 1.0), ("lines_per_second", rate)] {
        assert!(metrics.contains(&format!(r#"leasedex_server_{name}{{host="a\"b\\c"}} {value}"#)), "{metrics}");
    }
}

#[test]
fn nothing_is_cached_and_the_page_may_load_only_its_own_files() {
    let (_redis, server) = serving_one_lease("CN-1");
    for reply in [server.open("/"), server.open("/page/main.js"), server.get("ip/192.0.2.1"), server.open("/nothing")] {
        assert_eq!([reply.header("cache-control"), reply.header("x-content-type-options")], ["no-store", "nosniff"]);
        assert!(reply.header("content-security-policy").starts_with("default-src 'none'; script-src 'self';"));
    }
}
