//! From paths to text.

use std::borrow::Cow;
use std::fs::{self, File};
use std::io::{self, Read};
use std::path::{Path, PathBuf};

use crate::Diagnostic;
use crate::limits::FILE_BYTES;

const EXTENSIONS: [&str; 4] = ["yaml", "yml", "json", "conf"];

#[derive(Clone, Debug)]
pub enum Source {
    /// A file, a folder, or `-` for standard input.
    Path(PathBuf),
    Bytes {
        name: String,
        bytes: Vec<u8>,
    },
}

/// The name and text of every file, in order of name. A folder gives its manifests, and its files with these extensions.
pub fn load_texts(sources: &[Source], other_extensions: &[&str]) -> Result<Vec<(String, String)>, Diagnostic> {
    let extensions = [&EXTENSIONS[..], other_extensions].concat();
    let (mut texts, mut paths) = (Vec::new(), Vec::new());
    for source in sources {
        match source {
            Source::Bytes { name, bytes } => texts.push((name.clone(), to_text(name, bytes.clone())?)),
            Source::Path(folder) if folder.is_dir() => {
                let before = paths.len();
                list(folder, &extensions, &mut paths).map_err(|error| unreadable(folder, &error))?;
                if paths.len() == before {
                    let (others, last) = extensions.split_at(extensions.len() - 1);
                    let message = format!("has no .{} or .{} file", others.join(", ."), last[0]);
                    return Err(Diagnostic::about(name_of(folder), message));
                }
            }
            Source::Path(path) => paths.push(path.clone()),
        }
    }
    paths.sort();
    paths.dedup();
    for path in paths {
        texts.push((name_of(&path), read_text(&path)?));
    }
    texts.sort();
    Ok(texts)
}

/// Links to folders are not followed, so there can be no cycle.
fn list(folder: &Path, extensions: &[&str], paths: &mut Vec<PathBuf>) -> io::Result<()> {
    for entry in fs::read_dir(folder)? {
        let entry = entry?;
        let path = entry.path();
        if entry.file_name().as_encoded_bytes().starts_with(b".") {
            continue;
        } else if entry.file_type()?.is_dir() {
            list(&path, extensions, paths)?;
        } else if path.extension().is_some_and(|it| extensions.iter().any(|known| it.eq_ignore_ascii_case(known))) {
            paths.push(path);
        }
    }
    Ok(())
}

/// The text of a file, or of standard input for `-`: UTF-8, or UTF-16 with a byte-order mark.
pub fn read_text(path: &Path) -> Result<String, Diagnostic> {
    let bytes = if path == "-" {
        read_all(io::stdin().lock(), 0)
    } else {
        File::open(path).and_then(|file| read_all(&file, file.metadata()?.len()))
    };
    to_text(&name_of(path), bytes.map_err(|error| unreadable(path, &error))?)
}

fn read_all(source: impl Read, expected: u64) -> io::Result<Vec<u8>> {
    let within_limit = |size: u64| match size {
        ..=FILE_BYTES => Ok(()),
        _ => Err(io::Error::other(format!("it is larger than the limit of {} GiB", FILE_BYTES >> 30))),
    };
    within_limit(expected)?;
    let mut bytes = Vec::new();
    bytes.try_reserve_exact(usize::try_from(expected).unwrap_or(usize::MAX))?;
    source.take(FILE_BYTES + 1).read_to_end(&mut bytes)?;
    within_limit(bytes.len() as u64).map(|()| bytes)
}

fn to_text(name: &str, mut bytes: Vec<u8>) -> Result<String, Diagnostic> {
    let (text, _, damaged) = encoding_rs::UTF_8.decode(&bytes);
    let flaw = if damaged { text.find(char::REPLACEMENT_CHARACTER) } else { memchr::memchr(0, text.as_bytes()) };
    if let Some(offset) = flaw {
        let error = Diagnostic::about(name, "expected text in UTF-8, or in UTF-16 with a byte-order mark");
        return Err(Diagnostic { snippet: None, ..error.at_offset(&text, offset) });
    }
    match text {
        Cow::Owned(text) => Ok(text),
        Cow::Borrowed(text) => {
            bytes.drain(..bytes.len() - text.len());
            String::from_utf8(bytes).map_err(|error| Diagnostic::about(name, error.to_string()))
        }
    }
}

fn name_of(path: &Path) -> String {
    if path == "-" { "standard input".into() } else { path.display().to_string() }
}

fn unreadable(path: &Path, error: &io::Error) -> Diagnostic {
    Diagnostic::about(name_of(path), format!("cannot be read: {error}"))
}
