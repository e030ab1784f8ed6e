//! ACNS: the XML of a copyright notice, which stands below its prose or comes attached.

use super::incident::{Field, Incident};
use quick_xml::Reader;
use quick_xml::events::Event;

const ROOT: &str = "Infringement";
const CUT: &str = "…";

/// One for each `Source` of each notice in `text`.
pub(super) fn incidents(text: &str) -> Vec<Incident> {
    let starts: Vec<usize> = text.match_indices(ROOT).filter_map(|(at, _)| tag_start(text, at)).collect();
    let ends = starts.iter().skip(1).copied().chain([text.len()]);
    starts.iter().zip(ends).flat_map(|(&start, end)| sources(&text[start..end])).collect()
}

/// Where the tag opens, if the name at `name` is that of one: `<Infringement>` or `<acns:Infringement …`.
fn tag_start(text: &str, name: usize) -> Option<usize> {
    let is_whole = text[name + ROOT.len()..].starts_with(|letter: char| letter == '>' || letter.is_whitespace());
    let prefixed = text[..name].strip_suffix(':').map(|before| before.trim_end_matches(char::is_alphanumeric));
    prefixed.unwrap_or(&text[..name]).strip_suffix('<').filter(|_| is_whole).map(str::len)
}

fn sources(xml: &str) -> Vec<Incident> {
    // Senders leave `&` and `<` unescaped in titles and names, so only the elements that are read must be in order.
    let mut reader = Reader::from_str(xml);
    let lenient = reader.config_mut();
    (lenient.allow_dangling_amp, lenient.allow_unmatched_ends, lenient.check_end_names) = (true, true, false);
    let (mut sources, mut open, mut reference) = (Vec::new(), None::<Incident>, String::new());
    let (mut text, mut is_in_case) = (String::new(), false);
    loop {
        match reader.read_event() {
            Ok(Event::Start(tag)) => {
                match tag.local_name().as_ref() {
                    "Source" if open.is_none() => open = Some(Incident::new("ACNS")),
                    "Case" => is_in_case = true,
                    _ => {}
                }
                // A tag inside a value neither drops a part of it nor joins two: the value becomes unreadable.
                text = if open.is_some() && text.contains(char::is_alphanumeric) { CUT.into() } else { String::new() };
            }
            Ok(Event::Empty(_)) => text += CUT,
            Ok(Event::Text(more)) => text += &more,
            Ok(Event::CData(more)) => text += &more,
            Ok(Event::GeneralRef(name)) => {
                let escaped = format!("&{};", &*name);
                text += quick_xml::escape::unescape(&escaped).as_deref().unwrap_or(&escaped);
            }
            Ok(Event::End(tag)) => {
                let text = std::mem::replace(&mut text, CUT.into());
                match (tag.local_name().as_ref(), &mut open) {
                    (ROOT, _) => break,
                    ("Source", _) => sources.extend(open.take()),
                    ("Case", _) => is_in_case = false,
                    ("ID", None) if is_in_case => reference = text,
                    ("IP_Address", Some(source)) => source.set(Field::Address, &text),
                    ("Port", Some(source)) => source.set(Field::Port, &text),
                    ("Protocol", Some(source)) => source.set(Field::Protocol, &text),
                    ("TimeStamp", Some(source)) => source.set(Field::Time, &text),
                    _ => {}
                }
            }
            Ok(Event::Eof) | Err(_) => break,
            Ok(_) => {}
        }
    }
    if open.is_some() || sources.is_empty() {
        let fault = Some("the notice's XML has no whole `Source`. Ask its sender for it again".into());
        sources.push(Incident { fault, ..Incident::new("ACNS") });
    }
    sources.iter_mut().for_each(|source| source.set(Field::Reference, &reference));
    sources
}
