//! A stand-in for Redis that prints writes, and remembers them for its later reads.

use super::command::{Found, Read, Write};
use super::reader::Database;
use anyhow::Result;
use hashbrown::HashMap;
use redis::Arg;
use std::cell::RefCell;
use std::collections::BTreeMap;
use std::io::{self, Write as _};

pub(super) struct DryRun {
    base: Option<Database>,
    out: RefCell<io::BufWriter<Box<dyn io::Write + Send>>>,
    overlay: RefCell<Overlay>,
}

/// How the keys differ from what Redis has. Plain sets and streams are left out: no writer reads its own back.
#[derive(Default)]
struct Overlay {
    strings: HashMap<String, StringEdit>,
    hashes: HashMap<String, BTreeMap<String, FieldEdit>>,
    /// Each member's score, or `None` for one that was removed.
    sorted_sets: HashMap<String, BTreeMap<Vec<u8>, Option<i64>>>,
}

#[derive(Default)]
struct StringEdit {
    bytes: Vec<u8>,
    /// Whether what Redis has is gone, of whatever type. Otherwise `bytes` come after it.
    replaces: bool,
}

enum FieldEdit {
    /// To `None`, if it was removed.
    Set(Option<Vec<u8>>),
    Add(i64),
}

impl DryRun {
    pub fn new(base: Option<Database>, out: Box<dyn io::Write + Send>) -> Self {
        DryRun { base, out: io::BufWriter::with_capacity(1 << 16, out).into(), overlay: RefCell::default() }
    }

    pub async fn fetch(&self, reads: &[&Read]) -> Result<Vec<Found>> {
        let found = match &self.base {
            Some(base) => base.fetch(&Vec::from_iter(reads.iter().map(|read| self.base_read(read)))).await?,
            None => vec![Found::Missing; reads.len()],
        };
        let overlay = self.overlay.borrow();
        Ok(reads.iter().zip(found).map(|(read, found)| overlay.over(read, found)).collect())
    }

    /// New members can be sorted in among the old ones only by the scores of those.
    fn base_read(&self, read: &Read) -> Read {
        match read {
            Read::SortedSet(key) | Read::Range(key, ..) if self.overlay.borrow().sorted_sets.contains_key(key) => {
                Read::Scores(key.clone())
            }
            _ => read.clone(),
        }
    }

    pub fn apply(&self, writes: Vec<Write>) -> io::Result<()> {
        let (mut out, mut overlay) = (self.out.borrow_mut(), self.overlay.borrow_mut());
        for write in writes {
            print(&mut *out, &write)?;
            overlay.note(write);
        }
        out.flush()
    }
}

impl Overlay {
    fn note(&mut self, write: Write) {
        match write {
            Write::Set(key, bytes) => self.replace(key, bytes),
            Write::Delete(key) => self.replace(key, Vec::new()),
            Write::Append(key, bytes) => self.strings.entry(key).or_default().bytes.extend(bytes),
            Write::HashSet(key, field, value) => {
                self.hashes.entry(key).or_default().insert(field, FieldEdit::Set(Some(value)));
            }
            Write::HashRemove(key, fields) => {
                let removed = fields.into_iter().map(|field| (field, FieldEdit::Set(None)));
                self.hashes.entry(key).or_default().extend(removed);
            }
            Write::HashAdd(key, field, amount) => {
                match self.hashes.entry(key).or_default().entry(field).or_insert(FieldEdit::Add(0)) {
                    FieldEdit::Set(value) => *value = FieldEdit::Add(amount).over(value.take()),
                    FieldEdit::Add(sum) => *sum = sum.saturating_add(amount),
                }
            }
            Write::SortedAdd(key, members) => {
                self.sorted_sets.entry(key).or_default().extend(members.into_iter().map(|name| (name.into(), Some(0))));
            }
            Write::ScoredAdd(key, score, member) => {
                _ = self.sorted_sets.entry(key).or_default().insert(member, Some(score))
            }
            Write::SortedRemove(key, member) => _ = self.sorted_sets.entry(key).or_default().insert(member, None),
            _ => {}
        }
    }

    fn replace(&mut self, key: String, bytes: Vec<u8>) {
        self.hashes.remove(&key);
        self.sorted_sets.remove(&key);
        self.strings.insert(key, StringEdit { bytes, replaces: true });
    }

    /// What `read` would find, where Redis gave `found`.
    fn over(&self, read: &Read, found: Found) -> Found {
        let key = read.key();
        let string = self.strings.get(key);
        let found = if string.is_some_and(|edit| edit.replaces) { Found::Missing } else { found };
        let joined = |found: Found, edit: &StringEdit| [&found.bytes().unwrap_or_default()[..], &edit.bytes].concat();
        match (read, string, self.hashes.get(key), self.sorted_sets.get(key)) {
            _ if found == Found::WrongType => found,
            (Read::Get(_), Some(edit), ..) => Found::Bytes(joined(found, edit)),
            (Read::Start(_, length), Some(edit), ..) => {
                Found::Bytes(joined(found, edit).into_iter().take(*length).collect())
            }
            (Read::Length(_), Some(edit), ..) => {
                Found::Length(edit.bytes.len() + if let Found::Length(length) = found { length } else { 0 })
            }
            (Read::Field(_, field), _, Some(edits), _) if edits.contains_key(field) => {
                let value = if let Found::Bytes(value) = found { Some(value) } else { None };
                edits[field].over(value).map_or(Found::Missing, Found::Bytes)
            }
            (Read::Hash(_), _, Some(edits), _) => {
                let mut fields: BTreeMap<_, _> = pairs(found).collect();
                for (field, edit) in edits {
                    let value = edit.over(fields.remove(field.as_bytes()));
                    fields.extend(value.map(|value| (field.clone().into(), value)));
                }
                Found::List(fields.into_iter().flat_map(<[_; 2]>::from).collect())
            }
            (Read::SortedSet(_), .., Some(edits)) => {
                Found::List(sorted(found, edits).map(|(_, member)| member).collect())
            }
            (&Read::Range(_, [from, to], most), .., Some(edits)) => {
                let is_within = |(score, _): &(f64, _)| (from.min(to) as f64..=from.max(to) as f64).contains(score);
                let mut members = Vec::from_iter(sorted(found, edits).filter(is_within).map(|(_, member)| member));
                if from > to {
                    members.reverse();
                }
                members.truncate(most);
                Found::List(members)
            }
            (Read::Scores(_), .., Some(edits)) => Found::List(
                sorted(found, edits).flat_map(|(score, member)| [member, score.to_string().into()]).collect(),
            ),
            _ => found,
        }
    }
}

impl FieldEdit {
    fn over(&self, value: Option<Vec<u8>>) -> Option<Vec<u8>> {
        match self {
            FieldEdit::Set(value) => value.clone(),
            // Redis leaves what is no number as it is.
            FieldEdit::Add(amount) => {
                let sum = value.as_deref().map_or(Some(0), number::<i64>).and_then(|old| old.checked_add(*amount));
                sum.map(|sum| sum.to_string().into()).or(value)
            }
        }
    }
}

/// The scores and members of a sorted set after `edits`, in Redis's order.
fn sorted(scores: Found, edits: &BTreeMap<Vec<u8>, Option<i64>>) -> impl Iterator<Item = (f64, Vec<u8>)> {
    let kept = pairs(scores).filter(|(member, _)| !edits.contains_key(member));
    let kept = kept.map(|(member, score)| (number(&score).unwrap_or_default(), member));
    let added = edits.iter().filter_map(|(member, score)| Some(((*score)? as f64, member.clone())));
    let mut all: Vec<(f64, Vec<u8>)> = kept.chain(added).collect();
    all.sort_by(|a, b| a.0.total_cmp(&b.0).then_with(|| a.1.cmp(&b.1)));
    all.into_iter()
}

fn pairs(found: Found) -> impl Iterator<Item = (Vec<u8>, Vec<u8>)> {
    let mut items = found.members().unwrap_or_default().into_iter();
    std::iter::from_fn(move || items.next().zip(items.next()))
}

fn number<T: std::str::FromStr>(text: &[u8]) -> Option<T> {
    str::from_utf8(text).ok()?.parse().ok()
}

/// One command a line, quoted as redis-cli reads it.
fn print(out: &mut impl io::Write, write: &Write) -> io::Result<()> {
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
    out.write_all(&line)
}
