//! The HTTP API and the page.
//!
//! A request passes [`routes`] (limits, headers, the token), and its handler writes to the [`audit`]
//! log while it asks the [`database`].

mod audit;
mod connections;
mod counters;
mod database;
mod failure;
mod gather;
mod limits;
mod metrics;
mod page;
mod parameters;
mod questions;
mod routes;
mod status;
mod tokens;
mod upload;

pub use audit::AuditLog;
pub use tokens::Tokens;

use crate::store::{CounterSettings, Endpoint};
use crate::{daemon, query};
use anyhow::{Context, Result, anyhow};
use jiff::tz::TimeZone;
use std::net::TcpListener;
use std::sync::Arc;
use std::thread::JoinHandle;
use tokio::sync::{Semaphore, watch};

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

/// What the handlers share.
struct App {
    database: database::Database,
    auditor: audit::Auditor,
    tokens: Tokens,
    zone: TimeZone,
    answering: query::Options,
    counters: CounterSettings,
    daemon: Option<Arc<daemon::Status>>,
    metrics: metrics::Requests,
    /// Places for the questions that may read much of the database.
    wide_questions: Arc<Semaphore>,
}

impl App {
    fn new(options: Options) -> Self {
        let answering = query::Options { limit: limits::LEASES, ..options.answering };
        App {
            database: database::Database::new(options.endpoint, answering),
            auditor: audit::Auditor::new(options.audit_log),
            tokens: options.tokens,
            zone: options.zone,
            answering,
            counters: options.counters,
            daemon: options.daemon,
            metrics: metrics::Requests::default(),
            wide_questions: Arc::new(Semaphore::new(limits::WIDE_QUESTIONS)),
        }
    }
}

/// A server on threads of its own, so that it and the indexer never wait for each other.
pub struct Server {
    /// Dropping this stops it.
    stop: watch::Sender<()>,
    thread: JoinHandle<()>,
}

impl Server {
    pub fn start(listener: TcpListener, options: Options) -> Result<Server> {
        // Half the cores, as Redis and the indexer need theirs.
        let workers = std::thread::available_parallelism().map_or(1, |cores| (cores.get() / 2).clamp(1, 4));
        let runtime = tokio::runtime::Builder::new_multi_thread().worker_threads(workers).enable_all().build()?;
        listener.set_nonblocking(true)?;
        let (listener, router) = {
            let _inside = runtime.enter();
            (tokio::net::TcpListener::from_std(listener)?, routes::router(Arc::new(App::new(options))))
        };
        let (stop, stopped) = watch::channel(());
        let serve = move || {
            runtime.block_on(connections::serve(listener, router, stopped));
            runtime.shutdown_background();
        };
        let thread = std::thread::Builder::new().name("http".into()).spawn(serve).context("cannot start a thread")?;
        Ok(Server { stop, thread })
    }

    /// Takes no more connections, and gives the requests under way a moment to finish.
    pub fn stop(self) -> Result<()> {
        drop(self.stop);
        self.thread.join().map_err(|_| anyhow!("the HTTP server failed"))
    }
}
