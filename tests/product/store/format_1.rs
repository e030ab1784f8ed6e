//! The database in `fixtures/format-1`, which the release before wrote.

use crate::support::model::Line;
use flate2::read::GzDecoder;
use redis::{ConnectionLike, Value};
use std::collections::BTreeMap;
use std::path::Path;

pub const FOLDER: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/fixtures/format-1");
pub const LOGS: [&str; 5] = ["gone.log", "history.log", "late.log", "live.log", "last.log"];

pub fn file(name: &str) -> String {
    std::io::read_to_string(GzDecoder::new(std::fs::File::open(format!("{FOLDER}/{name}.gz")).unwrap())).unwrap()
}

/// What that release printed for a command.
pub fn said(command: &str) -> String {
    serde_json::from_str::<BTreeMap<String, String>>(&file("said.json")).unwrap().remove(command).unwrap()
}

/// As if its daemon had followed `live.log` in `folder`, on this machine.
pub fn load(redis: &mut dyn ConnectionLike, folder: &Path, is_cluster: bool) {
    let keys = file("keys.json").replace("<folder>", folder.to_str().unwrap());
    let keys = keys.replace("<machine>", gethostname::gethostname().to_str().unwrap());
    for mut words in serde_json::from_str::<Vec<Vec<String>>>(&keys).unwrap() {
        for kind in ["leasedex:v1:tip:", "leasedex:v1:runs:"] {
            if let Some(address) = words[1].strip_prefix(kind).filter(|_| is_cluster) {
                words[1] = format!("{kind}{{ip:{address}}}");
            }
        }
        let bytes = Vec::from_iter(words.iter().map(|word| Vec::from_iter(word.chars().map(|letter| letter as u8))));
        redis::Cmd::new().arg(bytes).exec(redis).unwrap();
    }
}

/// Adds an address. Each run has the line that it starts at, and its own lines.
pub fn write_address(redis: &mut dyn ConnectionLike, history: &str, latest: &str, runs: &[(&Line, &[Line])]) {
    let checksum = |text: &str| crc32fast::hash(text.as_bytes()).to_le_bytes();
    let mut tip = postcard::to_allocvec(&(checksum(latest), None::<i64>)).unwrap();
    for (Line { time: start, .. }, lines) in runs {
        let (first, Line { time: last, host, holder: [names @ .., mac], duration, .. }) =
            (&lines[0], &lines[lines.len() - 1]);
        let times = [first.time - start, last - start, *duration, *duration].map(|seconds| seconds as u64);
        tip.extend(postcard::to_allocvec(&(names, (1u8, mac), start, times, checksum(host), 0u8)).unwrap());
    }
    for (kind, value) in [("hip", history.as_bytes()), ("ip", latest.as_bytes()), ("leasedex:v1:tip", &tip)] {
        redis::cmd("SET").arg(format!("{kind}:{}", runs[0].0.ip)).arg(value).exec(redis).unwrap();
    }
}

/// The value of each key that matches `pattern`, other than those which only keep writers apart.
pub fn dump(redis: &mut dyn ConnectionLike, pattern: &str) -> BTreeMap<String, String> {
    let mut keys: Vec<String> = redis::cmd("KEYS").arg(pattern).query(redis).unwrap();
    keys.retain(|key| !key.ends_with(":token") && !key.ends_with(":commits"));
    let value = |key: String| {
        let mut ask = |name: &str, rest: &[&str]| redis::cmd(name).arg(&key).arg(rest).query::<Value>(redis).unwrap();
        let sorted = |items: Value, size: usize| {
            let mut items = Vec::from_iter(items.into_sequence().unwrap().chunks(size).map(|it| format!("{it:?}")));
            items.sort();
            items.concat()
        };
        let value = match redis::from_redis_value::<String>(ask("TYPE", &[])).unwrap().as_str() {
            "hash" => sorted(ask("HGETALL", &[]), 2),
            "set" => sorted(ask("SMEMBERS", &[]), 1),
            "zset" => format!("{:?}", ask("ZRANGE", &["0", "-1"])),
            "stream" => format!("{:?}", ask("XRANGE", &["-", "+"])),
            _ => format!("{:?}", ask("GET", &[])),
        };
        (key, value)
    };
    keys.into_iter().map(value).collect()
}
