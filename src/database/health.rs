//! What Redis says of itself.

use super::reader::Database;
use anyhow::{Result, bail};
use std::collections::BTreeMap;

/// The fields of one server's `INFO`, and `save` from its configuration where that may be read.
#[derive(Clone, Debug)]
pub struct ServerHealth {
    fields: BTreeMap<String, String>,
    pub address: String,
}

/// The server, or each master of a Cluster.
#[derive(Clone, Debug)]
pub struct Health(pub Vec<ServerHealth>);

impl ServerHealth {
    fn new(address: String, info: &str, save: Result<BTreeMap<String, String>>) -> Self {
        let pairs = info.lines().filter_map(|line| line.split_once(':'));
        let mut fields: BTreeMap<_, _> = pairs.map(|(field, value)| (field.to_owned(), value.to_owned())).collect();
        // Hosted servers and ACL users are often denied CONFIG.
        fields.extend(save.unwrap_or_default());
        ServerHealth { fields, address }
    }

    pub fn get(&self, field: &str) -> Option<&str> {
        self.fields.get(field).map(String::as_str)
    }

    /// Says how it could lose leases. Our keys never expire, so only the `allkeys-` policies can drop them.
    pub fn eviction(&self) -> Option<String> {
        let (address, policy) = (&self.address, self.get("maxmemory_policy")?);
        let danger =
            format!("Redis at {address} has maxmemory-policy {policy}, so it could evict leases without a word");
        policy.starts_with("allkeys").then_some(danger)
    }

    /// Whether it is known to keep neither an append-only file nor snapshots.
    pub fn lacks_persistence(&self) -> bool {
        self.get("aof_enabled") == Some("0") && self.get("save") == Some("")
    }
}

impl Health {
    pub fn refuse_eviction(&self) -> Result<()> {
        match self.0.iter().find_map(ServerHealth::eviction) {
            Some(danger) => bail!("{danger}. Set `maxmemory-policy noeviction` there"),
            None => Ok(()),
        }
    }
}

impl Database {
    pub async fn health(&self) -> Result<Health> {
        let (info, save) = (redis::cmd("INFO"), redis::cmd("CONFIG").arg("GET").arg("save").clone());
        let Some(cluster) = self.journals().map(|journals| &journals.shards.cluster) else {
            let text: String = self.query(&info).await?;
            return Ok(Health(vec![ServerHealth::new(self.endpoint().to_string(), &text, self.query(&save).await)]));
        };
        let mut masters = Vec::new();
        for master in cluster.layout().await.masters() {
            let text: String = cluster.query(&master, &info).await?;
            masters.push(ServerHealth::new(master.to_string(), &text, cluster.query(&master, &save).await));
        }
        Ok(Health(masters))
    }
}
