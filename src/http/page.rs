//! The page's files, built into the binary. They hold no data, so they need no token.

use axum::Router;
use axum::http::header;
use axum::routing::get;

const SCRIPT: &str = "text/javascript; charset=utf-8";

/// Path, type and content.
const FILES: [(&str, &str, &str); 14] = [
    ("/", "text/html; charset=utf-8", include_str!("page/index.html")),
    ("/page/icon.svg", "image/svg+xml", include_str!("page/icon.svg")),
    ("/page/style.css", "text/css; charset=utf-8", include_str!("page/style.css")),
    ("/page/charts.css", "text/css; charset=utf-8", include_str!("page/charts.css")),
    ("/page/answer.js", SCRIPT, include_str!("page/answer.js")),
    ("/page/api.js", SCRIPT, include_str!("page/api.js")),
    ("/page/bulk.js", SCRIPT, include_str!("page/bulk.js")),
    ("/page/dom.js", SCRIPT, include_str!("page/dom.js")),
    ("/page/main.js", SCRIPT, include_str!("page/main.js")),
    ("/page/search.js", SCRIPT, include_str!("page/search.js")),
    ("/page/status.js", SCRIPT, include_str!("page/status.js")),
    ("/page/time.js", SCRIPT, include_str!("page/time.js")),
    ("/page/timeline.js", SCRIPT, include_str!("page/timeline.js")),
    ("/page/wording.js", SCRIPT, include_str!("page/wording.js")),
];

pub fn files<State: Clone + Send + Sync + 'static>() -> Router<State> {
    FILES.into_iter().fold(Router::new(), |router, (path, kind, content)| {
        router.route(path, get(async move || ([(header::CONTENT_TYPE, kind)], content)))
    })
}
