//! Tokens and the audit log.

use super::server::Server;
use crate::support::model::{Line, START};
use crate::support::server::Redis;
use serde_json::json;
use std::fs;
use std::os::unix::fs::PermissionsExt;

const ALICE: &str = "0123456789abcdef0123";
const BOB: &str = "fedcba9876543210:210";

fn with_tokens(redis: &Redis) -> Server {
    let tokens = redis.file("tokens", format!("\u{feff}# The abuse desk\r\nalice:{ALICE}\r\n\r\nbob : {BOB} \r\n"));
    let mut server = Server::of(redis.leasedex(&["serve", "--token-file", &tokens]), redis.path("audit.log"));
    server.token = ALICE.into();
    server
}

#[test]
fn every_question_needs_a_token() {
    let redis = Redis::start();
    let mut server = with_tokens(&redis);
    let document = server.open("/openapi.json").json();
    let closed: Vec<_> =
        document["paths"].as_object().unwrap().iter().filter(|(path, _)| path.starts_with("/api")).collect();
    assert_eq!(closed.len(), 9);
    for (path, methods) in closed {
        let method = if methods.get("post").is_some() { "POST" } else { "GET" };
        let send = |headers: &[_]| server.send(method, &path.replace(['{', '}'], ""), headers, "");
        assert_eq!(send(&[]).fails(401, "needs a token").header("www-authenticate"), "Bearer");
    }
    let status = |offered: &str| server.send("GET", "/api/v1/status", &[("authorization", offered)], "");
    for wrong in ["Bearer", &format!("Bearer {}", &ALICE[..19]), &format!("Bearer {ALICE}0"), ALICE, "Bearer alice"] {
        status(wrong).fails(401, "not one of");
    }
    assert_eq!(status(&format!("bearer {BOB}")).json()["user"], "bob");
    assert!(server.audited().is_empty());
    let said = server.process.stop() + &server.process.stdout();
    assert!(said.contains("refused a token from 127.0.0.1") && !said.contains(&ALICE[..10]), "{said}");
}

#[test]
fn without_a_token_file_each_run_makes_its_own() {
    let redis = Redis::start();
    let (first, mut second) = (Server::start(&redis), Server::start(&redis));
    assert_eq!(first.process.stdout(), format!("Sign in at http://{}/#token={}\n", first.address, first.token));
    assert!(first.address.starts_with("127.0.0.1:") && first.token.len() == 32);
    assert_eq!(first.get("status").json()["user"], "sign-in-link");
    assert!(!first.process.stderr().contains(&first.token));
    second.token = first.token.clone();
    second.get("status").fails(401, "not one of");
}

#[test]
fn a_bad_token_file_is_refused_without_showing_a_token() {
    let redis = Redis::start();
    for (content, cause) in [
        ("# nobody\n", "no `name:token` line"),
        ("a:b\nsecret\n", "line 2 is not `name:token`"),
        ("a:\n", "line 1 is not `name:token`"),
        ("a:secret\nb:secret\n", "line 2 repeats"),
        ("a:secret word\n", "has a space"),
    ] {
        let outcome = redis.run(&["serve", "--listen=0", "--token-file", &redis.file("tokens", content)]);
        assert!(!outcome.exits(2).says(cause).stderr.contains("secret"));
    }
}

#[test]
fn the_audit_log_says_who_asked_what_and_when() {
    let redis = Redis::start();
    let (server, before) = (with_tokens(&redis), jiff::Timestamp::now().as_second());
    server.get("ip/198.51.100.44:443?at=2011-06-17T08:00:00+02:00&case=ABUSE-7%0A%22").json();
    let headers = [("authorization", &*format!("Bearer {BOB}")), ("x-forwarded-for", "192.0.2.7")];
    server.send("GET", "/api/v1/mac/0200.0A04.0506?from=2011-06-17", &headers, "").json();
    server.upload("case=8&format=json", "ip,time\n192.0.2.1,2011-06-17T00:00:00Z\nnonsense,\n").json();

    let mut entries = server.audited();
    for entry in &mut entries {
        let time = entry.as_object_mut().unwrap().remove("time").unwrap();
        let time: jiff::Timestamp = time.as_str().unwrap().parse().unwrap();
        assert!((before..=jiff::Timestamp::now().as_second()).contains(&time.as_second()));
    }
    let expected = json!([
        {"user": "alice", "client": "127.0.0.1", "case": "ABUSE-7%0A\"", "question": "ip",
         "value": "198.51.100.44:443",
         "at": "2011-06-17T06:00:00Z", "from": null, "to": null},
        {"user": "bob", "client": "127.0.0.1", "forwarded_for": "192.0.2.7", "case": null, "question": "mac",
         "value": "02:00:0a:04:05:06", "at": null, "from": "2011-06-17T00:00:00Z", "to": null},
        {"user": "alice", "client": "127.0.0.1", "case": "8", "question": "lookup", "value": "192.0.2.1",
         "at": "2011-06-17T00:00:00Z", "from": null, "to": null},
    ]);
    assert_eq!(json!(entries), expected);
    assert_eq!(fs::metadata(&server.audit_log).unwrap().permissions().mode() & 0o777, 0o600);
}

#[test]
fn the_audit_log_has_the_tolerance_that_widened_a_question() {
    let redis = Redis::start();
    let server = Server::start(&redis);
    server.get("ip/192.0.2.1?tolerance=30d").json();
    server.upload("tolerance=2m&format=json", "ip,time\n192.0.2.1,2011-06-17T00:00:00Z\n").json();
    let tolerances: Vec<_> = server.audited().iter().map(|entry| entry["tolerance"].as_i64()).collect();
    assert_eq!(tolerances, [Some(30 * 86_400), Some(120)]);
}

#[test]
fn nothing_is_answered_that_cannot_be_audited() {
    let redis = Redis::start();
    let server = Server::start(&redis);
    fs::remove_file(&server.audit_log).unwrap();
    fs::create_dir(&server.audit_log).unwrap();
    server.get("ip/192.0.2.1").fails(503, "audit log");
    server.upload("", "ip,time\n192.0.2.1,2011-06-17T00:00:00Z\n").fails(503, "audit log");

    // As after a rotation, the next question makes the file anew.
    fs::remove_dir(&server.audit_log).unwrap();
    server.get("ip/192.0.2.2").json();
    assert_eq!(server.audited().len(), 1);
}

#[test]
fn askers_at_once_each_get_their_own_answer_and_entry() {
    let redis = Redis::start();
    let lines = (0..8).map(|number| Line::new(START, &format!("192.0.2.{number}"), number, 60).text());
    redis.replay(&lines.collect::<String>());
    let server = &Server::start(&redis);
    std::thread::scope(|scope| {
        for number in 0..8 {
            scope.spawn(move || {
                for _ in 0..50 {
                    let answer = server.get(&format!("ip/192.0.2.{number}?at={START}")).json();
                    assert_eq!(answer["candidates"], json!([format!("CN-{number}")]));
                }
            });
        }
    });
    assert_eq!(server.audited().len(), 400);
}
