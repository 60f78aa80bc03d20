//! What every request must pass, and the headers that every response gets.

use std::net::IpAddr;
use std::sync::Arc;
use std::time::Duration;

use axum::Router;
use axum::extract::{DefaultBodyLimit, Request, State};
use axum::http::header::HOST;
use axum::http::uri::Authority;
use axum::http::{HeaderValue, StatusCode};
use axum::middleware::{self, Next};
use axum::response::{IntoResponse, Response};
use tokio::sync::Semaphore;

use super::reply::{ApiError, Reply};

const MOST_URL_BYTES: usize = 8 << 10;
/// The most that a ConfigMap holds.
const MOST_BODY_BYTES: usize = 1 << 20;
const MOST_REQUESTS: usize = 128;
const REQUEST_TIMEOUT: Duration = Duration::from_mins(1);

const HEADERS: [(&str, &str); 5] = [
    (
        "content-security-policy",
        "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; \
         base-uri 'none'; form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'",
    ),
    ("x-content-type-options", "nosniff"),
    ("cross-origin-resource-policy", "same-origin"),
    ("referrer-policy", "no-referrer"),
    ("cache-control", "no-store"),
];

struct Guard {
    on_loopback: bool,
    requests: Semaphore,
}

pub fn around(routes: Router, on_loopback: bool) -> Router {
    let guard = Arc::new(Guard { on_loopback, requests: Semaphore::new(MOST_REQUESTS) });
    routes.layer(DefaultBodyLimit::max(MOST_BODY_BYTES)).layer(middleware::from_fn_with_state(guard, handle))
}

async fn handle(State(guard): State<Arc<Guard>>, request: Request, next: Next) -> Response {
    let mut response = guard.admit(request, next).await.into_response();
    for (name, value) in HEADERS {
        response.headers_mut().insert(name, HeaderValue::from_static(value));
    }
    response
}

impl Guard {
    async fn admit(&self, request: Request, next: Next) -> Reply {
        // Any web site can point a name of its own at 127.0.0.1, and a browser would then let it read the answers.
        if self.on_loopback && !request.headers().get(HOST).is_some_and(|host| names_loopback(host.as_bytes())) {
            return Err(ApiError::new(
                StatusCode::FORBIDDEN,
                "the Host header must be localhost or a loopback address",
            ));
        }
        if request.uri().path_and_query().is_some_and(|url| url.as_str().len() > MOST_URL_BYTES) {
            return Err(ApiError::new(StatusCode::URI_TOO_LONG, format!("a URL may have {MOST_URL_BYTES} bytes")));
        }
        let _permit = self.requests.try_acquire().map_err(|_| ApiError::busy("requests"))?;
        let response = tokio::time::timeout(REQUEST_TIMEOUT, next.run(request)).await;
        response.map_err(|_| ApiError::unavailable("the request took too long"))
    }
}

/// With any port, since `kubectl port-forward` may have changed it.
fn names_loopback(host: &[u8]) -> bool {
    Authority::try_from(host).is_ok_and(|authority| {
        let address = authority.host().trim_matches(['[', ']']).parse::<IpAddr>();
        authority.host().eq_ignore_ascii_case("localhost")
            || address.is_ok_and(|address| address.to_canonical().is_loopback())
    })
}
