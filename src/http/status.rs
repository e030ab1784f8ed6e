//! How far the answers can be trusted: lag, coverage and health.

use super::audit::Asker;
use super::failure::Failure;
use super::questions::Refusals;
use super::{App, limits};
use crate::daemon;
use crate::query::{Hole, Overview, SourceReport};
use crate::shown::Utc;
use crate::time::{self, Span, Time};
use axum::Json;
use axum::extract::State;
use serde::Serialize;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use utoipa::ToSchema;

#[derive(Serialize, ToSchema)]
pub struct Status {
    /// The name that goes with the token.
    user: String,
    version: &'static str,
    /// The zone of a time without an offset.
    timezone: String,
    now: Utc,
    /// Leases that stopped before this time have been removed.
    kept_from: Option<Utc>,
    /// What all logs cover together.
    logs: Logs,
    /// What each server that sends lease lines covers.
    servers: Vec<SourceReport>,
    /// Null unless this process also follows the logs.
    daemon: Option<Daemon>,
}

#[derive(Serialize, ToSchema)]
struct Logs {
    /// Always null.
    host: Option<String>,
    newest_line: Option<Utc>,
    /// The age of the newest line.
    lag_seconds: Option<Time>,
    /// The times that no source covers.
    holes: Vec<Hole>,
    /// Whether there were more holes than are listed. The first then stands for all the older ones.
    truncated: bool,
}

/// Counts of lines are since the process started.
#[derive(Serialize, ToSchema)]
pub struct Daemon {
    pub unread_bytes: u64,
    pub lines_indexed: u64,
    pub lines_rejected: u64,
    /// How many times two parties seemed to hold an address at once.
    pub conflicts: u64,
    /// How many times lines were gone before they could be read.
    pub gaps: u64,
}

impl Daemon {
    pub fn of(status: &daemon::Status) -> Self {
        Daemon {
            unread_bytes: status.unread_bytes.load(Relaxed),
            lines_indexed: status.lines_indexed.load(Relaxed),
            lines_rejected: status.lines_rejected.load(Relaxed),
            conflicts: status.conflicts.load(Relaxed),
            gaps: status.gaps.load(Relaxed),
        }
    }
}

pub async fn overview(app: &App) -> Result<Overview, Failure> {
    app.database
        .read(|store| async move { Overview::read(&store, app.answering.silence, limits::HOLES - 1).await })
        .await
}

/// The age of the newest line, and the holes in the logs
#[utoipa::path(get, path = "/api/v1/status", security(("token" = [])),
    responses((status = 200, description = "The status", body = Status), Refusals))]
pub async fn status(State(app): State<Arc<App>>, asker: Asker) -> Result<Json<Status>, Failure> {
    let (overview, now) = (overview(&app).await?, time::now());
    let (newest, mut holes) = (overview.newest(), Hole::all(&overview.uncovered(Span::ALL)));
    let truncated = holes.drain(..holes.len().saturating_sub(limits::HOLES)).count() > 0 || overview.is_cut;
    holes.iter_mut().take(1).for_each(|first| first.from = None);
    let logs =
        Logs { host: None, newest_line: newest.map(Utc), lag_seconds: newest.map(|it| now - it), holes, truncated };
    Ok(Json(Status {
        user: asker.user.to_string(),
        version: env!("CARGO_PKG_VERSION"),
        timezone: time::zone_name(&app.zone),
        now: Utc(now),
        kept_from: overview.state.kept_from.map(Utc),
        logs,
        servers: overview.reports().collect(),
        daemon: app.daemon.as_deref().map(Daemon::of),
    }))
}

#[derive(Serialize, ToSchema)]
pub struct Health {
    #[schema(example = "ok")]
    status: &'static str,
}

/// Whether Redis answers
#[utoipa::path(get, path = "/healthz", responses(
    (status = 200, description = "It does", body = Health),
    (status = 503, description = "It does not", body = Failure)))]
pub async fn health(State(app): State<Arc<App>>) -> Result<Json<Health>, Failure> {
    // Without a token, nobody learns the name of a damaged key.
    let state = app.database.read(|store| async move { store.state().await }).await;
    state.map_err(|_| Failure::unavailable("Redis cannot be read. The server's log says why"))?;
    Ok(Json(Health { status: "ok" }))
}
