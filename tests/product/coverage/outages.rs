//! Both sides of doubt on each site: a clean log gives `held`, and an outage gives no wrong answer.

use super::log::{Log, stamp};
use super::seeds;
use super::site::{Kind, Site};
use crate::support::server::Redis;
use fastrand::Rng;

const LOST_LINES: usize = 50;

/// `whole` less some outages, each of one server or of all, and far enough apart that none hides the next.
fn with_outages(whole: &Log, servers: usize, rng: &mut Rng) -> (Log, Vec<String>) {
    let (mut log, mut outages, mut earliest) = (whole.clone(), Vec::new(), whole.lease);
    loop {
        let server = rng.bool().then(|| rng.usize(..servers));
        let is_out = |sender: usize| server.is_none_or(|server| server == sender);
        let lines = whole.grants.iter().filter(|grant| grant.time >= earliest && is_out(grant.server));
        let times = Vec::from_iter(lines.map(|grant| grant.time));
        // From a line and not from a time, or few would begin within a burst.
        let first = rng.usize(..=times.partition_point(|&time| time < earliest + whole.lease / 2));
        let lost = if rng.usize(..5) == 0 { rng.usize(LOST_LINES..4 * LOST_LINES) } else { LOST_LINES };
        let Some(&last) = times.get(first + lost - 1) else {
            match server {
                Some(_) => continue,
                None => return (log, outages),
            }
        };
        let span = times[first]..=last;
        let rest = log.only(|time, sender| !(span.contains(&time) && is_out(sender)));
        // The host may log on while the lease server's lines are lost.
        log = if rng.bool() { rest } else { Log { grants: rest.grants, ..log } };
        outages.push(format!("{} to {} of {server:?}", stamp(times[first]), stamp(last)));
        earliest = last + whole.lease * 5 / 4;
    }
}

/// `least_held` is in percent, with one server and with two.
fn measure(kind: Kind, least_held: [f64; 2]) {
    for (servers, least_held) in [1, 2].into_iter().zip(least_held) {
        let (mut shares, mut outages, mut asked) = (Vec::new(), 0, 0);
        for seed in seeds() {
            let site = Site::new(kind, servers, seed);
            let rng = &mut site.rng();
            let (whole, redis) = (site.log(rng), Redis::start());
            let truth = whole.truth();
            redis.replay(&whole.text());
            let clean = truth.score(&redis, &whole.questions(1500, rng), 0);
            clean.has_none_wrong(site);
            let holes = || redis.run(&["sources", "--format=json"]).json();
            assert!(clean.percent_held() >= least_held, "{site:?}: {clean:?} with {}", holes());
            shares.push(clean.percent_held());

            let ((damaged, spans), redis) = (with_outages(&whole, servers, rng), Redis::start());
            redis.replay(&damaged.text());
            let score = truth.score(&redis, &whole.questions_on_losses(&damaged, 3000, rng), 0);
            score.has_none_wrong((site, &spans));
            (outages, asked) = (outages + spans.len(), asked + score.asked);
        }
        let (mean, least) =
            (shares.iter().sum::<f64>() / shares.len() as f64, shares.into_iter().fold(100.0, f64::min));
        println!("| {kind:?} | {servers} | {mean:.1}% | {least:.1}% | {outages} | 0 of {asked} |");
    }
}

#[test]
fn load_that_swings_tenfold_in_a_day() {
    measure(Kind::Swing, [98.0; 2]);
}

#[test]
fn bursts_after_a_power_cut() {
    measure(Kind::PowerCut, [98.0; 2]);
}

#[test]
fn renewals_with_fuzz_and_duplicates() {
    measure(Kind::Fuzz, [98.0; 2]);
}

#[test]
fn leases_of_a_week() {
    measure(Kind::Week, [98.0; 2]);
}

#[test]
fn a_nas_that_updates_in_sweeps() {
    measure(Kind::Sweeps, [98.0; 2]);
}

#[test]
fn twenty_clients_with_a_heartbeat() {
    measure(Kind::Small, [98.0; 2]);
}

#[test]
fn a_quiet_standby() {
    measure(Kind::Standby, [98.0; 2]);
}

#[test]
fn a_takeover() {
    measure(Kind::Takeover, [98.0; 2]);
}
