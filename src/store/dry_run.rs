//! A stand-in for Redis that prints writes, and remembers them for its later reads.

use super::command::{Found, Read, Write};
use super::connection::Store;
use anyhow::Result;
use hashbrown::HashMap;
use redis::Arg;
use std::collections::BTreeMap;
use std::io::{self, Write as _};

#[derive(Default)]
struct Written {
    bytes: Vec<u8>,
    /// Otherwise `bytes` come after what Redis has.
    replaces: bool,
}

pub(super) struct DryRun {
    pub base: Option<Store>,
    out: io::BufWriter<Box<dyn io::Write + Send>>,
    strings: HashMap<String, Written>,
    /// `None` is a removed field.
    hashes: HashMap<String, BTreeMap<String, Option<Vec<u8>>>>,
}

impl DryRun {
    pub fn new(base: Option<Store>, out: Box<dyn io::Write + Send>) -> Self {
        DryRun {
            base,
            out: io::BufWriter::with_capacity(1 << 16, out),
            strings: HashMap::new(),
            hashes: HashMap::new(),
        }
    }

    pub async fn fetch(&self, reads: &[Read]) -> Result<Vec<Found>> {
        let found = match &self.base {
            Some(store) => store.fetch(reads).await?,
            None => vec![Found::Missing; reads.len()],
        };
        Ok(reads.iter().zip(found).map(|(read, found)| self.overlay(read, found)).collect())
    }

    fn overlay(&self, read: &Read, found: Found) -> Found {
        match (read, self.strings.get(read.key()), self.hashes.get(read.key())) {
            _ if found == Found::WrongType => found,
            (Read::Get(_), Some(written), _) => {
                let base = found.bytes().filter(|_| !written.replaces).unwrap_or_default();
                Found::Bytes([&base[..], &written.bytes].concat())
            }
            (Read::Length(_), Some(written), _) => match found {
                Found::Length(base) if !written.replaces => Found::Length(base + written.bytes.len()),
                _ => Found::Length(written.bytes.len()),
            },
            (Read::Field(_, field), _, Some(fields)) => {
                fields.get(field).map_or(found, |value| value.clone().map_or(Found::Missing, Found::Bytes))
            }
            (Read::Hash(_), _, Some(fields)) => {
                let base =
                    found.pairs().unwrap_or_default().into_iter().map(|(field, value)| (field, Some(value.into())));
                let merged: BTreeMap<_, _> = base.chain(fields.clone()).collect();
                Found::List(
                    merged.into_iter().filter_map(|(field, value)| Some([field.into(), value?])).flatten().collect(),
                )
            }
            _ => found,
        }
    }

    pub fn apply(&mut self, writes: Vec<Write>) -> io::Result<()> {
        for write in writes {
            self.print(&write)?;
            match write {
                Write::Set(key, bytes) => _ = self.strings.insert(key, Written { bytes, replaces: true }),
                Write::Delete(key) => _ = self.strings.insert(key, Written { bytes: Vec::new(), replaces: true }),
                Write::Append(key, bytes) => self.strings.entry(key).or_default().bytes.extend(bytes),
                Write::HashSet(key, field, value) => _ = self.hashes.entry(key).or_default().insert(field, Some(value)),
                Write::HashRemove(key, fields) => {
                    self.hashes.entry(key).or_default().extend(fields.into_iter().map(|field| (field, None)));
                }
                _ => {}
            }
        }
        self.out.flush()
    }

    /// One command a line, quoted as redis-cli reads it.
    fn print(&mut self, write: &Write) -> io::Result<()> {
        let mut line = Vec::with_capacity(160);
        for argument in write.command().args_iter() {
            let Arg::Simple(bytes) = argument else { continue };
            if !bytes.is_empty() && bytes.iter().all(|byte| byte.is_ascii_graphic() && !b"\"'\\".contains(byte)) {
                line.extend(bytes);
            } else {
                line.push(b'"');
                line.extend(bytes.escape_ascii());
                line.push(b'"');
            }
            line.push(b' ');
        }
        line.pop();
        line.push(b'\n');
        self.out.write_all(&line)
    }
}
