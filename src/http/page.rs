//! The page's files, built into the binary. They hold no data, so they need no token.

use axum::Router;
use axum::http::header;
use axum::routing::get;

/// Each file's name and content.
macro_rules! embedded {
    ($($name:literal),* $(,)?) => { [$(($name, include_str!(concat!("page/", $name)))),*] };
}

const FILES: &[(&str, &str)] = &embedded![
    "index.html",
    "icon.svg",
    "style.css",
    "charts.css",
    "answer.js",
    "api.js",
    "bulk.js",
    "dom.js",
    "leases.js",
    "main.js",
    "paged.js",
    "place.js",
    "question.js",
    "reading.js",
    "results.js",
    "search.js",
    "session.js",
    "statement.js",
    "status.js",
    "subject.js",
    "time.js",
    "timeline.js",
    "wording.js",
];

pub fn files<State: Clone + Send + Sync + 'static>() -> Router<State> {
    FILES.iter().fold(Router::new(), |router, &(name, content)| {
        let kind = match name.rsplit('.').next() {
            Some("html") => "text/html; charset=utf-8",
            Some("css") => "text/css; charset=utf-8",
            Some("svg") => "image/svg+xml",
            _ => "text/javascript; charset=utf-8",
        };
        let path = if name == "index.html" { "/".into() } else { format!("/page/{name}") };
        router.route(&path, get(async move || ([(header::CONTENT_TYPE, kind)], content)))
    })
}
