//! The four questions: an address or a circuit, at a time or over a span.

use crate::support::model::{self, Lease, Line, START, as_json};
use crate::support::server::Redis;
use fastrand::Rng;
use serde_json::{Value, json};

/// 2011-06-17T06:25:18Z
const THEN: i64 = START + 23_118;

fn with_one_lease() -> Redis {
    let redis = Redis::start();
    let lines = [THEN, THEN + 900].map(|time| Line::new(time, "198.51.100.44", 1, 1800));
    redis.replay(&model::text(&lines).replace("CN-1", "olt1 eth 1/1,\"a\"").replace("DSL", "-"));
    redis
}

#[test]
fn answers_are_the_leases_with_stop_from_and_start_to_inclusive() {
    let rng = &mut Rng::with_seed(1);
    let (redis, lines) = (Redis::start(), model::random_lines(rng, START, 3_000, 0, 12));
    redis.replay(&model::text(&lines));
    let leases = model::leases(&lines);
    for case in 0..240 {
        let chosen = &leases[rng.usize(..leases.len())];
        // Mistakes are at the edges.
        let edge = [chosen.start, chosen.stop][rng.usize(..2)] + rng.i64(-1..=1);
        let other = edge + rng.i64(-300..=300);
        let (early, late) = (edge.min(other), edge.max(other));
        let (from, to, when) = match case / 2 % 6 {
            0 | 1 => (edge, edge, format!("--at {edge}")),
            2 => (early, late, format!("--from {early} --to {late}")),
            3 => (edge, i64::MAX, format!("--from {edge}")),
            4 => (0, edge, format!("--to {edge}")),
            _ => (0, i64::MAX, "--history".into()),
        };
        let subject =
            |lease: &Lease| [format!("ip {}", lease.ip), format!("circuit {}", lease.holder[0])][case % 2].clone();
        let matching =
            leases.iter().filter(|lease| subject(lease) == subject(chosen) && lease.stop >= from && lease.start <= to);
        let mut want: Vec<&Lease> = matching.collect();
        want.sort_by_key(|lease| (lease.start, lease.ip.parse::<std::net::IpAddr>().unwrap()));

        let question = format!("{} {when} --format json", subject(chosen));
        let answer = redis.run(&Vec::from_iter(question.split(' '))).exits(i32::from(want.is_empty())).json();
        assert_eq!(answer["leases"], Value::from_iter(want.into_iter().map(as_json)), "{question}");
    }
}

#[test]
fn with_no_time_the_question_is_about_now() {
    let (redis, now) = (Redis::start(), jiff::Timestamp::now().as_second());
    let lines = [
        Line::new(now - 7_200, "10.0.0.1", 1, 86_400),
        Line::new(now - 7_200, "10.0.0.2", 2, 600),
        Line::new(now - 60, "10.0.0.1", 2, 86_400),
    ];
    redis.replay(&model::text(&lines));
    let live = json!([as_json(&model::leases(&lines)[1])]);
    assert_eq!(redis.run(&["ip", "10.0.0.1", "--format", "json"]).exits(0).json()["leases"], live);
    assert_eq!(redis.run(&["circuit", "CN-2", "--format", "json"]).exits(0).json()["leases"], live);
    redis.run(&["ip", "10.0.0.2"]).exits(1);
    redis.run(&["circuit", "CN-1"]).exits(1);
    redis.run(&["circuit", "CN-1", "--at", "1h ago"]).exits(0);
}

#[test]
fn a_table_and_csv_show_plain_text_and_repeat_the_time_with_its_zone() {
    let redis = with_one_lease();
    let question = ["circuit", "olt1 eth 1/1,\"a\"", "--at", "2011-06-17 08:30", "--timezone", "Europe/Copenhagen"];
    let understood = "at 2011-06-17 08:30:00 +02:00 (Europe/Copenhagen)";
    let table = redis.run(&question).exits(0).stdout;
    let rows: Vec<String> = table.lines().map(|row| Vec::from_iter(row.split_whitespace()).join(" ")).collect();
    assert!(rows[0].contains(understood), "{table}");
    let lease = "198.51.100.44 olt1 eth 1/1,\"a\" 2011-06-17 08:25:18 +02:00 2011-06-17 09:10:18 +02:00 \
                 2011-06-17 08:40:18 +02:00 Internet - 02:00:0a:00:00:01";
    assert_eq!(rows[1..], ["IP CIRCUIT START STOP LAST_SEEN SERVICE_TYPE ACCESS_TYPE MAC", lease]);

    let csv = redis.run(&[&question[..], &["--format", "csv"]].concat()).exits(0).says(understood).stdout;
    let lease = "198.51.100.44,\"olt1 eth 1/1,\"\"a\"\"\",2011-06-17T06:25:18Z,2011-06-17T07:10:18Z,\
                 2011-06-17T06:40:18Z,Internet,,02:00:0a:00:00:01,,,";
    assert_eq!(
        Vec::from_iter(csv.lines()),
        ["ip,circuit,start,stop,last_seen,service_type,access_type,mac,user,node,client_id", lease]
    );
}

#[test]
fn times_are_taken_as_people_paste_them() {
    let redis = with_one_lease();
    let ask = |when: &[&str]| {
        redis.run(&[&["ip", "198.51.100.44", "--format", "json", "--timezone", "Europe/Copenhagen"], when].concat())
    };
    let forms = [
        "1308292200",
        "2011-06-17T06:30:00Z",
        "Date: Fri, 17 Jun 2011 02:30:00 -0400",
        "[17/Jun/2011:08:30:00 +0200]",
        "2011-06-17 08:30 +0200",
        "2011-06-17 08:30",
    ];
    for form in forms {
        assert_eq!(ask(&["--at", form]).exits(0).json()["at"], "2011-06-17T06:30:00Z", "{form}");
    }
    let day = ask(&["--from", "2011-06-17", "--to", "2011-06-17"]).exits(0).json();
    assert_eq!([&day["from"], &day["to"]], ["2011-06-16T22:00:00Z", "2011-06-17T21:59:59Z"]);
    assert!(day["leases"][0]["access_type"].is_null());

    ask(&["--at", "03/04/2026 10:00"]).exits(2).says("could be 3 April or 4 March");
    ask(&["--at", "2011-06-17"]).exits(2).says("whole day");
    ask(&["--at", "2011-10-30 02:30"]).exits(2).says("happened twice");
    ask(&["--from", "2011-06-18", "--to", "2011-06-17"]).exits(2).says("before it starts");
    ask(&["--at", "now", "--history"]).exits(2).says("cannot be used with");
    redis.run(&["ip", "198.51.100.256"]).exits(2).says("198.51.100.256");
}
