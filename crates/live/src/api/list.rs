use std::borrow::Cow;

use berth_engine::model::Key;
use bytes::Bytes;
use serde::Deserialize;
use serde_json::value::RawValue;

use super::{ApiError, Client, Resource};

/// Bounds what a list holds in memory at once.
const PAGE: usize = 500;

/// One object as the server sent it.
#[derive(Clone, Debug)]
pub struct Item {
    /// The namespace is empty for a kind that has none.
    pub key: Key,
    /// In a list of a built-in kind it has no `apiVersion` or `kind`. It shares a buffer with its whole page, so
    /// decode it and let it go.
    pub json: Bytes,
    /// The version that it was served in.
    pub api_version: &'static str,
    /// A watch has told of it as a change to an object that was there before.
    pub is_update: bool,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(super) struct Meta<'a> {
    #[serde(borrow)]
    name: Cow<'a, str>,
    #[serde(borrow)]
    namespace: Cow<'a, str>,
    #[serde(borrow)]
    pub resource_version: Cow<'a, str>,
    #[serde(borrow)]
    r#continue: Cow<'a, str>,
}

#[derive(Deserialize)]
struct Page<'a> {
    #[serde(borrow)]
    metadata: Meta<'a>,
    #[serde(borrow)]
    items: Option<Vec<&'a RawValue>>,
}

impl Item {
    /// `object` lies within `buffer`.
    pub(super) fn within<'a>(
        buffer: &Bytes,
        object: &'a RawValue,
        api_version: &'static str,
    ) -> Result<(Self, Meta<'a>), ApiError> {
        #[derive(Deserialize)]
        struct Head<'a> {
            #[serde(borrow)]
            metadata: Meta<'a>,
        }
        let Head { metadata } = serde_json::from_str(object.get()).map_err(|error| ApiError::lost(&error))?;
        let key = Key::new(&metadata.namespace, &metadata.name);
        let json = buffer.slice_ref(object.get().as_bytes());
        Ok((Self { key, json, api_version, is_update: false }, metadata))
    }
}

/// A consistent list, read a page at a time.
pub(crate) struct Pages<'a> {
    client: &'a Client,
    api_version: &'static str,
    query: String,
    /// The token of the next page, empty for the first.
    next: Option<String>,
    /// The resource version that the list shows, once a page is read.
    pub version: String,
}

impl Client {
    /// The resource version of the cluster now, by a consistent read. It goes the way of the watches, since it also
    /// brings the cache of the server that answers it up to that version.
    pub(crate) async fn latest_version(&self, resource: Resource) -> Result<String, ApiError> {
        let buffer = self.get_page(&format!("{}limit=1", resource.query())).await?;
        let page: Page = serde_json::from_slice(&buffer).map_err(|error| ApiError::lost(&error))?;
        Ok(page.metadata.resource_version.into_owned())
    }

    pub(crate) fn list(&self, resource: Resource) -> Pages<'_> {
        Pages {
            client: self,
            api_version: resource.api_version,
            query: resource.query(),
            next: Some(String::new()),
            version: String::new(),
        }
    }
}

impl Pages<'_> {
    /// Goes on with the token that came with a 410. The pages to come show a later version than those before.
    pub fn resume_inconsistently(&mut self, token: &str) {
        self.next = Some(token.to_owned());
    }

    /// `None` after the last page. After an error, the next call asks for the same page again.
    pub async fn next(&mut self) -> Result<Option<Vec<Item>>, ApiError> {
        let Some(token) = &self.next else { return Ok(None) };
        // A token is URL-safe base64, so it needs no escaping.
        let buffer = self.client.get_page(&format!("{}limit={PAGE}&continue={token}", self.query)).await?;
        let Page { metadata, items } = serde_json::from_slice(&buffer).map_err(|error| ApiError::lost(&error))?;
        let items = items.into_iter().flatten().map(|object| Ok(Item::within(&buffer, object, self.api_version)?.0));
        let items = items.collect::<Result<_, ApiError>>()?;
        self.version = metadata.resource_version.into_owned();
        self.next = Some(metadata.r#continue.into_owned()).filter(|token| !token.is_empty());
        Ok(Some(items))
    }
}
