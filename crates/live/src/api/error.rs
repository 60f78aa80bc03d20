use std::error::Error;
use std::time::Duration;

use serde::Deserialize;

#[derive(Clone, Debug, thiserror::Error)]
pub enum ApiError {
    #[error("{message} (HTTP {code})")]
    Status {
        code: u16,
        message: String,
        retry_after: Option<Duration>,
        /// In place of a list's token that has expired.
        continue_token: Option<Box<str>>,
    },
    /// Nothing was sent.
    #[error("this instance does not hold the Lease")]
    NotLeader,
    /// Nothing was sent.
    #[error("cannot reach the API server: {0}")]
    Unreachable(String),
    /// The request may have been carried out.
    #[error("no usable answer from the API server: {0}")]
    Lost(String),
}

impl ApiError {
    /// From the body of a refusal, which is a `Status` unless a proxy or the server's own throttling wrote it.
    pub(super) fn from_reply(code: u16, body: &[u8], retry_after: Option<Duration>) -> Self {
        #[derive(Deserialize)]
        struct Status {
            message: String,
            #[serde(default)]
            metadata: ListMeta,
        }
        #[derive(Default, Deserialize)]
        struct ListMeta {
            r#continue: Option<Box<str>>,
        }
        let status = serde_json::from_slice(body).unwrap_or_else(|_| Status {
            message: String::from_utf8_lossy(body).trim().chars().take(300).collect(),
            metadata: ListMeta::default(),
        });
        Self::Status { code, message: status.message, retry_after, continue_token: status.metadata.r#continue }
    }

    pub(super) fn lost(error: &(dyn Error + 'static)) -> Self {
        Self::Lost(with_causes(error))
    }

    /// The HTTP status, if the server answered.
    pub fn code(&self) -> Option<u16> {
        match self {
            Self::Status { code, .. } => Some(*code),
            _ => None,
        }
    }

    /// The request has had no effect, and never will.
    pub fn is_definite(&self) -> bool {
        match self {
            Self::Status { code, .. } => *code < 500 && *code != 408,
            Self::NotLeader | Self::Unreachable(_) => true,
            Self::Lost(_) => false,
        }
    }

    /// The same request may succeed later.
    pub fn is_transient(&self) -> bool {
        self.code().is_none_or(|code| matches!(code, 401 | 408 | 429 | 500..))
    }

    /// How long to wait after this many failures in a row: as the server asked, or else from 0.1 to 5 seconds.
    pub fn pause(&self, failures: u32) -> Duration {
        match self {
            Self::Status { retry_after: Some(pause), .. } => *pause,
            _ => Duration::from_millis((100 << failures.min(6)).min(4000)).mul_f32(1.0 + fastrand::f32() / 4.0),
        }
    }
}

/// An error's text with its causes, which is where hyper and rustls say what happened.
pub(crate) fn with_causes(error: &(dyn Error + 'static)) -> String {
    let chain = std::iter::successors(Some(error), |&error| error.source());
    chain.map(ToString::to_string).collect::<Vec<_>>().join(": ")
}
