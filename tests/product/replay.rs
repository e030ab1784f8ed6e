//! `replay`: the promises on random logs.

use crate::support::model::{self, START};
use crate::support::server::Redis;

#[test]
fn a_replay_gives_the_models_leases_and_a_second_changes_nothing() {
    let lines = model::random_lines(&mut fastrand::Rng::with_seed(1), START, 20_000, 0, 500);
    let redis = Redis::start();
    let file = redis.file("radius.log", model::text(&lines));
    redis.run(&["replay", &file]).exits(0).says("20000 read");
    assert_eq!(redis.leases(), model::rows(&lines));
    redis.replay(&model::text(&lines)).says("0 indexed, 20000 already known").says("0 started");
    assert_eq!(redis.leases(), model::rows(&lines));
    let answer = redis.run(&["ip", "10.0.0.1", "--history", "--format", "json"]).exits(0).json();
    let held = model::leases(&lines).into_iter().filter(|lease| lease.ip == "10.0.0.1").count();
    assert_eq!(answer["leases"].as_array().unwrap().len(), held);
}
