//! Losses while the host logs on, or of a server that is seldom heard.

use super::log::{Grant, Log, stamp};
use super::seeds;
use super::site::{HOUR, Kind, Site};
use crate::support::server::Redis;

/// No answer is wrong while the lines that are lost are missing, and the doubt is gone once they have come.
fn withstands(kind: Kind, servers: usize, length: i64, is_lost: impl Fn(&Grant) -> bool) {
    for seed in seeds() {
        let site = Site::new(kind, servers, seed);
        let (rng, redis) = (&mut site.rng(), Redis::start());
        let whole = Log { length, ..site.log(rng).only(|time, _| time < length) };
        let (lost, kept) = whole.grants.iter().partition(|grant| is_lost(grant));
        let (lost, kept) = (Log { grants: lost, ..whole.clone() }, Log { grants: kept, ..whole.clone() });
        redis.replay(&kept.text());
        whole.truth().score(&redis, &whole.questions_on_losses(&kept, 1500, rng), 0).has_none_wrong(site);
        redis.replay(&lost.text());
        let filled = whole.truth().score(&redis, &whole.questions(500, rng), 0);
        filled.has_none_wrong(site);
        assert!(filled.percent_held() >= 98.0, "{site:?}: {filled:?}");
    }
}

#[test]
fn the_file_of_one_pool_is_missing() {
    for hours in [0..3, 2..4, 3..6] {
        let is_lost = |grant: &Grant| grant.address < 250 && hours.contains(&((grant.time - 400) / HOUR));
        withstands(Kind::Fuzz, 1, 6 * HOUR, is_lost);
    }
}

#[test]
fn the_file_of_every_other_client_is_missing() {
    withstands(Kind::Standby, 1, 12 * HOUR, |grant| {
        grant.address % 2 == 0 && (4 * HOUR..8 * HOUR).contains(&grant.time)
    });
}

#[test]
fn the_file_of_one_pool_does_not_make_up_for_all_that_was_forgotten() {
    let site = Site::new(Kind::Fuzz, 1, 0);
    let (rng, redis) = (&mut site.rng(), Redis::start());
    let whole = Log { length: 5 * HOUR, ..site.log(rng).only(|time, _| time < 5 * HOUR) };
    redis.replay(&whole.text());
    redis.run(&["forget", "--yes", "--from", &stamp(2 * HOUR + 100), "--to", &stamp(4 * HOUR + 100)]).exits(0);
    let mut kept = whole.clone();
    kept.grants.retain(|grant| grant.address >= 250);
    redis.replay(&kept.text());
    whole.truth().score(&redis, &whole.questions_on_losses(&kept, 1500, rng), 0).has_none_wrong(site);
}

#[test]
fn most_lines_are_dropped() {
    let is_dropped = |grant: &Grant| fastrand::Rng::with_seed(grant.time as u64 + grant.client as u64).f64() < 0.7;
    for kind in [Kind::Standby, Kind::Fuzz, Kind::Sweeps] {
        withstands(kind, 1, 7 * HOUR, |grant| (2 * HOUR..4 * HOUR).contains(&grant.time) && is_dropped(grant));
    }
}

#[test]
fn a_server_that_has_long_been_unheard_is_no_standby() {
    let is_heard = |time| time < 4 * HOUR || (60 * HOUR..60 * HOUR + 2400).contains(&time);
    withstands(Kind::PowerCut, 2, 72 * HOUR, |grant| grant.server == 0 && !is_heard(grant.time));
}
