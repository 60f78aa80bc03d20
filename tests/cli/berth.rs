//! Runs the binary.

use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicUsize, Ordering};
use std::{fs, thread};

use assert_cmd::Command;
use assert_cmd::assert::Assert;
use flate2::read::GzDecoder;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

pub const NOW: &str = "2026-03-01T12:00:00Z";

/// `berth` with these words, in the project's folder, with no cluster in reach.
pub fn berth(words: &str) -> Command {
    let mut command = Command::from_std(berth_testkit::binary());
    command.current_dir(env!("CARGO_MANIFEST_DIR")).args(words.split_whitespace());
    command.env("KUBECONFIG", "/nonexistent").env_remove("KUBERNETES_SERVICE_HOST");
    command.env_remove("CLICOLOR_FORCE").env_remove("NO_COLOR");
    command
}

/// The same at a fixed time, with these objects on standard input.
pub fn berth_on(words: &str, objects: &[Value]) -> Command {
    let mut command = berth(&format!("{words} -f - --now {NOW}"));
    command.write_stdin(json!({"apiVersion": "v1", "kind": "List", "items": objects}).to_string());
    command
}

/// The JSON of `berth explain` with these words, on these objects.
#[track_caller]
pub fn explain(words: &str, objects: &[Value]) -> Value {
    berth_on(&format!("explain {words}"), objects).json()
}

pub trait Run {
    /// Standard output, of a command that must succeed.
    fn text(&mut self) -> String;
    fn json(&mut self) -> Value;
    /// Standard error, of a command that must exit with this status.
    fn fails(&mut self, status: i32) -> String;
}

impl Run for Command {
    #[track_caller]
    fn text(&mut self) -> String {
        String::from_utf8(self.assert().success().get_output().stdout.clone()).unwrap()
    }

    #[track_caller]
    fn json(&mut self) -> Value {
        serde_json::from_str(&self.args(["-o", "json"]).text()).unwrap()
    }

    #[track_caller]
    fn fails(&mut self, status: i32) -> String {
        stderr(&self.assert().code(status))
    }
}

pub fn stderr(finished: &Assert) -> String {
    String::from_utf8(finished.get_output().stderr.clone()).unwrap()
}

#[track_caller]
pub fn items(list: &Value) -> &[Value] {
    list.as_array().unwrap_or_else(|| panic!("not a list: {list}"))
}

/// Each item's fields, as `a n1`, without the namespace `default`.
#[track_caller]
pub fn summary(list: &Value, fields: &[&str]) -> Vec<String> {
    let text = |value: &Value| value.as_str().map_or(value.to_string(), |text| text.replace("default/", ""));
    items(list).iter().map(|item| fields.iter().map(|field| text(&item[field])).collect::<Vec<_>>().join(" ")).collect()
}

/// The files of a folder in `tests/data`, in order.
pub fn data_files(folder: &str) -> Vec<PathBuf> {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/data").join(folder);
    let mut files: Vec<_> = fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path()).collect();
    files.sort();
    assert!(!files.is_empty());
    files
}

pub fn read_gzipped_json<T: DeserializeOwned>(path: &Path) -> T {
    let text = std::io::read_to_string(GzDecoder::new(fs::File::open(path).unwrap())).unwrap();
    serde_json::from_str(&text).unwrap()
}

/// Checks every file, on all cores, and fails once with all that is wrong.
#[track_caller]
pub fn check_each(files: &[PathBuf], check: impl Fn(&Path) -> Result<(), String> + Sync) {
    let next = AtomicUsize::new(0);
    let work = || {
        let mine = std::iter::from_fn(|| files.get(next.fetch_add(1, Ordering::Relaxed)));
        mine.filter_map(|file| Some(format!("{}: {}", file.display(), check(file).err()?))).collect::<Vec<_>>()
    };
    let faults: Vec<_> = thread::scope(|scope| {
        let cores = thread::available_parallelism().map_or(1, usize::from);
        let workers: Vec<_> = (0..cores).map(|_| scope.spawn(work)).collect();
        workers.into_iter().flat_map(|worker| worker.join().unwrap()).collect()
    });
    assert!(faults.is_empty(), "{} of {} failed:\n{}", faults.len(), files.len(), faults.join("\n"));
}
