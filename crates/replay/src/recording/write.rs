//! Appends to a recording, and takes it up again after a restart.

use std::fs::{File, TryLockError};
use std::hash::BuildHasher;
use std::io::{self, BufRead, BufReader, BufWriter, Read, Seek, Write};
use std::path::Path;

use berth_engine::model::{Key, Name, Time};
use berth_objects::names::RECORDING_START;
use berth_objects::{Diagnostic, Kind};
use foldhash::quality::RandomState;
use foldhash::{HashMap, HashSet};
use serde_json::Value;

use super::{FORMAT_VERSION, Header, Identity, Line, fault_in, timestamp};

pub enum OpenError {
    /// The file is left as it was.
    Refused(Diagnostic),
    Io(io::Error),
}

impl From<io::Error> for OpenError {
    fn from(error: io::Error) -> Self {
        Self::Io(error)
    }
}

pub struct Recorder {
    out: BufWriter<File>,
    hasher: RandomState,
    /// A hash of what the file last said of each object that is still there.
    written: HashMap<(Kind, Key), u64>,
    /// Those that an earlier run left, and that this one has not seen yet.
    unconfirmed: HashSet<(Kind, Key)>,
    /// The time of the last line. A clock that is set back does not set the recording back.
    latest: Option<Time>,
}

impl Recorder {
    /// Creates the file, or reads what it has. A last line that was cut off is dropped.
    pub fn open(path: &Path) -> Result<Self, OpenError> {
        let name = path.display().to_string();
        let refuse = |why: String| OpenError::Refused(Diagnostic::about(&name, why));
        let file = File::options().read(true).append(true).create(true).open(path);
        let mut file = file.map_err(|error| refuse(format!("cannot be opened: {error}")))?;
        if !file.metadata()?.is_file() {
            return Err(refuse("expected a regular file".into()));
        }
        // Some file systems have no locks, and recording there is still of use.
        if let Err(TryLockError::WouldBlock) = file.try_lock() {
            return Err(refuse("another `berth record` is writing to it".into()));
        }
        let mut start = Vec::new();
        (&file).take(RECORDING_START.len() as u64).read_to_end(&mut start)?;
        if !RECORDING_START.as_bytes().starts_with(&start) {
            return Err(refuse("it has something other than a recording, and is left as it is".into()));
        }
        file.rewind()?;

        let (mut source, mut text, mut whole_bytes) = (BufReader::new(file.try_clone()?), Vec::new(), 0);
        let mut recorder = Self {
            out: BufWriter::new(file),
            hasher: RandomState::default(),
            written: HashMap::default(),
            unconfirmed: HashSet::default(),
            latest: None,
        };
        for number in 1.. {
            text.clear();
            source.read_until(b'\n', &mut text)?;
            if !text.ends_with(b"\n") {
                break;
            }
            recorder.recall(&text).map_err(|why| OpenError::Refused(fault_in(&name, number, why)))?;
            whole_bytes += text.len() as u64;
        }
        recorder.out.get_ref().set_len(whole_bytes)?;
        recorder.unconfirmed = recorder.written.keys().cloned().collect();
        Ok(recorder)
    }

    fn recall(&mut self, text: &[u8]) -> Result<(), String> {
        if text.trim_ascii().is_empty() {
            return Ok(());
        }
        let line = Line::parse(text)?;
        self.latest = self.latest.max(Some(line.time()));
        if let Some(json) = line.put
            && let Some(object) = Identity::of_object(json)?.resolve()
        {
            self.written.insert(object, self.hasher.hash_one(json.get()));
        }
        if let Some(object) = line.gone.and_then(|gone| gone.resolve()) {
            self.written.remove(&object);
        }
        Ok(())
    }

    /// Comes before any other line of this run.
    pub fn start(&mut self, scheduler_names: &[Name], now: Time) -> io::Result<()> {
        let header = Header { format_version: FORMAT_VERSION, scheduler_names: scheduler_names.to_vec() };
        self.write(Line { berth_recording: Some(header), gap_since: self.latest.map(timestamp), ..Line::at(now) })
    }

    /// Takes an object as a snapshot has it. It writes nothing unless that differs in what a replay reads.
    pub fn put(&mut self, kind: Kind, key: &Key, mut item: Value, now: Time) -> io::Result<()> {
        drop_noise(kind, &mut item);
        let json = serde_json::value::to_raw_value(&item)?;
        let (object, hash) = ((kind, key.clone()), self.hasher.hash_one(json.get()));
        self.unconfirmed.remove(&object);
        if self.written.insert(object, hash) == Some(hash) {
            return Ok(());
        }
        self.write(Line { put: Some(&json), ..Line::at(now) })
    }

    pub fn remove(&mut self, kind: Kind, key: &Key, now: Time) -> io::Result<()> {
        if self.written.remove(&(kind, key.clone())).is_none() {
            return Ok(());
        }
        self.write(Line { gone: Some(Identity::of(kind, key)), ..Line::at(now) })
    }

    /// For when all of the cluster has been listed: what an earlier run left and this one has not seen is gone.
    pub fn remove_unconfirmed(&mut self, now: Time) -> io::Result<()> {
        let mut missing = Vec::from_iter(std::mem::take(&mut self.unconfirmed));
        missing.sort();
        missing.iter().try_for_each(|(kind, key)| self.remove(*kind, key, now))
    }

    /// Notes that the cluster was out of reach from `since` until now.
    pub fn note_gap(&mut self, since: Time, now: Time) -> io::Result<()> {
        self.write(Line { gap_since: Some(timestamp(since)), ..Line::at(now) })
    }

    /// Notes that the recording is complete up to now, and makes sure that it is on the disk.
    pub fn checkpoint(&mut self, now: Time) -> io::Result<()> {
        self.write(Line::at(now))?;
        self.flush()?;
        self.out.get_ref().sync_data()
    }

    pub fn flush(&mut self) -> io::Result<()> {
        self.out.flush()
    }

    /// How many objects the cluster has, by the recording.
    pub fn objects(&self) -> usize {
        self.written.len()
    }

    fn write(&mut self, mut line: Line<'_>) -> io::Result<()> {
        let time = line.time().max(self.latest.unwrap_or_default());
        self.latest = Some(time);
        line.time = timestamp(time);
        serde_json::to_writer(&mut self.out, &line)?;
        self.out.write_all(b"\n")
    }
}

/// Drops what changes often and says nothing to a replay, which works out every status anew.
fn drop_noise(kind: Kind, item: &mut Value) {
    let remove = |item: &mut Value, part: &str, fields: &[&str]| {
        if let Some(part) = item.pointer_mut(part).and_then(Value::as_object_mut) {
            part.retain(|field, _| !fields.contains(&field.as_str()));
        }
    };
    remove(item, "/metadata", &["resourceVersion"]);
    match kind {
        Kind::Node => remove(item, "/status", &["images"]),
        Kind::Pod => item["status"] = pod_status(&item["status"]),
        Kind::Queue => item["status"] = serde_json::json!({"state": item["status"]["state"]}),
        Kind::PodGroup | Kind::NativePodGroup => remove(item, "", &["status"]),
        Kind::ReplicaSet | Kind::StatefulSet | Kind::DaemonSet | Kind::BatchJob => remove(item, "", &["status"]),
        _ => {}
    }
}

/// When it was bound, whether it was evicted, and how and when it ended.
fn pod_status(status: &Value) -> Value {
    let each = |field: &str| status[field].as_array().into_iter().flatten();
    let conditions = each("conditions").filter(|it| it["status"] == "True" && it["type"] != "PodResizePending");
    let conditions = conditions.map(
        |it| serde_json::json!({"type": it["type"], "status": "True", "lastTransitionTime": it["lastTransitionTime"]}),
    );
    let mut kept = serde_json::json!({"conditions": Value::from_iter(conditions)});
    if status["phase"] == "Succeeded" || status["phase"] == "Failed" {
        let ended = each("containerStatuses").chain(each("initContainerStatuses")).filter_map(|it| it.get("state"));
        kept["containerStatuses"] = ended.map(|state| serde_json::json!({"state": state})).collect();
        kept["phase"] = status["phase"].clone();
    }
    kept
}
