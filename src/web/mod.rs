//! The dashboard and the read-only HTTP API, over a running scheduler or a settled plan.
//!
//! ```text
//! guard ─┬─ assets                                              the page, compiled in
//!        ├─ replay                                              the charts of `berth replay`
//!        ├─ metrics                                             for Prometheus
//!        ├─ api ──────┬─ dashboard ─ cluster_view ─ source      one shared copy of the state, taken on demand
//!        └─ yunikorn ─┘                               └ budget  the share of the scheduler's time that this may take
//! ```

mod api;
mod assets;
mod budget;
mod cluster_view;
mod dashboard;
mod guard;
pub mod metrics;
mod replay;
mod reply;
mod source;
mod yunikorn;

use std::net::{Ipv4Addr, SocketAddr, TcpListener};

use anyhow::Context;
use axum::Router;
use berth_live::Service;
use serde::Serialize;

use self::dashboard::Dashboard;
pub use self::source::Paper;
use self::source::Source;

/// That of YuniKorn's API, so that its users' scripts need no change.
pub const DEFAULT_PORT: u16 = 9080;

/// The routes for a running scheduler. `address` is where they will be served, if not on the default one.
pub fn router(service: &Service, address: Option<SocketAddr>) -> Router {
    let dashboard = Dashboard::new(Source::live(service));
    tokio::spawn(yunikorn::history::record(dashboard.clone()));
    let metrics = metrics::router(metrics::YUNIKORN_PATH, service.monitor());
    guard::around(routes(dashboard).merge(metrics), is_on_loopback(address))
}

pub fn serve(paper: Paper, address: Option<SocketAddr>) -> anyhow::Result<()> {
    serve_offline(address, || routes(Dashboard::new(Source::paper(paper))))
}

pub fn serve_replay(figures: &impl Serialize, address: Option<SocketAddr>) -> anyhow::Result<()> {
    let figures = serde_json::to_vec(figures)?;
    serve_offline(address, || replay::router(figures.into()))
}

/// Serves until the process is ended. With no address, any port on loopback will do if the default is taken.
fn serve_offline(address: Option<SocketAddr>, routes: impl FnOnce() -> Router) -> anyhow::Result<()> {
    let listener = match address {
        Some(address) => TcpListener::bind(address).with_context(|| format!("--serve: cannot listen on {address}"))?,
        None => TcpListener::bind(&[DEFAULT_PORT, 0].map(|port| SocketAddr::from((Ipv4Addr::LOCALHOST, port)))[..])
            .context("--serve: cannot listen on loopback")?,
    };
    listener.set_nonblocking(true)?;
    eprintln!("\nServing the dashboard on http://{} (Ctrl-C stops it)", listener.local_addr()?);
    tokio::runtime::Builder::new_current_thread().enable_all().build()?.block_on(async {
        let listener = tokio::net::TcpListener::from_std(listener)?;
        Ok(axum::serve(listener, guard::around(routes(), is_on_loopback(address))).await?)
    })
}

fn routes(dashboard: Dashboard) -> Router {
    Router::new()
        .merge(assets::router(assets::DASHBOARD_PAGE))
        .nest("/api/v1", api::router())
        .nest("/ws/v1", yunikorn::router())
        .fallback(async || reply::ApiError::not_found("there is no such route"))
        .with_state(dashboard)
}

fn is_on_loopback(address: Option<SocketAddr>) -> bool {
    address.is_none_or(|address| address.ip().to_canonical().is_loopback())
}
