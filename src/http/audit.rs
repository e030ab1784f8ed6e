//! The audit log: one JSON object a line for each question, written before its answer leaves.

use super::failure::Failure;
use super::gather::Gatherer;
use crate::query::When;
use crate::shown::Utc;
use crate::time::{self, Time};
use anyhow::{Context, Result};
use serde::Serialize;
use std::fs::{File, OpenOptions};
use std::io::{self, Write};
use std::net::IpAddr;
use std::os::unix::fs::OpenOptionsExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;

/// A file, or standard error.
pub struct AuditLog {
    path: Option<PathBuf>,
    /// The last write failed, and may have left half a line, which would spoil the next entry.
    is_torn: AtomicBool,
}

impl AuditLog {
    pub fn new(path: Option<&Path>) -> Result<Self> {
        if let Some(path) = path {
            open(path).with_context(|| format!("cannot write the audit log {}", path.display()))?;
        }
        Ok(AuditLog { path: path.map(Path::to_owned), is_torn: AtomicBool::new(false) })
    }

    fn append(&self, mut lines: Vec<u8>) -> io::Result<()> {
        if self.is_torn.load(Relaxed) {
            lines.insert(0, b'\n');
        }
        // Opened each time, so that rotating it takes no signal.
        let written = match &self.path {
            Some(path) => open(path)?.write_all(&lines),
            None => io::stderr().write_all(&lines),
        };
        self.is_torn.store(written.is_err(), Relaxed);
        written
    }
}

fn open(path: &Path) -> io::Result<File> {
    OpenOptions::new().append(true).create(true).mode(0o600).open(path)
}

/// Someone with a token. A handler that takes this is closed to all others.
#[derive(Serialize)]
pub struct Asker {
    #[serde(serialize_with = "as_text")]
    pub user: Arc<str>,
    pub client: Option<IpAddr>,
    /// As the request claims it. Only a proxy that sets it makes it true.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub forwarded_for: Option<String>,
}

fn as_text<S: serde::Serializer>(text: &str, serializer: S) -> Result<S::Ok, S::Error> {
    serializer.serialize_str(text)
}

/// What was asked.
pub struct Asked {
    /// `ip`, `circuit`, `mac` or `lookup`.
    pub kind: &'static str,
    pub value: String,
    pub when: When,
    pub tolerance: Time,
}

#[derive(Serialize)]
struct Entry<'a> {
    time: Utc,
    #[serde(flatten)]
    asker: &'a Asker,
    case: Option<&'a str>,
    question: &'a str,
    value: &'a str,
    at: Option<Utc>,
    from: Option<Utc>,
    to: Option<Utc>,
    /// In seconds. The answer may name every holder this near `at`.
    #[serde(skip_serializing_if = "Option::is_none")]
    tolerance: Option<Time>,
}

pub struct Auditor(Gatherer<Vec<u8>, bool>);

impl Auditor {
    pub fn new(log: AuditLog) -> Self {
        let log = Arc::new(log);
        Auditor(Gatherer::new(move |entries: Vec<Vec<u8>>| {
            let log = log.clone();
            async move {
                let count = entries.len();
                let written = tokio::task::spawn_blocking(move || log.append(entries.concat())).await;
                let written = written.unwrap_or_else(|panic| Err(panic.into()));
                if let Err(error) = &written {
                    tracing::error!("cannot write the audit log, so no question is answered: {error}");
                }
                vec![written.is_ok(); count]
            }
        }))
    }

    pub async fn record(
        &self,
        asker: &Asker,
        case: Option<&str>,
        questions: impl IntoIterator<Item = Asked>,
    ) -> Result<(), Failure> {
        let (time, mut lines) = (Utc(time::now()), Vec::with_capacity(256));
        for Asked { kind, value, when, tolerance } in questions {
            let (at, from, to) = when.times();
            let tolerance = (tolerance > 0).then_some(tolerance);
            let entry = Entry { time, asker, case, question: kind, value: &value, at, from, to, tolerance };
            serde_json::to_writer(&mut lines, &entry).map_err(anyhow::Error::new)?;
            lines.push(b'\n');
        }
        match self.0.submit(lines).await {
            Some(true) => Ok(()),
            _ => Err(Failure::unavailable("the audit log cannot be written, so no question is answered")),
        }
    }
}
