//! Finding addresses: by circuit, by MAC, or by walking the whole database.

use super::address::{Damage, Depth, Stored};
use super::command::Read;
use super::connection::Store;
use super::connection::cluster::Walk;
use super::coverage::Covered;
use super::{keys, record};
use crate::time::{Span, Time};
use anyhow::Result;
use hashbrown::HashSet;
use std::net::IpAddr;

/// How many keys one step of a walk looks at: about a millisecond of Redis's time.
const SCAN_STEP: usize = 2000;
/// Longer than any record that leasedex writes.
const FIRST_RECORD: usize = 3 * 3 * crate::lease::MAX_VALUE + 64;

/// A walk over the keys of some kinds, a small step at a time. A key that exists throughout is
/// met at least once.
#[derive(Clone, Debug)]
pub struct Scan {
    kinds: Vec<&'static str>,
    pattern: String,
    cursor: Option<u64>,
    walk: Walk,
    /// The addresses given so far, where none may come again.
    given: Option<HashSet<IpAddr>>,
}

impl Scan {
    /// The keys of `kinds`, which must all match `pattern`.
    fn new(kinds: &[&'static str], pattern: &str) -> Scan {
        Scan { kinds: kinds.into(), pattern: pattern.into(), cursor: Some(0), walk: Walk::default(), given: None }
    }

    /// The keys of `kinds`, whose names must all have the first.
    pub(super) fn of(kinds: &[&'static str]) -> Scan {
        Scan::new(kinds, &[if kinds.len() > 1 { "*" } else { "" }, kinds[0], "*"].concat())
    }

    /// Every address that has a latest lease.
    pub fn leased() -> Scan {
        Scan::of(&[keys::LATEST])
    }

    /// Every address that has a latest lease or runs. One with both comes twice.
    pub fn addresses() -> Scan {
        Scan::of(&[keys::LATEST, keys::TIP])
    }

    /// Gives no address twice, and so has to remember them all.
    pub fn each_once(self) -> Scan {
        Scan { given: Some(HashSet::new()), ..self }
    }
}

impl Store {
    /// The next names of a walk, each after its kind, or `None` at its end.
    pub(super) async fn scan_names(&self, scan: &mut Scan) -> Result<Option<Vec<(&'static str, String)>>> {
        let Some(cursor) = scan.cursor else { return Ok(None) };
        let pattern = &scan.pattern;
        let command =
            |cursor: u64| redis::cmd("SCAN").arg(cursor).arg("MATCH").arg(pattern).arg("COUNT").arg(SCAN_STEP).clone();
        let found = if let Some(cluster) = self.cluster() {
            let found = cluster.walk(&mut scan.walk, command).await?;
            scan.cursor = found.as_ref().map(|_| 0);
            found.unwrap_or_default()
        } else {
            let (next, found): (u64, Vec<Vec<u8>>) = self.query(&command(cursor)).await?;
            scan.cursor = (next != 0).then_some(next);
            found
        };
        let name = |key: &Vec<u8>| {
            let key = keys::from_cluster(str::from_utf8(key).ok()?);
            scan.kinds.iter().find_map(|&kind| Some((kind, key.strip_prefix(kind)?.to_owned())))
        };
        Ok(Some(found.iter().filter_map(name).collect()))
    }

    /// The next addresses of a walk, in order and each once, or `None` at its end.
    pub async fn scan(&self, scan: &mut Scan) -> Result<Option<Vec<IpAddr>>> {
        let Some(names) = self.scan_names(scan).await? else { return Ok(None) };
        let mut found = addresses(names.iter().map(|(_, name)| name.as_str()));
        if let Some(given) = &mut scan.given {
            found.retain(|&address| given.insert(address));
        }
        Ok(Some(found))
    }

    pub async fn has_leases(&self) -> Result<bool> {
        let mut scan = Scan::leased();
        while let Some(found) = self.scan(&mut scan).await? {
            if !found.is_empty() {
                return Ok(true);
            }
        }
        Ok(false)
    }

    /// Whether one step of a walk shows that no address has a key, and no circuit a history.
    pub(super) async fn is_blank(&self) -> Result<bool> {
        let mut scan = Scan::new(&[keys::LATEST, keys::HISTORY, keys::TIP, keys::RUNS, keys::CIRCUIT_HISTORY], "*");
        Ok(self.scan_names(&mut scan).await?.is_some_and(|names| names.is_empty()) && scan.cursor.is_none())
    }

    /// Fetches whole addresses at one instant. The coverage is read just before, so it never
    /// vouches for a line that they lack.
    pub async fn load(&self, addresses: &[IpAddr]) -> Result<(Covered, Vec<Result<Stored, Damage>>)> {
        let names: Vec<String> = addresses.iter().map(IpAddr::to_string).collect();
        let reads: Vec<Read> = [Covered::read()].into_iter().chain(Depth::Whole.reads(&names)).collect();
        let mut found = self.fetch(&reads).await?.into_iter();
        let covered = Covered::decode(found.next().unwrap_or_default())?;
        let decode = |(&address, name)| Stored::decode(address, name, Depth::Whole, &mut found).transpose();
        Ok((covered, addresses.iter().zip(names).filter_map(decode).collect()))
    }

    /// The addresses that a circuit, in its stored form, may have held within `span`.
    pub async fn addresses_of_circuit(&self, circuit: &str, span: Span) -> Result<Vec<IpAddr>> {
        let (set, list) = (keys::of(keys::CIRCUIT, circuit), keys::of(keys::CIRCUIT_HISTORY, circuit));
        // A lease mostly moves from the set to the list, but `forget` can move one back.
        let reads = [Read::Set(set.clone()), Read::Start(list.clone(), isize::MAX as usize), Read::Set(set.clone())];
        let [before, history, after] = self.fetch_array(reads).await?;
        let (before, after) = before.list().zip(after.list()).ok_or_else(|| Damage::wrong_type(&set))?;
        let history = history.bytes().ok_or_else(|| Damage::wrong_type(&list))?;
        let records = record::split(&history).ok_or_else(|| Damage::unreadable(&list))?;
        let earlier = records.iter().filter(|record| record.span.overlaps(span)).map(|record| record.name);
        Ok(addresses(before.iter().chain(&after).map(String::as_str).chain(earlier)))
    }

    /// For each address, the stop of its oldest lease and the start of its latest, without reading
    /// its history. `None` where it has no lease, or the keys do not say.
    pub async fn extents(&self, addresses: &[IpAddr]) -> Result<Vec<Option<(Time, Time)>>> {
        let read = |address: &IpAddr| {
            let name = address.to_string();
            [Read::Start(keys::of(keys::HISTORY, &name), FIRST_RECORD), Read::Get(keys::of(keys::LATEST, &name))]
        };
        let mut found = self.fetch(&addresses.iter().flat_map(read).collect::<Vec<_>>()).await?.into_iter();
        let mut first_span = move || {
            let bytes = found.next()?.bytes()?;
            Some(record::parse(str::from_utf8(bytes.split(|&byte| byte == b'\n').next()?).ok()?)?.span)
        };
        let extent = |_| {
            let (oldest, latest) = (first_span(), first_span());
            Some((oldest.or(latest)?.to, latest?.from))
        };
        Ok(addresses.iter().map(extent).collect())
    }
}

fn addresses<'a>(names: impl Iterator<Item = &'a str>) -> Vec<IpAddr> {
    let mut addresses: Vec<IpAddr> = names.filter_map(|name| name.parse().ok()).collect();
    addresses.sort_unstable();
    addresses.dedup();
    addresses
}
