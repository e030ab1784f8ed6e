//! The index of MACs: for each, the set of addresses that it has held.
//!
//! A set is written without being read. An IPv4 address stands in it as a number, which Redis
//! keeps in four bytes, provided that it is signed.

use super::address::Damage;
use super::command::{Read, Write};
use super::connection::Store;
use super::coverage::Covered;
use super::keys;
use super::turn::Turn;
use crate::lease::Mac;
use anyhow::Result;
use std::net::{IpAddr, Ipv4Addr};

fn member(address: IpAddr) -> String {
    match address {
        IpAddr::V4(address) => itoa::Buffer::new().format(address.to_bits().cast_signed()).into(),
        IpAddr::V6(address) => address.to_string(),
    }
}

fn address(member: &str) -> Option<IpAddr> {
    member.parse().map(|bits: i32| Ipv4Addr::from_bits(bits.cast_unsigned()).into()).or_else(|_| member.parse()).ok()
}

pub(super) fn add(mac: Mac, address: IpAddr) -> Write {
    Write::SetAdd(keys::of_mac(mac), member(address))
}

pub(super) fn remove(mac: Mac, address: IpAddr) -> Write {
    Write::SetRemove(keys::of_mac(mac), member(address))
}

pub(super) fn has(mac: Mac, address: IpAddr) -> Read {
    Read::Member(keys::of_mac(mac), member(address))
}

impl Turn<'_> {
    /// Makes sure that a question about `mac` finds `address`.
    pub(super) fn index_mac(&mut self, mac: Mac, address: IpAddr) {
        self.write(add(mac, address));
    }
}

impl Store {
    /// The addresses that a MAC has held, or `None` where only a walk can tell.
    pub async fn addresses_of_mac(&self, mac: Mac) -> Result<Option<Vec<IpAddr>>> {
        let key = keys::of_mac(mac);
        let [covered, members] = self.fetch_array([Covered::read(), Read::Set(key.clone())]).await?;
        let members = members.list().ok_or_else(|| Damage::wrong_type(&key))?;
        let mut addresses: Vec<IpAddr> = members.iter().filter_map(|member| address(member)).collect();
        addresses.sort_unstable();
        Ok(Covered::decode(covered)?.macs_indexed().then_some(addresses))
    }
}
