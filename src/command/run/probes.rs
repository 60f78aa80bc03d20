use axum::Router;
use axum::extract::State;
use axum::http::StatusCode;
use axum::routing::get;
use berth_live::{Monitor, Role};

use crate::web::metrics;

const UNAVAILABLE: StatusCode = StatusCode::SERVICE_UNAVAILABLE;

pub fn router(monitor: Monitor) -> Router {
    Router::new()
        .route("/healthz", get(health))
        .route("/readyz", get(readiness))
        .merge(metrics::router("/metrics", monitor.clone()))
        .merge(metrics::router(metrics::YUNIKORN_PATH, monitor.clone()))
        .with_state(monitor)
}

/// The scheduler's thread answers, and the API server does not keep refusing the credentials. A restart reads the
/// kubeconfig again, so it may fix that. It cannot fix an outage of the API server.
async fn health(State(monitor): State<Monitor>) -> (StatusCode, &'static str) {
    match monitor.role().await {
        None => (UNAVAILABLE, "stopping\n"),
        Some(_) if monitor.is_locked_out() => (UNAVAILABLE, "unauthorized\n"),
        Some(_) => (StatusCode::OK, "ok\n"),
    }
}

/// A standby is ready too, or a rolling update would never get past it.
async fn readiness(State(monitor): State<Monitor>) -> (StatusCode, &'static str) {
    match monitor.role().await {
        Some(_) if monitor.is_locked_out() => (UNAVAILABLE, "unauthorized\n"),
        Some(Role::Leader) => (StatusCode::OK, "leader\n"),
        Some(Role::Standby) => (StatusCode::OK, "standby\n"),
        Some(Role::Shadow) => (StatusCode::OK, "shadow\n"),
        Some(Role::Starting) => (UNAVAILABLE, "starting\n"),
        None => (UNAVAILABLE, "stopping\n"),
    }
}
