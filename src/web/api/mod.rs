//! `/api/v1`. Its JSON is a public interface, built from the types of `crate::report` wherever they have the facts.

mod domains;
mod evictions;
mod jobs;
mod list;
mod nodes;
mod pods;
mod queues;
mod summary;
mod waiting;

use axum::Router;
use axum::routing::get;
use berth_engine::model::{Labels, Time};
use serde::{Serialize, Serializer};

pub use self::pods::Explained;
use super::dashboard::Dashboard;

pub fn router() -> Router<Dashboard> {
    Router::new()
        .route("/summary", get(summary::get))
        .route("/queues", get(queues::list))
        .route("/waiting", get(waiting::list))
        .route("/jobs", get(jobs::list))
        .route("/jobs/{*name}", get(jobs::get))
        .route("/pods", get(pods::list))
        .route("/pods/{namespace}/{name}", get(pods::get))
        .route("/pods/{namespace}/{name}/explanation", get(pods::explain))
        .route("/nodes", get(nodes::list))
        .route("/nodes/{name}", get(nodes::get))
        .route("/domains", get(domains::list))
        .route("/evictions", get(evictions::list))
}

/// A time as Kubernetes writes it.
struct Timestamp(Time);

impl Serialize for Timestamp {
    fn serialize<S: Serializer>(&self, to: S) -> Result<S::Ok, S::Error> {
        berth_objects::format_time(self.0).serialize(to)
    }
}

/// All labels, or only the one with this key.
struct LabelMap<'a>(&'a Labels, Option<&'a str>);

impl Serialize for LabelMap<'_> {
    fn serialize<S: Serializer>(&self, to: S) -> Result<S::Ok, S::Error> {
        to.collect_map(self.0.iter().filter(|(key, _)| self.1.is_none_or(|only| *key == only)))
    }
}
