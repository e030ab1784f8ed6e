//! Looking through a log as the indexer reads it, without indexing it.

use super::Wanted;
use super::scan::{Batch, Scanner};
use crate::input::{Lines, Next};
use crate::syslog::{Dater, Grant, Rejection};
use crate::time::{self, Time};
use std::io::{self, Read};

pub struct Seen {
    pub time: Time,
    pub has_offset: bool,
    /// For a DHCPUSER line.
    pub grant: Option<Grant>,
}

/// Shows `visit` each whole line that is DHCPUSER or would be rejected, and the stamps of the others.
pub fn inspect(
    text: impl Read,
    mut dater: Dater,
    wanted: &Wanted,
    mut visit: impl FnMut(Result<Seen, Rejection>),
) -> io::Result<()> {
    let (mut lines, mut scanner, mut batch, now) =
        (Lines::new(text), Scanner::default(), Batch::default(), time::now());
    loop {
        match lines.peek_block()? {
            Next::Line(block) => scanner.scan(block, &wanted.programs, &mut batch),
            Next::TooLong => batch.set_too_long(),
            Next::End => return Ok(()),
        }
        for stretch in &batch.stretches {
            stretch.rejection.into_iter().map(Err).for_each(&mut visit);
            let Some(stamp) = stretch.stamp else { continue };
            let time = dater.date(&stamp, now);
            let seen = |grant| time.map(|time| Seen { time, has_offset: stamp.offset.is_some(), grant });
            if time.is_ok() {
                visit(seen(None));
            }
            for body in &batch.bodies[stretch.bodies.start as usize..stretch.bodies.end as usize] {
                let fields = batch.fields(body, lines.block());
                visit(fields.and_then(|fields| seen(Some(fields.grant(&wanted.no_circuit)))));
            }
        }
        lines.consume_bytes(lines.block().len());
    }
}
