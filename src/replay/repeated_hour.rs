//! Files that start in the hour that repeats, where their own stamps do not show in which pass.

use super::archive::{self, Archive};
use super::glance::Glance;
use crate::input::Pass;
use crate::source::Wanted;
use crate::time::{DAY, MINUTE, Span, Time};

/// A file that carries on from another starts at most so long after that one's end, or a minute before it.
const NEXT: Time = 15 * MINUTE;
/// No file that started longer before the hour is read to see where it ends.
const LONGEST_FILE: Time = 32 * DAY;

/// Gives them the pass that is `given`, 0 or 1, or else the one that fits the files around them. Returns a doubt
/// for each that is left.
pub fn settle_passes(archives: &mut [Archive], given: Option<usize>, wanted: &Wanted) -> Vec<String> {
    while let settled @ [_, ..] = &*match given {
        Some(given) => unknown(archives).map(|(index, passes)| (index, passes[given])).collect(),
        None => fitting(archives, wanted),
    } {
        settled.iter().for_each(|&(index, pass)| archives[index].survey.start_in(pass));
    }
    archive::sort(archives);
    let doubt = |(index, _): (usize, _)| {
        format!(
            "{}: it starts in the hour that repeats, and nothing shows in which pass. Name the file before it too, \
             or give --repeated-hour in a command for each pass",
            archives[index].name
        )
    };
    unknown(archives).map(doubt).collect()
}

fn unknown(archives: &[Archive]) -> impl Iterator<Item = (usize, [Pass; 2])> {
    archives.iter().enumerate().filter_map(|(index, archive)| Some((index, archive.survey.passes()?)))
}

/// Those that carry on from a known file, or lead up to one, in only one of the passes.
fn fitting(archives: &[Archive], wanted: &Wanted) -> Vec<(usize, Pass)> {
    let glance = |archive: &Archive, pass: Pass| {
        let (mut survey, mut progress) = (archive.survey.clone(), archive.progress(wanted));
        survey.start_in(pass);
        progress.dater = survey.dater(&archive.zones);
        archive.preview().map_or(Glance(Vec::new()), |text| Glance::at(text.bytes, progress))
    };
    let starts = Vec::from_iter(unknown(archives).filter_map(|(index, _)| archives[index].survey.first));
    let is_near = |first: Time| starts.iter().any(|start| (start - LONGEST_FILE..start + DAY).contains(&first));
    let known = archives.iter().filter(|it| it.survey.pass != Pass::Unknown && it.survey.first.is_some_and(is_near));
    let known = Vec::from_iter(known.map(|archive| glance(archive, archive.survey.pass)));
    let follows = |earlier: Span, later: Span| (-MINUTE..=NEXT).contains(&(later.from - earlier.to));
    let meet = |a: Span, b: Span| follows(a, b) || follows(b, a);
    let overlap = |a: Span, b: Span| a.overlaps(b) && !meet(a, b);
    let any_is = |own: &Glance, other: &Glance, related: &dyn Fn(Span, Span) -> bool| {
        own.shares_a_source_with(other) && own.span().zip(other.span()).is_some_and(|(a, b)| related(a, b))
    };
    let mut chosen = Vec::new();
    for (index, passes) in unknown(archives) {
        let both = passes.map(|pass| (index, pass, glance(&archives[index], pass)));
        let fits = |(.., own): &(_, _, Glance)| {
            known.iter().any(|other| any_is(own, other, &meet)) && !known.iter().any(|it| any_is(own, it, &overlap))
        };
        let mut fitting = Vec::from_iter(both.into_iter().filter(fits));
        chosen.extend(fitting.pop().filter(|_| fitting.is_empty()));
    }
    // Two files of one source with the same clock times are one of each pass, and both seem to fit.
    let is_alone = |(index, _, own): &&(usize, Pass, Glance)| {
        chosen.iter().all(|(other, _, its)| other == index || !any_is(own, its, &overlap))
    };
    chosen.iter().filter(is_alone).map(|&(index, pass, _)| (index, pass)).collect()
}
