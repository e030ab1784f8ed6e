//! An answer that a browser saves as a file.

use axum::http::header;
use axum::response::{IntoResponse, Response};

pub fn csv_file(name: &str, csv: Vec<u8>) -> Response {
    let kind = [(header::CONTENT_TYPE, "text/csv; charset=utf-8")];
    (kind, [(header::CONTENT_DISPOSITION, format!("attachment; filename=\"{name}\""))], csv).into_response()
}
