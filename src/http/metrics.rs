//! Figures for Prometheus. None names an address or a subscriber.

use super::App;
use super::failure::Failure;
use super::status::{self, Daemon};
use crate::lease::text;
use crate::store::Covered;
use crate::time;
use axum::extract::State;
use axum::http::header;
use axum::response::IntoResponse;
use prometheus_client::encoding::prometheus_text;
use prometheus_client::metrics::counter::ConstCounter;
use prometheus_client::metrics::family::Family;
use prometheus_client::metrics::gauge::{ConstGauge, Gauge};
use prometheus_client::registry::Registry;
use std::sync::Arc;

/// Figures for Prometheus
#[utoipa::path(get, path = "/metrics",
    responses((status = 200, description = "The text format of Prometheus", body = String, content_type = "text/plain")))]
pub async fn metrics(State(app): State<Arc<App>>) -> Result<impl IntoResponse, Failure> {
    let mut registry = Registry::with_prefix("leasedex");
    let covered = status::covered(&app).await;
    registry.register("redis_up", "Whether Redis answers", ConstGauge::new(i64::from(covered.is_ok())));
    if let Ok(covered) = &covered {
        add_ages(&mut registry, covered);
    }
    if let Some(daemon) = app.daemon.as_deref().map(Daemon::of) {
        let unread = ConstGauge::new(daemon.unread_bytes as i64);
        registry.register("unread_bytes", "Bytes in the followed logs that are not yet read", unread);
        registry.register("lines_indexed", "DHCPUSER lines indexed", ConstCounter::new(daemon.lines_indexed));
        registry.register("lines_rejected", "DHCPUSER lines rejected", ConstCounter::new(daemon.lines_rejected));
        registry.register("gaps", "Times that lines were gone before they were read", ConstCounter::new(daemon.gaps));
    }
    registry.register("http_requests", "Requests, by their status", app.metrics.by_status.clone());
    registry.register("http_request_duration_seconds", "Time to answer a request", app.metrics.seconds.clone());
    let mut text = String::new();
    prometheus_text::encode(&mut text, &registry).map_err(anyhow::Error::new)?;
    Ok(([(header::CONTENT_TYPE, prometheus_text::CONTENT_TYPE)], text))
}

fn add_ages(registry: &mut Registry, covered: &Covered) {
    let now = time::now();
    if let Some(newest) = covered.newest() {
        registry.register("newest_line_age_seconds", "Age of the newest indexed line", ConstGauge::new(now - newest));
    }
    let of_hosts = Family::<[(&str, String); 1], Gauge>::default();
    for (host, newest) in covered.hosts().filter_map(|host| Some((host, covered.host(host).end()?))) {
        of_hosts.get_or_create(&[("host", text::shown(host).into_owned())]).set(now - newest);
    }
    registry.register("server_newest_line_age_seconds", "Age of each server's newest indexed line", of_hosts);
}
