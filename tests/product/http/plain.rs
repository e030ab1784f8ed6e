//! The verdicts at their plainest, straight from the lines. It shares no code with the product.
//! It knows holes and handovers, and not the doubts that a single odd line raises.

use crate::support::model::{self, Lease, Line, as_json};
use serde_json::{Value, json};

const SILENCE: i64 = 900;
const GRACE: i64 = 60;
const NEAR: i64 = 300;

/// For lines in time order, where each address keeps to one server.
pub struct Plain<'a> {
    lines: &'a [Line],
    leases: Vec<Lease>,
}

impl<'a> Plain<'a> {
    pub fn of(lines: &'a [Line]) -> Self {
        let mut leases = model::leases(lines);
        leases.sort_by_key(|lease| (lease.start, lease.ip.parse::<std::net::IpAddr>().unwrap()));
        Plain { lines, leases }
    }

    pub fn leases(&self, from: i64, to: i64, is_wanted: impl Fn(&Lease) -> bool) -> Vec<&Lease> {
        self.leases.iter().filter(|lease| lease.stop >= from && lease.start <= to && is_wanted(lease)).collect()
    }

    fn circuits(&self, ip: &str, time: i64, within: i64) -> Vec<&str> {
        let mut circuits = Vec::new();
        for lease in self.leases(time - within, time + within, |lease| lease.ip == ip) {
            if !circuits.contains(&&*lease.holder[0]) {
                circuits.push(&*lease.holder[0]);
            }
        }
        circuits
    }

    /// Whether a lease that was cut could have run until near `time`, as its holder may have believed.
    pub fn has_claim_near(&self, ip: &str, time: i64, tolerance: i64) -> bool {
        let (from, to) = (time - NEAR - tolerance, time + NEAR + tolerance);
        let was_cut = |line: &Line| {
            let is_own = |lease: &&Lease| lease.stop >= line.time + line.duration && lease.holder == line.holder;
            !self.leases(line.time, line.time, |lease| lease.ip == ip).iter().any(is_own)
        };
        self.lines
            .iter()
            .any(|line| line.ip == ip && line.time <= to && line.time + line.duration >= from && was_cut(line))
    }

    /// Whether `host` logged without a hole from `from` to `to`.
    fn covers(&self, host: &str, from: i64, to: i64) -> bool {
        let times: Vec<i64> = self.lines.iter().filter(|line| line.host == host).map(|line| line.time).collect();
        let (own_last, last) = (times[times.len() - 1], self.lines[self.lines.len() - 1].time);
        let end = if last - own_last <= SILENCE { last + GRACE } else { own_last + 1 };
        let is_hole = |pair: &[i64]| pair[1] - pair[0] > SILENCE && from < pair[1] && to > pair[0];
        from >= times[0] && to < end && !times.windows(2).any(is_hole)
    }

    /// The answer about one address at one time.
    pub fn answer(&self, ip: &str, time: i64, tolerance: i64) -> Value {
        let lines: Vec<&Line> = self.lines.iter().filter(|line| line.ip == ip).collect();
        let covers = |from| self.covers(&lines[0].host, from, time);
        let mut candidates = self.circuits(ip, time, tolerance);
        let within = if candidates.len() > 1 { tolerance } else { 0 };
        let leases = self.leases(time - within, time + within, |lease| lease.ip == ip);
        let is_confirmed = |lease: &&Lease| {
            lines
                .iter()
                .rfind(|line| line.holder == lease.holder && line.time <= time)
                .is_some_and(|line| covers(line.time))
        };
        let of_pool = self.lines.iter().filter(|line| line.host == lines.first().map_or("", |own| &own.host));
        let longest = of_pool.map(|line| line.duration).max().unwrap_or(0);
        let (verdict, reason) = match leases.len() {
            _ if candidates.len() > 1 => ("ambiguous", Some("handover")),
            1.. if leases.iter().any(is_confirmed) => ("held", None),
            1.. => ("unconfirmed", Some("hole")),
            0 if !self.leases.iter().any(|lease| lease.ip == ip) => ("no-data", Some("never-seen")),
            0 if !covers(time) => ("no-data", Some("hole")),
            0 if !covers(time - longest) => ("no-data", Some("after-hole")),
            0 => ("free", None),
        };
        if leases.is_empty() {
            candidates.clear();
        }
        let near_handover = self.circuits(ip, time, NEAR + tolerance).len() > usize::from(!leases.is_empty());
        json!({
            "verdict": verdict, "reason": reason, "near_handover": near_handover, "candidates": candidates,
            "leases": shown(&leases),
        })
    }
}

pub fn shown(leases: &[&Lease]) -> Value {
    leases.iter().copied().map(as_json).collect()
}
