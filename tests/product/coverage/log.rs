//! A simulated log, the truth that it tells when whole, and the product's answers held against that.

use crate::support::binary::Outcome;
use crate::support::model::{START, utc};
use crate::support::server::Redis;
use fastrand::Rng;
use std::collections::{BTreeMap, HashSet};

/// Times count from the start of the log. A duration of 0 is a release.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Grant {
    pub time: i64,
    pub server: usize,
    pub address: usize,
    pub client: usize,
    pub duration: i64,
}

#[derive(Clone)]
pub struct Log {
    /// In order of time.
    pub grants: Vec<Grant>,
    /// Time and server.
    pub heartbeats: Vec<(i64, usize)>,
    pub addresses: usize,
    pub lease: i64,
    pub length: i64,
}

/// An address and a time.
pub type Question = (usize, i64);

pub fn stamp(time: i64) -> String {
    utc(START + time)
}

fn ip(address: usize) -> String {
    format!("10.0.{}.{}", address / 250, address % 250 + 1)
}

impl Log {
    /// With only the lines whose time and server are wanted.
    pub fn only(&self, is_wanted: impl Fn(i64, usize) -> bool) -> Log {
        let mut part = self.clone();
        part.grants.retain(|grant| is_wanted(grant.time, grant.server));
        part.heartbeats.retain(|&(time, server)| is_wanted(time, server));
        part
    }

    pub fn text(&self) -> String {
        self.text_by_clock(|time, _| time)
    }

    /// `clock` gives the stamp for a time and a server.
    pub fn text_by_clock(&self, clock: impl Fn(i64, usize) -> i64) -> String {
        let grants = self.grants.iter().map(|&Grant { time, server, address, client, duration }| {
            let (ip, [.., a, b, c]) = (ip(address), client.to_be_bytes());
            let holder = format!("service-type I access-type D mac 02:00:00:{a:02x}:{b:02x}:{c:02x}");
            (time, server, format!("radiusd[7]: DHCPUSER {ip} on C{client} duration {duration} {holder}"))
        });
        let heartbeats = self.heartbeats.iter().map(|&(time, server)| (time, server, "rsyslogd: -- MARK --".into()));
        let mut lines = Vec::from_iter(grants.chain(heartbeats));
        lines.sort_by_key(|&(time, ..)| time);
        lines
            .iter()
            .map(|(time, server, said)| format!("{} dhcp{server} {said}\n", stamp(clock(*time, *server))))
            .collect()
    }

    /// At random, from the end of the first lease time on.
    pub fn questions(&self, count: usize, rng: &mut Rng) -> Vec<Question> {
        (0..count).map(|_| (rng.usize(..self.addresses), rng.i64(self.lease..self.length))).collect()
    }

    /// Where `seen`, taken at its word, has another holder than this log.
    pub fn questions_on_losses(&self, seen: &Log, most: usize, rng: &mut Rng) -> Vec<Question> {
        let kept: HashSet<&Grant> = seen.grants.iter().collect();
        let (truth, seen) = (self.truth(), seen.truth());
        let mut questions = Vec::new();
        for lost in self.grants.iter().filter(|grant| !kept.contains(grant)) {
            let times = [0, 1, rng.i64(0..self.lease), self.lease].map(|after| lost.time + after);
            questions.extend(times.map(|time| (lost.address, time)));
        }
        questions.retain(|&question| question.1 < self.length && truth.holder(question) != seen.holder(question));
        rng.shuffle(&mut questions);
        questions.truncate(most);
        questions
    }

    pub fn truth(&self) -> Truth {
        let mut by_address = vec![Vec::new(); self.addresses];
        self.grants.iter().for_each(|grant| by_address[grant.address].push(*grant));
        Truth(by_address)
    }
}

/// Each address's lines.
pub struct Truth(Vec<Vec<Grant>>);

impl Truth {
    pub fn holder(&self, (address, time): Question) -> Option<usize> {
        let lines = &self.0[address];
        let last = lines[..lines.partition_point(|line| line.time <= time)].last()?;
        (time <= last.time + last.duration).then_some(last.client)
    }

    /// Asks, and takes a claim as right if it is true at most `slack` seconds from the time.
    pub fn score(&self, redis: &Redis, questions: &[Question], slack: i64) -> Score {
        let rows = questions.iter().map(|&(address, time)| format!("{},{}\n", ip(address), START + time));
        let table = String::from_iter(["ip,time\n".into()].into_iter().chain(rows));
        let answers = Outcome::with_input(&mut redis.leasedex(&["lookup", "-"]), table.as_bytes());
        assert!(answers.code < 2, "{}", answers.stderr);
        let mut answers = csv::Reader::from_reader(answers.stdout.as_bytes());
        let header = answers.headers().unwrap().clone();
        let columns = ["verdict", "circuit", "reason"].map(|name| header.iter().position(|it| it == name).unwrap());
        let answers = Vec::from_iter(answers.records().map(Result::unwrap));
        assert_eq!(answers.len(), questions.len());
        let mut score = Score { asked: questions.len(), ..Score::default() };
        for (&question @ (address, time), answer) in questions.iter().zip(&answers) {
            let [verdict, circuit, reason] = columns.map(|column| &answer[column]);
            let claimed = circuit.strip_prefix('C').map(|client| client.parse().unwrap());
            let is_true = || (time - slack..=time + slack).any(|time| self.holder((address, time)) == claimed);
            if !matches!(verdict, "held" | "free") {
                *score.doubts.entry(format!("{verdict} {reason}")).or_default() += 1;
            } else if !is_true() {
                let truth = self.holder(question);
                score.wrong.push(format!("{} at {}: {verdict} {circuit}, truly {truth:?}", ip(address), stamp(time)));
            }
            score.occupied += usize::from(self.holder(question).is_some());
            score.held += usize::from(self.holder(question).is_some() && verdict == "held");
        }
        score
    }
}

#[derive(Debug, Default)]
pub struct Score {
    pub asked: usize,
    /// The questions about times when somebody held the address, and those of them that got `held`.
    pub occupied: usize,
    pub held: usize,
    pub doubts: BTreeMap<String, usize>,
    pub wrong: Vec<String>,
}

impl Score {
    pub fn percent_held(&self) -> f64 {
        100.0 * self.held as f64 / self.occupied as f64
    }

    #[track_caller]
    pub fn has_none_wrong(&self, what: impl std::fmt::Debug) {
        assert!(self.asked > 0, "{what:?}: nothing was asked");
        let some = &self.wrong[..self.wrong.len().min(6)];
        assert!(some.is_empty(), "{what:?}: {} of {} are wrong: {some:#?}", self.wrong.len(), self.asked);
    }
}
