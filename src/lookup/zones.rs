//! Zones in a table's cells, and in the names of its columns.

use crate::table::words;
use crate::time::typed::{self, Ambiguity};
use jiff::tz::TimeZone;

const AREAS: [&str; 7] = ["Europe", "America", "Asia", "Africa", "Australia", "Pacific", "Atlantic"];
/// What these most often mean. Other countries have an Eastern or a Central time too.
const REGIONS: [(&[&str], &str); 5] = [
    (&["et", "eastern"], "America/New_York"),
    (&["ct", "central"], "America/Chicago"),
    (&["mt", "mountain"], "America/Denver"),
    (&["pt", "pacific"], "America/Los_Angeles"),
    (&["uk", "british"], "Europe/London"),
];

/// A zone that could be nothing else. `-3` may be a clock's error, and `GB` or `Poland` a country.
pub(super) fn is_written_as_zone(text: &str) -> bool {
    let is_number = text.parse::<i32>().is_ok_and(|number| number.to_string() == text);
    let is_country = (text.len() == 2 || text.len() > 4) && text.chars().all(char::is_alphabetic);
    !is_number && !is_country && is_zone(text)
}

/// An abbreviation with several meanings counts. Otherwise it would be passed over, and the times read in another zone.
pub(super) fn is_zone(text: &str) -> bool {
    let is_shared = |error| matches!(Ambiguity::of(&error), Some(Ambiguity::SharedAbbreviation(_)));
    typed::zone_of_one_time(text).map_or_else(is_shared, |_| true)
}

pub(super) fn differ(one: &str, other: &str) -> bool {
    let is_utc = |zone: &str| ["utc", "gmt", "z"].contains(&zone.to_lowercase().as_str());
    !(one.eq_ignore_ascii_case(other) || (is_utc(one) && is_utc(other)))
}

/// The zones in a name such as `Time (UTC+2)`, `time_utc`, `Time Europe/Oslo` or `Time (GMT/BST)`.
pub(super) fn zones_in(name: &str) -> Vec<String> {
    let fits = |part: &str| (part.len() <= 4 || part.contains(['/', '+', '-'])) && is_zone(part);
    let name = name.replace(['\u{2212}', '\u{2013}'], "-");
    let lower = name.to_ascii_lowercase();
    if let Some(after) = lower.find("utc").or_else(|| lower.find("gmt")).map(|start| &lower[start + 3..]) {
        // What follows may be an offset. One that cannot be read must not pass for UTC itself.
        let after = after.split([')', ']', '(', '[', ',']).next().unwrap_or_default().replace([' ', '_'], "");
        if after.contains(|letter: char| letter.is_ascii_digit()) {
            return [format!("UTC{after}")].into_iter().filter(|zone| typed::zone(zone).is_ok()).collect();
        }
    }
    let mut zones = Vec::new();
    for part in name.split([' ', '(', ')', '[', ']', ',']) {
        if fits(part) {
            zones.push(part.to_owned());
        } else {
            // `Est.` is short for estimated.
            let named = words(part).into_iter().filter(|word| fits(word) && !lower.contains(&format!("{word}.")));
            zones.extend(named.map(|word| word.to_uppercase()));
        }
    }
    zones
}

/// The zones that a text such as `Time ET` or `Time (Berlin)` seems to mean. That is too unsure to read times by, and
/// enough to doubt another zone.
pub(super) fn hints_in(text: &str) -> Vec<String> {
    let words = words(text);
    let is_named = |names: &[&str]| words.iter().any(|word| names.contains(&word.as_str()));
    let regions = REGIONS.iter().filter(|(names, _)| is_named(names)).map(|&(_, zone)| zone.to_owned());
    let places = words.iter().cloned().chain(words.windows(2).map(|pair| pair.join("_")));
    let names = places.flat_map(|place| AREAS.map(|area| format!("{area}/{place}")));
    let cities = names.filter_map(|name| Some(TimeZone::get(&name).ok()?.iana_name()?.to_owned()));
    regions.chain(cities).chain(zones_in(&text.replace("plus", "+").replace("minus", "-"))).collect()
}

/// Of a line above the header, such as `All times are Pacific`. Its own date and its sender's town say nothing.
pub(super) fn hints_in_title(line: &str) -> Vec<String> {
    let is_about_times = |word: &String| ["times", "timestamps", "zone", "timezone"].contains(&word.as_str());
    if line.len() <= 200 && words(line).iter().any(is_about_times) { hints_in(line) } else { Vec::new() }
}
