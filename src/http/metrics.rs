//! Figures for Prometheus. None names an address or a subscriber.

use super::App;
use super::failure::Failure;
use super::status::{self, Daemon};
use crate::query::{Overview, SourceReport};
use crate::time::{self, DAY};
use axum::extract::State;
use axum::http::header;
use axum::response::IntoResponse;
use prometheus_client::encoding::prometheus_text;
use prometheus_client::metrics::counter::ConstCounter;
use prometheus_client::metrics::family::Family;
use prometheus_client::metrics::gauge::{ConstGauge, Gauge};
use prometheus_client::registry::Registry;
use std::sync::Arc;
use std::sync::atomic::AtomicU64;

/// Figures for Prometheus
#[utoipa::path(get, path = "/metrics",
    responses((status = 200, description = "The text format of Prometheus", body = String, content_type = "text/plain")))]
pub async fn metrics(State(app): State<Arc<App>>) -> Result<impl IntoResponse, Failure> {
    let mut registry = Registry::with_prefix("leasedex");
    let overview = status::overview(&app).await;
    registry.register("redis_up", "Whether Redis answers", ConstGauge::new(i64::from(overview.is_ok())));
    if let Ok(overview) = &overview {
        add_sources(&mut registry, overview);
    }
    if let Some(daemon) = app.daemon.as_deref().map(Daemon::of) {
        let unread = ConstGauge::new(daemon.unread_bytes as i64);
        registry.register("unread_bytes", "Bytes in the followed logs that are not yet read", unread);
        registry.register("lines_indexed", "DHCPUSER lines indexed", ConstCounter::new(daemon.lines_indexed));
        registry.register("lines_rejected", "DHCPUSER lines rejected", ConstCounter::new(daemon.lines_rejected));
        registry.register("conflicts", "Times that two parties held an address", ConstCounter::new(daemon.conflicts));
        registry.register("gaps", "Times that lines were gone before they were read", ConstCounter::new(daemon.gaps));
    }
    registry.register("http_requests", "Requests, by their status", app.metrics.by_status.clone());
    registry.register("http_request_duration_seconds", "Time to answer a request", app.metrics.seconds.clone());
    let mut text = String::new();
    prometheus_text::encode(&mut text, &registry).map_err(anyhow::Error::new)?;
    Ok(([(header::CONTENT_TYPE, prometheus_text::CONTENT_TYPE)], text))
}

fn add_sources(registry: &mut Registry, overview: &Overview) {
    let (now, reports) = (time::now(), Vec::from_iter(overview.reports()));
    if let Some(newest) = overview.newest() {
        registry.register("newest_line_age_seconds", "Age of the newest indexed line", ConstGauge::new(now - newest));
    }
    let mut add = |name: &str, help: &str, value: &dyn Fn(&SourceReport) -> Option<f64>| {
        let gauges = Family::<[(&str, String); 1], Gauge<f64, AtomicU64>>::default();
        for (report, value) in reports.iter().filter_map(|report| Some((report, value(report)?))) {
            gauges.get_or_create(&[("host", report.host.clone())]).set(value);
        }
        registry.register(format!("server_{name}"), help, gauges);
    };
    let recent = |it: &SourceReport| it.closed_holes().filter(|hole| hole.to > now - DAY).count();
    add("newest_line_age_seconds", "Age of each server's newest indexed line", &|it| Some(it.lag_seconds? as f64));
    add("lines_per_second", "Each server's rate, up to its newest line", &|it| it.lines_a_second);
    add("clock_error_seconds", "How far each server's stamps are ahead", &|it| Some(it.clock_error_seconds? as f64));
    add("silent", "1 while a server is in a hole", &|it| Some(f64::from(it.is_silent)));
    add("recent_holes", "Each server's holes that ended in the last day", &|it| Some(recent(it) as f64));
}
