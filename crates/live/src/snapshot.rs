use tokio::time::sleep;

use crate::api::{ApiError, Client, ConnectError, Item, Resource, Target};

/// For one page.
const MOST_RETRIES: u32 = 10;
const MOST_RETRIES_UNAUTHORIZED: u32 = 3;

#[derive(Debug, thiserror::Error)]
pub enum ReadError {
    #[error(transparent)]
    Connect(#[from] ConnectError),
    #[error("cannot list {0}: {1}")]
    List(String, ApiError),
    #[error("cannot start the network runtime: {0}")]
    Runtime(#[from] std::io::Error),
}

impl ReadError {
    pub fn is_forbidden(&self) -> bool {
        matches!(self, Self::List(_, error) if error.code() == Some(403))
    }
}

/// Lists these resources once, and hands over each page as it comes, with its tag. It blocks, and writes nothing.
///
/// A resource that the cluster does not serve has no pages. Returns a warning for each resource that it did without.
pub fn read_cluster<T: Copy>(
    target: &Target,
    resources: impl IntoIterator<Item = (T, Resource)>,
    mut on_page: impl FnMut(T, Vec<Item>),
) -> Result<Vec<String>, ReadError> {
    tokio::runtime::Builder::new_current_thread().enable_all().build()?.block_on(async {
        let client = Client::connect(target).await?;
        let mut warnings = Vec::new();
        for (tag, resource) in resources {
            let Err(error) = list_as_served(&client, resource, |items| on_page(tag, items)).await else { continue };
            match resource.warning_if_forbidden() {
                Some(warning) if error.code() == Some(403) => warnings.push(warning),
                _ if error.code() == Some(404) => {}
                _ => return Err(ReadError::List(resource.to_string(), error)),
            }
        }
        Ok(warnings)
    })
}

async fn list_as_served(
    client: &Client,
    resource: Resource,
    mut on_page: impl FnMut(Vec<Item>),
) -> Result<(), ApiError> {
    match list(client, resource, &mut on_page).await {
        Err(error) if resource.is_optional() && matches!(error.code(), Some(403 | 404)) => {
            match client.discover(resource).await? {
                Some(served) if served == resource => Err(error),
                Some(served) => list(client, served, on_page).await,
                None => Ok(()),
            }
        }
        outcome => outcome,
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
            // The kinds are read one after another, so the whole never showed a single version anyway.
            ApiError::Status { code: 410, continue_token: Some(token), .. } if failures <= MOST_RETRIES => {
                pages.resume_inconsistently(token);
            }
            ApiError::Status { code: 429, .. } if failures <= MOST_RETRIES => sleep(error.pause(failures)).await,
            // The credentials are read again, at most once a second.
            ApiError::Status { code: 401, .. } if failures <= MOST_RETRIES_UNAUTHORIZED => {
                sleep(error.pause(failures)).await
            }
            _ => return Err(error),
        }
    }
}
