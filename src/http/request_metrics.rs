//! How many requests were answered, and how fast.

use axum::http::StatusCode;
use prometheus_client::metrics::counter::Counter;
use prometheus_client::metrics::family::Family;
use prometheus_client::metrics::histogram::{Histogram, exponential_buckets};
use std::time::Duration;

pub struct RequestMetrics {
    pub by_status: Family<[(&'static str, u16); 1], Counter>,
    pub seconds: Histogram,
}

impl Default for RequestMetrics {
    fn default() -> Self {
        RequestMetrics { by_status: Family::default(), seconds: Histogram::new(exponential_buckets(0.000_25, 4.0, 9)) }
    }
}

impl RequestMetrics {
    pub fn count(&self, status: StatusCode, took: Duration) {
        self.by_status.get_or_create(&[("code", status.as_u16())]).inc();
        self.seconds.observe(took.as_secs_f64());
    }
}
