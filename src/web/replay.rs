//! A replay's charts: one page, and the one document that it draws.

use axum::Router;
use axum::body::Bytes;
use axum::http::header::CONTENT_TYPE;
use axum::routing::get;

use super::{assets, reply};

/// `figures` is JSON.
pub fn router(figures: Bytes) -> Router {
    assets::router(assets::REPLAY_PAGE)
        .route("/api/v1/replay", get(async move || ([(CONTENT_TYPE, "application/json")], figures)))
        .fallback(async || reply::ApiError::not_found("there is no such route"))
}
