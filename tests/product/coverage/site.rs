//! Made-up sites: how their clients behave, and which server answers them.

use super::log::{Grant, Log};
use fastrand::Rng;

pub const HOUR: i64 = 3600;
const DAY: i64 = 24 * HOUR;
/// The chance that a client leaves instead of renewing. It is high, so that most outages hide a handover.
const CHURN: f64 = 0.08;
const POWER_CUT: std::ops::Range<i64> = 10 * HOUR..10 * HOUR + 600;
/// A NAS goes through all its sessions in this time, three times in a lease.
const SWEEP: i64 = 40;
const STANDBY: usize = 3;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    /// A tenth of the addresses are in use at midnight, and all at noon.
    Swing,
    /// All clients come back within two minutes of a power cut, and renew in bursts from then on.
    PowerCut,
    /// Renewals come up to a tenth early or late, a tenth of the grants are logged twice, and any server answers.
    Fuzz,
    Week,
    Sweeps,
    Small,
    /// A further server answers one renewal in 500.
    Standby,
    /// Halfway, the first server stops for good, and the second takes its clients.
    Takeover,
}

#[derive(Clone, Copy, Debug)]
pub struct Site {
    pub kind: Kind,
    pub servers: usize,
    pub seed: u64,
    addresses: usize,
    lease: i64,
    length: i64,
    heartbeat: Option<usize>,
}

impl Site {
    pub fn new(kind: Kind, servers: usize, seed: u64) -> Site {
        let (addresses, lease, length, heartbeat) = match kind {
            Kind::Swing => (400, HOUR, DAY + 6 * HOUR, None),
            Kind::PowerCut => (200, HOUR, 3 * DAY, Some(300)),
            Kind::Fuzz => (1000, HOUR, 10 * HOUR, None),
            Kind::Week => (500, 7 * DAY, 49 * DAY, Some(800)),
            Kind::Sweeps => (120, HOUR / 2, 2 * DAY, None),
            Kind::Small => (20, HOUR, 3 * DAY, Some(60)),
            Kind::Standby | Kind::Takeover => (200, HOUR, DAY, None),
        };
        // The busier a site, the shorter the outage that loses as many lines.
        let scale = if kind == Kind::Small { 1 } else { [1, 2, 5][seed as usize % 3] };
        Site { kind, servers, seed, addresses: addresses * scale, lease, length, heartbeat }
    }

    pub fn rng(&self) -> Rng {
        Rng::with_seed(self.seed * 100 + self.kind as u64 * 10 + self.servers as u64)
    }

    pub fn log(&self, rng: &mut Rng) -> Log {
        let mut grants = Vec::new();
        (0..self.addresses).for_each(|address| self.live_through(address, rng, &mut grants));
        grants.retain(|grant| (0..self.length).contains(&grant.time));
        grants.sort_by_key(|grant| grant.time);
        let times = self.heartbeat.into_iter().flat_map(|every| (0..self.length).step_by(every));
        let heartbeats = times.flat_map(|time| (0..self.servers).map(move |server| (time, server))).collect();
        Log { grants, heartbeats, addresses: self.addresses, lease: self.lease, length: self.length }
    }

    /// Adds the lines of one address, as it goes from client to client. They begin before the log does.
    fn live_through(&self, address: usize, rng: &mut Rng, grants: &mut Vec<Grant>) {
        let (mut time, mut client) = (-self.lease - rng.i64(0..self.lease), address * 1000);
        while time < self.length {
            if !self.is_in_use(address, time) {
                time += rng.i64(1..self.lease);
                continue;
            }
            let home = rng.usize(..self.servers);
            let mut log = |time, duration, is_renewal, rng: &mut Rng| {
                let server = self.answering(home, time, is_renewal, rng);
                grants.push(Grant { time, server, address, client, duration });
            };
            time = self.with_power(time, rng);
            let mut is_renewal = false;
            let next = loop {
                log(time, self.lease, is_renewal, rng);
                if self.kind == Kind::Fuzz && rng.f64() < 0.1 {
                    time += rng.i64(0..=2);
                    log(time, self.lease, is_renewal, rng);
                }
                let next = self.renewal(address, time, rng);
                if next >= self.length || rng.f64() < CHURN || !self.is_in_use(address, next) {
                    break next;
                }
                (time, is_renewal) = (next, true);
            };
            let release = rng.i64(time + 1..=next);
            if next < self.length && (self.kind == Kind::Sweeps || rng.bool()) && self.has_power(release) {
                log(release, 0, false, rng);
                time = release;
            } else {
                time += self.lease;
            }
            (time, client) = (time + rng.i64(15..self.lease / 4), client + 1);
        }
    }

    fn is_in_use(&self, address: usize, time: i64) -> bool {
        let load = 0.55 - 0.45 * (time as f64 / DAY as f64 * std::f64::consts::TAU).cos();
        self.kind != Kind::Swing || ((address % 50) as f64) < load * 50.0
    }

    fn has_power(&self, time: i64) -> bool {
        self.kind != Kind::PowerCut || !POWER_CUT.contains(&time)
    }

    fn with_power(&self, time: i64, rng: &mut Rng) -> i64 {
        if self.has_power(time) { time } else { POWER_CUT.end + rng.i64(0..120) }
    }

    fn renewal(&self, address: usize, last: i64, rng: &mut Rng) -> i64 {
        let (half, third) = (self.lease / 2, self.lease / 3);
        match self.kind {
            Kind::Fuzz => last + half + rng.i64(-half / 10..=half / 10),
            Kind::Sweeps => last + third - (last - SWEEP * address as i64 / self.addresses as i64).rem_euclid(third),
            Kind::PowerCut if last < POWER_CUT.start && last + half + 1 >= POWER_CUT.start => {
                self.with_power(POWER_CUT.start, rng)
            }
            _ => last + half + rng.i64(-1..=1),
        }
    }

    fn answering(&self, home: usize, time: i64, is_renewal: bool, rng: &mut Rng) -> usize {
        match self.kind {
            Kind::Fuzz => rng.usize(..self.servers),
            Kind::Standby if is_renewal && rng.usize(..500) == 0 => STANDBY,
            Kind::Takeover if time >= self.length / 2 => 1,
            _ => home,
        }
    }
}
