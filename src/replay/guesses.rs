//! Checking a year or zone that nobody gave, before anything is written.

use super::archive::Archive;
use super::glance::{Glance, Probe};
use crate::index::Options;
use crate::input::Anchor;
use crate::lease::{Action, Ledger};
use crate::query::Overview;
use crate::store::{Depth, Store};
use crate::time::{self, DAY, Time};
use anyhow::Result;

/// So much of each end of a file is looked at.
const END_BYTES: usize = 128 << 10;
/// A file that was written this long after its first line is a copy, whose time says nothing of its zone.
const COPIED: Time = 366 * DAY;

/// What speaks against the guesses, each with the flag that settles it.
pub async fn doubts_of_guesses(archives: &[Archive], store: Option<&Store>, options: &Options) -> Result<Vec<String>> {
    let (mut doubts, mut overview) = (Vec::new(), None);
    for archive in archives {
        let is_year_guessed = matches!(archive.survey.year.anchor, Anchor::Modified(_) | Anchor::Clock(_));
        if !is_year_guessed && !archive.zones.is_guess {
            continue;
        }
        let glance = |unpacks_all| {
            let ends = archive.ends(END_BYTES, unpacks_all).unwrap_or_default();
            Glance::at(&ends[..], archive.progress(&options.wanted)).0
        };
        let (mut probes, name) = (glance(false), &archive.name);
        if probes.iter().any(|probe| probe.is_zone_guessed && archive.modified - probe.time < COPIED) {
            probes = glance(true);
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
        // Neighbouring files may well share a few minutes.
        let around = [-options.silence, 0, options.silence];
        probes.retain(|probe| around.iter().all(|by| overview.covers(probe.said.source, probe.time + by)));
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
