//! The parameters and the envelope that lists have in common.

use axum::extract::{FromRequestParts, Query};
use axum::http::request::Parts;
use berth_engine::model::{Labels, Name};
use serde::{Deserialize, Serialize};

use crate::web::cluster_view::{ClusterView, State};
use crate::web::reply::ApiError;

const DEFAULT_LIMIT: usize = 100;
const MOST_ITEMS: usize = 5000;
const MOST_WORDS: usize = 8;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Filter {
    #[serde(default)]
    offset: usize,
    limit: Option<usize>,
    #[serde(default)]
    q: Search,
    queue: Option<Name>,
    pub reason: Option<Name>,
    pub state: Option<State>,
    pub node: Option<Name>,
    pub job: Option<Name>,
    pub pod: Option<Name>,
    /// The resource by whose use to sort.
    pub by: Option<Name>,
    pub label: Option<Name>,
    /// The names of the parameters that were given.
    #[serde(skip)]
    given: Vec<String>,
}

/// Words that must all be found, in lower case.
#[derive(Default, Deserialize)]
#[serde(from = "String")]
struct Search(Vec<String>);

impl From<String> for Search {
    fn from(text: String) -> Self {
        Self(text.split_whitespace().map(str::to_ascii_lowercase).collect())
    }
}

#[derive(Serialize)]
pub struct Page<T> {
    pub items: Vec<T>,
    pub total: usize,
    /// The `offset` of the next page.
    pub next: Option<usize>,
}

impl<S: Sync> FromRequestParts<S> for Filter {
    type Rejection = ApiError;

    async fn from_request_parts(request: &mut Parts, _: &S) -> Result<Self, ApiError> {
        let Query(filter) = Query::<Self>::try_from_uri(&request.uri)?;
        let Query(pairs) = Query::<Vec<(String, String)>>::try_from_uri(&request.uri)?;
        if filter.limit() > MOST_ITEMS {
            return Err(ApiError::bad_request(format!("limit: at most {MOST_ITEMS}")));
        }
        if filter.q.0.len() > MOST_WORDS {
            return Err(ApiError::bad_request(format!("q: at most {MOST_WORDS} words")));
        }
        Ok(Self { given: pairs.into_iter().map(|(name, _)| name).collect(), ..filter })
    }
}

impl Filter {
    /// A filter that a route ignored would pass for one that matched everything.
    pub fn allow(&self, names: &[&str]) -> Result<(), ApiError> {
        let is_allowed = |name: &str| ["offset", "limit", "q"].contains(&name) || names.contains(&name);
        match self.given.iter().find(|name| !is_allowed(name)) {
            Some(name) => Err(ApiError::bad_request(format!("{name}: this route has no such parameter"))),
            None => Ok(()),
        }
    }

    /// Each word must be part of one of the texts, or be `key=value` of one of the labels.
    pub fn finds<'a>(&self, texts: impl IntoIterator<Item = &'a str> + Clone, labels: Option<&Labels>) -> bool {
        self.q.0.iter().all(|word| match word.split_once('=') {
            Some((wanted_key, wanted)) => (labels.into_iter().flat_map(Labels::iter))
                .any(|(key, value)| key.eq_ignore_ascii_case(wanted_key) && value.eq_ignore_ascii_case(wanted)),
            None => texts.clone().into_iter().any(|text| contains(text, word)),
        })
    }

    /// The test of `queue`, which takes in the queues below it.
    pub fn in_queue(&self, cluster_view: &ClusterView) -> impl Fn(Option<&Name>) -> bool + use<> {
        let names = self.queue.as_ref().map(|queue| cluster_view.names_within(queue));
        move |queue| names.as_ref().is_none_or(|names| queue.is_some_and(|queue| names.contains(queue)))
    }

    fn limit(&self) -> usize {
        self.limit.unwrap_or(DEFAULT_LIMIT)
    }

    pub fn page<T, R>(&self, all: impl Iterator<Item = T>, mut row: impl FnMut(T) -> R) -> Page<R> {
        let wanted = self.offset..self.offset.saturating_add(self.limit());
        let (mut items, mut total) = (Vec::new(), 0);
        for item in all {
            if wanted.contains(&total) {
                items.push(row(item));
            }
            total += 1;
        }
        Page { next: (wanted.end < total && !items.is_empty()).then_some(wanted.end), items, total }
    }
}

fn contains(text: &str, lower_case_word: &str) -> bool {
    match text.bytes().any(|byte| byte.is_ascii_uppercase()) {
        true => text.to_ascii_lowercase().contains(lower_case_word),
        false => text.contains(lower_case_word),
    }
}

/// An absent filter accepts anything.
pub fn accepts(filter: &Option<Name>, value: Option<&str>) -> bool {
    filter.as_deref().is_none_or(|wanted| value == Some(wanted))
}

/// The text to search in a field that may be absent.
pub fn text(name: &Option<Name>) -> &str {
    name.as_deref().unwrap_or_default()
}
