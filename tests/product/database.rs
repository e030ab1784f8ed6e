//! Redis as it is deployed: logins, TLS, Sentinel and Cluster.

mod access;
mod client;
mod cluster;
mod commands;
mod idle;
mod losses;
mod node;
mod scans;
mod sentinel;
mod sessions;
mod shards;
mod shared_circuit;
mod tls;
