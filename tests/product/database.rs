//! Redis as it is deployed: logins, TLS, Sentinel and Cluster.

pub mod access;
pub mod client;
mod cluster;
mod commands;
mod idle;
mod losses;
pub mod node;
mod scans;
mod sentinel;
mod sessions;
pub mod shards;
mod shared_circuit;
mod tls;
