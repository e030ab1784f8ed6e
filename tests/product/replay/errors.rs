//! What goes wrong around a command: Redis, its password, and the pipes.

use crate::support::binary::{Outcome, leasedex};
use crate::support::model::{self, Line, START};
use crate::support::server::Redis;
use std::process::Stdio;

const SECRET: &str = "s3cret-word";

fn one_line(redis: &Redis) -> String {
    redis.file("radius.log", Line::new(START, "198.51.100.44", 1, 1800).text())
}

#[test]
fn redis_being_down_is_an_error_that_names_it() {
    let redis = Redis::start();
    let (file, url) = (one_line(&redis), format!("unix://{}", redis.path("gone.sock").display()));
    for command in [["replay", &file], ["ip", "198.51.100.44"], ["circuit", "CN-1"]] {
        let outcome =
            Outcome::of(leasedex(&command).args(["--redis", &url])).exits(2).says("gone.sock").says("--redis");
        assert_eq!(outcome.stdout, "");
    }
}

#[test]
fn a_wrong_password_is_named_as_the_cause_and_never_shown() {
    let redis = Redis::start_with(&["--requirepass", "right"]);
    let (file, url) = (one_line(&redis), format!("{}?pass={SECRET}", redis.url()));
    let password_file = redis.file("password", format!("{SECRET}\n"));
    let settings = redis.file("leasedex.toml", format!("redis = '{url}'"));
    let unclosed = redis.file("unclosed.toml", format!("redis = '{url}"));
    let misspelled = url.replace("unix", "unicks");
    let cases: [(&[&str], &str); 7] = [
        (&["--redis", &url], "password"),
        (&["--redis", &redis.url()], "password"),
        (&["--redis", &redis.url(), "--redis-password-file", &password_file], "password"),
        (&["--config", &settings], "password"),
        (&["--config", &unclosed], "unclosed.toml:1"),
        (&["--redis", &misspelled], "--redis"),
        (&[&format!("--redis-url={url}")], "--redis-url"),
    ];
    for (arguments, cause) in cases {
        let outcome = Outcome::of(leasedex(&["replay", &file]).args(arguments)).exits(2).says(cause);
        assert!(!format!("{outcome:?}").contains(SECRET), "{outcome:?}");
    }
    let help = Outcome::of(leasedex(&["replay", "--help", "--config", &settings]).env("LEASEDEX_REDIS", &url)).exits(0);
    assert!(!help.stdout.contains(SECRET));
    redis.run(&["replay", &file, "--redis-password-file", &redis.file("password", "right\r\n")]).exits(0);
}

#[test]
fn a_url_that_is_named_as_a_file_does_not_show_its_password() {
    let redis = Redis::start();
    let outcome = redis.run(&["replay", &one_line(&redis), &format!("{}?pass={SECRET}", redis.url())]).exits(2);
    assert!(!outcome.says("--redis").stderr.contains(SECRET));
}

#[test]
fn a_closed_pipe_is_no_error() {
    let (redis, lines) = (Redis::start(), model::random_lines(&mut fastrand::Rng::with_seed(1), START, 500, 0, 5));
    let file = redis.file("radius.log", model::text(&lines) + "DHCPUSER\n");
    let closed = || Stdio::from(std::io::pipe().unwrap().1);
    let status = redis.leasedex(&["replay", "--explain", &file]).stderr(closed()).status().unwrap();
    assert_eq!((status.code(), redis.leases()), (Some(0), model::rows(&lines)));

    let questions =
        ["table", "json", "csv"].map(|format| redis.leasedex(&["ip", "10.0.0.1", "--history", "--format", format]));
    for mut command in questions.into_iter().chain([leasedex(&["replay", "--dry-run", &file]), leasedex(&["--help"])]) {
        let output = command.stdout(closed()).output().unwrap();
        let said = String::from_utf8_lossy(&output.stderr);
        assert!(output.status.success() && !said.contains("error"), "{command:?}: {said}");
    }
}

#[test]
fn a_full_disk_is_an_error() {
    let redis = Redis::start();
    let mut command = leasedex(&["replay", "--dry-run", &one_line(&redis)]);
    let output = command.stdout(std::fs::File::create("/dev/full").unwrap()).output().unwrap();
    assert_eq!(output.status.code(), Some(2));
    assert!(String::from_utf8_lossy(&output.stderr).contains("No space left"));
}

#[test]
fn a_newer_format_is_refused() {
    let redis = Redis::start();
    redis.command::<()>(&["SET", "leasedex:format", "99"]);
    redis.replay_files(&[one_line(&redis)]).exits(2).says("Upgrade leasedex");
    redis.run(&["ip", "198.51.100.44"]).exits(2).says("Upgrade leasedex");
    assert_eq!(redis.command::<usize>(&["DBSIZE"]), 1);
}

#[test]
fn a_damaged_key_is_named_and_left_alone_and_other_addresses_are_indexed() {
    let lines = [Line::new(START, "10.0.0.1", 1, 1800), Line::new(START, "10.0.0.2", 2, 1800)];
    for damage in [["LPUSH", "ip:10.0.0.1", "x"], ["SET", "ip:10.0.0.1", "CN-1 soon"]] {
        let redis = Redis::start();
        redis.command::<()>(&damage);
        let before = super::dump(&redis, &["ip:10.0.0.1"]);
        redis.replay_files(&[redis.file("radius.log", model::text(&lines))]).exits(2).says("ip:10.0.0.1 is damaged");
        redis.run(&["ip", "10.0.0.1"]).exits(2).says("ip:10.0.0.1 is damaged");
        assert_eq!(super::dump(&redis, &["ip:10.0.0.1"]), before);
        redis.command::<()>(&["DEL", "ip:10.0.0.1"]);
        assert_eq!(redis.leases(), model::rows(&lines[1..]));
    }
}

#[test]
fn an_unreadable_history_is_reported_and_not_appended_to() {
    let (redis, line) =
        (Redis::start(), |number: usize| Line::new(START + 100 * number as i64, "10.0.0.1", number, 600));
    let next = [redis.file("radius.log", line(3).text())];
    for has_tip in [true, false] {
        redis.clear();
        redis.replay(&model::text(&[line(1), line(2)]));
        redis.command::<()>(&["SET", "hip:10.0.0.1", "rubbish"]);
        if !has_tip {
            redis.command::<()>(&["DEL", "leasedex:v1:tip:10.0.0.1"]);
        }
        let before = super::dump(&redis, &["*:10.0.0.1"]);
        redis.replay_files(&next).exits(2).says("hip:10.0.0.1 is damaged");
        assert_eq!(super::dump(&redis, &["*:10.0.0.1"]), before);
    }
}
