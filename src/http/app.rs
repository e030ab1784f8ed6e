//! The server's options, and what its handlers share.

use super::audit::{AuditLog, Auditor};
use super::database::Database;
use super::limits;
use super::request_metrics::RequestMetrics;
use super::tokens::Tokens;
use crate::store::{CounterSettings, Endpoint};
use crate::{daemon, query};
use jiff::tz::TimeZone;
use std::sync::Arc;
use tokio::sync::Semaphore;

pub struct Options {
    pub endpoint: Endpoint,
    /// For a time without an offset, unless the question names a zone.
    pub zone: TimeZone,
    /// The server has its own limit on leases.
    pub answering: query::Options,
    pub counters: CounterSettings,
    pub tokens: Tokens,
    pub audit_log: AuditLog,
    /// The figures of the daemon in this process, if there is one.
    pub daemon: Option<Arc<daemon::Status>>,
}

pub struct App {
    pub database: Database,
    pub auditor: Auditor,
    pub tokens: Tokens,
    pub zone: TimeZone,
    pub answering: query::Options,
    pub counters: CounterSettings,
    pub daemon: Option<Arc<daemon::Status>>,
    pub metrics: RequestMetrics,
    /// Permits for the questions that may read much of the database. Many at once would hold up all others.
    pub wide_questions: Arc<Semaphore>,
}

impl App {
    pub fn new(options: Options) -> Self {
        let answering = query::Options { limit: limits::LEASES, ..options.answering };
        App {
            database: Database::new(options.endpoint, answering.clone()),
            auditor: Auditor::new(options.audit_log),
            tokens: options.tokens,
            zone: options.zone,
            answering,
            counters: options.counters,
            daemon: options.daemon,
            metrics: RequestMetrics::default(),
            wide_questions: Arc::new(Semaphore::new(limits::WIDE_QUESTIONS)),
        }
    }
}
