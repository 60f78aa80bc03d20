//! `/ws/v1`: the routes of YuniKorn's that its web page and its users' scripts read, in its JSON.

mod applications;
mod cluster;
pub mod history;
mod nodes;
mod queues;
mod usage;
mod wire;

use axum::extract::rejection::PathRejection;
use axum::extract::{FromRequestParts, Path};
use axum::http::request::Parts;
use axum::response::{IntoResponse, Response};
use axum::routing::{get, post};
use axum::{Json, Router};
use serde::Deserialize;
use serde_json::json;

use super::cluster_view::ClusterView;
use super::dashboard::Dashboard;
use super::reply::{ApiError, Reply};

/// The only one that YuniKorn uses on Kubernetes.
const PARTITION: &str = "default";
/// YuniKorn's default `service.clusterId`.
const CLUSTER: &str = "mycluster";

pub fn router() -> Router<Dashboard> {
    let partition = Router::new()
        .route("/queues", get(queues::tree))
        .route("/queue/{queue}", get(queues::one))
        .route("/queue/{queue}/applications", get(applications::list))
        .route("/queue/{queue}/applications/{state}", get(applications::list))
        .route("/applications/{state}", get(applications::list))
        .route("/queue/{queue}/application/{application}", get(applications::one))
        .route("/application/{application}", get(applications::one))
        .route("/usage/users", get(usage::users))
        .route("/usage/user/{holder}", get(usage::users))
        .route("/usage/groups", get(usage::groups))
        .route("/usage/group/{holder}", get(usage::groups))
        .route("/nodes", get(nodes::list))
        .route("/node/{node}", get(nodes::one));
    Router::new()
        .route("/clusters", get(cluster::clusters))
        .route("/partitions", get(cluster::partitions))
        .route("/history/apps", get(history::applications))
        .route("/history/containers", get(history::containers))
        .route("/scheduler/healthcheck", get(cluster::health))
        .route("/scheduler/node-utilizations", get(nodes::utilizations))
        .route("/validate-conf", post(cluster::validate))
        .nest("/partition/{partition}", partition)
        .fallback(async || YuniKornError(ApiError::not_found("Berth does not serve this route")))
}

/// An error in YuniKorn's form.
struct YuniKornError(ApiError);

type Answer = Result<Response, YuniKornError>;

impl From<ApiError> for YuniKornError {
    fn from(fault: ApiError) -> Self {
        Self(fault)
    }
}

impl IntoResponse for YuniKornError {
    fn into_response(self) -> Response {
        let ApiError { status, message } = self.0;
        (status, Json(json!({"status_code": status.as_u16(), "message": message, "description": message})))
            .into_response()
    }
}

/// What a path below a partition names.
#[derive(Deserialize)]
struct PathNames {
    partition: String,
    queue: Option<String>,
    application: Option<String>,
    state: Option<String>,
    node: Option<String>,
    /// A user or a group.
    holder: Option<String>,
}

impl<S: Send + Sync> FromRequestParts<S> for PathNames {
    type Rejection = YuniKornError;

    async fn from_request_parts(request: &mut Parts, state: &S) -> Result<Self, YuniKornError> {
        let names: Result<Path<Self>, PathRejection> = Path::from_request_parts(request, state).await;
        let Path(names) = names.map_err(ApiError::from)?;
        if names.partition == PARTITION { Ok(names) } else { Err(ApiError::not_found("Partition not found").into()) }
    }
}

async fn answer(dashboard: &Dashboard, reply: impl FnOnce(&ClusterView) -> Reply + Send + 'static) -> Answer {
    Ok(dashboard.answer(reply).await?)
}
