//! Logs and answers in a few words each.

use crate::support::model::{START, utc};
use crate::support::server::Redis;
use serde_json::Value;

/// Each of `lines` has its second, and what follows its stamp.
pub fn log(lines: &[(i64, &str)]) -> String {
    lines.iter().map(|(second, rest)| format!("{} {rest}\n", utc(START + second))).collect()
}

pub fn hook(host: &str, ip: &str, circuit: &str, duration: u32, rest: &str) -> String {
    format!("{host} dhcpd[9]: DHCPUSER {ip} on {circuit} duration {duration} service-type s access-type a mac {rest}")
}

/// `question` is a command's words.
pub fn ask(redis: &Redis, question: &str, more: &[&str]) -> Value {
    redis.run(&[&Vec::from_iter(question.split(' '))[..], more, &["--format", "json"]].concat()).json()
}

/// The verdict on what follows `ip`, with its reason and its candidates.
pub fn verdict(redis: &Redis, target: &str, second: i64) -> String {
    let answer = ask(redis, &format!("ip {target}"), &["--at", &utc(START + second)]);
    let words = [&answer["verdict"], &answer["reason"]].into_iter().chain(answer["candidates"].as_array().unwrap());
    Vec::from_iter(words.filter_map(Value::as_str)).join(" ")
}

/// Each lease or block that `question` ever had: these `fields`, its first second, and its last unless it is open.
pub fn history(redis: &Redis, question: &str, list: &str, fields: &[&str]) -> Vec<String> {
    let second = |time: &Value| time.as_str().unwrap().parse::<jiff::Timestamp>().unwrap().as_second() - START;
    let row = |it: &Value| {
        let fields = fields.iter().map(|&name| &it[name]).filter(|value| !value.is_null());
        let fields = Vec::from_iter(fields.map(|value| value.as_str().map_or(value.to_string(), String::from)));
        let stop = if it["open"] == true { String::new() } else { second(&it["stop"]).to_string() };
        format!("{} {}..{stop}", fields.join(" "), second(&it["start"]))
    };
    ask(redis, question, &["--history"])[list].as_array().into_iter().flatten().map(row).collect()
}

pub fn leases(redis: &Redis, question: &str) -> Vec<String> {
    history(redis, question, "leases", &["ip", "circuit", "mac", "user", "node"])
}
