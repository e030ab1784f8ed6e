//! Reading one file's lines into a window.

use super::Window;
use crate::input::{Lines, Next};
use crate::syslog::{self, Dater, Header, Rejection, Stamp};
use crate::time::{self, MINUTE, Time};
use std::io::{self, Read};

/// Stamps that step back further than this come from another stretch of log, as when files were joined.
const STEP_BACK: Time = 30 * MINUTE;

/// Why a reader stopped.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Pause {
    /// Its next DHCPUSER line has this time, which is after the limit.
    Before(Time),
    /// The window is full.
    Full,
    /// No whole line is left, for now.
    End,
}

pub struct Reader<R> {
    pub lines: Lines<R>,
    pub place: Place,
}

/// What a reader knows of the lines behind it.
pub struct Place {
    /// The file, as messages name it.
    pub name: String,
    /// How many lines have been read.
    pub number: u64,
    pub dater: Dater,
    /// The time from which the log has been read without a break.
    pub read_since: Option<Time>,
    header: Header,
    /// The last stamp and its time, and the last host and whether its program counts.
    dated: Option<(Stamp, Result<Time, Rejection>)>,
    sender: Option<(u32, bool)>,
    /// The last host and time that were noted for a line that was passed over.
    heard: Option<(u32, Time)>,
    now: Time,
}

impl<R: Read> Reader<R> {
    pub fn new(source: R, name: String, dater: Dater) -> Self {
        let (header, now) = (Header::default(), time::now());
        let place =
            Place { name, number: 0, dater, read_since: None, header, dated: None, sender: None, heard: None, now };
        Reader { lines: Lines::new(source), place }
    }

    /// Reads lines into `window`, up to and with the DHCPUSER lines of the second `until`.
    pub fn pump(&mut self, window: &mut Window, until: Time) -> io::Result<Pause> {
        self.place.begin();
        while !window.is_full() {
            match self.lines.peek()? {
                Next::Line(line) => {
                    if let Some(later) = self.place.take(line, true, window, until) {
                        return Ok(Pause::Before(later));
                    }
                    self.lines.consume();
                }
                Next::TooLong => self.place.reject(Rejection::LongLine, window),
                Next::End => return Ok(Pause::End),
            }
        }
        Ok(Pause::Full)
    }

    /// At the very end of a file, reads a last line that has no newline.
    pub fn finish(&mut self, window: &mut Window, until: Time) -> Pause {
        self.place.begin();
        if !self.lines.rest().is_empty() {
            if let Some(later) = self.place.take(self.lines.rest(), false, window, until) {
                return Pause::Before(later);
            }
            self.lines.consume_rest();
        }
        Pause::End
    }

    /// Whether the line that waits for its newline shows that it lacks nothing else.
    pub fn rest_is_whole(&self) -> bool {
        syslog::ends_in_whole_mac(self.lines.rest())
    }

    /// Reads a last line that has no newline, with its end taken from another file.
    pub fn finish_with(&mut self, end: &[u8], window: &mut Window) {
        self.place.begin();
        self.place.take(&[self.lines.rest(), end].concat(), true, window, Time::MAX);
        self.lines.consume_rest();
    }
}

impl Place {
    /// Forgets what may have gone stale: the window can have been cleared, and the clock has moved.
    fn begin(&mut self) {
        (self.dated, self.sender, self.heard, self.now) = (None, None, None, time::now());
    }

    /// Takes a line, unless it is a DHCPUSER line after `until`: then this gives its time.
    #[inline]
    fn take(&mut self, line: &[u8], has_newline: bool, window: &mut Window, until: Time) -> Option<Time> {
        let line = syslog::trim(line);
        let Some((stamp, rest)) = self.header.read_stamp(line) else {
            self.pass_over_unless_word(line, window);
            return None;
        };
        let time = match self.dated {
            Some((last, time)) if last == stamp => time,
            _ => self.date(stamp),
        };
        let (changed, message) = self.header.read_sender(rest);
        let (host, counts) = match self.sender {
            Some(sender) if !changed => sender,
            _ => self.note_sender(window),
        };
        match (message.map(|message| syslog::body(message).filter(|_| counts)), time) {
            (Some(Some(_)), Ok(time)) if time > until => return Some(time),
            (Some(Some(body)), _) if !has_newline && !syslog::ends_in_whole_mac(body) => {
                self.reject(Rejection::NoNewline, window);
            }
            (Some(Some(body)), _) => {
                match time.and_then(|time| window.add(body, host, time, self.read_since.unwrap_or(time))) {
                    Ok(()) => self.count_taken(window),
                    Err(rejection) => self.reject(rejection, window),
                }
            }
            (None, _) if syslog::has_word(line) => self.reject(Rejection::NoHeader, window),
            (_, time) => {
                if let Some(time) = time.ok().filter(|&time| has_newline && self.heard != Some((host, time))) {
                    window.hear(host, time);
                    self.heard = Some((host, time));
                }
                self.pass_over(window);
            }
        }
        None
    }

    #[cold]
    fn date(&mut self, stamp: Stamp) -> Result<Time, Rejection> {
        let previous = self.dater.state.previous;
        let time = self.dater.date(&stamp, self.now);
        if let Ok(time) = time
            && (self.read_since.is_none() || previous.is_some_and(|previous| time < previous - STEP_BACK))
        {
            self.read_since = Some(time);
        }
        self.dated = Some((stamp, time));
        time
    }

    fn note_sender(&mut self, window: &mut Window) -> (u32, bool) {
        let (sender, programs) = (self.header.sender(), &window.options.programs);
        let counts = programs.is_empty() || programs.iter().any(|program| program.as_bytes() == sender.program);
        *self.sender.insert((window.host(&sender.host), counts))
    }

    #[inline]
    fn count_taken(&mut self, window: &mut Window) {
        self.number += 1;
        window.totals.read += 1;
        if window.options.explain {
            window.labels.push(format!("{}:{}", self.name, self.number));
        }
    }

    fn pass_over_unless_word(&mut self, line: &[u8], window: &mut Window) {
        if syslog::has_word(line) { self.reject(Rejection::NoHeader, window) } else { self.pass_over(window) }
    }

    #[inline]
    fn pass_over(&mut self, window: &mut Window) {
        self.number += 1;
        window.totals.read += 1;
        window.totals.passed_over += 1;
    }

    #[cold]
    fn reject(&mut self, rejection: Rejection, window: &mut Window) {
        self.number += 1;
        window.totals.read += 1;
        window.reject(self.dater.state.previous.unwrap_or(self.now));
        tracing::warn!("{}:{}: line rejected: {rejection}", self.name, self.number);
    }
}

/// Of sources whose next lines have these times, which goes first, and up to which second it may
/// go on. Within a second, the source that comes earlier here goes first.
pub fn next_in_time(heads: impl Iterator<Item = Option<Time>> + Clone) -> Option<(usize, Time)> {
    let heads = heads.enumerate().filter_map(|(index, head)| Some((head?, index)));
    let (_, first) = heads.clone().min()?;
    let others = heads.filter(|&(_, index)| index != first);
    let until = others.map(|(head, index)| if index < first { head.saturating_sub(1) } else { head }).min();
    Some((first, until.unwrap_or(Time::MAX)))
}
