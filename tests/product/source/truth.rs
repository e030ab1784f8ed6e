//! Who really had each address and port, and answers checked against that.

use crate::support::model::utc;
use crate::support::server::Redis;
use fastrand::Rng;
use std::collections::{BTreeMap, HashMap};
use std::net::{Ipv4Addr, Ipv6Addr};

pub const PORTS: u16 = 512;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Thing {
    Address(Ipv4Addr),
    /// A /56.
    Prefix(Ipv6Addr),
    /// With the first of its [`PORTS`].
    Block(Ipv4Addr, u16),
}

pub fn mac(home: usize) -> String {
    format!("02:00:0a:00:{:02x}:{:02x}", home / 256, home % 256)
}

#[derive(Clone, Copy, Debug)]
pub struct Stay {
    pub home: usize,
    pub from: i64,
    pub to: i64,
}

pub type Question = (Thing, i64);

#[derive(Default)]
pub struct Truth(pub BTreeMap<Thing, Vec<Stay>>);

pub struct Answer {
    pub thing: Thing,
    /// Whether it is `held` or `free`.
    pub is_sure: bool,
    pub is_wrong: bool,
    pub row: HashMap<String, String>,
    stays: Vec<Stay>,
}

impl Truth {
    pub fn add(&mut self, thing: Thing, stay: Stay) {
        self.0.entry(thing).or_default().push(stay);
    }

    pub fn questions(&self, count: usize, times: std::ops::Range<i64>, rng: &mut Rng) -> Vec<Question> {
        let things = Vec::from_iter(self.0.keys().copied());
        Vec::from_iter((0..count).map(|_| (things[rng.usize(..things.len())], rng.i64(times.clone()))))
    }

    /// Asks through `lookup`, for any address in a prefix and any port in a block.
    pub fn ask(&self, redis: &Redis, questions: &[Question], rng: &mut Rng) -> Vec<Answer> {
        let row = |&(thing, time): &Question| match thing {
            Thing::Address(address) => format!("{address},,{}\n", utc(time)),
            Thing::Prefix(first) => {
                format!("{},,{}\n", Ipv6Addr::from(first.to_bits() + rng.u128(..1 << 72)), utc(time))
            }
            Thing::Block(address, first) => format!("{address},{},{}\n", first + rng.u16(..PORTS), utc(time)),
        };
        let table =
            redis.file("questions.csv", format!("ip,port,time\n{}", String::from_iter(questions.iter().map(row))));
        let answers = redis.run(&["lookup", &table, "--format", "csv"]).exits(0).stdout;
        let rows = Vec::from_iter(csv::Reader::from_reader(answers.as_bytes()).deserialize().map(Result::unwrap));
        assert_eq!(rows.len(), questions.len());
        let judge = |(&(thing, time), row): (&Question, HashMap<String, String>)| {
            let stays = Vec::from_iter(self.0[&thing].iter().copied().filter(|it| (it.from..=it.to).contains(&time)));
            let (is_sure, is_wrong) = match &*row["verdict"] {
                "held" => (true, stays.iter().all(|stay| mac(stay.home) != row["mac"])),
                "free" => (true, !stays.is_empty()),
                "" => panic!("no answer: {row:?}"),
                _ => (false, false),
            };
            Answer { thing, is_sure, is_wrong, row, stays }
        };
        questions.iter().zip(rows).map(judge).collect()
    }
}

#[track_caller]
pub fn none_is_wrong<'a>(answers: impl IntoIterator<Item = &'a Answer>, what: &str) {
    let shown = |Answer { thing, row, stays, .. }: &Answer| {
        let said = ["time", "verdict", "mac", "basis", "line_before", "line_after"].map(|name| &*row[name]).join(" ");
        let truth = Vec::from_iter(stays.iter().map(|it| format!("{} {} {}", mac(it.home), utc(it.from), utc(it.to))));
        format!("{thing:?} {said}, in truth {truth:?}")
    };
    let wrong = Vec::from_iter(answers.into_iter().filter(|answer| answer.is_wrong).map(shown));
    assert!(wrong.is_empty(), "{what}: {} wrong, such as\n{}", wrong.len(), wrong[..wrong.len().min(5)].join("\n"));
}

/// The percentage of `held` and `free`. Prints it, with the reasons of the others.
pub fn percent_sure(answers: &[Answer], what: &str) -> f64 {
    let mut reasons = BTreeMap::new();
    answers.iter().filter(|it| !it.is_sure).for_each(|it| *reasons.entry(&it.row["reason"]).or_insert(0) += 1);
    let sure = answers.iter().filter(|answer| answer.is_sure).count();
    println!("{what}: {sure} of {} are held or free. The others: {reasons:?}", answers.len());
    100.0 * sure as f64 / answers.len() as f64
}
