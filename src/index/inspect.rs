//! Looking through a log without indexing it.

use crate::input::{Lines, Next};
use crate::syslog::{self, Dater, Grant, Header, Rejection};
use crate::time::{self, Time};
use std::io::{self, Read};

pub(super) struct Seen {
    pub time: Time,
    pub has_offset: bool,
    /// For a DHCPUSER line.
    pub grant: Option<Grant>,
}

/// Shows `visit` each whole line that has a stamp or would be rejected.
pub(super) fn scan(
    text: impl Read,
    mut dater: Dater,
    no_circuit: &[String],
    mut visit: impl FnMut(Result<Seen, Rejection>),
) -> io::Result<()> {
    let (mut lines, mut header, now) = (Lines::new(text), Header::default(), time::now());
    let mut read = |line: &[u8]| {
        let Some((stamp, rest)) = header.read_stamp(line) else {
            return syslog::has_word(line).then_some(Err(Rejection::NoHeader));
        };
        let grant = header.read_sender(rest).1.and_then(syslog::body).map(|body| syslog::grant(body, no_circuit));
        match (dater.date(&stamp, now), grant) {
            (Err(_), None) => None,
            (Err(why), _) | (_, Some(Err(why))) => Some(Err(why)),
            (Ok(time), grant) => {
                Some(Ok(Seen { time, has_offset: stamp.offset.is_some(), grant: grant.and_then(Result::ok) }))
            }
        }
    };
    loop {
        match lines.peek()? {
            Next::Line(line) => read(syslog::trim(line)).into_iter().for_each(&mut visit),
            Next::TooLong => visit(Err(Rejection::LongLine)),
            Next::End => return Ok(()),
        }
        lines.consume();
    }
}
