//! The `%XX` form in which text from logs is stored.

use std::borrow::Cow;
use std::fmt::Write;

/// Appends `raw`, with each space, `%`, control byte and byte that is not UTF-8 as `%XX`.
pub fn escape_into(stored: &mut String, raw: &[u8]) {
    fn hex(stored: &mut String, byte: u8) {
        let _ = write!(stored, "%{byte:02X}");
    }
    for chunk in raw.utf8_chunks() {
        let mut rest = chunk.valid();
        while let Some(at) = rest.bytes().position(|byte| matches!(byte, 0..=b' ' | b'%' | 0x7f)) {
            stored.push_str(&rest[..at]);
            hex(stored, rest.as_bytes()[at]);
            rest = &rest[at + 1..];
        }
        stored.push_str(rest);
        chunk.invalid().iter().for_each(|&byte| hex(stored, byte));
    }
}

pub fn escape(raw: &[u8]) -> String {
    let mut stored = String::with_capacity(raw.len());
    escape_into(&mut stored, raw);
    stored
}

/// The bytes that the log had.
pub fn raw(stored: &str) -> Cow<'_, [u8]> {
    percent_encoding::percent_decode_str(stored).into()
}

/// Stored text as people see it. What a terminal would act on, or could not show, stays `%XX`.
pub fn shown(stored: &str) -> Cow<'_, str> {
    if !stored.contains(|letter| letter == '%' || is_unsafe(letter)) {
        return stored.into();
    }
    let mut shown = String::with_capacity(stored.len());
    for chunk in raw(stored).utf8_chunks() {
        for letter in chunk.valid().chars() {
            if is_unsafe(letter) {
                shown.extend(letter.encode_utf8(&mut [0; 4]).bytes().flat_map(|byte| percent(byte).chars()));
            } else {
                shown.push(letter);
            }
        }
        shown.extend(chunk.invalid().iter().map(|&byte| percent(byte)));
    }
    shown.into()
}

/// Any bytes, such as a file's name, as people see them.
pub fn shown_bytes(raw: &[u8]) -> String {
    shown(&escape(raw)).into_owned()
}

/// The start of what someone typed, for a message about it.
pub fn excerpt(typed: &str) -> String {
    shown_bytes(typed.as_bytes()).chars().take(80).collect()
}

/// The stored forms that typed text may stand for: itself, and whatever [`shown`] shows that way.
pub fn stored_forms(typed: &[u8]) -> Vec<String> {
    let literal = escape(typed);
    let decoded = escape(&Cow::from(percent_encoding::percent_decode(typed)));
    if decoded != literal && shown(&decoded).as_bytes() == typed { vec![literal, decoded] } else { vec![literal] }
}

fn percent(byte: u8) -> &'static str {
    percent_encoding::percent_encode_byte(byte)
}

/// Control characters, and those that break the line, turn the direction of the text, or take no room.
fn is_unsafe(letter: char) -> bool {
    letter.is_control()
        || matches!(letter, '\u{2028}' | '\u{2029}')
        || matches!(letter, '\u{61c}' | '\u{200e}' | '\u{200f}' | '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
        || matches!(letter, '\u{200b}' | '\u{2060}' | '\u{feff}')
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn escapes_only_what_the_layout_names() {
        assert_eq!(escape(b"a b%\n\x7f\xff/Z\xc3\xbc"), "a%20b%25%0A%7F%FF/Zü");
    }

    #[test]
    fn shows_plain_text_but_no_control_characters() {
        assert_eq!(shown("olt1%20eth%25"), "olt1 eth%");
        assert_eq!(shown("a%1B[2J%FF\u{9b}\u{202e}"), "a%1B[2J%FF%C2%9B%E2%80%AE");
        assert_eq!(shown("a\u{2028}b\u{2029}\u{200f}\u{200b}ü"), "a%E2%80%A8b%E2%80%A9%E2%80%8F%E2%80%8Bü");
    }

    #[test]
    fn what_is_shown_can_be_typed() {
        for stored in ["a%20b", "50%25", "a%FFb", "a%2520b", "x%1B", "x\u{2028}y"] {
            assert!(stored_forms(shown(stored).as_bytes()).contains(&stored.to_owned()), "{stored}");
        }
        assert_eq!(stored_forms(b"a%20b"), ["a%2520b"]);
    }
}
