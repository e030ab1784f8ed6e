//! The record of each source, and its holes.

use super::reader::Store;
use super::turn::Turn;
use super::{keys, packed};
use crate::coverage::{Coverage, Hole, Source};
use crate::database::{Damage, Found, Read, Write};
use crate::lease::SourceId;
use crate::time::Span;
use anyhow::Result;

/// As the most members of a range.
pub(super) const ALL: usize = isize::MAX as usize;

pub(super) fn read(id: &SourceId) -> Read {
    Read::Field(keys::SOURCES.into(), id.to_string())
}

pub(super) fn decode(found: Found) -> Result<Option<Source>, Damage> {
    match found.bytes().ok_or_else(|| Damage::wrong_type(keys::SOURCES))?[..] {
        [] => Ok(None),
        ref bytes => postcard::from_bytes(bytes).map(Some).map_err(|_| Damage::unreadable(keys::SOURCES)),
    }
}

fn holes_key(id: SourceId) -> String {
    keys::of(keys::HOLES, &id.to_string())
}

/// The holes that end within `span`, and the next. Nothing, where the source is known to have none there.
pub(super) fn read_holes(id: SourceId, source: &Source, span: Span) -> Vec<Read> {
    let reads = || {
        let (within, beyond) = ([span.from, span.to], [span.to + 1, Span::ALL.to + 1]);
        vec![Read::Range(holes_key(id), within, ALL), Read::Range(holes_key(id), beyond, 1)]
    };
    if source.holes.is_some_and(|holes| holes.overlaps(span)) { reads() } else { Vec::new() }
}

pub(super) fn decode_holes(id: SourceId, found: impl IntoIterator<Item = Found>) -> Result<Vec<Hole>, Damage> {
    let mut holes = Vec::new();
    for found in found {
        for member in found.members().ok_or_else(|| Damage::wrong_type(&holes_key(id)))? {
            holes.push(postcard::from_bytes(&member).map_err(|_| Damage::unreadable(&holes_key(id)))?);
        }
    }
    Ok(holes)
}

impl Turn<'_> {
    pub(super) fn save_source(&mut self, id: SourceId, source: &Source) {
        self.write(Write::HashSet(keys::SOURCES.into(), id.to_string(), packed::bytes(source)));
    }

    /// Says whether there is such a source.
    pub async fn change_source(&mut self, id: SourceId, change: impl FnOnce(&mut Source)) -> Result<bool> {
        let [found] = self.fetch_array([read(&id)]).await?;
        let Some(mut source) = decode(found)? else { return Ok(false) };
        change(&mut source);
        self.save_source(id, &source);
        Ok(true)
    }

    /// Makes `holes` those that the source has in `region`, given the `old` ones that [`read_holes`] found.
    pub(super) fn replace_holes(
        &mut self,
        id: SourceId,
        source: &mut Source,
        old: &[Hole],
        region: Span,
        holes: &[Hole],
    ) {
        let inside = Coverage::from_iter([region]);
        let rests = |hole: &Hole| {
            let cause = hole.cause;
            inside.holes(hole.span).into_iter().map(move |span| Hole { span, cause })
        };
        let mut new: Vec<Hole> = old.iter().flat_map(rests).chain(holes.iter().copied()).collect();
        new.sort_by_key(|hole| hole.span);
        let has = |holes: &[Hole], hole: &Hole| {
            holes.binary_search_by_key(&hole.span, |other| other.span).is_ok_and(|at| holes[at] == *hole)
        };
        for hole in old.iter().filter(|hole| !has(&new, hole)) {
            self.write(Write::SortedRemove(holes_key(id), packed::bytes(hole)));
            source.revision += 1;
        }
        for hole in new.iter().filter(|hole| !has(old, hole)) {
            self.write(Write::ScoredAdd(holes_key(id), hole.span.to, packed::bytes(hole)));
            source.holes = Some(source.holes.map_or(hole.span, |all| all.joined(hole.span)));
            source.revision += 1;
        }
    }
}

impl Store {
    /// Every source, in order of name.
    pub async fn sources(&self) -> Result<Vec<Source>> {
        let [found] = self.fetch_array([Read::Hash(keys::SOURCES.into())]).await?;
        let values = found.members().ok_or_else(|| Damage::wrong_type(keys::SOURCES))?.into_iter().skip(1).step_by(2);
        let sources: Result<Vec<_>, _> = values.filter_map(|bytes| decode(Found::Bytes(bytes)).transpose()).collect();
        let mut sources: Vec<Source> = sources?;
        sources.sort_by(|a, b| a.name.cmp(&b.name));
        Ok(sources)
    }

    /// For each source, the newest of its stored holes, up to `most`, oldest first.
    pub async fn newest_holes(&self, sources: &[Source], most: usize) -> Result<Vec<Vec<Hole>>> {
        let ids = Vec::from_iter(sources.iter().map(|source| SourceId::of(&source.name)));
        let reads = ids.iter().map(|&id| Read::Range(holes_key(id), [Span::ALL.to, Span::ALL.from], most.min(ALL)));
        let found = ids.iter().zip(self.fetch(&Vec::from_iter(reads)).await?);
        found.map(|(&id, found)| Ok(decode_holes(id, [found])?.into_iter().rev().collect())).collect()
    }
}
