//! Values as several formats write them.

use crate::lease::{Fields, Mac};
use crate::syslog::Rejection;
use std::borrow::Cow;
use std::str::FromStr;

/// What is left of a message. A step that does not find its text takes nothing.
#[derive(Clone, Copy)]
pub(super) struct Words<'a>(pub &'a [u8]);

impl<'a> Words<'a> {
    #[inline]
    pub fn skip(&mut self, text: &str) -> bool {
        self.0.strip_prefix(text.as_bytes()).map(|rest| self.0 = rest).is_some()
    }

    /// For text without which the line is damaged.
    #[inline]
    pub fn expect(&mut self, text: &'static str) -> Result<(), Rejection> {
        if self.skip(text) { Ok(()) } else { Err(Rejection::MissingKeyword(text.trim())) }
    }

    /// Up to the next space, which is dropped.
    #[inline]
    pub fn word(&mut self) -> &'a [u8] {
        let word = self.take_while(|byte| byte != b' ');
        self.skip(" ");
        word
    }

    /// Bytes in hex, with colons between.
    #[inline]
    pub fn hex(&mut self) -> &'a [u8] {
        self.take_while(|byte| byte == b':' || byte.is_ascii_hexdigit())
    }

    #[inline]
    pub fn take_while(&mut self, is_part: impl Fn(u8) -> bool) -> &'a [u8] {
        let taken;
        (taken, self.0) = self.0.split_at(self.0.iter().position(|&byte| !is_part(byte)).unwrap_or(self.0.len()));
        taken
    }

    /// Drops all up to and with the first `text`.
    #[inline]
    pub fn skip_past(&mut self, text: &str) -> bool {
        memchr::memmem::find(self.0, text.as_bytes()).map(|at| self.0 = &self.0[at + text.len()..]).is_some()
    }

    pub fn seconds(&mut self) -> Result<u32, Rejection> {
        parse(self.word()).ok_or(Rejection::Duration)
    }
}

#[inline]
pub(super) fn parse<T: FromStr>(text: &[u8]) -> Option<T> {
    str::from_utf8(text).ok()?.parse().ok()
}

/// From hex with or without colons. A byte between colons may lack its leading zero.
pub(super) fn unhex(text: &[u8]) -> Option<Vec<u8>> {
    let byte = |digits: &[u8]| {
        let is_byte = digits.len() <= 2 && digits.iter().all(u8::is_ascii_hexdigit);
        u8::from_str_radix(str::from_utf8(digits).ok().filter(|_| is_byte)?, 16).ok()
    };
    match text.contains(&b':') {
        true => text.split(|&letter| letter == b':').map(byte).collect(),
        false => text.len().is_multiple_of(2).then(|| text.chunks(2).map(byte).collect())?,
    }
}

pub(super) fn is_text(bytes: &[u8]) -> bool {
    !bytes.is_empty() && bytes.iter().all(|byte| (b' '..=b'~').contains(byte))
}

/// A circuit or remote id: its text if it is text, and else `0x` and its bytes, as the shipped hooks write it.
pub(super) fn spelled(bytes: &[u8]) -> Vec<u8> {
    match bytes.is_empty() || is_text(bytes) {
        true => bytes.into(),
        false => bytes.iter().fold(String::from("0x"), |text, byte| text + &format!("{byte:02x}")).into(),
    }
}

/// A client id or DUID in its one spelling.
pub(super) fn client_id(hex: &[u8]) -> Result<Cow<'_, [u8]>, Rejection> {
    let is_spelled =
        |(at, byte): (usize, &u8)| if at % 3 == 2 { *byte == b':' } else { matches!(byte, b'0'..=b'9' | b'a'..=b'f') };
    if hex.is_empty() || (hex.len() % 3 == 2 && hex.iter().enumerate().all(is_spelled)) {
        return Ok(hex.into());
    }
    // Whoever pads the other bytes pads the last, so it has lost a digit.
    let is_cut = hex.len() % 3 == 1
        && hex.iter().enumerate().all(is_spelled)
        && hex.chunks(3).any(|it| matches!(it, [b'0', _, _]));
    let bytes = unhex(hex).filter(|_| !is_cut).ok_or(Rejection::Unreadable("client id"))?;
    Ok(Vec::from_iter(bytes.iter().map(|byte| format!("{byte:02x}"))).join(":").into_bytes().into())
}

/// The holder with a DUID that [`client_id`] has spelled. The two kinds of DUID that are made of a MAC give that too.
pub(super) fn by_duid(client: &[u8]) -> Result<Fields<'_>, Rejection> {
    let with_time = || client.strip_prefix(b"00:01:00:01:")?.get(12..);
    let mac = client.strip_prefix(b"00:03:00:01:").or_else(with_time).and_then(Mac::parse_spelled);
    let fields = Fields { client, mac, ..Fields::default() };
    if client.len() < 8 { Err(Rejection::Unreadable("DUID")) } else { Ok(fields) }
}

/// The holder with a word that is a MAC or, from a client that has none, longer hex.
pub(super) fn by_hardware(word: &[u8]) -> Result<Fields<'_>, Rejection> {
    let is_longer = || word.len() > 17 && client_id(word).is_ok_and(|id| matches!(id, Cow::Borrowed(_)));
    match Mac::parse(word) {
        mac @ Some(_) => Ok(Fields { mac, ..Fields::default() }),
        None if is_longer() => Ok(Fields { client: word, ..Fields::default() }),
        None => Err(Rejection::Mac),
    }
}

/// The circuit id and the remote id in the bytes of option 82, spelled.
pub(super) fn relay_information(mut bytes: &[u8]) -> Option<[Vec<u8>; 2]> {
    let mut ids = [Vec::new(), Vec::new()];
    while let [code, length, rest @ ..] = bytes {
        let value;
        (value, bytes) = rest.split_at_checked(usize::from(*length))?;
        if let 1 | 2 = code {
            ids[usize::from(code - 1)] = spelled(value);
        }
    }
    bytes.is_empty().then_some(ids)
}
