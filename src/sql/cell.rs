//! Text from logs in a cell of the table, in such a way that it comes back as it was.
//!
//! Most text stands as it is. Text that a spreadsheet would run, that a terminal would act on, or
//! that would be read back as something else is *guarded*: a `'`, then the text with `%XX` for `%`
//! and for odd bytes.

use crate::lease::text;
use crate::table::as_text;
use percent_encoding::{AsciiSet, CONTROLS, percent_decode, percent_encode};
use regex::bytes::{Captures, Regex};
use std::borrow::Cow;
use std::sync::LazyLock;

const ENCODED: &AsciiSet = &CONTROLS.add(b'%').add(b'\\').add(b' ');

/// How databases write a missing value.
pub(super) fn is_null(cell: &[u8]) -> bool {
    matches!(cell, b"\\N" | b"NULL")
}

/// A long number as a spreadsheet rounds it: `1.23457E+11`.
pub(super) fn is_rounded(cell: &str) -> bool {
    cell.split_once('+').and_then(|(start, power)| Some((start.strip_suffix('E')?, power))).is_some_and(
        |(digits, power)| {
            digits.replace(',', ".").parse::<f64>().is_ok_and(|digits| (1.0..10.0).contains(&digits))
                && power.parse::<u8>().is_ok()
        },
    )
}

/// The digits of a whole number such as `1.308268837E+09`, unless some were rounded away.
pub(super) fn with_all_digits(cell: &str) -> Option<String> {
    let (number, power) = cell.split_once(['E', 'e'])?;
    let (whole, decimals) = number.split_once(['.', ','])?;
    Some([whole, decimals.get(..power.parse().ok()?)?].concat())
}

pub(super) fn guarded(raw: &[u8]) -> Cow<'_, [u8]> {
    if needs_guard(raw) { format!("'{}", percent_encode(raw, ENCODED)).into_bytes().into() } else { raw.into() }
}

/// The text behind a cell that [`guarded`] changed.
pub(super) fn unguarded(cell: &[u8]) -> Option<Vec<u8>> {
    Some(percent_decode(cell.strip_prefix(b"'")?).collect::<Vec<u8>>()).filter(|raw| needs_guard(raw))
}

fn needs_guard(raw: &[u8]) -> bool {
    let Ok(plain) = str::from_utf8(raw) else { return true };
    let is_ordinary = |byte: &u8| byte.is_ascii_alphanumeric() || b"-_/:.".contains(byte);
    if raw.first().is_none_or(u8::is_ascii_alphanumeric) && raw.iter().all(is_ordinary) {
        return is_null(raw);
    }
    is_null(raw)
        || is_rounded(plain)
        || crate::table::trimmed(plain) != plain
        || as_text(plain) != plain
        || text::shown_bytes(raw) != plain
        || unguarded(raw).is_some()
}

/// Undoes the backslashes of `COPY`'s text format and of mysql. One that neither would write stays.
pub(super) fn unescaped(cell: &[u8]) -> Cow<'_, [u8]> {
    if !cell.contains(&b'\\') {
        return cell.into();
    }
    let (mut raw, mut bytes) = (Vec::with_capacity(cell.len()), cell.iter().copied());
    while let Some(byte) = bytes.next() {
        if byte != b'\\' {
            raw.push(byte);
            continue;
        }
        match bytes.next() {
            Some(b'0') => raw.push(0),
            Some(b'b') => raw.push(8),
            Some(b't') => raw.push(b'\t'),
            Some(b'n') => raw.push(b'\n'),
            Some(b'v') => raw.push(11),
            Some(b'f') => raw.push(12),
            Some(b'r') => raw.push(b'\r'),
            Some(same @ (b'\\' | b'\t' | b',' | b';' | b'|')) => raw.push(same),
            other => raw.extend(b"\\".iter().copied().chain(other)),
        }
    }
    raw.into()
}

/// Undoes what FreeRADIUS does to a value for SQL: backslash escapes, and then `=XX` for each odd byte.
pub(super) fn from_freeradius(cell: Cow<'_, [u8]>) -> Cow<'_, [u8]> {
    static HEX: LazyLock<Regex> = LazyLock::new(|| Regex::new("=([0-9A-F]{2})").expect("it is a pattern"));
    static BACKSLASH: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r#"\\([0-3][0-7]{2}|[nrt"\\])"#).expect("it is a pattern"));
    if !cell.contains(&b'=') {
        return cell;
    }
    let byte = |digits: &[u8], radix| [u8::from_str_radix(&String::from_utf8_lossy(digits), radix).unwrap_or(0)];
    let escaped = HEX.replace_all(&cell, |found: &Captures| byte(&found[1], 16));
    let unescape = |found: &Captures| match &found[1] {
        b"n" => *b"\n",
        b"r" => *b"\r",
        b"t" => *b"\t",
        &[same] => [same],
        digits => byte(digits, 8),
    };
    BACKSLASH.replace_all(&escaped, unescape).into_owned().into()
}

/// Whether a cell that was read as text has CSV's quotes, or a backslash that more likely stood for
/// itself, as in the `\000` that DHCP servers log.
pub(super) fn may_be_csv(cell: &[u8], unescaped: &[u8]) -> bool {
    let is_odd = |byte: &u8| byte.is_ascii_control() && !b"\t\n\r".contains(byte);
    matches!(cell, [b'"', .., b'"']) || (unescaped != cell && unescaped.iter().any(is_odd))
}

/// Whether a cell that was read as CSV has what mysql makes of a backslash, a quote or a NUL byte.
pub(super) fn may_be_escaped(cell: &[u8]) -> bool {
    escapes(cell).any(|escaped| cell.ends_with(b"\"") || escaped.starts_with(b"\\") || is_nul(escaped))
}

/// Whether `text` has backslashes, and each is one that `INTO OUTFILE` would write.
pub(super) fn has_only_escapes(text: &[u8]) -> bool {
    let is_known = |escaped: &[u8]| matches!(escaped, [] | [b'\\' | b'"' | b'N', ..]) || is_nul(escaped);
    escapes(text).map(is_known).reduce(|all, one| all && one).unwrap_or(false)
}

/// What follows each backslash that no other one escapes.
fn escapes(mut text: &[u8]) -> impl Iterator<Item = &[u8]> {
    std::iter::from_fn(move || {
        let escaped = &text[memchr::memchr(b'\\', text)? + 1..];
        text = escaped.get(1..).unwrap_or_default();
        Some(escaped)
    })
}

/// `\0`, but not the `\004` that DHCP servers log.
fn is_nul(escaped: &[u8]) -> bool {
    escaped.starts_with(b"0") && !matches!(escaped, [_, b'0'..=b'7', b'0'..=b'7', ..])
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn any_text_comes_back_and_none_is_a_formula() {
        let pieces: [&[u8]; 14] = [
            b"'",
            b"=",
            b"%",
            b"25",
            b"%FF",
            b"\xff",
            b" ",
            b"a",
            b"NULL",
            b"\\N",
            b"\x1b",
            b"-",
            "\u{a0}".as_bytes(),
            b"1E+11",
        ];
        let mut rng = fastrand::Rng::with_seed(1);
        for _ in 0..20_000 {
            let raw: Vec<u8> = (0..rng.usize(1..5)).flat_map(|_| pieces[rng.usize(..pieces.len())]).copied().collect();
            let cell = String::from_utf8(guarded(&raw).into_owned()).unwrap();
            assert_eq!(as_text(&cell), cell);
            assert!(!cell.contains(char::is_control) && cell.trim() == cell && !is_null(cell.as_bytes()), "{cell}");
            assert_eq!(unguarded(cell.as_bytes()).unwrap_or(cell.into()), raw);
        }
    }

    #[test]
    fn ordinary_text_stands_as_it_is() {
        for plain in ["olt1 eth 1/1/03/04:835", "Zürich", "50%", "a%FFb", "'quoted'", "a\\b"] {
            assert_eq!(guarded(plain.as_bytes()), plain.as_bytes());
        }
        assert_eq!(guarded(b"=1+1"), &b"'=1+1"[..]);
    }
}
