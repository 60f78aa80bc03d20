use serde_json::Value;
use tokio::time::sleep;

use crate::api::{ApiError, Client, ConnectError, Item, Resource, Target};

#[derive(Debug, thiserror::Error)]
pub enum ReadError {
    #[error(transparent)]
    Connect(#[from] ConnectError),
    #[error("cannot list {0}: {1}")]
    List(String, ApiError),
    #[error("cannot start the network runtime: {0}")]
    Runtime(#[from] std::io::Error),
}

/// Lists these resources once, and hands over each page as it comes, with its tag. It blocks, and writes nothing.
///
/// A custom resource that is not installed has no pages. Returns a warning for each resource that it did without.
pub fn read_cluster<T: Copy>(
    target: &Target,
    resources: impl IntoIterator<Item = (T, Resource)>,
    mut on_page: impl FnMut(T, Vec<Item>),
) -> Result<Vec<String>, ReadError> {
    tokio::runtime::Builder::new_current_thread().enable_all().build()?.block_on(async {
        let client = Client::connect(target).await?;
        let mut warnings = Vec::new();
        for (tag, resource) in resources {
            let Err(error) = list(&client, resource, |items| on_page(tag, items)).await else { continue };
            let is_forbidden = matches!(error, ApiError::Status { code: 403, .. });
            if is_forbidden && resource == Resource::ATTACHMENTS {
                let risk = resource.risk_if_forbidden().unwrap_or_default();
                warnings.push(format!("grant the right to list {resource}: until then Berth {risk}"));
            } else if !(is_forbidden && is_undefined(&client, resource).await) {
                return Err(ReadError::List(resource.to_string(), error));
            }
        }
        Ok(warnings)
    })
}

/// The API server checks rights first, so it forbids a list even of what does not exist. Discovery is open to all.
async fn is_undefined(client: &Client, resource: Resource) -> bool {
    if !resource.is_custom() {
        return false;
    }
    match client.get(&format!("/apis/{}", resource.api_version)).await {
        Ok(body) => {
            let discovery: Value = serde_json::from_slice(&body).unwrap_or_default();
            discovery["resources"].as_array().is_some_and(|all| all.iter().all(|it| it["name"] != resource.plural))
        }
        Err(error) => matches!(error, ApiError::Status { code: 404, .. }),
    }
}

async fn list(client: &Client, resource: Resource, mut on_page: impl FnMut(Vec<Item>)) -> Result<(), ApiError> {
    let mut pages = client.list(resource);
    let mut failures = 0;
    loop {
        let error = match pages.next().await {
            Ok(Some(items)) => {
                on_page(items);
                failures = 0;
                continue;
            }
            Ok(None) => return Ok(()),
            Err(error) => error,
        };
        failures += 1;
        match &error {
            ApiError::Status { code: 404, .. } => return Ok(()),
            // The kinds are read one after another, so the whole never showed a single version anyway.
            ApiError::Status { code: 410, continue_token: Some(token), .. } if failures <= 10 => {
                pages.resume_inconsistently(token);
            }
            ApiError::Status { code: 429, .. } if failures <= 10 => sleep(error.pause(failures)).await,
            // The credentials are read again, at most once a second.
            ApiError::Status { code: 401, .. } if failures <= 3 => sleep(error.pause(failures)).await,
            _ => return Err(error),
        }
    }
}
