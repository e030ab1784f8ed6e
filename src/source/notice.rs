//! What rsyslog and the journal say when they drop lines.

use crate::time::{MINUTE, Time};
use memchr::memmem::find;

/// Parts of the names of the units that lease lines come from or pass through.
const UNITS: [&[u8]; 5] = [b"radius", b"dhcp", b"kea", b"dnsmasq", b"syslog"];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Notice {
    /// The journal has dropped lines of a unit, which may be known as a lease server's.
    Suppressed { is_server: bool },
    /// rsyslog drops lines from here on.
    Dropping,
    /// It has dropped some: its own host's, or else any sender's. They lie within so many seconds.
    Dropped { is_local: bool, period: Time },
}

#[inline]
pub(super) fn read(program: &[u8], message: &[u8]) -> Option<Notice> {
    let has = |words: &[u8]| find(message, words).is_some();
    if program.starts_with(b"systemd-journal") || program == b"journal" {
        let is_notice = message.trim_ascii_start().starts_with(b"Suppressed ") && has(b" messages from ");
        let is_missed = has(b"Forwarding to syslog missed ");
        (is_notice || is_missed).then(|| Notice::Suppressed { is_server: UNITS.into_iter().any(has) })
    } else if !program.starts_with(b"rsyslogd") {
        None
    } else if has(b"builtin:omfile") && has(b"message lost, could not be processed") {
        Some(Notice::Dropped { is_local: false, period: 0 })
    } else if !has(b"due to rate-limiting") {
        None
    } else if has(b" to drop messages") {
        Some(Notice::Dropping)
    } else {
        // `(50 allowed within 600 seconds)`. The notice waits for the next line, which is a heartbeat at the latest.
        let after = find(message, b" within ").map_or(&[][..], |at| &message[at + 8..]);
        let period = nom::character::complete::u16::<_, ()>(after).map_or(0, |(_, seconds)| Time::from(seconds));
        Some(Notice::Dropped { is_local: has(b"imjournal") || has(b"imuxsock"), period: period + MINUTE })
    }
}
