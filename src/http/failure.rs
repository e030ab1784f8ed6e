//! Errors as JSON, with the right status.

use crate::store::Unavailable;
use axum::Json;
use axum::http::{HeaderValue, StatusCode, header};
use axum::response::{IntoResponse, Response};
use serde::Serialize;
use std::fmt::Display;
use utoipa::ToSchema;

#[derive(Clone, Debug, Serialize, ToSchema)]
#[schema(as = Error)]
pub struct Failure {
    #[serde(skip)]
    pub status: StatusCode,
    /// What went wrong, and what to do about it.
    pub error: String,
}

impl Failure {
    pub fn new(status: StatusCode, error: impl Display) -> Self {
        Failure { status, error: format!("{error:#}") }
    }

    pub fn bad_request(error: impl Display) -> Self {
        Failure::new(StatusCode::BAD_REQUEST, error)
    }

    pub fn unavailable(error: impl Display) -> Self {
        Failure::new(StatusCode::SERVICE_UNAVAILABLE, error)
    }

    /// The cause names servers and settings, which only the operator can act on. So it belongs in the log.
    pub fn without_database() -> Self {
        Failure::unavailable(
            "the database of leases (Redis) cannot be read just now. \
             Try again in a minute, or tell the operator: the server's log has the cause",
        )
    }

    pub fn panicked() -> Self {
        Failure::new(StatusCode::INTERNAL_SERVER_ERROR, "the server failed. Tell the operator: its log has the cause")
    }
}

/// For errors that are not the asker's doing.
impl From<anyhow::Error> for Failure {
    fn from(error: anyhow::Error) -> Self {
        tracing::error!("{error:#}");
        if error.is::<Unavailable>() {
            return Failure::without_database();
        }
        let error = format!("this cannot be answered. Pass the cause on to the operator: {error:#}");
        Failure::new(StatusCode::INTERNAL_SERVER_ERROR, error)
    }
}

impl IntoResponse for Failure {
    fn into_response(self) -> Response {
        let advice = match self.status {
            StatusCode::UNAUTHORIZED => Some([(header::WWW_AUTHENTICATE, HeaderValue::from_static("Bearer"))]),
            StatusCode::SERVICE_UNAVAILABLE => Some([(header::RETRY_AFTER, HeaderValue::from_static("5"))]),
            _ => None,
        };
        (self.status, advice, Json(self)).into_response()
    }
}
