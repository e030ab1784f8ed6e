//! Walking the whole database for the keys of some kinds.

use super::keys::{self, Owner};
use super::reader::Store;
use crate::database::KeyScan;
use crate::lease::Resource;
use anyhow::Result;
use hashbrown::HashSet;
use std::collections::BTreeSet;
use std::net::IpAddr;

/// A walk over the keys of some kinds, a small step at a time. A key that exists throughout is
/// met at least once.
#[derive(Clone, Debug)]
pub struct Scan {
    prefixes: Vec<&'static str>,
    keys: KeyScan,
    /// The resources given so far, where none may come again.
    given: Option<HashSet<Resource>>,
}

impl Scan {
    pub(super) fn of(prefixes: &[&'static str]) -> Scan {
        Scan { prefixes: prefixes.into(), keys: KeyScan::new(pattern(prefixes)), given: None }
    }

    /// Every resource that has any key. It may come once for each.
    pub fn addresses() -> Scan {
        Scan::of(&keys::prefixes(Owner::Address))
    }

    /// Gives no resource twice, and so has to remember them all.
    pub fn each_once(self) -> Scan {
        Scan { given: Some(HashSet::new()), ..self }
    }
}

/// A pattern for all keys with these prefixes, and few others. Redis has no "or" for words, so it says
/// which letters may stand first, which second, and so on: `[ch][nc][:n]*` for `cn:` and `hcn:`.
fn pattern(prefixes: &[&str]) -> String {
    let letters = |index| prefixes.iter().map(|prefix| prefix.chars().nth(index)).collect::<Option<BTreeSet<char>>>();
    let shortest = prefixes.iter().map(|prefix| prefix.len()).min().unwrap_or(0);
    let class = |letters: BTreeSet<char>| match String::from_iter(letters) {
        one if one.len() == 1 => one,
        several => format!("[{}]", several.replace('-', "\\-")),
    };
    (0..shortest).filter_map(letters).map(class).chain(["*".into()]).collect()
}

impl Store {
    /// The next names of a walk, each after its prefix, or `None` at its end.
    pub(super) async fn scan_names(&self, scan: &mut Scan) -> Result<Option<Vec<(&'static str, String)>>> {
        let Some(keys) = self.scan_keys(&mut scan.keys).await? else { return Ok(None) };
        let name = |key: &String| {
            scan.prefixes.iter().find_map(|&prefix| Some((prefix, key.strip_prefix(prefix)?.to_owned())))
        };
        Ok(Some(keys.iter().filter_map(name).collect()))
    }

    /// The next resources of a walk, in order and each once, or `None` at its end.
    pub async fn scan(&self, scan: &mut Scan) -> Result<Option<Vec<Resource>>> {
        let Some(names) = self.scan_names(scan).await? else { return Ok(None) };
        let mut found: Vec<Resource> = in_order(names.iter().filter_map(|(_, name)| name.parse().ok()).collect());
        if let Some(given) = &mut scan.given {
            found.retain(|&resource| given.insert(resource));
        }
        Ok(Some(found))
    }

    pub async fn has_addresses(&self) -> Result<bool> {
        let mut scan = Scan::addresses();
        while let Some(found) = self.scan(&mut scan).await? {
            if !found.is_empty() {
                return Ok(true);
            }
        }
        Ok(false)
    }

    /// For each prefix, what follows it in the names of all its keys, in order.
    pub(super) async fn names_of<const N: usize>(&self, prefixes: [&'static str; N]) -> Result<[Vec<String>; N]> {
        let (mut scan, mut names) = (Scan::of(&prefixes), prefixes.map(|_| Vec::new()));
        while let Some(found) = self.scan_names(&mut scan).await? {
            for (prefix, name) in found {
                names[prefixes.iter().position(|&other| other == prefix).unwrap_or_default()].push(name);
            }
        }
        Ok(names.map(in_order))
    }

    /// Every address that has a lease, in order. Another indexer may have left one with only a history.
    pub async fn leased_addresses(&self) -> Result<Vec<IpAddr>> {
        Ok(addresses(self.names_of([keys::LATEST, keys::HISTORY]).await?.iter().flatten().map(String::as_str)))
    }

    /// Every address, prefix and block that has any key, in order.
    pub async fn resources(&self) -> Result<Vec<Resource>> {
        let (mut scan, mut all) = (Scan::addresses(), Vec::new());
        while let Some(found) = self.scan(&mut scan).await? {
            all.extend(found.into_iter().filter(|resource| resource.net().is_some()));
        }
        Ok(in_order(all))
    }
}

/// The names that are addresses, in order and each once.
pub(super) fn addresses<'a>(names: impl Iterator<Item = &'a str>) -> Vec<IpAddr> {
    in_order(names.filter_map(|name| name.parse().ok()).collect())
}

pub(super) fn in_order<T: Ord>(mut items: Vec<T>) -> Vec<T> {
    items.sort_unstable();
    items.dedup();
    items
}
