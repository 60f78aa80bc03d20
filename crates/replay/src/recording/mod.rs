//! The file that `berth record` appends to: one JSON object a line, each a [`Line`].
//!
//! ```text
//! {"berthRecording":{"formatVersion":1,"schedulerNames":[]},"time":"2026-03-01T12:00:00Z"}
//! {"time":"2026-03-01T12:00:00Z","put":{"apiVersion":"v1","kind":"Node",...}}
//! {"time":"2026-03-01T12:07:31Z","gone":{"apiVersion":"v1","kind":"Pod","namespace":"ml","name":"train-0"}}
//! {"time":"2026-03-01T12:30:02Z","gapSince":"2026-03-01T12:29:10Z"}
//! {"time":"2026-03-01T12:31:02Z"}
//! ```

mod read;
mod write;

use berth_engine::model::{Key, Name, Time};
use berth_objects::names::RECORDING_START;
use berth_objects::{Diagnostic, Kind};
use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;

pub use read::{Edit, Recording};
pub use write::{OpenError, Recorder};

/// The newest format that can be read, and the one that is written.
const FORMAT_VERSION: u32 = 1;
/// The most that can come before a header's key: its two times.
const HEADER_BYTES: usize = 128;

/// With only a time, it says that the recorder was still following the cluster then.
#[derive(Default, Deserialize, Serialize)]
#[serde(rename_all = "camelCase")]
struct Line<'a> {
    /// Each start of the recorder writes one.
    #[serde(skip_serializing_if = "Option::is_none")]
    berth_recording: Option<Header>,
    /// By the recorder's clock.
    time: Timestamp,
    /// An object that is new or has changed.
    #[serde(borrow, skip_serializing_if = "Option::is_none")]
    put: Option<&'a RawValue>,
    #[serde(skip_serializing_if = "Option::is_none")]
    gone: Option<Identity>,
    /// From then until this line's time, the cluster was not followed.
    #[serde(skip_serializing_if = "Option::is_none")]
    gap_since: Option<Timestamp>,
}

#[derive(Deserialize, Serialize)]
#[serde(rename_all = "camelCase")]
struct Header {
    format_version: u32,
    #[serde(default)]
    scheduler_names: Vec<Name>,
}

#[derive(Deserialize, Serialize)]
#[serde(rename_all = "camelCase")]
struct Identity {
    api_version: Name,
    kind: Name,
    #[serde(default, skip_serializing_if = "str::is_empty")]
    namespace: Name,
    name: Name,
}

/// By its header, whose keys a tool may have put in another order.
pub fn is_recording(text: &[u8]) -> bool {
    let key = RECORDING_START.trim_start_matches('{').as_bytes();
    text.starts_with(b"{") && text.windows(key.len()).take(HEADER_BYTES).any(|window| window == key)
}

impl<'a> Line<'a> {
    fn at(time: Time) -> Self {
        Self { time: timestamp(time), ..Self::default() }
    }

    fn time(&self) -> Time {
        Time(self.time.as_millisecond())
    }

    fn parse(text: &'a [u8]) -> Result<Self, String> {
        #[derive(Deserialize)]
        #[serde(rename_all = "camelCase")]
        struct Version {
            berth_recording: OnlyVersion,
        }
        #[derive(Deserialize)]
        #[serde(rename_all = "camelCase")]
        struct OnlyVersion {
            format_version: u32,
        }
        // A later format may have changed all else.
        if is_recording(text)
            && let Ok(Version { berth_recording: OnlyVersion { format_version } }) = serde_json::from_slice(text)
            && format_version > FORMAT_VERSION
        {
            return Err(format!(
                "this recording has format {format_version}, and this Berth reads up to {FORMAT_VERSION}; use a newer Berth"
            ));
        }
        serde_json::from_slice(text).map_err(|error| {
            let position = format!(" at line {} column {}", error.line(), error.column());
            format!("this line of the recording is damaged: {}", error.to_string().trim_end_matches(&position))
        })
    }
}

impl Identity {
    fn of(kind: Kind, key: &Key) -> Self {
        let (api_version, kind) = (kind.api_version().into(), kind.name().into());
        Self { api_version, kind, namespace: key.namespace().into(), name: key.name().into() }
    }

    fn of_object(json: &RawValue) -> Result<Self, String> {
        #[derive(Deserialize)]
        #[serde(rename_all = "camelCase")]
        struct Head {
            api_version: Name,
            kind: Name,
            metadata: Names,
        }
        #[derive(Deserialize)]
        struct Names {
            #[serde(default)]
            namespace: Name,
            name: Name,
        }
        let Head { api_version, kind, metadata: Names { namespace, name } } =
            serde_json::from_str(json.get()).map_err(|_| "put: expected an object with a kind and a name")?;
        Ok(Self { api_version, kind, namespace, name })
    }

    /// `None` for a kind that only a later Berth reads.
    fn resolve(&self) -> Option<(Kind, Key)> {
        Some((Kind::find(&self.api_version, &self.kind)?, Key::new(&self.namespace, &self.name)))
    }
}

fn timestamp(time: Time) -> Timestamp {
    Timestamp::from_millisecond(time.0).unwrap_or_default()
}

fn fault_in(file: &str, line: usize, message: String) -> Diagnostic {
    Diagnostic::on_line(line, message).in_source(file)
}
