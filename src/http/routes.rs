//! The paths, the OpenAPI document, and what holds for every request.

use super::failure::Failure;
use super::{App, counters, limits, metrics, page, questions, status, upload};
use axum::extract::{DefaultBodyLimit, Request, State};
use axum::http::{HeaderName, HeaderValue, StatusCode, header};
use axum::middleware::{self, Next};
use axum::response::{IntoResponse, Response};
use axum::routing::{get, post};
use axum::{Json, Router};
use std::sync::Arc;
use std::time::Instant;
use utoipa::OpenApi;
use utoipa::openapi::security::{Http, HttpAuthScheme, SecurityScheme};

const POLICY: &str = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; \
    base-uri 'none'; form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'";

static SAFE_HEADERS: [(HeaderName, HeaderValue); 4] = [
    (header::CONTENT_SECURITY_POLICY, HeaderValue::from_static(POLICY)),
    (header::CACHE_CONTROL, HeaderValue::from_static("no-store")),
    (header::REFERRER_POLICY, HeaderValue::from_static("no-referrer")),
    (header::X_CONTENT_TYPE_OPTIONS, HeaderValue::from_static("nosniff")),
];

#[derive(OpenApi)]
#[openapi(paths(
    questions::ip,
    questions::circuit,
    questions::mac,
    questions::user,
    upload::lookup,
    upload::preview,
    counters::counters,
    counters::counter,
    status::status,
    status::health,
    metrics::metrics
))]
struct Api;

pub fn router(app: Arc<App>) -> Router {
    let not_found = async || Failure::new(StatusCode::NOT_FOUND, "there is no such path. /openapi.json lists them");
    let wrong_method = async || Failure::new(StatusCode::METHOD_NOT_ALLOWED, "this path takes another method");
    page::files()
        .route("/api/v1/ip/{*value}", get(questions::ip))
        .route("/api/v1/circuit/{*value}", get(questions::circuit))
        .route("/api/v1/mac/{*value}", get(questions::mac))
        .route("/api/v1/user/{*value}", get(questions::user))
        .route("/api/v1/lookup", post(upload::lookup).layer(DefaultBodyLimit::max(limits::UPLOAD_BYTES)))
        .route("/api/v1/lookup/preview", post(upload::preview).layer(DefaultBodyLimit::max(limits::UPLOAD_BYTES)))
        .route("/api/v1/counters", get(counters::counters))
        .route("/api/v1/counters/{*name}", get(counters::counter))
        .route("/api/v1/status", get(status::status))
        .route("/healthz", get(status::health))
        .route("/metrics", get(metrics::metrics))
        .route("/openapi.json", get(async || Json(document())))
        .fallback(not_found)
        .method_not_allowed_fallback(wrong_method)
        .layer(middleware::from_fn_with_state(app.clone(), around_request))
        .with_state(app)
}

fn document() -> utoipa::openapi::OpenApi {
    let mut document = Api::openapi();
    document.info.license = None;
    let bearer = SecurityScheme::Http(Http::new(HttpAuthScheme::Bearer));
    document.components.get_or_insert_default().add_security_scheme("token", bearer);
    document
}

async fn around_request(State(app): State<Arc<App>>, request: Request, next: Next) -> Response {
    let began = Instant::now();
    let mut response = if request.uri().path_and_query().is_some_and(|url| url.as_str().len() > limits::URL_BYTES) {
        let error = format!("the URL is longer than {} bytes", limits::URL_BYTES);
        Failure::new(StatusCode::URI_TOO_LONG, error).into_response()
    } else {
        tokio::time::timeout(limits::REQUEST_TIME, next.run(request)).await.unwrap_or_else(|_| {
            let seconds = limits::REQUEST_TIME.as_secs();
            Failure::unavailable(format!("there was no answer within {seconds} seconds. Ask for less")).into_response()
        })
    };
    response.headers_mut().extend(SAFE_HEADERS.iter().cloned());
    app.metrics.count(response.status(), began.elapsed());
    response
}
