//! Whether Redis will keep what it is given.

use super::findings::Findings;
use crate::checks::size;
use crate::store::{ServerHealth, Store};
use anyhow::Result;

const OLDEST_VERSION: [u32; 2] = [6, 2];
const NEARLY_FULL: f64 = 0.8;
const FULL: f64 = 0.95;

pub(super) async fn examine(store: &Store, findings: &mut Findings) -> Result<()> {
    for health in &store.health().await?.0 {
        let name = format!("Redis at {}", health.address);
        version(&name, health, findings);
        persistence(&name, health, findings);
        let policy = health.get("maxmemory_policy").unwrap_or("unknown");
        match health.eviction() {
            Some(danger) => findings.problem("eviction", danger, "Set `maxmemory-policy noeviction` there"),
            None => findings.ok("eviction", format!("{name} has maxmemory-policy {policy}")),
        }
        memory(&name, health, findings);
    }
    if store.loss_warning().await?.is_some() {
        let advice = "Run `leasedex verify --repair`, and replay the logs of the hole that it names";
        findings.problem("keys", "a shard has lost writes, so no answer is sure", advice);
    } else if !store.state().await?.macs_indexed && store.has_addresses().await? {
        let finding = "another indexer's leases are not indexed by MAC, so a question about a MAC reads them all";
        findings.warning("keys", finding, "Run `leasedex verify --repair`");
    }
    Ok(())
}

fn version(name: &str, health: &ServerHealth, findings: &mut Findings) {
    let version = health.get("redis_version").unwrap_or("unknown");
    let numbers: Vec<u32> = version.split('.').map_while(|number| number.parse().ok()).collect();
    match health.get("valkey_version") {
        _ if health.get("role") == Some("slave") => findings.problem(
            "redis",
            format!("{name} is a replica, which can answer but not be written to"),
            "Point the daemon's --redis at the master",
        ),
        Some(valkey) => findings.ok("redis", format!("{name} is Valkey {valkey}")),
        None if numbers[..] >= OLDEST_VERSION[..] => findings.ok("redis", format!("{name} has version {version}")),
        None => findings.problem("redis", format!("{name} has version {version}"), "Upgrade it to 6.2 or later"),
    }
}

fn persistence(name: &str, health: &ServerHealth, findings: &mut Findings) {
    let has_failed =
        ["aof_last_write_status", "rdb_last_bgsave_status"].iter().any(|&status| health.get(status) == Some("err"));
    let advice = "Set `appendonly yes` there";
    if has_failed {
        findings.problem(
            "persistence",
            format!("{name} failed to save to its disk"),
            "Read its log, and check its disk",
        );
    } else if health.lacks_persistence() {
        findings.problem("persistence", format!("{name} saves nothing, so a restart loses every lease"), advice);
    } else if health.get("aof_enabled") == Some("1") {
        findings.ok("persistence", format!("{name} keeps an append-only file"));
    } else {
        let finding =
            format!("{name} keeps no append-only file, so after a crash the logs since its last snapshot are needed");
        findings.warning("persistence", finding, advice);
    }
}

fn memory(name: &str, health: &ServerHealth, findings: &mut Findings) {
    let number = |field| health.get(field).and_then(|value| value.parse::<u64>().ok()).filter(|&value| value > 0);
    let limit = number("maxmemory").map(|limit| (limit, "its maxmemory"));
    let limit = limit.into_iter().chain(number("total_system_memory").map(|limit| (limit, "its machine"))).min();
    let Some((used, (limit, whose))) = number("used_memory").zip(limit) else {
        return findings.warning(
            "memory",
            format!("{name} does not say how much memory it may use"),
            "Set its maxmemory",
        );
    };
    let finding = format!("{name} uses {} of the {} of {whose}", size(used), size(limit));
    let advice = "Give it more, or shorten `retention`. `leasedex estimate` says how much it will need";
    match used as f64 / limit as f64 {
        FULL.. => findings.problem("memory", finding, advice),
        NEARLY_FULL.. => findings.warning("memory", finding, advice),
        _ => findings.ok("memory", finding),
    }
}
