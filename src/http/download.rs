//! An answer that a browser saves as a file.

use axum::http::header;
use axum::response::{IntoResponse, Response};

pub fn csv_file(name: &str, csv: Vec<u8>) -> Response {
    file(name, "text/csv; charset=utf-8", csv)
}

pub fn file(name: &str, kind: &'static str, bytes: Vec<u8>) -> Response {
    let kind = [(header::CONTENT_TYPE, kind)];
    (kind, [(header::CONTENT_DISPOSITION, format!("attachment; filename=\"{name}\""))], bytes).into_response()
}
