//! What Prometheus scrapes.

use axum::Router;
use axum::extract::State;
use axum::http::header::{ACCEPT, CONTENT_TYPE};
use axum::http::{HeaderMap, StatusCode};
use axum::response::IntoResponse;
use axum::routing::get;
use berth_live::{MetricsFormat, Monitor};

/// Where YuniKorn's users' scrape configurations look.
pub const YUNIKORN_PATH: &str = "/ws/v1/metrics";

pub fn router<S>(path: &str, monitor: Monitor) -> Router<S> {
    Router::new().route(path, get(metrics)).with_state(monitor)
}

/// OpenMetrics is for those who ask for it. Other readers, `promtool` among them, take its counters for untyped series.
async fn metrics(State(monitor): State<Monitor>, headers: HeaderMap) -> Result<impl IntoResponse, StatusCode> {
    let accept = headers.get(ACCEPT).and_then(|accept| accept.to_str().ok()).unwrap_or_default();
    let format = if accept.contains("application/openmetrics-text") {
        MetricsFormat::OpenMetrics
    } else {
        MetricsFormat::Prometheus
    };
    let text = monitor.metrics(format).await.ok_or(StatusCode::SERVICE_UNAVAILABLE)?;
    Ok(([(CONTENT_TYPE, format.content_type())], text))
}
