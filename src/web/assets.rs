//! The page's files, as they are written: there is no build step.

use axum::Router;
use axum::http::header::CONTENT_TYPE;
use axum::routing::get;

macro_rules! files {
    ($($path:literal),* $(,)?) => { [$((concat!("/assets/", $path), include_str!(concat!("assets/", $path)))),*] };
}

pub const DASHBOARD_PAGE: &str = include_str!("assets/index.html");
pub const REPLAY_PAGE: &str = include_str!("assets/replay.html");

/// With this page at the root.
pub fn router<S: Clone + Send + Sync + 'static>(page: &'static str) -> Router<S> {
    let files = files![
        "icon.svg",
        "frame.css",
        "parts.css",
        "charts.css",
        "main.js",
        "api.js",
        "charts.js",
        "dom.js",
        "keys.js",
        "parts.js",
        "position.js",
        "route.js",
        "words.js",
        "replay/main.js",
        "replay/plot.js",
        "replay/replay.css",
        "views/evictions.js",
        "views/job.js",
        "views/jobs.js",
        "views/node.js",
        "views/nodes.js",
        "views/overview.js",
        "views/pod.js",
        "views/pods.js",
        "views/queues.js",
        "views/search.js",
        "views/tiers.js",
        "views/verdict.js",
        "views/waiting.js",
    ];
    files.into_iter().chain([("/", page)]).fold(Router::new(), |router, (path, text)| {
        let media_type = match path.rsplit('.').next() {
            Some("js") => "text/javascript; charset=utf-8",
            Some("css") => "text/css; charset=utf-8",
            Some("svg") => "image/svg+xml",
            _ => "text/html; charset=utf-8",
        };
        router.route(path, get(async move || ([(CONTENT_TYPE, media_type)], text)))
    })
}
