//! Reports that are lines of `Name: value`: ARF (RFC 5965), and X-ARF up to version 0.2.

use super::incident::{Field, Incident};

const ARF: [(&str, Field); 5] = [
    ("Source-IP", Field::Address),
    ("Source-Port", Field::Port),
    ("Arrival-Date", Field::Time),
    ("Received-Date", Field::Time),
    ("Original-Envelope-Id", Field::Reference),
];

/// Its `Port` is the one that was attacked.
const X_ARF: [(&str, Field); 5] = [
    ("Source", Field::Address),
    ("Source-Port", Field::Port),
    ("Protocol", Field::Protocol),
    ("Date", Field::Time),
    ("Report-ID", Field::Reference),
];

/// A report is one paragraph, so the `Date` of a mail that is quoted above it is not taken for its own.
pub(super) fn incidents(text: &str) -> Vec<Incident> {
    let (mut incidents, mut fields) = (Vec::new(), Vec::<(&str, String)>::new());
    for line in text.lines().chain([""]) {
        if line.trim().is_empty() || line.trim_end() == "---" {
            incidents.extend(report(&fields));
            fields.clear();
        } else if line.starts_with([' ', '\t']) {
            // A long value goes on in the next line, and with it perhaps a time's offset.
            fields.last_mut().into_iter().for_each(|(_, value)| value.push_str(line));
        } else if let Some((name, value)) = line.split_once(':') {
            fields.push((name, value.into()));
        }
    }
    incidents
}

fn report(fields: &[(&str, String)]) -> Option<Incident> {
    let values = |wanted: &'static str| {
        let named = fields.iter().filter(move |(name, _)| name.eq_ignore_ascii_case(wanted));
        named.map(|(_, value)| value.trim().trim_matches(['"', '\'']))
    };
    let (mut incident, names) = match values("Feedback-Type").next() {
        // It only announces the JSON that follows.
        Some(kind) if kind.eq_ignore_ascii_case("xarf") => return None,
        Some(_) => (Incident { protocol: "tcp".into(), ..Incident::new("ARF") }, ARF),
        None => values("Reported-From").next().and(values("Source").next()).map(|_| (Incident::new("X-ARF"), X_ARF))?,
    };
    for (name, field) in names {
        values(name).for_each(|value| incident.set(field, value));
    }
    Some(incident)
}
