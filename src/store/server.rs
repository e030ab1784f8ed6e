//! What Redis says of itself.

use super::connection::Store;
use anyhow::{Result, bail};
use std::collections::BTreeMap;

/// The fields of `INFO`, and `save` from the configuration where that may be read. On a Cluster they
/// are the fullest master's.
#[derive(Clone, Debug, Default)]
pub struct Health {
    fields: BTreeMap<String, String>,
    address: String,
    /// The other masters of a Cluster.
    others: Vec<Health>,
}

impl Health {
    fn new(address: String, info: &str, save: Result<BTreeMap<String, String>>) -> Self {
        let pairs = info.lines().filter_map(|line| line.split_once(':'));
        let mut fields: BTreeMap<_, _> = pairs.map(|(field, value)| (field.to_owned(), value.to_owned())).collect();
        // Hosted servers and ACL users are often denied CONFIG.
        fields.extend(save.unwrap_or_default());
        Health { fields, address, others: Vec::new() }
    }

    /// Each master, after its address.
    pub fn servers(&self) -> impl Iterator<Item = (&str, &Health)> {
        [self].into_iter().chain(&self.others).map(|server| (server.address.as_str(), server))
    }

    pub fn get(&self, field: &str) -> Option<&str> {
        self.fields.get(field).map(String::as_str)
    }

    /// Our keys never expire, so only the `allkeys-` policies can drop them.
    pub fn refuse_eviction(&self) -> Result<()> {
        for (address, server) in self.servers() {
            if let Some(policy) = server.get("maxmemory_policy").filter(|policy| policy.starts_with("allkeys")) {
                bail!(
                    "Redis at {address} has maxmemory-policy {policy}, so it could evict leases without a word. \
                     Set `maxmemory-policy noeviction` there"
                );
            }
        }
        Ok(())
    }

    /// Whether it is known to keep neither an append-only file nor snapshots.
    pub fn lacks_persistence(&self) -> bool {
        self.servers().any(|(_, server)| server.get("aof_enabled") == Some("0") && server.get("save") == Some(""))
    }
}

impl Store {
    pub async fn health(&self) -> Result<Health> {
        let (info, save) = (redis::cmd("INFO"), redis::cmd("CONFIG").arg("GET").arg("save").clone());
        let Some(cluster) = self.cluster() else {
            let text: String = self.query(&info).await?;
            return Ok(Health::new(self.endpoint().to_string(), &text, self.query(&save).await));
        };
        let mut others = Vec::new();
        for master in cluster.layout().await.masters() {
            let text: String = cluster.query(&master, &info).await?;
            others.push(Health::new(master.to_string(), &text, cluster.query(&master, &save).await));
        }
        others.sort_by_key(|server| server.get("used_memory").and_then(|bytes| bytes.parse::<u64>().ok()));
        let fullest = others.pop().unwrap_or_default();
        Ok(Health { others, ..fullest })
    }
}
