//! Each source's timeline, in chunks by time. A change to it also brings the source's record and holes up to date.

use super::sources::{self, ALL};
use super::turn::Turn;
use super::writer::Writer;
use super::{keys, packed};
use crate::coverage::{Mark, Source, Tick, Timeline};
use crate::database::{Damage, Found, Read, Write};
use crate::lease::SourceId;
use crate::time::{Span, Time};
use anyhow::Result;

const TICKS_PER_CHUNK: usize = 2048;
/// Each live line rewrites the last chunk, so that is kept from this long to twice as long.
const TICKS_IN_LAST: usize = 224;
/// So many chunks go in one turn of a change to a long span.
const CHUNKS_PER_TURN: usize = 128;

/// What few ticks have: whether it is alive, missed, left, joined, and its mark.
type Rare = (bool, u16, u16, u16, Option<Mark>);

/// A tick's step and up to so many of its lines share one number, which is mostly one byte.
const FEW: u32 = 7;

/// The first tick's time, each one's number, the further lines of those that have [`FEW`], and what is rare by its index.
type Columns = (Time, Vec<u64>, Vec<u32>, Vec<(usize, Rare)>);

/// A change to some seconds of a source's timeline.
pub struct Update<'a> {
    pub id: SourceId,
    /// Without it, only a source that is already known is changed.
    pub name: Option<&'a str>,
    pub span: Span,
}

fn key(id: SourceId) -> String {
    keys::of(keys::TIMELINE, &id.to_string())
}

/// Columns compress better than rows.
pub(super) fn pack(ticks: &[Tick]) -> Vec<u8> {
    let steps = [0].into_iter().chain(ticks.windows(2).map(|pair| (pair[1].time - pair[0].time) as u64));
    let numbers = Vec::from_iter(steps.zip(ticks).map(|(step, tick)| step << 3 | u64::from(tick.lines.min(FEW))));
    let rare = ticks.iter().enumerate().filter(|(_, tick)| **tick != Tick::with_lines(tick.time, tick.lines));
    let rare: Vec<(usize, Rare)> =
        rare.map(|(at, it)| (at, (it.is_alive, it.missed, it.left, it.joined, it.mark))).collect();
    packed::bytes(&(
        ticks[0].time,
        numbers,
        Vec::from_iter(ticks.iter().filter_map(|tick| tick.lines.checked_sub(FEW))),
        rare,
    ))
}

fn unpack(member: &[u8]) -> Option<Vec<Tick>> {
    let (mut time, numbers, further, rare): Columns = postcard::from_bytes(&packed::decompress(member)?).ok()?;
    let mut further = further.into_iter();
    let tick = |number: u64| {
        time = time.checked_add_unsigned(number >> 3).filter(|&time| Span::ALL.contains(time))?;
        let lines = number as u32 & FEW;
        Some(Tick::with_lines(time, if lines < FEW { lines } else { further.next()?.checked_add(FEW)? }))
    };
    let mut ticks: Vec<Tick> = numbers.into_iter().map(tick).collect::<Option<_>>()?;
    for (at, (is_alive, missed, left, joined, mark)) in rare {
        let tick = ticks.get_mut(at)?;
        *tick = Tick { is_alive, missed, left, joined, mark, ..*tick };
    }
    Some(ticks).filter(|ticks| !ticks.is_empty())
}

/// The chunks around a span.
#[derive(Default)]
struct Around {
    /// Each as it is stored, and its ticks.
    chunks: Vec<(Vec<u8>, Vec<Tick>)>,
    /// Whether there are none before, and none after.
    is_first: bool,
    is_last: bool,
}

impl Around {
    /// With up to `more` chunks that start at or before the span, and as many that start after it.
    fn reads(Update { id, span, .. }: &Update, more: usize) -> [Read; 3] {
        let (from, to) = (Span::ALL.from - 1, Span::ALL.to + 2);
        [([span.from, from], more), ([span.from + 1, span.to + 1], ALL), ([span.to + 2, to], more)]
            .map(|(range, most)| Read::Range(key(*id), range, most))
    }

    fn of(id: SourceId, found: impl Iterator<Item = Found>, more: usize) -> Result<Around, Damage> {
        let lists: Option<Vec<_>> = found.map(Found::members).collect();
        let mut lists = lists.ok_or_else(|| Damage::wrong_type(&key(id)))?;
        let (is_first, is_last) = (lists[0].len() < more, lists[2].len() < more);
        lists[0].reverse();
        let chunks = lists.into_iter().flatten().map(|member| unpack(&member).map(|ticks| (member, ticks)));
        Ok(Around {
            chunks: chunks.collect::<Option<_>>().ok_or_else(|| Damage::unreadable(&key(id)))?,
            is_first,
            is_last,
        })
    }

    /// Whether it has the events by which the silences next to `span` are judged, and the chunk that the last
    /// one must spill into.
    fn suffices(&self, span: Span, more: usize) -> bool {
        let events = || self.chunks.iter().flat_map(|(_, ticks)| ticks).filter(|tick| tick.lines > 0);
        let wanted = if more == 1 { TICKS_IN_LAST / 2 } else { 1 };
        let spills = self.is_last && matches!(&self.chunks[..], [(_, only)] if only.len() > 2 * TICKS_IN_LAST);
        (self.is_first || (!spills && events().filter(|tick| tick.time < span.from).nth(wanted - 1).is_some()))
            && (self.is_last || events().any(|tick| tick.time > span.to))
    }
}

impl Turn<'_> {
    /// Lets `change` at the part of each source's timeline that its update is about, and at its record.
    pub async fn change_timelines(
        &mut self,
        updates: &[Update<'_>],
        silence: Time,
        mut change: impl FnMut(usize, &mut Source, &mut Timeline),
    ) -> Result<()> {
        let reads =
            updates.iter().flat_map(|update| [sources::read(&update.id)].into_iter().chain(Around::reads(update, 1)));
        let mut found = self.fetch(&Vec::from_iter(reads)).await?.into_iter();
        let (mut reviewed, mut reads) = (Vec::new(), Vec::new());
        for (index, update @ &Update { id, name, span }) in updates.iter().enumerate() {
            let before = sources::decode(found.next().unwrap_or_default());
            let (mut around, mut more) = (Around::of(id, found.by_ref().take(3).collect::<Vec<_>>().into_iter(), 1), 1);
            while around.as_ref().is_ok_and(|around| !around.suffices(span, more)) {
                more *= 2;
                around = Around::of(id, self.fetch(&Around::reads(update, more)).await?.into_iter(), more);
            }
            let Ok((before, around)) = before.and_then(|before| Ok((before, around?))).map_err(|it| self.report(it))
            else {
                continue;
            };
            let new = || Some(Source { name: name?.into(), ..Source::default() });
            let Some(mut source) = before.clone().or_else(new) else { continue };
            let mut timeline = Timeline(around.chunks.iter().flat_map(|(_, ticks)| ticks).copied().collect());
            change(index, &mut source, &mut timeline);
            self.note_lines(timeline.events().map(|tick| tick.time).filter(|&time| span.contains(time)));
            self.save_timeline(id, &around, &timeline.0);
            let (region, holes) = source.review(&timeline, span, silence);
            let old = sources::read_holes(id, &source, region);
            reviewed.push((id, before, source, region, holes, old.len()));
            reads.extend(old);
        }
        let mut found = self.fetch(&reads).await?.into_iter();
        for (id, before, mut source, region, holes, count) in reviewed {
            match sources::decode_holes(id, Vec::from_iter(found.by_ref().take(count))) {
                Ok(old) => self.replace_holes(id, &mut source, &old, region, &holes),
                Err(damage) => self.report(damage),
            }
            if before.as_ref() != Some(&source) {
                self.save_source(id, &source);
            }
        }
        Ok(())
    }

    fn save_timeline(&mut self, id: SourceId, around: &Around, ticks: &[Tick]) {
        // Chunks that have not changed stay. What is new between them is cut afresh.
        let (mut rest, mut changed, mut fresh) = (ticks, 0, Vec::new());
        for (index, (member, old)) in around.chunks.iter().enumerate() {
            let at = changed + rest[changed..].partition_point(|tick| tick.time < old[0].time);
            let next = around.chunks.get(index + 1).map(|(_, next)| next[0].time);
            let end = next.map_or(rest.len(), |next| rest.partition_point(|tick| tick.time < next));
            // A short one takes in what spills from the last.
            let takes_more = old.len() < TICKS_PER_CHUNK
                && around.is_last
                && index + 2 == around.chunks.len()
                && rest.len() - end > 2 * TICKS_IN_LAST;
            if rest[at..end] == old[..]
                && !takes_more
                && (next.is_some() || !around.is_last || old.len() <= 2 * TICKS_IN_LAST)
            {
                fresh.extend(rest[..at].chunks(TICKS_PER_CHUNK));
                (rest, changed) = (&rest[end..], 0);
            } else {
                self.write(Write::SortedRemove(key(id), member.clone()));
                changed = end;
            }
        }
        let in_last = if around.is_last && rest.len() > 2 * TICKS_IN_LAST { TICKS_IN_LAST } else { 0 };
        let (rest, last) = rest.split_at(rest.len() - in_last);
        for ticks in fresh.into_iter().chain(rest.chunks(TICKS_PER_CHUNK)).chain(last.chunks(TICKS_PER_CHUNK)) {
            self.write(Write::ScoredAdd(key(id), ticks[0].time, packed::compress(&[&pack(ticks)])));
        }
    }

    /// The start of `span` that one turn can change of a source's timeline.
    async fn step_of_timeline(&mut self, id: SourceId, span: Span) -> Result<Span> {
        let [found] = self.fetch_array([Read::Range(key(id), [span.from + 1, span.to + 1], CHUNKS_PER_TURN)]).await?;
        let last = found.members().and_then(|members| unpack(members.get(CHUNKS_PER_TURN - 1)?));
        Ok(Span { to: last.map_or(span.to, |ticks| ticks[0].time - 1), ..span })
    }

    /// Drops some of a source's chunks and holes from before `cutoff`, and says whether more may be left.
    pub async fn trim_timeline(&mut self, id: SourceId, cutoff: Time) -> Result<bool> {
        let mut is_full = false;
        // The last chunk that starts before it may reach past it.
        for (key, spared) in [(key(id), 1), (keys::of(keys::HOLES, &id.to_string()), 0)] {
            let [found] =
                self.fetch_array([Read::Range(key.clone(), [Span::ALL.from, cutoff - 1], CHUNKS_PER_TURN)]).await?;
            let members = found.members().unwrap_or_default();
            is_full |= members.len() == CHUNKS_PER_TURN;
            members
                .into_iter()
                .rev()
                .skip(spared)
                .for_each(|member| self.write(Write::SortedRemove(key.clone(), member)));
        }
        Ok(is_full)
    }
}

impl Writer {
    /// Makes a hole of a source's lines within `span`, until they are read again. With `are_gone`, they no longer
    /// count as its events either.
    pub async fn doubt_source(&mut self, id: SourceId, span: Span, are_gone: bool, silence: Time) -> Result<()> {
        self.change_in_steps(id, span, silence, |span, source, timeline| {
            timeline.doubt(span, are_gone);
            are_gone.then(|| source.wrong_clock.remove(span));
        })
        .await
    }

    /// Makes a hole of all of `span`, whether or not the source has lines there.
    pub async fn lose_source(&mut self, id: SourceId, span: Span, silence: Time) -> Result<()> {
        self.change_in_steps(id, span, silence, |span, _, timeline| timeline.lose(span)).await
    }

    async fn change_in_steps(
        &mut self,
        id: SourceId,
        mut span: Span,
        silence: Time,
        change: impl Fn(Span, &mut Source, &mut Timeline),
    ) -> Result<()> {
        while span.from <= span.to {
            let step = async |turn: &mut Turn| {
                let span = turn.step_of_timeline(id, span).await?;
                let change = |_, source: &mut Source, timeline: &mut Timeline| change(span, source, timeline);
                turn.change_timelines(&[Update { id, name: None, span }], silence, change).await.map(|()| span.to)
            };
            span.from = self.take_turn(step).await? + 1;
        }
        Ok(())
    }
}
