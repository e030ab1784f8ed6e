//! Messages on standard error, for a terminal, a file or the journal.

use hashbrown::HashMap;
use std::fmt;
use std::io::IsTerminal;
use std::os::unix::fs::MetadataExt;
use std::sync::{Mutex, PoisonError};
use std::time::{Duration, Instant};
use tracing::callsite::Identifier;
use tracing::{Event, Level, Subscriber};
use tracing_subscriber::fmt::format::Writer;
use tracing_subscriber::fmt::{FmtContext, FormatEvent, FormatFields};
use tracing_subscriber::registry::LookupSpan;

/// A daemon says one kind of thing at most this often in a minute.
const BURST: u64 = 20;
const PERIOD: Duration = Duration::from_secs(60);

struct Format {
    is_journal: bool,
    is_terminal: bool,
    /// For each line of the code that logs: when its period began, and how often it has logged since.
    rates: Option<Mutex<HashMap<Identifier, (Instant, u64)>>>,
}

pub fn start(limits_rate: bool) {
    let format = Format {
        is_journal: is_journal(),
        is_terminal: std::io::stderr().is_terminal(),
        rates: limits_rate.then(Mutex::default),
    };
    tracing_subscriber::fmt().log_internal_errors(false).with_writer(std::io::stderr).event_format(format).init();
}

/// systemd names the device and inode of the stream that it gave us.
fn is_journal() -> bool {
    let stderr = std::fs::metadata("/proc/self/fd/2").map(|stderr| format!("{}:{}", stderr.dev(), stderr.ino()));
    std::env::var("JOURNAL_STREAM").is_ok_and(|stream| stderr.is_ok_and(|stderr| stderr == stream))
}

impl Format {
    /// What to add to a message, or `None` to leave it out.
    fn admit(&self, site: Identifier) -> Option<String> {
        let Some(rates) = &self.rates else { return Some(String::new()) };
        let mut rates = rates.lock().unwrap_or_else(PoisonError::into_inner);
        let (began, count) = rates.entry(site).or_insert((Instant::now(), 0));
        let mut left_out = 0;
        if began.elapsed() >= PERIOD {
            (*began, left_out) = (Instant::now(), std::mem::take(count).saturating_sub(BURST));
        }
        *count += 1;
        match *count {
            _ if left_out > 0 => Some(format!(" ({left_out} like this were left out)")),
            ..BURST => Some(String::new()),
            BURST => Some(" (more like this are left out for up to a minute)".into()),
            _ => None,
        }
    }
}

impl<S: Subscriber + for<'a> LookupSpan<'a>, N: for<'a> FormatFields<'a> + 'static> FormatEvent<S, N> for Format {
    fn format_event(&self, context: &FmtContext<'_, S, N>, mut out: Writer<'_>, event: &Event<'_>) -> fmt::Result {
        let Some(note) = self.admit(event.metadata().callsite()) else { return Ok(()) };
        let (priority, label) = match *event.metadata().level() {
            Level::ERROR => ("<3>", "error: "),
            Level::WARN => ("<4>", "warning: "),
            _ => ("<6>", ""),
        };
        // A progress bar may be on the line.
        let clear = if self.is_terminal { "\r\x1b[K" } else { "" };
        write!(out, "{clear}{}", if self.is_journal { priority } else { label })?;
        context.format_fields(out.by_ref(), event)?;
        writeln!(out, "{note}")
    }
}
