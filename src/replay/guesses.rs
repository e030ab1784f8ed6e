//! Checking a year or zone that nobody gave, before anything is written.

use super::archive::Archive;
use super::glance::{Glance, Probe};
use crate::index::Options;
use crate::input::Anchor;
use crate::lease::{Action, Ledger};
use crate::query::Overview;
use crate::source::{self, Seen};
use crate::store::{Depth, Store};
use crate::time::{self, DAY, Span, Time};
use anyhow::Result;

/// So much of each end of a file is looked at.
const END_BYTES: usize = 128 << 10;
/// A file that was written this long after its first line is a copy, whose time says nothing of its zone.
const COPIED: Time = 366 * DAY;

/// What speaks against the guesses, each with the flag that settles it.
pub async fn doubts_of_guesses(archives: &[Archive], store: Option<&Store>, options: &Options) -> Result<Vec<String>> {
    let (mut doubts, mut overview) = (doubts_among(archives, options), None);
    for archive in archives {
        let is_year_guessed = is_year_guessed(archive);
        if !is_year_guessed && !archive.zones.is_guess {
            continue;
        }
        let (mut probes, name) = (glance(archive, options, false).0, &archive.name);
        if probes.iter().any(|probe| probe.is_zone_guessed && archive.modified - probe.time < COPIED) {
            probes = glance(archive, options, true).0;
        }
        let ahead = probes.iter().rfind(|probe| probe.is_zone_guessed).map(|last| last.time - archive.modified);
        if let Some(ahead) = ahead.filter(|&ahead| ahead > 0 && time::is_like_a_zone(ahead)) {
            doubts.push(format!(
                "{name}: read in {}, its last stamp lies {} the time the file was written. Give its zone with --timezone",
                time::zone_name(&archive.zones.usual),
                time::apart(ahead)
            ));
            continue;
        }
        probes.retain(|probe| is_year_guessed || probe.is_zone_guessed);
        let Some(store) = store.filter(|_| !probes.is_empty()) else { continue };
        let overview = match &overview {
            Some(overview) => overview,
            None => overview.insert(Overview::read(store, options.silence, usize::MAX).await?),
        };
        // Neighbouring files may well share a few minutes, so the cover must go on into the file, or else all around.
        let (span, step) = (Span { from: probes[0].time, to: probes[probes.len() - 1].time }, options.silence);
        probes.retain(|probe| {
            let covers = |time| overview.covers(probe.said.source, time);
            let sides = [probe.time - step, probe.time + step];
            covers(probe.time)
                && (sides.into_iter().all(covers) || sides.into_iter().any(|side| span.contains(side) && covers(side)))
        });
        if are_other_lines(&probes, store).await? {
            let flags = [("--year", is_year_guessed), ("--timezone", probes[0].is_zone_guessed)];
            let flags = Vec::from_iter(flags.iter().filter(|(_, is_guessed)| *is_guessed).map(|(flag, _)| *flag));
            doubts.push(format!(
                "{name}: it would have lines of {}, a time that their source already covers with other lines. Give {}",
                time::utc(probes[0].time),
                flags.join(" and ")
            ));
        }
    }
    Ok(doubts)
}

fn is_year_guessed(archive: &Archive) -> bool {
    matches!(archive.survey.year.anchor, Anchor::Modified(_) | Anchor::Clock(_))
}

fn glance(archive: &Archive, options: &Options, unpacks_all: bool) -> Glance {
    let ends = archive.ends(END_BYTES, unpacks_all).unwrap_or_default();
    Glance::at(&ends[..], archive.progress(&options.wanted))
}

/// The same for the files of one command, which are in order of start. A host may well have a file for each of its
/// pools, so only those that share one are compared.
fn doubts_among(archives: &[Archive], options: &Options) -> Vec<String> {
    if archives.len() < 2 || !archives.iter().any(|archive| is_year_guessed(archive) || archive.zones.is_guess) {
        return Vec::new();
    }
    let (mut doubts, mut open) = (Vec::new(), Vec::<(&Archive, Glance)>::new());
    for archive in archives {
        let own = glance(archive, options, false);
        let Some(Span { from, .. }) = own.span() else { continue };
        open.retain(|(_, other)| other.span().is_some_and(|span| span.to >= from));
        let doubt = open.iter().filter(|(_, other)| own.shares_a_pool_with(other)).find_map(|(earlier, other)| {
            // One zone for both moves neither against the other.
            let flag = match is_year_guessed(archive) || is_year_guessed(earlier) {
                true => "each its --year, in a command of its own",
                false if own.0[0].is_zone_guessed != other.0[0].is_zone_guessed => "--timezone",
                false => return None,
            };
            let to = glance(archive, options, true).span()?.to.min(glance(earlier, options, true).span()?.to);
            let probes = Vec::from_iter(own.0.iter().filter(|probe| probe.time <= to));
            (to - from > options.silence && lacks_most(earlier, &probes, options)).then(|| {
                let (name, other, time) = (&archive.name, &earlier.name, time::utc(from));
                format!(
                    "{name}: it would have lines of {time}, a time that {other} covers with other lines. Give {flag}"
                )
            })
        });
        doubts.extend(doubt);
        open.push((archive, own));
    }
    doubts
}

fn lacks_most(archive: &Archive, probes: &[&Probe], options: &Options) -> bool {
    let Ok(text) = archive.preview() else { return false };
    let mut lacking = probes.to_vec();
    let _ = source::inspect(text.bytes, archive.progress(&options.wanted), |seen| {
        if let Seen::Event(address, time, said) = seen {
            lacking.retain(|probe| (probe.time, probe.address, &probe.said) != (time, address, &said));
        }
    });
    lacking.len() * 2 > probes.len()
}

/// Whether most of them are not indexed.
async fn are_other_lines(probes: &[Probe], store: &Store) -> Result<bool> {
    let loaded = store.load(&Vec::from_iter(probes.iter().map(|probe| probe.address)), Depth::Whole).await?;
    let others = probes.iter().zip(loaded).filter(|(probe, it)| it.as_ref().is_ok_and(|it| !has(&it.ledger, probe)));
    Ok(others.count() * 2 > probes.len())
}

fn has(ledger: &Ledger, probe: &Probe) -> bool {
    ledger.iter().any(|(time, said)| match said.action {
        Action::Unlisted(lines) => (time..=lines.last).contains(&probe.time) && said.holder == probe.said.holder,
        _ => time == probe.time && said.holder == probe.said.holder,
    })
}
