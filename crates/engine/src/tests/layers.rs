//! The shape of the crate, read from its own source.

use std::fs;
use std::path::{Path, PathBuf};

/// Each may import from itself and from those before it.
const LAYERS: [&str; 12] = [
    "model", "report", "arena", "amounts", "cluster", "queue", "plugins", "index", "place", "preempt", "actions",
    "engine",
];

struct SourceFile {
    path: PathBuf,
    layer: String,
    text: String,
}

fn source_files() -> Vec<SourceFile> {
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).join("src");
    let mut files = Vec::new();
    let mut folders = vec![root.clone()];
    while let Some(folder) = folders.pop() {
        for entry in fs::read_dir(folder).unwrap() {
            let path = entry.unwrap().path();
            let top = path.strip_prefix(&root).unwrap().iter().next().unwrap();
            let layer = top.to_str().unwrap().trim_end_matches(".rs").to_owned();
            if path.is_dir() {
                folders.push(path);
            } else if layer != "tests" && layer != "lib" {
                files.push(SourceFile { text: fs::read_to_string(&path).unwrap(), path, layer });
            }
        }
    }
    files
}

fn depth(layer: &str) -> usize {
    LAYERS.iter().position(|each| *each == layer).unwrap_or_else(|| panic!("`{layer}` is no layer"))
}

fn layers_that_contain(text: &str) -> Vec<String> {
    source_files().into_iter().filter(|file| file.text.contains(text)).map(|file| file.layer).collect()
}

#[test]
fn each_layer_imports_only_from_those_above_it() {
    for file in source_files() {
        assert!(!file.text.contains("super::super"), "{:?} must name its layer from `crate`", file.path);
        for path in file.text.split("crate::").skip(1) {
            let imported = path.split(|letter: char| !letter.is_alphanumeric()).next().unwrap();
            assert!(depth(imported) <= depth(&file.layer), "{:?} imports from {imported}", file.path);
        }
    }
}

/// A method that is added from below would be an import that no `use` shows.
#[test]
fn no_layer_adds_methods_to_the_cluster_and_only_the_facade_to_the_engine() {
    assert!(layers_that_contain("impl Cluster").iter().all(|layer| layer == "cluster"));
    let with_methods = layers_that_contain("impl Engine");
    assert!(!with_methods.is_empty() && with_methods.iter().all(|layer| layer == "engine"));
}

#[test]
fn only_the_engine_opens_the_transactions_that_can_be_committed() {
    let layers = layers_that_contain(".transaction()");
    assert!(!layers.is_empty() && layers.iter().all(|layer| layer == "engine"), "{layers:?}");
}
