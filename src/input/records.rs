//! Where the records of FreeRADIUS's `detail` files, which have many lines, begin and end.

use crate::syslog::{self, MAX_LINE, Stamp};

/// As in `Mon Jan  4 21:31:42 2027`.
const HEADER: usize = 24;

#[inline]
pub fn is_indented(line: &[u8]) -> bool {
    matches!(line.first(), Some(b'\t' | b' ')) && !line.trim_ascii().is_empty()
}

/// The time with which a record begins, if `line` ends in one.
#[inline]
pub fn header_at_end(line: &[u8]) -> Option<&[u8]> {
    let end = line.trim_ascii_end().last_chunk::<HEADER>()?;
    (matches!(end, [.., b':', _, _, b':', _, _, b' ', _, _, _, _]) && syslog::stamp(end).is_some()).then_some(end)
}

pub fn is_header(line: &[u8]) -> bool {
    syslog::trim(line).len() == HEADER && header_at_end(line).is_some()
}

/// When its record arrived, if `line` says that.
pub fn arrival(line: &[u8]) -> Option<Stamp> {
    let line = line.trim_ascii();
    let seconds = line.strip_prefix(b"Timestamp = ").or_else(|| line.strip_prefix(b"Donestamp = "))?;
    Some(Stamp::utc(str::from_utf8(seconds).ok().filter(|digits| digits.len() == 10)?.parse().ok()?))
}

/// How much of some whole `lines` is left without a last record that has not ended yet.
pub(super) fn without_open_record(lines: &[u8]) -> usize {
    let mut start = lines.len();
    for line in lines.split_inclusive(|&byte| byte == b'\n').rev() {
        start -= line.len();
        if is_header(line) {
            return start;
        } else if !is_indented(line) || lines.len() - start > MAX_LINE {
            break;
        }
    }
    lines.len()
}
