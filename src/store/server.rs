//! What Redis says of itself.

use super::connection::Store;
use anyhow::{Result, bail};
use std::collections::BTreeMap;

/// The fields of `INFO`, and `save` from the configuration where that may be read.
#[derive(Clone, Debug, Default)]
pub struct Health {
    fields: BTreeMap<String, String>,
}

impl Health {
    pub fn get(&self, field: &str) -> Option<&str> {
        self.fields.get(field).map(String::as_str)
    }

    /// Our keys never expire, so only the `allkeys-` policies can drop them.
    pub fn refuse_eviction(&self) -> Result<()> {
        match self.get("maxmemory_policy") {
            Some(policy) if policy.starts_with("allkeys") => bail!(
                "Redis has maxmemory-policy {policy}, so it could evict leases without a word. \
                 Set `maxmemory-policy noeviction` there"
            ),
            _ => Ok(()),
        }
    }

    /// Whether it is known to keep neither an append-only file nor snapshots.
    pub fn lacks_persistence(&self) -> bool {
        self.get("aof_enabled") == Some("0") && self.get("save") == Some("")
    }
}

impl Store {
    pub async fn health(&self) -> Result<Health> {
        let info: String = self.query(&redis::cmd("INFO")).await?;
        let pairs = info.lines().filter_map(|line| line.split_once(':'));
        let mut fields: BTreeMap<_, _> = pairs.map(|(field, value)| (field.to_owned(), value.to_owned())).collect();
        // Hosted servers and ACL users are often denied CONFIG.
        let save: Result<BTreeMap<String, String>> = self.query(redis::cmd("CONFIG").arg("GET").arg("save")).await;
        fields.extend(save.unwrap_or_default());
        Ok(Health { fields })
    }
}
