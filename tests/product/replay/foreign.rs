//! A database that another indexer filled.

use super::dump;
use crate::support::model::{self, Lease, Line, START};
use crate::support::server::Redis;
use fastrand::Rng;
use std::collections::BTreeMap;

/// Writes the four kinds of keys, and nothing else.
fn fill(redis: &Redis, leases: &[Lease]) {
    let (mut commands, mut strings) = (redis::pipe(), BTreeMap::<String, Vec<String>>::new());
    for (place, Lease { ip, holder, start, stop, .. }) in leases.iter().enumerate() {
        let (circuit, rest) = (&holder[0], format!("{start} {stop} {}", holder[1..].join(" ")));
        if leases.get(place + 1).is_some_and(|next| next.ip == *ip) {
            strings.entry(format!("hip:{ip}")).or_default().push(format!("{circuit} {rest}"));
            strings.entry(format!("hcn:{circuit}")).or_default().push(format!("{ip} {rest}"));
        } else {
            commands.set(format!("ip:{ip}"), format!("{circuit} {rest}")).sadd(format!("cn:{circuit}"), ip);
        }
    }
    strings.iter().for_each(|(key, records)| _ = commands.set(key, records.join("\n")));
    commands.exec(&mut redis.connect()).unwrap();
}

#[test]
fn lines_carry_on_from_its_leases_and_keys_that_are_not_ours_stay() {
    for seed in 0..5 {
        let mut lines = model::random_lines(&mut Rng::with_seed(seed), START, 3_000, 0, 40);
        // Its leases do not say when their last line was, which only a constant lease time can tell.
        lines.iter_mut().filter(|line| line.duration > 0).for_each(|line| line.duration = 160);
        let (theirs, ours): (Vec<_>, Vec<_>) = lines.iter().cloned().partition(|line| line.time < START + 1_500);
        let redis = Redis::start();
        fill(&redis, &model::leases(&theirs));
        redis.command::<()>(&["MSET", "session:1", "x", "ipam:10.0.0.1", "y"]);
        let others = dump(&redis, &["session:*", "ipam:*"]);
        redis.replay(&model::text(&ours));
        assert_eq!(redis.leases(), model::rows(&lines), "seed {seed}");
        assert_eq!(dump(&redis, &["session:*", "ipam:*"]), others);

        let kinds = ["ip:", "cn:", "hip:", "hcn:", "count:", "known:", "leasedex:"];
        let mut keys: Vec<String> = redis.command(&["KEYS", "*"]);
        keys.retain(|key| !kinds.iter().any(|kind| key.starts_with(kind)) && !others.contains_key(key));
        assert_eq!(keys, [""; 0]);
    }
}

#[test]
fn its_leases_answer_questions_as_they_are() {
    let lines = [Line::new(START, "10.0.0.1", 1, 1800), Line::new(START + 600, "10.0.0.1", 2, 1800)];
    let redis = Redis::start();
    fill(&redis, &model::leases(&lines));
    let before = dump(&redis, &["*"]);
    for (line, at) in lines.iter().zip([START + 300, START + 900]) {
        for subject in [["ip", &line.ip], ["circuit", &line.holder[0]], ["mac", &line.holder[3]]] {
            let answer =
                redis.run(&[&subject[..], &["--at", &at.to_string(), "--format", "json"]].concat()).exits(0).json();
            assert_eq!(answer["leases"].as_array().unwrap().len(), 1);
            assert_eq!(answer["leases"][0]["start"], model::utc(line.time));
            assert!(answer["leases"][0]["last_seen"].is_null());
            assert!(subject[0] != "ip" || answer["verdict"] == "held");
        }
    }
    assert_eq!(dump(&redis, &["*"]), before);
}
