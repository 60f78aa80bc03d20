use serde::Deserialize;

use super::{ApiError, Client, Resource};

#[derive(Deserialize)]
struct ResourceList {
    #[serde(default)]
    resources: Vec<Listed>,
}

#[derive(Deserialize)]
struct Listed {
    name: String,
}

impl Client {
    /// The resource in the newest version that Berth reads and the cluster serves, if there is any.
    ///
    /// A list cannot tell: the API server checks rights first, so it forbids even what does not exist. Discovery is
    /// open to all.
    pub(crate) async fn discover(&self, resource: Resource) -> Result<Option<Resource>, ApiError> {
        for candidate in resource.versions() {
            let body = match self.get(&format!("/apis/{}", candidate.api_version)).await {
                Err(error) if error.code() == Some(404) => continue,
                reply => reply?,
            };
            let list: ResourceList = serde_json::from_slice(&body).map_err(|error| ApiError::lost(&error))?;
            if list.resources.iter().any(|listed| listed.name == candidate.plural) {
                return Ok(Some(candidate));
            }
        }
        Ok(None)
    }
}
