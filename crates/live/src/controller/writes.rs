//! Writes that may be repeated.

use futures::{StreamExt, TryStreamExt, stream};
use serde_json::{Value, json};

use crate::api::{ApiError, Client, Verb};

/// For one Job or application.
const IN_FLIGHT: usize = 16;

/// Whether it was made now. It is no failure that one of its name exists.
pub(super) async fn create(client: &Client, collection: &str, object: &Value) -> Result<bool, ApiError> {
    match client.write_unhurried(Verb::Create, collection, object).await {
        Ok(_) => Ok(true),
        // A busy ResourceQuota answers 409 as well.
        Err(ApiError::Status { code: 409, message, .. }) if message.ends_with("already exists") => Ok(false),
        Err(error) => Err(error),
    }
}

/// Deletes the object of that UID, and never a later one of its name.
pub(super) async fn delete(client: &Client, path: &str, uid: &str) -> Result<(), ApiError> {
    delete_with(client, path, json!({"preconditions": {"uid": uid}})).await
}

pub(super) async fn delete_with(client: &Client, path: &str, options: Value) -> Result<(), ApiError> {
    match client.write_unhurried(Verb::Delete, path, &options).await {
        Err(error) if !matches!(error.code(), Some(404 | 409)) => Err(error),
        _ => Ok(()),
    }
}

/// `None` if there is no such object.
pub(super) async fn find(client: &Client, path: &str) -> Result<Option<Value>, ApiError> {
    match client.get(path).await {
        Ok(json) => serde_json::from_slice(&json).map_err(|error| ApiError::Lost(error.to_string())),
        Err(error) if error.code() == Some(404) => Ok(None),
        Err(error) => Err(error),
    }
}

/// Runs the first alone, since what refuses one pod will mostly refuse them all, and then the rest side by side.
pub(super) async fn each<E>(writes: Vec<impl Future<Output = Result<(), E>>>) -> Result<(), E> {
    let mut writes = writes.into_iter();
    if let Some(first) = writes.next() {
        first.await?;
    }
    stream::iter(writes).buffer_unordered(IN_FLIGHT).try_collect().await
}
