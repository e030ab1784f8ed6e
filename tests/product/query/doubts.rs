//! Each kind of hole and each reason for doubt, on a log of a few lines.

use crate::support::binary::Outcome;
use crate::support::model::{Line, START, utc};
use crate::support::server::Redis;
use serde_json::{Value, json};

const ASKED: &str = "10.0.0.1";

/// From `HH:MM` or `HH:MM:SS`.
fn at(clock: &str) -> i64 {
    START + clock.split(':').zip([3600, 60, 1]).map(|(part, unit)| part.parse::<i64>().unwrap() * unit).sum::<i64>()
}

fn grant(clock: &str, subscriber: usize, duration: i64) -> String {
    Line::new(at(clock), ASKED, subscriber, duration).text()
}

fn said(clock: &str, message: &str) -> String {
    format!("{} bng1 {message}\n", utc(at(clock)))
}

/// Another subscriber's renewals every five minutes, for half an hour each.
fn beat(from: &str, to: &str) -> String {
    (at(from)..=at(to)).step_by(300).map(|time| Line::new(time, "10.0.0.9", 9, 1800).text()).collect()
}

fn replayed(parts: &[String]) -> Redis {
    let (redis, text) = (Redis::start(), parts.concat());
    let mut lines = Vec::from_iter(text.split_inclusive('\n'));
    lines.sort_by_key(|line| line.split(' ').next());
    redis.replay(&lines.concat());
    redis
}

/// Among lines that cover the time from 08:00 to 14:00.
fn within_a_day(parts: &[String]) -> Redis {
    replayed(&[beat("08:00", "14:00"), parts.concat()])
}

fn ask(redis: &Redis, clock: &str, options: &[&str]) -> Value {
    redis.run(&[&["ip", ASKED, "--at", &utc(at(clock)), "--format=json"], options].concat()).json()
}

/// The verdict, its reason or basis, and its candidates.
fn brief(answer: &Value) -> String {
    let words = ["verdict", "reason", "basis"].map(|name| &answer[name]).into_iter();
    Vec::from_iter(words.chain(answer["candidates"].as_array().unwrap()).flat_map(Value::as_str)).join(" ")
}

#[track_caller]
fn answers(redis: &Redis, table: &[(&str, &str)]) {
    let found = Vec::from_iter(table.iter().map(|&(clock, _)| (clock, brief(&ask(redis, clock, &[])))));
    assert_eq!(found, Vec::from_iter(table.iter().map(|&(clock, wanted)| (clock, wanted.to_string()))));
}

#[test]
fn held_gives_its_basis_and_the_lines_on_both_sides() {
    let redis = within_a_day(&[grant("10:00", 1, 1800), grant("10:15", 1, 1800)]);
    let lines = |clock| ["line_before", "line_after"].map(|name| ask(&redis, clock, &[])[name].take());
    assert_eq!(lines("10:10"), [json!(utc(at("10:00"))), json!(utc(at("10:15")))]);
    assert_eq!(lines("10:20"), [json!(utc(at("10:15"))), Value::Null]);
    let table = [("10:10", "held between-lines CN-1"), ("10:45", "held lease-time CN-1"), ("10:45:01", "free")];
    answers(&redis, &table);
}

#[test]
fn a_known_loss_is_a_hole_however_short_until_its_lines_come() {
    let losses: [&[(&str, &str)]; 5] = [
        &[("10:06", "systemd-journald[301]: Suppressed 4 messages from freeradius.service")],
        &[("10:06", "systemd-journald[301]: Forwarding to syslog missed 4 messages.")],
        &[("10:06", "rsyslogd: imjournal: 4 messages lost due to rate-limiting (20000 allowed within 5 seconds)")],
        &[
            ("10:05:50", "rsyslogd: imudp from <10.1.1.1>: begin to drop messages due to rate-limiting"),
            ("10:06", "rsyslogd: imudp: 4 messages lost due to rate-limiting (100 allowed within 5 seconds)"),
        ],
        &[("10:05:55", "radiusd[7]: DHCPUSER 10.0.")],
    ];
    for notices in losses {
        let notices = notices.iter().map(|(clock, message)| said(clock, message)).collect();
        let redis = within_a_day(&[grant("10:01", 1, 600), notices]);
        let doubts = [("10:08", "unconfirmed hole CN-1"), ("10:30", "no-data after-hole"), ("10:37", "free")];
        answers(&redis, &[("10:03", "held lease-time CN-1")]);
        answers(&redis, &doubts);
        let hole = ask(&redis, "10:08", &[])["hole"].take();
        assert_eq!([&hole["source"], &hole["cause"]], ["bng1", "loss"]);

        redis.replay(&[beat("10:00", "10:05"), grant("10:05:55", 2, 600), beat("10:10", "10:10")].concat());
        answers(&redis, &[("10:08", "held lease-time CN-2"), ("10:30", "free")]);
    }
}

#[test]
fn a_log_that_runs_through_a_loss_without_its_lines_does_not_fill_it() {
    let redis = within_a_day(&[grant("10:01", 1, 600), said("10:06", "radiusd[7]: DHCPUSER 10.0.")]);
    redis.replay(&beat("10:00", "10:10"));
    answers(&redis, &[("10:08", "unconfirmed hole CN-1")]);
}

#[test]
fn an_unreadable_line_casts_doubt_on_its_address_alone_until_its_next_line_or_a_lease_time() {
    let cut = |clock, ip| said(clock, &format!("radiusd[7]: DHCPUSER {ip} on CN-2 dura"));
    let parts = [grant("10:00", 1, 1800), cut("10:02", "10.0.0.7"), cut("10:10", ASKED), grant("10:20", 1, 1800)];
    let redis = within_a_day(&[parts.concat(), cut("12:00", ASKED)]);
    answers(
        &redis,
        &[
            ("10:09", "held between-lines CN-1"),
            ("10:10", "unconfirmed unreadable-line CN-1"),
            ("10:21", "held lease-time CN-1"),
            ("11:59", "free"),
            ("12:30", "no-data unreadable-line"),
            ("12:31", "free"),
        ],
    );
    assert_eq!(ask(&redis, "12:10", &[])["doubtful_line"], utc(at("12:00")));
}

#[test]
fn a_party_that_comes_back_over_a_live_lease_contests_it_until_it_misses_its_renewal() {
    let first = [grant("10:00", 1, 1800), grant("10:10", 1, 0), grant("10:11", 2, 1800), grant("10:12", 1, 1800)];
    let redis = within_a_day(&[first.concat(), grant("10:27", 1, 1800), grant("10:42", 1, 1800)]);
    let contested = "ambiguous contested CN-2 CN-1";
    answers(&redis, &[("10:05", "held between-lines CN-1"), ("10:13", contested), ("10:43", "held lease-time CN-1")]);
}

#[test]
fn two_parties_within_ten_seconds_contest_it_until_one_releases() {
    let close = |second| within_a_day(&[grant("10:00", 1, 1800), grant(second, 2, 1800), grant("10:10", 1, 0)]);
    answers(&close("10:00:10"), &[("10:05", "ambiguous contested CN-1 CN-2"), ("10:11", "held lease-time CN-2")]);
    let apart = within_a_day(&[grant("10:00", 1, 1800), grant("10:00:11", 2, 1800)]);
    answers(&apart, &[("10:05", "held lease-time CN-2")]);
    let released = within_a_day(&[grant("10:00", 1, 1800), grant("10:00:02", 1, 0), grant("10:00:04", 2, 1800)]);
    answers(&released, &[("10:05", "held lease-time CN-2")]);
}

#[test]
fn a_release_by_a_party_without_a_lease_casts_doubt_on_the_time_before() {
    let redis = within_a_day(&[grant("10:00", 1, 1800), grant("10:20", 2, 0), grant("12:00", 3, 0)]);
    let (held, free) = ("unconfirmed unknown-release CN-1", "no-data unknown-release");
    answers(&redis, &[("10:19", held), ("11:59", free), ("12:01", "free")]);
}

#[test]
fn a_grant_and_a_release_in_one_second_are_unconfirmed_until_the_next_line() {
    for durations in [[1800, 0], [0, 1800]] {
        let both = durations.map(|duration| grant("10:00", 1, duration)).concat();
        let redis = within_a_day(&[both, grant("10:15", 1, 1800)]);
        answers(&redis, &[("10:05", "unconfirmed same-second-release CN-1"), ("10:20", "held lease-time CN-1")]);
    }
}

#[test]
fn a_circuit_that_no_line_has_named_since_a_hole_is_not_held() {
    let bare = |clock| grant(clock, 1, 14_400).replace("CN-1", "-");
    let lines = [grant("09:00", 1, 14_400), bare("09:30"), bare("11:10"), grant("12:00", 1, 14_400)];
    let redis = replayed(&[beat("08:00", "10:00"), beat("11:00", "14:00"), lines.concat()]);
    let (held, unseen) = ("held between-lines CN-1", "unconfirmed circuit-not-seen CN-1");
    answers(&redis, &[("09:40", held), ("11:20", unseen), ("12:10", "held lease-time CN-1")]);
}

#[test]
fn a_renewal_that_keeps_its_interval_to_three_seconds_vouches_for_a_hole() {
    for (next, wanted) in [("11:00:03", "held between-lines CN-1"), ("11:00:04", "unconfirmed hole CN-1")] {
        let renewals = ["09:00", "10:00", next].map(|clock| grant(clock, 1, 7200)).concat();
        answers(&replayed(&[beat("08:00", "10:10"), beat("10:50", "14:00"), renewals]), &[("10:55", wanted)]);
    }
}

#[test]
fn after_a_hole_nothing_is_free_for_the_pools_longest_finite_lease_time() {
    let others = [("10.0.0.2", 7200), ("10.0.0.3", u32::MAX.into()), ("10.0.1.1", 86_400)];
    let others = others.map(|(ip, duration)| Line::new(at("08:00"), ip, 5, duration).text()).concat();
    let redis = replayed(&[beat("08:00", "10:00"), beat("11:00", "14:00"), grant("09:00", 1, 60), others]);
    answers(&redis, &[("10:30", "no-data hole"), ("12:59:59", "no-data after-hole"), ("13:00", "free")]);
    let hole = json!({"from": utc(at("10:00:01")), "to": utc(at("10:59:59")), "source": "bng1", "cause": "silence"});
    assert_eq!(ask(&redis, "12:00", &[])["hole"], hole);
}

#[test]
fn named_pools_share_the_holes_of_all_their_servers() {
    let other = [beat("08:00", "10:00"), beat("12:00", "14:00")].concat();
    let redis = within_a_day(&[grant("10:05", 1, 1800), other.replace("bng1", "bng2").replace("10.0.0.9", "10.0.1.9")]);
    answers(&redis, &[("10:20", "held lease-time CN-1")]);
    let named = ask(&redis, "10:20", &["--pools=10.0.0.0/23"]);
    assert_eq!((brief(&named), &named["hole"]["source"]), ("unconfirmed hole CN-1".into(), &json!("bng2")));
}

#[test]
fn an_import_covers_only_its_own_pools_and_only_up_to_when_it_was_taken() {
    let imported = |ip: &str, start, stop| {
        let redis = replayed(&[grant("20:00", 2, 600)]);
        let table = format!("ip,circuit_number,start,stop,service_type,access_type,mac\n{ip},CN-1,{start},{stop},,,\n");
        let import = ["import", "-", "--covers-from", &utc(at("00:00")), "--covers-to", &utc(at("12:00"))];
        Outcome::with_input(&mut redis.leasedex(&import), table.as_bytes()).exits(0);
        redis
    };
    let (start, stop) = (at("08:00"), at("15:00"));
    let table = [("07:00", "free"), ("12:00", "held imported CN-1"), ("12:01", "unconfirmed past-import CN-1")];
    answers(&imported(ASKED, start, stop), &table);
    answers(&imported("10.0.0.2", start, stop), &[("07:00", "free"), ("13:00", "no-data hole")]);
    answers(&imported("10.0.1.1", start, stop), &[("07:00", "no-data hole")]);
}

#[test]
fn a_time_in_the_future_is_called_that() {
    let (redis, now) = (Redis::start(), jiff::Timestamp::now().as_second());
    redis.replay(&Line::new(now, ASKED, 1, 86_400).text());
    let found = [3600, 90_000].map(|ahead| ask(&redis, &format!("0:0:{}", now + ahead - START), &[]));
    assert_eq!(found.each_ref().map(brief), ["unconfirmed future CN-1", "no-data future"]);
}

#[test]
fn where_public_keys_disagree_with_the_events_the_events_decide_or_it_is_an_error() {
    let (latest, history) = (format!("ip:{ASKED}"), format!("hip:{ASKED}"));
    let forged = format!("CN-7 {} {} Internet DSL -", at("12:00"), at("12:30"));
    for change in [&["DEL", &latest][..], &["DEL", &history], &["SET", &latest, &forged]] {
        let redis = within_a_day(&[grant("10:00", 1, 1800), grant("12:00", 2, 1800)]);
        redis.command::<()>(change);
        for (clock, holder) in [("10:20", "CN-1"), ("12:20", "CN-2")] {
            let outcome = redis.run(&["ip", ASKED, "--at", &utc(at(clock)), "--format=json"]);
            let is_named = || outcome.json()["candidates"].as_array().unwrap().contains(&json!(holder));
            assert!(outcome.code == 2 || is_named(), "{change:?} at {clock}: {outcome:?}");
        }
    }
}

#[test]
fn a_clock_that_steps_back_makes_a_hole_and_a_late_line_does_not() {
    let others = |clocks: &[&str]| String::from_iter(clocks.iter().map(|clock| beat(clock, clock)));
    let after = |over_again: &[&str]| {
        let (redis, release) = (Redis::start(), grant("10:01", 1, 0));
        let before = beat("08:00", "10:00") + &grant("10:00", 1, 1800) + &grant("10:05", 1, 1800);
        redis.replay(&[before, release, others(over_again), beat("10:06", "14:00")].concat());
        brief(&ask(&redis, "10:30", &[]))
    };
    assert_eq!(after(&["10:02", "10:03"]), "unconfirmed hole CN-1");
    assert_eq!(after(&[]), "held lease-time CN-1");
}
